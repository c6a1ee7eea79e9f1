"""Procrastinate's access to its tables, made to outlast a restart of the database.

As it comes, a worker ends at the first query that fails, and stops its heartbeat while its checks go on.
"""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg import AsyncConnection
from psycopg.errors import ForeignKeyViolation

from sitemon.store.jobs import FETCH_SETTINGS
from sitemon.store.postgres import PostgresDatabase


def new_app(db: PostgresDatabase) -> App:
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
    app.job_manager = _LastingManager(connector)
    return app


async def _configure(connection: AsyncConnection[Any]) -> None:
    # A worker that stalled between a query and its commit would keep a job from all others.
    await connection.set_autocommit(True)
    await connection.execute(FETCH_SETTINGS)


class _LastingManager(JobManager):
    """A job that a failure here leaves marked as running is put right by `Rescuer`."""

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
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
