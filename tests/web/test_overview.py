"""Finding a site among many, and an overview that claims no more than it knows."""

import threading
from datetime import UTC, timedelta

import pytest

from sitemon.report.status import status_views
from sitemon.service.local import LocalWork
from sitemon.service.scheduler import Scheduler
from tests.support.command import eventually
from tests.support.website import page, paths

NAMES = "//tbody//th/a"
LAST_CHANGE = "//td[@class='change']/a"


def many(count):
    return "".join(
        f'[sites.s{n:03}]\nurl = "https://s{n}.example"\ntags = ["client {n % 2}"]\n'
        for n in range(count, 0, -1)
    )


def test_sites_are_searched_sorted_and_paged(new_board):
    rival = '[sites.rival]\nurl = "https://xn--bcher-kva.example"\nrole = "competitor"\npaused = true'
    board = new_board(tables=many(120) + rival)
    board.check(pages=paths("a", 3))
    assert board.text("/?sort=pages", NAMES)[0] == "shop" and len(board.text("/", NAMES)) == 50
    (second,) = board.page("/?tag=Client+1&sort=name").xpath("//a[@rel='next']/@href")
    assert board.text(second, NAMES) == [f"s{n}" for n in range(101, 120, 2)]
    assert board.text("/?q=S12.example", NAMES) == ["s012"]
    assert board.text("/?q=rival", "//tbody//th | //td[@class='state']") == ["rival Competitor", "Paused"]
    assert "0 of 122 sites match" in board.text("/?q=nothing")[0]


def test_unchecked_sites_are_not_called_well(new_board):
    board = new_board(name=None, tables=many(60))
    assert board.text("/", "//h1") == ["60 sites have not been checked yet"]
    assert "only while sitemon run is running" in board.text("/")[0]


def test_a_site_checked_by_its_url_counts_until_that_has_stopped(new_board, website):
    board = new_board(name=None)
    board.name = website.origin
    board.accident()
    assert board.text("/", "//h1") == ["1 site needs attention"]
    board.clock.time += timedelta(days=8)
    assert board.text("/", "//td[@class='state']") == ["Not watched"]


@pytest.mark.parametrize(
    ("line", "cause"), [("pasword = 'x'", "unknown key"), ("password = '${UNSET}'", "UNSET")]
)
def test_a_rejected_edit_is_shown_until_it_is_fixed(board, line, cause):
    board.write_config(tables=f"[dashboard]\n{line}")
    eventually(lambda: board.live.refresh() or board.live.rejected)
    for address in ("/", "/sites/shop", "/sites/shop/settings", "/settings"):
        assert cause in board.text(address)[0] and "still has no password" in board.text(address)[0]
    board.edit_config()
    assert "not in use" not in board.text("/")[0]


def test_a_check_that_was_asked_for_outlives_its_process(board, website, monkeypatch):
    website.deploy(pages=paths("a", 3))
    released = threading.Event()
    with monkeypatch.context() as stuck:
        stuck.setattr(board.state.work, "_check", lambda *_: released.wait())
        board.submit("/sites/shop", "/check")
        restarted = LocalWork(board.sitemon)
        restarted.resume()
        eventually(lambda: not restarted.checks.running("shop"))
        released.set()
    assert board.state.status("shop").last_check.pages == 3
    again = LocalWork(board.sitemon)
    again.resume()
    assert again.checks.get("shop") is None


def test_the_scheduler_keeps_to_the_time_shown_after_check_now(board):
    board.check(pages=paths("a", 3))
    scheduler = Scheduler(board.sitemon, board.state.work)
    scheduler._plan(board.live.config)
    planned = board.state.status("shop").next_check
    board.check()
    board.clock.time = planned
    scheduler._check("shop")
    status = board.state.status("shop")
    assert status.last_check.number == 2
    assert scheduler._jobs.get_job("shop").next_run_time == status.next_check == planned + timedelta(hours=1)


def test_a_competitors_changes_have_the_same_words_everywhere(new_board):
    board = new_board(settings='role = "competitor"')
    board.check(a=["/", "/sale"])
    board.check(a=["/", "/bags"])
    assert board.text("/", LAST_CHANGE) == ["1 page launched, 1 retired"]
    assert board.text("/sites/shop/changes", "//select[@name='kind']/option")[1:] == ["Launched", "Retired"]
    assert board.text("/sites/shop/page?url=/sale", "//ol//b")[0] == "Retired"
    assert "Launched: " in board.get("/sites/shop/feed.atom").text
    assert "1 page was launched and 1 retired" in board.text("/sites/shop/report")[0]
    (view,) = status_views(board.state.statuses(), UTC)
    assert view.last_change.endswith("1 page launched, 1 retired")


@pytest.mark.parametrize(("role", "said"), [("own", "changes on 1 page"), ("competitor", "1 page rewritten")])
def test_an_edited_page_with_a_new_date_is_one_edit(new_board, website, role, said):
    board = new_board(settings=f'role = "{role}"')
    for day, title in (("2026-01-01", "Tent, 329 EUR"), ("2026-03-01", "Tent, 279 EUR")):
        website["/tent"] = page(f"<title>{title}</title>")
        board.check(a=["/", {"loc": "/tent", "lastmod": day}])
    assert board.text("/", LAST_CHANGE) == [said]
