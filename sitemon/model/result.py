"""The outcome of a check, a diff or a comparison, and where a site stands now: all that a report shows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sitemon.model.alert import Alert, AlertState
from sitemon.model.change import Change, Changes, Kind, Verdict, VisitSummary
from sitemon.model.crawl import Crawl
from sitemon.model.file import FileOutcome, FileState
from sitemon.model.freshness import Stale
from sitemon.model.insight import Recent, Series, Unusual
from sitemon.model.visit import PageChange, VisitTotals


def by_verdict(changes: Iterable[Change]) -> dict[Verdict, int]:
    """The worst first, without zeros."""
    counts = Counter(change.verdict for change in changes)
    return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}


@dataclass(frozen=True)
class Rewrite:
    """Moves that share one rule."""

    rule: str  # "http → https", "/blog/ → /articles/"
    count: int
    example: tuple[str, str]
    verdicts: dict[Verdict, int] = field(default_factory=dict)  # of the old URLs that were visited


@dataclass(frozen=True)
class Summary:
    """Totals over all changes, so that no report has to walk them. Zeros are left out."""

    counts: dict[Kind, int] = field(default_factory=dict)
    # The busiest sections, busiest first; restamps are not counted here. "/" holds the pages in no folder.
    sections: dict[str, dict[Kind, int]] = field(default_factory=dict)
    rewrites: tuple[Rewrite, ...] = ()  # the largest, largest first
    verdicts: dict[Kind, dict[Verdict, int]] = field(default_factory=dict)
    restamped_to: str | None = None  # one of the new lastmods of a restamp
    undated: int = 0  # of the changes of lastmod, those that left the page without one
    series: tuple[Series, ...] = ()  # among the added pages
    folder: str | None = None  # the site's, below which these sections lie

    def count(self, kind: Kind) -> int:
        return self.counts.get(kind, 0)


@dataclass(frozen=True)
class Check:
    """One stored check, without its changes."""

    number: int
    at: datetime
    baseline: bool
    complete: bool
    pages: int
    unknown: int
    counts: dict[Kind, int] = field(default_factory=dict)
    raised: bool = False  # it raised an alert
    resolved: bool = False  # it resolved one
    edited: bool = False  # it found that robots.txt, or the content of a page, has changed
    # Of the listed pages at that time: those that had ever been visited, and those of them with a problem.
    known: int = 0
    unsound: int = 0


class NoChanges:
    def of_kind(self, kind: Kind) -> Iterator[Change]:
        return iter(())


@dataclass(frozen=True)
class GateOutcome:
    exit_status: int
    label: str
    lines: list[str]


@dataclass(frozen=True)
class Result:
    site: str
    url: str
    check: int | None  # None for a comparison, which stores nothing
    at: datetime
    pages: int  # the unknown ones included
    unknown: int = 0
    baseline: bool = False
    summary: Summary = field(default_factory=Summary)
    changes: Changes = field(default_factory=NoChanges)
    # By page: what visits have seen since those that its changes keep.
    later_visits: Mapping[int, VisitSummary] = field(default_factory=dict)
    files: tuple[FileOutcome, ...] = ()  # a result read back from the database has only the failed ones
    alerts: tuple[Alert, ...] = ()
    since: Check | None = None  # the check that this one is compared with
    trend: tuple[Check, ...] = ()  # recent checks up to this one, oldest first
    compared_with: str | None = None  # a comparison's old side; `url` is the new one
    visits: VisitTotals = field(default_factory=VisitTotals)
    page_changes: Iterable[PageChange] = ()  # can be gone through any number of times
    robots_changes: tuple[str, ...] = ()  # lines of robots.txt, each after "+ " or "- "
    is_update: bool = False  # only alerts, which visits after the check have raised or resolved
    # For routing: the check and time at which each incident of its alerts began, by number.
    incidents_began: dict[int, tuple[int, datetime]] = field(default_factory=dict)
    channels: frozenset[str] = frozenset()  # that got a message when it was stored
    stale: dict[str, Stale] = field(default_factory=dict)  # sitemaps, by URL. Only a digest looks for them
    is_competitor: bool = False
    unusual: tuple[Unusual, ...] = ()  # the most important first
    recent: Recent | None = None  # from a competitor's first check
    gate: GateOutcome | None = None  # of a comparison with `max_removed`

    @property
    def is_span(self) -> bool:
        """Whether it covers several checks."""
        return self.since is not None and self.since.number < (self.check or 0) - 1

    @property
    def failed_files(self) -> list[FileOutcome]:
        return [file for file in self.files if file.state is FileState.FAILED]

    @property
    def complete(self) -> bool:
        return not self.failed_files

    @property
    def has_news(self) -> bool:
        has_changes = self.baseline or bool(self.summary.counts) or self.has_edits
        return has_changes or any(alert.is_news for alert in self.alerts)

    @property
    def has_edits(self) -> bool:
        return bool(self.visits.edited or self.robots_changes)

    def as_check(self) -> Check:
        states = {alert.state for alert in self.alerts}
        alerts = AlertState.RAISED in states, AlertState.RESOLVED in states
        sizes = self.pages, self.unknown
        return Check(
            self.check or 0,
            self.at,
            self.baseline,
            self.complete,
            *sizes,
            self.summary.counts,
            *alerts,
            self.has_edits,
        )


@dataclass(frozen=True)
class Waiting:
    """A message that has not been delivered yet."""

    channel: str
    site: str | None  # None for a message about several sites
    created_at: datetime
    attempts: int
    next_try: datetime
    error: str | None


@dataclass(frozen=True)
class SiteStatus:
    site: str
    url: str
    last_check: Check | None
    last_change: Check | None = None
    last_complete_at: datetime | None = None
    next_check: datetime | None = None  # None if the site is paused, or not in the config
    overdue: bool = False
    failing_files: tuple[FileOutcome, ...] = ()
    alerts: tuple[Alert, ...] = ()  # the open ones
    waiting: tuple[Waiting, ...] = ()
    problems: int = 0  # open, and not acknowledged
    visited: int = 0  # the listed pages that have had a conclusive visit, rechecks included
    unhealthy: int = 0  # those of them with a problem, acknowledged or not
    visits_left: bool = False
    crawl: Crawl = field(default_factory=Crawl)
    stale: dict[str, Stale] = field(default_factory=dict)  # sitemaps, by URL
    clicks: int = 0  # of the last import
    clicks_at: datetime | None = None
    paused: bool = False
    tags: tuple[str, ...] = ()
    role: str = "own"
    is_watched: bool = True  # False once it has left the config, or is no longer checked by its URL

    @property
    def is_sampled(self) -> bool:
        """Some listed pages have been visited, and others not."""
        return self.last_check is not None and 0 < self.visited < self.last_check.pages

    @property
    def is_unhealthy(self) -> bool:
        """Most of the visited pages have a problem that nobody has accepted. An old one raises no alert."""
        return 2 * min(self.unhealthy, self.problems) > self.visited
