"""The scheduler's work, done in this process: checks, follow-up visits, deliveries and the heartbeat."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.progress import Progress, no_progress
from sitemon.fetch.limits import Budget
from sitemon.model.errors import SitemonError
from sitemon.notify.sender import channels_due
from sitemon.service.follow_ups import FollowUps

log = logging.getLogger(__name__)

GRACE_SECONDS = 8  # a check that takes longer is abandoned, which loses nothing
LONGEST_ROUND_SECONDS = 30  # with many sites some check is always running


class LocalWork:
    def __init__(self, app: Sitemon) -> None:
        self._app = app
        self._running: list[str] = []
        self._round_began: float | None = None  # when the first check since the last round was stored
        self._threads: dict[str, threading.Thread] = {}
        self._stop = threading.Event()
        self._follow_ups = FollowUps(app, self._follow_up, self._crawl)
        self._index_is_stale = False

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        self._running.append(site.name)
        try:
            with self._follow_ups.paused_for_check(site.name):
                self._app.checking.run_check(site, progress)  # `poll` finds its messages in the outbox
            self._round_began = self._round_began or time.monotonic()
        finally:
            self._running.remove(site.name)

    def poll(self) -> None:
        for channel in channels_due(self._app.db, self._app.clock.now()):
            self._start(
                f"deliver {channel}", partial(self._app.deliver, channel, due_only=True, stop=self._stop)
            )
        began = self._round_began
        if began and (not self._running or time.monotonic() - began > LONGEST_ROUND_SECONDS):
            self._round_began = None
            if not self._start("end of round", self._app.checking.end_round):
                self._round_began = began
        elif self._index_is_stale:
            self._index_is_stale = False
            if not self._start("end of round", partial(self._app.checking.end_round, heartbeat=False)):
                self._index_is_stale = True
        self._follow_ups.poll()

    def finish(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        self._follow_ups.stop()
        self._follow_ups.wait(GRACE_SECONDS / 2)
        while self._running and time.monotonic() < deadline - GRACE_SECONDS / 2:
            time.sleep(0.05)
        _logging_failure(self.poll)
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))
        self._stop.set()

    def _follow_up(self, site: Site, budget: Budget) -> None:
        if self._app.checking.follow_up(site, budget):
            self._index_is_stale = True

    def _crawl(self, site: Site, budget: Budget) -> None:
        self._app.checking.crawl(site, budget)
        self._index_is_stale = True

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
