"""The forms over the config file."""

import socket
import stat
from contextlib import closing

import lxml.html
import pytest

from sitemon.web import forms
from tests.support.mailserver import MailServer
from tests.support.website import paths
from tests.web.forms import PASSWORD, SETTINGS, SMTP, fields_of, pause, problems, saved, table

pytestmark = pytest.mark.both_databases


def test_an_added_site_is_checked_at_once_and_its_text_names_no_variable(new_board, website):
    board = new_board(name=None, general="# ours")
    website.deploy(pages=paths("a", 3))
    done = board.submit("/", "/add", url=website.origin, name="new", tags="Acme, ${HOME}")
    assert done.location == "/sites/new" and "3 pages listed" in board.text("/sites/new")[0]
    assert board.live.config.tags_of("new") == ("acme", "${home}") and "# ours" in board.path.read_text()


def test_saving_untouched_forms_changes_nothing(new_board, monkeypatch):
    monkeypatch.setenv("EVERY", "123456m")  # too long to be part of a form's random token
    settings = (
        'schedule = "${EVERY}"\nprotect = []\nignore = "/a/*"\nrole = "Own"\nheaders = { X-Key = "k3y-k3y" }'
    )
    board = new_board(
        settings=settings, tables=SMTP + '[channels.c]\nwebhook = "https://h.example/t0ken"\nsites = []'
    )
    before = board.path.read_text()
    for address in (SETTINGS, "/settings/mail", "/settings/channels/c"):
        (form,) = board.now(address).xpath(f"//form[@action='{address}']")
        values = {}
        for name, value in form.form_values():
            values.setdefault(name, []).append(value.replace("\n", "\r\n"))
        assert board.client.post(address, data=values).status_code == 303
        assert not any(
            secret in board.get(address).text for secret in ("k3y-k3y", "hunter2", "t0ken", "123456m")
        )
    assert board.path.read_text() == before


def test_a_mistake_is_named_and_keeps_what_was_typed(board):
    before = board.path.read_text()
    refused = board.submit(SETTINGS, "/settings", schedule="often", ignore="/tag/*\r\n/x", tags="acme")
    assert "Check every: 'often' is not a schedule" in problems(refused) and board.path.read_text() == before
    board.client.post(SETTINGS, data=fields_of(refused, "/settings") | {"schedule": "1d"})
    site = saved(board)["sites"]["shop"]
    assert (site["schedule"], site["ignore"], site["tags"]) == ("1d", ["/tag/*", "/x"], ["acme"])


def test_an_edit_made_elsewhere_is_shown_and_survives_the_second_try(board):
    _, typed = board.form(SETTINGS, "/settings")
    board.edit_config(settings='probe = 7\nschedule = "3h"')
    refused = board.client.post(SETTINGS, data=typed | {"schedule": "1d"})
    assert "edited meanwhile" in problems(refused) and "meanwhile, to: 3h" in refused.text
    board.client.post(SETTINGS, data=fields_of(refused, "/settings"))
    assert (saved(board)["sites"]["shop"]["probe"], saved(board)["sites"]["shop"]["schedule"]) == (7, "1d")


def test_a_read_only_file_gives_the_reason(board):
    target, typed = board.form(SETTINGS, "/settings")
    board.path.chmod(0o444)
    assert "is read-only" in board.text(SETTINGS)[0]
    assert not board.page(SETTINGS).xpath("//form/fieldset[not(@disabled)]")
    assert "is read-only" in problems(board.client.post(target, data=typed | {"probe": "1"}))


def test_globs_show_their_pages_before_they_are_saved(board):
    board.check(pages=paths("tag", 7) + paths("plans", 1))
    before = board.path.read_text()
    shown = board.submit(SETTINGS, "/settings", ignore="/tag/*", protect="/plans/*\n/prcing", preview="yes")
    lines = lxml.html.fromstring(shown.text).xpath("//section[contains(@class, 'matches')]//li//p[1]")
    assert [" ".join(line.text_content().split()) for line in lines] == [
        "Protects /plans/*: 1 page",
        "Protects /prcing: no listed page",
        "Ignores /tag/*: 7 pages",
    ]
    assert fields_of(shown, "/settings")["ignore"] == "/tag/*" and board.path.read_text() == before


def test_pause_rename_remove_and_add_again_keep_the_history(board):
    board.accident()
    pause(board)
    assert board.live.config.is_paused("shop")
    assert fields_of(board.submit(SETTINGS, "/rename", new_name="a*"), "/rename")["new_name"] == "a*"
    assert board.submit(SETTINGS, "/rename", new_name="a/b").location == "/sites/a%2Fb/settings"
    assert board.get("/sites/shop/changes?to=2").location == "/sites/a%2Fb/changes?to=2"
    board.submit("/sites/a%2Fb/settings", "/remove")
    assert board.text("/", "//td[@class='state']") == ["Not watched"]
    assert board.text("/", "//h1") == ["No site is being watched"]
    assert 'site="a/b"' not in board.get("/metrics").text
    board.submit("/sites/a%2Fb/settings", "/add")
    assert "Check 3" in board.text("/sites/a%2Fb")[0] and board.live.config.has_site("a/b")


def test_a_table_is_imported_whole_or_not_at_all(board):
    rows = "url,role,tags\none.example,,acme\ntwo.example,{},acme\n"
    assert "row 3" in problems(board.submit("/import", "/import", table=table(rows.format("rival"))))
    assert board.live.config.site_names == ("shop",)
    board.submit("/import", "/import", table=table(rows.format("competitor")))
    assert "2 sites added" in board.text("/")[0] and board.live.config.tags == {"acme": ["one", "two"]}


def test_clicks_are_uploaded_and_only_an_upload_may_be_large(board, monkeypatch):
    board.check(pages=paths("a", 3))
    export = "Top pages,Clicks\n" + "".join(f"{board.website.url(path)},2\n" for path in paths("a", 4_000))
    assert len(export) > forms.MAX_FORM_BYTES
    assert board.submit(SETTINGS, "/clicks", table=table(export)).status_code == 303
    assert f"{board.clock.now().year}" in (
        line := board.text(SETTINGS, "//p[starts-with(., 'Last imported')]")[0]
    )
    assert "8,000 clicks" in line
    assert board.submit(SETTINGS, "/settings", ignore=export).status_code == 413
    monkeypatch.setattr(forms, "MAX_UPLOAD_BYTES", 1_000)
    assert board.submit(SETTINGS, "/clicks", table=table(export)).status_code == 413


def test_a_channel_is_added_with_its_server_tested_edited_and_removed(board):
    with closing(MailServer(login=("me", " p${W} "))) as mail:
        server = {"host": "127.0.0.1", "port": mail.port, "security": "none", "sender": "bot@example.test"}
        typed = server | {"username": "me", "password": "wrong", "email": "seo@example.test"}
        board.submit("/settings/add/email", "/add", test="yes", **typed)
        assert "refused the login" in board.text("/settings")[0]
        assert stat.S_IMODE(board.path.stat().st_mode) == 0o600
        board.submit("/settings/mail", "/mail", password=" p${W} ")
        board.submit("/settings", "/test/email")
        assert "was sent to email" in board.text("/settings")[0] and len(mail.to("seo@example.test")) == 1
    board.submit("/settings/channels/email", "/channels", kinds=["removed", "moved"], sites="tag:typo")
    assert "hears of no site" in board.text("/settings")[0]
    assert saved(board)["channels"]["email"]["kinds"] == ["removed", "moved"]
    board.submit("/settings/channels/email", "/remove")
    assert not board.live.config.channels


def test_no_stored_secret_follows_a_new_host(new_board):
    board = new_board(
        settings='headers = { X-Key = "k3y-k3y" }', tables=SMTP.replace('"u"', '"${USER_NAME}"')
    )
    assert "not sent to a new host" in problems(board.submit(SETTINGS, "/settings", url="other.example"))
    moved = {"host": "other.example"}
    assert "Password: The stored one" in problems(board.submit("/settings/mail", "/mail", **moved))
    assert "User name: A variable" in problems(board.submit("/settings/mail", "/mail", **moved, password="x"))
    assert board.submit("/settings/mail", "/mail", **moved, password="x", username="me").status_code == 303


@pytest.fixture
def remote(new_board, monkeypatch):
    """A dashboard with a password. Names are looked up in a table, and nothing is checked or sent."""
    answers = {
        "inside.example": ["127.0.0.1"],
        "both.example": ["8.8.8.8", "127.0.0.1"],
        "127.0.0.1": ["127.0.0.1"],
    }

    def start(more=""):
        board = new_board(tables=SMTP + PASSWORD + more)
        board.client.environ_base["HTTP_AUTHORIZATION"] = "Bearer open sesame"
        monkeypatch.setattr(board.state.work, "ask", lambda site: None)
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        return board

    def look_up(host, *_, **__):
        return [(0, 0, 0, "", (address, 0)) for address in answers.get(host, ["8.8.8.8"])]

    return start


def additions(host, port):
    origin = f"http://{host}:{port}"
    return [
        ("/add", "/add", {"url": origin}),
        ("/import", "/import", {"table": table(f"url\n{origin}/shop/\n")}),
        (SETTINGS, "/settings", {"sitemaps": f"{origin}/s.xml"}),
        (SETTINGS, "/settings", {"html_sitemaps": f"//{host}:{port}/all"}),
        (SETTINGS, "/settings", {"url": f"{origin}/moved/"}),
        ("/settings/add/webhook", "/add", {"webhook": f"{origin}/hook"}),
        ("/settings/add/apprise", "/add", {"apprise": f"jsons://{host}:{port}/hook"}),
        ("/settings/mail", "/mail", {"host": host, "port": port, "password": "new"}),
    ]


def test_a_dashboard_with_a_password_adds_no_private_url(remote, new_website):
    other = new_website()
    board = remote()
    before = board.path.read_text()
    for host in ("127.0.0.1", "inside.example", "both.example"):
        for address, action, typed in additions(host, other.server_port):
            assert "private or local" in problems(board.submit(address, action, **typed)), typed
    for chat in (
        f"slack://a/b/c,jsons://127.0.0.1:{other.server_port}",
        "mailtos://u:p@a.example?smtp=inside.example",
    ):
        assert "unclear" in problems(board.submit("/settings/add/apprise", "/add", apprise=chat))
    assert board.path.read_text() == before and not other.hits


@pytest.mark.parametrize(
    ("host", "more"), [("public.example", ""), ("inside.example", "allow_private = true")]
)
def test_public_urls_are_added_and_private_ones_if_the_file_allows(remote, website, host, more):
    board = remote(more)
    assert (
        board.submit(SETTINGS, "/settings", sitemaps="/more.xml").status_code == 303
    )  # it is watched already
    for address, action, typed in additions(host, website.server_port):
        assert board.submit(address, action, **typed).status_code == 303, typed


def test_a_client_link_is_shown_once_and_revoked(new_board):
    board = new_board(settings='tags = ["acme"]')
    (link,) = board.now(board.submit("/settings", "/links", tag="acme").location).xpath(
        "//input[@readonly]/@value"
    )
    assert "shop" in board.text(link)[0] and link.split("/")[-2] not in board.get("/settings").text
    assert board.get(f"{link.rstrip('/')}/settings").status_code == 404
    board.submit("/settings", "/revoke")
    assert board.get(link).status_code == 404
