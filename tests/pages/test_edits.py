from dataclasses import replace

import pytest

from sitemon.diff.content import MAX_EDIT_CHARACTERS, MAX_MARKS, edits_between, unstable_blocks
from sitemon.model.visit import TEXT_CUT, Visit
from sitemon.parse.page import parse_page
from tests.pages.visiting import visit
from tests.support.website import Answer

PAGE = Visit(200, is_html=True, title="Plans", price="49 EUR")


def saying(*blocks):
    return replace(PAGE, text=blocks)


def text_edit(old, new, marks=()):
    return edits_between(saying(*old), saying(*new), marks).get("text")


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


def test_an_edit_of_a_text_that_is_too_long_to_keep_shows_alone():
    def text(start):
        body = "".join(f"<p>Paragraph {n} of a very long page.</p>" for n in range(2_000))
        return parse_page(f"<p>{start}</p>{body}".encode(), "https://tea.test/").text

    assert text_edit(text("Hello"), text("Hello and welcome")) == (
        "Hello Paragraph 0 of a",
        "Hello and welcome Paragraph 0 of a",
    )


def test_a_text_that_grows_past_the_limit_or_is_rewritten_there_is_edited():
    assert text_edit(["One two"], ["One two", "three four five", TEXT_CUT])
    assert text_edit(["One two three", TEXT_CUT], ["One four five", TEXT_CUT])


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
    marks = unstable_blocks(saying(*first), saying(*second), ())
    assert text_edit(second, third, marks) is None
    assert unstable_blocks(saying(*third), saying(*fourth), marks) == marks
    for word in ("Before", "After"):
        edited = ["Edited" if block == word else block for block in fourth]
        assert text_edit(third, edited, marks) == (
            "Top Before After End",
            "Top Before After End".replace(word, "Edited"),
        )


def test_marks_are_few_and_come_only_from_two_plain_answers():
    one, two = ([block for n in range(99) for block in (f"Part {n}", word * (n + 1))] for word in "ab")
    assert len(unstable_blocks(saying(*one), saying(*two), ())) == MAX_MARKS
    assert unstable_blocks(saying(*one), Visit(500), ("kept",)) == ("kept",)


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
