"""Results as a pull request comment or a job summary."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import TextIO

from sitemon.model.change import Kind
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.escaping import code_span, markdown_prose
from sitemon.report.lists import Group, Limits, Part, Row
from sitemon.report.view import FileLine, SectionTable, View, view_of

MAX_CHARACTERS = 64_000  # GitHub refuses a comment of more than 65,536
_OPEN_ROWS = 10  # a longer list starts folded
_EVER_SHORTER = (Limits(100, 2000), Limits(25, 500), Limits(5, 200), Limits(0, 120))


def write_markdown(results: Sequence[Result], out: TextIO, zone: tzinfo) -> None:
    for limits in _EVER_SHORTER:
        parts = _parts_that_fit(results, zone, limits)
        if len(parts) == len(results):
            break
    else:
        parts.append(f"… and {counted(len(results) - len(parts), 'more site')}: use `--format csv`.\n")
    out.write("\n".join(parts))


def _parts_that_fit(results: Sequence[Result], zone: tzinfo, limits: Limits) -> list[str]:
    parts, room = [], MAX_CHARACTERS
    for result in results:
        part = "\n\n".join(_blocks(view_of(result, zone, limits))) + "\n"
        room -= len(part) + 1
        if room < 0:
            break
        parts.append(part)
    return parts


def _blocks(view: View) -> Iterator[str]:
    yield "## " + markdown_prose(f"{view.site}: {view.headline}")
    lead = [view.gate, f"{view.occasion}. {view.standing} {view.visited}"]
    yield from (markdown_prose(paragraph) for paragraph in lead if paragraph)
    for alert in view.alerts:
        heading = alert.badge.label + ("" if alert.leads else f": {markdown_prose(alert.headline)}")
        lines = [f"**{heading}**", markdown_prose(f"{alert.message} {alert.since}")]
        lines += map(markdown_prose, alert.further)
        if alert.advice:
            lines.append(f"**What to do:** {markdown_prose(alert.advice)}")
        yield "> " + "\n>\n> ".join(lines)
    for event in view.unusual:
        lines = [f"**{event.badge.label}: {markdown_prose(event.headline)}**", markdown_prose(event.reason)]
        yield "> " + "\n>\n> ".join([*lines, *map(code_span, event.examples)])
    if view.unread:
        yield f"**Not everything could be read.** {view.unread.consequence}"
        yield _files(view.unread.files, view.unread.left_out)
    if view.robots:
        more = [f"- … and {counted(view.robots_left_out, 'more line')}"] if view.robots_left_out else []
        yield "### `robots.txt` changed"
        yield "\n".join([f"- {code_span(line)}" for line in view.robots] + more)
    if view.sources:
        yield _files(view.sources, view.sources_left_out)
    if view.sections:
        yield _table(view.sections)
    for group in view.lists:
        yield from _group_blocks(group)
    if view.is_cut:
        yield markdown_prose(view.see_all)


def _files(files: Iterable[FileLine], left_out: int) -> str:
    lines = [f"- {code_span(file.url)}: {markdown_prose(file.detail)}" for file in files]
    return "\n".join(lines + ([f"- … and {counted(left_out, 'more file')}"] if left_out else []))


def _table(table: SectionTable) -> str:
    lines = [["Section", *table.titles], [":--", *["--:"] * len(table.titles)]]
    for name, counts in table.rows:
        lines.append([markdown_prose(name.replace("|", "%7C")), *(f"{n:,}" if n else "" for n in counts)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _group_blocks(group: Group) -> Iterator[str]:
    yield f"### {group.title} ({group.count:,})"
    if group.kind is Kind.RESTAMPED:
        yield markdown_prose(group.meaning)
    if group.tally:
        yield f"{group.tally}."
    if group.note:
        yield markdown_prose(group.note)
    lines = [
        f"- {code_span(rule.rule)}: {counted(rule.count, 'page')}, such as {_row(rule.example)}"
        + (f". {rule.tally}." if rule.tally else "")
        for rule in group.rules
    ]
    for heading, rows in group.parts or [Part("", group.rows)]:
        lines += [f"- {markdown_prose(heading)}"] if heading else []
        lines += [f"{'  ' if heading else ''}- {_row(row)}" for row in rows]
    if lines and group.left_out:
        lines.append(f"- … and {group.left_out:,} more")
    if len(group.rows) > _OPEN_ROWS and group.kind is not Kind.REMOVED:
        yield "\n".join(["<details><summary>Show the pages</summary>", "", *lines, "", "</details>"])
    elif lines:
        yield "\n".join(lines)


def _row(row: Row) -> str:
    parts = [code_span(row.url) + (f" → {code_span(row.to)}" if row.to else "")]
    if row.verdict:
        parts.append(f"**{row.verdict}**")
    if row.title:
        parts.append(code_span(row.title))
    line = " · ".join(parts + [f"{label} {code_span(text)}" for label, text in row.notes])
    return line + "".join(
        f"\n  - {diff.name}: {' → '.join(map(code_span, diff.values))}" for diff in row.diffs
    )
