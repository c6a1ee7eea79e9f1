"""Audits as text, Markdown, JSON, CSV or a page that needs no other file."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import TextIO

from sitemon.model.finding import Audit, Finding
from sitemon.model.text import counted
from sitemon.render.escaping import code_span, markdown_prose
from sitemon.report.audit import AuditView, FindingView, audit_view, extent
from sitemon.report.data import Json, file_json, write_table
from sitemon.report.markdown import MAX_CHARACTERS
from sitemon.report.text import COLOURS, painted
from sitemon.report.words import timestamp

_EXAMPLES = 5
_TEXT_WIDTH = 100
_SEE_ALL = "`--format csv` lists every URL."


def write_audits(
    audits: Sequence[Audit], format: str, out: TextIO, zone: tzinfo, *, colour: bool = False
) -> None:
    views = [audit_view(audit, zone, f"site-{number}") for number, audit in enumerate(audits, 1)]
    match format:
        case "text":
            out.write("\n\n".join("\n".join(_text_lines(view, colour)) for view in views) + "\n")
        case "markdown":
            out.write(_markdown(views))
        case "json":
            out.write(json.dumps(list(map(audit_json, audits)), indent=2) + "\n")
        case "csv":
            write_table(("site", "code", "severity", "url", "detail", "file"), _rows(audits), out)
        case "html":
            from sitemon.report.templating import environment  # Jinja is slow to load

            out.writelines(environment().get_template("audit.html").generate(views=views))
        case _:
            raise ValueError(f"audits have no format {format!r}")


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
        "verdicts": dict(audit.sample.verdicts),
        "sections": dict(audit.sections),
        "lastmod_ages": dict(audit.ages),
        "files": list(map(file_json, audit.files)),
        "skipped": audit.skipped,
        "caveats": audit.caveats,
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


def _closing_remarks(view: AuditView, examples: int) -> list[str]:
    causes = (f"{cause} For example {url}" for cause, url in view.visits.inconclusive)
    remarks = [view.visits.sample, *causes, *view.caveats]
    if view.sections and not view.visits.verdicts and not view.visits.inconclusive:
        remarks[0] += " `--probe 100` visits a sample."
    return [*remarks, _SEE_ALL] if any(finding.total > examples for finding in view.findings) else remarks


def _text_lines(view: AuditView, colour: bool) -> Iterator[str]:
    yield painted(f"{view.site}: {view.headline}", COLOURS[view.badge.tone], colour)
    yield view.size
    for finding in view.findings:
        rule = finding.rule
        label = painted(finding.badge.label.upper(), COLOURS[finding.badge.tone], colour)
        yield f"\n{label} {rule.title}: {finding.extent} [{rule.code}]"
        for url, detail, _ in finding.examples[:_EXAMPLES]:
            yield f"    {url}  ({detail})" if detail else f"    {url}"
        if finding.total > _EXAMPLES:
            yield f"    … and {finding.total - _EXAMPLES:,} more"
        for lead, advice in (("  Why: ", rule.why), ("  Fix: ", rule.fix)):
            yield textwrap.fill(
                advice, _TEXT_WIDTH, initial_indent=lead, subsequent_indent=" " * 7, break_on_hyphens=False
            )
    yield ""
    yield from _closing_remarks(view, _EXAMPLES)


def _markdown(views: Sequence[AuditView]) -> str:
    """With fewer examples, and then fewer sites, until it fits a pull request comment."""
    for examples in (_EXAMPLES, 1, 0):
        parts = ["\n\n".join(_markdown_blocks(view, examples)) + "\n\n" for view in views]
        if sum(map(len, parts)) <= MAX_CHARACTERS:
            return "".join(parts).removesuffix("\n")
    while sum(map(len, parts)) > MAX_CHARACTERS:
        parts.pop()
    return f"{''.join(parts)}… and {counted(len(views) - len(parts), 'more site')}. {_SEE_ALL}\n"


def _markdown_blocks(view: AuditView, examples: int) -> Iterator[str]:
    yield "## " + markdown_prose(f"{view.site}: {view.headline}")
    yield f"{view.occasion}. {view.size}"
    for finding in view.findings:
        rule = finding.rule
        yield f"### {finding.badge.label}: {rule.title}"
        yield f"{finding.extent} · `{rule.code}` · {rule.why}"
        if examples:
            yield "\n".join(_markdown_examples(finding, examples))
        yield f"**Fix:** {rule.fix}"
    yield "---"
    yield markdown_prose(" ".join(_closing_remarks(view, examples)))


def _markdown_examples(finding: FindingView, limit: int) -> Iterator[str]:
    for url, detail, _ in finding.examples[:limit]:
        yield f"- {code_span(url)}" + (f": {markdown_prose(detail)}" if detail else "")
    if finding.total > limit:
        yield f"- … and {finding.total - limit:,} more"
