"""What `Sitemon` returns. `to_dict()` gives the object that the command prints as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from sitemon.model.alert import Alert
from sitemon.model.change import Change
from sitemon.model.crawl import Crawl
from sitemon.model.problem import ProblemPage
from sitemon.model.result import Result, SiteStatus, Waiting
from sitemon.report.data import Json, all_changes, counts_json, result_json

if TYPE_CHECKING:
    from sitemon.model.period import Period
    from sitemon.model.topic import Gaps, Topic


@dataclass(frozen=True)
class DiffResult:
    data: Result

    @property
    def site(self) -> str:
        return self.data.site

    @property
    def complete(self) -> bool:
        return self.data.complete

    @property
    def counts(self) -> dict[str, int]:
        return counts_json(self.data.summary.counts)

    @property
    def changes(self) -> Iterator[Change]:
        """Worst kind first. There may be millions, so they are streamed; each use starts afresh."""
        return all_changes(self.data)

    def to_dict(self) -> Json:
        return result_json(self.data)


@dataclass(frozen=True)
class CheckResult(DiffResult):
    report: Path | None = None
    warnings: tuple[str, ...] = ()  # about the config
    errors: tuple[str, ...] = ()  # of the steps after the check was stored


@dataclass
class Round:
    """Checks of several sites. One that could not be stored has an error and no result."""

    results: list[CheckResult] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    index: Path | None = None


@dataclass(frozen=True)
class ReportResult:
    data: "Period"
    zone: tzinfo

    def to_dict(self) -> list[Json]:
        """A list, as the command prints one."""
        from sitemon.report.period import period_json

        return period_json(self.data, self.zone)


@dataclass(frozen=True)
class GapsResult:
    data: "Gaps"

    @property
    def topics(self) -> tuple["Topic", ...]:
        return self.data.topics

    def to_dict(self) -> list[Json]:
        """A list, as the command prints one."""
        from sitemon.report.gaps import topic_json

        return [*map(topic_json, self.topics)]


@dataclass(frozen=True)
class Imported:
    checks: list[Result]
    warnings: list[str]


@dataclass(frozen=True)
class StatusResult:
    data: SiteStatus

    @property
    def site(self) -> str:
        return self.data.site

    def to_dict(self) -> Json:
        from sitemon.report.status import status_json

        return status_json(self.data)


class ProblemResult(ProblemPage):
    def to_dict(self) -> Json:
        from sitemon.report.problems import problem_json

        return problem_json(self)


@dataclass(frozen=True)
class Acknowledged:
    alerts: tuple[Alert, ...]  # those that it closed, and those that stay open for the rest
    problems: int


@dataclass(frozen=True)
class Crawled:
    crawl: Crawl  # still running if the site stopped answering. The next one then goes on with it
    problems: int  # open afterwards
    alerts: tuple[Alert, ...]  # those that it raised or resolved, as they stand afterwards


@dataclass(frozen=True)
class Rechecked:
    visited: int  # conclusively
    inconclusive: dict[str, int]  # by cause
    problems_before: int
    problems: int
    alerts: tuple[Alert, ...]  # those that it raised or resolved
    checked: Result | None = None  # the check that came first, since pages had come or gone
