import gzip
from dataclasses import replace

import pytest

from sitemon.model.visit import Visit
from tests.fetch.clients import OK, SHORT, endless, raw
from tests.support.website import Answer, page, redirect
from tests.visiting.visits import visit, visit_all

HTML = OK + b"Content-Type: text/html\r\n\r\n"
READ = Visit(200, text_length=0, schema=(), analytics=(), hreflang=())
SOUND = replace(READ, is_html=True, title="Page", text=("Text",), text_length=4)
CHALLENGE = '<title>Just a moment...</title><meta name="robots" content="noindex">'


def with_header(name, value, answer=None):
    answer = answer or page()
    answer.headers[name] = value
    return answer


def refresh(content):
    return page(f'<meta http-equiv="refresh" content="{content}"><meta name="robots" content="noindex">')


@pytest.mark.parametrize(
    ("route", "found"),
    [
        (page(), SOUND),
        (page(status=404), Visit(404)),
        (page(status=410), Visit(410)),
        (page(status=500), Visit(500)),
        (page(status=403), Visit(403)),
        (page(status=400), Visit(400)),
        (page(status=451), Visit(451)),
        (page(status=408), Visit(408, inconclusive="HTTP 408")),
        (page(status=503), Visit(503, inconclusive="HTTP 503")),
        (page(status=508), Visit(508, inconclusive="HTTP 508")),
        (page(status=429), Visit(429, inconclusive="HTTP 429")),
        (page(status=202), Visit(202, inconclusive="HTTP 202")),
        (Answer(status=304), Visit(304, inconclusive="HTTP 304")),
        (page(CHALLENGE), Visit(200, inconclusive="a challenge page")),
        (page(CHALLENGE, 403), Visit(403, inconclusive="a challenge page")),
        (page(CHALLENGE, 405), Visit(405, inconclusive="a challenge page")),
        (page("<title>Maintenance</title>", 500), Visit(500, inconclusive="a maintenance page")),
        (with_header("cf-mitigated", "challenge"), Visit(200, inconclusive="a challenge page")),
        (raw(OK + b"Content-Length: 99\r\n\r\n<title>"), Visit(inconclusive="the answer was cut off")),
        (raw(HTML + b"<head></head><body>Half"), Visit(inconclusive="the answer was cut off")),
        (redirect("/a"), Visit(hops=(301,), loops=True)),
        (page('<link rel="canonical" href="javascript:alert(1)"><title>Page</title>'), SOUND),
        (endless(OK + b"Content-Type: application/pdf\r\n\r\n"), READ),
    ],
)
def test_an_answer_gives_the_visit_and_only_a_5xx_is_tried_again(website, route, found):
    assert visit(website, route, retries=2) == found
    assert len(website.hits_on("/a")) == (2 if found.status in (500, 503, 508) else 1)


@pytest.mark.parametrize(
    ("header", "counts"),
    [
        ("NoIndex", True),
        ("nofollow, none", True),
        ("googlebot: noindex", True),
        ("otherbot: nofollow, googlebot: nosnippet, noindex", True),
        ("unavailable_after: Friday, 25 Jun 2100 15:00:00 GMT, noindex", True),
        ("otherbot: nofollow, noindex", False),
        ("max-image-preview: none", False),
        ("googlebot: max-image-preview: none", False),
    ],
)
def test_a_noindex_header_counts_unless_it_is_for_another_crawler(website, header, counts):
    noindex = visit(website, with_header("X-Robots-Tag", header)).noindex
    assert noindex == ("X-Robots-Tag header" if counts else None)


@pytest.mark.parametrize(
    ("date", "has_passed"),
    [
        ("25 Jun 2010 15:00:00 GMT", True),
        ("Friday, 25-Jun-10 15:00:00 PST", True),
        ("1 Mar 2026", True),
        ("2026-03-02T08:30:00+01:00", True),
        ("2026-03-02T08:30:00Z", False),
        ("2026-03-02", False),
        ("Mon, 02 Mar 2026 02:00:00 PST", False),
        ("June 25, 2099", False),
        ("never", False),
    ],
)
def test_a_page_is_noindex_after_its_last_day(website, clock, date, has_passed):
    website["/a"] = with_header("X-Robots-Tag", f"nosnippet, unavailable_after: {date}")
    website["/b"] = page(f'<meta name="googlebot" content="unavailable_after: {date}">')
    found = visit_all(website, ["/a", "/b"], clock)[0].values()
    assert [one.noindex for one in found] == ["unavailable_after date" if has_passed else None] * 2


def test_a_304_does_not_hide_that_the_last_day_has_passed(website, clock):
    website.sends_etags = True
    website["/a"] = page('<meta name="robots" content="unavailable_after: 2026-03-02">')
    known = visit_all(website, ["/a"], clock)[0]["/a"]
    clock.advance(days=1)
    later = visit_all(website, ["/a"], clock, known={website.url("/a"): known})[0]["/a"]
    assert (known.noindex, later.noindex, later.links) == (None, "unavailable_after date", None)


def test_a_visit_asks_for_html(website):
    def picky(handler):
        return page(status=200 if handler.headers["Accept"].startswith("text/html") else 404)

    assert visit(website, picky) == SOUND


def test_a_refresh_header_is_a_redirect_unless_it_reloads(website):
    website["/b"] = page()
    assert visit(website, with_header("Refresh", "0; url=/b")).hops == (301,)
    assert visit(website, with_header("Refresh", "60; url=")) == SOUND
    assert visit(website, with_header("Refresh", "60", refresh("3;url=/b"))).hops == (302,)


def test_an_agent_holds_for_its_own_header_line_only(website):
    sent = OK + b"X-Robots-Tag: otherbot: nofollow\r\nX-Robots-Tag: noindex\r\n\r\n"
    assert visit(website, raw(sent)).robots == "noindex"


def test_directives_of_tags_and_headers_are_joined(website):
    answer = with_header("X-Robots-Tag", "nosnippet", page('<meta name="robots" content="NOINDEX,follow">'))
    found = visit(website, answer)
    assert (found.noindex, found.robots) == ("meta tag", "follow, noindex, nosnippet")


@pytest.mark.parametrize(
    "route",
    [
        page('<link rel="canonical" href="/b#top">'),
        with_header("Link", '</style.css>; rel=preload, </b>; rel="canonical"'),
        with_header("Link", '</c>; rel=canonical; hreflang=de, </b>; title="a=b"; REL="canonical"'),
        with_header("Link", "</b>; rel=canonical", page('<link rel="canonical" href="/a">')),
    ],
)
def test_the_canonical_comes_from_the_head_or_a_header(website, route):
    assert visit(website, route).canonical == website.url("/b")


def test_hreflang_comes_from_the_head_and_from_headers(website):
    answer = page('<link rel="alternate" hreflang="en-GB" href="/a">')
    found = visit(website, with_header("Link", '</de/a>; rel="alternate"; hreflang=de', answer))
    assert found.hreflang == (("de", website.url("/de/a")), ("en-gb", website.url("/a")))


def test_links_are_known_only_if_the_page_was_read(website):
    website.sends_etags = True
    markup = '<script src="/app.js"></script><a href="/b">B</a>'
    read = visit(website, page(markup))
    assert (read.links, read.assets) == ((website.url("/b"),), (website.url("/app.js"),))
    assert visit(website, page(markup), read).links is None


def test_each_redirect_is_kept_and_a_refresh_is_one(website):
    website["/b"], website["/c"], website["/d"] = (
        refresh("0;url=/c"),
        refresh("5; URL='d'"),
        redirect("/e", 308),
    )
    found = visit(website, redirect("/b", 307))
    assert found == replace(SOUND, hops=(307, 301, 302, 308), target=website.url("/e"))


def test_refreshes_can_loop(website):
    website["/b"] = refresh("0;url=/a")
    assert visit(website, refresh("0;url=/b")) == Visit(hops=(301, 301), loops=True)


@pytest.mark.parametrize("content", ["30", "30;url=/a#top"])
def test_a_page_that_reloads_itself_does_not_redirect(website, content):
    found = visit(website, refresh(content))
    assert (found.status, found.hops, found.loops) == (200, (), False)


def test_a_cookie_round_trip_is_no_redirect(website):
    bounce = Answer(status=302, headers={"Location": "/a", "Set-Cookie": "seen=1"})
    assert visit(website, lambda handler: page() if handler.headers["Cookie"] else bounce) == SOUND


def test_pages_that_may_not_be_fetched_are_not(website, new_website):
    inside = new_website()
    blocked, private = website.url("/blocked"), inside.url("/admin")
    website.robots(rules="Disallow: /blocked")
    website["/a"], website["/b"], website["/c"] = (
        redirect(blocked),
        redirect(private),
        refresh(f"0;{private}"),
    )
    wanted = {
        "/blocked": Visit(inconclusive="robots.txt blocks it", blocked=True),
        private: Visit(inconclusive="a private or local address"),
        "/a": Visit(hops=(301,), target=blocked, inconclusive="robots.txt blocks it"),
        "/b": Visit(hops=(301,), target=private, inconclusive="a private or local address"),
        "/c": Visit(hops=(301,), target=private, inconclusive="a private or local address"),
    }
    assert visit_all(website, wanted)[0] == wanted
    assert not inside.hits and not website.hits_on("/blocked")


def test_an_unreachable_robots_txt_is_no_rule(website):
    website["/robots.txt"] = Answer(status=503)
    found = visit(website, page(), retries=2)
    assert "robots.txt could not be read" in found.inconclusive and not found.blocked
    assert len(website.hits) == 1


@pytest.mark.parametrize(
    "route",
    [
        pytest.param(endless(HTML + b"<title>Page</title>", b" " * 9999, 0), id="a page without end"),
        pytest.param(page(f"<style>{' ' * 800_000}</style><title>Page</title>"), id="a big head"),
        pytest.param(
            raw(HTML + gzip.compress(b"<title>Page</title>") + gzip.compress(b" " * 10**6) * 300), id="a bomb"
        ),
    ],
)
def test_only_the_start_of_a_huge_page_is_read(website, route):
    assert visit(website, route).title == "Page"


def test_the_charset_of_the_header_is_used(website):
    headers = {"Content-Type": "text/html; charset=KOI8-R"}
    assert visit(website, Answer("<title>Цена</title>".encode("koi8-r"), headers=headers)).title == "Цена"


def test_a_page_that_passes_the_timeout_is_inconclusive(website):
    assert "timeout" in visit(website, endless(HTML), timeout=SHORT, obey_robots=False).inconclusive


def test_an_unchanged_page_costs_one_empty_answer(website):
    website.sends_etags = True
    known = replace(visit(website, page()), title="As it was stored")
    website.hits.clear()
    assert visit(website, page(), known, obey_robots=False) == known
    assert len(website.hits) == 1


def test_a_header_is_seen_to_come_and_go_although_the_body_stays(website):
    website.sends_etags = True
    sound = visit(website, page())
    blocked = visit(website, with_header("X-Robots-Tag", "noindex"), sound)
    assert website.hits_on("/a")[-1].headers["If-None-Match"]
    assert (blocked.noindex, blocked.title) == ("X-Robots-Tag header", "Page")
    assert visit(website, page(), blocked) == sound


def test_a_304_from_the_target_of_a_new_redirect_does_not_hide_the_redirect(website):
    website.sends_etags = True
    found = visit(website, redirect("/b"), visit(website, page()))
    assert found == replace(SOUND, hops=(301,), target=website.url("/b"))
