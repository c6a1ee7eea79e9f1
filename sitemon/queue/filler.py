"""The scheduler's work on PostgreSQL: it only fills the queue."""

import logging
import threading
import time
from contextlib import suppress
from datetime import datetime

from sitemon.clock import Clock
from sitemon.config.config import Config
from sitemon.model.errors import StoreError
from sitemon.queue.jobs import CHECK, DELIVERY, enqueue, install_queue, is_due
from sitemon.status import missing_workers, next_due
from sitemon.store.database import Database
from sitemon.store.jobs import last_checked
from sitemon.work import channels_due

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2  # at the outbox and the workers; a worker queues a new message's delivery itself
_REMINDER_SECONDS = 300


class QueueWork:
    def __init__(self, db: Database, clock: Clock) -> None:
        install_queue(db)
        self._db = db
        self._clock = clock
        self._mutex = threading.Lock()
        self._planned: dict[str, datetime] = {}  # when to queue each site; kept while the database is away
        self._next_look = time.monotonic() + _LOOK_SECONDS  # workers that start with us get a moment
        self._next_reminder: float | None = None

    def check(self, config: Config, site: str) -> None:
        with self._mutex:
            self._planned[site] = self._clock.now()

    def tend(self, config: Config) -> None:
        self._queue_checks(config)
        if time.monotonic() >= self._next_look:
            enqueue(self._db, DELIVERY, channels_due(self._db, self._clock))
            self._watch_workers()
            self._next_look = time.monotonic() + _LOOK_SECONDS

    def finish(self, config: Config) -> None:
        with suppress(StoreError):  # they are still due at the next start
            self._queue_checks(config)

    def _queue_checks(self, config: Config) -> None:
        with self._mutex:
            now = self._clock.now()
            if ripe := [site for site, at in self._planned.items() if at <= now]:
                early = self._too_early(config, ripe, now)
                enqueue(self._db, CHECK, (ripe - early.keys()) & config.site_drafts.keys())
                for site in ripe:
                    del self._planned[site]
                self._planned |= early

    def _too_early(self, config: Config, sites: list[str], now: datetime) -> dict[str, datetime]:
        """When those are due that were checked late or by hand. A worker would drop their jobs now."""
        return {
            site: next_due(schedule, last, now, config.zone)
            for site, last in last_checked(self._db, sites).items()
            if (schedule := config.schedule_of(site)) and not is_due(schedule, last, now, config.zone)
        }

    def _watch_workers(self) -> None:
        complaint = missing_workers(self._db)
        if complaint and time.monotonic() >= (self._next_reminder or 0):
            log.warning("%s", complaint)
            self._next_reminder = time.monotonic() + _REMINDER_SECONDS
        elif not complaint and self._next_reminder:
            log.info("A worker is taking jobs again")
            self._next_reminder = None
