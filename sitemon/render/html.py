"""A document as one page that needs no other file, or as part of a served one.

The markup has no style attribute and no handler, so it works under a Content-Security-Policy. The first items
of a list with a total are markup. All of them follow as JSON, for the script that filters and pages.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from markupsafe import Markup

from sitemon.core.spool import batched
from sitemon.render.blocks import (
    Badge,
    Bar,
    Block,
    Box,
    Chart,
    Diff,
    Document,
    FactTable,
    Figure,
    Figures,
    Filter,
    Fold,
    Foreword,
    Heading,
    IfCut,
    Item,
    Items,
    Link,
    OnPage,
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
from sitemon.render.cutting import WHOLE
from sitemon.render.escaping import is_link, plain
from sitemon.render.markup import joined, marked, prose, tag
from sitemon.render.templating import environment

MAX_ROWS = 50_000  # of each list, as JSON
_FIRST_ROWS = 15
_WHOLE_ROWS = 5_000  # of each list, as markup
_fit = WHOLE.fit
_as_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


def page_of(document: Document) -> Iterator[str]:
    body = _Body(document.is_whole)
    values = {"title": _fit(document.title), "footer": prose(_fit(document.footer))}
    return (
        environment()
        .get_template("document.html")
        .generate(values, body=body, pieces=body.of(document.blocks))
    )


def body_of(blocks: Iterable[Block]) -> Markup:
    """For a served page, which has no script to page a list."""
    return joined(_Body(is_whole=True).of(blocks))


def fragment_of(blocks: Iterable[Block]) -> Markup:
    """For the inside of a served page's own box or list."""
    return joined(chain.from_iterable(map(_Body(is_whole=True).block, blocks)))


class _Body:
    def __init__(self, is_whole: bool) -> None:
        self._is_whole = is_whole
        self._is_cut = False
        self.needs_script = False

    def of(self, blocks: Iterable[Block]) -> Iterator[Markup]:
        """A title opens an article, and a heading a section."""
        section_end = article_end = Markup()
        for block in _flat(blocks):
            if isinstance(block, Title | IfCut | Filter) or (isinstance(block, Heading) and block.level < 3):
                yield section_end
                section_end = Markup()
            if isinstance(block, Title):
                yield article_end + Markup('<article class="report">')
                article_end, self._is_cut = Markup("</article>\n"), False
            elif isinstance(block, Heading) and block.level < 3:
                yield Markup('<section class="group level-{}">').format(block.level)
                section_end = Markup("</section>\n")
            yield from self.block(block)
            yield Markup("\n")
        yield section_end + article_end

    def block(self, block: Block) -> Iterator[Markup]:  # noqa: C901 (a case for each block)
        match block:
            case Title():
                yield _title(block)
            case Heading() if block.text:
                yield _heading(block)
            case Sentence(text, is_aside):
                yield tag("p.aside" if is_aside else "p", text_of(text))
            case Foreword(paragraphs):
                lines = (map(plain, paragraph.splitlines()) for paragraph in paragraphs)
                yield tag("aside.foreword", *(tag("p", joined(own, "<br>")) for own in lines))
            case FactTable(rows) if rows:
                pairs = (tag("dt", text_of(label)) + tag("dd", text_of(value)) for label, value in rows)
                yield tag("dl.fact-table", *pairs)
            case Table():
                yield _table(block)
            case Items():
                yield from self._items(block)
            case Fold(summary, example, items):
                lines_of_summary = (tag("span.visits", text_of(detail)) for detail in summary.details)
                yield Markup('<details class="rule">') + tag(
                    "summary", text_of(summary.text), *lines_of_summary
                )
                yield from self._items(items, example)
                yield Markup("</details>")
            case IfCut(text) if self._is_cut:
                yield tag("p.cut", "This file does not hold every row. ", text_of(text))
            case IfCut(text) if self.needs_script:
                yield tag("noscript", tag("p.cut", "Longer lists need JavaScript. ", text_of(text)))
            case Filter(hint):
                field = tag("input", type="search", aria_label=hint, placeholder=hint, spellcheck="false")
                yield tag("div.filter", field, tag("output", aria_live="polite"), role="search", hidden="")
                yield tag("p.printed-filter")
            case Box(tone, blocks):
                yield tag(f"section.box.{tone}", *chain.from_iterable(map(self.block, _flat(blocks))))
            case Figures(figures):
                yield tag("ul.figures", *map(_figure, figures))
            case Panels(panels) if panels:
                drawn = (
                    (title, chart_of(one) if isinstance(one, Chart) else _table(one)) for title, one in panels
                )
                yield tag(
                    "div.columns", *(tag("section", tag("h2", _fit(title)), one) for title, one in drawn)
                )

    def _items(self, block: Items, example: Item | None = None) -> Iterator[Markup]:
        items, is_paged = iter(block.items), block.total is not None and not self._is_whole
        first = [*islice(items, _FIRST_ROWS if is_paged else _WHOLE_ROWS if block.total else None)]
        shown = first or [*filter(None, [example])]
        total, endings = block.total or len(shown), [block.more] if block.more else []
        if total > len(shown) and not is_paged:
            self._is_cut, endings = True, [f"and {total - len(shown):,} more", *endings]
        rows = tag("ul.rows", *map(item_of, shown))
        if is_paged:
            yield from self._paged(rows, len(shown), total, chain(first, items))
        elif shown:
            yield rows
        yield from (tag("p.more", text_of(line)) for line in endings)

    def _paged(self, rows: Markup, shown: int, total: int, items: Iterable[Item]) -> Iterator[Markup]:
        self.needs_script, held = True, 0
        state = tag("span", f"Showing {shown:,} of {total:,}" if total > shown else "")
        paging = tag("p.paging", state, tag("button", "Show more", type="button", hidden=""))
        yield Markup('<div class="list" data-total="{}">').format(total) + rows + paging
        yield Markup('<script type="application/json">[')
        # A small batch is freed before the garbage collector looks at it.
        for batch in batched(map(_item_json, islice(items, MAX_ROWS)), 50):
            written = _as_json(batch)
            # Only a `<` could end a script element.
            yield Markup(("," if held else "") + written.replace("<", "\\u003c"))
            held += len(batch)
        yield Markup("]</script></div>")
        self._is_cut |= held < total


def _flat(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _flat(block.blocks) if isinstance(block, OnPage) else [block]


def _title(title: Title) -> Markup:
    masthead = tag("p.masthead", tag("span", text_of(title.subject)), tag("span", _fit(title.kind)))
    logo = tag("img.logo", src=title.logo, alt="") if title.logo else ""
    state = badge_of(title.badge) if title.badge else ""
    return tag("header", masthead if title.subject else "", logo, state, tag("h1", text_of(title.text)))


def _heading(heading: Heading) -> Markup:
    state = badge_of(heading.badge) if heading.badge else ""
    aside = tag("span.count", text_of(heading.aside)) if heading.aside else ""
    words = joined((state, text_of(heading.text), aside), " ")
    meaning = tag("p.aside", text_of(heading.meaning)) if heading.meaning else ""
    return tag(f"h{max(heading.level, 2)}", words, id=heading.anchor or None) + meaning


def _table(table: Table) -> Markup:
    kinds = [".number" if column.is_number else "" for column in table.columns]
    titles = (
        tag(f"th{kind}", _fit(one.title), scope="col") for kind, one in zip(kinds, table.columns, strict=True)
    )
    rows = []
    for row in table.rows:
        (kind, first), *others = zip(kinds, map(text_of, row), strict=True)
        rows.append(
            tag("tr", tag(f"th{kind}", first, scope="row"), *(tag(f"td{k}", cell) for k, cell in others))
        )
    whole = tag("table", tag("thead", tag("tr", *titles)), tag("tbody", *rows))
    return tag("div.scroll", whole, tabindex=0, role="region", aria_label=table.columns[0].title)


def _figure(figure: Figure) -> Markup:
    words = tag("span", _fit(figure.label)) + " " + tag("b", _fit(figure.value))
    linked = tag("a", words, href=f"#{figure.anchor}") if figure.anchor else words
    return tag(f"li.{figure.tone or ''}", linked, " ", _fit(figure.note))


def chart_of(chart: Chart) -> Markup:
    return Markup(environment().get_template("chart.html").render(chart=chart))


def item_of(item: Item) -> Markup:
    """report.js builds the same markup from `_item_json`."""
    title = tag("p.page-title", tag("bdi", _fit(item.title))) if item.title else ""
    details = (tag("p.note", text_of(detail)) for detail in item.details)
    lines = tag("div", title, tag("p", text_of(item.text)), *details, *map(diff_of, item.diffs))
    return tag("li", lines, text_of(item.badge or ""))


def diff_of(diff: Diff) -> Markup:
    old, new = marked(diff, WHOLE, "del.neutral" if diff.is_neutral else "del", "ins")
    sides = tag("span.old", tag("bdi", old)), tag("span.new", tag("bdi", new))
    return tag("p.diff", joined((tag("span.label", _fit(diff.name)), *sides), " "))


def badge_of(badge: Badge) -> Markup:
    return tag(f"span.badge.{badge.tone}", _fit(badge.label))


def text_of(text: Text) -> Markup:
    return joined(map(_span, spans_of(text)))


def _span(span: Span) -> Markup:
    match span:
        case str(text):
            return prose(_fit(text))
        case Strong(text):
            return tag("b", _span(text))
        case Quoted(text):
            return tag("bdi", _fit(text))
        case Badge(tone, label):
            return tag(f"span.verdict.{tone}", _fit(label))
        case Link(url, text) if is_link(plain(url)):
            start = span.known_start and tag("span.origin", _fit(span.known_start))
            return tag(
                "a.address", start, _fit(text or url[len(span.known_start) :]), href=url, rel="noreferrer"
            )
        case Link(url, text):
            return tag("span.address", _fit(text or url))
        case OwnLink(url, text):
            return tag("a", _fit(text), href=url if is_link(url) or ":" not in url else None)
        case Bar(percent, is_faint):
            bar = tag("rect", width=f"{max(percent, 1.5):.1f}%", height="100%", rx=2) if percent else ""
            return tag("svg.bar.faint" if is_faint else "svg.bar", bar, aria_hidden="true")


def _item_json(item: Item) -> list[object]:
    lines = [[*map(_span_json, spans_of(line))] for line in (item.text, *item.details)]
    diffs = [
        [_fit(name), [*map(_fit, old)], [*map(_fit, new)], neutral] for name, old, new, neutral in item.diffs
    ]
    return [lines, item.badge and _span_json(item.badge), item.title and _fit(item.title), diffs]


def _span_json(span: Span) -> object:
    """A sentence, a tag with its class and text, or a link with its text and the length of its origin."""
    match span:
        case Link():
            return ["a", plain(span.url), span.text and _fit(span.text), len(span.known_start)]
        case str():
            return _fit(span)
        case Quoted() | OwnLink():
            return ["bdi", "", _fit(span.text)]
        case Badge(tone, label):
            return ["span", f"verdict {tone}", _fit(label)]
        case Strong(text):
            return ["b", "", _fit(text)]
        case Bar():
            return ""
