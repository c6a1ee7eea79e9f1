import errno
import gzip
import socket
import tempfile
import threading
import time

import pytest

from sitemon import __version__
from sitemon.config.settings import Secret
from sitemon.fetch import connections
from sitemon.fetch.client import NotModified
from sitemon.model.errors import SitemonError
from sitemon.model.file import Failure, Validators
from tests.fetch.clients import OK, SHORT, client_for, content, download, endless, impatient, raw
from tests.support.website import Answer, one_after_another, redirect

DATE = "Sun, 01 Mar 2026 08:00:00 GMT"
TIMEOUT = Failure("no whole answer within 0.2 s (timeout)", timed_out=True)
PACKED = gzip.compress(b"a list of pages", mtime=0)


def answer_of(website, route, **options):
    website["/a.xml"] = route
    return download(website.url("/a.xml"), **options)


def test_a_file_comes_with_its_final_url_and_validators(website):
    website["/new.xml?from=1"] = Answer("list", headers={"ETag": '"1"', "Last-Modified": DATE})
    got = answer_of(website, redirect("new.xml?from=1#top"))
    assert (got.url, got.status) == (website.url("/new.xml?from=1"), 200)
    assert (content(got), got.validators) == (b"list", Validators('"1"', DATE))


@pytest.mark.parametrize(
    ("chosen", "sent"), [(None, f"sitemon/{__version__} (sitemap monitor)"), ("A/1", "A/1")]
)
def test_every_request_names_the_same_agent_and_offers_only_gzip(website, chosen, sent):
    website["/a.xml"], website["/b.xml"] = redirect("/b.xml"), "list"
    with client_for(website.origin, user_agent=chosen) as client:
        content(client.download(website.url("/a.xml")))
    told = [(hit.headers["User-Agent"], hit.headers["Accept-Encoding"]) for hit in website.hits]
    assert told == [(sent, "gzip")] * 3


@pytest.mark.parametrize("status", [200, 203, 404])
def test_some_statuses_come_with_their_body(website, status):
    got = answer_of(website, Answer("list", status))
    assert (got.status, content(got)) == (status, b"list")


@pytest.mark.parametrize("status", [206, 301, 304, 403, 410, 429, 503])
def test_any_other_status_fails_whatever_its_body(website, status):
    assert answer_of(website, Answer("<urlset/>", status)) == Failure(f"HTTP {status}", status)


def test_a_404_with_a_broken_body_is_a_404(website):
    assert answer_of(website, Answer(PACKED[:-3], 404)) == Failure("HTTP 404", 404)


def test_zero_bytes_are_left_for_the_parser_to_refuse(website):
    assert content(answer_of(website, "")) == b""


@pytest.mark.parametrize(
    "sent", [b"a list of pages", PACKED, gzip.compress(PACKED, mtime=0), PACKED + b"<!-- -->"]
)
def test_gzip_is_told_by_the_bytes_and_not_by_the_header(website, sent):
    assert (
        content(answer_of(website, Answer(sent, headers={"Content-Encoding": "gzip"}))) == b"a list of pages"
    )


def test_a_packing_that_was_not_offered_is_named(website):
    assert "with br" in answer_of(website, Answer(b"\x0b", headers={"Content-Encoding": "br"})).cause


@pytest.mark.parametrize(
    "sent",
    [
        pytest.param(OK + b"Content-Length: 9\r\n\r\nlist", id="short of its length"),
        pytest.param(OK + b"Content-Length: 9\r\n\r\n", id="no body at all"),
        pytest.param(OK + b"Transfer-Encoding: chunked\r\n\r\n9\r\nlist", id="inside a chunk"),
        pytest.param(OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nlist\r\n", id="before the last chunk"),
        pytest.param(OK + b"Content-Encoding: gzip\r\n\r\n" + PACKED[:-3], id="gzip without a length"),
        pytest.param(OK + b"Server: x\r\n", id="inside the headers"),
    ],
)
def test_an_answer_that_is_cut_off_fails_and_is_tried_again(website, sent):
    assert "cut off" in answer_of(website, raw(sent), retries=1).cause
    assert len(website.hits) == 2


@pytest.mark.parametrize(
    "sent", [OK + b"\r\nlist", OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nli\r\n2\r\nst\r\n0\r\n\r\n"]
)
def test_an_answer_needs_no_length(website, sent):
    assert content(answer_of(website, raw(sent))) == b"list"


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"", "127.0.0.1 closed the connection before the answer was whole"),
        (b"220 mail ready\r\n", "the answer is not valid HTTP"),
        (OK + b"X: " + b"x" * 70_000, "the answer is not valid HTTP"),
        (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "the answer is not valid HTTP"),
    ],
    ids=["nothing", "another protocol", "a huge header", "two lengths"],
)
def test_an_answer_that_is_no_http_is_explained(website, sent, cause):
    assert answer_of(website, raw(sent)) == Failure(cause)


def test_a_closed_port_is_explained():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        got = download(f"http://127.0.0.1:{unused.getsockname()[1]}/")
    assert got == Failure("127.0.0.1 refused the connection")


@pytest.mark.parametrize(
    "route",
    [
        pytest.param(lambda handler: handler.rfile.read() or None, id="silence"),
        pytest.param(endless(OK + b"X: "), id="headers"),
        pytest.param(endless(OK + b"\r\n"), id="a body without a length"),
        pytest.param(endless(OK + b"Content-Length: 99999\r\n\r\n"), id="a body with a length"),
        pytest.param(endless(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"0"), id="a chunk's size"),
    ],
)
@pytest.mark.parametrize("reused", [False, True])
def test_an_answer_that_drips_for_ever_times_out(website, route, reused):
    website["/a.xml"] = route
    with client_for(website.origin) as client, impatient(client):  # robots.txt keeps the usual timeout
        assert client.download(website.url("/a.xml"), exempt=not reused) == TIMEOUT


def test_one_timeout_covers_all_redirects(website):
    website.fallback = lambda handler: time.sleep(0.08) or redirect(handler.path + "x")
    assert TIMEOUT.cause in download(website.url("/a"), timeout=SHORT).cause


def test_the_body_of_a_redirect_is_not_waited_for(website):
    website["/b.xml"] = "list"
    assert content(answer_of(website, endless(b"HTTP/1.1 302 Found\r\nLocation: /b.xml\r\n\r\n"))) == b"list"


def test_one_connection_serves_answers_of_every_kind(website):
    ports = set()
    chunked = Answer("4\r\nlist\r\n0\r\n\r\n", headers={"Transfer-Encoding": "chunked"})
    answers = one_after_another(
        redirect("/b"), "list", Answer(status=304), Answer("no", 404), chunked, PACKED
    )
    website.fallback = lambda handler: ports.add(handler.client_address[1]) or answers(handler)
    with client_for(website.origin, obey_robots=False) as client:
        for _ in range(6):
            got = client.download(website.url("/a"), Validators('"1"'))
            assert got == NotModified() or content(got)
    assert len(ports) == 1


def test_leaving_the_client_closes_its_connections(website):
    served_by = []
    website.fallback = lambda handler: served_by.append(threading.current_thread()) or "list"
    with client_for(website.origin) as client:
        content(client.download(website.origin, exempt=True))
    served_by[0].join(5)
    assert not served_by[0].is_alive()


def test_a_kept_connection_that_the_server_drops_costs_no_try(website):
    website["/a.xml"] = one_after_another("old", None, "new")
    with client_for(website.origin, obey_robots=False) as client:
        assert [content(client.download(website.url("/a.xml"))) for _ in range(2)] == [b"old", b"new"]


@pytest.mark.parametrize(
    ("validators", "sent"), [(Validators('"1"', DATE), ('"1"', None)), (Validators(None, DATE), (None, DATE))]
)
def test_a_date_is_only_sent_when_there_is_no_etag(website, validators, sent):
    assert answer_of(website, Answer(status=304), validators=validators) == NotModified()
    headers = website.hits[0].headers
    assert (headers["If-None-Match"], headers["If-Modified-Since"]) == sent


def test_a_304_that_was_not_asked_for_fails(website):
    assert answer_of(website, Answer(status=304), validators=Validators()) == Failure("HTTP 304", 304)


def test_a_date_does_not_follow_a_redirect_to_what_may_be_another_file(website):
    website["/older.xml"] = "list"
    content(answer_of(website, redirect("/older.xml"), validators=Validators(None, DATE)))
    assert website.hits[1].headers["If-Modified-Since"] is None


def test_validators_that_cannot_be_relied_on_are_not_kept(website):
    headers = f'Date: {DATE}\r\nLast-Modified: {DATE}\r\nETag: "\x1b"\r\n\r\n'
    got = answer_of(website, raw(OK + headers.encode() + b"list"))
    assert (content(got), got.validators) == (b"list", Validators())


def test_a_redirect_loop_fails_at_once(website):
    assert "loop" in answer_of(website, redirect("/a.xml"), retries=2).cause
    assert len(website.hits) == 1


def test_endless_redirects_fail(website):
    website.fallback = lambda handler: redirect(handler.path + "x")
    assert download(website.url("/a")) == Failure("more than 10 redirects")


@pytest.mark.parametrize(
    "target", ["file:///a.xml", "ftp://127.0.0.1/a.xml", "http://[", "/" + "x" * 40_000], ids=len
)
def test_a_redirect_to_no_url_fails(website, target):
    assert "not a valid http" in answer_of(website, redirect(target)).cause


@pytest.mark.parametrize(
    ("written", "asked"), [("/größe à".encode(), "/gr%C3%B6%C3%9Fe%20%C3%A0"), (b"/\xfc", "/%FC")]
)
def test_a_redirect_keeps_the_bytes_of_its_url(website, written, asked):
    website[asked] = "list"
    assert content(answer_of(website, redirect(written.decode("latin-1")))) == b"list"


def test_a_cookie_lasts_for_one_chain_of_redirects(website):
    bounce = Answer(status=302, headers={"Location": "/a.xml", "Set-Cookie": "seen=1"})
    website["/a.xml"] = lambda handler: "list" if "seen" in handler.headers["Cookie"] else bounce
    with client_for(website.origin, obey_robots=False, headers={"cookie": Secret("own=1")}) as client:
        for _ in range(2):
            assert content(client.download(website.url("/a.xml"))) == b"list"
    assert [hit.headers["Cookie"] for hit in website.hits] == ["own=1", "own=1; seen=1"] * 2


def test_secrets_go_only_to_their_own_origin_at_each_hop(website, new_website):
    cdn = new_website()
    website["/a.xml"], cdn["/b.xml"] = redirect(cdn.url("/b.xml")), redirect(website.url("/c.xml"))
    website["/c.xml"] = "list"
    secrets = {"headers": {"X-Key": Secret("key")}, "logins": {cdn.origin: Secret("Basic abc")}}
    with client_for(website.origin, sitemaps=(cdn.url("/b.xml"),), **secrets) as client:
        content(client.download(website.url("/a.xml")))
    assert {(hit.headers["X-Key"], hit.headers["Authorization"]) for hit in website.hits} == {("key", None)}
    assert {(hit.headers["X-Key"], hit.headers["Authorization"]) for hit in cdn.hits} == {(None, "Basic abc")}


def test_no_login_comes_from_a_remote_url_or_netrc(website, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    website["/b.xml"] = "list"
    got = answer_of(website, redirect(website.url("/b.xml").replace("//", "//user:password@")))
    assert (content(got), got.url) == (b"list", website.url("/b.xml"))
    assert {hit.headers["Authorization"] for hit in website.hits} == {None}


@pytest.mark.parametrize("value", ["s3cret\n", "s3cret€"])
def test_a_header_that_cannot_be_sent_is_not_shown(website, value):
    cause = answer_of(website, "list", headers={"X-Key": Secret(value)}).cause
    assert "header" in cause and "s3cret" not in cause


@pytest.mark.parametrize(
    ("module", "name", "code", "raised", "words"),
    [
        (tempfile, "TemporaryFile", errno.ENOSPC, OSError, "none left"),
        (socket, "create_connection", errno.EMFILE, SitemonError, "out of sockets: none left.*ulimit"),
    ],
)
def test_a_shortage_on_this_machine_is_not_the_sites_failure(
    website, monkeypatch, module, name, code, raised, words
):
    def short(*args, **options):
        raise OSError(code, "none left")

    monkeypatch.setattr(module, name, short)
    with pytest.raises(raised, match=words):
        answer_of(website, b"x" * 2_000_000)


def test_early_hints_are_not_taken_for_the_answer(website):
    def hinting(handler):
        handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n" * 2)
        return handler.path

    website.fallback = hinting
    with client_for(website.origin, obey_robots=False) as client:
        assert [content(client.download(website.url(path))) for path in ("/a", "/b")] == [b"/a", b"/b"]


@pytest.mark.parametrize("end", [Answer(status=403), raw(b"")])
def test_a_failure_after_a_redirect_names_it_without_its_query(website, end):
    website["/login?key=s3cret"] = end
    cause = answer_of(website, redirect("/login?key=s3cret")).cause
    assert cause.startswith(f"it redirects to {website.url('/login')}: ")


def test_a_fresh_start_takes_a_new_connection_and_bypasses_caches(website):
    ports = []
    website["/a.xml"] = lambda handler: ports.append(handler.client_address[1]) or "list"
    with client_for(website.origin) as client:
        content(client.download(website.url("/a.xml")))
        client.start_afresh()
        content(client.download(website.url("/a.xml")))
    assert ports[0] != ports[1]
    assert [hit.headers["Cache-Control"] for hit in website.hits] == [None, None, "no-cache", "no-cache"]


def test_nothing_is_sent_on_a_connection_that_the_guard_did_not_make(website, monkeypatch):
    monkeypatch.delattr(connections._GuardedConnection, "_new_conn")
    with pytest.raises(SitemonError, match="urllib3"):
        answer_of(website, "list")
    assert not website.hits


def test_an_answer_that_came_past_the_guard_is_refused(website, monkeypatch):
    monkeypatch.setattr(connections, "_guard", lambda manager: None)
    with pytest.raises(SitemonError, match="urllib3"):
        answer_of(website, "list")
