"""A form does what it says, once, and loses nothing that was typed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from werkzeug.datastructures import MultiDict

from tests.support.command import eventually
from tests.support.website import Answer, paths
from tests.web.forms import PASSWORD, SETTINGS, fields_of, marked, pause, saved, table

pytestmark = pytest.mark.both_databases

NOTICES = "//p[@role='status' and contains(@class, 'notice')]"


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    return "s3cret"


def heard_by(website):
    return " ".join(f"{hit.path} {hit.headers}" for hit in website.hits)


@pytest.mark.parametrize(
    "settings",
    ['user_agent = "${SECRET}"', 'sitemaps = ["/s.xml?t=${SECRET}"]', 'html_sitemaps = "/${SECRET}/all"'],
)
def test_a_variable_does_not_follow_a_new_url(new_board, new_website, secret, settings):
    board, other, key = new_board(settings=settings), new_website(), settings.split()[0]
    other.deploy(pages=paths("a", 3))
    refused = marked(board.submit(SETTINGS, "/settings", url=other.origin))
    assert refused == {key: ["A variable is not sent to a new host. Enter its value, or remove it."]}
    board.submit(SETTINGS, "/settings", url=other.origin, **{key: ""})
    assert "3 pages listed" in board.text("/sites/shop")[0] and secret not in heard_by(other)


def test_a_variable_stays_with_its_host(new_board, website, new_website, secret):
    sitemap = website.url("/s.xml?t=${SECRET}")
    board = new_board(settings=f'user_agent = "${{SECRET}}"\nsitemaps = "{sitemap}"')
    assert board.submit(SETTINGS, "/settings", url=website.url("/de")).status_code == 303
    board.page("/sites/shop")
    further = f"{sitemap}\n{new_website().url('/s.xml')}"
    assert list(marked(board.submit(SETTINGS, "/settings", sitemaps=further))) == ["user_agent"]


@pytest.mark.parametrize(("page", "action"), [(SETTINGS, "/settings"), ("/add", "/add")])
def test_a_variable_of_the_defaults_does_not_reach_a_new_host(board, new_website, secret, page, action):
    defaults = '[defaults]\nuser_agent = "${SECRET}"\nhtml_sitemaps = "/all?t=${SECRET}"'
    board.path.write_text(board.path.read_text().replace("[defaults]", defaults))
    other = new_website()
    other.deploy(pages=paths("a", 3))
    site_page = board.submit(page, action, url=other.origin).location
    text = board.text(site_page)[0]
    assert "3 pages listed" in text and "does not get the user_agent of [defaults]" in text
    assert secret not in heard_by(other) and "User-Agent: sitemon/" in heard_by(other)


def test_a_form_that_is_sent_twice_is_saved_once(board):
    target, typed = board.form("/settings/add/webhook", "/add")
    typed["webhook"] = board.website.url("/hook")
    cookie = board.client.get_cookie("sitemon-80")

    def click(_):
        browser = board.app.test_client()  # each click has the cookie from before the first
        browser.set_cookie(cookie.key, cookie.value)
        return browser.post(target, data=typed | {"test": "yes"}, follow_redirects=True)

    with ThreadPoolExecutor(2) as pool:
        answers = [*pool.map(click, range(2)), click(2)]
    for answer in answers:
        assert lxml.html.fromstring(answer.text).xpath(f"{NOTICES}/text()") == [
            "The channel webhook is saved.",
            "A test message was sent to webhook.",
        ]
    assert list(saved(board)["channels"]) == ["webhook"] and len(board.website.hits_on("/hook")) == 1


def test_doing_the_same_again_is_no_repeat(board):
    for is_paused in (True, False, True):
        pause(board)
        assert board.live.config.is_paused("shop") is is_paused


def test_another_file_in_the_same_form_is_no_repeat(board):
    target, typed = board.form("/import", "/import")
    rows = f"url\n{board.website.origin}\n"  # it is there already, so the file's version stays
    board.client.post(target, data=typed | {"table": table(rows)})
    board.client.post(target, data=typed | {"table": table(f"{rows}two.example\n")})
    assert board.live.config.site_names == ("shop", "two")


def test_a_corrected_url_is_checked_at_once(board, website, new_website):
    assert not board.check().complete
    right = new_website()
    right.deploy(pages=paths("a", 3))
    text = board.text(board.submit(SETTINGS, "/settings", url=right.origin).location)[0]
    assert f"3 pages listed at {right.origin}" in text and "What could not be read" not in text


def test_a_url_that_is_corrected_during_a_check_is_checked_after_it(board, website, new_website):
    go, right = threading.Event(), new_website()
    website["/robots.txt"] = lambda handler: go.wait(60) and Answer(status=404)
    right.deploy(pages=paths("a", 3))
    board.submit("/sites/shop", "/check")
    eventually(lambda: website.hits)
    board.submit(SETTINGS, "/settings", url=right.origin)
    go.set()
    assert f"3 pages listed at {right.origin}" in board.text("/sites/shop")[0]


def test_other_settings_start_no_check(board, website):
    assert board.submit(SETTINGS, "/settings", schedule="1d").location == SETTINGS
    assert not (board.state.work.checks.all_running() or board.state.work.has_begun_a_check)


@pytest.mark.parametrize(("path", "is_told"), [("/a/page-1", True), ("/pages.xml", False), ("/", False)])
def test_one_pages_url_says_that_the_rest_is_left_out(new_board, website, path, is_told):
    board = new_board(name=None)
    website.deploy(pages=paths("a", 3))
    notices = board.text(board.submit("/", "/add", url=website.url(path)).location, NOTICES)
    assert [("Only /a/page-1 and" in text and "sitemap is left out" in text) for text in notices] == [
        True
    ] * is_told


def test_a_removed_competitor_is_watched_again_as_one_with_its_tags(new_board):
    board = new_board(settings='role = "competitor"\ntags = ["acme", "eu"]')
    board.check(pages=paths("a", 3))
    board.submit(SETTINGS, "/remove")
    board.page(board.submit(SETTINGS, "/add").location)
    site = board.live.config.site("shop")
    assert (site.role, site.tags) == ("competitor", ("acme", "eu"))


def test_pause_keeps_what_was_typed(board):
    location = pause(board, schedule="1d", ignore="/a/*").location
    assert saved(board)["sites"]["shop"] == {"url": board.website.origin, "paused": True}
    assert board.text(location, NOTICES) == ["shop is paused.", "Your other edits are not saved yet."]
    board.submit(location, "/settings")
    site = saved(board)["sites"]["shop"]
    assert (site["schedule"], site["ignore"], site["paused"]) == ("1d", ["/a/*"], True)


@pytest.fixture
def signed_out(new_board):
    """A dashboard, and a form that was loaded before its sign-in ended."""
    board = new_board(tables=PASSWORD)
    board.client.post("/sign-in", data={"password": "open sesame"})
    target, values = board.form("/settings/add/webhook", "/add")
    board.submit("/", "/sign-out")
    return board, target, values | {"webhook": "https://hooks.test/in", "kinds": ["added", "moved"]}


def test_what_was_typed_is_kept_when_the_sign_in_has_ended(signed_out):
    board, target, typed = signed_out
    page = board.client.post(target, data=typed)
    for password in ("wrong", "open sesame"):
        (form,) = lxml.html.fromstring(page.text).forms
        values = MultiDict([*form.form_values()])
        values["password"] = password
        page = board.client.post(form.action, data=values, follow_redirects=True)
    assert "It is not saved yet" in page.text and "channels" not in saved(board)
    assert fields_of(page, "/add")["webhook"] == "https://hooks.test/in"
    ticked = lxml.html.fromstring(page.text).xpath("//input[@name='kinds'][@checked]/@value")
    assert sorted(ticked) == ["added", "moved"]


def test_another_site_cannot_fill_in_a_form(signed_out):
    board, target, typed = signed_out
    page = board.client.post(target, data=typed, headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 401 and "hooks.test" not in page.text


def test_sign_out_is_in_the_header(new_board):
    board = new_board(tables=PASSWORD)
    board.client.post("/sign-in", data={"password": "open sesame"})
    for page in ("/", SETTINGS):
        assert board.text(page, "//div[@class='top']//button") == ["Sign out"]
        assert not board.page(page).xpath("//footer//button")


@pytest.mark.parametrize("words", ["https://rival.example/", "http://www.rival.example/", "rival.example/"])
def test_the_search_takes_a_url_as_a_browser_copies_it(new_board, words):
    board = new_board(tables='[sites.other]\nurl = "rival.example"')
    assert board.text(f"/?q={words}", "//tbody//th/a") == ["other"]
