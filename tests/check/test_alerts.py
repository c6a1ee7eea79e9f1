"""The rules and their life, over days and weeks of a fake clock."""

import re
from datetime import timedelta

import pytest

from sitemon.config.settings import Threshold
from tests.support.watched import alerts
from tests.support.website import Answer, page, paths, redirect

DAY = timedelta(days=1)
GONE, DOWN = page(status=404), Answer(status=503)
RAISED, OPEN, RESOLVED = ({"removals": state} for state in ("raised", "open", "resolved"))


def sized(watched, *sizes, after=timedelta(hours=1)):
    return [alerts(watched.check(after, a=paths("a", size))) for size in sizes]


def ack(watched):
    return watched.ack()


@pytest.mark.both_databases
def test_an_alert_is_raised_stays_open_and_is_resolved_when_nine_in_ten_are_back(watched):
    assert sized(watched, 100, 60, 60, 95, 96, 96) == [{}, RAISED, OPEN, OPEN, RESOLVED, {}]


@pytest.mark.parametrize(
    ("limit", "sizes", "last"),
    [
        (Threshold(10, True), (100, 90), {}),
        (Threshold(10, True), (100, 89), RAISED),
        (Threshold(10, True), (6, 4), {}),
        (Threshold(10, True), (6, 3), RAISED),
        (Threshold(0, False), (100, 99), RAISED),
        (Threshold(3, False), (100, 97), {}),
    ],
)
def test_max_removed_is_the_most_that_may_go(watched, limit, sizes, last):
    watched.configure(max_removed=limit)
    assert sized(watched, *sizes)[-1] == last


def test_it_is_raised_again_by_a_large_new_loss_or_when_the_total_doubles(watched):
    assert sized(watched, 100, 88, 82, 77, 76, 75, 50) == [{}, RAISED, OPEN, OPEN, RAISED, OPEN, RAISED]
    assert sized(watched, 88, 100) == [OPEN, RESOLVED]


def test_everyday_removals_do_not_keep_a_fixed_accident_open(watched):
    sized(watched, 100, 80)
    watched.check(a=paths("a", 80, start=4))
    assert alerts(watched.check(a=paths("a", 100, start=4))) == RESOLVED


def test_an_open_alert_reminds_once_a_day_three_times(watched):
    sized(watched, 100, 50)
    reminded = [watched.check(DAY / 2).alerts[0].reminder for _ in range(10)]
    assert reminded == [False, True] * 3 + [False] * 4


@pytest.mark.both_databases
def test_a_slow_leak_is_measured_from_the_peak_of_the_week(watched):
    assert sized(watched, 100, 96, 92, 88, 96, 100, after=DAY) == [{}, {}, {}, RAISED, OPEN, RESOLVED]


def test_losses_further_apart_than_a_week_do_not_add_up(watched):
    assert sized(watched, 100, 96, 92, 88, 84, after=4 * DAY) == [{}] * 5


def test_a_site_that_replaces_its_pages_is_not_leaking(watched):
    assert [alerts(watched.check(a=paths("a", 100 + n, n))) for n in range(0, 40, 5)] == [{}] * 8


def test_ignored_pages_are_no_leak(watched):
    watched.check(a=paths("a", 100) + paths("tag", 100))
    watched.configure(ignore=("/tag/*",))
    assert sized(watched, 100, 97) == [{}, {}]


def test_after_ack_the_same_loss_is_quiet_and_a_new_one_is_not(watched):
    sized(watched, 100, 60)
    assert [alert.rule for alert in ack(watched)] == ["removals"]
    assert sized(watched, 60, 58, 40, 58) == [{}, {}, RAISED, RESOLVED]


def test_half_of_a_small_section_is_enough_and_the_message_names_section_and_file(watched):
    watched.check(a=paths("en/shop", 500), docs=paths("en/docs", 10))
    (alert,) = watched.check(a=paths("en/shop", 500), docs=[]).alerts
    assert alert.headline == "10 pages removed from /en/docs"
    assert dict(alert.table)["Sitemap"] == "10 from docs.xml, which is now empty"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (GONE, "deleted"),
        (page(), "builds the sitemap"),
        (page('<meta name="robots" content="noindex">'), "noindex"),
    ],
)
def test_the_likely_cause_follows_the_verdicts(watched, website, answer, cause):
    watched.configure(probe=5, follow_up=0)
    watched.check(a=["/"], b=paths("b", 20))
    website.routes.update(dict.fromkeys(paths("b", 20), answer))
    (alert,) = watched.check(a=["/"]).alerts
    assert "its index no longer names" in alert.message
    assert re.search(r"Problem: \d .*; 1\d not visited yet", alert.message)
    assert cause in alert.message


def test_the_homepage_is_protected_by_default(watched):
    watched.check(a=["/", *paths("a", 50)])
    assert alerts(watched.check(a=paths("a", 50))) == {"protected": "raised"}


@pytest.mark.both_databases
def test_every_protected_page_must_be_back_and_a_redirect_counts(watched, website):
    watched.configure(protect=("/pricing*",), probe=10)
    watched.check(a=["/pricing", "/pricing-teams", *paths("a", 50)])
    website["/pricing"] = website["/pricing-teams"] = GONE
    assert alerts(watched.check(a=paths("a", 50))) == {"protected": "raised"}
    del website.routes["/pricing"]
    assert alerts(watched.check(a=["/pricing", *paths("a", 50)])) == {"protected": "open"}
    website["/pricing-teams"] = redirect("/plans")
    assert alerts(watched.check()) == {"protected": "resolved"}


@pytest.fixture
def broken_migration(watched, website):
    watched.configure(probe=6)
    watched.check(a=paths("blog", 60))
    website.routes.update(dict.fromkeys(paths("blog", 60), GONE))
    (alert,) = watched.check(a=paths("articles", 60)).alerts
    assert alert.headline == "60 pages moved without redirects"
    assert "`sitemon problems shop --output redirects.csv`" in alert.advice


@pytest.mark.both_databases
def test_late_redirects_resolve_a_migration(watched, website, broken_migration):
    assert alerts(watched.check()) == OPEN
    website.routes.update(zip(paths("blog", 60), map(redirect, paths("articles", 60)), strict=True))
    (alert,) = watched.check().alerts
    assert (alert.state, alert.headline) == ("resolved", "60 pages now redirect")


def test_redirects_to_the_homepage_are_no_planned_clean_up(watched, website):
    watched.configure(probe=10)
    watched.check(a=["/", *paths("a", 30)])
    website.routes.update(dict.fromkeys(paths("a", 30), redirect("/")))
    (alert,) = watched.check(a=["/"]).alerts
    assert "Problem: 30 redirect to the homepage" in alert.message


def test_rolling_a_broken_migration_back_resolves_it_and_raises_nothing(watched, website, broken_migration):
    website.routes = dict.fromkeys(paths("articles", 60), GONE)
    assert alerts(watched.check(a=paths("blog", 60))) == RESOLVED


def test_a_migration_with_redirects_is_no_alert(watched, website):
    watched.configure(probe=6)
    watched.check(a=paths("blog", 60))
    website.routes.update(zip(paths("blog", 60), map(redirect, paths("articles", 60)), strict=True))
    assert alerts(watched.check(a=paths("articles", 60))) == {}


def test_without_follow_up_visits_redirects_resolve_an_alert_over_several_checks(watched, website):
    watched.configure(probe=20, follow_up=0)
    watched.check(a=["/", *paths("a", 30)])
    website.routes.update(dict.fromkeys(paths("a", 30), GONE))
    watched.check(a=["/"])
    website.routes.update(dict.fromkeys(paths("a", 30), redirect("/shop")))
    assert [alerts(watched.check()) for _ in range(2)] == [OPEN, RESOLVED]


def test_a_file_is_unreadable_after_two_checks_and_the_message_says_how_to_leave_it_out(watched, website):
    watched.check(a=["/"], b=["/b"])
    website["/b.xml"] = DOWN
    assert alerts(watched.check()) == {}
    (alert,) = watched.check().alerts
    assert 'ignore_sitemaps = ["/b.xml"]' in alert.message
    assert alerts(watched.check()) == {"unreadable": "open"}
    watched.configure(ignore_sitemaps=("/b.xml",))
    assert alerts(watched.check()) == {"unreadable": "resolved"}


def test_an_acknowledged_file_stays_quiet_until_it_has_recovered_and_fails_anew(watched, website):
    watched.check(a=["/"], b=["/b"])
    good = website["/b.xml"]
    website["/b.xml"] = DOWN
    watched.check(), watched.check(), ack(watched)
    told = []
    for answer in (DOWN, good, DOWN, DOWN):
        website["/b.xml"] = answer
        told.append(alerts(watched.check()))
    assert told == [{}, {}, {}, {"unreadable": "raised"}]


def test_a_shard_that_fails_under_a_new_name_in_every_check_is_unreadable_too(watched, website):
    watched.check(s0=paths("a", 5))
    told = []
    for name in ("s1", "s2", "s3"):
        website.deploy(**{name: []})
        website[f"/{name}.xml"] = DOWN
        told.append(alerts(watched.check()))
    assert told == [{}, {"unreadable": "raised"}, {"unreadable": "open"}]
    assert alerts(watched.check(s4=paths("a", 5))) == {"unreadable": "resolved"}


@pytest.mark.both_databases
def test_robots_txt_alerts_only_when_it_newly_bars_googlebot_from_listed_pages(watched, website):
    def with_rules(rules):
        website.robots("/index.xml", rules=rules)
        return watched.check()

    website.deploy(a=[*paths("a", 20), "/private/x"])
    assert alerts(with_rules("Disallow: /private")) == {}
    assert alerts(with_rules("Disallow: /private\nDisallow: /cart\nUser-agent: Bingbot\nDisallow: /")) == {}
    (alert,) = with_rules("Disallow: /private\nUser-agent: Googlebot\nDisallow: /a/").alerts
    assert (alert.rule, alert.headline) == ("robots", "robots.txt blocks Google from 20 pages")
    website["/robots.txt"] = DOWN
    assert alerts(watched.check()) == {"robots": "open"}
    assert alerts(with_rules("Disallow: /private")) == {"robots": "resolved"}


def test_a_leaked_host_alerts_each_time_and_its_removal_is_no_loss(watched):
    own = paths("a", 20)
    leaked = [f"https://staging.test{path}" for path in own]
    told = [
        alerts(watched.check(2 * DAY, a=listed)) for listed in (own, leaked, leaked, own, own + leaked, own)
    ]
    assert [state.get("foreign_host") for state in told] == [
        None,
        "raised",
        "open",
        "resolved",
        "raised",
        "resolved",
    ]
    assert not any("removals" in state for state in told)


def test_a_www_twin_and_a_return_to_the_usual_host_are_not_foreign(watched):
    def on(host):
        return alerts(watched.check(a=[f"https://{host}{path}" for path in paths("a", 5)]))

    hosts = ("shop.test", "www.shop.test", "default", "www.shop.test")
    assert [on(host).get("foreign_host") for host in hosts] == [None, None, "raised", "resolved"]


def test_leaving_out_the_only_sitemap_comes_with_a_warning(watched, website):
    watched.check(a=["/"])
    website["/index.xml"] = DOWN
    watched.check()
    (alert,) = watched.check().alerts
    assert 'ignore_sitemaps = ["/index.xml"]`, but then nothing is left to watch' in alert.message


def test_a_failing_robots_txt_can_only_be_acknowledged(watched, website):
    watched.check(a=["/"])
    website["/robots.txt"] = DOWN
    watched.check()
    (alert,) = watched.check().alerts
    assert "cannot be left out" in alert.message
    assert "sitemon ack shop --rule unreadable" in alert.advice


def test_pages_that_keep_coming_and_going_are_counted_once(watched):
    assert sized(watched, 100, 70) == [{}, RAISED]
    assert sized(watched, *(75, 70) * 7) == [OPEN] * 14
    assert sized(watched, *(90, 70) * 4, 90) == [OPEN] * 9
    (alert,) = watched.check(a=paths("a", 100)).alerts
    assert alert.headline == "30 pages are back"


def test_an_open_alert_says_what_has_happened_since(watched):
    sized(watched, 100, 60)
    (alert,) = watched.check(a=paths("a", 85, start=2)).alerts
    assert alert.headline == "17 pages still missing from /a"
    assert alert.message.endswith("Fixed so far: 25 pages restored.")


@pytest.mark.both_databases
def test_ignoring_the_lost_pages_ends_their_alerts(watched):
    watched.configure(protect=("/tag/page-1",))
    watched.check(a=paths("a", 20), tags=paths("tag", 20))
    watched.check(a=paths("a", 20))
    watched.configure(ignore=("/print/*",))
    assert alerts(watched.check()) == {"removals": "open", "protected": "open"}
    watched.configure(ignore=("/tag/*",))
    result = watched.check()
    assert alerts(result) == {"removals": "resolved", "protected": "resolved"}
    assert result.alerts[0].table[0] == ("No longer counted", "20 pages left out by the config")


@pytest.mark.parametrize(("probe", "told"), [(0, [RAISED, RESOLVED]), (6, [{}, {}])])
def test_a_migration_that_a_check_caught_halfway_ends_with_its_new_urls(watched, website, probe, told):
    watched.configure(probe=probe)
    watched.check(a=["/"], b=paths("blog", 20))
    website.routes.update(zip(paths("blog", 20), map(redirect, paths("articles", 20)), strict=True))
    assert [alerts(watched.check(a=["/"], b=listed)) for listed in ([], paths("articles", 20))] == told


@pytest.mark.both_databases
def test_new_urls_fix_nothing_while_the_old_ones_are_gone(watched, website):
    watched.configure(probe=20)
    watched.check(a=["/"], b=paths("blog", 20))
    watched.check(a=["/"], b=[])
    website.routes.update(dict.fromkeys(paths("blog", 20), GONE))
    assert alerts(watched.check(a=["/"], b=paths("articles", 20))) == RAISED  # they were live until now
    website.routes.update(zip(paths("blog", 20), map(redirect, paths("articles", 20)), strict=True))
    (alert,) = watched.check().alerts
    assert (alert.state, alert.headline) == ("resolved", "20 pages now redirect")


def test_one_section_s_return_does_not_stand_in_for_its_lookalike(watched):
    watched.check(a=["/", *paths("men", 10), *paths("women", 10)])
    watched.check(a=["/"])
    assert alerts(watched.check(a=["/", *paths("women", 10)])) == OPEN


@pytest.mark.both_databases
@pytest.mark.parametrize("hosts", [["staging.test"], ["preview-1.test", "preview-2.test"]])
def test_pages_that_do_not_return_from_a_leaked_host_are_lost(watched, hosts):
    own = ["/", *paths("a", 20), *paths("b", 20)]
    watched.check(a=own)
    for host in hosts:
        watched.check(a=[f"https://{host}{path}" for path in own])
    result = watched.check(a=paths("a", 20))
    assert alerts(result) == {"removals": "raised", "protected": "raised", "foreign_host": "resolved"}
    assert result.alerts[0].headline == "21 pages removed, mostly from /b"
    assert alerts(watched.check(a=own)) == {"removals": "resolved", "protected": "resolved"}


@pytest.mark.parametrize(
    ("rules", "gap", "told"),
    [
        ("Disallow: /private", timedelta(hours=1), {}),
        ("Disallow: /private", 2 * DAY, {"robots": "raised"}),
        ("Disallow: /", timedelta(hours=1), {"robots": "raised"}),
    ],
)
def test_rules_that_a_challenge_page_hid_for_a_while_are_not_new(watched, website, rules, gap, told):
    website["/a.xml"] = website.urlset(["/", "/private/x"])
    website.robots("/a.xml", rules=rules)
    watched.configure(obey_robots=False)
    watched.check()
    website["/robots.txt"] = page(status=403)
    watched.check(), watched.check(gap)
    website.robots("/a.xml", rules=rules)
    assert alerts(watched.check()) == told


def test_a_foreign_host_that_the_config_comes_to_name_is_the_site_s_own(watched, new_website):
    new_home, pages = new_website(), paths("shop", 20)
    watched.check(pages=pages)
    assert alerts(watched.check(pages=[*map(new_home.url, pages)])) == {"foreign_host": "raised"}
    new_home.deploy(pages=pages, launch=paths("launch", 10))
    watched.configure(url=new_home.origin)
    assert alerts(watched.check()) == {"foreign_host": "resolved"}
    new_home.deploy(pages=pages)
    assert alerts(watched.check()) == {"removals": "raised"}
