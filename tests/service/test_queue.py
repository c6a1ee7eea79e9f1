import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from sitemon import Sitemon
from sitemon.config.timing import parse_schedule
from sitemon.model.errors import SitemonError
from tests.support.postgres import sql
from tests.support.website import page, paths

pytest.importorskip("procrastinate")
from sitemon.service import recovery
from sitemon.service.queue import CHECK, QueueWork, enqueue, install_queue, is_due
from sitemon.service.recovery import new_app
from sitemon.service.worker import Tasks, Worker

EIGHT = datetime(2026, 3, 2, 8, tzinfo=UTC)


@pytest.fixture
def database_kind():
    return "postgres"


@pytest.fixture
def queue(db, postgres_address):
    """Returns each job's site and status, and whether it is put off."""
    install_queue(db)
    query = "SELECT args->>'name', status::text, scheduled_at IS NOT NULL FROM procrastinate_jobs ORDER BY id"
    return lambda: sql(postgres_address, query)


@pytest.fixture
def start_job(db, queue, postgres_address):
    """A new worker takes a check of `shop`. Returns the job's number and the worker's."""

    def start(name="shop", silent_for="0s"):
        enqueue(db, CHECK, [name])
        register = (
            "INSERT INTO procrastinate_workers (last_heartbeat) VALUES (now() - %s::interval) RETURNING id"
        )
        worker = sql(postgres_address, register, silent_for)[0][0]
        job = sql(postgres_address, "SELECT id FROM procrastinate_fetch_job_v2(NULL, %s)", worker)[0][0]
        return job, worker

    return start


def rescue_twice(db, own=(), running=()):
    async def run():
        async with new_app(db).open_async() as app:
            rescuer = recovery.Rescuer(app.job_manager)
            for _ in range(2):
                await rescuer.rescue(own, running)

    asyncio.run(run())


@pytest.mark.parametrize(
    ("schedule", "last", "now", "due"),
    [
        ("1h", 0, 60, True),
        ("1h", 10, 60, True),  # the last job waited ten minutes, and this one did not
        ("1h", 0, 30, False),
        ("0 * * * *", 50, 60, True),
        ("0 * * * *", 0, 1, False),
        ("0 * * * *", 0, 59.95, True),  # this machine's clock is a little behind
    ],
)
def test_a_job_is_dropped_only_if_another_has_just_done_its_work(schedule, last, now, due):
    times = (EIGHT + timedelta(minutes=minutes) for minutes in (last, now))
    assert is_due(parse_schedule(schedule), *times, UTC) is due


def test_a_site_has_one_job_running_and_one_waiting_at_most(db, queue, start_job):
    start_job()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: enqueue(db, CHECK, ["shop", "blog (old)"]), range(8)))
    assert queue() == [("shop", "doing", False), ("blog (old)", "todo", False), ("shop", "todo", False)]


@pytest.mark.parametrize("has_successor", [False, True])
def test_a_silent_workers_job_is_queued_again(db, queue, start_job, monkeypatch, has_successor):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    start_job("alive")
    start_job(silent_for="1min")
    enqueue(db, CHECK, ["shop"] * has_successor)
    rescue_twice(db)
    assert queue() == [("alive", "doing", False), ("shop", "todo", False)]


def test_a_job_that_is_taken_over_does_not_wait_behind_a_long_queue(db, queue, start_job, monkeypatch):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    start_job(silent_for="1min")
    enqueue(db, CHECK, ["blog", "docs"])
    rescue_twice(db)
    start_job("blog")
    assert [site for site, status, _ in queue() if status == "doing"] == ["shop"]


def test_no_job_is_taken_over_just_after_an_outage(db, queue, start_job, monkeypatch):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 600)
    start_job(silent_for="1min")
    rescue_twice(db)
    assert queue() == [("shop", "doing", False)]


def test_a_job_that_keeps_killing_workers_is_put_off(db, queue, start_job, monkeypatch):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    for _ in range(recovery.DEATHS_BEFORE_A_PAUSE):
        start_job(silent_for="1min")
        rescue_twice(db)
    assert queue() == [("shop", "todo", True)]


def test_a_job_that_a_living_worker_lost_is_tried_again(db, queue, start_job):
    running, busy_worker = start_job("busy")
    _, worker = start_job()
    rescue_twice(db, own=[busy_worker, worker], running=[running])
    assert queue() == [("busy", "doing", False), ("shop", "todo", True)]


@pytest.fixture
def app(sitemon, website, postgres_address, clock):
    website.deploy(main=paths("a", 5))
    sitemon.watch(website, general=f'database = "{postgres_address}"')
    with Sitemon(sitemon.folder / "sitemon.toml", clock=clock) as app:
        yield app


@pytest.fixture
def tasks(app):
    return Tasks(app)


def test_a_second_job_for_a_fresh_check_asks_the_site_nothing(tasks, start_job, website):
    job, _ = start_job()
    tasks.check(job, "shop", 0)
    tasks.check(job, "shop", 0)
    assert len(website.hits_on("/main.xml")) == 1


def test_a_site_that_this_config_lacks_is_tried_for_a_while(tasks, start_job):
    job, _ = start_job("new")
    with pytest.raises(SitemonError, match="not in this worker's config"):
        tasks.check(job, "new", 0)
    tasks.check(job, "new", 100)
    assert not tasks.work.has_begun_a_check


@pytest.fixture
def tick(app):
    """Fills the queue as `run` does, for the sites whose time has come."""
    work = QueueWork(app)

    def tick(*names):
        for name in names:
            work.check(app.config.site("shop").model_copy(update={"name": name}))
        work.poll()

    return tick


def test_a_check_out_of_turn_delays_the_next_one_by_no_more_than_its_interval(app, clock, tick, queue):
    app.check("shop")
    clock.advance(hours=3)
    tick("shop")
    assert queue() == []  # a worker would drop it, and the site would wait for nine hours
    clock.advance(hours=3)
    tick()
    assert queue() == [("shop", "todo", False)]


def test_a_site_that_left_the_config_is_not_queued(tick, queue):
    tick("shop", "gone")
    assert queue() == [("shop", "todo", False)]


def test_a_repeat_after_a_failed_file_is_queued_and_done(app, clock, website, tick, queue, tasks, start_job):
    website["/main.xml"] = page(status=500)
    app.check("shop")
    tick("shop")
    assert queue() == []
    clock.advance(minutes=5)
    tick()
    assert queue() == [("shop", "todo", False)]
    job, _ = start_job()
    for _ in range(2):
        tasks.check(job, "shop", 0)
        clock.advance(minutes=5)
    assert app.stored("shop").last_check == 2


def test_a_worker_does_not_use_the_systems_default_event_loop(app, monkeypatch):
    """The default of Windows is one that psycopg refuses."""
    loops = []

    async def serve(self, stop):
        loops.append(asyncio.get_running_loop())

    monkeypatch.setattr(asyncio, "new_event_loop", asyncio.BaseEventLoop)
    monkeypatch.setattr(Worker, "_serve", serve)
    Worker(app, 1).run(threading.Event())
    assert isinstance(loops[0], asyncio.SelectorEventLoop)
    loops[0].close()


@pytest.mark.parametrize(("wait", "is_put_off"), [("15 minutes", True), ("1 year", False)])
def test_a_job_that_a_wrong_clock_put_off_does_not_block_its_site(
    db, queue, postgres_address, wait, is_put_off
):
    enqueue(db, CHECK, ["shop"])
    sql(
        postgres_address,
        "UPDATE procrastinate_jobs SET scheduled_at = now() + %s::interval RETURNING id",
        wait,
    )
    enqueue(db, CHECK, ["shop"])
    assert queue() == [("shop", "todo", is_put_off)]
