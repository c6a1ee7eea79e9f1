"""An audit in words and numbers, ready for any format. It holds no spool, so threads may share it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from sitemon.model.address import decoded, origin_of, page_key
from sitemon.model.change import Verdict
from sitemon.model.file import FileKind, FileOutcome
from sitemon.model.finding import Age, Audit, AuditRule, Case, Finding, Severity, Unit
from sitemon.model.text import counted, shorten, verb
from sitemon.render.blocks import Badge, Tone
from sitemon.render.escaping import plain
from sitemon.report.view import FileLine
from sitemon.report.visits import NEEDS_JAVASCRIPT
from sitemon.report.words import day_and_time, section_name

_SECTIONS = 6  # with a row for the others, as many as there are ages
_FILES = 50
_FOUND_BY_VISITS = ("page-", "missing-title", "duplicate-title")
_URL_WIDTH = 300
_DETAIL_WIDTH = 600

BADGES = {
    Severity.ERROR: Badge(Tone.ALERT, "Error"),
    Severity.WARNING: Badge(Tone.WARNING, "Warning"),
    Severity.NOTE: Badge(Tone.NEUTRAL, "Note"),
}
_MEANINGS = {
    Severity.ERROR: "Search engines drop pages or files.",
    Severity.WARNING: "Parts of the sitemap may be ignored.",
    Severity.NOTE: "Worth tidying. No page is at risk.",
}
_AGES = {
    Age.WEEK: "Under a week",
    Age.MONTH: "1 week to 1 month",
    Age.YEAR: "1 month to 1 year",
    Age.THREE_YEARS: "1 to 3 years",
    Age.OLDER: "Over 3 years",
    Age.UNUSABLE: "Invalid or future",
    Age.MISSING: "No lastmod",
}


class Bar(NamedTuple):
    label: str
    pages: int
    percent: float  # of all pages
    is_rest: bool = False  # it gathers what fits no other bar

    @property
    def share(self) -> str:
        return _share(self.percent)


class SeverityCount(NamedTuple):
    tone: Tone
    findings: int
    label: str
    meaning: str


class FindingView(NamedTuple):
    rule: AuditRule
    badge: Badge
    total: int
    extent: str  # such as "7 pages"
    examples: list[Case]


class Visits(NamedTuple):
    sample: str
    verdicts: list[tuple[Verdict, int]]
    inconclusive: list[tuple[str, str]]  # a sentence for each cause, and the first of its URLs


@dataclass(frozen=True)
class AuditView:
    site: str
    url: str | None
    origin: str
    anchor: str  # starts the ids in a page
    badge: Badge
    headline: str
    size: str
    occasion: str
    severities: list[SeverityCount]
    sections: list[Bar]
    ages: list[Bar]
    findings: list[FindingView]
    visits: Visits
    caveats: list[str]
    files: list[FileLine]
    files_left_out: int
    names_files: bool  # with one sitemap, naming it under each example says nothing


def audit_view(audit: Audit, zone: tzinfo, anchor: str = "audit") -> AuditView:
    key = page_key(audit.url or "")
    read = len(audit.files) - len(audit.failed_files)
    unread = f"; {counted(len(audit.failed_files), 'file')} could not be read" if audit.failed_files else ""
    files = sorted(audit.files, key=lambda file: file.error is None)
    return AuditView(
        site=plain(decoded(audit.site)),
        url=audit.url and plain(decoded(audit.url)),
        origin=origin_of(key) if key else "",
        anchor=anchor,
        badge=_badge(audit),
        headline=_headline(audit),
        size=f"{counted(audit.pages, 'page')} in {counted(read, 'sitemap file')}{unread}.",
        occasion=f"Audited on {day_and_time(audit.at, zone)}",
        severities=[_severity_count(severity, audit.count(severity)) for severity in Severity],
        sections=_section_bars(audit),
        ages=_age_bars(audit),
        findings=[_finding_view(finding, audit) for finding in audit.findings],
        visits=_visits(audit),
        caveats=list(_caveats(audit)),
        files=[FileLine(_fit(file.url), _file_detail(file)) for file in files[:_FILES]],
        files_left_out=max(len(files) - _FILES, 0),
        names_files=len(audit.files) > 1,
    )


def extent(finding: Finding, audit: Audit) -> str:
    visited = audit.sample.visited
    if finding.rule.code.startswith(_FOUND_BY_VISITS) and visited < audit.pages:
        return f"{finding.count:,} of {visited:,} sampled"
    return counted(finding.count, "URL" if finding.rule.unit is Unit.URL else finding.rule.unit)


def _badge(audit: Audit) -> Badge:
    if audit.count(Severity.ERROR):
        return Badge(Tone.ALERT, "Needs fixing")
    if not audit.is_complete:
        return Badge(Tone.WARNING, "Incomplete")
    if audit.count(Severity.WARNING):
        return Badge(Tone.WARNING, "Could be better")
    return Badge(Tone.GOOD, "In good order")


def _headline(audit: Audit) -> str:
    if audit.saw_nothing:
        return "no list of pages could be read"
    *others, last = [counted(n, s) for s in Severity if (n := audit.count(s))] or [""]
    if not audit.reaches(Severity.WARNING):
        verdict = "no errors or warnings" + (f", {last}" if last else "")
    else:
        verdict = f"{', '.join(others)} and {last}" if others else last
    if not audit.is_complete and not audit.count(Severity.ERROR):
        verdict = f"incomplete, with {verdict} so far"
    sample = audit.sample
    if not sample.not_indexable or sample.proves_little:
        return verdict
    share = _share(100 * sample.not_indexable / sample.visited)
    return f"{share} of the visited pages cannot be indexed; {verdict}"


def _share(percent: float) -> str:
    if 0 < percent < 1 or 99 < percent < 100:
        return "<1%" if percent < 1 else ">99%"
    return f"{percent:.0f}%"


def _severity_count(severity: Severity, findings: int) -> SeverityCount:
    label = BADGES[severity].label + ("" if findings == 1 else "s")
    return SeverityCount(BADGES[severity].tone, findings, label, _MEANINGS[severity])


def _section_bars(audit: Audit) -> list[Bar]:
    shown = audit.sections if len(audit.sections) <= _SECTIONS + 1 else audit.sections[:_SECTIONS]
    bars = [Bar(_fit(section_name(name), 40), pages, 100 * pages / audit.pages) for name, pages in shown]
    if rest := audit.pages - sum(bar.pages for bar in bars):
        bars.append(Bar("other sections", rest, 100 * rest / audit.pages, is_rest=True))
    return bars


def _age_bars(audit: Audit) -> list[Bar]:
    return [
        Bar(_AGES[age], pages, 100 * pages / audit.pages, is_rest=age in (Age.UNUSABLE, Age.MISSING))
        for age, pages in audit.ages.items()
        if audit.pages
    ]


def _finding_view(finding: Finding, audit: Audit) -> FindingView:
    examples = [
        Case(_fit(url), _fit(detail, _DETAIL_WIDTH), "" if file == url else _fit(file))
        for url, detail, file in finding.examples
    ]
    rule = finding.rule
    return FindingView(rule, BADGES[rule.severity], finding.count, extent(finding, audit), examples)


def _visits(audit: Audit) -> Visits:
    sample, visited = audit.sample, audit.sample.visited
    if not sample.size:
        size = "No page was visited, so dead, redirected and noindex pages would not show."
    elif not visited:
        size = "No page could be visited."
    elif visited == audit.pages:
        size = f"Visited every page: {audit.pages:,} of {audit.pages:,}."
    elif sample.inconclusive:
        others = counted(sample.size - visited, "more visit")
        size = f"Sampled {visited:,} of {counted(audit.pages, 'page')}; {others} proved nothing."
    else:
        size = f"Sampled {visited:,} of {counted(audit.pages, 'page')}, spread over the sections."
    conclusive = sample.verdicts.keys() - {Verdict.BLOCKED}
    verdicts = [(verdict, sample.verdicts[verdict]) for verdict in Verdict if verdict in conclusive]
    inconclusive = [
        (f"{counted(pages, 'inconclusive visit')}: {_fit(cause).rstrip('.')}.", _fit(examples[0]))
        for cause, pages, examples in sample.inconclusive
    ]
    return Visits(size, verdicts, inconclusive)


def _caveats(audit: Audit) -> Iterator[str]:
    if shells := audit.sample.shells:
        yield f"{counted(shells, 'visited page')} {verb(shells, 'is', 'are')} {NEEDS_JAVASCRIPT}"
    if line := audit.sample.barred_by:
        yield f"robots.txt keeps sitemon out with `{_fit(line, 100)}`."
    if not any(finding.rule.code in ("unreadable", "sitemap-blocked") for finding in audit.findings):
        yield from (f"{_fit(file.url)} was {_file_detail(file)}." for file in audit.failed_files[:1])
    yield from map(plain, map(decoded, audit.caveats))
    if audit.skipped:
        yield f"Left out on request: {', '.join(f'`{code}`' for code in audit.skipped)}."


def _file_detail(file: FileOutcome) -> str:
    if file.error:
        return f"not read: {_fit(file.error, _DETAIL_WIDTH)}"
    return "index" if file.kind is FileKind.INDEX else counted(file.pages, "page")


def _fit(text: str, width: int = _URL_WIDTH) -> str:
    return plain(shorten(decoded(text), width))
