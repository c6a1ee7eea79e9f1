import io
import re

import lxml.html
import pytest

from sitemon.render.blocks import (
    Badge,
    Box,
    Column,
    Diff,
    Document,
    FactTable,
    Figure,
    Figures,
    Fold,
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
    Strong,
    Table,
    Title,
    Tone,
)
from sitemon.render.chat import MAX_CHARACTERS, chat_of
from sitemon.render.email import email_of
from sitemon.render.write import write

FORMATS = ("text", "markdown", "html", "email", "chat")
SPANS = {
    "sentence": str,
    "strong": Strong,
    "quoted": Quoted,
    "url": Link,
    "web url": lambda text: Link(f"https://a.test/{text}", origin="https://a.test"),
    "link text": lambda text: Link("https://a.test/", text),
    "own link": lambda text: OwnLink(text, text),
    "badge": lambda text: Badge(Tone.ALERT, text),
}


def drawn(format, *blocks, **values):
    document = Document(values.pop("title", "A title"), iter(blocks), **values)
    if format == "email":
        return email_of([document]).html
    if format == "chat":
        return "\n".join(chat_of([document]))
    write(document, format, out := io.StringIO())
    return out.getvalue()


def everywhere(format, span, text):
    """A document with the span in each place that takes one, and its text in the others."""
    badge, one = Badge(Tone.GOOD, text), SPANS[span](text)
    item = Item([one, one], [one], badge, text, [Diff(text, (text, text), (text, text))])
    table = Table([Column(text), Column(text, True)], [[one, one]])
    blocks = (
        Title(text, text, badge, one, text),
        Heading(one, 2, one, badge, text, text),
        Box(Tone.ALERT, [Heading(one), Sentence(one), FactTable([(one, one)])]),
        Figures([Figure(text, text, text, anchor=text)]),
        Panels([(text, table)]),
        Fold(item, item, Items([item], total=1)),
        Items([item], text),
        IfCut(text),
    )
    return drawn(format, *blocks, title=text, footer=text)


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_is_passed_on(format, span):
    shown = everywhere(format, span, "seen\x1b[2J\x9b\u202e\ud800\r%E2%80%AE")
    assert "seen" in shown and not set(shown) & set("\x1b\x9b\u202e\ud800\r")


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("format", ["html", "email"])
@pytest.mark.parametrize("text", ['"><img src=x onerror=a()></script><!--', "javascript:a()", "`<img>`"])
def test_markup_and_schemes_stay_text(format, span, text):
    tree = lxml.html.fromstring(everywhere(format, span, text))
    assert not tree.xpath("//img | //*[@onerror] | //a[starts-with(@href, 'javascript')]")
    assert text.strip("`") in tree.body.text_content()


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize(
    "text",
    ["@everyone", "#12", "[a](https://b.example)", "<img src=x>", "www.b.example", "` @a", "`` @a ` @b"],
)
def test_markdown_has_a_strangers_signs_only_in_code(span, text):
    outside_code = re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", everywhere("markdown", span, text))
    assert not re.search(r"[@\[<`]|#\d|\.example", outside_code)


def pages(count, length=1):
    return (Item(Link(f"https://a.test/{n}/{'x' * length}")) for n in range(count))


def test_plain_text_has_a_line_for_each_item_and_aligned_tables():
    item = Item(Link("https://a.test/k%C3%BCche"), ["status 404"], Badge(Tone.ALERT, "gone"), "Pots")
    assert drawn(
        "text",
        Title("Two pages", "shop: two pages"),
        OnPage([Sentence("On a page")], otherwise=[Sentence("Elsewhere")]),
        Box(Tone.ALERT, [Heading("Lost", badge=Badge(Tone.ALERT, "Open")), FactTable([("Since", "today")])]),
        Table([Column("Section"), Column("Pages", True)], [["/a", "7"]]),
        Heading("Removed", aside="2"),
        Items([item], total=2),
        IfCut("Ask for the rest."),
    ).splitlines() == [
        *("shop: two pages", "Elsewhere", ""),
        *("OPEN: Lost", "  Since:  today", ""),
        *("Section  Pages", "/a           7", ""),
        *("Removed (2)", "  https://a.test/küche  [gone]  “Pots”  status 404", "  … and 1 more", ""),
        "Ask for the rest.",
    ]


def test_markdown_keeps_the_spaces_and_punctuation_between_spans():
    spans = [
        Strong("Old"),
        ": ",
        Link("https://a.test/a", "/a"),
        " → ",
        Quoted("New page"),
        " (3), run `a b`.",
    ]
    assert drawn("markdown", Sentence(spans)) == "**Old**: `/a` → New page (3), run `a b`.\n"


@pytest.mark.parametrize(("format", "shown"), [("text", 20), ("markdown", 100), ("email", 15), ("chat", 5)])
def test_a_list_with_a_total_is_read_only_as_far_as_it_is_shown(format, shown):
    items = pages(1_000)
    assert f"and {1_000 - shown} more" in drawn(format, Items(items, total=1_000))
    assert len([*items]) == 1_000 - shown


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_whole_document_has_every_item_and_no_hint(format):
    shown = drawn(format, Items(pages(300), total=300), IfCut("Ask"), is_whole=True)
    assert "/299/x" in shown and "Ask" not in shown and "<script" not in shown


@pytest.mark.parametrize(
    ("format", "most"), [("markdown", 65_000), ("email", 95_000), ("chat", MAX_CHARACTERS + 1)]
)
def test_a_size_limit_cuts_any_list_and_says_so(format, most):
    shown = drawn(format, Heading("Pages"), Items(pages(500, 5_000)))
    assert len(shown) <= most and re.search(r"and 4\d\d more", shown)


def test_markdown_leaves_out_whole_sections_at_last():
    shown = drawn("markdown", *[Title("A site"), Sentence("word " * 90)] * 400)
    assert len(shown) < 65_000 and f"and {400 - shown.count('## A site')} more sections" in shown


def test_only_a_terminal_gets_colour(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.delenv("NO_COLOR", raising=False)
    write(Document("", [Title("Lost", badge=Badge(Tone.ALERT, "Open"))]), "text", out := Terminal())
    assert out.getvalue() == "\x1b[1;31mLost\x1b[0m\n"
    assert drawn("text", Title("Lost", badge=Badge(Tone.ALERT, "Open"))) == "Lost\n"
