import threading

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
    board.state.work.check(board.live.config.site("shop"))  # as the scheduler would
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
