import threading
from contextlib import closing

import pytest

from sitemon.store import audits, upkeep
from sitemon.store.copy import copy_history
from sitemon.store.database import open_database
from sitemon.store.sites import find_site
from tests.support.command import eventually
from tests.support.website import page, paths

AUDIT = "/sites/shop/audit"


def run(board):
    board.submit(AUDIT, "/audit")
    return board.text(AUDIT)[0]


def test_an_unchecked_site_is_audited_on_request_with_visits_each_time(board):
    board.website.deploy(pages=["/a", "/b"])
    board.website["/a"] = page(status=404)
    assert board.page("/sites/shop").xpath(f"//a[@href='{AUDIT}']")
    assert board.get(f"{AUDIT}.csv").status_code == 404 and not board.website.hits
    for _ in range(2):
        assert "/a" in run(board)
        assert board.sitemon.audits.last("shop").audit.sample.not_indexable == 1


def test_visits_stay_unticked_once_they_were(board):
    board.website.deploy(pages=["/a"])
    target, fields = board.form(AUDIT, "/audit")
    board.client.post(target, data={"csrf": fields["csrf"]})
    board.page(AUDIT)
    run(board)
    assert not board.website.hits_on("/a")


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_an_audit_outlasts_a_restart_and_a_copy_but_not_a_prune_or_forget(board, tmp_path):
    board.check(pages=[{"loc": "/a", "priority": "7"}])
    shown = run(board)
    assert "invalid-priority" in shown and board.start().text(AUDIT)[0] == shown
    assert "shop,invalid-priority" in board.get(f"{AUDIT}.csv").text
    copy_history(board.db, tmp_path / "copy.db")
    with closing(open_database(tmp_path / "copy.db")) as copy:
        assert audits.cases(copy, "shop") == audits.cases(board.db, "shop")
        upkeep.forget(copy, find_site(copy, "shop"))
        assert copy_history(copy, tmp_path / "empty.db")["audits"] == 0
    board.check()
    for oldest_kept, stays in ((1, True), (2, False)):
        upkeep.prune(board.db, find_site(board.db, "shop"), oldest_kept)
        assert (audits.load(board.db, "shop") is not None) is stays


def test_slow_audits_block_no_other_and_can_be_cancelled(new_board, new_website):
    slow, go = [new_website() for _ in range(3)], threading.Event()
    for site in slow:
        site.deploy(pages=["/a"])
        site["/pages.xml"] = lambda handler, body=site["/pages.xml"]: go.wait(60) and body
    board = new_board(tables="".join(f'[sites.slow{n}]\nurl = "{s.origin}"\n' for n, s in enumerate(slow)))
    board.website.deploy(pages=["/a"])
    before = set(threading.enumerate())
    for number in range(3):
        board.submit(f"/sites/slow{number}/audit", "/audit")
    working = [thread for thread in set(threading.enumerate()) - before if "_run_in_slot" in thread.name]
    eventually(lambda: all(site.hits_on("/pages.xml") for site in slow))
    assert "Run it again" in run(board)
    board.submit("/sites/slow0/audit", "/cancel-audit")
    assert "The audit was cancelled" in board.text("/sites/slow0/audit")[0]
    go.set()
    eventually(lambda: not any(thread.is_alive() for thread in working))
    assert [audits.load(board.db, f"slow{n}") is not None for n in range(3)] == [False, True, True]
    assert not slow[0].hits_on("/a")


def test_an_audit_has_the_known_problems_and_can_visit_every_page(board):
    listed = paths("a", 40)
    board.check(pages=listed)
    assert "In good order" in run(board)
    unseen = next(path for path in listed if not board.website.hits_on(path))
    board.website[unseen] = page(status=404)
    board.sitemon.visit("shop", unseen)
    (shown,) = board.text(AUDIT)
    assert "In good order" not in shown and "1 known problem" in shown and unseen in shown
    assert "page-gone" in run(board)
    board.submit(AUDIT, "/audit", every="")
    board.page(AUDIT)
    assert board.sitemon.audits.last("shop").audit.sample.visited == 40


def test_a_known_broken_link_is_in_the_audit_without_a_visit_to_each_of_its_pages(board):
    listed = ["/", *paths("a", 39)]
    for path in listed:
        board.website[path] = f'<title>{path}</title><a href="/no-such-page">More</a>'
    board.check(pages=listed)
    board.sitemon.crawl("shop")
    shown = run(board)
    assert "40 open problems" in shown and "broken-link" in shown and "visited pages link to it" in shown
    assert 5 <= board.sitemon.audits.last("shop").audit.sample.visited <= 10
