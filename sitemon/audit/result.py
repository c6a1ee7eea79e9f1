"""What an audit found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sitemon.audit.rules import AuditRule, Severity
from sitemon.model.change import Verdict
from sitemon.model.file import FileOutcome
from sitemon.model.text import shorten


class Case(NamedTuple):
    """One place where a rule is broken."""

    address: str
    detail: str = ""
    file: str = ""  # the sitemap that lists the URL, or the page that links to it or loads it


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


class Inconclusive(NamedTuple):
    """Visits that proved nothing, for one cause."""

    cause: str
    pages: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Sample:
    """The pages that an audit chose to visit."""

    verdicts: Mapping[Verdict, int] = field(default_factory=dict)  # of conclusive visits, and `blocked`
    inconclusive: tuple[Inconclusive, ...] = ()  # the commonest first
    blocked_by: str | None = None  # a Disallow line that kept sitemon from pages
    shells: int = 0  # pages that have no content without JavaScript
    targets: int = 0  # the assets and unlisted URLs that were requested besides

    @property
    def size(self) -> int:
        return self.visited + sum(found.pages for found in self.inconclusive)

    @property
    def blocked(self) -> int:
        return self.verdicts.get(Verdict.BLOCKED, 0)

    @property
    def visited(self) -> int:
        """Conclusively."""
        return sum(self.verdicts.values()) - self.blocked

    @property
    def not_indexable(self) -> int:
        return self.visited - self.verdicts.get(Verdict.LIVE, 0)

    @property
    def proves_little(self) -> bool:
        return 2 * self.visited < self.size


@dataclass(frozen=True)
class CrawlTotals:
    urls: int  # pages, files and assets
    pages: int  # whose HTML was read, listed or not
    is_cut: bool  # by `crawl_limit`
    was_interrupted: bool
    judged_orphans: bool
    failure: str | None = None  # why it leaves the audit incomplete, as a sentence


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
    sample: Sample
    skipped: tuple[str, ...] = ()  # codes
    caveats: tuple[str, ...] = ()  # what could not be judged, a sentence each
    crawl: CrawlTotals | None = None

    @property
    def failed_files(self) -> list[FileOutcome]:
        return [file for file in self.files if file.error]

    @property
    def saw_nothing(self) -> bool:
        return not self.pages and bool(self.failed_files) and not (self.crawl and self.crawl.pages)

    @property
    def is_complete(self) -> bool:
        return not (self.failed_files or self.sample.proves_little or (self.crawl and self.crawl.failure))

    @property
    def cannot_pass(self) -> str | None:
        """Why it is too incomplete to pass. Skipping `unreadable` excuses a file, if some pages were read."""
        if self.saw_nothing or (self.failed_files and "unreadable" not in self.skipped):
            return f"{self.failed_files[0].url}: {self.failed_files[0].error}"
        sample = self.sample
        if not sample.proves_little:
            return self.crawl.failure if self.crawl else None
        cause = sample.inconclusive[0].cause
        if sample.blocked_by and sample.blocked == sample.inconclusive[0].pages:
            cause = f"robots.txt blocks sitemon with `{shorten(sample.blocked_by, 100)}`"
        return f"{sample.size - sample.visited:,} of {sample.size:,} visits proved nothing: {cause}."

    def count(self, severity: Severity) -> int:
        return sum(finding.rule.severity is severity for finding in self.findings)

    def reaches(self, severity: Severity) -> bool:
        """Whether a finding is this severe or worse."""
        ranks = list(Severity)
        return any(map(self.count, ranks[: ranks.index(severity) + 1]))
