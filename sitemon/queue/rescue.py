"""Queueing again the jobs that are marked as running while nobody runs them.

Procrastinate leaves this to its user, and until then such a job blocks its site or channel.
"""

import logging
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from procrastinate.exceptions import AlreadyEnqueued
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

from sitemon.queue.jobs import CHECK
from sitemon.schedule import RETRY_AFTER
from sitemon.store.database import SILENCE_SECONDS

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
