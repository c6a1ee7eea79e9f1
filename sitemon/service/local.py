"""The scheduler's work, done in this process: checks, their reports, deliveries and the heartbeat."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from sitemon.clock import Clock
from sitemon.config.config import Config
from sitemon.model.errors import SitemonError
from sitemon.model.result import Result
from sitemon.monitor import check_site
from sitemon.notify.heartbeat import beat
from sitemon.notify.routing import messages_for
from sitemon.notify.sender import deliver, is_due
from sitemon.progress import Progress, no_progress
from sitemon.publish import publish_index, publish_report
from sitemon.report.words import log_line
from sitemon.status import idle_protection
from sitemon.store import outbox
from sitemon.store.database import Database

log = logging.getLogger(__name__)

GRACE_SECONDS = 8  # a check that takes longer is abandoned, which loses nothing
LONGEST_ROUND_SECONDS = 30  # with many sites some check is always running


def check_and_log(
    db: Database, config: Config, site: str, clock: Clock, progress: Progress = no_progress
) -> Result:
    result = check_site(db, config.site(site), clock, partial(messages_for, config=config), progress)
    log_result(result)
    if result.baseline and (warning := idle_protection(db, config.site(site), result)):
        log.warning("%s", warning)
    return result


def log_result(result: Result) -> None:
    log.log(logging.INFO if result.complete else logging.WARNING, "%s", log_line(result))


def deliver_and_log(db: Database, config: Config, channel: str, clock: Clock, stop: threading.Event) -> None:
    waiting = deliver(db, config, clock, due_only=True, channels=[channel], stop=stop)
    if failed := next((message for message in waiting if message.error), None):
        log.warning("%d waiting for %s: %s", len(waiting), channel, failed.error)


def channels_due(db: Database, clock: Clock) -> set[str]:
    now = clock.now()
    return {message.channel for message in outbox.waiting(db) if is_due(message.next_try, now)}


def beat_and_log(config: Config) -> None:
    if problem := beat(config):
        log.warning("heartbeat: %s", problem)


class LocalWork:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._running: list[str] = []
        self._round_began: float | None = None  # when the first check since the last round was stored
        self._threads: dict[str, threading.Thread] = {}
        self._stop = threading.Event()

    def check(self, config: Config, site: str, progress: Progress = no_progress) -> None:
        self._running.append(site)
        try:
            result = check_and_log(self._db, config, site, self._clock, progress)
            _logging_failure(partial(publish_report, self._db, config, result))
            self._round_began = self._round_began or time.monotonic()
        finally:
            self._running.remove(site)

    def poll(self, config: Config) -> None:
        for channel in channels_due(self._db, self._clock):
            job = partial(deliver_and_log, self._db, config, channel, self._clock, self._stop)
            self._start(f"deliver {channel}", job)
        began = self._round_began
        if began and (not self._running or time.monotonic() - began > LONGEST_ROUND_SECONDS):
            self._round_began = None
            self._start("heartbeat", partial(beat_and_log, config))
            if not self._start("index", partial(publish_index, self._db, config, self._clock.now())):
                self._round_began = began

    def finish(self, config: Config) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        while self._running and time.monotonic() < deadline - GRACE_SECONDS / 2:
            time.sleep(0.05)
        _logging_failure(partial(self.poll, config))
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))
        self._stop.set()

    def _start(self, name: str, job: Callable[[], object]) -> bool:
        """Run a job in the background, unless the last one of that name is still at it."""
        if name in self._threads and self._threads[name].is_alive():
            return False
        self._threads[name] = threading.Thread(target=_logging_failure, args=[job], name=name, daemon=True)
        self._threads[name].start()
        return True


def _logging_failure(job: Callable[[], object]) -> None:
    try:
        job()
    except SitemonError as error:
        log.error("%s", error)
