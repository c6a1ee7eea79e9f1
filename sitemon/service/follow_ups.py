"""Follow-up visits in the background, for the sites whose last check left some.

What is left is read from the database, so a restart or another worker goes on where this process stopped.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.turns import OUT_OF_MEMORY
from sitemon.fetch.limits import Budget
from sitemon.model.errors import SitemonError
from sitemon.store.sites import with_visits_left

log = logging.getLogger(__name__)

SITES_AT_ONCE = 8
TURN_SECONDS = 120  # then the site goes to the back of the line, and a recheck that waits gets its lock
FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60


@dataclass(frozen=True)
class _Turn:
    thread: threading.Thread
    budget: Budget
    began: float


class FollowUps:
    def __init__(self, app: Sitemon, visit: Callable[[Site, Budget], object]) -> None:
        self._app = app
        self._visit = visit
        self._mutex = threading.Lock()
        self._turns: dict[str, _Turn] = {}
        self._line: dict[str, float] = {}  # in order, each with the time before which it must not begin
        self._idle_turns: Counter[str] = Counter()  # in a row: they ended early, and left visits
        self._checking: Counter[str] = Counter()
        self._checked_while_paused: set[str] = set()
        self._is_stopped = False

    def poll(self) -> None:
        """End the turns that are over, and begin the next ones."""
        with self._mutex:
            self._end_turns()
        config, now = self._app.config, time.monotonic()
        left = dict.fromkeys(filter(self._is_wanted, with_visits_left(self._app.db)))
        with self._mutex:
            self._line = {name: self._line.get(name, now) for name in (*self._line, *left) if name in left}
            self._idle_turns = Counter({name: self._idle_turns[name] for name in self._line})
            for name, start in self._line.items():
                if self._is_stopped or len(self._turns) >= SITES_AT_ONCE:
                    break
                if start <= now and name not in self._turns and name not in self._checking:
                    self._begin(config.site(name))

    @contextmanager
    def paused_for_check(self, name: str) -> Iterator[None]:
        """The check gets all of the requests that its host allows. This does not wait."""
        with self._mutex:
            self._checking[name] += 1
            if self._app.config.is_paused(name):
                self._checked_while_paused.add(name)
            if turn := self._turns.get(name):
                turn.budget.cancel()
        try:
            yield
        finally:
            with self._mutex:
                self._checking -= Counter([name])
                if self._idle_turns.pop(name, 0):
                    self._line[name] = 0

    def stop(self) -> None:
        with self._mutex:
            self._is_stopped = True
            for turn in self._turns.values():
                turn.budget.cancel()

    def wait(self, seconds: float) -> None:
        """After `stop`: let the visits that were made be stored."""
        deadline = time.monotonic() + seconds
        for turn in list(self._turns.values()):
            turn.thread.join(max(0, deadline - time.monotonic()))

    def _is_wanted(self, name: str) -> bool:
        config = self._app.config
        return config.is_scheduled(name) or (config.has_site(name) and name in self._checked_while_paused)

    def _end_turns(self) -> None:
        now = time.monotonic()
        for name, turn in list(self._turns.items()):
            if not turn.thread.is_alive():
                del self._turns[name]
                self._line.pop(name, None)
                self._line[name] = now + self._pause_after(name, turn)
            elif now - turn.began > TURN_SECONDS or not self._is_wanted(name):
                turn.budget.cancel()

    def _pause_after(self, name: str, turn: _Turn) -> float:
        """If a turn ended by itself and visits are left, it failed or another process is making them."""
        if not turn.budget.has_time():
            del self._idle_turns[name]
            return 0
        self._idle_turns[name] += 1
        doublings = min(self._idle_turns[name] - 1, 10)
        return min(FIRST_PAUSE_SECONDS * 2.0**doublings, LONGEST_PAUSE_SECONDS)

    def _begin(self, site: Site) -> None:
        budget = Budget(self._app.clock)
        thread = threading.Thread(target=self._run, args=[site, budget], name="follow-up", daemon=True)
        self._turns[site.name] = _Turn(thread, budget, time.monotonic())
        thread.start()

    def _run(self, site: Site, budget: Budget) -> None:
        try:
            self._visit(site, budget)
        except SitemonError as error:
            log.error("%s: %s", site.name, error)
        except MemoryError:
            log.error("%s: %s", site.name, OUT_OF_MEMORY)
        except Exception:
            log.exception("%s: the follow-up visits failed", site.name)
