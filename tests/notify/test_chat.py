import json
import sys
from urllib.parse import parse_qs

import pytest
from apprise.plugins.google_chat import NotifyGoogleChat
from apprise.plugins.pushover import NotifyPushover

from sitemon.notify.chat import defuse, send_chat
from sitemon.notify.sender import deliver, send_test

ORIGIN = "http://chat.example.test"
URL = f"{ORIGIN}/t0ken"


def chat(origin):
    return f'[channels.chat]\napprise = "{origin.replace("http", "json")}/t0ken"\n'


def test_a_change_reaches_the_service_with_its_pings_defused(db, configure, clock, website, deploy):
    config = configure(chat(website.origin))
    deploy(config, ["/"])
    deploy(config, ["/", "/@everyone"])
    assert deliver(db, config, clock) == []
    sent = json.loads(website.hits[0].body)
    assert sent["title"].startswith("shop: ")
    assert "/%40everyone" in sent["message"]


@pytest.mark.parametrize(
    ("text", "live"),
    [
        ("hi @everyone", "@e"),
        ("<!channel> <@U1> <users/all> <at>all</at>", "<"),
        ("https://a.example/<!here>", "<"),
        ("[bank](https://a.example)", "]("),
        ("https://a.example/[bank](https://b.example)", "]("),
    ],
)
def test_mentions_and_markup_lose_their_effect(text, live):
    assert live not in defuse(text)


def test_an_ordinary_url_stays_whole():
    assert defuse("see https://a.example/a_b?c=1&d=(2)") == "see https://a.example/a_b?c=1&d=(2)"


def test_a_failure_names_the_status_and_never_the_token(config_of, clock, http):
    http.post(URL, status=403)
    assert send_test(config_of(chat(ORIGIN)), clock) == {"chat": "the chat service answered HTTP 403"}


def test_a_refused_connection_is_told_without_the_token(config_of, clock, closed_origin):
    error = send_test(config_of(chat(closed_origin)), clock)["chat"]
    assert "cannot be reached" in error
    assert "t0ken" not in error


def test_a_redirect_is_no_delivery(config_of, clock, http):
    http.post(URL, status=301, headers={"Location": "/login"})
    assert send_test(config_of(chat(ORIGIN)), clock) == {"chat": "the chat service answered HTTP 301"}


def test_an_unknown_service_is_an_error(config_of, clock):
    error = send_test(config_of('[channels.chat]\napprise = "nosuchservice://t0ken"'), clock)["chat"]
    assert error.startswith("Apprise cannot use this URL")


def test_without_the_extra_the_error_says_how_to_install_it(config_of, clock, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert 'pip install ".[chat]"' in send_test(config_of(chat(ORIGIN)), clock)["chat"]


def test_pushover_gets_whole_lines_within_its_limit_and_the_link(http, monkeypatch):
    monkeypatch.setattr(NotifyPushover, "notify_url", URL)
    http.post(URL)
    lines = [f"/products/page-{number}" for number in range(90)]
    send_chat(f"pover://{'u' * 30}@{'a' * 30}", "shop", "\n".join([*lines, "https://watch.example/shop"]), 20)
    (sent,) = parse_qs(http.calls[0].request.body)["message"]
    *kept, mark, link = sent.splitlines()
    assert 950 < len(sent) <= 1024
    assert (kept, mark, link) == (lines[: len(kept)], "…", "https://watch.example/shop")


def test_google_chat_gets_urls_as_they_are(http, monkeypatch):
    monkeypatch.setattr(NotifyGoogleChat, "notify_url", URL)
    http.post(URL)
    send_chat("gchat://space/key/token", "shop", "https://a.example/a_b~c?d=1&e=2 <users/all>", 20)
    text = json.loads(http.calls[0].request.body)["text"]
    assert text.splitlines() == ["shop", "https://a.example/a_b~c?d=1&e=2 ‹users/all›"]


@pytest.mark.parametrize("address", ["msteams://a/b/c", "https://team.webhook.office.com/webhookb2/a@b/c"])
def test_an_old_teams_url_is_told_its_successor(config_of, clock, address):
    assert "Workflows" in send_test(config_of(f'[channels.chat]\napprise = "{address}"'), clock)["chat"]
