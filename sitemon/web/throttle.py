"""Slowing down whoever guesses the password. A guess too many is refused at once, so no thread waits."""

import hmac
import math
import threading
from datetime import datetime, timedelta

from sitemon.clock import Clock

WINDOW = timedelta(minutes=1)
GUESSES_EACH = 5
GUESSES_IN_ALL = 60
_MOST_KNOWN = 1_000


class TooManyGuesses(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {seconds} s.")
        self.seconds = seconds


class Throttle:
    """The limit on all clients together spares those that have given the right password before."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._wrong: list[tuple[datetime, str]] = []
        self._known: dict[str, None] = {}
        self._lock = threading.Lock()

    def is_right(self, client: str, given: str, password: str) -> bool:
        with self._lock:
            now = self._clock.now()
            self._wrong = [(at, who) for at, who in self._wrong if now - WINDOW < at <= now]
            limits = [([at for at, who in self._wrong if who == client], GUESSES_EACH)]
            if client not in self._known:
                limits.append(([at for at, _ in self._wrong], GUESSES_IN_ALL))
            for times, most in limits:
                if len(times) >= most:
                    raise TooManyGuesses(math.ceil((times[-most] + WINDOW - now).total_seconds()))
            if not hmac.compare_digest(given.encode(errors="replace"), password.encode(errors="replace")):
                self._wrong.append((now, client))
                return False
            self._known[client] = None
            if len(self._known) > _MOST_KNOWN:
                del self._known[next(iter(self._known))]
            return True
