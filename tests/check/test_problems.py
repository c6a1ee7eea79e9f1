"""What becomes of pages that left, followed to the end of each story."""

from datetime import timedelta

import pytest

from sitemon.check import monitor
from sitemon.config.settings import Threshold
from sitemon.model.change import Kind
from sitemon.store import alerts as stored_alerts
from sitemon.store.checks import load_result
from tests.support.watched import alerts, counts
from tests.support.website import Answer, one_after_another, page, paths, redirect

DAY = timedelta(days=1)
GONE, KEPT = page(status=404), ["/", *paths("kept", 20)]
NOINDEX = page('<title>Page</title><meta name="robots" content="noindex">')


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def lose(watched, pages, route=GONE):
    watched.check(a=KEPT + pages)
    answer(watched.website, pages, route)
    return watched.check(a=KEPT)


def only(result):
    (alert,) = result.alerts
    return alert


@pytest.fixture
def short_check(monkeypatch):
    """A check makes its routine visits and some twenty more. The rest are left."""
    monkeypatch.setattr("sitemon.pages.round.UNPACED_FOLLOW_UPS", 0)
    monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(seconds=4))


@pytest.mark.both_databases
def test_each_way_to_leave_has_its_problem(watched, website):
    ways = {
        "/deleted": (GONE, "gone"),
        "/failing": (page(status=500), "error"),
        "/hidden": (NOINDEX, "noindex"),
        "/live": (page(), "unlisted"),
        "/home": (redirect("/de/"), "redirects-to-start"),
        "/dead-end": (redirect("/deleted"), "redirects-to-broken"),
        "/members": (redirect("/login", 302), "redirects-to-broken"),
        "/loop": (redirect("/loop"), "redirect-loop"),
        "/for-now": (redirect("/kept/page-1", 307), "temporary-redirect"),
        "/far": (redirect("/fine"), "redirect-chain"),
        "/fine": (redirect("/kept/page-2"), None),
    }
    watched.check(a=[*KEPT, *ways])
    website.routes.update({path: route for path, (route, _) in ways.items()})
    result = watched.check(a=KEPT)
    assert watched.problems() == {path: kind for path, (_, kind) in ways.items() if kind}
    assert {
        change.url.removeprefix(website.origin): change.problem
        for change in result.changes.of_kind(Kind.REMOVED)
    } == {path: kind for path, (_, kind) in ways.items()}
    assert only(result).pages == 8


@pytest.mark.parametrize(
    ("route", "words"), [(redirect("/"), "redirect to the homepage"), (redirect("/down"), "HTTP 500")]
)
def test_a_wrong_fix_keeps_the_alert_open_and_says_what_is_wrong_now(watched, website, route, words):
    lose(watched, paths("old", 40))
    website["/down"] = page(status=500)
    answer(website, paths("old", 40), route)
    alert = only(watched.check())
    assert (alert.state, alert.pages) == ("open", 40)
    assert words in alert.message and "404" not in alert.headline


def test_one_bad_moment_of_a_redirect_loses_nothing(watched, website):
    watched.check(a=KEPT + paths("old", 12))
    for path in paths("old", 12):
        website[path] = one_after_another(page(status=502), redirect("/kept/page-1"))
    assert (alerts(watched.check(a=KEPT)), watched.problems()) == ({}, {})


def test_removed_and_moved_pages_are_counted_apart(watched, website):
    watched.check(a=KEPT + paths("shop", 26) + [f"/jobs/j{n}" for n in range(20)])
    answer(website, paths("shop", 26) + [f"/jobs/j{n}" for n in range(20)], GONE)
    alert = only(watched.check(a=KEPT + [f"/careers/j{n}" for n in range(20)]))
    assert alert.headline == "26 pages removed, and 20 moved without redirects"


def test_a_fixed_second_accident_does_not_resolve_the_first(watched):
    watched.configure(probe=0, max_removed=Threshold(5, False))
    blog, products = paths("blog", 100), paths("products", 1000)
    watched.check(a=blog + products)
    watched.check(a=blog[20:] + products)
    assert only(watched.check(a=blog[20:])).headline == "1,020 pages removed, mostly from /products"
    alert = only(watched.check(a=blog[20:] + products))
    assert (alert.state, alert.headline) == ("open", "20 pages still missing from /blog")
    assert "/products" not in alert.message


def test_a_new_accident_in_the_check_that_fixes_the_old_one_gets_its_own_alert(watched):
    watched.check(a=KEPT + paths("blog", 200) + paths("docs", 312, 300))
    watched.check(a=KEPT + paths("docs", 312, 300))
    result = watched.check(a=KEPT + paths("blog", 200))
    assert [(alert.state, alert.headline) for alert in result.alerts] == [
        ("resolved", "200 pages are back"),
        ("raised", "12 pages removed from /docs"),
    ]


def test_the_last_message_names_what_remains(watched, website):
    lose(watched, paths("old", 40))
    answer(website, paths("old", 38), redirect("/kept/page-1"))
    alert = only(watched.check())
    assert (alert.state, alert.headline) == ("resolved", "38 pages now redirect, 2 still lost")
    assert "/old/page-38 and /old/page-39" in alert.message
    assert (alerts(watched.check()), len(watched.problems())) == ({}, 2)


def test_pages_that_are_listed_again_and_still_gone_are_not_called_back(watched):
    lose(watched, paths("old", 40))
    result = watched.check(a=KEPT + paths("old", 40))
    assert (only(result).state, only(result).headline) == ("open", "40 pages listed again but still broken")
    assert (only(watched.check(a=KEPT)).state, len(watched.problems())) == ("open", 40)


@pytest.mark.both_databases
def test_visits_after_the_check_finish_its_report_and_send_nothing_more(watched, short_check):
    watched.configure(probe=30)
    result = lose(watched, paths("old", 200))
    assert only(result).headline.startswith("200 pages removed from /old (at least")
    assert watched.follow_up() == []
    later = load_result(watched.db, watched.stored, 2)
    assert (only(later).state, only(later).headline) == ("raised", "200 pages removed from /old (200 gone)")
    assert later.summary.verdicts == {"removed": {"gone": 200}}
    assert {change.status for change in later.changes.of_kind(Kind.REMOVED)} == {404}


def test_a_sample_with_healthy_redirects_raises_nothing_while_the_rest_wait(watched, short_check):
    watched.configure(probe=30)
    assert alerts(lose(watched, paths("old", 200), redirect("/kept/page-1"))) == {}
    assert (watched.follow_up(), watched.problems(), alerts(watched.check())) == ([], {}, {})


def test_a_sample_of_dead_old_urls_raises_at_once_and_only_once(watched, website, short_check):
    watched.configure(probe=30)
    watched.check(a=KEPT + paths("old", 400))
    website.routes.update(zip(paths("old", 400), map(redirect, paths("new", 400)), strict=True))
    answer(website, paths("old", 400)[::2], GONE)
    alert = only(watched.check(a=KEPT + paths("new", 400)))
    assert alert.headline == f"at least {alert.pages} pages moved without redirects"
    assert alert.pages == len(watched.problems()) < 50
    assert watched.follow_up() == []
    assert only(watched.check()).headline == "200 pages moved without redirects"


def test_later_visits_raise_what_the_sample_could_not(watched, website, monkeypatch):
    watched.configure(probe=4)
    watched.check(a=KEPT + paths("old", 60))
    answer(website, paths("old", 60), GONE)
    monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(0))
    assert alerts(watched.check(a=KEPT + paths("new", 60))) == {}
    (alert,) = watched.follow_up()
    assert (alert.rule, alert.state) == ("removals", "raised")
    assert load_result(watched.db, watched.stored, 2).trend[-1].raised


def test_a_mass_loss_beside_a_failing_file_is_estimated_and_then_removed_whole(watched, website, short_check):
    watched.configure(probe=30)
    products = paths("products", 1000)
    watched.check(a=products, b=paths("tag", 5))
    website["/a.xml"], website["/b.xml"] = website.urlset(products[300:]), Answer(status=500)
    answer(website, products[:300], GONE)
    result = watched.check()
    assert alerts(result) == {"removals": "raised"}
    assert only(result).headline.startswith(f"at least {only(result).pages} pages removed")
    assert watched.follow_up() == []
    second = watched.check()
    assert (counts(result)["removed"] + counts(second)["removed"], second.unknown) == (300, 5)
    assert (alerts(second), second.alerts[0].pages) == ({"removals": "open", "unreadable": "raised"}, 300)


@pytest.mark.parametrize(("in_the_end", "told"), [(200, {}), (20, {"removals": "raised"})])
def test_held_back_pages_are_missing_until_they_are_back_or_removed(watched, website, in_the_end, told):
    tags = {f"tag{n}": paths(f"tag{n}", 5) for n in range(2)}
    watched.check(a=paths("products", 200), **tags)
    seen = []
    for name in tags:
        website.deploy(a=paths("products", 20), **tags)
        website[f"/{name}.xml"] = Answer(status=403)
        seen.append(watched.check())
    assert ([*map(alerts, seen)], only(seen[1]).pages) == ([{}, {"missing": "raised"}], 180)
    result = watched.check(a=paths("products", in_the_end), **tags)
    assert alerts(result) == {"missing": "resolved", **told}
    assert ("are back" in result.alerts[-1].headline) == (not told)


@pytest.mark.both_databases
def test_a_recheck_and_acknowledgements_show_in_the_alert_s_timeline(watched, website):
    lost = paths("old", 10)
    lose(watched, lost)
    answer(website, lost[:4], redirect("/kept/page-1"))
    assert (watched.recheck(), set(watched.problems())) == ([], set(lost[4:]))
    assert [(alert.state, alert.pages) for alert in watched.ack(lost[4])] == [("open", 5)]
    assert [(alert.state, alert.pages) for alert in watched.ack(*lost[5:])] == [("acknowledged", 5)]
    timeline = stored_alerts.timeline(watched.db, watched.stored)
    assert [(event.kind, alert.pages) for event, alert in timeline] == [
        ("raised", 10),
        ("open", 6),
        ("pages-acknowledged", 5),
        ("acknowledged", 5),
    ]
    assert alerts(watched.check()) == {}


def test_acknowledging_one_rule_covers_its_pages_under_every_rule_and_leaves_the_rest(watched, website):
    watched.configure(protect=("/old/page-1",))
    lose(watched, paths("old", 30))
    website.robots("/index.xml", rules="Disallow: /kept")
    assert set(alerts(watched.check())) == {"removals", "protected", "robots"}
    assert [(a.rule, a.state) for a in watched.ack(rule="removals")] == [
        ("removals", "acknowledged"),
        ("protected", "acknowledged"),
    ]
    assert alerts(watched.check())["robots"] == "open"


@pytest.mark.parametrize("checks_before", [1, 2])
def test_after_an_acknowledged_disallow_what_it_bars_raises_nothing(watched, website, checks_before):
    watched.check(a=KEPT)
    website.robots("/index.xml", rules="Disallow: /")
    for _ in range(checks_before):
        watched.check()
    watched.ack(rule="robots")
    assert [alerts(watched.check()) for _ in range(3)] == [{}] * 3


def test_the_pages_of_an_acknowledged_retired_sitemap_leave_quietly(watched, website):
    watched.check(a=KEPT, b=paths("b", 30))
    website["/b.xml"] = GONE
    watched.check(), watched.check(), watched.ack()
    later = [watched.check(4 * DAY) for _ in range(3)]
    assert ([*map(alerts, later)], later[-1].pages) == ([{}] * 3, len(KEPT))


@pytest.mark.both_databases
def test_flapping_is_told_once_and_ends_after_three_clear_checks(watched):
    watched.check(a=paths("a", 100))
    told = [only(watched.check(a=paths("a", size))) for size in (70, 100, 70, 100, 70, 100, 100, 100)]
    assert [alert.state for alert in told] == ["raised", "resolved", "raised", *["open"] * 4, "resolved"]
    assert told[2].headline == "on and off: 30 pages removed from /a"
    assert (told[3].headline, told[3].pages) == ("on and off: 30 pages are back for now", 0)
    assert len({alert.number for alert in told}) == 1


@pytest.mark.parametrize(("after", "second"), [(2 * DAY, slice(30, None)), (DAY / 2, slice(70))])
def test_a_later_or_different_loss_is_no_flapping(watched, after, second):
    pages = paths("a", 100)
    for listed in (pages, pages[30:], pages):
        watched.check(a=listed)
    assert only(watched.check(after, a=pages[second])).headline == "30 pages removed from /a"


@pytest.mark.parametrize(
    ("edit", "state"),
    [({"max_removed": Threshold(50, True)}, "resolved"), ({"max_removed": Threshold(20, True)}, "open")],
)
def test_an_edit_of_max_removed_closes_only_what_it_would_not_have_raised(watched, edit, state):
    watched.check(a=paths("a", 100))
    watched.check(a=paths("a", 70))
    watched.configure(**edit)
    assert only(watched.check()).state == state


def test_an_edit_of_protect_closes_its_alert_without_calling_the_page_back(watched):
    watched.configure(protect=("/pricing",))
    lose(watched, ["/pricing"])
    watched.configure(protect=("/",))
    alert = only(watched.check())
    assert (alert.state, "back" in alert.headline + alert.message) == ("resolved", False)


@pytest.mark.both_databases
def test_a_problem_lapses_after_ninety_days_unless_its_alert_is_open(watched, website):
    watched.check(a=[*KEPT, "/once", *paths("old", 30)])
    watched.check(a=KEPT + paths("old", 30))
    watched.check(a=KEPT)
    watched.check(91 * DAY)
    assert set(watched.problems()) == set(paths("old", 30))


def test_a_host_of_the_baseline_is_foreign_once_it_has_left(watched):
    watched.configure(probe=0)
    own = paths("a", 20)
    leaked = [f"https://staging.test{path}" for path in own]
    assert [alerts(watched.check(a=pages)) for pages in (leaked, own, own, leaked)][1:] == [
        {},
        {},
        {"foreign_host": "raised"},
    ]


def test_the_changed_lines_of_robots_txt_are_kept_also_if_they_bar_no_page(watched, website):
    watched.check(a=KEPT)
    website.robots("/index.xml", rules="Disallow: /*.js  # scripts")
    result = watched.check()
    assert (result.robots_changes, result.alerts, result.has_news) == (
        ("- Allow: /", "+ Disallow: /*.js"),
        (),
        True,
    )
    watched.check(a=KEPT)
    assert watched.diff(1, 3).robots_changes == ()


@pytest.mark.parametrize("status", [502, 503])
def test_a_site_that_is_down_is_called_that_and_only_if_it_lasts(watched, website, status):
    watched.check(a=KEPT)
    website.routes.clear()
    website.fallback = Answer(status=status)
    assert (alerts(watched.check()), watched.follow_up()) == ({}, [])
    alert = only(watched.check())
    assert (alert.headline, "ignore_sitemaps" in alert.message) == (
        "the site is down or cannot be reached",
        False,
    )


def test_a_competitor_has_no_alert_but_unreadable_and_that_without_advice(watched, website):
    lose(watched, paths("old", 30))
    watched.configure(role="competitor")
    assert only(watched.check()).headline == "the site is now watched as a competitor"
    website.robots("/index.xml", rules="Allow: /\nUser-agent: Googlebot\nDisallow: /")
    website["/a.xml"] = website.urlset(["https://staging.test/a"])
    assert alerts(watched.check()) == {}
    website["/a.xml"] = Answer(status=500)
    watched.check()
    alert = only(watched.check())
    assert (alert.rule, alert.advice) == ("unreadable", "")


def test_the_last_message_waits_for_the_pages_that_are_about_to_be_visited(watched, website, short_check):
    watched.configure(probe=10)
    lose(watched, paths("old", 200))
    watched.follow_up()
    answer(website, paths("old", 200), redirect("/kept/page-1"))
    assert alerts(watched.check()) == {"removals": "open"}
    assert [alert.headline for alert in watched.follow_up()] == ["200 pages now redirect"]


@pytest.mark.parametrize(
    ("came", "states"), [(6, ["open"] * 7 + ["resolved"]), (0, ["open"] * 3 + ["raised"] + ["open"] * 4)]
)
def test_everyday_removals_weigh_on_an_open_alert_only_if_the_site_shrinks(watched, came, states):
    watched.configure(probe=0)
    blog = paths("blog", 20)

    def shop(day):
        return KEPT + paths("sold", 100, 6 * day) + [f"/sold/{n}-new" for n in range(came * day)]

    watched.check(a=shop(0) + blog)
    assert only(watched.check(a=shop(0))).state == "raised"
    days = [watched.check(DAY, a=shop(day) + blog * (day == 8)) for day in range(1, 9)]
    assert [only(result).state for result in days] == states


def test_the_lost_pages_are_not_called_all_that_left(watched, website):
    watched.check(a=KEPT, old=paths("old", 20))
    answer(website, paths("old", 20), GONE)
    answer(website, paths("old", 7), redirect("/kept/page-1"))
    alert = only(watched.check(a=KEPT, old=[]))
    assert alert.headline == "20 pages removed, 13 without a working redirect"
    assert alert.message.startswith(
        "Pages: 13 of 41 removed from the sitemap. Problem: 13 are gone (HTTP 404). "
        "Also removed: 7 pages with a working redirect."
    )
