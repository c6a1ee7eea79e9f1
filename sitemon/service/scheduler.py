"""`run`: each site's check at its time, digests at theirs, and a config that may change meanwhile."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from threading import Event
from typing import Protocol

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from sitemon.app import Sitemon
from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.config.timing import Schedule
from sitemon.core.progress import Progress, no_progress
from sitemon.core.slots import Slots
from sitemon.history.status import next_due, stored_repeat
from sitemon.model.errors import SitemonError, StoreError
from sitemon.notify.digests import next_digest, queue_digest
from sitemon.service.jobs import log_failure
from sitemon.store.browse import stored_statuses
from sitemon.store.jobs import incomplete_checks, last_checked

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
RETRY_AFTER = timedelta(seconds=15)  # a check that could not be stored
LOOK_FOR_REPEATS_EVERY = timedelta(seconds=10)
_CLOCK_JUMP_SECONDS = 5
_EARLY_BY_AT_MOST = timedelta(minutes=1)


class Work(Protocol):
    """What is done at the scheduled times: here, or by workers."""

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        """Raises SitemonError if it should be tried again soon."""

    def poll(self) -> None:
        """Called on every tick, for deliveries and the like. Must not wait for the network."""

    def finish(self) -> None:
        """Give what is under way a few seconds to end."""


def tick_until(stop: Event, tick: Callable[[], None]) -> None:
    """A failure that lasts is logged once."""
    last_error = ""
    while not stop.is_set():
        try:
            tick()
            last_error = ""
        except SitemonError as error:
            if str(error) != last_error:
                log.error("%s", error)
            last_error = str(error)
        stop.wait(TICK_SECONDS)


class _Trigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's cron trigger counts weekdays from Monday, and its interval begins anew at each start."""

    def __init__(self, schedule: Schedule, zone: tzinfo) -> None:
        self.schedule = schedule
        self.zone = zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        due = self.schedule.next_after(previous_fire_time or now, self.zone)
        return due if due > now else self.schedule.next_after(now, self.zone)


class Scheduler:
    def __init__(self, app: Sitemon, work: Work) -> None:
        self._app = app
        self._work = work
        self._slots = Slots(app.config.parallel_checks)
        self._jobs = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(self._slots.threads)},
            # With any grace time, a check that waits for a free thread would be dropped as late.
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1},
        )
        self._stop = Event()
        self._needs_planning = True
        self._clock_offset = 0.0
        self._digests_due: dict[str, datetime] = {}
        self._incomplete: dict[str, int] = {}  # the checks that `_plan_repeats` has seen
        self._next_look = app.clock.now()

    def run(self, stop: Event) -> None:
        self._stop = stop
        self._jobs.start()
        try:
            tick_until(stop, self._tick)
        finally:
            self._jobs.shutdown(wait=False)
            self._work.finish()

    def _tick(self) -> None:
        self._needs_planning |= self._app.live.refresh() | self._clock_has_jumped()
        if self._needs_planning:
            self._app.follow_config()
            self._plan(self._app.config)
            self._needs_planning = False
        if self._app.clock.now() >= self._next_look:
            self._plan_repeats()
        if not self._app.live.is_behind:  # a digest would miss a site that has just been renamed
            self._queue_digests(self._app.config)
        self._work.poll()

    def _clock_has_jumped(self) -> bool:
        before, self._clock_offset = self._clock_offset, self._app.clock.now().timestamp() - time.monotonic()
        return abs(self._clock_offset - before) > _CLOCK_JUMP_SECONDS

    def _plan(self, config: Config) -> None:
        stored, now = stored_statuses(self._app.db), self._app.clock.now()
        for job in self._jobs.get_jobs():
            if not config.is_scheduled(job.id):
                job.remove()
        for warning in config.idle_channels():
            log.warning("%s", warning)
        for name in config.scheduled_names:
            schedule = config.site(name).schedule
            last = stored[name].last_check if name in stored else None
            self._jobs.add_job(
                self._check,
                _Trigger(schedule, config.zone),
                args=[name],
                id=name,
                next_run_time=max(now, next_due(schedule, last.at if last else None, now, config.zone)),
                replace_existing=True,
            )
        self._incomplete, self._next_look = {}, now
        digests = (name for name, channel in config.channels.items() if channel.gets_digests)
        self._digests_due = {
            name: next_digest(self._app.db, config, name, self._app.clock) for name in digests
        }

    def _plan_repeats(self) -> None:
        """From the database, because a worker, the dashboard or a command may have made the check."""
        incomplete = incomplete_checks(self._app.db)
        for name, _ in incomplete.items() - self._incomplete.items():
            if repeat := stored_repeat(self._app.db, name):
                self._bring_forward(name, repeat)
        self._incomplete, self._next_look = incomplete, self._app.clock.now() + LOOK_FOR_REPEATS_EVERY

    def _bring_forward(self, name: str, to: datetime) -> None:
        if (job := self._jobs.get_job(name)) and not self._stop.is_set():
            job.modify(next_run_time=min(job.next_run_time, max(to, self._app.clock.now())))

    def _queue_digests(self, config: Config) -> None:
        for channel, due in self._digests_due.items():
            if due <= self._app.clock.now():
                if queue_digest(self._app.db, config, channel, self._app.clock, only_if_due=True):
                    log.info("digest for %s is on its way", channel)
                self._digests_due[channel] = next_digest(self._app.db, config, channel, self._app.clock)

    def _put_off(self, name: str, config: Config) -> bool:
        """A check that someone else has made begins a new interval, as `status` says."""
        db, now = self._app.db, self._app.clock.now()
        try:
            due = next_due(config.site(name).schedule, last_checked(db, [name]).get(name), now, config.zone)
            if due - now > _EARLY_BY_AT_MOST:
                due = min(due, stored_repeat(db, name) or due)
        except StoreError:  # the work knows what to do while the database is away
            return False
        if due - now > _EARLY_BY_AT_MOST and (job := self._jobs.get_job(name)):
            job.modify(next_run_time=due)
            return True
        return False

    def _check(self, name: str) -> None:
        try:
            with self._slots.take() as progress:
                config = self._app.config
                if config.is_scheduled(name) and not self._stop.is_set() and not self._put_off(name, config):
                    self._work.check(config.site(name), progress)
        except Exception as error:
            log_failure(name, error)
            if isinstance(error, SitemonError):  # after any other, trying again soon would only load the site
                self._bring_forward(name, self._app.clock.now() + RETRY_AFTER)
