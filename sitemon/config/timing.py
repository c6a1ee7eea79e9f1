"""Durations, and schedules given as an interval or a cron line."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from cronsim import CronSim, CronSimError

_SECONDS_IN = {
    name: seconds
    for names, seconds in {
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3_600,
        "d day days": 86_400,
        "w week weeks": 604_800,
    }.items()
    for name in names.split()
}
_AMOUNT_AND_UNIT = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([A-Za-z]+)\s*")
_LONGEST = timedelta(days=36_500)
_CRON_NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
_CRON_FIELD_SIZES = {"minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}


def parse_duration(text: str) -> timedelta:
    """Read "90s", "1h30m" or "2 days". Raises ValueError."""
    text = text.strip()
    if text == "0":
        return timedelta(0)
    parts = _AMOUNT_AND_UNIT.findall(text)
    # A capital M is left out because it may mean months.
    known = all(unit.lower() in _SECONDS_IN and unit != "M" for _, unit in parts)
    if not parts or not known or _AMOUNT_AND_UNIT.sub("", text):
        raise ValueError(f'{text!r} is not a duration; give a number and s, m, h, d or w, such as "30s"')
    seconds = sum(float(amount) * _SECONDS_IN[unit.lower()] for amount, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text!r} is longer than 100 years")
    return timedelta(seconds=seconds)


@dataclass(frozen=True)
class Schedule:
    text: str  # as the user wrote it
    interval: timedelta | None = None  # None for a cron line

    def next_after(self, last: datetime, zone: tzinfo) -> datetime:
        """The first scheduled time later than `last`, in UTC."""
        last = last.astimezone(UTC)
        if self.interval is not None:
            return last + self.interval
        # In the hour that repeats in autumn, cronsim's first answer can lie in the past.
        times = (time.astimezone(UTC) for time in CronSim(_cron_line(self.text), last.astimezone(zone)))
        return next(time for time in times if time > last)

    def __str__(self) -> str:
        return self.text


@lru_cache(maxsize=1024)
def parse_schedule(text: str) -> Schedule:
    """Read an interval, a five-field cron line or a name such as @daily. Raises ValueError."""
    text = " ".join(text.split())
    if len(_cron_line(text).split()) == len(_CRON_FIELD_SIZES):
        _check_cron_line(_cron_line(text))
        return Schedule(text)
    try:
        interval = parse_duration(text)
    except ValueError:
        raise ValueError(
            f'{text!r} is not a schedule; give an interval in s, m, h, d or w such as "6h", '
            'a cron line of five fields such as "0 8 * * mon", or "@daily"'
        ) from None
    if interval < timedelta(seconds=1):
        raise ValueError("an interval must be one second or more")
    return Schedule(text, interval)


def _cron_line(text: str) -> str:
    return _CRON_NICKNAMES.get(text.lower().removeprefix("@"), text)


def _check_cron_line(line: str) -> None:
    try:
        next(CronSim(line, datetime(2024, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it names no date that exists"
        fields = ", ".join(_CRON_FIELD_SIZES)
        raise ValueError(f"{line!r} is not a usable cron line: {cause}; the fields are {fields}") from None
    # Cron reads */90 as "every hour", which nobody means.
    for field, (name, size) in zip(line.split(), _CRON_FIELD_SIZES.items(), strict=True):
        for step in re.findall(r"/([0-9]+)", field):
            if int(step) > size:
                raise ValueError(
                    f"a cron line cannot step by {step} in its {name} field, which has {size} values; "
                    'give an interval such as "90m" instead'
                )
