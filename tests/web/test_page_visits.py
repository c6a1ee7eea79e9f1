"""Visiting one page from its screen, and what its history then says."""

import pytest

from sitemon.model.errors import UsageError
from tests.support.website import Answer, page, paths, redirect

PRICING, EVENTS = "/sites/shop/page?url=/pricing", "//ol[@class='timeline']/li"


def press(board, screen, action):
    return board.text(board.submit(screen, action).location)[0]


def test_a_rivals_page_is_visited_now_and_alone(new_board):
    board = new_board(settings='role = "competitor"')
    board.website["/pricing"] = page("<title>From $9</title>")
    board.check(a=["/", "/pricing", "/about"])
    board.website["/pricing"] = page("<title>From $12</title>")
    board.website.hits.clear()
    board.clock.advance(minutes=5)
    assert "The page was visited" in press(board, PRICING, "/visit")
    assert {hit.path for hit in board.website.hits} & {"/pricing", "/about"} == {"/pricing"}
    newest = board.text(PRICING, EVENTS)[0]
    assert "From $12" in newest and "Recheck" in newest
    board.check()
    assert board.text(PRICING)[0].count("From $9") == 1


def test_a_visit_that_proves_nothing_says_so(board):
    board.check(a=["/", "/pricing"])
    board.website["/pricing"] = Answer(status=429)
    assert "The visit proved nothing: HTTP 429" in press(board, PRICING, "/visit")


@pytest.mark.parametrize("role", ["own", "competitor"])
def test_a_page_is_visited_in_every_check_and_so_is_the_homepage_still(new_board, role):
    board = new_board(settings=f'role = "{role}"')
    board.check(a=["/", "/pricing", *paths("a", 60)])
    assert "It is protected" in press(board, PRICING, "/protect")
    assert board.live.config.site("shop").protect == ("/", "/pricing")
    for _ in range(3):
        board.website.hits.clear()
        board.check()
        assert board.website.hits_on("/pricing")


def test_a_listed_url_never_becomes_a_glob_or_a_variable(board):
    board.check(a=["/", "/a*", "/b?c=${HOME}"])
    assert "would match other pages" in press(board, "/sites/shop/page?url=/a*", "/protect")
    assert "It is protected" in press(board, "/sites/shop/page?url=/b?c=${HOME}", "/protect")


def test_only_a_watched_page_is_visited(board):
    board.check(a=["/", "/pricing"])
    board.edit_config(settings='ignore = ["/pricing"]')
    board.check()
    assert "Visit now" not in board.text(PRICING)[0]
    for url in ("/pricing", "/never-listed"):
        with pytest.raises(UsageError, match="listed"):
            board.sitemon.visit("shop", url)


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_the_history_has_a_later_redirect_and_its_end(board):
    board.check(a=["/", "/pricing"])
    for answer in (page(status=404), redirect("/plans"), page(status=410)):
        board.website["/pricing"] = answer
        board.check(a=["/"])
    died, redirected, removed, _ = board.text(PRICING, EVENTS)
    assert "Removed" in removed and "404" in removed
    assert "HTTP 301 → 200" in redirected and "/plans" in redirected and "Check 3" in redirected
    assert "HTTP 410" in died


def test_the_history_tells_a_technical_change_from_an_edit(board):
    board.check(a=["/", "/pricing"])
    for head in ("<title>Plans</title>", '<title>Plans</title><meta name="robots" content="noindex">'):
        board.website["/pricing"] = page(head)
        board.check()
    labels = board.text(PRICING, f"{EVENTS}//p/b")
    assert [label for label in labels if label != "Visited"] == ["Technical change", "Edited", "First seen"]
