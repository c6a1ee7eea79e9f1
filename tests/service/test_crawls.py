"""The crawls that `run` and the workers make."""

import math
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain, cycle

import pytest

from sitemon import Sitemon
from sitemon.check import monitor
from sitemon.fetch.limits import Budget
from sitemon.service import follow_ups
from sitemon.service.follow_ups import FollowUps
from tests.support.command import eventually
from tests.support.shop import GONE, LISTED, article, deploy, html
from tests.support.website import paths, redirect

SERVICES = pytest.mark.parametrize(("database_kind", "command"), [("sqlite", "run"), ("postgres", "worker")])
SHOP = paths("shop", 300)


@pytest.fixture
def general(database_kind, request):
    return (
        f'database = "{request.getfixturevalue("postgres_address")}"' if database_kind == "postgres" else ""
    )


def crawl_of(app, name="shop"):
    return app.status(name)[0].data.crawl


@contextmanager
def in_background(app):
    """As `run` and a worker have it. `settle` returns once nothing is due."""
    work = FollowUps(app, app.checking.follow_up, app.checking.crawl)

    def settle():
        for _ in range(3):
            work.poll()
            work.jobs.wait(time.monotonic() + 60)

    work.settle = settle
    try:
        yield work
    finally:
        work.stop()
        work.jobs.wait(time.monotonic() + 60)


@SERVICES
def test_only_an_own_site_that_may_be_visited_is_crawled(sitemon, website, general, command):
    spared = {
        "rival": 'role = "competitor"',
        "off": "paused = true",
        "never": 'crawl = "never"',
        "bare": "probe = 0",
    }
    sites = (f'[sites.{name}]\nurl = "{website.origin}"\n{setting}' for name, setting in spared.items())
    # The others come first, so they have been passed over by the time that the last is crawled.
    sitemon.watch(website, "rate = 1000", "\n".join((general, *sites)), crawls=True)
    deploy(website)
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check_all([*spared, "shop"])
        with sitemon.running(command):
            eventually(lambda: crawl_of(app).ended_at)
        assert (crawl_of(app).number, crawl_of(app).visited) == (1, len(LISTED))
        assert [crawl_of(app, name).number for name in spared] == [0] * 4


@pytest.mark.both_databases
def test_a_site_is_crawled_after_its_baseline_and_then_every_crawl(
    sitemon, website, general, clock, monkeypatch
):
    monkeypatch.setattr(follow_ups, "FIRST_PAUSE_SECONDS", 0)
    sitemon.watch(website, 'crawl = "3d"', general)
    deploy(website)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app, in_background(app) as work:
        work.settle()
        assert website.hits == []
        app.check("shop")
        numbers = []
        for days in (0, 2, 1, 2, 1):
            clock.time += timedelta(days)
            work.settle()
            numbers.append(crawl_of(app).number)
        assert (numbers, crawl_of(app).is_running) == ([1, 1, 2, 2, 3], False)


@SERVICES
def test_another_process_finishes_the_crawl_of_one_that_was_killed(sitemon, website, general, command):
    sitemon.watch(website, "probe = 5\nrate = 30", general, crawls=True)
    deploy(website, listed=LISTED + SHOP)
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check("shop")
        with sitemon.running(command):
            eventually(lambda: crawl_of(app).visited)
        killed = crawl_of(app)
        website.hits.clear()
        sitemon.watch(website, "probe = 5\nrate = 1000", general, crawls=True)
        with sitemon.running(command):
            eventually(lambda: crawl_of(app).ended_at)
        assert killed.is_running and (crawl_of(app).number, crawl_of(app).visited) == (1, 327)
        assert sum(hit.path in LISTED + SHOP for hit in website.hits) <= 327 - killed.visited + 1
        assert {problem.kind for problem in app.problems("shop")} == {"orphan"}


@pytest.mark.both_databases
def test_a_check_does_not_wait_for_the_crawl(sitemon, website, general):
    sitemon.watch(website, "probe = 1\nfollow_up = 0\nrate = 1000", general, crawls=True)
    deploy(website)
    website["/"] = html(article("/", ["/hub"]))
    website["/hub"] = html(article("/hub", ["/slow"]))
    is_waiting, may_answer = threading.Event(), threading.Event()

    def slow(handler):
        is_waiting.set()
        may_answer.wait(60)
        return html(article("/slow"))

    website["/slow"] = slow
    with Sitemon(sitemon.folder / "sitemon.toml") as app, in_background(app) as work:
        app.check("shop")
        eventually(lambda: work.poll() or is_waiting.is_set())
        work.make_way_for_check("shop")
        result = app.checking.run_check(app.config.site("shop"))
        assert (result.data.check, crawl_of(app).is_running) == (2, True)
        may_answer.set()
        eventually(lambda: work.poll() or crawl_of(app).ended_at)
        assert crawl_of(app).number == 1


@pytest.mark.both_databases
def test_a_crawl_that_keeps_finding_urls_cannot_keep_restarting_a_check(
    sitemon, website, general, monkeypatch
):
    """The crawl is another process's, so nothing pauses it."""

    def calendar(handler):
        day = handler.path.removeprefix("/calendar/")
        return html(article(handler.path, [f"/calendar/{int(day) + 1}"])) if day.isdigit() else GONE

    def slow_commit(*args):
        """Each attempt leaves the crawl time to store new URLs."""
        attempts.append(before := crawl_of(app).urls)
        for _ in range(100):
            if crawl_of(app).urls > before + 1:
                break
            threading.Event().wait(0.02)
        return commit_check(*args)

    sitemon.watch(website, "probe = 1\nrate = 1000", general)
    deploy(website, ["/", "/calendar/1"])
    website.fallback = calendar
    attempts, commit_check = [], monitor.commit_check
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check("shop")
        monkeypatch.setattr(monitor, "commit_check", slow_commit)
        with sitemon.running("crawl", "shop"):
            eventually(lambda: crawl_of(app).visited > len(LISTED))
            assert app.checking.run_check(app.config.site("shop")).data.check == 2
            assert len(attempts) in (2, 3)  # one batch may be on its way when the check takes the lock
            eventually(lambda: crawl_of(app).urls > attempts[-1] + 3)


def test_a_channel_that_is_added_during_a_crawl_gets_its_alert(sitemon, website, new_website):
    sitemon.watch(website, "rate = 1000")
    deploy(website)
    receiver = new_website()
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check("shop")
        deploy(website, ["/", "/contcat"])

        def add_channel(doing, *_):
            if doing == "crawling" and not app.config.channels:
                sitemon.watch(
                    website, "rate = 1000", tables=f'[channels.hook]\nwebhook = "{receiver.origin}"'
                )
                app.live.refresh(), app.live.refresh()  # an edit must look the same twice

        app.crawl("shop", add_channel)
    assert b"/contcat" in receiver.hits[0].body


OLD, NEW = paths("shop", 60), paths("store", 60)


def crawl_until(app, visited):
    """A slice that ends by its count of URLs, since a budget of seconds also runs in real time."""
    budget = Budget(app.clock)

    def progress(doing, done=0, total=0):
        if doing == "crawling" and done >= visited:
            budget.cancel()

    app.checking.crawl(app.config.site("shop"), budget, progress)


def relaunch(website):
    deploy(website, listed=LISTED + NEW)
    website.routes.update(zip(OLD, map(redirect, NEW), strict=True))


def drop_the_shop(website):
    deploy(website)
    website.routes.update(dict.fromkeys(OLD, GONE))


def break_the_shop(website):
    website.routes.update(dict.fromkeys(OLD, GONE))


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("change", "checks", "raised"),
    [(relaunch, 2, {}), (drop_the_shop, 2, {"removals": 60}), (break_the_shop, 1, {"broken_pages": 60})],
)
def test_a_deploy_during_a_crawl_is_not_held_against_the_old_sitemap(
    sitemon, website, general, clock, change, checks, raised
):
    sitemon.watch(website, "probe = 20", general, crawls=True)
    deploy(website, listed=LISTED + OLD)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        crawl_until(app, 20)
        assert crawl_of(app).is_running and crawl_of(app).visited
        change(website)
        news = app.checking.crawl(app.config.site("shop"), Budget(clock))
        assert crawl_of(app).ended_at and {alert.rule for alert in news} == raised.keys()
        assert app.status("shop")[0].data.last_check.number == checks
        alerts = app.check("shop").to_dict()["alerts"]
        assert {alert["rule"]: alert["pages"] for alert in alerts} == raised


def test_a_sitemap_that_differs_at_each_read_does_not_hold_up_a_crawl(sitemon, website, clock):
    sitemon.watch(website, crawls=True)
    deploy(website, listed=LISTED + OLD)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        break_the_shop(website)
        servers = cycle([website.urlset(LISTED), website.urlset(LISTED + OLD), website.urlset(LISTED + OLD)])
        website["/a.xml"] = lambda handler: next(servers)
        news = app.checking.crawl(app.config.site("shop"), Budget(clock, timedelta(minutes=10)))
        assert crawl_of(app).ended_at and {alert.rule for alert in news} == {"broken_pages"}
        assert app.status("shop")[0].data.last_check.number == 2


@pytest.mark.both_databases
@pytest.mark.parametrize("next_step", ["crawl", "check"])
def test_pages_that_a_first_crawl_meets_only_after_their_removal_are_lost(
    sitemon, website, general, clock, next_step
):
    """The section has an old 404, so the crawl cannot tell that the others are new."""
    sitemon.watch(website, "probe = 10", general, crawls=True)
    deploy(website, listed=LISTED + SHOP)
    website.routes.update(dict.fromkeys(SHOP[::3], GONE))
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        crawl_until(app, 40)
        app.check("shop")
        removed = SHOP[1::3]
        website.routes.update(dict.fromkeys(removed, GONE))
        website.deploy(a=[path for path in LISTED + SHOP if path not in removed])
        crawl_until(app, 200 if next_step == "check" else math.inf)
        assert crawl_of(app).is_running == (next_step == "check")
        alerts = app.check("shop").to_dict()["alerts"]
        assert {alert["rule"]: alert["pages"] for alert in alerts} == {"removals": 100}


@pytest.mark.parametrize(("visited", "minutes_later"), [(math.inf, 0), (200, 10)])
def test_the_old_404s_that_a_crawl_has_found_can_be_cleaned_up(
    sitemon, website, clock, visited, minutes_later
):
    sitemon.watch(website, "probe = 10", crawls=True)
    deploy(website, listed=LISTED + SHOP)
    website.routes.update(dict.fromkeys(SHOP[::3], GONE))
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        crawl_until(app, visited)
        gone = {problem.url for problem in app.problems("shop") if problem.kind == "gone"}
        website.deploy(a=[path for path in LISTED + SHOP if website.url(path) not in gone])
        clock.advance(minutes=minutes_later)
        done = app.check("shop").to_dict()
        assert len(gone) > 50
        assert (done["check"], done["counts"]["removed"], done["alerts"]) == (2, len(gone), [])


def test_scattered_new_problems_cost_no_read_of_the_sitemap(sitemon, website, clock):
    sections = [paths(f"section-{number}", 15) for number in range(8)]
    sitemon.watch(website, "probe = 200", crawls=True)
    deploy(website, listed=[*LISTED, *chain(*sections)])
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        app.check("shop")
        website.routes.update({pages[7]: GONE for pages in sections})
        website.hits.clear()
        crawl_until(app, math.inf)
        assert sum(problem.kind == "gone" for problem in app.problems("shop")) == 8
        assert not website.hits_on("/a.xml")
