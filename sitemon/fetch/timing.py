"""Limits on time: for one request, and for a whole batch of them."""

import threading
import time
from datetime import timedelta

from sitemon.clock import Clock
from sitemon.fetch.errors import OutOfTime


class Deadline:
    """When the network must have answered. In real time, because sockets know no other."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that the next wait may take. Raises TimeoutError if there are none."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def shorten(self, seconds: float) -> None:
        self._end = min(self._end, time.monotonic() + seconds)


class Budget:
    """The time for a batch of requests, waiting included. Raises OutOfTime rather than pass it."""

    def __init__(self, clock: Clock, length: timedelta | None = None) -> None:
        self._clock = clock
        self._seconds = threading.TIMEOUT_MAX if length is None else length.total_seconds()
        self._started = clock.now(), time.monotonic()

    def left(self) -> float:
        # Pauses pass on the clock and network waits in real time; and a clock can be set back.
        on_the_clock = (self._clock.now() - self._started[0]).total_seconds()
        seconds = self._seconds - max(on_the_clock, time.monotonic() - self._started[1])
        if seconds <= 0:
            raise OutOfTime
        return seconds

    def sleep(self, seconds: float) -> None:
        if seconds >= self.left():
            raise OutOfTime
        self._clock.sleep(seconds)

    def acquire(self, lock: "threading.Lock | threading.Semaphore") -> None:
        while not lock.acquire(timeout=min(self.left(), 1)):
            pass

    def cancel(self) -> None:
        self._seconds = 0
