import random
from dataclasses import replace
from functools import partial

import pytest

from sitemon.diff.content import MAX_EDIT_CHARACTERS, edits_between
from sitemon.diff.noise import MAX_MARKS, after_second_look
from sitemon.model.visit import Visit
from sitemon.parse.page import parse_page
from tests.support.website import Answer
from tests.visiting.visits import visit

PAGE = Visit(200, is_html=True, title="Plans", price="49 EUR", text_length=0)


def saying(*blocks):
    return replace(PAGE, text=blocks)


def text_edit(old, new, marks=()):
    return edits_between(saying(*old), saying(*new), marks).get("text")


def read(markup):
    page = parse_page(markup.encode(), "https://tea.test/").facts
    return replace(PAGE, text=page.text, text_order=page.text_order)


def test_each_field_that_differs_is_an_edit():
    edits = edits_between(PAGE, replace(PAGE, price="39 EUR", robots="noindex"), ())
    assert edits == {"robots": (None, "noindex"), "price": ("49 EUR", "39 EUR")}


@pytest.mark.parametrize(
    ("new", "edits"),
    [
        (Visit(404), {"status": ("200", "404")}),
        (Visit(200, hops=(302, 301), title="Login"), {"status": ("200", "302")}),
        (Visit(200, soft_404=True), {"status": ("200", "soft 404")}),
        (Visit(503, inconclusive="HTTP 503"), {}),
    ],
)
def test_only_the_status_counts_unless_both_are_a_plain_200(new, edits):
    assert edits_between(PAGE, new, ()) == edits


def test_a_text_edit_is_the_changed_words_with_a_few_around_them():
    words = "As we have always said, every plan comes with {} seats and a month of support by phone"
    edit = text_edit(["Intro", words.format("three")], ["Intro", words.format("ten")])
    assert edit == tuple(f"every plan comes with {n} seats and a month" for n in ("three", "ten"))


def test_a_language_without_spaces_gets_a_short_excerpt():
    assert (
        text_edit(["天" * 50 + "三" + "地" * 50], ["天" * 50 + "十" + "地" * 50])[1] == "天天天天十地地地地"
    )


def test_other_block_boundaries_are_no_edit():
    assert text_edit(["One two", "three"], ["One", "two three"]) is None


def test_a_rewrite_is_cut_short():
    went, came = text_edit(["a " * 9_000 + "b"], ["b " + "a c " * 4_000 + "d"])
    assert len(went) == len(came) == MAX_EDIT_CHARACTERS


def long_page(start="Hello", middle="Three seats", end="Goodbye"):
    half = "".join(f"<p>Paragraph {n} of {'a very long page. ' * 9}</p>" for n in range(400))
    return read(f"<p>{start}</p>{half}<p>{middle}</p>{half.replace('page', 'text')}<p>{end}</p>")


def test_an_edit_counts_anywhere_in_a_long_text_and_shows_alone():
    def edit(**changed):
        return edits_between(long_page(), long_page(**changed), ())["text"]

    assert edit(start="Hello " + "again " * 20)[0] == "Hello Paragraph 0 of a"
    assert edit(middle="Ten seats")[1] == "a very long page. Ten seats Paragraph 0 of"
    assert edit(end="Farewell") == (None, None)
    assert edits_between(read("<p>Hello"), read("<p>Hello<p>" + "word " * 30_000), ()) == {
        "text": (None, None)
    }


def test_noise_that_moves_the_end_of_the_kept_text_is_no_edit_and_hides_none():
    def counted(digits, end="Goodbye 2 hours ago"):
        return long_page(f"Visitor {'7' * digits}", end=end)

    marks = after_second_look((), counted(1), counted(2))
    assert edits_between(counted(1), counted(99, "Goodbye an hour ago"), marks) == {}
    assert edits_between(counted(1), counted(99, "Farewell"), marks) == {"text": (None, None)}


def test_markup_analytics_and_hreflang_are_edits():
    de, en, fr = ((language, f"https://tea.test/{language}") for language in ("de", "en", "fr"))
    old = replace(PAGE, availability="InStock", schema=("FAQPage", "Product"), analytics=("Matomo 7",))
    new = replace(PAGE, availability="SoldOut", schema=("Product",), analytics=())
    assert edits_between(replace(old, hreflang=(de, en)), replace(new, hreflang=(en, fr)), ()) == {
        "availability": ("InStock", "SoldOut"),
        "schema": ("FAQPage, Product", "Product"),
        "analytics": ("Matomo 7", None),
        "hreflang": ("de https://tea.test/de", "fr https://tea.test/fr"),
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Posted 3 hours ago by Ann", "Posted about a day ago by Ann"),
        ("Seen just now", "Seen 2 weeks, 3 days ago"),
        ("Seen 5m ago", "Seen yesterday"),
        ("Geändert vor einer Stunde", "Geändert vor 3 Tagen"),
        ("Publié il y a 2 heures", "Publié il y a un an"),
        ("投稿 3時間前", "投稿 2日前"),
    ],
)
def test_an_age_is_no_edit(old, new):
    assert text_edit([old, "Text"], [new, "Text"]) is None
    assert edits_between(replace(PAGE, description=old), replace(PAGE, description=new), ()) == {}


@pytest.mark.parametrize(
    ("old", "new"), [("Ships in 3 days", "Ships in 5 days"), ("Ann, 3 hours ago", "Bob, 4 hours ago")]
)
def test_a_duration_and_the_words_beside_an_age_are_edits(old, new):
    assert text_edit([old], [new]) == (old, new)


PLANS = [("Basic", "9 €"), ("Plus", "19 €"), ("Pro", "29 €"), ("Team", "49 €"), ("Unlimited", "99 €")]
LISTS = [
    ("ul", "<li>{} for {}</li>"),
    ("table", "<tr><td>{}</td><td>{}</td></tr>"),
    ("div", "<div><h2>{}</h2><p>{}</p></div>"),
]


@pytest.mark.parametrize(("tag", "item"), LISTS)
def test_the_order_of_a_list_is_no_edit_and_hides_none(tag, item):
    def listing(plans):
        items = "".join(item.format(*plan) for plan in plans)
        return read(f"<main><p>Our plans</p><{tag}>{items}</{tag}><p>Call us</p></main>")

    dearer = [*PLANS[:2], ("Pro", "39 €"), *PLANS[3:]]
    swapped = [("Basic", "19 €"), ("Plus", "9 €"), *PLANS[2:]]
    shuffled = partial(random.Random(1).sample, k=len(PLANS))
    for _ in range(20):
        old = listing(shuffled(PLANS))
        assert edits_between(old, listing(shuffled(PLANS)), ()) == {}
        assert after_second_look((), old, listing(shuffled(PLANS))) == ()
        went, came = edits_between(old, listing(shuffled(dearer)), ())["text"]
        assert went.replace("29", "39") == came != went
        assert edits_between(old, listing(shuffled(swapped)), ())


def test_the_order_of_paragraphs_is_an_edit():
    assert edits_between(read("<p>Boil<p>Pour"), read("<p>Pour<p>Boil"), ())


@pytest.mark.parametrize(
    "versions",
    [
        [[f"Request {n} was served"] for n in (1, 2, 30, 41)],
        [["Carpe diem"], ["Know thyself"], ["Less is more"], ["Time flies"]],
        [["Red", "Green"], ["Blue"], [], ["Pink", "Grey"]],
    ],
)
def test_a_block_that_keeps_changing_is_left_out_and_hides_no_edit_beside_it(versions):
    first, second, third, fourth = (["Top", "Before", *blocks, "After", "End"] for blocks in versions)
    marks = after_second_look((), saying(*first), saying(*second))
    assert text_edit(second, third, marks) is None
    assert after_second_look(marks, saying(*third), saying(*fourth)) == marks
    for word in ("Before", "After"):
        edited = ["Edited" if block == word else block for block in fourth]
        assert text_edit(third, edited, marks) == (
            "Top Before After End",
            "Top Before After End".replace(word, "Edited"),
        )


def test_marks_are_few():
    one, two = ([block for n in range(99) for block in (f"Part {n}", word * (n + 1))] for word in "ab")
    assert len(after_second_look((), saying(*one), saying(*two))) == MAX_MARKS


def test_a_theme_that_adds_or_drops_main_edits_no_text(website):
    def seen(tag, words="Light tents"):
        markup = f'<{tag}><p>{words}</p><ul><li><a href="/tags/camping">Camping</a></li></ul></{tag}>'
        return visit(website, Answer(markup, 200, {"Content-Type": "text/html"}))

    plain, marked = seen("div"), seen("main")
    assert edits_between(plain, marked, ()) == edits_between(marked, plain, ()) == {}
    assert list(edits_between(marked, seen("main", "Heavy tents"), ())) == ["text"]


def test_prices_come_first_then_other_numbers():
    filler = "and then some words that stay just as they were before"
    went, came = text_edit(
        ["A red tent", filler, "It sleeps 3", filler + " too", "Now $149"],
        ["A blue tent", filler, "It sleeps 4", filler + " too", "Now $249"],
    )
    assert went.index("$149") < went.index("3") < went.index("red")
    assert came.index("$249") < came.index("4 ") < came.index("blue")


def test_a_price_at_the_end_of_a_rewrite_leads_it():
    went, came = text_edit(["old " * 300 + "only 49 € monthly"], ["new " * 300 + "just 59 € yearly"])
    assert "49 €" in went[:40] and "59 €" in came[:40]
    assert len(went) <= MAX_EDIT_CHARACTERS >= len(came)
