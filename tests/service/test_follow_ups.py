"""Visits that go on after their check is stored."""

import json
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest

from sitemon import Sitemon
from sitemon.check import monitor
from sitemon.core import slots
from sitemon.fetch.limits import Budget
from sitemon.model.errors import SitemonError
from sitemon.service import follow_ups
from sitemon.service.follow_ups import FollowUps
from sitemon.service.local import LocalWork
from sitemon.service.scheduler import tick_until
from sitemon.store.sites import with_visits_left
from tests.support.command import eventually
from tests.support.website import page, paths, redirect

KEPT, LOST = paths("kept", 5), paths("old", 200)


@pytest.fixture
def app(sitemon, website, receiver, database_kind, request, monkeypatch):
    """200 pages have just left the sitemap. A check in this process has no time for visits."""
    postgres = database_kind == "postgres" and request.getfixturevalue("postgres_address")
    hook = f'[channels.hook]\nwebhook = "{receiver.origin}/hook"\nsend = "alerts"'
    sitemon.watch(website, "probe = 5", f'database = "{postgres}"' if postgres else "", hook)
    website.deploy(a=KEPT + LOST)
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check("shop")
        website.deploy(a=KEPT)
        website.routes |= dict.fromkeys(LOST, redirect(KEPT[0]))
        website.hits.clear()
        monkeypatch.setattr(monitor, "VISIT_TIME", timedelta(0))
        yield app


def states(receiver):
    return [alert["state"] for hit in receiver.hits for alert in json.loads(hit.body)["alerts"]]


@contextmanager
def polling(work):
    stop = threading.Event()
    thread = threading.Thread(target=tick_until, args=[stop, work.poll])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        work.finish()


@pytest.mark.parametrize(("database_kind", "command"), [("sqlite", "run"), ("postgres", "worker")])
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_restart_finishes_the_visits_and_tells_what_they_found(
    app, sitemon, website, receiver, command, ending
):
    has_ended, asked = threading.Event(), count(1)

    def slowly(handler):
        has_ended.wait(0.05 if next(asked) < len(LOST) - 10 else 60)  # the first process cannot finish
        return redirect(KEPT[0])

    app.checking.run_check(app.config.site("shop"))
    app.deliver()
    website.routes |= dict.fromkeys(LOST, slowly)
    with sitemon.running(command) as first:
        eventually(lambda: len(list(app.problems("shop"))) < len(LOST))
        getattr(first, ending)()
        assert first.wait(30) == (0 if ending == "terminate" else -9)
    has_ended.set()
    still_open = {problem.url for problem in app.problems("shop")}
    website.hits.clear()
    with sitemon.running(command):
        eventually(
            lambda: states(receiver) == ["raised", "resolved"] and not app.checking.has_visits_left("shop")
        )
    assert {website.url(hit.path) for hit in website.hits if hit.path in LOST} == still_open != set()
    assert (list(app.problems("shop")), app.stored("shop").last_check) == ([], 2)


def test_check_now_goes_on_visiting_and_rewrites_the_report(app, website, receiver):
    website[LOST[7]] = page(status=404)
    work = LocalWork(app)
    work.ask(app.config.site("shop"))
    with polling(work):
        eventually(
            lambda: states(receiver) == ["raised", "resolved"] and not app.checking.has_visits_left("shop")
        )
    assert [problem.url for problem in app.problems("shop")] == [website.url(LOST[7])]
    report = max(app.config.report_dir.glob("shop/*.html")).read_text()
    assert website.url(KEPT[0]) in report  # where the pages redirect to


def test_a_cancelled_budget_ends_the_batch_that_is_under_way(app, website):
    site, budget = app.config.site("shop"), Budget(app.clock)
    app.checking.run_check(site)
    website.routes |= dict.fromkeys(LOST, lambda handler: budget.cancel() or page(status=404))
    app.checking.follow_up(site, budget)
    assert 1 <= sum(hit.path in LOST for hit in website.hits) <= 4
    assert with_visits_left(app.db) == ["shop"]


class Visits:
    """Stands for visits that go on until they are cancelled."""

    def __init__(self):
        self.begun, self.going = [], set()

    def __call__(self, site, budget, progress):
        self.going.add(site.name)
        self.begun.append(site.name)
        eventually(lambda: not budget.has_time())
        self.going.remove(site.name)


@pytest.fixture
def three_sites(sitemon, website, monkeypatch):
    sitemon.configure("".join(f'[sites.{name}]\nurl = "{website.origin}"\n' for name in "abc"))
    monkeypatch.setattr(follow_ups, "with_visits_left", lambda db: ["a", "b", "c", "unconfigured"])
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        yield app


def test_sites_take_turns(three_sites, monkeypatch):
    monkeypatch.setattr(follow_ups, "SITES_AT_ONCE", 1)
    monkeypatch.setattr(follow_ups, "TIME_SLICE_SECONDS", 0)
    work = FollowUps(three_sites, visits := Visits(), Visits())
    eventually(lambda: work.poll() or len(visits.begun) >= 6)
    work.stop()
    assert visits.begun[:6] == [*"abcabc"]


def test_a_paused_site_is_visited_only_after_a_check_by_hand(three_sites, sitemon):
    config = sitemon.folder / "sitemon.toml"
    sitemon.configure(config.read_text() + "paused = true")
    with Sitemon(config) as app:
        work = FollowUps(app, visits := Visits(), Visits())
        work.poll()
        eventually(lambda: visits.going == {"a", "b"})
        work.make_way_for_check("c")
        work.poll(checking=["c"])
        assert work.jobs.get("c") is None
        eventually(lambda: work.poll() or "c" in visits.going)
        work.stop()


def test_a_check_pauses_the_visits_of_its_own_site(three_sites):
    work = FollowUps(three_sites, visits := Visits(), Visits())
    eventually(lambda: work.poll() or len(visits.going) == 3)
    work.make_way_for_check("b")
    eventually(lambda: visits.going == {"a", "c"})
    work.jobs.get("b").wait()
    work.poll(checking=["b"])
    assert work.jobs.all_running().keys() == {"a", "c"} and len(visits.begun) == 3
    eventually(lambda: work.poll() or len(visits.going) == 3)
    work.stop()
    work.jobs.wait(time.monotonic() + 60)
    assert not visits.going


@pytest.mark.parametrize("error", [None, SitemonError("the disk is full"), ZeroDivisionError()])
def test_a_time_slice_without_progress_is_not_repeated_until_a_pause_or_a_check(
    three_sites, monkeypatch, error
):
    def visit(site, budget, progress):
        begun.append(site.name)
        if error:
            raise error

    monkeypatch.setattr(follow_ups, "FIRST_PAUSE_SECONDS", 60)
    begun, work = [], FollowUps(three_sites, visit, Visits())
    for _ in range(5):
        work.poll()
        work.jobs.wait(time.monotonic() + 60)
    assert sorted(begun) == [*"abc"]
    work.make_way_for_check("b")
    work.poll()
    work.jobs.wait(time.monotonic() + 60)
    assert begun[3:] == ["b"]


def test_in_check_the_visits_of_one_site_hold_up_no_other_sites_check(app, sitemon, website, monkeypatch):
    monkeypatch.setattr(slots, "MOST_STALLED", 0)  # as if many more sites were making visits
    config = sitemon.folder / "sitemon.toml"
    other = f'[sites.other]\nurl = "{website.url("/other.xml")}"\nprobe = 0\n'
    sitemon.configure(f"parallel_checks = 1\n{config.read_text()}{other}")
    website["/other.xml"] = website.urlset(["/"])
    with Sitemon(config) as many:
        assert [result.data.site for result in many.check_all().results] == ["shop", "other"]
    order = [hit.path for hit in website.hits if hit.path in (*LOST, "/other.xml")]
    assert (order[0], len(order)) == ("/other.xml", 1 + len(LOST))
