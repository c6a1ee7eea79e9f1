"""What a lastmod text means. The text itself is always kept as the site wrote it."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

_DATE = re.compile(
    r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)"
    r"(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?\s*(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?)?)?",
    re.IGNORECASE | re.ASCII,
).fullmatch
_YEAR, _MONTH, _DAY, _MINUTE, _SECOND = 4, 7, 10, 16, 19  # lengths of the ISO form at each precision


class Moment(NamedTuple):
    instant: datetime  # in UTC; a text without a zone is taken as UTC
    local: datetime  # the wall clock as written
    precision: int  # how many characters of the ISO form the text gives

    @property
    def is_date(self) -> bool:
        """Midnight is how many generators write a bare date."""
        return not (self.local.hour or self.local.minute or self.local.second or self.local.microsecond)


@lru_cache(maxsize=4096)
def moment_of(text: str) -> Moment | None:
    """Read a W3C date or one of its common misspellings. None if it is no date."""
    match = _DATE(text)
    if not match:
        return None
    year, month, day, hour, minute, second, fraction, sign, zone_hours, zone_minutes = match.groups("")
    try:
        clock = int(hour or 0), int(minute or 0), int(second or 0), int(fraction[:6].ljust(6, "0"))
        local = datetime(int(year), int(month or 1), int(day or 1), *clock, tzinfo=UTC)
        offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
        instant = local + offset if sign == "-" else local - offset
    except (ValueError, OverflowError):
        return None
    given = ((fraction, _SECOND + 1 + len(fraction)), (second, _SECOND), (minute, _MINUTE), (day, _DAY))
    precision = next((length for part, length in given if part), _MONTH if month else _YEAR)
    return Moment(instant, local, precision)


def same_date(one: str | None, other: str | None) -> bool:
    """Whether two lastmods name the same instant, at the coarser precision."""
    if one == other:
        return True
    return not (one is None or other is None or _days_apart(one, other)) and _same_moment(one, other)


@lru_cache(maxsize=4096)  # one build's few dates meet those of the build before
def _same_moment(one: str, other: str) -> bool:
    first, second = moment_of(one), moment_of(other)
    if first is None or second is None:
        return False
    precision = min(first.precision, second.precision)
    if _cut(first.instant, precision) == _cut(second.instant, precision):
        return True
    # A bare date has no zone, so it may also be the day on the site's own clock.
    return precision <= _DAY and _cut(first.local, precision) == _cut(second.local, precision)


def _days_apart(one: str, other: str) -> bool:
    """A quick answer for the usual pair, which matters when a build restamps a million pages."""
    try:
        return abs((datetime.fromisoformat(one) - datetime.fromisoformat(other)).total_seconds()) > 172_800
    except (ValueError, TypeError):
        return False


def _cut(time: datetime, precision: int) -> str:
    return time.replace(tzinfo=None).isoformat(timespec="microseconds")[:precision]
