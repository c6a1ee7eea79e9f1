"""A view as plain lines, for a terminal or the text part of a message. Nothing is wrapped."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import TextIO

from sitemon.model.change import Kind
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import Tone
from sitemon.report.alert_view import AlertView
from sitemon.report.lists import FieldDiff, Group, Limits, Part, Row
from sitemon.report.view import FileLine, SectionTable, Unread, UnusualView, View, view_of

_LIMITS = Limits(rows=20)
_BOLD = "1"
COLOURS = {Tone.ALERT: "1;31", Tone.WARNING: "1;33", Tone.GOOD: "1;32", Tone.NEUTRAL: _BOLD}


def write_text(results: Sequence[Result], out: TextIO, zone: tzinfo, *, colour: bool = False) -> None:
    previous_was_long = False
    for position, result in enumerate(results):
        view = view_of(result, zone, _LIMITS)
        is_long = result.has_news or bool(view.alerts or view.unread)
        if position and (is_long or previous_was_long):
            out.write("\n")
        previous_was_long = is_long
        if not is_long:
            period = f" from check {result.since.number} to {result.check}" if result.since else ""
            out.write(f"{view.site}: {view.headline}{period}. {view.standing} {view.visited}".rstrip() + "\n")
            continue
        out.writelines(f"{line}\n" for line in view_lines(view, colour=colour))
        if view.is_cut:
            out.write(f"\n{view.see_all}\n")


def view_lines(view: View, *, colour: bool = False) -> Iterator[str]:
    yield painted(f"{view.site}: {view.headline}", COLOURS[view.badge.tone], colour)
    yield view.occasion
    yield f"{view.standing} {view.visited}".rstrip()
    blocks = [alert_lines(alert, colour=colour) for alert in view.alerts]
    blocks += [unusual_lines(event, colour=colour) for event in view.unusual]
    if view.unread:
        blocks.append(unread_lines(view.unread, colour=colour))
    if view.robots:
        blocks.append(robots_lines(view, colour=colour))
    if view.sources:
        blocks.append(_file_lines(view.sources, view.sources_left_out))
    if view.sections:
        blocks.append(_section_lines(view.sections))
    blocks += [group_lines(group, colour=colour) for group in view.lists]
    for block in blocks:
        yield ""
        yield from block


def alert_lines(alert: AlertView, *, colour: bool = False) -> Iterator[str]:
    heading = alert.badge.label.upper() + ("" if alert.leads else f": {alert.headline}")
    yield painted(heading, COLOURS[alert.badge.tone], colour)
    yield f"  {alert.message} {alert.since}".rstrip()
    yield from (f"  {paragraph}" for paragraph in alert.further)
    if alert.advice:
        yield f"  What to do: {alert.advice}"


def unusual_lines(event: UnusualView, *, colour: bool = False) -> Iterator[str]:
    yield painted(f"{event.badge.label.upper()}: {event.headline}", COLOURS[event.badge.tone], colour)
    yield from (f"  {line}" for line in (event.reason, *event.examples))


def unread_lines(unread: Unread, *, colour: bool = False) -> Iterator[str]:
    yield painted("Could not be read", COLOURS[Tone.WARNING], colour)
    yield from _file_lines(unread.files, unread.left_out)
    yield f"  {unread.consequence}"


def robots_lines(view: View, *, colour: bool = False) -> Iterator[str]:
    yield painted("robots.txt changed", _BOLD, colour)
    yield from (f"  {line}" for line in view.robots)
    if view.robots_left_out:
        yield f"  … and {counted(view.robots_left_out, 'more line')}"


def group_lines(group: Group, *, colour: bool = False) -> Iterator[str]:
    title = painted(f"{group.title} ({group.count:,})", _BOLD, colour)
    if group.kind is Kind.RESTAMPED:
        yield f"{title}. {group.meaning}"
        return
    yield ". ".join(map(str, filter(None, (title, group.tally, group.note))))
    for rule in group.rules:
        yield f"  {rule.rule}: {counted(rule.count, 'page')}" + (f". {rule.tally}" if rule.tally else "")
        yield f"    such as {row_line(rule.example)}"
        yield from diff_lines(rule.example.diffs, indent=6)
    for heading, rows in group.parts or [Part("", group.rows)]:
        if heading:
            yield f"  {heading}"
        for row in rows:
            yield f"{'    ' if heading else '  '}{row_line(row)}"
            yield from diff_lines(row.diffs, indent=4)
    if group.left_out and (group.rows or group.rules):
        yield f"  … and {group.left_out:,} more"


def row_line(row: Row) -> str:
    parts = [f"{row.url} → {row.to}" if row.to else row.url]
    if row.verdict:
        parts.append(f"[{row.verdict}]")
    if row.title:
        parts.append(f"“{row.title}”")
    return "  ".join(parts + [f"{label} {text}" for label, text in row.notes])


def diff_lines(diffs: Iterable[FieldDiff], indent: int) -> Iterator[str]:
    for diff in diffs:
        (old, new), label = diff.values, f"{' ' * indent}{diff.name}:"
        if diff.is_short:
            yield f"{label} {old} → {new}"
        else:
            yield from (f"{label} - {old}", f"{' ' * len(label)} + {new}")


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> Iterator[str]:
    """A table's lines. `right` has the positions of the columns that hold numbers."""
    widths, numeric = [max(map(len, column)) for column in zip(*rows, strict=True)], set(right)
    for row in rows:
        cells = (
            text.rjust(widths[i]) if i in numeric else text.ljust(widths[i]) for i, text in enumerate(row)
        )
        yield "  ".join(cells).rstrip()


def _section_lines(table: SectionTable) -> Iterator[str]:
    rows = [[name, *(f"{number:,}" if number else "·" for number in counts)] for name, counts in table.rows]
    return aligned([["Section", *table.titles], *rows], right=range(1, len(table.titles) + 1))


def _file_lines(files: Iterable[FileLine], left_out: int) -> Iterator[str]:
    for file in files:
        yield f"  {file.url}  {file.detail}"
    if left_out:
        yield f"  … and {counted(left_out, 'more file')}"


def painted(text: str, code: str, colour: bool) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if colour else text
