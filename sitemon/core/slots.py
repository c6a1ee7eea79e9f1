"""How many checks run at once. One that hangs gives up its slot, so that healthy sites keep their room."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sitemon.core.progress import Progress

OUT_OF_MEMORY = "Ran out of memory. Nothing stored is lost. Allow more memory, or lower `parallel_checks`."

STALL_SECONDS = 3.0
MOST_STALLED = 256  # each keeps a thread and a few sockets
_BUSY = 0.25  # of one core. Above this, a silent check may be computing, and another would only cost memory


class Slots:
    def __init__(self, at_once: int) -> None:
        self.threads = at_once + MOST_STALLED  # for a pool that runs the checks
        self._at_once = at_once
        self._last_progress: dict[object, tuple[float, float]] = {}  # wall and processor time, by check
        self._freed = threading.Condition()
        self._first_in_line = threading.Semaphore()

    @contextmanager
    def take(self) -> Iterator[Progress]:
        """Wait for a slot. The check must report its progress to what this yields."""
        with ExitStack() as stack:
            with self._first_in_line, self._freed:
                while not self.has_room():
                    self._freed.wait(STALL_SECONDS / 10)
                progress = stack.enter_context(self.take_now())
            yield progress

    @contextmanager
    def take_now(self) -> Iterator[Progress]:
        """For a caller that has asked `has_room`."""
        check = object()

        def progress(doing: str, done: int = 0, total: int = 0) -> None:
            with self._freed:
                last = self._last_progress.get(check)
                # Reading the processor time is slow in a process with many threads.
                if last and time.monotonic() - last[0] > STALL_SECONDS / 20:
                    self._last_progress[check] = _times()

        with self._freed:
            self._last_progress[check] = _times()
        try:
            yield progress
        finally:
            with self._freed:
                self._last_progress.pop(check, None)
                self._freed.notify()

    def has_room(self) -> bool:
        """If there is none, a check that has stalled loses its slot. It goes on without one."""
        with self._freed:
            if len(self._last_progress) >= self._at_once:
                now, processor_now = _times()
                for check, (then, processor_then) in list(self._last_progress.items()):
                    if now - then > STALL_SECONDS and processor_now - processor_then < _BUSY * (now - then):
                        del self._last_progress[check]
            return len(self._last_progress) < self._at_once


def both(first: Progress, second: Progress) -> Progress:
    """For a check that reports to its slot and to a display."""

    def tell(doing: str, done: int = 0, total: int = 0) -> None:
        first(doing, done, total)
        second(doing, done, total)

    return tell


def _times() -> tuple[float, float]:
    return time.monotonic(), time.process_time()
