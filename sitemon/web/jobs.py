"""Work that outlasts a request. Whoever asks for the same work meanwhile shares it."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from sitemon.core.progress import Progress
from sitemon.model.errors import SitemonError, UsageError

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLLED_WITHIN_SECONDS = 3


class Busy(SitemonError):
    """Too much work is waiting already."""


class _Abandoned(Exception):
    pass


class Job(Generic[T]):
    def __init__(self, patience: float | None = None) -> None:
        """With `patience`, the work ends once nobody has waited for it for that many seconds."""
        self.step = ("waiting for other work to finish", 0, 0)
        self.value: T | None = None
        self.error: str | None = None
        self.was_refused = False  # for what was asked, such as a date that is none
        self.version: Hashable = None  # of what the work reads
        self.was_taken = False
        self._patience = patience
        self._is_cancelled = False
        self._wanted_at = time.monotonic()
        self._ended = threading.Event()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def is_outdated(self, version: Hashable) -> bool:
        """Whoever is waiting gets the value once even so, or steady writes would keep them waiting."""
        is_awaited = not self.was_taken and time.monotonic() - self._wanted_at < _POLLED_WITHIN_SECONDS
        return version != self.version and not self.is_running and not is_awaited

    def cancel(self) -> None:
        """It counts as ended at once. The work stops when it next reports progress."""
        self._is_cancelled = True
        self._ended.set()

    def wait(self, seconds: float | None) -> T | None:
        self._wanted_at = time.monotonic()
        self._ended.wait(seconds)
        return self.value

    def failure(self) -> SitemonError:
        return (UsageError if self.was_refused else SitemonError)(self.error or "The work was given up.")

    def run(self, work: Callable[[Progress], T]) -> None:
        """Raises what the work raises."""
        try:
            self._report("starting")
            self.value = work(self._report)
        except _Abandoned:
            pass
        except SitemonError as error:
            self.error, self.was_refused = str(error), isinstance(error, UsageError)
            raise
        except Exception:
            self.error = "Something went wrong inside sitemon. Its log has the details."
            raise
        finally:
            self._ended.set()

    def _report(self, doing: str, done: int = 0, total: int = 0) -> None:
        is_unwanted = self._patience is not None and time.monotonic() - self._wanted_at > self._patience
        if is_unwanted or self._is_cancelled:
            raise _Abandoned
        self.step = (doing, done, total)


def finished(found: T | Job[T]) -> T:
    """For what has no page to show progress on, such as a download."""
    if not isinstance(found, Job):
        return found
    value: T | None = found.wait(None)
    if value is None:
        raise found.failure()
    found.was_taken = True
    return value


class Jobs(Generic[T]):
    """At most `at_once` run. Of those that have ended, the `kept` most recently wanted stay."""

    def __init__(self, at_once: int, kept: int, patience: float | None = None) -> None:
        self._slots = threading.Semaphore(at_once)
        self._kept = kept
        self._patience = patience
        self._jobs: dict[Hashable, Job[T]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Job[T] | None:
        return self._jobs.get(key)

    def start(self, key: Hashable, work: Callable[[Progress], T]) -> Job[T]:
        """Do the work in the background, unless it is under way."""
        job, is_new = self._claim(key)
        if is_new:
            threading.Thread(target=self._run_in_slot, args=[job, work], daemon=True).start()
        return job

    def run(self, key: Hashable, work: Callable[[Progress], T]) -> None:
        """Do the work in this thread, unless it is under way."""
        job, is_new = self._claim(key)
        if is_new:
            job.run(work)

    def result(
        self, key: Hashable, work: Callable[[Progress], T], seconds: float, version: Hashable = None
    ) -> T | Job[T]:
        """The value if this version's is kept or comes in time, else its job. A failure is raised once."""
        with self._lock:
            if job := self._jobs.pop(key, None):
                self._jobs[key] = job
        if (
            job is None
            or job.is_outdated(version)
            or not (job.is_running or job.error or job.value is not None)
        ):
            job = self.start(key, work)
            job.version = version
        if (value := job.wait(seconds)) is not None:
            job.was_taken = True
            return value
        if job.error:
            with self._lock:
                self._jobs.pop(key, None)
            raise job.failure()
        return job

    def _claim(self, key: Hashable) -> tuple[Job[T], bool]:
        with self._lock:
            if (known := self._jobs.get(key)) and known.is_running:
                return known, False
            self._jobs.pop(key, None)
            ended = [other for other, job in self._jobs.items() if not job.is_running]
            if len(self._jobs) - len(ended) >= self._kept:
                raise Busy("The dashboard has too much work waiting. Try again in a minute.")
            for other in ended[: max(0, len(ended) + 1 - self._kept)]:
                del self._jobs[other]
            self._jobs[key] = Job(self._patience)
            return self._jobs[key], True

    def _run_in_slot(self, job: Job[T], work: Callable[[Progress], T]) -> None:
        with self._slots:
            try:
                job.run(work)
            except SitemonError as error:
                log.error("%s", error)
            except Exception:
                log.exception("Work for the dashboard failed")
