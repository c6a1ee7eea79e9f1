import gzip
from datetime import timedelta

import pytest

from sitemon.fetch import limits
from sitemon.model.change import Probe, Verdict
from sitemon.visits.fetch import probe_pages
from tests.fetch.clients import OK, SHORT, client_for, endless, raw
from tests.support.website import Answer, page, paths, redirect

HTML = OK + b"Content-Type: text/html\r\n\r\n"
LIVE = Probe(Verdict.LIVE, title="Page")


def probe(website, route, **settings):
    website["/a"] = route
    with client_for(website.origin, **settings) as client:
        return probe_pages(client, [website.url("/a")], budget=None)[website.url("/a")]


def with_header(name, value):
    answer = page()
    answer.headers[name] = value
    return answer


@pytest.mark.parametrize(
    ("route", "found"),
    [
        (page(), LIVE),
        (page(status=404), Probe(Verdict.GONE)),
        (page(status=410), Probe(Verdict.GONE)),
        (page(status=403), Probe(Verdict.ERROR)),
        (page(status=503), Probe(Verdict.ERROR)),
        (raw(b""), Probe(Verdict.ERROR)),
        (redirect("/a"), Probe(Verdict.ERROR)),
        (redirect("javascript:alert(1)"), Probe(Verdict.ERROR)),
        (page('<meta name="robots" content="noindex">'), Probe(Verdict.NOINDEX)),
        (page('<link rel="canonical" href="/%61#top">'), Probe(Verdict.LIVE)),
        (page('<link rel="canonical" href="javascript:alert(1)">'), Probe(Verdict.LIVE)),
        (Answer(""), Probe(Verdict.LIVE)),
    ],
)
def test_one_try_gives_the_verdict(website, route, found):
    assert probe(website, route, retries=2, obey_robots=False) == found
    assert len(website.hits) == 1


@pytest.mark.parametrize(
    ("header", "verdict"),
    [
        ("NoIndex", Verdict.NOINDEX),
        ("nofollow, none", Verdict.NOINDEX),
        ("googlebot: noindex", Verdict.NOINDEX),
        ("otherbot: nofollow, googlebot: nosnippet, noindex", Verdict.NOINDEX),
        ("unavailable_after: Friday, 25 Jun 2100 15:00:00 GMT, noindex", Verdict.NOINDEX),
        ("otherbot: nofollow, noindex", Verdict.LIVE),
        ("max-image-preview: none", Verdict.LIVE),
        ("googlebot: max-image-preview: none", Verdict.LIVE),
    ],
)
def test_a_noindex_header_counts_unless_it_is_for_another_crawler(website, header, verdict):
    assert probe(website, with_header("X-Robots-Tag", header)).verdict is verdict


def test_an_agent_holds_for_its_own_header_line_only(website):
    sent = OK + b"X-Robots-Tag: otherbot: nofollow\r\nX-Robots-Tag: noindex\r\n\r\n"
    assert probe(website, raw(sent)).verdict is Verdict.NOINDEX


@pytest.mark.parametrize(
    "route",
    [
        page('<title>Page</title><link rel="canonical" href="/b">'),
        with_header("Link", '</style.css>; rel=preload, </b>; rel="canonical"'),
    ],
)
def test_a_canonical_address_is_the_target(website, route):
    assert probe(website, route) == Probe(Verdict.CANONICALISED, website.url("/b"), "Page")


@pytest.mark.parametrize(
    ("end", "verdict", "title"),
    [
        (page("<title>End</title>"), Verdict.REDIRECTED, "End"),
        (page(status=404), Verdict.GONE, None),
        (page(status=503), Verdict.REDIRECTED, None),
    ],
)
def test_a_redirect_is_followed_to_its_end(website, end, verdict, title):
    website["/b"], website["/c"] = redirect("/c"), end
    assert probe(website, redirect("/b")) == Probe(verdict, website.url("/c"), title)


def test_a_redirect_back_to_the_page_itself_is_none(website):
    bounce = Answer(status=302, headers={"Location": "/a", "Set-Cookie": "seen=1"})
    assert probe(website, lambda handler: page() if handler.headers["Cookie"] else bounce) == LIVE


def test_pages_that_may_not_be_fetched_are_not(website, new_website):
    inside = new_website()
    barred, private = website.url("/barred"), inside.url("/admin")
    website.robots(rules="Disallow: /barred")
    website["/a"], website["/b"] = redirect(barred), redirect(private)
    wanted = {
        barred: Probe(Verdict.BLOCKED),
        private: Probe(Verdict.ERROR),
        "no address": Probe(Verdict.ERROR),
        website.url("/a"): Probe(Verdict.REDIRECTED, barred),
        website.url("/b"): Probe(Verdict.REDIRECTED, private),
    }
    with client_for(website.origin) as client:
        assert probe_pages(client, list(wanted), budget=None) == wanted
    assert not inside.hits and not website.hits_on("/barred")


def test_an_unreachable_robots_txt_is_an_error_and_no_rule(website):
    website["/robots.txt"] = Answer(status=503)
    assert probe(website, page(), retries=2) == Probe(Verdict.ERROR)
    assert len(website.hits) == 1


@pytest.mark.parametrize(
    "route",
    [
        pytest.param(endless(HTML + b"<head><title>Page</title></head>"), id="a body that drips"),
        pytest.param(endless(HTML + b"<title>Page</title>", b" " * 9999, 0), id="a head without end"),
        pytest.param(page(f"<style>{' ' * 800_000}</style><title>Page</title>"), id="a big head"),
        pytest.param(
            raw(HTML + gzip.compress(b"<title>Page</title>") + gzip.compress(b" " * 10**6) * 300), id="a bomb"
        ),
    ],
)
def test_only_the_start_of_a_page_is_read(website, route):
    assert probe(website, route) == LIVE


def test_a_body_that_is_no_html_is_not_read(website):
    assert probe(website, endless(OK + b"Content-Type: application/pdf\r\n\r\n")) == Probe(Verdict.LIVE)


def test_a_title_is_read_in_the_charset_of_the_header_and_holds_no_control_characters(website):
    answer = Answer(
        "<title>Цена\x1b[2J</title>".encode("koi8-r"), headers={"Content-Type": "text/html; charset=KOI8-R"}
    )
    title = probe(website, answer).title
    assert title.startswith("Цена") and title.isprintable()


def test_results_are_keyed_and_ordered_as_given_and_each_is_counted(website):
    urls = [website.url(path).replace("http", "HTTP") + "#top" for path in paths("a", 12)]
    counted = []
    with client_for(website.origin) as client:
        found = probe_pages(client, urls, budget=None, progress=lambda: counted.append(1))
        assert probe_pages(client, [], budget=None) == {}
    assert (list(found.items()), len(counted)) == ([(url, LIVE) for url in urls], 12)


def test_a_page_that_passes_the_timeout_is_an_error(website):
    assert probe(website, endless(HTML), timeout=SHORT, obey_robots=False) == Probe(Verdict.ERROR)


def test_the_budget_cuts_a_dripping_page_short_without_blaming_it(website):
    website["/slow"] = endless(HTML)
    with client_for(website.origin) as client:
        found = probe_pages(client, [website.url("/slow"), website.url("/a")], budget=timedelta(seconds=1))
    assert found == {website.url("/a"): LIVE}


def test_the_budget_covers_robots_txt_and_leaves_it_unjudged(website):
    website["/robots.txt"] = endless(OK + b"\r\n")
    with client_for(website.origin) as client:
        assert probe_pages(client, [website.url("/a"), website.url("/b")], budget=SHORT) == {}
        website["/robots.txt"] = ""
        assert client.robots(website.origin).failure is None


def test_the_budget_goes_to_the_first_pages_under_a_long_crawl_delay(website, clock, monkeypatch):
    monkeypatch.setattr(limits, "_paces", {})
    website.robots(rules="Crawl-delay: 25")
    urls = [website.url(path) for path in paths("a", 50)]
    with client_for(website.origin, clock) as client:
        client.robots(website.origin)
        found = probe_pages(client, urls, budget=timedelta(seconds=60))
    assert (list(found), clock.slept) == (urls[:3], [25, 25])


def test_an_error_in_the_callers_code_stops_the_visits(website):
    def interrupt():
        raise KeyboardInterrupt

    with client_for(website.origin) as client, pytest.raises(KeyboardInterrupt):
        probe_pages(client, [website.url(path) for path in paths("a", 50)], budget=None, progress=interrupt)
    assert len(website.hits) <= 5
