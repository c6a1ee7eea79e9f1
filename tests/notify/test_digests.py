import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from sitemon.model.errors import UsageError
from sitemon.notify.digests import next_digest, queue_digest
from sitemon.notify.sender import deliver
from sitemon.store import outbox
from sitemon.store.sites import find_site


@pytest.fixture
def weekly(website):
    return f'[channels.weekly]\nwebhook = "{website.origin}/in"\nsend = "digest"\n'


@pytest.fixture
def config(configure, weekly):
    return configure(weekly, top='timezone = "Europe/Berlin"')


@pytest.fixture
def digest(db, config, clock, website):
    def digest():
        queue_digest(db, config, "weekly", clock)
        assert deliver(db, config, clock) == []
        return json.loads(website.hits[-1].body)

    return digest


def changes(digest):
    return {
        site["site"]: [(change["kind"], change["url"].rpartition("/")[2]) for change in site["changes"]]
        for site in digest["sites"]
    }


def test_a_digest_is_the_net_change_since_the_last_one(config, deploy, digest):
    for pages in (["/"], ["/", "/first", "/brief"], ["/", "/first"]):
        deploy(config, pages)
    first = digest()
    deploy(config, ["/", "/first", "/second"])
    second = digest()
    assert (changes(first), changes(second)) == (
        {"shop": [("added", "first")]},
        {"shop": [("added", "second")]},
    )
    assert (first["from"], second["from"]) == (None, first["to"])


def test_a_quiet_site_is_told_from_one_that_was_not_checked(config, deploy, digest):
    deploy(config, ["/"])
    first, second = digest(), digest()
    assert (changes(first), first["unchecked"]) == ({"shop": []}, ["blog"])
    assert (changes(second), second["unchecked"]) == ({}, ["shop", "blog"])


def test_an_alert_that_came_and_went_is_included(config, deploy, digest):
    for pages in (["/", "/a"], ["/a"], ["/", "/a"]):
        deploy(config, pages)
    (shop,) = digest()["sites"]
    assert (shop["changes"], shop["alerts"][-1]["state"]) == ([], "resolved")


def test_a_waiting_digest_keeps_its_period_and_heeds_the_present_sites(
    db, configure, config, weekly, clock, website, change
):
    change(config, "shop")
    change(config, "blog")
    queue_digest(db, config, "weekly", clock)
    change(config, "shop")
    deliver(db, configure(weekly + 'sites = ["shop"]'), clock)
    assert changes(json.loads(website.hits[0].body)) == {"shop": [("added", "page-0")]}


def test_a_digest_is_one_email_over_all_sites(db, configure, clock, mailserver, change):
    config = configure(mailserver.table + '[channels.weekly]\nemail = "a@example.test"\nsend = "digest"')
    change(config, "shop")
    change(config, "blog")
    queue_digest(db, config, "weekly", clock)
    deliver(db, config, clock)
    (mail,) = mailserver.received
    assert all(f"/{site}/page-0" in mail.body() for site in ("shop", "blog"))


def test_the_first_digest_waits_for_its_time_and_a_missed_one_is_made_up_once(db, config, clock):
    monday = datetime(2026, 3, 9, 7, tzinfo=UTC)
    assert next_digest(db, config, "weekly", clock) == monday
    clock.advance(days=6)
    assert next_digest(db, config, "weekly", clock) == monday
    assert not queue_digest(db, config, "weekly", clock, only_if_due=True)
    clock.advance(days=10)
    assert next_digest(db, config, "weekly", clock) == clock.now()
    with ThreadPoolExecutor() as pool:
        queued = list(
            pool.map(lambda _: queue_digest(db, config, "weekly", clock, only_if_due=True), range(4))
        )
    assert (queued.count(True), len(outbox.waiting(db))) == (1, 1)
    assert next_digest(db, config, "weekly", clock) == datetime(2026, 3, 23, 7, tzinfo=UTC)


def test_only_a_digest_channel_gets_digests(db, configure, weekly, clock):
    with pytest.raises(UsageError, match='send = "digest"'):
        queue_digest(db, configure(weekly.replace('"digest"', '"alerts"')), "weekly", clock)


def test_pruning_learns_which_checks_digests_need(db, config, clock, change, digest):
    change(config)
    site_id = find_site(db, "shop").id
    digest()
    change(config)
    assert outbox.oldest_check_needed(db, site_id) == 2
    queue_digest(db, config, "weekly", clock)
    assert outbox.oldest_check_needed(db, site_id) == 2
    deliver(db, config, clock)
    assert outbox.oldest_check_needed(db, site_id) == 3
    assert outbox.oldest_check_needed(db, site_id, channels=[]) is None


def test_pruning_keeps_a_waiting_message_s_check_and_the_one_before(db, configure, config, weekly, change):
    change(config)
    change(configure(weekly.replace('"digest"', '"changes"')))
    assert outbox.oldest_check_needed(db, find_site(db, "shop").id) == 2


def test_an_alert_is_new_in_the_digest_of_its_period_and_open_once_in_the_next(config, deploy, digest):
    told = []
    for period in ((["/", "/a"], ["/a"], ["/a"], ["/a"]), (["/a"], ["/a"])):
        for pages in period:
            deploy(config, pages)
        told.append([alert["state"] for alert in digest()["sites"][0]["alerts"]])
    assert told == [["raised"], ["open"]]


def test_a_digest_that_lists_changes_also_says_that_an_alert_ended(db, configure, clock, deploy, mailserver):
    channel = '[channels.team]\nemail = ["team@example.test"]\nsend = "digest"\nsites = ["shop"]'
    config = configure(mailserver.table + channel)
    for pages in (["/", "/a"], ["/a"], ["/", "/a", "/b"]):
        deploy(config, pages)
    queue_digest(db, config, "team", clock)
    deliver(db, config, clock)
    assert mailserver.received[0].message["Subject"].endswith("was lost, since fixed; 1 page added")


def test_a_site_that_joins_a_channel_is_covered_since_the_last_digest(
    db, configure, weekly, clock, website, change
):
    only_blog, both = configure(f'{weekly}sites = ["blog"]\n'), configure(weekly)
    change(only_blog)
    queue_digest(db, only_blog, "weekly", clock)
    clock.advance(days=1)
    change(both)
    queue_digest(db, both, "weekly", clock)
    deliver(db, both, clock)
    assert changes(json.loads(website.hits[-1].body)) == {"shop": [("added", "page-1")]}


def test_a_site_that_has_left_a_channel_can_be_pruned(db, configure, config, weekly, clock, change, digest):
    change(config)
    digest()
    queue_digest(db, configure(f'{weekly}sites = ["blog"]\n'), "weekly", clock)
    assert outbox.oldest_check_needed(db, find_site(db, "shop").id) is None


@pytest.mark.both_databases
@pytest.mark.parametrize("has_checks", [True, False])
def test_a_clock_that_was_a_year_ahead_stops_no_digest(db, config, clock, deploy, digest, has_checks):
    if has_checks:
        deploy(config, ["/"])
    true_time, monday = clock.time, next_digest(db, config, "weekly", clock)
    clock.advance(days=365)
    digest()
    clock.time = true_time
    assert next_digest(db, config, "weekly", clock) == monday
    clock.time = monday
    assert queue_digest(db, config, "weekly", clock, only_if_due=True)
    assert not queue_digest(db, config, "weekly", clock, only_if_due=True)


def test_a_clock_that_is_a_little_behind_repeats_no_digest(db, config, clock, deploy, digest):
    deploy(config, ["/"])
    clock.time = next_digest(db, config, "weekly", clock)
    digest()
    clock.advance(seconds=-10)
    assert next_digest(db, config, "weekly", clock).date() > clock.time.date()


def test_a_site_that_was_not_due_has_missed_no_check(db, clock, configure, deploy, mailserver):
    channel = '[channels.team]\nemail = ["team@example.test"]\nsend = "digest"\nsites = ["shop"]'
    config = configure(mailserver.table + channel)
    deploy(config, ["/"])
    for minutes in (1, 1, 3 * 24 * 60):
        clock.advance(minutes=minutes)
        queue_digest(db, config, "team", clock)
        deliver(db, config, clock)
    _, early, late = mailserver.to("team@example.test")
    assert early.message["Subject"] == "Sitemap digest: No check was due"
    assert "Not due for a check: shop." in early.body()
    assert late.message["Subject"] == "Sitemap digest: 1 site not checked"
