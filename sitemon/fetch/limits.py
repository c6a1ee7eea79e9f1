"""Limits on time, and the pauses and retries after a server has failed."""

import re
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import TypeVar

from sitemon.core.clock import Clock
from sitemon.fetch.errors import FetchError, OutOfTime
from sitemon.model.address import host_of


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
        self._whole: Budget | None = None

    def left(self) -> float:
        # Pauses pass on the clock and network waits in real time; and a clock can be set back.
        on_the_clock = (self._clock.now() - self._started[0]).total_seconds()
        seconds = self._seconds - max(on_the_clock, time.monotonic() - self._started[1])
        if seconds <= 0:
            raise OutOfTime
        return min(seconds, self._whole.left()) if self._whole else seconds

    def sleep(self, seconds: float) -> None:
        if seconds >= self.left():
            raise OutOfTime
        self._clock.sleep(seconds)

    def acquire(self, lock: threading.Lock) -> None:
        while not lock.acquire(timeout=min(self.left(), 1)):
            pass

    def extend(self, seconds: float) -> None:
        self._seconds += seconds

    def part(self) -> "Budget":
        """Ends with this budget, but can be cancelled without ending it."""
        part = Budget(self._clock)
        part._whole = self
        return part

    def has_time(self) -> bool:
        try:
            return self.left() > 0
        except OutOfTime:
            return False

    def cancel(self) -> None:
        self._seconds = 0


REQUESTS_PER_HOST = 4
MAX_CRAWL_DELAY = 30
MAX_RETRY_AFTER = 60
_MAX_BACK_OFF = 30
_LONG_PAUSE = f"the server asks for a pause of more than {MAX_RETRY_AFTER} s (Retry-After)"

T = TypeVar("T")


class Pauses:
    """The hosts that have asked for a pause with Retry-After."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._asked: dict[str, tuple[datetime, float]] = {}  # when it was asked for, and its length

    def note(self, url: str, status: int, retry_after: str | None) -> None:
        if status in (429, 503, 508) and retry_after:
            now = self._clock.now()
            seconds = _seconds_until(retry_after.strip(), now)
            if seconds > self.left(url):
                self._asked[host_of(url)] = now, seconds

    def left(self, url: str) -> float:
        if (pause := self._asked.get(host_of(url))) is None:
            return 0
        passed = max((self._clock.now() - pause[0]).total_seconds(), 0)  # the clock may be set back
        return max(pause[1] - passed, 0)

    def wait(self, url: str, budget: Budget) -> None:
        seconds = self.left(url)
        if seconds > MAX_RETRY_AFTER:
            raise FetchError(f"not requested: {_LONG_PAUSE}")
        if seconds:
            budget.sleep(seconds)


def with_retries(attempt: Callable[[], T], retries: int, clock: Clock) -> T:
    for number in range(retries):
        try:
            return attempt()
        except FetchError as error:
            if not error.transient:
                raise
            pause = max(min(2**number, _MAX_BACK_OFF), error.retry_after)
        clock.sleep(pause)
    return attempt()


def status_error(status: int, retry_after: str | None, now: datetime) -> FetchError:
    if status != 429 and status < 500:
        return FetchError(f"HTTP {status}", status=status)
    pause = _seconds_until(retry_after.strip(), now) if retry_after else 0
    if pause > MAX_RETRY_AFTER:
        return FetchError(f"HTTP {status}, and {_LONG_PAUSE}", status=status)
    return FetchError(f"HTTP {status}", status=status, transient=True, retry_after=pause)


def _seconds_until(retry_after: str, now: datetime) -> float:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
