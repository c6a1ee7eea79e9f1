"""The report of an audit."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import TextIO

from sitemon.audit.result import Age, Audit, Case, CrawlTotals, Finding
from sitemon.audit.rules import Severity, Unit
from sitemon.model.change import Verdict
from sitemon.model.file import FileKind, FileOutcome
from sitemon.model.text import counted, shorten, verb
from sitemon.render.blocks import (
    Badge,
    Bar,
    Block,
    Column,
    Document,
    FactTable,
    Figure,
    Figures,
    Fold,
    Heading,
    Item,
    Items,
    Link,
    OnPage,
    OwnLink,
    Panels,
    Sentence,
    Strong,
    Table,
    Text,
    Title,
    Tone,
)
from sitemon.render.write import write
from sitemon.report.boxes import file_items, known_origin
from sitemon.report.data import Json, file_json, write_table
from sitemon.report.list_blocks import verdict_table
from sitemon.report.lists import Tally
from sitemon.report.visits import NEEDS_JAVASCRIPT
from sitemon.report.words import capitalised, day_and_time, section_name, timestamp

_SECTIONS = 6  # with a row for the others, as many as there are ages
_EXAMPLES = 5
_FOUND_BY_VISITS = ("page-", "missing-", "duplicate-title", "invalid-schema")
_URL_WIDTH = 300
_DETAIL_WIDTH = 600

BADGES = {
    Severity.ERROR: Badge(Tone.ALERT, "Error"),
    Severity.WARNING: Badge(Tone.WARNING, "Warning"),
    Severity.NOTE: Badge(Tone.NEUTRAL, "Note"),
}
_MEANINGS = {
    Severity.ERROR: "Search engines drop pages or files.",
    Severity.WARNING: "Search engines or visitors miss something.",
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


@dataclass(frozen=True)
class AuditResult:
    data: Audit

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.data.findings

    def to_dict(self) -> Json:
        found: Json = json.loads(json.dumps(audit_json(self.data)))  # as lists and plain strings
        return found


def write_audits(audits: Sequence[Audit], format: str, out: TextIO, zone: tzinfo) -> None:
    if format == "json":
        out.write(json.dumps(list(map(audit_json, audits)), indent=2) + "\n")
    elif format == "csv":
        write_table(("site", "code", "severity", "url", "detail", "file"), _rows(audits), out)
    else:
        subject = audits[0].site if len(audits) == 1 else counted(len(audits), "site")
        blocks = (
            block for n, audit in enumerate(audits, 1) for block in audit_blocks(audit, zone, f"site-{n}")
        )
        write(Document(f"Sitemap audit of {subject}", blocks), format, out)


def audit_blocks(audit: Audit, zone: tzinfo, anchor: str = "audit", known: int = 0) -> Iterator[Block]:
    """`anchor` starts the ids in a page. `known` counts the checks' problems, which a sample can miss."""
    badge, headline = _badge(audit), _headline(audit)
    if known and badge.tone is Tone.GOOD:
        badge = Badge(Tone.WARNING, "Has problems")
        headline = f"{counted(known, 'known problem')}; otherwise {headline}"
    own_url = Link(audit.url) if audit.url and audit.url != audit.site else ""
    subject: Text = [Strong(audit.site), " ", own_url]
    yield Title(capitalised(headline), f"{audit.site}: {headline}", badge, subject, "Sitemap audit")
    yield Sentence(" ".join(_size(audit)))
    yield OnPage(_overview(audit, zone, anchor))
    for finding in audit.findings:
        yield from _finding_blocks(finding, audit, f"{anchor}-{finding.rule.code}")
    if audit.pages:
        panels = [("Pages by section", _section_bars(audit)), ("Age of lastmod", _age_bars(audit))]
        yield OnPage([Panels(panels)])
    yield from _coverage(audit)


def _size(audit: Audit) -> Iterator[str]:
    read = len(audit.files) - len(audit.failed_files)
    unread = f"; {counted(len(audit.failed_files), 'file')} could not be read" if audit.failed_files else ""
    if audit.files or not audit.crawl:
        yield f"{counted(audit.pages, 'page')} in {counted(read, 'sitemap file')}{unread}."
    else:
        yield "No sitemap was found."
    if crawl := audit.crawl:
        limit = " before it reached its limit" if crawl.is_cut else ""
        if crawl.pages:
            yield f"The crawl read {counted(crawl.pages, 'page')}{limit}."
        if crawl.failure:
            yield crawl.failure


def _overview(audit: Audit, zone: tzinfo, anchor: str) -> Iterator[Block]:
    yield Sentence(f"Audited on {day_and_time(audit.at, zone)}", is_aside=True)
    yield Figures([_severity_figure(severity, audit.count(severity)) for severity in Severity])
    if len(audit.findings) > 2:
        yield Heading("Findings", aside=f"{len(audit.findings):,}")
        yield Items(
            Item(
                [OwnLink(f"#{anchor}-{one.rule.code}", one.rule.title), f": {extent(one, audit)}"],
                badge=BADGES[one.rule.severity],
            )
            for one in audit.findings
        )


def _finding_blocks(finding: Finding, audit: Audit, anchor: str) -> Iterator[Block]:
    rule, origin = finding.rule, known_origin(audit.url)
    # A file is in an index, and a page in one of the other files.
    places = sum(rule.unit is Unit.FILE or file.kind is not FileKind.INDEX for file in audit.files)

    def item(case: Case) -> Item:
        details: list[Text] = [shorten(case.detail, _DETAIL_WIDTH)] if case.detail else []
        if case.file and case.file != case.address and places > 1:
            details.append(["in ", Link(shorten(case.file, _URL_WIDTH), origin=origin)])
        return Item(Link(shorten(case.address, _URL_WIDTH), origin=origin), details)

    def rest(shown: int) -> str:
        return (
            f"and {finding.count - shown:,} more, which the audit as CSV lists"
            if finding.count > shown
            else ""
        )

    aside = f"{extent(finding, audit)}, `{rule.code}`"
    yield Heading(rule.title, aside=aside, badge=BADGES[rule.severity], anchor=anchor)
    yield FactTable([("Why", rule.why), ("Fix", rule.fix)])
    items = [*map(item, finding.examples)]
    first, others = items[:_EXAMPLES], items[_EXAMPLES:]
    short = Items(first, rest(len(first)))
    if others:
        fold = Fold(Item(f"{len(others):,} more"), others[0], Items(others, rest(len(items))))
        yield OnPage([Items(first), fold], otherwise=[short])
    else:
        yield short


def _coverage(audit: Audit) -> Iterator[Block]:
    sample, origin = audit.sample, known_origin(audit.url)
    conclusive = sample.verdicts.keys() - {Verdict.BLOCKED}
    verdicts = tuple((verdict, sample.verdicts[verdict]) for verdict in Verdict if verdict in conclusive)
    size = Sentence(_sample_size(audit))
    may_probe = audit.pages and not sample.size and not audit.crawl
    hint = Sentence(f"{size.text} `--probe 100` visits a sample.")
    yield Heading("What was checked")
    yield OnPage([size, verdict_table(Tally("", verdicts))], otherwise=[hint if may_probe else size])
    for cause, pages, examples in sample.inconclusive:
        visits = f"{counted(pages, 'inconclusive visit')}: {shorten(cause, _URL_WIDTH).rstrip('.')}."
        yield Sentence([f"{visits} For example ", Link(examples[0], origin=origin)])
    yield from map(Sentence, _caveats(audit))
    files = sorted(audit.files, key=lambda file: file.error is None)
    if files:
        items = file_items([(file.url, _file_detail(file)) for file in files], origin)
        yield OnPage([Heading("Sitemap files", aside=f"{len(files):,}"), items])


def extent(finding: Finding, audit: Audit) -> str:
    visited = audit.sample.visited
    if finding.rule.code.startswith(_FOUND_BY_VISITS) and visited < audit.pages and not audit.crawl:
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


def _severity_figure(severity: Severity, findings: int) -> Figure:
    tone, label = BADGES[severity]
    return Figure(
        verb(findings, label, f"{label}s"), f"{findings:,}", _MEANINGS[severity], tone if findings else None
    )


def _section_bars(audit: Audit) -> Table:
    shown = audit.sections if len(audit.sections) <= _SECTIONS + 1 else audit.sections[:_SECTIONS]
    bars = [(shorten(section_name(name), 40), pages, False) for name, pages in shown]
    if rest := audit.pages - sum(pages for _, pages in shown):
        bars.append(("other sections", rest, True))
    return _bars("Section", bars, audit.pages)


def _age_bars(audit: Audit) -> Table:
    bars = [(_AGES[age], pages, age in (Age.UNUSABLE, Age.MISSING)) for age, pages in audit.ages.items()]
    return _bars("Last changed", bars, audit.pages)


def _bars(title: str, bars: list[tuple[str, int, bool]], total: int) -> Table:
    """Each bar has a label, its pages, and whether it gathers what fits no other."""
    rows: list[list[Text]] = []
    for label, pages, is_rest in bars:
        percent = 100 * pages / total
        rows.append(
            [label, Bar(percent, is_rest), f"{pages:,}" if pages else "–", _share(percent) if pages else ""]
        )
    return Table([Column(title), Column(""), Column("Pages", True), Column("Share", True)], rows)


def _sample_size(audit: Audit) -> str:
    sample, visited = audit.sample, audit.sample.visited
    if audit.crawl:
        listed = f", and visited {visited:,} of {counted(audit.pages, 'listed page')}" if audit.pages else ""
        return f"Crawled {counted(audit.crawl.urls, 'URL')}{listed}."
    if not sample.size:
        return "No page was visited, so dead, redirected and noindex pages would not show."
    if not visited:
        return "No page could be visited."
    if visited == audit.pages:
        return f"Visited every page: {audit.pages:,} of {audit.pages:,}."
    if sample.inconclusive:
        others = counted(sample.size - visited, "more visit")
        return f"Sampled {visited:,} of {counted(audit.pages, 'page')}; {others} proved nothing."
    return f"Sampled {visited:,} of {counted(audit.pages, 'page')}, spread over the sections."


def _caveats(audit: Audit) -> Iterator[str]:
    if (targets := audit.sample.targets) and not audit.crawl:
        yield f"Also requested {counted(targets, 'unlisted URL')} that the visited pages link to or load."
    if shells := audit.sample.shells:
        yield f"{counted(shells, 'visited page')} {verb(shells, 'is', 'are')} {NEEDS_JAVASCRIPT}"
    if line := audit.sample.blocked_by:
        yield f"robots.txt keeps sitemon out with `{shorten(line, 100)}`."
    if not any(finding.rule.code in ("unreadable", "sitemap-blocked") for finding in audit.findings):
        yield from (f"{file.url} was {_file_detail(file)}." for file in audit.failed_files[:1])
    yield from audit.caveats
    if audit.skipped:
        yield f"Left out on request: {', '.join(f'`{code}`' for code in audit.skipped)}."


def _file_detail(file: FileOutcome) -> str:
    if file.error:
        return f"not read: {shorten(file.error, _DETAIL_WIDTH)}"
    return "index" if file.kind is FileKind.INDEX else counted(file.pages, "page")


def audit_json(audit: Audit) -> Json:
    return {
        "site": audit.site,
        "url": audit.url,
        "at": timestamp(audit.at),
        "complete": audit.is_complete,
        "pages": audit.pages,
        "sampled": audit.sample.size,
        "visited": audit.sample.visited,
        "not_indexable": audit.sample.not_indexable,
        "inconclusive": [
            {"cause": cause, "count": pages, "examples": list(examples)}
            for cause, pages, examples in audit.sample.inconclusive
        ],
        "findings": [_finding_json(finding, audit) for finding in audit.findings],
        "crawl": audit.crawl and _crawl_json(audit.crawl),
        "verdicts": dict(audit.sample.verdicts),
        "sections": dict(audit.sections),
        "lastmod_ages": dict(audit.ages),
        "files": list(map(file_json, audit.files)),
        "skipped": audit.skipped,
        "caveats": audit.caveats,
    }


def _crawl_json(crawl: CrawlTotals) -> Json:
    return {
        "urls": crawl.urls,
        "pages": crawl.pages,
        "reached_limit": crawl.is_cut,
        "interrupted": crawl.was_interrupted,
        "judged_orphans": crawl.judged_orphans,
        "failure": crawl.failure,
    }


def _finding_json(finding: Finding, audit: Audit) -> Json:
    rule = finding.rule
    return {
        "code": rule.code,
        "severity": rule.severity,
        "count": finding.count,
        "message": f"{rule.title}: {extent(finding, audit)}",
        "why": rule.why,
        "fix": rule.fix,
        "examples": [case.address for case in finding.examples],
        "details": [case.detail for case in finding.examples],
    }


def _rows(audits: Sequence[Audit]) -> Iterator[tuple[str, ...]]:
    for audit in audits:
        for finding in audit.findings:
            for case in finding.cases:
                yield audit.site, finding.rule.code, finding.rule.severity, *case
