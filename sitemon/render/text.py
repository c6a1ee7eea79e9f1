"""A document as plain lines, for a terminal or the text part of a message. Nothing is wrapped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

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
    Tone,
)
from sitemon.render.cutting import WHOLE, Limits, cut, left_out, with_due_hints
from sitemon.render.escaping import is_link, plain

_ROWS = 20
_COLOURS = {Tone.ALERT: "1;31", Tone.WARNING: "1;33", Tone.GOOD: "1;32", Tone.NEUTRAL: "1"}
_AFTER_A_BLANK_LINE = (Title, Heading, Box, Table, Panels, Figures, Foreword, IfCut)
_BEFORE_A_BLANK_LINE = (Box, Panels, Figures, Foreword, IfCut)


def lines_of(document: Document, has_colour: bool = False) -> Iterator[str]:
    blocks = cut(document.blocks, None if document.is_whole else _ROWS)
    return PlainText(WHOLE, has_colour).lines(blocks)


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> Iterator[str]:
    """A table's lines. `right` has the positions of the columns that hold numbers."""
    widths, numeric = [max(map(len, column)) for column in zip(*rows, strict=True)], set(right)
    for row in rows:
        cells = (
            text.rjust(widths[i]) if i in numeric else text.ljust(widths[i]) for i, text in enumerate(row)
        )
        yield "  ".join(cells).rstrip()


@dataclass(frozen=True)
class PlainText:
    limits: Limits
    has_colour: bool = False

    def lines(self, blocks: Iterable[Block]) -> Iterator[str]:
        """Of blocks that have been through `cut`."""
        previous = None
        for block in with_due_hints(blocks):
            lines = self._block(block)
            if (first := next(lines, None)) is None:
                continue
            if previous and _stand_apart(previous, block):
                yield ""
            yield first
            yield from lines
            previous = block

    def _block(self, block: Block) -> Iterator[str]:  # noqa: C901 (a case for each block)
        match block:
            case Title():
                yield self._painted(self._text(block.line or block.text), block.badge)
            case Heading():
                yield from self._heading(block)
            case Sentence(text) | IfCut(text):
                yield self._text(text)
            case Foreword(paragraphs):
                yield from map(plain, "\n\n".join(paragraphs).splitlines())
            case FactTable(rows):
                yield from aligned([(f"{self._text(label)}:", self._text(value)) for label, value in rows])
            case Table(columns, rows):
                cells = [[*map(self._text, row)] for row in ([column.title for column in columns], *rows)]
                yield from aligned(cells, right=(i for i, column in enumerate(columns) if column.is_number))
            case Items():
                for item in block.items:
                    yield from self._item(item, "  ")
                yield from (f"  … {self._text(line)}" for line in left_out(block))
            case Fold(summary, example):
                yield "  " + ". ".join(map(self._text, (summary.text, *summary.details)))
                yield from self._item(example, "    ", "such as ")
            case Box(blocks=blocks):
                for part in blocks:
                    indent = "" if isinstance(part, Heading | Items) else "  "
                    yield from (indent + line for line in self._block(part))
            case Figures(figures):
                for label, value, note, *_ in figures:
                    yield self._text(f"{label}: {value}" + (f" ({note})" if note else ""))
            case Panels(panels):
                yield from self.lines(table for _, table in panels if isinstance(table, Table))

    def _heading(self, heading: Heading) -> Iterator[str]:
        state = heading.badge.label.upper() if heading.badge else ""
        line = ": ".join(filter(None, (self._text(state), self._text(heading.text))))
        if heading.aside:
            line += f" ({self._text(heading.aside)})"
        yield self._painted(line, heading.badge)
        if heading.level == 1:
            yield "=" * len(line)

    def _item(self, item: Item, indent: str, lead: str = "") -> Iterator[str]:
        parts = [self._text(item.text)]
        if item.badge:
            parts.append(f"[{self._span(item.badge)}]")
        if item.title:
            parts.append(f"“{self.limits.fit(item.title)}”")
        yield indent + lead + "  ".join(filter(None, (*parts, *map(self._text, item.details))))
        for diff in item.diffs:
            (old, new), label = map(self.limits.fit_prose, diff.values), f"{indent}  {plain(diff.name)}:"
            if diff.is_short:
                yield f"{label} {old} → {new}"
            else:
                yield from (f"{label} - {old}", f"{' ' * len(label)} + {new}")

    def _text(self, text: Text) -> str:
        return "".join(map(self._span, text)) if isinstance(text, list) else self._span(text)

    def _span(self, span: Span) -> str:
        match span:
            case str():
                return self.limits.fit_prose(span)
            case Link():
                return self.limits.fit(span.text or span.url)
            case Strong(text) | Badge(_, text):
                return self.limits.fit_prose(text)
            case Quoted(text):
                return self.limits.fit(text)
            case OwnLink(url, text):
                return self.limits.fit(text) + (f" ({plain(url)})" if is_link(url) else "")
            case Bar():
                return ""

    def _painted(self, text: str, badge: Badge | None) -> str:
        code = _COLOURS[badge.tone if badge else Tone.NEUTRAL]
        return f"\x1b[{code}m{text}\x1b[0m" if self.has_colour else text


def _stand_apart(previous: Block, block: Block) -> bool:
    if isinstance(previous, Heading) and isinstance(block, Heading | Box):
        return False
    follows_a_list = isinstance(previous, Items | Fold) and isinstance(block, Sentence)
    return (
        isinstance(block, _AFTER_A_BLANK_LINE) or isinstance(previous, _BEFORE_A_BLANK_LINE) or follows_a_list
    )
