"""Background work in this process: jobs by key, each with its progress and its value or error.

The threads are daemons, so that work which hangs on a slow server cannot keep the process from ending.
"""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from sitemon.core.progress import Pace, Progress
from sitemon.core.slots import OUT_OF_MEMORY
from sitemon.model.errors import SitemonError, UsageError

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLLED_WITHIN_SECONDS = 3


class Busy(SitemonError):
    """Too much work is waiting already."""


class _Cancelled(Exception):
    pass


class Step(NamedTuple):
    doing: str
    done: int = 0
    total: int = 0
    time_left: str = ""


class Job(Generic[T]):
    def __init__(self, version: Hashable, patience: float) -> None:
        self.step = Step("waiting for other work to finish")
        self.value: T | None = None
        self.error: str | None = None
        self.was_taken = False  # someone has been given its value or error
        self._wanted_at = time.monotonic()
        self._version, self._patience = version, patience
        self._error_type = SitemonError
        self._pace = Pace()
        self._ended = threading.Event()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def cancel(self) -> None:
        """It counts as ended at once. The work stops when it next reports progress."""
        self._ended.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        self._wanted_at = time.monotonic()
        return self._ended.wait(seconds)

    def result(self) -> T:
        """Waits for its value, or raises its error."""
        self.wait()
        self.was_taken = True
        if self.value is None:
            raise self._error_type(self.error or "The work was given up.")
        return self.value

    def answers(self, version: Hashable) -> bool:
        """Whoever is waiting gets an older version once, or steady writes would keep them waiting."""
        if self.is_running:
            return True
        if self.value is None:
            return bool(self.error) and version == self._version and not self.was_taken
        is_awaited = not self.was_taken and time.monotonic() - self._wanted_at < _POLLED_WITHIN_SECONDS
        return version == self._version or is_awaited

    def run(self, work: Callable[[Progress], T]) -> None:
        """Raises what the work raises."""
        try:
            self._report("starting")
            self.value = work(self._report)
        except _Cancelled:
            pass
        except Exception as error:
            self.error = _explain(error) or "Something went wrong inside sitemon. Its log has the details."
            self._error_type = UsageError if isinstance(error, UsageError) else SitemonError
            raise
        finally:
            self._ended.set()

    def _report(self, doing: str, done: int = 0, total: int = 0) -> None:
        now = time.monotonic()
        if not self.is_running or now - self._wanted_at > self._patience:
            raise _Cancelled
        self.step = Step(doing, done, total, self._pace.time_left(doing, done, total, now))


class Jobs(Generic[T]):
    """A key has one job at a time. Whoever asks for the same work meanwhile shares it."""

    def __init__(
        self, at_once: int = sys.maxsize, kept: int = sys.maxsize, patience: float = math.inf
    ) -> None:
        """`kept` jobs stay, ended or not. One that nobody waits for is cancelled after `patience` seconds."""
        self._slots = threading.Semaphore(at_once)
        self._kept, self._patience = kept, patience
        self._jobs: dict[Hashable, Job[T]] = {}  # the most recently wanted last
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Job[T] | None:
        return self._jobs.get(key)

    def running(self, key: Hashable) -> Job[T] | None:
        """Ask before reading what the job stores, or one that ends in between shows neither of the two."""
        job = self.get(key)
        return job if job and job.is_running else None

    def all_running(self) -> dict[Hashable, Job[T]]:
        with self._lock:
            return {key: job for key, job in self._jobs.items() if job.is_running}

    def take_ended(self, key: Hashable) -> Job[T] | None:
        """Each job once."""
        job = self.get(key)
        if job is None or job.is_running or job.was_taken:
            return None
        job.was_taken = True
        return job

    def wait(self, until: float) -> None:
        """For all jobs to end, or for that time of `time.monotonic`."""
        for job in self.all_running().values():
            job.wait(max(0, until - time.monotonic()))

    def run(self, key: Hashable, work: Callable[[Progress], T]) -> Job[T]:
        """Do the work in this thread, unless it is under way."""
        job, is_new = self._claim(key, None)
        if is_new:
            job.run(work)
        return job

    def start(self, key: Hashable, work: Callable[[Progress], T], version: Hashable = None) -> Job[T]:
        """Do the work in the background, unless it is under way."""
        job, is_new = self._claim(key, version)
        if is_new:
            threading.Thread(target=self._run_in_slot, args=[key, job, work], daemon=True).start()
        return job

    def result(
        self, key: Hashable, work: Callable[[Progress], T], seconds: float, version: Hashable = None
    ) -> T | Job[T]:
        """The value for this version of what the work reads, if it is kept or comes in time. Else its job."""
        with self._lock:
            if job := self._jobs.pop(key, None):
                self._jobs[key] = job
        if not (job and job.answers(version)):
            job = self.start(key, work, version)
        return job.result() if job.wait(seconds) else job

    def _claim(self, key: Hashable, version: Hashable) -> tuple[Job[T], bool]:
        with self._lock:
            if job := self.running(key):
                return job, False
            self._jobs.pop(key, None)
            if len(self._jobs) >= self._kept:
                ended = [other for other, job in self._jobs.items() if not job.is_running]
                if not ended:
                    raise Busy("The dashboard has too much work waiting. Try again in a minute.")
                del self._jobs[ended[0]]
            job = self._jobs[key] = Job(version, self._patience)
            return job, True

    def _run_in_slot(self, key: Hashable, job: Job[T], work: Callable[[Progress], T]) -> None:
        with self._slots:
            try:
                job.run(work)
            except Exception as error:
                log_failure(key if isinstance(key, str) else "dashboard", error)


def finished(found: T | Job[T]) -> T:
    """For what has no page to show progress on, such as a download."""
    return found.result() if isinstance(found, Job) else found


def log_failure(subject: str, error: Exception) -> None:
    """With a traceback only for a fault of sitemon's own."""
    cause = _explain(error)
    log.error("%s: %s", subject, cause or "the work failed", exc_info=None if cause else error)


def _explain(error: Exception) -> str | None:
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, SitemonError) else None
