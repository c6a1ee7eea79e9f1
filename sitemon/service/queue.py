"""The scheduler's work on PostgreSQL: the kinds of job, and putting them in the queue.

A job only says what to look at. Whether a site is due and which messages wait is read from sitemon's own
tables, so a job that comes twice does no harm.
"""

import logging
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from procrastinate import SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.config.timing import Schedule
from sitemon.core.progress import Progress, no_progress
from sitemon.core.spool import batched
from sitemon.history.status import missing_workers, next_due, stored_repeat
from sitemon.model.errors import StoreError
from sitemon.notify.sender import channels_due
from sitemon.store import jobs
from sitemon.store.bulk import driver_of
from sitemon.store.connection import Database, lock_digest

log = logging.getLogger(__name__)

# Each is a task and a queue of its own, so that slow sites hold up no alert.
CHECK, DELIVERY = "check", "delivery"

_CLOCK_DIFFERENCE = timedelta(seconds=10)  # between machines
_JOBS_AT_ONCE = 500
_manager = JobManager(SyncPsycopgConnector())  # never opened: it is lent the store's connections


def install_queue(db: Database) -> None:
    scripts = Path(SchemaManager.get_migrations_path()).glob("*.sql")
    jobs.install(db, SchemaManager.get_schema(), {path.stem: path.read_text("utf-8") for path in scripts})


def is_due(schedule: Schedule, last: datetime | None, now: datetime, zone: tzinfo) -> bool:
    """A job may come early by as long as the one before it waited, and must not be dropped for that.

    The slack is under half an interval, so two schedulers that are out of step cannot both get their way.
    """
    slack = schedule.interval / 3 if schedule.interval else _CLOCK_DIFFERENCE
    return next_due(schedule, last, now, zone) <= now + slack


def too_early(app: Sitemon, sites: Sequence[str]) -> dict[str, datetime]:
    """Those of the sites that were checked late or by hand, and when they are due."""
    config, now, early = app.config, app.clock.now(), {}
    for site, last in jobs.last_checked(app.db, sites).items():
        if (schedule := config.schedule_of(site)) and not is_due(schedule, last, now, config.zone):
            due = next_due(schedule, last, now, config.zone)
            due = min(due, stored_repeat(app.db, site) or due)
            if due > now + _CLOCK_DIFFERENCE:
                early[site] = due
    return early


def enqueue(db: Database, kind: str, names: Iterable[str]) -> None:
    """A job for each site or channel, unless one waits for it already."""
    # In one order everywhere, so that two processes cannot wait for each other.
    for batch in batched(sorted(set(names)), _JOBS_AT_ONCE):
        missing = {f"{kind} {lock_digest(name).hex()}": name for name in batch}
        while missing := _without_waiting(db, missing):
            with suppress(AlreadyEnqueued):  # another process was quicker with one of them
                _defer(db, [_job(kind, name, lock) for lock, name in missing.items()])
                break


def _without_waiting(db: Database, names: dict[str, str]) -> dict[str, str]:
    waiting = jobs.already_waiting(db, list(names))
    if waiting:
        jobs.end_long_waits(db, list(waiting))
    return {lock: name for lock, name in names.items() if lock not in waiting}


def _job(kind: str, name: str, lock: str) -> Job:
    # `lock` lets one run at a time, and `queueing_lock` lets one wait.
    return Job(queue=kind, task_name=kind, lock=lock, queueing_lock=lock, task_kwargs={"name": name})


def _defer(db: Database, batch: list[Job]) -> None:
    with db.write() as connection:
        try:
            _manager.batch_defer_jobs(batch, driver_of(connection))
        except ConnectorException as error:
            raise error.__cause__ or error from None  # the store explains the driver's errors


_LOOK_SECONDS = 2  # at the outbox and the workers; a worker queues a new message's delivery itself
_REMINDER_SECONDS = 300


class QueueWork:
    def __init__(self, app: Sitemon) -> None:
        install_queue(app.db)
        self._app = app
        self._mutex = threading.Lock()
        self._planned: dict[str, datetime] = {}  # when to queue each site; kept while the database is away
        self._next_look = time.monotonic() + _LOOK_SECONDS  # workers that start with us get a moment
        self._next_reminder: float | None = None

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        with self._mutex:
            self._planned[site.name] = self._app.clock.now()

    def poll(self) -> None:
        self._queue_checks()
        if time.monotonic() >= self._next_look:
            enqueue(self._app.db, DELIVERY, channels_due(self._app.db, self._app.clock.now()))
            self._watch_workers()
            self._next_look = time.monotonic() + _LOOK_SECONDS

    def finish(self) -> None:
        with suppress(StoreError):  # they are still due at the next start
            self._queue_checks()

    def _queue_checks(self) -> None:
        with self._mutex:
            now = self._app.clock.now()
            if ripe := [site for site, at in self._planned.items() if at <= now]:
                early = too_early(self._app, ripe)  # a worker would drop their jobs now
                enqueue(self._app.db, CHECK, filter(self._app.config.has_site, ripe - early.keys()))
                for site in ripe:
                    del self._planned[site]
                self._planned |= early

    def _watch_workers(self) -> None:
        complaint = missing_workers(self._app.db)
        if complaint and time.monotonic() >= (self._next_reminder or 0):
            log.warning("%s", complaint)
            self._next_reminder = time.monotonic() + _REMINDER_SECONDS
        elif not complaint and self._next_reminder:
            log.info("A worker is taking jobs again")
            self._next_reminder = None
