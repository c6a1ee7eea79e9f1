"""`worker`: takes jobs from the queue and does them, until it is stopped."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial

from procrastinate import JobContext
from procrastinate.exceptions import ConnectorException, JobAborted
from procrastinate.worker import Worker as Fetcher

from sitemon.app import Sitemon
from sitemon.core.progress import Progress, no_progress
from sitemon.core.slots import Slots
from sitemon.model.errors import SitemonError, StoreError
from sitemon.service.jobs import log_failure
from sitemon.service.local import GRACE_SECONDS, LocalWork
from sitemon.service.queue import CHECK, DELIVERY, enqueue, install_queue, too_early
from sitemon.service.recovery import Rescuer, new_app
from sitemon.service.scheduler import TICK_SECONDS
from sitemon.store import jobs
from sitemon.store.connection import explain_postgres
from sitemon.store.postgres import PostgresDatabase, end_stalled_transactions

log = logging.getLogger(__name__)

_TRIES_FOR_AN_UNKNOWN_SITE = 20  # five minutes, for an edited config to reach this machine


class _TakenOver(Exception):
    """This worker seemed dead, and its job was given to another."""


class Tasks:
    """A SitemonError means that the job should be tried again."""

    def __init__(self, app: Sitemon) -> None:
        self._app = app
        # If queueing a delivery fails, `run` finds the messages in the outbox.
        self.work = LocalWork(app, partial(enqueue, app.db, DELIVERY))

    def check(self, job: int, name: str, tries: int, progress: Progress = no_progress) -> None:
        app, config = self._app, self._app.config
        if not config.has_site(name):
            if tries < _TRIES_FOR_AN_UNKNOWN_SITE:
                raise SitemonError("not in this worker's config. Give every machine the same one.")
            return
        if config.is_paused(name) or too_early(app, [name]):
            return

        def still_ours() -> None:
            # A stall after this is caught by the site's revision.
            if not jobs.is_running(app.db, job):
                raise _TakenOver

        try:
            self.work.check_afresh(config.site(name), progress, before_commit=still_ours)
        except _TakenOver:
            log.warning("%s: another worker took this check over, so its result was dropped", name)

    def deliver(self, job: int, name: str, tries: int, progress: Progress = no_progress) -> None:
        self.work.deliver(name, progress)


DELIVERIES_AT_ONCE = 16
_SIGN_OF_LIFE_SECONDS = 2
_RESCUE_SECONDS = 2
_POLL_SECONDS = 1
_ROOM_SECONDS = 0.02
_STRIKE_OFF_SECONDS = 86_400  # a worker that wakes up sooner goes on under its old number


class Worker:
    def __init__(self, app: Sitemon, concurrency: int) -> None:
        db = app.db
        assert isinstance(db, PostgresDatabase)
        install_queue(db)
        db.patience_seconds = math.inf  # giving up on recording a delivery would send it twice
        self._db = db
        self._app = app
        self._slots = Slots(concurrency)
        self._queue = new_app(db, self._room_for_a_check)
        self._tasks = Tasks(app)
        self._running: set[int] = set()
        self._fetchers = [
            self._fetcher(CHECK, self._tasks.check, self._slots.threads),
            self._fetcher(DELIVERY, self._tasks.deliver, DELIVERIES_AT_ONCE),
        ]

    def run(self, stop: threading.Event) -> None:
        """A job that outlasts the drain is handed back, but its thread goes on until the process ends."""
        # psycopg cannot work with the loop that is the default on Windows.
        asyncio.SelectorEventLoop().run_until_complete(self._serve(stop))

    async def _room_for_a_check(self) -> bool:
        """Waits for it. False if the worker is stopped first."""
        while not self._slots.has_room():
            if self._tasks.work.stop_sending.is_set():
                return False
            await asyncio.sleep(_ROOM_SECONDS)
        return True

    def _fetcher(
        self, kind: str, task: Callable[[int, str, int, Progress], None], concurrency: int
    ) -> Fetcher:
        # Procrastinate would run a plain function in asyncio's own pool, which has only a few threads.
        threads = ThreadPoolExecutor(concurrency, kind)

        @self._queue.task(name=kind, queue=kind, pass_context=True)
        async def perform(context: JobContext, name: str, tries: int = 0, deaths: int = 0) -> None:
            job = context.job.id
            assert job is not None
            self._running.add(job)
            try:
                with self._slots.take_now() if kind == CHECK else nullcontext(no_progress) as progress:
                    await asyncio.wrap_future(threads.submit(task, job, name, tries, progress))
            except Exception as error:
                log_failure(name, error)
                if isinstance(error, SitemonError):  # after any other, trying again soon would not help
                    raise JobAborted from None
            finally:
                self._running.discard(job)

        return Fetcher(
            self._queue,
            queues=[kind],
            concurrency=concurrency,
            delete_jobs="always",
            listen_notify=False,  # polling needs no connection of its own, and none to fix
            fetch_job_polling_interval=TICK_SECONDS,
            update_heartbeat_interval=_SIGN_OF_LIFE_SECONDS,
            stalled_worker_timeout=_STRIKE_OFF_SECONDS,
            shutdown_graceful_timeout=GRACE_SECONDS,
            install_signal_handlers=False,
        )

    async def _serve(self, stop: threading.Event) -> None:
        async with self._queue.open_async():
            fetching = [asyncio.create_task(self._fetch(fetcher, stop)) for fetcher in self._fetchers]
            chores = [*map(asyncio.create_task, (self._rescue(), self._poll()))]
            while not stop.is_set() and not any(task.done() for task in (*fetching, *chores)):
                await asyncio.to_thread(self._app.live.refresh)
                await asyncio.sleep(TICK_SECONDS)
            stop.set()
            self._tasks.work.stop_sending.set()
            for fetcher in self._fetchers:
                fetcher.stop()  # type: ignore[no-untyped-call]
            log.info("Stopping. Jobs under way get %d s to end", GRACE_SECONDS)
            for chore in chores:
                chore.cancel()
            finishing = asyncio.create_task(asyncio.to_thread(self._tasks.work.finish))
            await asyncio.wait([*fetching, finishing], timeout=GRACE_SECONDS + 2)
        for task in (*fetching, *chores):
            if task.done() and not task.cancelled():
                task.result()  # a fault in one of them ends the process, which is better than half a worker

    async def _fetch(self, fetcher: Fetcher, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                await fetcher.run()  # type: ignore[no-untyped-call]
            except ConnectorException:
                await asyncio.sleep(TICK_SECONDS)

    async def _rescue(self) -> None:
        rescuer, is_away = Rescuer(self._queue.job_manager), False
        while True:
            try:
                if ended := await asyncio.to_thread(end_stalled_transactions, self._db):
                    log.warning("Ended transactions of a process that had stalled: %d", ended)
                own = [fetcher.worker_id for fetcher in self._fetchers if fetcher.worker_id]
                await rescuer.rescue(own, self._running)
            except (StoreError, ConnectorException) as error:
                rescuer.lost_touch()
                if not is_away:
                    is_explained = isinstance(error, StoreError)
                    log.error(
                        "%s",
                        error if is_explained else explain_postgres(self._db.name, error.__cause__ or error),
                    )
                is_away = True
            else:
                if is_away:
                    log.info("The database is back")
                is_away = False
            await asyncio.sleep(_RESCUE_SECONDS)

    async def _poll(self) -> None:
        """Follow-up visits need no job: every worker looks for them, and a lock gives each site to one."""
        while True:
            with suppress(StoreError):  # `_rescue` reports it
                await asyncio.to_thread(self._tasks.work.poll)
            await asyncio.sleep(_POLL_SECONDS)
