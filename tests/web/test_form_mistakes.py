"""A form marks all of its mistakes at once, in the words of its fields."""

import sys

import lxml.html
import pytest

from tests.web.forms import PASSWORD, SETTINGS, SMTP, marked, problems, saved

pytestmark = pytest.mark.both_databases

SLACK = "slack://T1234/B5678/t0kent0ken"


@pytest.mark.parametrize("typed", ["acme; rivals", "Acme,rivals;", '["acme", "rivals"]', "[acme, rivals]"])
def test_tags_are_taken_as_people_list_them(board, typed):
    board.submit(SETTINGS, "/settings", tags=typed)
    assert board.live.config.tags_of("shop") == ("acme", "rivals")


def test_globs_may_share_a_line(board):
    board.submit(SETTINGS, "/settings", ignore="/tag/*, /page/*\n/a,b")
    assert saved(board)["sites"]["shop"]["ignore"] == ["/tag/*", "/page/*", "/a,b"]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("http://http://rival.test", "twice"),
        ("https://https//rival.test", "twice"),
        ("https://rival.testhttps://rival.test", "twice"),
        ("https://a.test/, https://b.test/", "twice"),
        ("https://www.rival,test", "'www.rival,test' is not a host name"),
        ("www.rival,test", "is not an http(s) URL"),
        ("https://rival..test", "is not a host name"),
    ],
)
def test_a_mistyped_url_is_refused_in_every_field(board, url, words):
    before = board.path.read_text()
    for page, action, key in [
        ("/add", "/add", "url"),
        *((SETTINGS, "/settings", k) for k in ("url", "sitemaps")),
    ]:
        (cause,) = marked(board.submit(page, action, **{key: url}))[key]
        assert words in cause
    assert list(marked(board.submit("/settings/add/webhook", "/add", webhook=url))) == ["webhook"]
    assert board.path.read_text() == before


@pytest.mark.parametrize("name", ["..", ".", "a/../b"])
def test_a_name_that_no_browser_can_open_is_refused(board, name):
    hook = "https://hooks.test/in"
    assert list(marked(board.submit("/add", "/add", url="rival.test", name=name))) == ["name"]
    assert list(marked(board.submit("/settings/add/webhook", "/add", webhook=hook, name=name))) == ["name"]
    assert "cannot open" in problems(board.submit(SETTINGS, "/rename", new_name=name))
    assert (board.live.config.site_names, board.live.config.channels) == (("shop",), {})


def test_a_new_site_has_all_its_mistakes_marked(board):
    refused = marked(board.submit("/add", "/add", url="http://http://a.test", name="shop", tags="a*"))
    assert refused == {
        "url": ["This has http:// or https:// twice; give one URL."],
        "name": ["There is a site named shop already. Choose another name."],
        "tags": ["'a*' is not a tag, which has no * and no invisible character"],
    }


@pytest.mark.parametrize("button", [{}, {"preview": "yes"}])
def test_a_sites_settings_have_all_their_mistakes_marked(board, button):
    typed = {
        "url": "",
        "schedule": "often",
        "ignore": "a\nb",
        "sitemaps": "x y\nz",
        "headers": "k",
        "probe": "x",
    }
    refused = marked(board.submit(SETTINGS, "/settings", **typed, **button))
    counts = {key: len(causes) for key, causes in refused.items()}
    assert counts == {"url": 1, "schedule": 1, "ignore": 2, "sitemaps": 2, "headers": 1, "probe": 1}
    assert refused["url"] == ["This is required."]


def test_a_channel_and_its_server_have_all_their_mistakes_marked_in_the_forms_words(board):
    channel = {"email": "seo", "sites": "shpo", "schedule": "x", "send": "alerts", "attach_report": "true"}
    response = board.submit("/settings/add/email", "/add", **channel, host="a:1", port="x", username="me")
    assert set(marked(response)) == {*channel, "host", "port", "sender", "password"} - {"send"}
    assert "Password: Give both username and password" in (said := problems(response))
    assert not [
        word for word in ("smtp.username", "smtp:", "channels.", "_", " = ", "key", "[") if word in said
    ]


def test_half_an_oauth_login_marks_what_is_missing(new_board):
    refused = marked(new_board(tables=SMTP).submit("/settings/mail", "/mail", client_id="app"))
    assert set(refused) == {"token_url", "client_secret", "password"}


def test_an_empty_destination_is_marked_and_nothing_else(board):
    assert problems(board.submit("/settings/add/webhook", "/add")) == "Webhook URL: This is required."


def test_a_private_url_is_marked_with_the_other_mistakes(new_board, new_website):
    board = new_board(tables=PASSWORD)
    board.client.environ_base["HTTP_AUTHORIZATION"] = "Bearer open sesame"
    refused = marked(board.submit(SETTINGS, "/settings", sitemaps=new_website().url("/s.xml"), probe="x"))
    assert set(refused) == {"sitemaps", "probe"} and "private or local" in refused["sitemaps"][0]


@pytest.mark.parametrize("tables", ["", PASSWORD])
def test_a_misspelt_chat_service_is_named_and_can_be_corrected(new_board, tables):
    board = new_board(tables=tables)
    board.client.environ_base["HTTP_AUTHORIZATION"] = "Bearer open sesame"
    response = board.submit("/settings/add/apprise", "/add", apprise=SLACK.replace("slack", "slak"))
    assert "mean slack://" in marked(response)["apprise"][0] and "channels" not in saved(board)
    (field,) = lxml.html.fromstring(response.text).xpath("//input[@name='apprise']")
    assert (field.type, field.value) == ("text", SLACK.replace("slack", "slak"))

    board.submit("/settings/add/apprise", "/add", apprise=SLACK)
    assert board.text("/settings", "//li//p[@class='note']")[0].startswith("Slack · ")
    assert "t0ken" not in board.get("/settings").text + board.get("/settings/channels/chat").text
    refused = marked(board.submit("/settings/channels/chat", "/channels", apprise="slack://half"))
    assert "form that the service needs" in refused["apprise"][0]


def test_a_chat_is_refused_without_the_extra(board, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "extra chat" in marked(board.submit("/settings/add/apprise", "/add", apprise=SLACK))["apprise"][0]


def test_settings_warn_of_a_bad_chat_and_a_misspelt_tag_in_the_file(new_board):
    channel = '[channels.c]\napprise = "slak://t0ken"\nsites = ["shop", "tag:acmee"]'
    board = new_board(settings='tags = "acme"', tables=channel)
    assert board.text("/settings", "//li//p[contains(@class, 'toned')]") == [
        "Nothing can be sent: Apprise cannot use this URL, since it knows no service slak://; "
        "you may mean slack://.",
        "The channel c may miss sites. No site matches tag:acmee. Did you mean tag:acme?",
    ]
