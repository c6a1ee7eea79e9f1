import threading

import pytest

from sitemon.model.errors import SitemonError
from sitemon.web.jobs import Busy, Job, Jobs
from tests.support.command import eventually
from tests.support.website import paths


def hold(website, path):
    """The file is not served until the event is set."""
    go, body = threading.Event(), website[path]
    website[path] = lambda handler: go.wait(30) and body
    return go


def last_check(board):
    return board.get("/api/sites").json[0]["last_check"]["check"]


def test_check_now_shows_progress_and_does_not_pile_up(board, tmp_path):
    board.check(pages=paths("a", 3))
    board.website.deploy(pages=paths("a", 4))
    go = hold(board.website, "/pages.xml")
    for _ in range(3):
        assert board.submit("/sites/shop", "/check").location == "/sites/shop"
    board.state.checker.check(board.live.config.site("shop"))  # as the scheduler would
    eventually(lambda: "Reading: 1 of 2" in board.get("/sites/shop").text)
    assert board.now("/sites/shop").xpath("//noscript/meta[@http-equiv='refresh']")
    go.set()
    assert "1 page added" in board.text("/sites/shop")[0]
    assert last_check(board) == 2
    assert list(tmp_path.glob("reports/shop/*000002*.html"))


def test_a_check_that_cannot_start_says_why_until_another_succeeds(new_board, monkeypatch):
    board = new_board(settings='headers = { X-Key = "${SITEMON_KEY}" }')
    board.submit("/sites/shop", "/check")
    assert "SITEMON_KEY is not set" in board.text("/sites/shop")[0]
    monkeypatch.setenv("SITEMON_KEY", "key")
    board.check(pages=["/"])
    assert "SITEMON_KEY" not in board.text("/sites/shop")[0]


def test_a_site_known_only_by_its_url_can_be_checked(new_board, website):
    board = new_board(name=None)
    name = board.check(website.origin, pages=["/"]).site
    board.submit(f"/sites/{name}", "/check")
    board.page(f"/sites/{name}")
    assert last_check(board) == 2


def test_a_site_taken_out_of_the_config_keeps_its_history_but_is_not_checked(board):
    target, fields = board.accident().form("/sites/shop", "/check")
    board.edit_config(name=None)
    assert "Check now" not in board.text("/sites/shop")[0]
    assert board.client.post(target, data=fields).status_code == 409


def test_acknowledging_closes_the_alert(board):
    board.accident().submit("/sites/shop", "/acknowledge")
    assert "Acknowledged 1 alert." in board.get("/sites/shop").text
    assert board.get("/api/sites").json[0]["alerts"] == []


def test_an_alert_that_got_worse_unseen_is_not_acknowledged(board):
    target, fields = board.accident().form("/sites/shop", "/acknowledge")
    board.check(products=paths("products", 2), blog=paths("blog", 21))
    assert "Nothing was acknowledged" in board.client.post(target, data=fields, follow_redirects=True).text
    assert board.get("/api/sites").json[0]["state"] == "alert"


def test_only_so_much_work_may_wait():
    jobs, go = Jobs(at_once=1, kept=2), threading.Event()
    first, second = (jobs.start(key, lambda progress: go.wait()) for key in "ab")
    with pytest.raises(Busy):
        jobs.start("c", lambda progress: True)
    go.set()
    assert first.wait(None) and second.wait(None) and jobs.start("c", lambda progress: True).wait(None)
    assert jobs.get("a") is None


def test_work_that_nobody_waits_for_ends_and_can_be_asked_for_again():
    def endless(progress):
        while True:
            progress("working")

    jobs = Jobs(at_once=1, kept=2, patience=0.2)
    job = jobs.result("a", endless, 0)
    assert isinstance(job, Job)
    eventually(lambda: not job.is_running)
    assert eventually(lambda: jobs.result("a", lambda progress: "done", None) == "done")


def test_a_failure_is_not_kept():
    def fail(progress):
        raise SitemonError("locked")

    jobs = Jobs(at_once=1, kept=2)
    with pytest.raises(SitemonError, match="locked"):
        jobs.result("a", fail, None)
    assert jobs.result("a", lambda progress: "done", None) == "done"
