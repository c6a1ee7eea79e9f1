"""An alert's numbers when it has only a part of what happened: other pages, another accident, a sample."""

import re

import pytest

from tests.support.website import page, paths, redirect

GONE, ERROR = page(status=404), page(status=500)
NOINDEX = page('<title>Page</title><meta name="robots" content="noindex">')
SHOP, BLOG, KEPT = paths("shop", 40), paths("blog", 30), ["/", *paths("kept", 20)]


@pytest.fixture(autouse=True)
def _with_visits(watched):
    watched.configure(probe=100)


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def by_rule(result):
    return {alert.rule: alert for alert in result.alerts}


@pytest.mark.both_databases
@pytest.mark.parametrize("is_old", [False, True], ids=["in another alert", "always gone"])
def test_removed_counts_the_pages_that_were_gone_before(watched, website, is_old):
    answer(website, SHOP[:10] * is_old, GONE)
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP[:10], GONE)
    watched.check()
    answer(website, SHOP, GONE)
    alert = by_rule(watched.check(a=KEPT))["removals"]
    assert (alert.headline, alert.pages) == ("40 pages removed, 30 of them newly lost", 30)
    assert dict(alert.table)["Also removed"] == "10 pages that had a problem before"
    assert by_rule(watched.check())["removals"].headline.startswith("30 pages still missing")


def test_removed_counts_an_accepted_page_whatever_it_answers_later(watched, website):
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP[:10], GONE)
    watched.check(), watched.ack(SHOP[0])
    answer(website, SHOP[:10], ERROR)
    alert = by_rule(watched.check(a=KEPT))["removals"]
    assert alert.headline == "40 pages removed, 30 of them newly lost"


def test_removed_counts_them_beside_the_redirected(watched, website):
    answer(website, SHOP[:10], GONE)
    watched.check(a=KEPT + SHOP)
    answer(website, SHOP[:35], GONE)
    answer(website, SHOP[35:], redirect(KEPT[1]))
    alert = by_rule(watched.check(a=KEPT))["removals"]
    assert alert.headline == "40 pages removed, at least 25 without a working redirect"


def test_another_accident_does_not_inherit_an_alerts_flapping(watched, website):
    watched.check(a=KEPT + SHOP + BLOG)
    for route in (NOINDEX, page(), NOINDEX, page()):
        answer(website, SHOP, route)
        (alert,) = watched.check().alerts
    assert alert.headline.startswith("on and off")
    answer(website, BLOG, ERROR)
    (alert,) = watched.check().alerts
    assert (alert.state, alert.headline) == ("raised", "/blog: 30 of 30 pages now give an error (HTTP 500)")
    answer(website, BLOG, page())
    (alert,) = watched.check().alerts
    assert alert.state == "resolved"


@pytest.mark.both_databases
def test_without_follow_ups_a_count_says_at_least_until_its_section_was_visited(watched, website):
    shop = paths("shop", 150)
    watched.configure(follow_up=0)
    watched.check(a=KEPT + shop)
    answer(website, shop, NOINDEX)
    seen = [alert for _ in range(6) for alert in watched.check().alerts]
    assert seen[0].pages < seen[-1].pages == 150
    assert ["at least" in alert.headline for alert in seen] == [alert.pages < 150 for alert in seen]


def test_each_kind_of_a_growing_alert_says_at_least(watched, website):
    watched.check(a=KEPT + SHOP + BLOG)
    watched.configure(probe=40, follow_up=0)
    answer(website, SHOP, GONE), answer(website, BLOG, ERROR)
    (alert,) = watched.check().alerts
    assert re.fullmatch(r"at least \d+ pages .*, and at least \d+ .*", alert.headline)
