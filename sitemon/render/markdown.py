"""A document as Markdown that fits a pull request comment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from sitemon.model.text import counted
from sitemon.render.blocks import (
    Badge,
    Bar,
    Block,
    Box,
    Document,
    FactTable,
    Figures,
    Fold,
    Foreword,
    Heading,
    IfCut,
    Item,
    Items,
    Link,
    OwnLink,
    Panels,
    Quoted,
    Sentence,
    Span,
    Strong,
    Table,
    Text,
    Title,
    spans_of,
)
from sitemon.render.cutting import Limits, ever_shorter, left_out, with_due_hints
from sitemon.render.escaping import code_span, is_link, markdown_literal, markdown_prose, plain

MAX_CHARACTERS = 64_000  # GitHub refuses a comment of more than 65,536
_SIZES = (Limits(100, 2000), Limits(25, 500), Limits(5, 200), Limits(0, 120))
_OPEN_ROWS = 25  # the rest of a longer list starts folded


def comment_of(document: Document) -> str:
    for version, limits in ever_shorter([document], _SIZES):
        comment = _Markdown(limits).blocks(version.blocks)
        if len(comment) < MAX_CHARACTERS:
            return f"{comment}\n"
    start = comment[: MAX_CHARACTERS - 100].rpartition("\n\n#")[0]
    sections = comment.count("\n\n#", len(start))
    return f"{start}\n\n… and {counted(sections, 'more section')}, for which a comment has no room.\n"


@dataclass(frozen=True)
class _Markdown:
    limits: Limits

    def blocks(self, blocks: Iterable[Block]) -> str:
        runs = groupby(with_due_hints(blocks), lambda block: isinstance(block, Items | Fold))
        parts = (
            ("\n" if is_list else "\n\n").join(filter(None, map(self._block, run))) for is_list, run in runs
        )
        return "\n\n".join(filter(None, parts))

    def _block(self, block: Block) -> str:  # noqa: C901 (a case for each block)
        match block:
            case Title():
                return f"## {self._text(block.line or block.text)}"
            case Heading():
                return f"{'#' * (block.level + 1)} {self._heading(block)}"
            case Sentence(text) | IfCut(text):
                return self._text(text)
            case Foreword(paragraphs):
                return "\n".join(map(plain, "\n\n".join(paragraphs).splitlines()))
            case FactTable(rows):
                return "\n".join(f"- **{self._text(label)}:** {self._text(value)}" for label, value in rows)
            case Table():
                return "\n".join(self._table(block))
            case Items():
                return self._items(block)
            case Fold(summary, example):
                return f"- {self._item(summary)}, such as {self._item(example)}"
            case Box(blocks=blocks):
                parts = (
                    f"**{self._heading(part)}**" if isinstance(part, Heading) else self._block(part)
                    for part in blocks
                )
                return "\n".join(
                    f"> {line}".rstrip() for line in "\n\n".join(filter(None, parts)).split("\n")
                )
            case Figures(figures):
                return "\n".join(
                    f"- {self._text([f'{label}: ', Strong(value), note and f' ({note})'])}"
                    for label, value, note, *_ in figures
                )
            case Panels(panels):
                return self.blocks(table for _, table in panels if isinstance(table, Table))
        return ""

    def _heading(self, heading: Heading) -> str:
        state = heading.badge.label if heading.badge else ""
        line = ": ".join(filter(None, (self._text(state), self._text(heading.text))))
        return f"{line} ({self._text(heading.aside)})" if heading.aside else line

    def _table(self, table: Table) -> Iterator[str]:
        titles = [self._text(column.title) for column in table.columns]
        rules = ["--:" if column.is_number else ":--" for column in table.columns]
        for cells in (titles, rules, *(map(self._text, row) for row in table.rows)):
            yield f"| {' | '.join(cell.replace('|', '%7C') for cell in cells)} |"

    def _items(self, block: Items) -> str:
        lines = [f"- {self._item(item)}" for item in block.items]
        lines += (f"- … {self._text(line)}" for line in left_out(block))
        if folded := lines[_OPEN_ROWS + 1 :] and lines[_OPEN_ROWS:]:
            lines[_OPEN_ROWS:] = [
                "",
                "<details><summary>Show more</summary>",
                "",
                *folded,
                "",
                "</details>",
                "",
            ]
        return "\n".join(lines)

    def _item(self, item: Item) -> str:
        parts = (item.text, item.badge or "", Quoted(item.title or ""), *item.details)
        lines = [" · ".join(filter(None, map(self._text, parts)))]
        for diff in item.diffs:
            old, new = (code_span(self.limits.fit_prose(value)) for value in diff.values)
            lines.append(f"  - {self._text(diff.name)}: {old} → {new}")
        return "\n".join(lines)

    def _text(self, text: Text) -> str:
        line = ""
        for piece in map(self._span, spans_of(text)):
            # Two code spans that touch would read as one with a longer fence.
            line += f" {piece}" if line.endswith("`") and piece.startswith("`") else piece
        return line

    def _span(self, span: Span) -> str:
        match span:
            case str(text):
                return markdown_prose(self.limits.fit_prose(text))
            case Strong(text) | Badge(_, text):
                return f"**{self._span(text.strip())}**" if text.strip() else ""
            case Link(url, text):
                return code_span(self.limits.fit(text or url))
            case Quoted(text):
                return markdown_literal(self.limits.fit(text))
            case OwnLink(url, text):
                return self._span(text) + (f" ({code_span(url)})" if is_link(url) else "")
            case Bar():
                return ""
