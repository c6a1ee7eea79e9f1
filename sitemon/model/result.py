"""The outcome of a check, a diff or a comparison, and where a site stands now: all that a report shows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from sitemon.model.alert import Alert, AlertState
from sitemon.model.change import Change, Changes, Kind, Verdict
from sitemon.model.file import FileOutcome, FileState


@dataclass(frozen=True)
class Rewrite:
    """Moves that share one rule."""

    rule: str  # "http → https", "/blog/ → /articles/"
    count: int
    example: tuple[str, str]
    verdicts: dict[Verdict, int] = field(default_factory=dict)  # of the old addresses that were visited


@dataclass(frozen=True)
class Summary:
    """Totals over all changes, so that no report has to walk them. Zeros are left out."""

    counts: dict[Kind, int] = field(default_factory=dict)
    # The busiest sections, busiest first; restamps are not counted here. "/" holds the pages in no folder.
    sections: dict[str, dict[Kind, int]] = field(default_factory=dict)
    rewrites: tuple[Rewrite, ...] = ()  # the largest, largest first
    verdicts: dict[Kind, dict[Verdict, int]] = field(default_factory=dict)
    restamped_to: str | None = None  # one of the new lastmods of a restamp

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


class NoChanges:
    def of_kind(self, kind: Kind) -> Iterator[Change]:
        return iter(())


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
    files: tuple[FileOutcome, ...] = ()  # a result read back from the database has only the failed ones
    alerts: tuple[Alert, ...] = ()
    since: Check | None = None  # the check that this one is compared with
    trend: tuple[Check, ...] = ()  # recent checks up to this one, oldest first
    compared_with: str | None = None  # a comparison's old side; `url` is the new one

    @property
    def failed_files(self) -> list[FileOutcome]:
        return [file for file in self.files if file.state is FileState.FAILED]

    @property
    def complete(self) -> bool:
        return not self.failed_files

    @property
    def has_news(self) -> bool:
        return self.baseline or bool(self.summary.counts) or any(alert.is_news for alert in self.alerts)

    def as_check(self) -> Check:
        states = {alert.state for alert in self.alerts}
        alerts = AlertState.RAISED in states, AlertState.RESOLVED in states
        sizes = self.pages, self.unknown
        return Check(
            self.check or 0, self.at, self.baseline, self.complete, *sizes, self.summary.counts, *alerts
        )


@dataclass(frozen=True)
class Digest:
    """Several sites over one period. Each result is a net diff, with every alert of the period."""

    start: datetime | None  # None for a channel's first digest
    end: datetime
    results: tuple[Result, ...]
    unchecked: tuple[str, ...] = ()  # sites with no check in the period, which must not pass as quiet


@dataclass(frozen=True)
class Waiting:
    """A message that has not been delivered yet."""

    channel: str
    site: str | None  # None for a digest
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
    next_check: datetime | None = None  # None if the site is not in the config
    overdue: bool = False
    failing_files: tuple[FileOutcome, ...] = ()
    alerts: tuple[Alert, ...] = ()  # the open ones
    waiting: tuple[Waiting, ...] = ()
