import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitemon.fetch.client import RobotsFile
from sitemon.model.file import Failure
from sitemon.parse.robots import MAX_ROBOTS_BYTES
from tests.fetch.clients import OK, client_for, content, endless, raw
from tests.support.website import Answer, one_after_another, page, redirect

RULES = "User-agent: *\nDisallow: /private\n"
UNREACHABLE = [Answer(status=503), Answer(status=429), raw(b""), raw(OK + b"Content-Length: 99\r\n\r\nUser")]


def test_a_blocked_file_is_not_asked_for_and_its_cause_says_what_to_do(website):
    website["/robots.txt"], website["/a.xml"] = RULES, redirect("/private")
    with client_for(website.origin) as client:
        for path in ("/private", "/a.xml"):
            got = client.download(website.url(path))
            assert "robots.txt blocks it" in got.cause and "obey_robots" in got.cause
    assert not website.hits_on("/private")


@pytest.mark.parametrize(("exempt", "obey"), [(True, True), (False, False)])
def test_an_exempt_request_and_its_redirects_need_no_robots_txt(website, exempt, obey):
    website["/robots.txt"], website["/a.xml"], website["/private"] = RULES, redirect("/private"), "list"
    with client_for(website.origin, obey_robots=obey) as client:
        assert content(client.download(website.url("/a.xml"), exempt=exempt)) == b"list"
    assert not website.hits_on("/robots.txt")


def test_each_hop_answers_to_the_robots_txt_of_its_own_origin(website, new_website):
    cdn = new_website()
    website["/private"], cdn["/robots.txt"] = redirect(cdn.url("/private")), RULES
    with client_for(website.origin, sitemaps=(cdn.url("/typed.xml"),)) as client:
        assert f"{cdn.origin}/robots.txt blocks it" in client.download(website.url("/private")).cause
        assert client.fetched_robots() == {website.origin: "", cdn.origin: RULES}


def test_many_threads_share_one_read(website):
    with client_for(website.origin) as client, ThreadPoolExecutor(8) as pool:
        list(map(content, pool.map(client.download, [website.url("/a")] * 8)))
    assert len(website.hits_on("/robots.txt")) == 1


def test_the_url_is_the_final_one(website):
    website["/robots.txt"], website["/en/robots.txt"] = (
        redirect("/en/robots.txt"),
        gzip.compress(RULES.encode(), mtime=0),
    )
    with client_for(website.origin) as client:
        assert client.robots(website.origin) == RobotsFile(website.url("/en/robots.txt"), RULES, None)


@pytest.mark.parametrize(
    "route", [Answer(RULES, 403), Answer(RULES, 404), "", page(), redirect("/robots.txt")]
)
def test_having_no_robots_txt_means_no_rules_and_is_no_failure(website, route):
    website["/robots.txt"] = route
    with client_for(website.origin, stored_robots={website.origin: RULES}) as client:
        assert client.robots(website.origin) == RobotsFile(website.url("/robots.txt"), "", None)
        assert content(client.download(website.url("/private")))


@pytest.mark.parametrize("route", UNREACHABLE)
def test_the_stored_copy_applies_while_it_is_unreachable(website, route):
    website["/robots.txt"] = route
    with client_for(website.origin, stored_robots={website.origin: RULES}) as client:
        robots = client.robots(website.origin)
        assert robots.failure and robots.text == RULES
        assert content(client.download(website.url("/public")))
        assert "blocks it" in client.download(website.url("/private")).cause
        assert client.fetched_robots() == {}


def test_without_a_stored_copy_only_exempt_files_are_fetched(website):
    website["/robots.txt"] = Answer(status=503)
    with client_for(website.origin, retries=2) as client:
        got = client.download(website.url("/a"))
        assert got == Failure(f"{website.origin}/robots.txt could not be read: HTTP 503")
        assert client.robots(website.origin).text is None
        assert content(client.download(website.url("/typed"), exempt=True))
    assert [hit.path for hit in website.hits] == ["/robots.txt"] * 3 + ["/typed"]


def test_after_forgetting_it_is_read_afresh_with_the_last_read_as_the_stored_copy(website):
    website["/robots.txt"] = one_after_another(RULES, Answer(status=500))
    with client_for(website.origin, stored_robots={website.origin: "older"}) as client:
        client.robots(website.origin)
        client.start_afresh()
        robots = client.robots(website.origin)
        assert (robots.text, robots.failure) == (RULES, Failure("HTTP 500", 500))
        assert client.fetched_robots() == {website.origin: RULES}


def test_an_endless_robots_txt_is_cut_at_a_line_end(website):
    line = "Disallow: /a-folder-of-no-interest\n"
    website["/robots.txt"] = endless(OK + b"\r\n" + RULES.encode(), line.encode() * 1000, pause=0)
    with client_for(website.origin) as client:
        text = client.robots(website.origin).text
    assert text.startswith(RULES) and text.endswith(line)
    assert MAX_ROBOTS_BYTES - len(line) < len(text) <= MAX_ROBOTS_BYTES
