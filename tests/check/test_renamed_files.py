"""A file that fails under a new name is still the file that it was."""

from datetime import timedelta

import pytest

from tests.support.watched import alerts, counts
from tests.support.website import Answer, page, paths

DAY = timedelta(days=1)
DOWN, NOT_FOUND = Answer(status=503), Answer(status=404)
STEADY, SHARD = paths("a", 30), paths("b", 20)


def deploy_failing(website, name, answer=DOWN, steady=STEADY):
    website.deploy(a=steady, **{name: []})
    website[f"/{name}.xml"] = answer


def check_for_eight_days(watched):
    watched.check(4 * DAY)
    return watched.check(4 * DAY)


@pytest.mark.parametrize(("answer", "fate"), [(DOWN, "unknown"), (NOT_FOUND, "removed")])
def test_once_it_is_given_up_its_old_pages_leave_only_if_it_is_gone(watched, website, answer, fate):
    watched.check(a=STEADY, old=SHARD)
    deploy_failing(website, "new", answer, steady=STEADY[1:])
    assert counts(watched.check()) == {"unknown": 21, "failed": 1}
    expected = {"removed": 1, "failed": 1}
    expected[fate] = expected.get(fate, 0) + 20
    assert counts(check_for_eight_days(watched)) == expected


def test_a_renamed_root_keeps_the_pages_under_the_old_one(watched, website):
    watched.check(a=STEADY)
    website.robots("/new-index.xml")
    website["/new-index.xml"] = page(status=403)
    watched.check()
    assert counts(check_for_eight_days(watched)) == {"unknown": 30, "failed": 1}
    website["/new-index.xml"] = website["/index.xml"]
    website["/a.xml"] = website.urlset(STEADY[1:])
    assert counts(watched.check()) == {"removed": 1}


def test_a_shard_with_a_healthy_successor_does_not_wait_for_an_unrelated_file(watched, website):
    watched.check(a=STEADY, b1=SHARD)
    website.deploy(a=STEADY, b2=SHARD[1:], stranger=[])
    website["/stranger.xml"] = DOWN
    watched.check()
    assert counts(check_for_eight_days(watched)) == {"removed": 1, "failed": 1}


def test_ignoring_it_as_its_alert_advises_removes_nothing(watched, website):
    watched.check(a=STEADY, old=SHARD)
    deploy_failing(website, "new")
    watched.check(), watched.check()
    watched.configure(ignore_sitemaps=("/new.xml",))
    result = watched.check()
    assert (counts(result), alerts(result), result.pages) == ({}, {"unreadable": "resolved"}, 30)
    assert counts(watched.diff(1, 4)) == {}


def test_a_new_name_in_every_build_does_not_hold_removals_back_for_ever(watched, website):
    watched.check(a=STEADY, b1700000000=SHARD)
    told = []
    for build in range(1, 5):
        deploy_failing(website, f"b170000000{build}", steady=STEADY[1:])
        told.append(counts(watched.check(3 * DAY)))
    assert told == [{"unknown": 21, "failed": 1}] * 3 + [{"removed": 1, "unknown": 20, "failed": 1}]
    assert counts(watched.check(a=STEADY[1:], b1700000005=SHARD)) == {}


def test_one_that_has_failed_since_the_baseline_holds_nothing_back_and_joins_silently(watched, website):
    deploy_failing(website, "b1")
    watched.check()
    deploy_failing(website, "b2", steady=STEADY[1:])
    result = watched.check()
    assert (counts(result), alerts(result)) == ({"removed": 1, "failed": 1}, {"unreadable": "raised"})
    assert counts(watched.check(a=STEADY[1:], b3=SHARD, launch=["/new"])) == {"added": 1}


def test_it_stays_acknowledged(watched, website):
    watched.check(a=STEADY, b0=SHARD)
    told = []
    for name in ("b1", "b2", "b3", "b4"):
        deploy_failing(website, name)
        told.append(alerts(watched.check()))
        watched.ack()
    assert told == [{}, {"unreadable": "raised"}, {}, {}]


def test_a_new_file_s_first_failure_does_not_keep_another_s_alert_open(watched, website):
    watched.check(a=STEADY)
    website["/a.xml"] = DOWN
    watched.check(), watched.check()
    deploy_failing(website, "launch")
    assert alerts(watched.check()) == {"unreadable": "resolved"}


def test_a_file_that_comes_later_does_not_take_the_place_of_a_dropped_one(watched, website):
    watched.check(a=STEADY, old=SHARD, flaky=[])
    deploy_failing(website, "flaky")
    watched.check()
    deploy_failing(website, "launch")
    website["/index.xml"] = website.index(["/a.xml", "/flaky.xml", "/launch.xml"])
    website["/flaky.xml"] = website.urlset([])
    watched.check()
    watched.configure(ignore_sitemaps=("/launch.xml",))
    assert counts(watched.check()) == {"removed": 20}


def test_it_keeps_its_old_pages_through_an_outage_of_its_index(watched, website):
    watched.check(a=STEADY, old=SHARD)
    deploy_failing(website, "new")
    watched.check()
    website["/index.xml"] = DOWN
    watched.check()
    deploy_failing(website, "new")
    assert counts(check_for_eight_days(watched)) == {"unknown": 20, "failed": 1}
    website["/index.xml"] = NOT_FOUND
    watched.check()
    assert counts(check_for_eight_days(watched))["removed"] == 50


def test_a_news_sitemap_holds_nothing_back_under_a_new_name_either(watched, website):
    story = {"loc": "/story", "raw": "<news:news><news:title>Story</news:title></news:news>"}
    watched.check(a=STEADY, news20260301=[story])
    for lost, name in enumerate(("news20260302", "news20260302", "news20260303"), 1):
        deploy_failing(website, name, steady=STEADY[lost:])
        assert counts(watched.check()) == {"removed": 1, "unknown": 1, "failed": 1}


def test_pages_that_the_config_let_in_while_it_failed_join_silently(watched, website):
    watched.configure(ignore=("/b/*",))
    watched.check(a=STEADY, b1=SHARD)
    watched.configure(ignore=())
    for name in ("b1", "b2"):
        deploy_failing(website, name)
        watched.check()
    result = watched.check(a=STEADY, b3=[*SHARD, "/new"])
    assert (counts(result), result.pages) == ({"added": 1}, 51)
