"""The two kinds of job, when a check is due, and putting jobs in the queue.

A job only says what to look at. Whether a site is due and which messages wait is read from sitemon's own
tables, so a job that comes twice does no harm.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from procrastinate import SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager

from sitemon.config.timing import Schedule
from sitemon.spool import batched
from sitemon.status import next_due
from sitemon.store import jobs
from sitemon.store.bulk import driver_of
from sitemon.store.database import Database, lock_digest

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
