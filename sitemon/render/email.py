"""A document as an email. Mail programs lay out only tables and inlined styles alike.

It draws no foreword, figures or chart, which only the reports in a file have.
"""

import binascii
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import css_inline
from markupsafe import Markup

from sitemon.render.blocks import (
    Badge,
    Bar,
    Block,
    Box,
    Diff,
    Document,
    FactTable,
    Fold,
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
from sitemon.render.cutting import WHOLE, Limits, ever_shorter, left_out
from sitemon.render.escaping import is_link, plain
from sitemon.render.markup import joined, marked, prose, tag
from sitemon.render.templating import environment
from sitemon.render.text import PlainText

MAX_BODY_BYTES = 95_000  # Gmail hides what follows about 102 kB; the rest is for headers
_SIZES = (
    Limits(15, 300),
    Limits(8, 200),
    Limits(5, 120),
    Limits(3, 120),
    Limits(0, 60),
    Limits(0, 30),
    Limits(0, 12),
)
_SUBJECT = Limits(0, 160)


@dataclass(frozen=True)
class Email:
    subject: str
    text: str
    html: str
    csv: bytes | None = None
    report: bytes | None = None  # HTML


def email_of(versions: Iterable[Document]) -> Email:
    """From the first of a document's ever shorter versions that fits."""
    for document, limits in ever_shorter(versions, _SIZES):
        subject, footer = _SUBJECT.fit(document.title), WHOLE.fit(document.footer)
        blocks = [block for block in document.blocks if not isinstance(block, IfCut)]  # the footer says it
        text = "\n\n".join(filter(None, ("\n".join(PlainText(limits).lines(blocks)), footer))) + "\n"
        html = _inlined(subject, _Html(limits).blocks(blocks), prose(footer))
        if _fits(text, html):
            break
    return Email(subject, text, html)


def _inlined(title: str, body: Markup, footer: Markup) -> str:
    page = environment().get_template("email.html").render(title=title, body=body, footer=footer)
    return re.sub(r"\n\s+", "\n", css_inline.inline(page, load_remote_stylesheets=False, keep_at_rules=True))


def _fits(*bodies: str) -> bool:
    """Whether they fit as quoted-printable and as base64, since the sender may pick either."""
    encoded = [body.replace("\n", "\r\n").encode() for body in bodies]
    return sum(max(len(binascii.b2a_qp(body)), len(body) * 1.37) for body in encoded) <= MAX_BODY_BYTES


def _layout(name: str, rows: Iterable[Markup]) -> Markup:
    return tag(f"table.{name}", joined(rows, "\n"), role="presentation", width="100%")


@dataclass(frozen=True)
class _Html:
    limits: Limits

    def blocks(self, blocks: Iterable[Block]) -> Markup:
        return joined((piece for block in blocks for piece in self._block(block)), "\n")

    def _block(self, block: Block) -> Iterator[Markup]:  # noqa: C901 (a case for each block)
        match block:
            case Title(text, _, badge, subject, kind):
                if subject:
                    yield tag("p.masthead", self._text(subject), kind and self._muted(f" · {kind}"))
                yield self._badge(badge) + tag("h1", self._text(text))
            case Heading(text, level, aside, badge, meaning) if text:
                words = (
                    self._badge(badge),
                    self._text(text),
                    self._muted(["(", *spans_of(aside), ")"] if aside else ""),
                )
                yield tag({1: "h2.site", 2: "h2"}.get(level, "h3"), joined(words, " "))
                if meaning:
                    yield tag("p.muted", self._text(meaning))
            case Sentence(text, is_aside):
                yield tag("p.muted" if is_aside else "p", self._text(text))
            case FactTable(rows):
                facts = (
                    tag(
                        "tr",
                        tag("td.muted.label", self._text(label)),
                        tag("td", self._text(fact)),
                        valign="baseline",
                    )
                    for label, fact in rows
                )
                yield _layout("facts", facts)
            case Table():
                yield self._table(block)
            case Items():
                if block.items:
                    yield _layout("rows", map(self._row, block.items))
                yield from (tag("p.muted", self._text(line)) for line in left_out(block))
            case Fold(summary, example):
                lines = self._lines(summary), self._muted("such as ") + self._lines(example)
                yield _layout("rows", [tag("tr", tag("td", joined(lines, "<br>")))])
            case Box(tone, blocks):
                yield _layout("spaced", [tag("tr", tag(f"td.box.{tone}", self.blocks(blocks)))])
            case Panels(panels):
                for title, table in panels:
                    if isinstance(table, Table):
                        yield tag("h2", self._text(title)) + self._table(table)

    def _table(self, table: Table) -> Markup:
        sides = ["right" if column.is_number else "left" for column in table.columns]

        def row(name: str, cells: Iterable[Text]) -> Markup:
            return tag(
                "tr", *(tag(name, self._text(c), align=side) for c, side in zip(cells, sides, strict=True))
            )

        titles = row("th", (column.title for column in table.columns))
        return tag("table.rows", titles, *(row("td", cells) for cells in table.rows), width="100%")

    def _row(self, item: Item) -> Markup:
        """A column for the badge would leave a phone too little room for the rest."""
        side = tag("span.side", self._span(item.badge)) + " " if item.badge else ""
        return tag("tr", tag("td", side, self._lines(item)))

    def _lines(self, item: Item) -> Markup:
        title = self.limits.fit(item.title or "")
        lines = (title, self._text(item.text), *map(self._muted, item.details), *map(self._diff, item.diffs))
        return joined(lines, "<br>")

    def _diff(self, diff: Diff) -> Markup:
        """Not every mail program keeps <del> and <ins>, so the signs carry the meaning."""
        old, new = marked(diff, self.limits, "b.struck" if diff.is_neutral else "b.is-alert", "b.is-good")
        layout = "{} {} → {}" if diff.is_short else "{}<br>−&nbsp;{}<br>+&nbsp;{}"
        return Markup(layout).format(self._muted(diff.name), old, new)

    def _badge(self, badge: Badge | None) -> Markup:
        return tag(f"b.badge.{badge.tone}", self.limits.fit(badge.label)) if badge else Markup()

    def _muted(self, text: Text) -> Markup:
        return tag("span.muted", self._text(text)) if text else Markup()

    def _text(self, text: Text) -> Markup:
        return joined(map(self._span, spans_of(text)))

    def _span(self, span: Span) -> str:
        match span:
            case str(text):
                return prose(self.limits.fit_prose(text))
            case Strong(text):
                return tag("b", self._span(text))
            case Quoted(text):
                return self.limits.fit(text)
            case Badge(tone, label):
                return tag(f"b.is-{tone}", self.limits.fit(label))
            case Link(url, text):
                shown = self.limits.fit(text or url[len(span.known_start) :])
                return _link(url, shown) if len(url) <= 2 * (self.limits.width or len(url)) else shown
            case OwnLink(url, text):
                return _link(url, self.limits.fit(text))
            case Bar():
                return ""


def _link(url: str, text: str) -> str:
    # The inliner would write these signs unescaped, which not every mail program reads as an attribute.
    return tag("a", text, href=url.replace("<", "%3C").replace(">", "%3E")) if is_link(plain(url)) else text
