"""Sites larger than the visit budget: something else happens while a sweep or the queue lasts."""

from datetime import timedelta

import pytest

from tests.support.watched import alerts
from tests.support.website import Answer, page, paths, redirect

GONE, HOUR, DAY = page(status=404), timedelta(hours=1), timedelta(days=1)
SHOP, KEPT, STORE = paths("shop", 400), ["/", *paths("kept", 20)], paths("store", 400)


@pytest.fixture(autouse=True)
def _with_few_visits(watched):
    watched.configure(probe=40, follow_up=60)
    watched.check(a=KEPT + SHOP, b=["/b"])


def answer(website, pages, route):
    website.routes.update(dict.fromkeys(pages, route))


def go_on(watched, checks, after=HOUR):
    """Returns the rule and state of each message, and the last check's pages by rule."""
    told = []
    for _ in range(checks):
        result = watched.check(after)
        told += [alert for alert in result.alerts if alert.state != "open"] + watched.follow_up()
    return [(a.rule.value, a.state.value) for a in told], {a.rule.value: a.pages for a in result.alerts}


def start_accident(watched, pages):
    answer(watched.website, pages, GONE)
    assert alerts(watched.check()) == {"broken_pages": "raised"}


def test_one_page_that_breaks_after_a_fix_stands_for_no_others(watched, website):
    shop = paths("shop", 1500)
    watched.check(a=KEPT + shop, b=["/b"])
    watched.configure(protect=(shop[0],))
    start_accident(watched, shop[1:])
    answer(website, shop, page())
    assert go_on(watched, 2)[0] == [("broken_pages", "resolved")]
    website[shop[0]] = GONE
    assert alerts(watched.check()) == {"protected": "raised"}


def test_a_number_says_at_least_until_the_last_page_is_visited(watched):
    start_accident(watched, SHOP)
    for _ in range(5):
        (alert,) = watched.check().alerts
        assert alert.pages == 400 or "at least" in alert.headline


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_a_second_accident_in_a_section_that_is_being_counted_is_news(watched, website, is_acknowledged):
    start_accident(watched, SHOP[::3])
    watched.check()
    if is_acknowledged:
        watched.ack()
    accepted = len({hit.path for hit in website.hits} & {*SHOP[::3]}) * is_acknowledged
    answer(website, SHOP, GONE)
    assert go_on(watched, 1)[0] == [("broken_pages", "raised")]
    assert go_on(watched, 7) == ([], {"broken_pages": 400 - accepted})


@pytest.mark.both_databases
def test_an_undone_acknowledgement_counts_the_pages_that_were_found_meanwhile(watched):
    start_accident(watched, SHOP[:300])
    watched.ack()
    assert go_on(watched, 6) == ([], {})
    assert [alert.pages for alert in watched.ack(undo=True)] == [300]


def test_an_accident_is_counted_whole_though_that_takes_over_a_week(watched):
    start_accident(watched, SHOP[:300])
    assert go_on(watched, 7, 3 * DAY) == ([], {"broken_pages": 300})


@pytest.mark.both_databases
def test_acknowledging_everything_covers_no_move_that_awaits_its_visit(watched, website):
    website.routes.update(zip(SHOP, map(redirect, STORE), strict=True))
    assert alerts(watched.check(a=KEPT + STORE, b=["/b"])) == {}
    watched.ack()
    answer(website, SHOP, GONE)
    go_on(watched, 7)
    assert len(watched.problems()) == 400


def test_acknowledging_everything_covers_no_page_that_is_held_back(watched, website):
    website.deploy(a=KEPT + SHOP[300:], b=["/b"])
    website["/b.xml"] = Answer(status=503)
    assert alerts(watched.check()) == {}
    watched.ack()
    (alert,) = watched.check(a=KEPT + SHOP[300:], b=["/b"]).alerts
    assert (alert.rule, alert.state) == ("removals", "raised")


def test_a_fix_of_only_the_pages_that_were_found_hides_no_others(watched, website):
    start_accident(watched, SHOP[:300])
    found = watched.problems()
    answer(website, found, page())
    assert go_on(watched, 8)[1] == {"broken_pages": 300 - len(found)}


def test_broken_pages_that_come_while_earlier_ones_are_counted_are_counted_too(watched, website):
    answer(website, STORE, GONE)
    watched.check(a=KEPT + SHOP + STORE[:200], b=["/b"])
    website.deploy(a=KEPT + SHOP + STORE, b=["/b"])
    assert go_on(watched, 7)[1] == {"broken_pages": 400}


def test_broken_pages_that_move_with_redirects_stand_for_no_lost_ones(watched, website):
    start_accident(watched, SHOP[:300])
    website.routes.update(zip(SHOP, map(redirect, STORE), strict=True))
    website.deploy(a=KEPT + STORE, b=["/b"])
    assert go_on(watched, 6)[0] == [("broken_pages", "resolved")]


def test_an_acknowledgement_does_not_cover_broken_pages_that_are_added_later(watched, website):
    start_accident(watched, SHOP[::3])
    watched.ack()
    new = paths("shop", 700, 400)
    answer(website, new, GONE)
    website.deploy(a=KEPT + SHOP + new, b=["/b"])
    assert go_on(watched, 11) == ([("broken_pages", "raised")], {"broken_pages": 300})


def test_acknowledging_the_shown_pages_of_a_broken_move_accepts_no_others(watched, website):
    answer(website, SHOP, GONE)
    assert alerts(watched.check(a=KEPT + STORE, b=["/b"])) == {"removals": "raised"}
    shown = watched.problems()
    watched.ack(*shown)
    assert go_on(watched, 7) == ([("removals", "raised")], {"removals": 400 - len(shown)})


def test_another_fault_in_a_section_that_is_being_counted_waits_for_no_queue(watched, website):
    shop = paths("shop", 1500)
    watched.check(a=KEPT + shop, b=["/b"])
    start_accident(watched, shop[::2])
    watched.ack()
    watched.check()
    answer(website, shop[1::2], page('<title>Page</title><meta name="robots" content="noindex">'))
    assert go_on(watched, 2)[0] == [("broken_pages", "raised")]


@pytest.mark.both_databases
def test_undoing_an_alert_keeps_what_was_acknowledged_before_it(watched, clock):
    start_accident(watched, KEPT[1:])
    watched.ack(KEPT[1])
    clock.advance(minutes=1)
    watched.ack(rule="broken_pages")
    assert [alert.pages for alert in watched.ack(rule="broken_pages", undo=True)] == [19]
