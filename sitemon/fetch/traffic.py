"""When a request may start. The slots and paces are shared by all clients of the process."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakValueDictionary

from sitemon.core.clock import Clock
from sitemon.fetch.limits import Budget


class _Slots:
    """The requests to one host. They start in order, so that one that must be alone gets its turn."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[threading.Condition] = deque()
        self._running: list[int] = []  # the `at_once` of each

    @contextmanager
    def hold(self, at_once: int, budget: Budget) -> Iterator[None]:
        self._take(at_once, budget)
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(at_once)
                self._wake_the_next()

    def _take(self, at_once: int, budget: Budget) -> None:
        ticket = threading.Condition(self._lock)
        with self._lock:
            self._waiting.append(ticket)
            try:
                budget.left()
                while self._waiting[0] is not ticket or not self._has_room(at_once):
                    ticket.wait(min(budget.left(), 1))  # a budget can be cancelled meanwhile
                self._running.append(at_once)
            finally:
                self._waiting.remove(ticket)
                self._wake_the_next()

    def _wake_the_next(self) -> None:
        """Only that one may start. Waking all would slow down many sites that share a host."""
        if self._waiting:
            self._waiting[0].notify()

    def _has_room(self, at_once: int) -> bool:
        strictest = min([at_once, *self._running])
        return len(self._running) < strictest


@dataclass
class _Pace:
    lock: threading.Lock = field(default_factory=threading.Lock)
    last_start: datetime | None = None


_registry_lock = threading.Lock()
_slots: WeakValueDictionary[str, _Slots] = WeakValueDictionary()  # by host
_paces: dict[str, _Pace] = {}


def slot(host: str, at_once: int, budget: Budget) -> AbstractContextManager[None]:
    """While it is held, at most `at_once` requests to the host are under way, this one included."""
    with _registry_lock:
        return _slots.setdefault(host, _Slots()).hold(at_once, budget)


@contextmanager
def paced(name: str, delay: float, clock: Clock, budget: Budget) -> Iterator[None]:
    """Enters `delay` seconds after the last block of this name has ended, which is when its request began."""
    if delay <= 0:
        yield
        return
    with _registry_lock:
        pace = _paces.setdefault(name, _Pace())
    budget.acquire(pace.lock)
    try:
        if pace.last_start:
            passed = max((clock.now() - pace.last_start).total_seconds(), 0)  # the clock may be set back
            if passed < delay:
                budget.sleep(delay - passed)
        yield
        pace.last_start = clock.now()
    finally:
        pace.lock.release()
