"""What happened to some sites in a period: all that its report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.model.alert import Count, Incident
from sitemon.model.change import Change, Kind, VisitSummary
from sitemon.model.insight import Series
from sitemon.model.result import Check, Result, Rewrite
from sitemon.model.topic import Gaps, PageGroup
from sitemon.model.visit import PageChange


class ShortLived(NamedTuple):
    url: str
    title: str | None
    came: datetime
    went: datetime


class Removal(NamedTuple):
    change: Change  # with the page's last title
    now: VisitSummary | None  # its last conclusive visit
    at: datetime | None = None  # of the check that found it removed


class Move(NamedTuple):
    rewrite: Rewrite
    clicks: int  # of all its old URLs


class Cause(NamedTuple):
    """Open problems that are alike."""

    alike: Count
    since: datetime  # of the oldest
    latest: datetime  # when the newest began
    examples: list[str]
    clicks: int = 0
    has_subject: bool = False  # a link, asset, type or selector
    first_named: int = 0  # those of its pages that no earlier cause has


class Earlier(NamedTuple):
    """The period of the same length before."""

    counts: dict[Kind, int]
    incidents: int


@dataclass(frozen=True)
class SitePeriod:
    result: Result  # the net changes
    checks: tuple[Check, ...]  # from the one that the period starts from, to its last
    is_checked: bool  # within the period
    earlier: Earlier | None  # None if the site was not watched all through that
    incidents: tuple[Incident, ...]
    launches: Sequence[Change]  # the most important of the added or restored pages outside any series
    launch_groups: Sequence[PageGroup]  # of those
    launch_series: Sequence[tuple[Series, int]]  # each with its clicks
    removals: Sequence[Removal]  # the most important few
    moves: Sequence[Move]  # the most important first
    came_and_went: Sequence[ShortLived]
    causes: Sequence[Cause]  # the most important first; none if the period is past
    clicks_at: datetime | None = None  # when its clicks were imported
    key_edits: Sequence[PageChange] = ()  # to the title or h1 of protected pages

    @property
    def has_open_incident(self) -> bool:
        return not all(incident.closed for incident in self.incidents)

    @property
    def health_would_mislead(self) -> bool:
        """Lost pages are not listed, so all listed ones can be healthy in the midst of an incident."""
        return self.has_open_incident and not self.checks[-1].unsound

    @property
    def launched(self) -> int:
        return self.result.summary.count(Kind.ADDED) + self.result.summary.count(Kind.RESTORED)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    sites: tuple[SitePeriod, ...]  # those that were asked for
    rivals: tuple[SitePeriod, ...]  # further competitors that share a tag with one of them
    gaps: tuple[Gaps, ...]
    unchecked: tuple[str, ...]  # sites with no check by the end


@dataclass(frozen=True)
class Digest:
    """Several sites over one period. Each result is a net diff, with every alert of the period."""

    start: datetime | None  # None for a channel's first digest
    end: datetime
    results: tuple[Result, ...]
    period_of: Callable[[Result], SitePeriod]  # gathered only for the sites that a message has room for
    unchecked: tuple[str, ...] = ()  # sites with no check in the period, which must not pass as quiet
    not_due: tuple[str, ...] = ()  # those of them that have missed no check

    @property
    def missed(self) -> tuple[str, ...]:
        return tuple(site for site in self.unchecked if site not in self.not_due)


class Branding(NamedTuple):
    """What makes a report its sender's own."""

    title: str | None = None
    note: str | None = None
    logo: str | None = None  # a data: URL
