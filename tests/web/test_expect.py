import lxml.html
import pytest

from tests.support.website import page, paths, redirect
from tests.web.forms import SETTINGS, fields_of, marked, problems, saved

TYPED = '/plans/* button.buy\n/plans/* p:contains("Add to cart")\n/ h1'


def tried(board, **typed):
    shown = board.submit(SETTINGS, "/settings", **{"expect": TYPED, "try": "yes"} | typed)
    lines = lxml.html.fromstring(shown.text).xpath("//section[contains(@class, 'tried')]/*")
    return shown, [" ".join(line.text_content().split()) for line in lines]


def test_selectors_are_saved_and_shown_as_they_were_typed(board):
    board.submit(SETTINGS, "/settings", expect=TYPED + "\n/${HOME} [a='${HOME}']")
    assert saved(board)["sites"]["shop"]["expect"] == {
        "/plans/*": ["button.buy", 'p:contains("Add to cart")'],
        "/": "h1",
        "/$${HOME}": "[a='$${HOME}']",
    }
    assert fields_of(board.get(SETTINGS), "/settings")["expect"].startswith(
        TYPED + "\n/${HOME} [a='${HOME}']"
    )
    board.submit(SETTINGS, "/settings", expect="")
    assert "expect" not in saved(board)["sites"]["shop"]


@pytest.mark.parametrize(("typed", "cause"), [("/* a..b", "'a..b' is not a CSS"), ("button.buy", "a space")])
def test_a_mistake_is_marked(board, typed, cause):
    assert cause in marked(board.submit(SETTINGS, "/settings", expect=typed))["expect"][0]


def test_selectors_are_tried_on_a_page_and_nothing_is_saved(board, website):
    board.check(pages=paths("plans", 2))
    website["/plans/page-0"] = website["/plans/new"] = page("</head><body><p>Add to cart</p>")
    before = board.path.read_text()
    for typed, path in (("", "/plans/page-0"), ("/plans/new", "/plans/new")):
        shown, lines = tried(board, try_on=typed)
        assert lines[0].endswith(path) and lines[1].startswith("button.buy: not found")
        assert lines[2] == 'p:contains("Add to cart"): found'
    assert fields_of(shown, "/settings")["expect"] == TYPED and board.path.read_text() == before
    assert "No glob" in problems(tried(board, try_on="/blog/a")[0])


def test_a_trial_reaches_no_other_host(board, website, new_website):
    other = new_website()
    for typed in ({}, {"url": other.origin}):
        assert "Give a page of" in problems(tried(board, try_on=other.url("/plans/a"), **typed)[0])
    website["/plans/a"] = redirect(other.url("/"))
    assert "a private or local address" in tried(board, try_on="/plans/a")[1][1]
    assert not other.hits
