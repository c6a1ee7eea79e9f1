"""The scheduler."""

import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest

from sitemon import Sitemon
from sitemon.config.load import load_config
from sitemon.core.clock import Clock
from sitemon.history import status
from sitemon.notify.digests import next_digest
from sitemon.service import scheduler
from sitemon.service.local import LocalWork
from sitemon.service.scheduler import Scheduler
from sitemon.store.outbox import load_cursor
from tests.support.command import eventually
from tests.support.website import page


def site_table(name, website, schedule="1h"):
    return f'[sites.{name}]\nurl = "{website.origin}"\nschedule = "{schedule}"\ncrawl = "never"\n'


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_it_checks_mails_logs_and_stops_cleanly(sitemon, website, new_website, mail, tmp_path, ending):
    service = new_website()
    sitemon.watch(website, 'schedule = "1s"', f'heartbeat = "{service.url("/ping")}"', mail.channel)
    website.deploy(a=["/"])
    with sitemon.running("run") as run:
        eventually(lambda: "shop #1" in run.log())
        website["/a.xml"] = website.urlset(["/", "/new"])
        eventually(lambda: mail.received and service.hits and (tmp_path / "reports" / "index.html").exists())
        run.send_signal(ending)
        assert run.wait(30) == 0
    assert (len(mail.received), run.log().count("1 page added")) == (1, 1)


def test_a_hanging_site_delays_neither_the_many_others_nor_the_end(sitemon, website, new_website):
    hanging, release = new_website(), threading.Event()
    hanging.fallback = lambda request: release.wait(120) and None
    website.deploy(a=["/"])
    others = "".join(site_table(f"s{number}", website) for number in range(25))
    sitemon.configure("parallel_checks = 3\n" + site_table("hanging", hanging) + others)
    with sitemon.running("run") as run:
        eventually(lambda: run.log().count("baseline") == 25)
        run.terminate()
        assert run.wait(30) == 0
    release.set()


def test_an_edited_config_is_picked_up_and_a_broken_edit_is_not(sitemon, website):
    website.deploy(a=["/"])
    sitemon.configure(site_table("first", website, "1s"))
    with sitemon.running("run") as run:
        eventually(lambda: "first #1" in run.log())
        sitemon.configure(site_table("first", website, "often"))
        eventually(lambda: "first #" in run.log().partition("is not a schedule")[2])
        sitemon.configure(site_table("second", website, "1s"))
        eventually(lambda: run.log().count("second #") >= 4)
    assert run.log().partition("second #")[2].count("first #") <= 1  # one may have been under way


def test_a_missing_variable_is_refused_at_the_start(sitemon, website):
    sitemon.watch(website, tables='[channels.hook]\nwebhook = "${UNSET_HOOK}"')
    done = sitemon("run")
    assert (done.returncode, "UNSET_HOOK" in done.stderr) == (2, True)


def test_a_missed_digest_is_made_up_once(sitemon, website, mail, db, clock):
    website.deploy(a=["/"])
    sitemon.watch(website, 'schedule = "1s"', tables=mail.channel + 'send = "digest"\nschedule = "30d"')
    clock.time = datetime.now(UTC) - timedelta(days=100)
    next_digest(db, load_config(sitemon.folder / "sitemon.toml"), "team", clock)
    for _ in range(2):
        with sitemon.running("run") as run:
            eventually(lambda: mail.received and run.log().count("shop #") >= 2)
            run.terminate()
            run.wait(30)
    assert len(mail.received) == 1


class Recorder:
    def __init__(self):
        self.checked, self.ticks = [], 0

    def check(self, site, progress=None):
        self.checked.append(site.name)

    def poll(self):
        self.ticks += 1

    def finish(self):
        pass


@pytest.mark.parametrize(
    ("schedule", "last_check", "checks"),
    [
        ("6h", -timedelta(hours=1), 0),
        ("6h", -timedelta(days=9), 1),
        ("0 8 29 2 *", -timedelta(seconds=1), 0),
        ("0 8 1 1 *", -timedelta(days=800), 1),
        ("6h", timedelta(days=365), 1),  # the clock has been set back since
    ],
)
def test_a_restart_neither_starves_nor_repeats_a_check(
    sitemon, watched, website, schedule, last_check, checks
):
    sitemon.watch(website, f'schedule = "{schedule}"')
    watched.clock.time = datetime.now(UTC)
    watched.check(last_check, a=["/"])
    work, stop = Recorder(), threading.Event()
    app = Sitemon(sitemon.folder / "sitemon.toml")
    thread = threading.Thread(target=Scheduler(app, work).run, args=[stop])
    thread.start()
    try:
        eventually(lambda: work.ticks >= 3 and len(work.checked) >= checks)
    finally:
        stop.set()
        thread.join()
        app.close()
    assert work.checked == ["shop"] * checks


def test_a_protect_glob_that_matches_nothing_is_logged(sitemon, website):
    website.deploy(a=["/", "/pricing"])
    sitemon.watch(website, 'protect = ["/prising"]')
    with sitemon.running("run") as run:
        assert eventually(lambda: "WARNING shop: no listed page matches '/prising'" in run.log())


@pytest.mark.parametrize("command", ["run", "check"])
def test_hanging_sites_leave_room_for_a_healthy_sites_alert(sitemon, website, new_website, mail, command):
    website.deploy(a=["/", "/a"])
    sitemon.watch(website)
    sitemon("check")
    website.deploy(a=["/a"])
    website["/"] = page(status=404)
    hanging, release = new_website(), threading.Event()
    hanging.fallback = lambda request: release.wait(120) and None
    first = "parallel_checks = 2\n" + site_table("h1", hanging) + site_table("h2", hanging)
    sitemon.watch(website, 'schedule = "1s"', first, mail.channel)
    with sitemon.running(command):
        assert eventually(lambda: mail.received)
    release.set()


def test_a_check_with_a_newly_failed_file_is_repeated_once(sitemon, website, monkeypatch):
    monkeypatch.setattr(status, "REPEAT_AFTER", timedelta(seconds=1))
    monkeypatch.setattr(scheduler, "LOOK_FOR_REPEATS_EVERY", timedelta(0))
    sitemon.watch(website)
    website.deploy(a=["/"], b=["/b"])
    with Sitemon(sitemon.folder / "sitemon.toml") as app:
        app.check("shop")
        website["/b.xml"] = page(status=500)
        stop = threading.Event()
        thread = threading.Thread(target=Scheduler(app, LocalWork(app)).run, args=[stop])
        thread.start()
        try:
            # Not by the scheduler, which skips a repeat that falls due while its own check is still ending.
            app.check("shop")
            eventually(lambda: app.status()[0].data.last_check.number == 3)
        finally:
            stop.set()
            thread.join()
        site = app.status()[0].data
    assert site.next_check - site.last_check.at == timedelta(hours=6)


@pytest.mark.parametrize(
    ("minutes_later", "next_check"), [(1, timedelta(minutes=5)), (60, timedelta(hours=6))]
)
def test_status_shows_the_repeat_and_does_not_call_a_site_overdue_without_it(
    sitemon, watched, website, clock, minutes_later, next_check
):
    sitemon.watch(website)
    watched.check(a=["/"])
    website["/a.xml"] = page(status=500)
    failed = watched.check()
    clock.advance(minutes=minutes_later)
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        site = app.status()[0].data
    assert (site.next_check - failed.at, site.overdue) == (next_check, False)


def test_a_clock_that_was_a_year_ahead_stops_neither_checks_nor_digests(sitemon, website, mail):
    class Jumping(Clock):
        ahead = timedelta(0)

        def now(self):
            return super().now() + self.ahead

    class Counting(LocalWork):
        def poll(self):
            ticks.append(None)
            super().poll()

    def last_check():
        last = app.status()[0].data.last_check
        return last.at if last else started

    website.deploy(a=["/"])
    sitemon.watch(website, 'schedule = "1s"', tables=mail.channel + 'send = "digest"\nschedule = "2s"')
    clock, stop, started, ticks = Jumping(), threading.Event(), datetime.now(UTC), []
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        thread = threading.Thread(target=Scheduler(app, Counting(app)).run, args=[stop])
        assert last_check() == started
        thread.start()
        try:
            eventually(lambda: last_check() > started)
            clock.ahead = timedelta(days=365)
            ticks.clear()
            app.check("shop")
            eventually(lambda: len(ticks) >= 2)  # a tick that was under way has not seen the jump
            eventually(lambda: (cursor := load_cursor(app.db, "team")) and cursor.at > started + clock.ahead)
            clock.ahead, back = timedelta(0), datetime.now(UTC)
            day_later = back + timedelta(days=1)
            eventually(lambda: back < last_check() < day_later)
            eventually(lambda: any(back < got.message["Date"].datetime < day_later for got in mail.received))
        finally:
            stop.set()
            thread.join()
