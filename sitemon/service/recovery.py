"""Keeping the queue going through a restart of the database or the death of a worker.

As Procrastinate comes, a worker ends at the first query that fails, and a job that is marked as running while
nobody runs it blocks its site or channel.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg import AsyncConnection
from psycopg.errors import ForeignKeyViolation

from sitemon.service.queue import CHECK
from sitemon.service.scheduler import RETRY_AFTER
from sitemon.store.connection import SILENCE_SECONDS
from sitemon.store.jobs import FETCH_SETTINGS
from sitemon.store.postgres import PostgresDatabase


def new_app(db: PostgresDatabase, room_for_a_check: Callable[[], Awaitable[bool]] | None = None) -> App:
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # the worker reports an outage once
    connector = PsycopgConnector(
        kwargs=db.settings | {"prepare_threshold": None},
        configure=_configure,
        min_size=0,
        max_size=2,
        timeout=3,
        reconnect_timeout=1,  # or the pauses between tries grow to minutes; the next query tries anew
    )
    app = App(connector=connector)
    app.job_manager = _LastingManager(connector, room_for_a_check)
    return app


async def _configure(connection: AsyncConnection[Any]) -> None:
    # A worker that stalled between a query and its commit would keep a job from all others.
    await connection.set_autocommit(True)
    await connection.execute(FETCH_SETTINGS)


class _LastingManager(JobManager):
    """A job that a failure here leaves marked as running is put right by `Rescuer`."""

    def __init__(self, connector: PsycopgConnector, room: Callable[[], Awaitable[bool]] | None) -> None:
        super().__init__(connector)
        self._room_for_a_check = room

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        # A check that this worker cannot begin stays in the queue, for the others.
        if self._room_for_a_check and CHECK in (queues or ()) and not await self._room_for_a_check():
            return None
        try:
            return await super().fetch_job(queues, worker_id)
        except ConnectorException as error:
            if isinstance(error.__cause__, ForeignKeyViolation):
                raise  # this worker was struck off as dead, and must register again
            return None

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        if status is Status.SUCCEEDED:
            with suppress(ConnectorException):  # also raised for a job that was taken over
                await super().finish_job(job, status, delete_job)

    async def update_heartbeat(self, worker_id: int) -> None:
        with suppress(ConnectorException):
            await super().update_heartbeat(worker_id)

    async def unregister_worker(self, worker_id: int) -> None:
        with suppress(ConnectorException):
            await super().unregister_worker(worker_id)

    async def list_jobs_to_abort_async(self, queue: str | None = None) -> Iterable[int]:
        """sitemon aborts none."""
        return ()


log = logging.getLogger(__name__)

# After an outage every heartbeat is old. The living get this long to renew theirs.
GRACE_SECONDS = 10
# A job that keeps killing its worker, as a huge site may on a small machine, must not take them all down.
DEATHS_BEFORE_A_PAUSE = 3
PAUSE_AFTER_DEATHS = timedelta(minutes=15)
_AHEAD_OF_NEW_JOBS = 1  # it has waited its turn once


class Rescuer:
    def __init__(self, manager: JobManager) -> None:
        self._manager = manager
        self._in_touch_since: float | None = None
        self._suspects: set[int | None] = set()

    def lost_touch(self) -> None:
        self._in_touch_since = None

    async def rescue(self, own_workers: Iterable[int], running: Collection[int]) -> None:
        await self._retry_own(own_workers, running)
        stalled = await self._manager.get_stalled_jobs(seconds_since_heartbeat=SILENCE_SECONDS)
        self._in_touch_since = self._in_touch_since or time.monotonic()
        for job in stalled:
            if job.worker_id is None:  # its worker was stopped, and said so
                await self._replace(job, timedelta(0))
            elif job.id not in running and time.monotonic() - self._in_touch_since >= GRACE_SECONDS:
                await self._take_over(job)

    async def _retry_own(self, own_workers: Iterable[int], running: Collection[int]) -> None:
        """Jobs that failed here, or whose start or end got lost with a connection."""
        idle = [
            job
            for worker in own_workers
            for job in await self._manager.list_jobs_async(status=Status.DOING.value, worker_id=worker)
            if job.id not in running
        ]
        # Any job looks like this for a moment at its start and its end, so it must do so twice.
        suspects, self._suspects = self._suspects, {job.id for job in idle}
        for job in idle:
            if job.id in suspects:
                pause = RETRY_AFTER if job.task_name == CHECK else timedelta(0)
                await self._replace(job, pause, tries=_count(job, "tries") + 1)

    async def _take_over(self, job: Job) -> None:
        deaths, what = _count(job, "deaths") + 1, f"{job.task_kwargs['name']}: its {job.task_name}"
        if deaths < DEATHS_BEFORE_A_PAUSE:
            log.warning("%s is taken over from a worker that fell silent", what)
            await self._replace(job, timedelta(0), deaths=deaths)
        else:
            log.error("%s has outlived %d workers and is put off. They may lack memory.", what, deaths)
            await self._replace(job, PAUSE_AFTER_DEATHS, deaths=deaths)

    async def _replace(self, job: Job, pause: timedelta, **counts: int) -> None:
        """By a new job, so that a worker that wakes up finds its own gone and cannot end another's."""
        start = datetime.now(UTC) + pause if pause else None
        successor = job.evolve(
            id=None, priority=_AHEAD_OF_NEW_JOBS, scheduled_at=start, task_kwargs=job.task_kwargs | counts
        )
        with suppress(AlreadyEnqueued):
            await self._manager.defer_job_async(successor)
        await self._manager.finish_job(job, Status.SUCCEEDED, delete_job=True)


def _count(job: Job, what: str) -> int:
    count = job.task_kwargs.get(what)
    return count if isinstance(count, int) else 0
