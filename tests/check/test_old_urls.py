"""URLs that work outside the sitemap stay watched."""

from datetime import timedelta

import pytest

from sitemon.config.settings import Site
from sitemon.migration.imports import import_clicks, import_redirects
from sitemon.pages.old_urls import twins_of
from sitemon.report.known_now import as_known_now
from sitemon.report.moves import unredirected
from tests.support.watched import alerts
from tests.support.website import page, paths, redirect

DAY, GONE = timedelta(days=1), page(status=404)
OLD, NEW, KEPT = paths("shop", 40), paths("store", 40), ["/", *paths("kept", 20)]
RAISED = {"broken_redirects": "raised"}


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def move(watched, old=OLD, new=NEW, route=redirect):
    watched.check(a=KEPT + old)
    watched.website.routes.update(zip(old, map(route, new), strict=True))
    assert alerts(watched.check(a=KEPT + new)) == {}


def imported(watched, importer, table):
    return importer(watched.db, Site(**watched.settings), table.encode(), watched.clock.now())


@pytest.mark.both_databases
@pytest.mark.parametrize("route", [redirect, lambda _: page()], ids=["redirects", "a cache"])
def test_old_urls_that_stop_working_raise_an_alert_until_they_are_fixed(watched, website, route):
    move(watched, route=route)
    assert alerts(watched.check()) == {}
    answer(website, OLD, GONE)
    (alert,) = watched.check().alerts
    assert (alert.rule, alert.state, alert.pages) == ("broken_redirects", "raised", 40)
    website.routes.update(zip(OLD, map(redirect, NEW), strict=True))
    assert (alerts(watched.check()), watched.problems()) == ({"broken_redirects": "resolved"}, {})


def test_a_dropped_map_is_counted_whole_in_the_next_check(watched, website):
    old = [f"/{number}/shop" for number in range(150)] + paths("blog", 264)
    move(watched, old, [f"{path}/" for path in old])
    answer(website, old, GONE)
    (alert,) = watched.check().alerts
    assert (alert.rule, alert.pages) == ("broken_redirects", 414)


@pytest.mark.parametrize(("lost", "told"), [(9, {}), (10, RAISED)])
def test_it_takes_ten_old_urls(watched, website, lost, told):
    move(watched)
    answer(website, OLD[:lost], GONE)
    assert (alerts(watched.check()), len(watched.problems())) == (told, lost)


def test_a_fix_by_redirect_that_is_undone_returns_to_its_open_alert(watched, website):
    docs = paths("docs", 20)
    watched.check(a=KEPT + OLD + docs)
    counted = []
    for route in (GONE, redirect(KEPT[1]), GONE):
        answer(website, docs, GONE)
        answer(website, OLD, route)
        counted += [(alert.rule, alert.state, alert.pages) for alert in watched.check(a=KEPT).alerts]
    assert counted == [("removals", "raised", 60), ("removals", "open", 20), ("removals", "open", 60)]


@pytest.mark.both_databases
def test_after_a_year_only_imported_protected_and_clicked_urls_are_watched(watched, website):
    watched.configure(protect=(OLD[0],))
    move(watched)
    imported(watched, import_redirects, OLD[1])
    imported(watched, import_clicks, f"Page,Clicks\n{website.url('/')},90\n{website.url(OLD[2])},1")
    watched.check(366 * DAY)
    answer(website, OLD, GONE)
    assert (alerts(watched.check()), set(watched.problems())) == ({"protected": "raised"}, set(OLD[:3]))


def test_an_imported_row_that_never_worked_is_listed_and_raises_nothing(watched, website):
    watched.check(a=KEPT)
    answer(website, OLD, redirect(KEPT[1]))
    answer(website, OLD[:20], GONE)
    assert imported(watched, import_redirects, "\n".join([*OLD, KEPT[2]])) == (40, 1, 0, ())
    assert (alerts(watched.check()), watched.problems()) == ({}, dict.fromkeys(OLD[:20], "gone"))
    answer(website, OLD, GONE)
    assert [(alert.rule, alert.pages) for alert in watched.check().alerts] == [("broken_redirects", 20)]


def test_an_unlisted_page_that_earns_most_is_protected(watched, website):
    watched.check(a=KEPT)
    imported(watched, import_clicks, f"Page,Clicks\n{website.url('/catalogue')},400")
    watched.check()
    website["/catalogue"] = GONE
    assert alerts(watched.check()) == {"protected": "raised"}


def test_a_recheck_visits_old_urls_too(watched, website):
    move(watched)
    answer(website, OLD, GONE)
    assert [(alert.rule, alert.pages) for alert in watched.recheck()] == [("broken_redirects", 40)]


def test_a_competitor_s_old_urls_are_left_alone(watched, website):
    watched.configure(role="competitor")
    move(watched)
    website.hits.clear()
    watched.check()
    assert not {hit.path for hit in website.hits} & set(OLD)


@pytest.mark.parametrize(
    ("homepage", "hosts"),
    [
        (
            "https://www.a.test/",
            ["http://a.test", "http://www.a.test", "https://a.test", "https://www.a.test"],
        ),
        ("http://a.test/", ["http://a.test", "http://www.a.test"]),
        *(
            (url, [])
            for url in ("https://a.test:8443/", "http://10.0.0.1/", "http://[::1]/", "http://intranet/")
        ),
    ],
)
def test_only_a_site_with_a_name_and_a_usual_port_has_twins(homepage, hosts):
    assert twins_of(homepage) == [f"{host}/" for host in hosts]


def test_a_twin_that_stops_redirecting_raises_protected(watched, website, monkeypatch):
    monkeypatch.setenv("http_proxy", website.origin)  # so the loopback server stands in for both hosts
    home, twin = "http://shop.test/", "http://www.shop.test/"
    website[f"{home}robots.txt"] = f"Sitemap: {home}a.xml"
    website[f"{home}a.xml"], website[twin] = website.urlset([home]), redirect(home)
    watched.configure(url=home, protect=())
    assert (alerts(watched.check()), watched.follow_up(), watched.problems()) == ({}, [], {})
    website[twin] = GONE
    (alert,) = watched.check().alerts
    assert (alert.rule, twin in alert.headline) == ("protected", True)
    website[twin] = redirect(home)
    assert alerts(watched.check()) == {"protected": "resolved"}


def redirect_all(website, old=OLD, new=NEW):
    website.routes.update(zip(old, map(redirect, new), strict=True))


def lost(result):
    return {alert.rule.value: alert.pages for alert in result.alerts if alert.is_open}


@pytest.mark.parametrize("pages", [40, 300], ids=["all visited", "most never visited"])
@pytest.mark.parametrize("since", ["the baseline", "an acknowledged alert"])
def test_listed_pages_that_redirect_become_old_urls_when_they_leave(watched, website, since, pages):
    old, new = paths("shop", pages), paths("store", pages)
    if since == "an acknowledged alert":
        watched.check(a=KEPT + old)
    redirect_all(website, old, new)
    watched.check(a=KEPT + old), watched.ack()
    assert alerts(watched.check(a=KEPT + new)) == {}
    answer(website, old, GONE)
    assert lost(watched.check()) == {"broken_redirects": pages}


def test_pages_that_always_led_to_a_login_leave_as_a_clean_up(watched, website):
    answer(website, OLD, redirect("/login", 302))
    watched.check(a=KEPT + OLD)
    assert (alerts(watched.check(a=KEPT)), watched.problems()) == ({}, {})


@pytest.mark.both_databases
def test_a_stale_sitemap_after_a_move_does_not_end_the_watch(watched, website):
    move(watched)
    watched.check(a=KEPT + OLD), watched.check(a=KEPT + NEW)
    answer(website, OLD, GONE)
    assert lost(watched.check()) == {"broken_redirects": 40}


def launch(watched, listed, gone, after=DAY):
    answer(watched.website, listed, page()), answer(watched.website, gone, GONE)
    return lost(watched.check(after, a=KEPT + listed))


def test_a_relaunch_without_redirects_is_no_rollback(watched):
    move(watched)
    assert [launch(watched, OLD, NEW), launch(watched, NEW, OLD)] == [{"removals": 40}] * 2
    assert watched.problems() == dict.fromkeys(OLD, "gone")


def test_each_failed_launch_is_an_accident_and_its_quick_rollback_is_none(watched):
    watched.check(a=KEPT + OLD)
    told = [launch(watched, *sides) for sides in [(NEW, OLD), (OLD, NEW)] * 2]
    assert told == [{"removals": 40}, {}] * 2


def test_a_rollback_after_weeks_loses_the_new_urls(watched):
    watched.check(a=KEPT + OLD)
    launch(watched, NEW, OLD), watched.ack()
    assert launch(watched, OLD, NEW, after=14 * DAY) == {"removals": 40}


def test_going_back_on_an_acknowledged_move_loses_the_new_urls(watched, website):
    watched.check(a=KEPT + OLD)
    launch(watched, NEW, OLD), watched.ack()
    answer(website, NEW, GONE)
    assert lost(watched.check(a=KEPT + OLD)) == {"removals": 40}


@pytest.mark.both_databases
def test_broken_old_urls_stay_in_their_alert_when_the_next_import_has_no_clicks_for_them(watched, website):
    def import_for(pages):
        rows = "".join(f"{website.url(path)},50\n" for path in pages)
        imported(watched, import_clicks, f"Page,Clicks\n{rows}")

    watched.check(a=KEPT + NEW)
    redirect_all(website)
    website["/never-worked"] = GONE
    import_for([*OLD, "/never-worked"])
    watched.check()
    answer(website, OLD, GONE)
    before = lost(watched.check())
    import_for(["/"])
    assert (before["broken_redirects"], lost(watched.check())) == (40, before)
    assert watched.problems() == dict.fromkeys(OLD, "gone")


@pytest.mark.both_databases
def test_removed_pages_whose_redirects_were_dropped_are_no_longer_said_to_have_one(watched, website):
    watched.check(a=KEPT + OLD)
    answer(website, OLD[:20], GONE), answer(website, OLD[20:], redirect(KEPT[1]))
    assert watched.check(a=KEPT).alerts[0].headline == "40 pages removed, 20 without a working redirect"
    answer(website, OLD, GONE)
    result = watched.check()
    assert lost(result) == {"removals": 20, "broken_redirects": 20}
    assert result.alerts[0].headline == "40 pages removed, at least 20 still without a working redirect"
    assert "Also removed: 20 pages whose redirect has broken since." in result.alerts[0].message


def test_a_homepage_that_no_sitemap_lists_is_not_called_another_spelling(watched, website, monkeypatch):
    monkeypatch.setattr("sitemon.pages.old_urls.twins_of", lambda homepage: [homepage])
    watched.check(a=KEPT[1:]), watched.check()
    website["/"] = page('<title>Page</title><meta name="robots" content="noindex">')
    (alert,) = watched.check().alerts
    assert alert.headline == "the homepage now has noindex (meta tag)"
    assert "spelling" not in alert.message and "noindex" in alert.remedy


def test_a_move_whose_target_is_fixed_is_known_to_work_now(watched, website):
    watched.check(a=KEPT + OLD)
    redirect_all(website)
    answer(website, NEW, page('<title>Page</title><meta name="robots" content="noindex">'))
    watched.check(a=KEPT + NEW)
    answer(website, NEW, page())
    watched.check()
    diff = watched.diff(1, 3)
    assert (len(unredirected(diff).changes), unredirected(as_known_now(diff))) == (40, None)
