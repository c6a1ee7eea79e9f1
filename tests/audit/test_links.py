"""What the audit makes of the pages' own markup, with and without a crawl."""

import io
import json
import signal
import threading
from datetime import UTC

import pytest

from sitemon import Sitemon
from sitemon.audit.report import write_audits
from sitemon.report.crawl import why_no_orphans
from tests.support.website import Answer, one_after_another, paths, redirect

CSS = Answer("body {}", headers={"Content-Type": "text/css"})
NOINDEX = '<meta name="robots" content="noindex">'


def html(title, links=(), head="", description="About it", h1="Heading"):
    anchors = "".join(f'<a href="{link}">More</a>' for link in links)
    tags = f'<title>{title}</title><meta name="description" content="{description}">{head}'
    return f"<html><head>{tags}</head><body><h1>{h1}</h1><p>All about {title}</p>{anchors}</body></html>"


def serve(website, links, head=""):
    website.routes |= {path: html(path, targets, head) for path, targets in links.items()}


def stylesheet(path):
    return f'<link rel="stylesheet" href="{path}">'


def languages(**urls):
    return "".join(f'<link rel="alternate" hreflang="{code}" href="{url}">' for code, url in urls.items())


def written(audit, format="text"):
    out = io.StringIO()
    write_audits([audit.last], format, out, UTC)
    return out.getvalue() if format != "text" else " ".join(out.getvalue().split())


def requested(website):
    return [hit.path for hit in website.hits]


@pytest.fixture(autouse=True)
def _only_what_a_test_serves(website):
    website.fallback = Answer(status=404)


@pytest.fixture(params=["sample", "crawl"])
def either(request, audit):
    return audit.crawl if request.param == "crawl" else lambda **settings: audit(probe="all", **settings)


def test_links_are_grouped_by_target_with_the_most_linked_first(either, audit, website):
    listed = ["/", *paths("p", 4)]
    website.deploy(a=listed)
    serve(website, {path: [*listed, "/typo"] for path in listed})
    serve(website, {"/": [*listed, "/typo", "/a-loop", "/down", "/old", "/busy", "/moved", "/login"]})
    website["/a-loop"], website["/old"] = redirect("/a-loop"), redirect("/nowhere")
    website["/down"], website["/busy"] = Answer(status=500), Answer(status=503)
    website["/moved"], website["/login"] = redirect("/"), Answer(status=403)
    assert either().keys() == {"broken-link"}
    assert audit.examples("broken-link") == [
        ("/typo", "HTTP 404. 5 pages link to it: /, /p/page-0, /p/page-1 and 2 more"),
        ("/a-loop", "a redirect loop. 1 page links to it: /"),
        ("/down", "HTTP 500. 1 page links to it: /"),
        ("/old", "HTTP 404. 1 page links to it: /"),
    ]
    assert "(4 URLs, `broken-link`)" in written(audit)
    assert "1 request for a link or an asset proved nothing. For example /busy: HTTP 503." in written(audit)
    rows = [row.split(",") for row in written(audit, "csv").splitlines() if "/typo" in row]
    assert [row[-1] for row in rows] == [*map(website.url, listed)]


def test_an_asset_is_requested_once_and_broken_if_a_page_comes_in_its_place(either, audit, website):
    website.deploy(a=["/", "/p"])
    head = "".join(map(stylesheet, ["/site.css?v=2", "/gone.css", "/p"])) + '<script src="/app.js"></script>'
    serve(website, {"/": ["/p"], "/p": ["/"]}, head)
    website["/site.css?v=2"], website["/app.js"] = CSS, html("Shop")
    assert either() == {
        "broken-asset": {"/gone.css": "HTTP 404", "/app.js": "a not-found page sent with 200"}
    }
    assert audit.examples("broken-asset")[1] == ("/gone.css", "HTTP 404. 2 pages load it: /, /p")
    assert len(website.hits_on("/site.css?v=2")) == 1


def test_a_link_to_a_dead_listed_page_is_broken_and_one_bad_moment_breaks_none(either, website):
    website.deploy(a=["/", "/gone"])
    serve(website, {"/": ["/gone", "/blip"]})
    website["/blip"] = one_after_another(Answer(status=500), Answer(status=500), html("Blip", head=NOINDEX))
    assert either() == {"page-gone": {"/gone": "HTTP 404"}, "broken-link": {"/gone": "HTTP 404"}}


def test_barred_links_are_not_requested(either, website, new_website):
    other = new_website()
    barred = ["/cart?add=7", "/logout", "/private/x", "/tag/red", other.url("/x"), '/vote" rel="nofollow']
    website.deploy(a=["/"])
    website.robots("/index.xml", rules="Disallow: /private")
    serve(website, {"/": barred}, stylesheet(other.url("/x.css")))
    assert either(ignore=("/tag/*",)) == {}
    assert not other.hits and not {*barred, "/vote"}.intersection(requested(website))


def test_a_link_gets_the_headers_and_its_redirect_meets_the_address_guard(
    either, audit, website, new_website
):
    other = new_website()
    website.deploy(a=["/"])
    serve(website, {"/": ["/out"]})
    website["/out"] = redirect(other.url("/x"))
    assert either(headers={"X-Token": "secret"}) == {}
    assert website.hits_on("/out")[0].headers["X-Token"] == "secret"
    assert not other.hits and "/out: a private or local address" in written(audit)


def test_a_competitor_is_not_crawled_and_its_links_are_left_alone(either, audit, website):
    website.deploy(a=["/"])
    serve(website, {"/": ["/typo"]}, stylesheet("/gone.css"))
    assert either(role="competitor") == {} and "A competitor is not crawled" in written(audit)
    assert not {"/typo", "/gone.css"}.intersection(requested(website))


def test_a_sample_requests_the_most_linked_and_those_that_are_asked_for(audit, website):
    website.deploy(a=["/", "/p"])
    serve(website, {"/": [*paths("x", 50), "/menu-1", "/menu-2"], "/p": ["/menu-1", "/menu-2"]})
    found = audit(probe=2, also=[website.url("/x/page-9"), website.url("/never-linked")])
    assert found["broken-link"].keys() == {"/menu-1", "/menu-2", "/x/page-9"}
    assert "Also requested 3 unlisted URLs" in written(audit) and "Only the most used" in written(audit)


def test_tags_are_judged_on_pages_that_can_be_indexed(either, website):
    pages = {
        "/bare": html("Bare", description="", h1=""),
        "/schema": html("Schema", head='<script type="application/ld+json">{"@type": </script>'),
        "/hidden": html("Hidden", head=NOINDEX, description="", h1=""),
    }
    website.routes |= pages | {"/": html("Home", pages)}
    website.deploy(a=["/", *pages])
    assert either(skip=["page-noindex"]) == {
        "invalid-schema": {"/schema": ""},
        "missing-description": {"/bare": ""},
        "missing-h1": {"/bare": ""},
    }


@pytest.mark.parametrize(
    ("en", "de", "found"),
    [
        ({"en": "/en", "de": "/de"}, {"en": "/en", "de": "/de"}, {}),
        ({"en": "/en", "de": "/de", "fr": "/unvisited"}, {"en": "/en", "de": "/de"}, {}),
        ({"de": "/de"}, {"en": "/en", "de": "/de"}, {"hreflang-no-self": {"/en"}}),
        ({"en-UK": "/en", "de": "/de"}, {"en": "/en", "de": "/de"}, {"hreflang-invalid": {"/en"}}),
        ({"en": "/en", "de": "/de"}, {}, {"hreflang-no-return": {"/en"}, "duplicate-title": {"/en", "/de"}}),
    ],
)
def test_the_pages_own_language_links_are_judged(audit, website, en, de, found):
    website.deploy(a=["/en", "/de"])
    website["/en"], website["/de"] = html("Tents", head=languages(**en)), html("Tents", head=languages(**de))
    assert {code: {*cases} for code, cases in audit(probe="all").items()} == found


def test_language_links_of_the_sitemap_and_the_page_count_together_and_once(audit, website):
    def entry(path, **urls):
        links = languages(**{code: website.url(url) for code, url in urls.items()})
        return {"loc": path, "raw": links.replace("<link", "<xhtml:link").replace(">", "/>")}

    both = {"en": "/en", "de": "/de", "xx": "/en"}
    website.deploy(a=[entry("/en", **both), entry("/de", en="/en", de="/de")])
    website["/en"], website["/de"] = html("Tents", head=languages(**both)), html("Tents")
    audit(probe="all")
    assert [(one.rule.code, one.count) for one in audit.last.findings] == [("hreflang-invalid", 1)]


def test_a_crawl_holds_the_sitemap_against_the_links(audit, website):
    website.deploy(a=["/", "/deep", "/lonely", "/behind-lonely", "/original"])
    serve(website, {"/": ["/fresh", "/hidden", "/copy", "/?page=2", "/old", "/guide.pdf"], "/fresh": []})
    serve(website, {"/deep": [], "/original": [], "/new": [], "/behind-lonely": [], "/unreached": []})
    serve(website, {"/lonely": ["/behind-lonely", "/unreached", "/typo"]})
    website["/?page=2"], website["/old"] = html("/", ["/deep#top"]), redirect("/new")
    website["/hidden"] = html("Hidden", head=NOINDEX)
    website["/copy"] = html("Copy", head='<link rel="canonical" href="/original">')
    website["/guide.pdf"] = Answer("%PDF", headers={"Content-Type": "application/pdf"})
    assert audit.crawl() == {
        "broken-link": {"/typo": "HTTP 404"},
        "orphan": {"/lonely": "", "/behind-lonely": ""},
        "not-in-sitemap": {"/fresh": "reached from /", "/new": "reached from /old"},
    }
    assert "Crawled 14 URLs, and visited 5 of 5 listed pages." in written(audit)
    assert audit.last.is_complete and audit.last.crawl.judged_orphans


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"/hub": Answer(status=503)}, "The links of 1 page could not be read"),
        ({"/hub": Answer(status=500)}, "The links of 1 page could not be read"),
        ({"/": html("Home")}, "lead to next to no page"),
        (
            {"/hub": html("Hub", [*(f"/?q={n}" for n in range(100_000)), "/p"])},
            "only its first links were followed",
        ),
    ],
    ids=["busy", "failing", "no links", "too many links"],
)
def test_no_orphan_is_judged_while_links_are_unknown(audit, website, changed, reason):
    website.deploy(a=["/", "/hub", "/p"])
    serve(website, {"/": ["/hub"], "/hub": ["/p"], "/p": []})
    website.routes |= changed
    assert "orphan" not in audit.crawl() and not audit.last.crawl.judged_orphans
    assert "orphans were not judged" in written(audit) and reason in written(audit)


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"/hub": Answer(status=500)},
        {"/hub": Answer(status=404)},
        {"/hub": redirect("/p")},
        {"/": html("Home")},
    ],
    ids=["healthy", "failing", "gone", "redirected", "no links"],
)
def test_the_audit_s_crawl_agrees_with_the_stored_one(audit, sitemon, website, clock, changed):
    website.deploy(a=["/", "/hub", "/p", "/lonely"])
    serve(website, {"/": ["/hub", "/fresh", "/cart?add=1"], "/hub": ["/p", "/?page=2"], "/?page=2": []})
    serve(website, {"/p": [], "/fresh": [], "/lonely": ["/unreached"], "/unreached": []})
    website.routes |= changed
    sitemon.watch(website)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        crawl, problems = app.crawl("shop").crawl, [*app.problems("shop")]
    found = audit.crawl()
    for code in ("orphan", "not-in-sitemap"):
        stored = {problem.url for problem in problems if code in (problem.kind, *problem.also)}
        assert {*map(website.url, found.get(code, ()))} == stored
    assert audit.last.crawl.judged_orphans == crawl.judged_orphans
    assert crawl.judged_orphans or why_no_orphans(crawl) in audit.last.caveats


def test_no_page_is_missing_from_the_sitemap_while_one_is_unread(audit, website):
    website.deploy(a=["/"], b=["/p"])
    website["/b.xml"] = Answer(status=500)
    serve(website, {"/": ["/p"], "/p": []})
    assert audit.crawl().keys() == {"unreadable"} and "`not-in-sitemap` was not judged" in written(audit)


def test_endless_urls_end_at_the_limit_and_leave_room_for_the_listed_pages(audit, website):
    listed = ["/", *paths("p", 9)]
    website.deploy(a=listed)
    serve(website, dict.fromkeys(listed, ("/day/1",)))
    serve(website, {f"/day/{n}": [f"/day/{n + 1}"] for n in range(100)})
    assert "orphan" not in audit.crawl(crawl_limit=30)
    assert {*listed, "/day/20"} <= {*requested(website)} and not website.hits_on("/day/21")
    assert "stopped at its limit of 30 URLs" in written(audit)


def test_a_sitemap_beyond_the_limit_still_has_its_links_requested(audit, website):
    listed = ["/", *paths("p", 60)]
    website.deploy(a=listed)
    serve(website, dict.fromkeys(listed, ("/typo",)))
    assert audit.crawl(crawl_limit=20).keys() == {"broken-link"} and audit.last.crawl.urls == 20
    assert audit.examples("broken-link")[0][1].startswith("HTTP 404. 19 visited pages link to it")


@pytest.mark.parametrize(
    ("settings", "rules", "seconds"), [({}, "", 4), ({"rate": 2}, "", 10), ({}, "Crawl-delay: 3", 60)]
)
def test_a_crawl_keeps_its_pace(audit, website, clock, settings, rules, seconds):
    website.robots(rules=rules)
    serve(website, {"/": paths("p", 20), **dict.fromkeys(paths("p", 20), ())})
    audit.crawl(**settings)
    assert audit.last.crawl.pages == 21 and sum(clock.slept) >= seconds - 0.01


def test_a_crawl_stays_in_the_folder_and_counts_its_progress(audit, website):
    serve(website, {"/shop/": ["/shop/a", "/blog"], "/shop/a": []})
    steps = []
    assert audit.crawl(at="/shop/", progress=lambda *step: steps.append(step)).keys() == {"not-in-sitemap"}
    assert steps[-2:] == [("crawling", 1, 1), ("crawling", 2, 2)] and not website.hits_on("/blog")


@pytest.mark.parametrize(
    ("homepage", "cause"), [(Answer(status=404), "HTTP 404"), (redirect("/"), "redirects in a loop")]
)
def test_a_crawl_that_reads_no_page_cannot_pass(audit, website, homepage, cause):
    website["/"] = homepage
    assert audit.crawl() == {} and cause in audit.last.cannot_pass and not audit.last.is_complete


def test_the_command_crawls_a_site_without_a_sitemap_and_stores_nothing(sitemon, website, tmp_path):
    sitemon.watch(website)
    serve(website, {"/": ["/p"], "/p": ["/typo"]})
    assert "audit --crawl" in (said := sitemon("audit").stdout) and "html_sitemaps" in said
    done = sitemon("audit", "--crawl")
    assert done.returncode == 0 and "No sitemap was found. The crawl read 2 pages." in done.stdout
    assert "/typo" in done.stdout and not list(tmp_path.glob("*.db"))
    assert sitemon("audit", "--crawl", "--probe", "5").returncode == 2


def test_ctrl_c_reports_what_was_found(sitemon, website):
    sitemon.watch(website)
    website.deploy(a=["/", "/lonely"])
    serve(website, {"/": ["/typo", "/hub"], "/hub": paths("p", 500)})
    is_under_way = threading.Event()
    website["/p/page-1"] = lambda handler: is_under_way.set() or html("One")
    with sitemon.running("audit", "--crawl", "--format", "json") as process:
        assert is_under_way.wait(60)
        process.send_signal(signal.SIGINT)
        process.wait(60)
    (found,) = json.loads(process.log())
    assert (process.returncode, found["complete"], found["crawl"]["interrupted"]) == (130, False, True)
    assert [finding["code"] for finding in found["findings"]] == ["broken-link", "not-in-sitemap"]
