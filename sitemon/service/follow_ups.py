"""Follow-up visits in the background, for the sites whose last check left some, and the crawls.

What is left is read from the database, so a restart or another worker goes on where this process stopped.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from sitemon.app import Sitemon
from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.core.slots import OUT_OF_MEMORY
from sitemon.fetch.limits import Budget
from sitemon.model.errors import SitemonError
from sitemon.store import crawls
from sitemon.store.sites import with_visits_left

log = logging.getLogger(__name__)

SITES_AT_ONCE = 8
CRAWLS_AT_ONCE = 4  # of those. The visits that an alert waits for always find room
# After this the site goes to the back of the line, and a recheck that waits gets its lock.
TIME_SLICE_SECONDS = 120
FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60

Visiting = Callable[[Site, Budget], object]


@dataclass(frozen=True)
class _TimeSlice:
    thread: threading.Thread
    budget: Budget
    began: float
    is_crawl: bool


class FollowUps:
    def __init__(self, app: Sitemon, visit: Visiting, crawl: Visiting) -> None:
        self._app = app
        self._visit, self._crawl = visit, crawl
        self._mutex = threading.Lock()
        self._time_slices: dict[str, _TimeSlice] = {}
        self._line: dict[str, float] = {}  # in order, each with the time before which it must not begin
        self._idle_slices: Counter[str] = Counter()  # in a row: they ended early, and left visits
        self._checking: Counter[str] = Counter()
        self._checked_while_paused: set[str] = set()
        self._crawl_intervals: tuple[Config | None, dict[str, timedelta]] = None, {}  # as of that config
        self._is_stopped = False

    def poll(self) -> None:
        """End the time slices that are over, and begin the next ones."""
        with self._mutex:
            self._end_time_slices()
        config, now = self._app.config, time.monotonic()
        left = dict.fromkeys(filter(self._is_wanted, with_visits_left(self._app.db)))
        to_crawl = dict.fromkeys(name for name in self._crawls_due() if name not in left)
        left |= to_crawl
        with self._mutex:
            self._line = {name: self._line.get(name, now) for name in (*self._line, *left) if name in left}
            self._idle_slices = Counter({name: self._idle_slices[name] for name in self._line})
            for name, start in self._line.items():
                if self._is_stopped or len(self._time_slices) >= SITES_AT_ONCE:
                    break
                is_free = start <= now and name not in self._time_slices and name not in self._checking
                crawling = sum(time_slice.is_crawl for time_slice in self._time_slices.values())
                if is_free and (name not in to_crawl or crawling < CRAWLS_AT_ONCE):
                    self._begin(config.site(name), is_crawl=name in to_crawl)

    @contextmanager
    def paused_for_check(self, name: str) -> Iterator[None]:
        """The check gets all of the requests that its host allows. This does not wait."""
        with self._mutex:
            self._checking[name] += 1
            if self._app.config.is_paused(name):
                self._checked_while_paused.add(name)
            if time_slice := self._time_slices.get(name):
                time_slice.budget.cancel()
        try:
            yield
        finally:
            with self._mutex:
                self._checking -= Counter([name])
                if self._idle_slices.pop(name, 0):
                    self._line[name] = 0

    def stop(self) -> None:
        with self._mutex:
            self._is_stopped = True
            for time_slice in self._time_slices.values():
                time_slice.budget.cancel()

    def wait(self, seconds: float) -> None:
        """After `stop`: let the visits that were made be stored."""
        deadline = time.monotonic() + seconds
        for time_slice in list(self._time_slices.values()):
            time_slice.thread.join(max(0, deadline - time.monotonic()))

    def _crawls_due(self) -> Iterator[str]:
        config, now = self._app.config, self._app.clock.now()
        if self._crawl_intervals[0] is not config:
            sites = map(config.site, config.scheduled_names)
            self._crawl_intervals = (
                config,
                {s.name: s.crawl for s in sites if s.crawl and s.probe and not s.is_competitor},
            )
        intervals = self._crawl_intervals[1]
        for name, crawl, last_check in crawls.of_all(self._app.db) if intervals else ():
            if name in intervals and crawl.wants_visits(intervals[name], now, last_check):
                yield name

    def _is_wanted(self, name: str) -> bool:
        config = self._app.config
        return config.is_scheduled(name) or (config.has_site(name) and name in self._checked_while_paused)

    def _end_time_slices(self) -> None:
        now = time.monotonic()
        for name, time_slice in list(self._time_slices.items()):
            if not time_slice.thread.is_alive():
                del self._time_slices[name]
                self._line.pop(name, None)
                self._line[name] = now + self._pause_after(name, time_slice)
            elif now - time_slice.began > TIME_SLICE_SECONDS or not self._is_wanted(name):
                time_slice.budget.cancel()

    def _pause_after(self, name: str, time_slice: _TimeSlice) -> float:
        """If it ended by itself and visits are left, it failed or another process is making them."""
        if not time_slice.budget.has_time():
            del self._idle_slices[name]
            return 0
        self._idle_slices[name] += 1
        doublings = min(self._idle_slices[name] - 1, 10)
        return min(FIRST_PAUSE_SECONDS * 2.0**doublings, LONGEST_PAUSE_SECONDS)

    def _begin(self, site: Site, is_crawl: bool) -> None:
        budget = Budget(self._app.clock)
        visit = self._crawl if is_crawl else self._visit
        thread = threading.Thread(target=self._run, args=[visit, site, budget], name="follow-up", daemon=True)
        self._time_slices[site.name] = _TimeSlice(thread, budget, time.monotonic(), is_crawl)
        thread.start()

    def _run(self, visit: Visiting, site: Site, budget: Budget) -> None:
        try:
            visit(site, budget)
        except SitemonError as error:
            log.error("%s: %s", site.name, error)
        except MemoryError:
            log.error("%s: %s", site.name, OUT_OF_MEMORY)
        except Exception:
            log.exception("%s: the follow-up visits failed", site.name)
