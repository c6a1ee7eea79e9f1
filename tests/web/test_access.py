import pytest

from sitemon.model.errors import UsageError
from sitemon.web.access import GUESSES_EACH, GUESSES_IN_ALL

PASSWORD = "open=sesame é"
LOCKED = f'[dashboard]\npassword = "{PASSWORD}"'
PUBLISHED = 'base_url = "https://watch.example/tools/sitemon"'
RIGHT, WRONG = ("anyone", PASSWORD), ("anyone", "guess")


@pytest.fixture
def locked(new_board):
    return new_board(tables=LOCKED)


def sign_in(board, password=PASSWORD, **values):
    board.get("/")
    with board.client.session_transaction() as session:
        token = session["csrf"]
    return board.client.post("/sign-in", data={"csrf": token, "password": password, **values})


def ask_from(board, address, auth, **headers):
    return board.get(
        "/metrics", auth=auth, headers=headers, environ_base={"REMOTE_ADDR": address}
    ).status_code


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "watch.example", ""])
def test_any_address_but_loopback_needs_a_password(new_board, host):
    with pytest.raises(UsageError, match="needs a password"):
        new_board(host=host)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("127.0.0.1", 200),
        ("[::1]:8080", 200),
        ("other.example", 400),
        ("192.0.2.1", 400),
        ("localhost.other.example", 400),
        ("other.example@localhost", 400),
    ],
)
def test_unknown_hosts_are_refused(board, host, status):
    assert board.get("/healthz", headers={"Host": host}).status_code == status


def test_a_public_dashboard_answers_to_numbers_and_configured_names(new_board):
    board = new_board(host="0.0.0.0", tables=f'{LOCKED}\nhosts = ["watch.example"]')
    hosts = ("192.0.2.1:8080", "Watch.Example:8080", "other.example")
    assert [board.get("/", auth=RIGHT, headers={"Host": host}).status_code for host in hosts] == [
        200,
        200,
        400,
    ]


@pytest.mark.parametrize("headers", [{"Host": "watch.example"}, {"X-Forwarded-For": "192.0.2.1"}])
def test_a_proxy_cannot_publish_a_dashboard_that_has_no_password(new_board, headers):
    board = new_board(general=PUBLISHED)
    response = board.get("/", headers=headers)
    assert response.status_code == 403 and "needs a password" in response.text
    assert board.get("/").status_code == 200


def test_everything_but_the_health_check_needs_the_password(locked):
    locked.accident()
    for rule in locked.app.url_map.iter_rules():
        address = rule.rule.replace("<site:name>", "shop").replace("<path:filename>", "sitemon.css")
        response = locked.client.open(address, method="GET" if "GET" in rule.methods else "POST")
        assert response.status_code == (200 if address == "/healthz" else 401), address
        assert locked.website.origin not in response.text


def test_programs_use_basic_or_bearer(new_board):
    board = new_board(tables='[dashboard]\npassword = "a=b c"')
    assert board.get("/metrics").headers["WWW-Authenticate"].startswith("Basic")
    assert board.get("/metrics", auth=("", "a=b c")).status_code == 200
    assert board.get("/metrics", headers={"Authorization": "Bearer a=b c"}).status_code == 200
    assert board.get("/metrics", headers={"Authorization": "Bearer a"}).status_code == 401


def test_signing_in_lasts_until_signing_out(locked):
    assert "not the password" in sign_in(locked, "guess").text
    assert sign_in(locked, next="/sites/shop?period=7d").location == "/sites/shop?period=7d"
    locked.submit("/", "/sign-out")
    assert locked.get("/").status_code == 401


@pytest.mark.parametrize("address", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"])
def test_signing_in_leads_to_no_other_host(locked, address):
    assert sign_in(locked, next=address).location == "/"


def test_guessing_is_slowed_for_a_minute_and_for_the_guesser_only(locked):
    sign_in(locked)
    locked.get("/")
    signed_in, locked.get = locked.get, locked.app.test_client().get
    assert {ask_from(locked, "192.0.2.1", ("", f"guess {n}")) for n in range(GUESSES_EACH)} == {401}
    assert ask_from(locked, "192.0.2.1", RIGHT) == 429
    assert ask_from(locked, "192.0.2.2", RIGHT) == 200
    assert signed_in("/", environ_base={"REMOTE_ADDR": "192.0.2.1"}).status_code == 200
    locked.clock.advance(seconds=60)
    assert ask_from(locked, "192.0.2.1", RIGHT) == 200


def test_the_form_says_how_long_to_wait(locked):
    *_, last = (sign_in(locked, f"guess {n}") for n in range(GUESSES_EACH + 1))
    assert (last.status_code, last.headers["Retry-After"]) == (429, "60")


def test_guesses_from_many_addresses_are_slowed_but_known_clients_go_on(new_board):
    board = new_board(general=PUBLISHED, tables=LOCKED)

    def through_proxy(number, auth):
        return ask_from(board, "127.0.0.1", auth, **{"X-Forwarded-For": f"192.0.2.{number}"})

    assert through_proxy(200, RIGHT) == 200
    assert {through_proxy(n, ("", f"guess {n}")) for n in range(GUESSES_IN_ALL)} == {401}
    assert (through_proxy(199, WRONG), through_proxy(200, RIGHT)) == (429, 200)


@pytest.mark.parametrize("edit", ["", '[dashboard]\npassword = "${SITEMON_UNSET}"'])
def test_an_edit_cannot_take_the_password_away(locked, edit):
    locked.edit_config(tables=edit)
    assert (locked.get("/").status_code, locked.get("/", auth=RIGHT).status_code) == (401, 200)


def test_a_new_password_signs_everybody_out(locked):
    sign_in(locked)
    locked.edit_config(tables='[dashboard]\npassword = "another"')
    assert locked.get("/").status_code == 401
    assert locked.get("/", auth=("", "another")).status_code == 200


@pytest.mark.parametrize("path", ["/tools/sitemon/sites/shop", "/sites/shop"])
def test_behind_a_proxy_links_and_cookies_follow_base_url(new_board, path):
    board = new_board(general=PUBLISHED, tables=LOCKED)
    response = board.get(path, auth=RIGHT, headers={"Host": "watch.example"})
    assert 'action="/tools/sitemon/sites/shop/check"' in response.text
    assert 'href="/tools/sitemon/static/sitemon.css"' in response.text
    cookie = set(response.headers["Set-Cookie"].split("; "))
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/tools/sitemon"} <= cookie


def test_nothing_changes_without_a_post_from_our_own_form(board):
    target, fields = board.accident().form("/sites/shop", "/acknowledge")
    refused = [
        board.client.post(target, data=fields | {"csrf": "é"}),
        board.client.post(target, data=fields, headers={"Sec-Fetch-Site": "same-site"}),
        board.app.test_client().post(target, data=fields | {"csrf": ""}),
    ]
    assert [response.status_code for response in refused] == [403] * 3
    assert board.get(target.partition("?")[0], query_string=fields).status_code in (404, 405)
    assert board.get("/api/sites").json[0]["state"] == "alert"


def test_pages_carry_a_strict_policy_and_no_secret(new_board, website):
    board = new_board(
        settings='headers = { X-Key = "hush-header" }',
        tables=f'[channels.hook]\nwebhook = "{website.origin}/hush-hook"\n[dashboard]\npassword = "hush"',
    ).accident()
    for address in ("/", "/sites/shop", "/sites/shop/changes", "/api/sites", "/metrics", "/nowhere"):
        for response in (board.get(address, auth=("", "hush")), board.get(address)):
            policy = response.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy
            assert "hush" not in response.text


def restart(board, tables):
    """The browser keeps its cookie."""
    cookie = board.client.get_cookie("sitemon-80")
    board.start(tables=tables).client.set_cookie(cookie.key, cookie.value)


def test_a_cookie_is_worth_nothing_after_signing_out(locked):
    sign_in(locked)
    cookie = locked.client.get_cookie("sitemon-80")
    assert locked.get("/").headers["Cache-Control"] == "no-store"
    locked.submit("/", "/sign-out")
    locked.client.set_cookie(cookie.key, cookie.value)
    assert locked.get("/").status_code == 401


def test_signing_out_works_after_base_url_has_gained_a_path(locked):
    sign_in(locked)
    locked.edit_config(general='base_url = "http://localhost/tools"', tables=LOCKED)
    locked.submit("/tools/", "/sign-out")
    assert (locked.get("/tools/").status_code, locked.get("/").status_code) == (401, 401)


def test_returning_to_an_old_password_revives_no_sign_in(locked):
    sign_in(locked)
    locked.edit_config(tables='[dashboard]\npassword = "another"')
    locked.edit_config(tables=LOCKED)
    assert locked.get("/").status_code == 401


def test_the_password_is_taken_from_a_form_that_was_loaded_long_ago(locked):
    fields = {"csrf": "of another tab", "password": PASSWORD}
    foreign = locked.client.post("/sign-in", data=fields, headers={"Sec-Fetch-Site": "cross-site"})
    assert (foreign.status_code, locked.client.post("/sign-in", data=fields).status_code) == (403, 303)


def test_an_open_tab_works_after_a_restart(board):
    target, fields = board.accident().form("/sites/shop", "/acknowledge")
    restart(board, "")
    assert board.client.post(target, data=fields).status_code == 303


def test_after_a_restart_an_open_tab_asks_for_the_password_and_then_works(locked):
    sign_in(locked.accident())
    target, fields = locked.form("/sites/shop", "/acknowledge")
    restart(locked, LOCKED)
    asked = locked.client.post(target, data=fields).text
    assert "nothing was done" in asked and 'name="next" value="/sites/shop"' in asked
    sign_in(locked)
    assert locked.client.post(target, data=fields).status_code == 303


def test_feed_readers_with_the_old_password_lock_nobody_out(locked):
    addresses = [f"192.0.2.{n}" for n in range(GUESSES_IN_ALL)] + ["127.0.0.1"] * 2 * GUESSES_EACH
    assert {ask_from(locked, address, WRONG) for address in addresses} == {401}
    assert sign_in(locked).status_code == 303


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_bearer_password_need_not_be_ascii(new_board, encoding):
    board = new_board(tables='[dashboard]\npassword = "voilà"')
    header = "Bearer voilà".encode(encoding).decode("latin-1")
    assert board.get("/metrics", headers={"Authorization": header}).status_code == 200
