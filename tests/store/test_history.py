"""Any snapshot comes back exactly, and a diff is the net change."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitemon.history import past
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.store import checks, upkeep
from sitemon.store.restamps import BLOCK
from tests.support.watched import Watched, counts
from tests.support.website import paths, redirect

BERLIN = ZoneInfo("Europe/Berlin")


def built(locations, day):
    return [
        {"loc": path, "lastmod": f"2026-01-{day:02}T09:00:{n % 60:02}Z"} for n, path in enumerate(locations)
    ]


def story(watched, address):
    _, steps = past.page_history(watched.db, watched.stored, address)
    return [(check.number, change.kind.value) for check, change in steps]


def test_a_stored_check_reads_back_as_it_was_reported(watched):
    watched.configure(probe=5)
    watched.check(a=["/", *paths("old", 4), *paths("gone", 300), *built(paths("p", 12), 1)])
    result = watched.check(a=["/", *paths("new", 4), "/launch", *built(paths("p", 12), 2)])
    stored = checks.load_result(watched.db, watched.stored, 2)
    assert (stored.summary, stored.alerts, stored.trend) == (result.summary, result.alerts, result.trend)
    for kind in Kind:
        told = [(c.url, c.to, c.fields, c.verdict, c.title, c.rewrite) for c in result.changes.of_kind(kind)]
        assert told == [
            (c.url, c.to, c.fields, c.verdict, c.title, c.rewrite) for c in stored.changes.of_kind(kind)
        ]


def test_restamped_dates_come_back_across_blocks_and_partial_builds(watched):
    everything, snapshots = paths("p", 2 * BLOCK + 50), {}
    listed = {entry["loc"]: entry for entry in built(everything, 1)}
    for day, stamped in enumerate([[], everything, everything[::7], everything[BLOCK:], everything], 1):
        listed |= {entry["loc"]: entry for entry in built(stamped, day)}
        assert counts(watched.check(a=list(listed.values()))).get("restamped", 0) == len(stamped)
        snapshots[day] = {path: entry["lastmod"] for path, entry in listed.items()}
    for check, dates in snapshots.items():
        assert {path: entry.lastmod for path, entry in watched.entries_at(check).items()} == dates
    assert story(watched, everything[7]) == [(2, "restamped"), (3, "restamped"), (5, "restamped")]
    _, steps = past.page_history(watched.db, watched.stored, everything[-1])
    assert steps[-1][1].fields == {"lastmod": (snapshots[4][everything[-1]], snapshots[5][everything[-1]])}
    assert counts(watched.diff(2, 4)) == {"restamped": len({*everything[::7], *everything[BLOCK:]})}


def test_a_restamped_page_that_a_second_file_takes_up_gets_the_later_date(watched):
    watched.check(a=built(paths("p", 12), 1), b=[])
    result = watched.check(a=built(paths("p", 12), 2), b=[{"loc": "/p/page-3", "lastmod": "2026-05-05"}])
    assert counts(result) == {"restamped": 11, "lastmod": 1}
    assert watched.check(a=[], b=[{"loc": "/p/page-3", "lastmod": "2026-05-05"}]).pages == 1


def test_a_diff_leaves_out_what_came_and_went_and_calls_a_return_added(watched):
    watched.check(a=["/", "/blink", "/left"])
    watched.check(a=["/", "/brief"])
    watched.check(a=["/", "/blink"])
    assert counts(watched.diff(1, 3)) == {"removed": 1}
    assert counts(watched.diff(2, 3)) == {"added": 1, "removed": 1}
    assert counts(watched.diff(3, 3)) == {}
    assert story(watched, "/blink") == [(2, "removed"), (3, "restored")]


def test_a_diff_follows_moves_through_several_steps(watched):
    for folder in ("first", "second", "third"):
        watched.check(a=paths(folder, 4))
    watched.check(a=paths("third", 3))
    watched.check(a=paths("first", 4))
    assert [rewrite.rule for rewrite in watched.diff(1, 3).summary.rewrites] == ["/first/ → /third/"]
    assert counts(watched.diff(1, 4)) == {"moved": 3, "removed": 1}
    assert next(watched.diff(1, 4).changes.of_kind(Kind.REMOVED)).new is None
    assert counts(watched.diff(1, 5)) == {}
    assert story(watched, "/second/page-0") == [(2, "moved"), (3, "moved")]


def test_a_diff_tells_an_edit_from_the_restamps_around_it(watched):
    listed = paths("p", 12)
    watched.check(a=built(listed, 1))
    watched.check(a=[{"loc": listed[0], "lastmod": "2026-01-02"}, *built(listed, 1)[2:]])
    watched.check(a=[{"loc": listed[0], "lastmod": "2026-01-02"}, *built(listed, 1)[1:]])
    watched.check(a=built(listed, 9))
    diff = watched.diff(1, 4)
    assert (counts(diff), watched.paths(diff, "lastmod")) == ({"lastmod": 1, "restamped": 11}, {listed[0]})


@pytest.mark.parametrize(
    ("when", "number"),
    [
        ("2", 2),
        ("2026-03-03", 2),
        ("2026-03-04", 3),
        ("2026-03-04T00:30", 3),
        ("2026-03-03T23:29Z", 2),
        ("1h", 2),
        ("0s", 3),
    ],
)
def test_when_is_the_last_check_at_or_before_it(watched, clock, when, number):
    clock.time = datetime(2026, 2, 28, 23, 30, 0, 250, tzinfo=UTC)
    for _ in range(3):
        watched.check(timedelta(days=1), a=["/"])
    assert past.check_at(watched.db, watched.stored, when, clock.now(), BERLIN) == number


@pytest.mark.parametrize(
    "when", ["2001-01-01", "0", "7", "yesterday", "2026-13-01", "01.03.2026", "0001-01-01"]
)
def test_a_when_with_no_check_is_refused(watched, clock, when):
    watched.check(a=["/"])
    with pytest.raises(UsageError):
        past.check_at(watched.db, watched.stored, when, clock.now(), BERLIN)


@pytest.mark.parametrize("oldest", [2, 4, 6])
def test_pruning_keeps_every_later_snapshot_and_check_exact(watched, oldest):
    chance, snapshots, told = random.Random(oldest), {}, {}
    for day in range(1, 7):
        told[day] = counts(watched.check(a=built(sorted(chance.sample(paths("p", 40), 30)), day)))
        snapshots[day] = watched.entries_at(day)
    assert upkeep.prune(watched.db, watched.stored, oldest) == oldest - 1
    for day in range(oldest, 7):
        assert watched.entries_at(day) == snapshots[day]
        assert counts(checks.load_result(watched.db, watched.stored, day)) == told[day]
    assert ((result := watched.check()).check, counts(result)) == (7, {})


def test_forgetting_one_site_leaves_the_others(watched, website, clock):
    other = Watched(watched.db, website, clock, name="other")
    for day in (1, 2):
        watched.check(a=built(paths("p", 12), day)), other.check()
    before = other.entries_at(1)
    upkeep.forget(watched.db, watched.stored)
    upkeep.give_space_back(watched.db)
    assert (watched.stored, other.entries_at(1)) == (None, before)
    assert watched.check().baseline


def test_a_diff_follows_a_page_from_redirect_to_redirect(watched, website):
    watched.configure(probe=5)
    watched.check(a=["/", "/one"])
    for old, new in (("/one", "/two"), ("/two", "/three"), ("/three", "/four")):
        website[old] = redirect(new)
        watched.check(a=["/", new])
    diff = watched.diff(1, 4)
    assert counts(diff) == {"moved": 1}
    assert next(diff.changes.of_kind(Kind.MOVED)).to == website.url("/four")


def test_a_page_that_moved_and_was_then_ignored_is_not_removed_in_a_diff(watched):
    watched.check(pages=["/", "/deleted", *paths("blog", 3)])
    watched.check(pages=["/", *paths("archive", 3)])
    watched.configure(ignore=("/archive/*",))
    watched.check()
    assert counts(watched.diff(1, 3)) == {"removed": 1}


def test_an_article_that_moved_and_then_expired_is_expired_in_a_diff(watched):
    tag = "<news:news><news:title>Story</news:title></news:news>"
    for path in ("/story", "/story/", "/Story/", "/another"):
        watched.check(pages=["/"], news=[{"loc": path, "raw": tag}])
    assert counts(watched.diff(1, 4)) == {"expired": 1, "added": 1}
