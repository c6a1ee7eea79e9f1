"""The crawl, which holds the sitemap against the site's links."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from sitemon.check.later_visits import QueuedVisits
from sitemon.config.settings import Site
from sitemon.fetch.limits import Budget
from sitemon.parse.html import MAX_ELEMENTS
from sitemon.parse.links import MAX_LINKS
from sitemon.store import crawls
from sitemon.store.checks import load_result
from tests.support.command import eventually
from tests.support.shop import BLOG, GONE, LISTED, MENU, PRODUCTS, article, deploy, html
from tests.support.watched import alerts
from tests.support.website import Answer, paths, redirect

WITHOUT_BLOG = ("/", "/products/")


@pytest.fixture(autouse=True)
def _baseline(watched, website):
    watched.configure(probe=5)
    deploy(website)
    watched.check()


def state(watched):
    return crawls.of(watched.db, watched.stored)


def news(found):
    return [(alert.rule.value, alert.state.value, alert.pages) for alert in found]


@pytest.mark.both_databases
def test_the_sitemap_against_the_site(watched, website):
    more = ["/blog/fresh", "/blog/hidden", "/blog/copy", "/blog/?page=2", "/blog/old", "/blog/guide.pdf"]
    website.routes |= {
        "/blog/": html(article("/blog/", ["/", *BLOG, *more])),
        "/blog/?page=2": html(article("older", ["../deep#top"])),
        "/blog/hidden": html(article("hidden", head='<meta name="robots" content="noindex">')),
        "/blog/copy": html(article("copy", head=f'<link rel="canonical" href="{BLOG[0]}">')),
        "/blog/old": redirect("/renamed"),
        "/blog/guide.pdf": Answer(b"%PDF-1.7", headers={"Content-Type": "application/pdf"}),
        **{path: html(article(path, ["/"])) for path in ("/blog/fresh", "/lonely", "/deep", "/renamed")},
    }
    listed = [*LISTED, "/lonely", "/deep", "/renamed"]
    watched.check(a=listed)
    website.hits.clear()
    assert watched.crawl() == []
    assert watched.problems() == {"/lonely": "orphan", "/blog/fresh": "not-in-sitemap"}
    assert [len(website.hits_on(path)) for path in (*LISTED, *more)] == [1] * len([*LISTED, *more])
    assert (state(watched).is_running, state(watched).visited, state(watched).urls) == (False, 36, 36)
    assert alerts(watched.check(a=[*listed, "/blog/fresh"])) == {}
    assert watched.problems() == {"/lonely": "orphan"}


@pytest.mark.both_databases
def test_a_new_menu_orphans_a_section_and_a_check_sees_the_fix(watched, website):
    watched.crawl()
    deploy(website, WITHOUT_BLOG)
    assert news(watched.crawl()) == [("regressions", "raised", 13)]
    assert watched.problems() == dict.fromkeys(["/blog/", *BLOG], "orphan")
    assert alerts(watched.check()) == {"regressions": "open"}
    deploy(website)
    assert (alerts(watched.check()), watched.problems()) == ({"regressions": "resolved"}, {})


def test_pages_that_were_always_orphans_or_are_few_raise_nothing(watched, website):
    deploy(website, WITHOUT_BLOG)
    assert watched.crawl() == []
    website["/products/"] = html(article("/products/", ["/", *PRODUCTS[5:]]))
    assert (watched.crawl(), len(watched.problems())) == ([], 13 + 5)


@pytest.mark.parametrize("was_read", [True, False])
def test_a_page_that_cannot_be_read_orphans_nothing(watched, website, was_read):
    if was_read:
        watched.crawl()
    website["/hub"], website["/lonely"] = Answer(status=503), html(article("/lonely"))
    website["/blog/"] = Answer(status=503)
    if not was_read:
        website["/"] = html(article("/", [*MENU, "/hub"]))
        watched.check(a=[*LISTED, "/lonely"])
    watched.crawl()
    assert (watched.problems(), state(watched).judged_orphans) == ({}, was_read)


def test_a_homepage_without_links_orphans_nothing(watched, website):
    website["/"] = html(article("/"))
    watched.crawl()
    assert watched.problems() == {}


def test_a_link_is_judged_though_its_page_was_visited_before_its_target(watched, website):
    shop = paths("shop", 200)
    website.routes.update({path: html(article(path, [shop[n - 1]])) for n, path in enumerate(shop)})
    website.routes.update(dict.fromkeys(shop[::20], GONE))
    watched.configure(probe=1, follow_up=0, max_removed="100%")
    watched.check(a=LISTED + shop)
    watched.crawl()
    assert {path for path, kind in watched.problems().items() if kind == "broken-link"} == {*shop[1::20]}


def test_endless_urls_end_at_the_limit_and_no_orphan_is_judged(watched, website):
    def calendar(handler):
        day = handler.path.removeprefix("/calendar/")
        return html(article(handler.path, [f"/calendar/{int(day) + 1}"])) if day.isdigit() else GONE

    deploy(website, ["/", "/calendar/1"])
    website.fallback = calendar
    watched.configure(crawl_limit=40)
    website.hits.clear()
    watched.crawl()
    assert (state(watched).is_cut, state(watched).urls) == (True, 40)
    assert len(website.hits) < 50 and "orphan" not in watched.problems().values()


def test_a_crawl_goes_on_after_an_interruption_and_a_check(watched, website, db, clock):
    shop = paths("shop", 200)
    deploy(website, listed=LISTED + shop)
    watched.check()
    website.hits.clear()
    next(QueuedVisits(db, Site(**watched.settings), clock, lambda _: [], Budget(clock)).crawl())
    assert state(watched).is_running and state(watched).visited == 10  # two seconds of visits
    watched.check()
    assert watched.follow_up() == [] and state(watched).is_running
    watched.crawl()
    assert (state(watched).number, state(watched).is_running) == (1, False)
    assert {hit.path for hit in website.hits} >= {*shop} and len(website.hits) < 250


def test_a_crawl_waits_for_the_next_check_while_the_site_refuses_it(watched, website, clock):
    deploy(website, listed=LISTED + paths("shop", 100))
    watched.check()
    routes, website.routes, website.fallback = website.routes, {}, Answer(status=429)
    website["/robots.txt"] = routes["/robots.txt"]
    watched.crawl()
    week, check = timedelta(days=7), watched.stored.last_check
    assert state(watched).is_running and len(website.hits) < 100
    assert [state(watched).wants_visits(week, clock.now(), last) for last in (check, check + 1)] == [
        False,
        True,
    ]
    website.routes, website.fallback = routes, GONE
    watched.crawl()
    assert not state(watched).is_running and state(watched).judged_orphans


def test_a_crawl_makes_five_requests_a_second_and_changes_no_check(watched, website, db, clock):
    before, began = load_result(db, watched.stored, 1), clock.now()
    website[BLOG[0]] = html(article("/another"))
    watched.crawl()
    after = load_result(db, watched.stored, 1)
    assert (after.visits, after.trend) == (before.visits, before.trend)
    assert clock.now() - began >= timedelta(seconds=(len(LISTED) - 1) / 5)


def test_a_check_that_reads_a_new_link_ends_an_orphan_without_an_alert(watched, website):
    website["/blog/"] = html(article("/blog/", [*MENU, *BLOG[1:]]))
    watched.crawl()
    assert watched.problems() == {BLOG[0]: "orphan"}
    website["/"] = html(article("/", [*MENU, BLOG[0]]))
    watched.check()
    assert watched.problems() == {}


def test_an_orphan_alert_has_one_count_and_a_recheck_sees_the_menu_s_fix(watched, website):
    watched.crawl()
    deploy(website, WITHOUT_BLOG)
    (alert,) = watched.crawl()
    assert (alert.pages, dict(alert.table)["Problem"]) == (13, "13 are orphaned")
    assert alert.headline == "13 of 27 pages are now orphaned, mostly in /blog"
    deploy(website)
    assert (news(watched.recheck()), watched.problems()) == ([("regressions", "resolved", 0)], {})


def test_a_page_that_is_too_large_to_read_whole_orphans_nothing(watched, website):
    long_start = "<body>" + "<br>" * MAX_ELEMENTS + f"<!--{' ' * 200_000}-->"
    website["/blog/"] = html(article("/blog/", BLOG).replace("<body>", long_start))
    watched.crawl()
    assert (watched.problems(), state(watched).judged_orphans) == ({}, False)


def test_a_page_with_more_links_than_are_read_orphans_nothing(watched, website):
    filters = [f"/blog/?colour={number}" for number in range(MAX_LINKS)]
    website["/blog/"] = html(article("/blog/", [*filters, *BLOG]))
    watched.crawl()
    assert (watched.problems(), state(watched).judged_orphans) == ({}, False)


@pytest.mark.both_databases
def test_a_crawl_makes_way_for_a_recheck_and_goes_on_afterwards(watched, website):
    deploy(website, listed=[*LISTED, *paths("more", 100)])
    watched.check()
    budget = Budget(watched.clock)
    visits = QueuedVisits(watched.db, Site(**watched.settings), watched.clock, lambda result: [], budget)
    with ThreadPoolExecutor() as pool, closing(visits.crawl()) as batches:
        next(batches)
        recheck = pool.submit(watched.recheck)

        def is_waiting():
            with watched.db.exclusive("next visits shop", wait=False) as is_free:
                return not is_free

        eventually(is_waiting)
        assert ([*batches], recheck.result(), state(watched).is_running) == ([], [], True)
    watched.crawl()
    assert (state(watched).is_running, state(watched).visited) == (False, len(LISTED) + 100)
