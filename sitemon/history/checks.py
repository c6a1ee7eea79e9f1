"""One site's stored checks and files, in pieces that fit a screen."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from sitemon.history import past
from sitemon.model.change import Kind
from sitemon.model.memory import FileRecord
from sitemon.model.result import Check, Result
from sitemon.store import browse, checks, events
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite

_CHART_STRETCHES = 80


class PastCheck(NamedTuple):
    result: Result  # without its changes
    unreported: tuple[int, int]  # the pages that joined, and that left, without a change
    repeats: tuple[int, datetime] | None = None  # the incomplete checks that it stands for, and since when


class Span(NamedTuple):
    first: int
    last: int
    pruned_from: int  # what was asked for as `first`, if that is deleted. Otherwise 0
    until_now: bool


class SiteChecks:
    """Lists of checks have the newest first."""

    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site
        self.last = site.last_check

    @cached_property
    def first(self) -> int:
        """The oldest that is kept."""
        return checks.first_check(self._db, self._site)

    def last_by(self, time: datetime) -> int | None:
        return checks.last_check_by(self._db, self._site, time)

    def span(self, start: str, end: str, now: datetime, zone: tzinfo) -> Span:
        """`start` and `end` mean what they mean to `sitemon diff`."""
        first, last = past.span(self._db, self._site, start, end, now, zone)
        asked, starts_after_a_check = first, False
        if start.isascii() and start.isdigit():
            asked = max(1, int(start))
        elif start:
            starts_after_a_check = bool(self.last_by(past.time_of(start, now, zone, starts_span=True)))
            asked = first if starts_after_a_check else 1
        if first == last == self.first and not starts_after_a_check:
            first -= 1  # nothing lies before the first check, so it stands for itself
        until_now = bool(start) and first >= self.first and past.runs_until(end, now, zone)
        return Span(first, last, asked if asked < first else 0, until_now)

    def result(self, number: int) -> Result | None:
        """Without its changes."""
        return next(iter(events.numbered(self._db, self._site, [number])), None)

    def latest(self, count: int, skip: int = 0) -> list[PastCheck]:
        return self._as_past(events.latest(self._db, self._site, self.last - skip, count))

    def eventful(self, count: int, also: Iterable[int]) -> list[PastCheck]:
        """The last events and the checks in `also`. The incomplete ones between two events count as one."""
        db, site = self._db, self._site
        latest = events.eventful(db, site, count)
        numbers = [result.check or 0 for result in latest]
        bounds = [self.last + 1, *numbers, *([0] if len(latest) < count else [])]
        runs = events.incomplete_between(db, site, bounds)
        others = events.numbered(db, site, {*also, *runs} - {*numbers})
        results = sorted([*latest, *others], key=lambda result: -(result.check or 0))
        return [one._replace(repeats=runs.get(one.result.check or 0)) for one in self._as_past(results)]

    def with_news(self, kinds: Iterable[Kind], count: int) -> list[Result]:
        """Of changes, only these kinds are news."""
        return events.with_news(self._db, self._site, kinds, count)

    def unreported(self, after: int, upto: int) -> tuple[int, int]:
        """The pages that joined, and that left, without a change."""
        found = events.unreported(self._db, self._site, range(after + 1, upto + 1)).values()
        return sum(one.joined for one in found), sum(one.left for one in found)

    def course(self, first: int, of: str = "pages") -> list[Check]:
        """The checks since `first` that shape a chart of that field, oldest first."""
        return browse.course(self._db, self._site, first, _CHART_STRETCHES, of)

    def files(self, count: int, skip: int = 0) -> tuple[list[FileRecord], int]:
        """Some of the files of the last check with the failing ones first, and how many there are."""
        return browse.file_records(self._db, self._site, skip, count)

    def _as_past(self, results: Sequence[Result]) -> list[PastCheck]:
        jumps = events.unreported(self._db, self._site, [result.check or 0 for result in results])
        return [PastCheck(result, jumps.get(result.check or 0, (0, 0))) for result in results]
