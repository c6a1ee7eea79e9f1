"""Pages that break or change while the sitemap lists them."""

import zlib
from datetime import timedelta
from itertools import count

import pytest

from sitemon.check import monitor
from sitemon.config.settings import EVERY_PAGE
from sitemon.model.visit import PageToVisit
from sitemon.pages import plan
from sitemon.store.checks import load_result
from tests.support.watched import alerts
from tests.support.website import Answer, one_after_another, page, paths, redirect

GONE, PRODUCTS, BLOG = page(status=404), paths("products", 30), paths("blog", 30)
LISTED = ["/", *PRODUCTS, *BLOG]
NOINDEX = '<meta name="robots" content="noindex">'
STAGING = '<link rel="canonical" href="https://staging.test/">'


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def titled(head=""):
    return page(f"<title>Page</title>{head}")


def article(text, title="Article"):
    return Answer(
        f"<title>{title}</title><main><p>Intro</p><p>{text}</p></main>", 200, {"Content-Type": "text/html"}
    )


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def fix(website, pages):
    for path in pages:
        del website.routes[path]


def visited(website, pages):
    return {hit.path for hit in website.hits} & set(pages)


def only(result):
    (alert,) = result.alerts
    return alert


def edits(result):
    return {url.partition("/blog/")[2]: fields for url, fields in result.page_changes}


@pytest.mark.parametrize(
    ("route", "words"),
    [
        (GONE, "are now gone (HTTP 404)"),
        (page(status=500), "now give an error (HTTP 500)"),
        (Answer(titled().body, 200, {"X-Robots-Tag": "noindex"}), "now have noindex (X-Robots-Tag header)"),
        (titled(STAGING), "are now canonicalised to another URL (staging.test)"),
        (redirect("/login", 302), "now redirect elsewhere"),
        (page(""), "now have no title"),
    ],
)
def test_a_broken_template_is_one_alert_and_so_is_its_end(watched, website, route, words):
    watched.check(a=LISTED)
    answer(website, PRODUCTS, route)
    assert only(watched.check()).headline == f"/products: 30 of 30 pages {words}"
    assert only(watched.check()).state == "open"
    fix(website, PRODUCTS)
    alert = only(watched.check())
    assert (alert.state, alert.headline, watched.problems()) == ("resolved", "30 pages work again", {})


@pytest.mark.both_databases
def test_a_small_section_of_a_large_site_is_found_in_the_next_check(watched, website):
    big, small = paths("products", 5_000), paths("guides", 25)
    watched.check(a=["/", *big, *small])
    answer(website, small, page(status=500))
    website.hits.clear()
    assert only(watched.check(a=["/", *big, *small, *paths("products", 5_300, 5_000)])).pages == 25
    assert len(website.hits) < 200


def test_a_large_section_is_estimated_at_once_and_counted_later_without_a_second_message(
    watched, website, monkeypatch
):
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(seconds=9))
    watched.configure(probe=20)
    watched.check(a=["/", *paths("products", 600)])
    answer(website, paths("products", 600), titled(NOINDEX))
    alert = only(watched.check())
    assert alert.headline == f"/products: at least {alert.pages} of 600 pages now have noindex (meta tag)"
    assert alert.pages < 60
    assert watched.follow_up() == []
    assert only(watched.check()).headline == "/products: 600 of 600 pages still have noindex (meta tag)"


def test_an_acknowledgement_covers_the_pages_that_are_found_after_it(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(seconds=9))
    watched.configure(probe=20)
    watched.check(a=["/", *paths("tag", 300)])
    answer(website, paths("tag", 300), titled(NOINDEX))
    watched.check(), watched.ack()
    assert (watched.follow_up(), watched.problems()) == ([], {})
    answer(website, paths("tag", 400, 300), titled(NOINDEX))
    assert alerts(watched.check(a=["/", *paths("tag", 400)])) == {}


@pytest.mark.both_databases
@pytest.mark.parametrize("probe", [6, 40])
def test_every_page_gets_its_turn_within_the_budget(watched, website, probe):
    listed, checks = ["/", *paths("a", probe * 2)], 9
    watched.configure(probe=probe)
    for _ in range(checks):
        watched.check(a=listed)
    assert visited(website, listed) == set(listed)
    assert sum(hit.path in listed[1:] for hit in website.hits) <= checks * probe


def test_all_covers_every_page_also_past_what_a_check_has_time_for(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.routine.MOST_ROUTINE", 20)
    watched.configure(probe=EVERY_PAGE, follow_up=0)
    for _ in range(2):
        website.hits.clear()
        watched.check(a=paths("a", 200)), watched.follow_up()
        assert sorted(hit.path for hit in website.hits if "/a/" in hit.path) == sorted(paths("a", 200))


@pytest.mark.both_databases
@pytest.mark.parametrize("glob", ["/pricing", "/pri*", "*cing"])
def test_a_protected_page_is_visited_in_every_check(watched, website, glob):
    watched.configure(protect=(glob,), probe=6)
    watched.check(a=["/pricing", *paths("a", 300), *(f"/top-{n}" for n in range(50))])
    website["/pricing"] = GONE
    assert only(watched.check()).headline == "protected page /pricing is now gone (HTTP 404)"
    fix(website, ["/pricing"])
    alert = only(watched.check())
    assert (alert.headline, "/pricing" in alert.message) == ("the protected page works again", True)


def test_the_homepage_is_named_when_it_works_again(watched, website):
    watched.configure(probe=6)
    watched.check(a=["/", *paths("a", 30)])
    website["/"] = GONE
    watched.check()
    fix(website, ["/"])
    assert only(watched.check()).headline == "the homepage works again"


def test_one_bad_moment_is_looked_at_again_after_a_pause_and_on_a_new_connection(watched, website, clock):
    watched.check(a=LISTED)
    for path in LISTED:
        website[path] = one_after_another(GONE, page())
    assert (alerts(watched.check()), watched.problems(), clock.slept) == ({}, {}, [5])


def test_faults_of_the_baseline_are_listed_raise_nothing_and_may_leave(watched, website):
    tags = paths("tag", 300)
    answer(website, tags, titled(NOINDEX))
    assert watched.check(a=LISTED + tags).visits.problems.keys() == {"noindex"}
    assert (alerts(watched.check()), set(watched.problems().values())) == ({}, {"noindex"})
    assert (alerts(watched.check(a=LISTED)), watched.problems()) == ({}, {})


def test_an_old_fault_neither_hides_a_new_one_nor_keeps_its_alert_open(watched, website):
    pages = paths("a", 300)
    answer(website, pages, titled(STAGING))
    watched.check(a=pages)
    answer(website, pages, titled(STAGING + NOINDEX))
    assert only(watched.check()).pages == 300
    answer(website, pages, titled(STAGING))
    assert only(watched.check()).state == "resolved"


def test_half_a_fix_is_no_resolution(watched, website):
    watched.check(a=LISTED)
    answer(website, PRODUCTS, titled(STAGING + NOINDEX))
    watched.check()
    answer(website, PRODUCTS, titled(STAGING))
    alert = only(watched.check())
    assert (alert.state, "canonical" in alert.headline) == ("open", True)


def test_pages_whose_canonical_only_adds_www_are_lost_like_any_others(watched, website):
    for path in LISTED:
        website[path] = titled(f'<link rel="canonical" href="https://www.shop.test{path}">')
    watched.check(a=LISTED)
    answer(website, PRODUCTS, GONE)
    assert only(watched.check(a=["/", *BLOG])).headline == "30 pages removed from /products (30 gone)"


def test_urls_that_never_worked_are_an_alert_and_their_repair_is_none(watched, website):
    good = paths("en/guide", 20)
    watched.check(a=["/", *good])
    answer(website, [f"/en{path}" for path in good], GONE)
    assert (
        "came into the sitemap with the fault"
        in only(watched.check(a=["/", *(f"/en{p}" for p in good)])).message
    )
    assert only(watched.check(a=["/", *good])).headline == "20 faulty pages have left the sitemap"


def test_dropping_broken_pages_keeps_them_in_their_alert_and_raises_no_other(watched, website):
    watched.check(a=LISTED)
    answer(website, PRODUCTS, GONE)
    watched.check()
    alert = only(watched.check(a=["/", *BLOG]))
    assert (alert.rule, alert.state, alert.pages) == ("broken_pages", "open", 30)
    answer(website, PRODUCTS, redirect("/blog/page-1"))
    assert only(watched.check()).headline == "30 pages now redirect"


def test_a_site_that_stops_letting_sitemon_in_is_unreadable_and_one_that_never_did_is_not(watched, website):
    answer(website, LISTED, page(status=403))
    assert [alerts(watched.check(a=LISTED)) for _ in range(3)] == [{}] * 3
    fix(website, LISTED)
    watched.check()
    answer(website, LISTED, page(status=403))
    assert [alerts(watched.check()) for _ in range(2)] == [{}, {"unreadable": "raised"}]
    fix(website, LISTED)
    assert only(watched.check()).headline == "the pages can be visited again"


@pytest.mark.both_databases
def test_edits_are_stored_once_and_net_out_over_a_span(watched, website):
    ticks = count(1000)
    website[BLOG[0]], website[BLOG[1]] = article("three seats"), article("same", "Old")
    website[BLOG[2]] = lambda _: article(f"Visitor {next(ticks)}")
    watched.check(a=LISTED)
    website[BLOG[0]], website[BLOG[1]] = article("ten seats"), article("same", "New")
    found = edits(watched.check())
    assert found.keys() == {"page-0", "page-1"} and found["page-1"] == {"title": ("Old", "New")}
    assert edits(watched.check()) == {}
    website[BLOG[1]] = article("same", "Old")
    watched.check()
    assert {name for name, fields in edits(watched.diff(1, 4)).items() if fields} == {"page-0"}
    assert edits(load_result(watched.db, watched.stored, 2)) == found


def test_a_new_lastmod_is_visited_and_says_that_nothing_changed(watched, website):
    entries = [{"loc": path, "lastmod": f"2026-01-{n + 1:02}"} for n, path in enumerate(BLOG)]
    watched.check(a=entries)
    watched.configure(probe=6)
    entries[17]["lastmod"] = "2026-02-20"
    result = watched.check(a=entries)
    assert (edits(result), result.visits.edited) == ({"page-17": {}}, 0)


def test_only_a_healthy_page_in_its_turn_is_requested_conditionally(watched, website):
    website.sends_etags = True
    watched.check(a=LISTED)
    website.hits.clear()
    assert watched.check().visits.visited == len(LISTED)
    conditional = {hit.path for hit in website.hits if hit.headers["If-None-Match"]} & set(LISTED)
    # The others are the homepage, and eight of each section that are there to show a broken template.
    assert "/" not in conditional and len(conditional) == 60 - 2 * 8


@pytest.mark.parametrize("delay", [10, 30])
def test_a_long_crawl_delay_hides_no_broken_page(watched, website, delay):
    website.deploy(pages=["/", *PRODUCTS, *BLOG[:5]])
    website.robots("/index.xml", rules=f"Crawl-delay: {delay}")
    watched.check()
    watched.follow_up()
    answer(website, PRODUCTS, titled(NOINDEX))
    told = [*watched.check().alerts, *watched.follow_up()]
    assert [(alert.rule, alert.state, alert.pages) for alert in told] == [("broken_pages", "raised", 30)]


def test_a_new_header_is_counted_also_on_pages_whose_304_hides_it(watched, website):
    added = {}

    def route(handler):
        if handler.headers["If-None-Match"]:
            return Answer(status=304, headers={"ETag": '"1"'})
        return Answer("<title>Page</title>Text", 200, {"Content-Type": "text/html", "ETag": '"1"', **added})

    answer(website, PRODUCTS, route)
    watched.check(pages=LISTED)
    added["X-Robots-Tag"] = "noindex"
    headline = only(watched.check()).headline
    assert headline == "/products: 30 of 30 pages now have noindex (X-Robots-Tag header)"


def test_pages_that_were_always_gone_hide_no_accident_of_the_others(watched, website):
    watched.configure(probe=40)
    pages = paths("products", 150)
    working = [path for path in pages if zlib.crc32(path.encode()) % 5 < 2]
    answer(website, pages, GONE)
    fix(website, working)
    watched.check(pages=["/", *pages])
    answer(website, working, titled(NOINDEX))
    assert only(watched.check()).pages == len(working)


def test_one_template_under_many_small_sections_is_one_alert(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    watched.configure(probe=20, max_removed=100)
    items, hidden = [f"/{number}/item" for number in range(300)], paths("tags", 30)
    answer(website, hidden, titled(NOINDEX))
    watched.check(pages=["/", *items, *BLOG, *hidden])
    answer(website, items, titled(NOINDEX))
    alert = only(watched.check())
    assert (alert.state, alert.headline[:8]) == ("raised", "at least")
    assert watched.follow_up() == []
    assert only(watched.check()).pages == 300


def test_no_lasting_group_takes_every_turn_of_a_small_budget():
    start, alerted, faulty, known, unvisited = (PageToVisit(number, "", "") for number in range(5))
    groups = plan.Groups([start], [], [], [], [alerted], [faulty], [], [known], [unvisited])
    chosen = [plan.routine(groups, 3, check) for check in range(5)]
    assert all(pages[:2] == [start, known] for pages in chosen)
    assert {pages[2] for pages in chosen} == {alerted, faulty, unvisited}


def test_wiped_titles_are_counted_also_on_pages_that_get_their_first_visit(watched, website):
    watched.configure(probe=20)
    watched.check(pages=["/", *paths("products", 60)])
    answer(website, paths("products", 60), page(head=""))
    assert only(watched.check()).headline == "/products: 60 of 60 pages now have no title"


def test_dropped_pages_that_work_again_are_said_to_be_unlisted(watched, website):
    watched.check(pages=LISTED)
    answer(website, PRODUCTS, GONE)
    watched.check()
    fix(website, PRODUCTS)
    headline = only(watched.check(pages=["/", *BLOG])).headline
    assert headline == "/products: 30 of 30 pages answer, but are no longer listed"
