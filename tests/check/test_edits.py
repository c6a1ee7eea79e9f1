"""Edits over several checks: what changes by itself, and facts that format 0004 stored."""

import json
import random
import zlib
from itertools import count, cycle

import pytest
from sqlalchemy import func, select, update

from sitemon.store.schema import facts, visits
from tests.support.website import Answer

PATH = "/tent"


def tent(text="It sleeps two.", stock="In stock.", title="Tent", head="", charset="utf-8"):
    body = f"<main><h1>Tent</h1><p>Light and dry.</p><p>{stock}</p><p>{text}</p><p>Call us.</p></main>"
    markup = (
        f"<html><head><meta charset={charset}><title>{title}</title>{head}</head><body>{body}</body></html>"
    )
    return Answer(markup.encode(charset), headers={"Content-Type": "text/html"})


@pytest.fixture
def edits(watched, website):
    """Serves a page, checks, and gives its edits."""
    watched.configure(probe="all")
    website.sends_etags = True

    def edits(route):
        website[PATH] = route
        return next((fields for _, fields in watched.check(a=[PATH]).page_changes), {})

    return edits


def rows(watched):
    with watched.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(facts))


def test_a_count_that_changes_in_three_checks_is_left_out_until_it_has_stayed_for_five(edits, watched):
    def left(number, **more):
        return edits(tent(stock=f"Only {number} left.", **more))

    assert [bool(left(number)) for number in range(12, 6, -1)] == [False, True, True, True, False, False]
    assert rows(watched) == 4
    went, came = left(6, text="It sleeps three.")["text"]
    assert went.replace("two", "three") == came
    assert [left(number, text="It sleeps three.") for number in (5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6)] == [
        {}
    ] * 11
    assert "Only 2 left" in left(2, text="It sleeps three.")["text"][1]


def test_an_edit_that_was_made_while_its_part_was_left_out_is_told_afterwards(edits):
    for title in ("One", "Two", "Three", "Four"):
        edits(tent(title=title))
    assert [edits(tent(title="Five")) for _ in range(8)] == [*[{}] * 6, {"title": ("Four", "Five")}, {}]


def test_edits_with_a_quiet_check_between_them_or_in_different_blocks_are_all_told(edits):
    edits(tent())
    told = [bool(edits(tent(f"It costs {price} €."))) for price in (1, 2, 2, 3, 4, 4, 5)]
    assert told == [True, True, False, True, True, False, True]
    for number in range(1, 7):
        assert edits(tent("</p><p>".join(f"News {'x' * n}" for n in range(number, 0, -1))))


def test_a_block_with_other_words_in_each_check_is_left_out(edits):
    sayings = ("Carpe diem", "Know thyself", "Less is more", "Time flies", "Haste makes waste", "Be brief")
    assert [bool(edits(tent(stock=saying))) for saying in sayings] == [False, True, True, True, False, False]


def test_noise_writes_no_facts_and_hides_no_problem(edits, watched):
    titles, visitors, chance = cycle(("Tent", "Tents", "Best tent")), count(8), random.Random(1)

    def noisy(handler):
        colours = "".join(f"<li>{name}</li>" for name in chance.sample(("Red", "Blue", "Grey", "Tan"), 4))
        number = next(visitors)
        age = f'<meta name="description" content="Listed {number} hours ago">'
        return tent(
            f"Colours</p><ul>{colours}</ul><p>Seen {number} days ago", f"Visitor {number}", next(titles), age
        )

    assert [edits(noisy) for _ in range(9)] == [{}] * 9
    assert rows(watched) == 1
    assert edits(tent(title=""))["title"] == ("Tent", None)
    assert watched.problems() == {PATH: "untitled"}


def test_an_edit_past_the_text_that_is_kept_is_told_without_its_words(edits):
    long = "A long story. " * 8_000
    edits(tent(f"{long}The end."))
    assert edits(tent(f"{long}To be continued.")) == {"text": (None, None)}


def store_as_format_0004(watched, left_out=None, **seen):
    visit = {"status": 200, "is_html": True, "h1": "Tent", "has_main": True, **seen}
    with watched.db.write() as connection:
        connection.execute(update(facts).values(seen=zlib.compress(json.dumps(visit).encode())))
        connection.execute(update(visits).values(left_out=left_out and json.dumps(left_out)))


MARKUP = (
    '<link rel="alternate" hreflang="de" href="/zelt"><script>gtag("config", "G-AB12")</script>'
    '<script type="application/ld+json">{"@type": "Product", "offers": {"availability": "InStock",'
    ' "priceSpecification": [{"price": 59, "priceType": "ListPrice"}, {"price": 39}]}}</script>'
)


def test_what_format_0004_did_not_read_or_read_otherwise_is_no_edit(edits, watched, website):
    edits(tent(head=MARKUP))
    store_as_format_0004(
        watched, ["0a1b2c3d", "0a1b2c3d 4e5f6a7b 1"], title="Tent", price="59", text=["Loading"]
    )
    website.hits.clear()
    assert edits(tent(head=MARKUP)) == {}
    assert [hit.headers["If-None-Match"] for hit in website.hits_on(PATH)] == [None]
    assert set(edits(tent())) == {"price", "availability", "schema", "analytics", "hreflang"}


def test_a_page_that_format_0004_could_not_decode_has_no_edit(edits, watched):
    page = tent(title="“Tent”", head='<meta name="robots" content="nosnippet">', charset="cp1252")
    edits(page)
    store_as_format_0004(watched, title="Tent", h1=None, has_main=False)
    assert edits(page) == {}


def test_an_h1_that_format_0004_did_not_find_is_no_edit(edits, watched):
    edits(tent())
    store_as_format_0004(watched, title="Tent", h1=None)
    assert edits(tent()) == {}


def test_a_new_title_counts_against_format_0004_and_later_edits_add_up_with_it(edits, watched):
    edits(tent())
    store_as_format_0004(watched, title="Tent", text=["Loading"])
    assert edits(tent(title="Ridge tent")) == {"title": ("Tent", "Ridge tent")}
    edits(tent("It sleeps three.", title="Ridge tent"))
    ((_, net),) = watched.diff(1, 3).page_changes
    assert set(net) == {"title", "text"} and "Loading" not in net["text"][0]


def test_each_visited_page_with_a_new_lastmod_and_no_edit_is_told(watched):
    watched.configure(probe=100)
    for month in (1, 2):
        dated = [{"loc": f"/tents/{n}", "lastmod": f"2025-0{month}-{n + 1:02}"} for n in range(20)]
        result = watched.check(a=dated)
    assert [fields for _, fields in result.page_changes] == [{}] * 20
