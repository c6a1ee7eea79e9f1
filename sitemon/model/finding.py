"""What an audit found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sitemon.model.change import Verdict
from sitemon.model.file import FileOutcome
from sitemon.model.text import shorten


class Severity(StrEnum):
    """Worst first."""

    ERROR = "error"  # a search engine drops the file or the page
    WARNING = "warning"
    NOTE = "note"


class Unit(StrEnum):
    """What a finding counts."""

    FILE = "file"
    PAGE = "page"
    ADDRESS = "address"


class AuditRule(NamedTuple):
    code: str
    severity: Severity
    unit: Unit
    title: str
    why: str
    fix: str


class Case(NamedTuple):
    """One place where a rule is broken."""

    address: str
    detail: str = ""
    file: str = ""  # the sitemap that lists the address


@dataclass(frozen=True)
class Finding:
    rule: AuditRule
    count: int
    examples: tuple[Case, ...]
    cases: Iterable[tuple[str, str, str]]  # the fields of every Case. On disk: one thread at a time


class Age(StrEnum):
    """How old a page's lastmod is. Newest first."""

    WEEK = "week"
    MONTH = "month"
    YEAR = "year"
    THREE_YEARS = "three_years"
    OLDER = "older"
    UNUSABLE = "unusable"  # invalid, or in the future
    MISSING = "missing"


@dataclass(frozen=True)
class Audit:
    site: str
    url: str | None  # None for a local file or folder
    at: datetime
    pages: int
    files: tuple[FileOutcome, ...]
    findings: tuple[Finding, ...]  # worst first
    sections: tuple[tuple[str, int], ...]  # the largest first; the smallest of very many are left out
    ages: Mapping[Age, int]
    visits: Mapping[Verdict, int] | None  # None if no visits were asked for
    visits_barred_by: str | None = None  # a Disallow line that kept sitemon from pages
    skipped: tuple[str, ...] = ()  # codes
    caveats: tuple[str, ...] = ()  # what could not be judged, a sentence each

    @property
    def failed_files(self) -> list[FileOutcome]:
        return [file for file in self.files if file.error]

    @property
    def saw_nothing(self) -> bool:
        return not self.pages and bool(self.failed_files)

    @property
    def sampled(self) -> int:
        return sum(self.visits.values()) if self.visits else 0

    @property
    def barred(self) -> int:
        """How many of the sampled pages robots.txt kept sitemon from."""
        return self.visits.get(Verdict.BLOCKED, 0) if self.visits else 0

    @property
    def visited_nothing(self) -> bool:
        return 0 < self.barred == self.sampled

    @property
    def is_complete(self) -> bool:
        return not (self.failed_files or self.visited_nothing)

    @property
    def cannot_pass(self) -> str | None:
        """Why it is too incomplete to pass. Skipping `unreadable` excuses a file, if some pages were read."""
        if self.saw_nothing or (self.failed_files and "unreadable" not in self.skipped):
            return f"{self.failed_files[0].url}: {self.failed_files[0].error}"
        if self.visited_nothing:
            line = f" with `{shorten(self.visits_barred_by, 100)}`" if self.visits_barred_by else ""
            return f"robots.txt bars sitemon from every sampled page{line}."
        return None

    def count(self, severity: Severity) -> int:
        return sum(finding.rule.severity is severity for finding in self.findings)

    def reaches(self, severity: Severity) -> bool:
        """Whether a finding is this severe or worse."""
        ranks = list(Severity)
        return any(map(self.count, ranks[: ranks.index(severity) + 1]))
