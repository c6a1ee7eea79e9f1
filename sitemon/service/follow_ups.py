"""Which sites get their follow-up visits or their crawl now. They take turns, in time slices.

What is left is read from the database, so a restart or another worker goes on where this process stopped.
"""

import math
import time
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sitemon.app import Sitemon
from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.core.progress import Progress
from sitemon.fetch.limits import Budget
from sitemon.service.jobs import Jobs
from sitemon.store import crawls
from sitemon.store.sites import with_visits_left

SITES_AT_ONCE = 8
CRAWLS_AT_ONCE = 4  # of those. The visits that an alert waits for always find room
# After this the site goes to the back of the line, and a recheck that waits gets its lock.
TIME_SLICE_SECONDS = 120
FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60

Visiting = Callable[[Site, Budget, Progress], object]


@dataclass
class _TimeSlice:
    budget: Budget
    is_crawl: bool
    pause: float  # before the next one, if this one ends by itself
    began: float
    ended: float = math.inf

    @property
    def next_pause(self) -> float:
        """If it ended by itself and visits are left, it failed or another process is making them."""
        return self.pause if self.budget.has_time() else 0


class FollowUps:
    def __init__(self, app: Sitemon, visit: Visiting, crawl: Visiting) -> None:
        self.jobs = Jobs[None]()
        self._app, self._visit, self._crawl = app, visit, crawl
        self._slices: dict[str, _TimeSlice] = {}  # each site's last
        self._checked_while_paused: set[str] = set()
        self._crawl_intervals: tuple[Config | None, dict[str, timedelta]] = None, {}  # as of that config
        self._is_stopped = False

    def poll(self, checking: Container[object] = ()) -> None:
        """End the time slices that are over, and begin the next ones, but not of the sites in `checking`."""

        def is_wanted(name: str) -> bool:
            by_hand = config.has_site(name) and name in self._checked_while_paused
            return (config.is_scheduled(name) or by_hand) and name not in checking

        config, now = self._app.config, time.monotonic()
        running = {name: self._slices[name] for name in map(str, self.jobs.all_running())}
        for name, time_slice in running.items():
            if now - time_slice.began > TIME_SLICE_SECONDS or not is_wanted(name):
                time_slice.budget.cancel()
        left = dict.fromkeys(with_visits_left(self._app.db), False)
        left |= {name: True for name in self._crawls_due(config) if name not in left}
        for name in sorted(filter(is_wanted, left), key=self._ready_at):
            if self._is_stopped or len(running) >= SITES_AT_ONCE or self._ready_at(name) > now:
                break
            crawling = sum(time_slice.is_crawl for time_slice in running.values())
            if name not in running and not (left[name] and crawling >= CRAWLS_AT_ONCE):
                running[name] = self._begin(config.site(name), is_crawl=left[name])

    def make_way_for_check(self, name: str) -> None:
        """The check gets all of the requests that its host allows. This does not wait."""
        if self._app.config.is_paused(name):
            self._checked_while_paused.add(name)
        if time_slice := self._slices.get(name):
            time_slice.budget.cancel()

    def stop(self) -> None:
        """The visits that were made are still stored."""
        self._is_stopped = True
        for time_slice in list(self._slices.values()):
            time_slice.budget.cancel()

    def _crawls_due(self, config: Config) -> Iterator[str]:
        if self._crawl_intervals[0] is not config:
            sites = map(config.site, config.scheduled_names)
            crawled = {
                site.name: site.crawl
                for site in sites
                if site.crawl and site.probe and not site.is_competitor
            }
            self._crawl_intervals = config, crawled
        intervals, now = self._crawl_intervals[1], self._app.clock.now()
        for name, crawl, last_check in crawls.of_all(self._app.db) if intervals else ():
            if name in intervals and crawl.wants_visits(intervals[name], now, last_check):
                yield name

    def _ready_at(self, name: str) -> float:
        last = self._slices.get(name)
        return last.ended + last.next_pause if last else -math.inf

    def _begin(self, site: Site, is_crawl: bool) -> _TimeSlice:
        last = self._slices.get(site.name)
        pause = min(2 * last.next_pause, LONGEST_PAUSE_SECONDS) if last else 0
        budget = Budget(self._app.clock)
        time_slice = _TimeSlice(budget, is_crawl, pause or FIRST_PAUSE_SECONDS, time.monotonic())
        self._slices[site.name] = time_slice
        self.jobs.start(site.name, partial(self._run, site, time_slice))
        return time_slice

    def _run(self, site: Site, time_slice: _TimeSlice, progress: Progress) -> None:
        try:
            (self._crawl if time_slice.is_crawl else self._visit)(site, time_slice.budget, progress)
        finally:
            time_slice.ended = time.monotonic()
