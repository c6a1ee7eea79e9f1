import json
import threading

import pytest

from sitemon.notify.heartbeat import beat
from sitemon.notify.sender import deliver, send_test
from tests.support.website import paths

PATH = "/in/t0ken"
URL = f"https://hooks.example.test{PATH}"


def hook(address, keys=""):
    return f'[channels.hook]\nwebhook = "{address}"\n{keys}'


def test_a_webhook_gets_the_site_s_json_with_all_files_and_cut_changes(db, configure, clock, website, deploy):
    config = configure(hook(website.url(PATH)))
    deploy(config, ["/"])
    checked = deploy(config, ["/", *paths("new", 1200)])
    assert deliver(db, config, clock) == []
    (hit,) = website.hits
    sent = json.loads(hit.body)
    assert (sent["site"], sent["check"], sent["counts"]["added"], len(sent["changes"])) == (
        "shop",
        2,
        1200,
        1000,
    )
    assert [file["url"] for file in sent["files"]] == [file.url for file in checked.files] != []
    assert hit.headers["Content-Type"] == "application/json"


def test_a_redirect_is_a_failure_and_is_not_followed(config_of, clock, http):
    http.post(URL, status=301, headers={"Location": "/elsewhere"})
    assert "redirect (HTTP 301)" in send_test(config_of(hook(URL)), clock)["hook"]
    assert [call.request.url for call in http.calls] == [URL]


@pytest.mark.parametrize(("login", "sent"), [("", None), ("me:a%2Fb@", "Basic bWU6YS9i")])
def test_only_the_url_gives_a_login(config_of, clock, http, tmp_path, monkeypatch, login, sent):
    (tmp_path / "netrc").write_text("default login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    url = URL.replace("//", f"//{login}")
    http.post(url)
    assert send_test(config_of(hook(url)), clock) == {"hook": None}
    assert http.calls[0].request.headers.get("Authorization") == sent


def test_the_token_is_not_stored_with_an_error(db, configure, clock, closed_origin, change, tmp_path):
    config = configure(hook(closed_origin + PATH))
    change(config)
    assert deliver(db, config, clock)[0].error == "the webhook cannot be reached: connection refused"
    assert not any(b"t0ken" in file.read_bytes() for file in tmp_path.glob("sitemon.db*") if file.is_file())


@pytest.mark.parametrize("drip", [b"", b"x"])
def test_an_answer_that_never_ends_is_given_up_on(configure, clock, website, drip):
    over = threading.Event()

    def endless(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not over.wait(0.02):
            handler.wfile.write(drip)

    website[PATH] = endless
    error = send_test(configure(hook(website.url(PATH), 'timeout = "0.1s"')), clock)["hook"]
    over.set()
    assert "in time" in error


def test_the_heartbeat_is_requested_and_its_failure_told_without_the_url(config_of, http):
    config = config_of(f'heartbeat = "{URL}"')
    http.get(URL, body="OK")
    assert (beat(config), len(http.calls)) == (None, 1)
    http.replace("GET", URL, status=404)
    assert beat(config) == "the heartbeat URL answered HTTP 404"


@pytest.mark.parametrize(
    ("body", "cause"), [("OK (not found)", "no such check"), ("OK (rate limited)", "too many")]
)
def test_a_heartbeat_that_was_not_recorded_is_a_failure(config_of, http, body, cause):
    http.get(URL, body=body)
    assert cause in beat(config_of(f'heartbeat = "{URL}"'))


def test_a_heartbeat_is_optional_and_its_unset_variable_is_an_error_text(config_of):
    assert beat(config_of("")) is None
    assert "UNSET" in beat(config_of('heartbeat = "${UNSET}"'))
