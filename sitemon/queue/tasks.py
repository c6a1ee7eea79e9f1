"""What a worker does for each kind of job."""

import logging
import threading
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from sitemon.clock import Clock
from sitemon.config.live import LiveConfig
from sitemon.config.timing import Schedule
from sitemon.model.errors import SitemonError, StoreError
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.monitor import check_site
from sitemon.notify.routing import messages_for
from sitemon.queue.jobs import DELIVERY, enqueue
from sitemon.status import next_due
from sitemon.store import checks, jobs, sites
from sitemon.store.database import Database
from sitemon.work import deliver_and_log, log_result

log = logging.getLogger(__name__)

_CLOCK_DIFFERENCE = timedelta(seconds=10)  # between machines
_TRIES_FOR_AN_UNKNOWN_SITE = 20  # five minutes, for an edited config to reach this machine


def is_due(schedule: Schedule, last: datetime | None, now: datetime, zone: tzinfo) -> bool:
    """A job may come early by as long as the one before it waited, and must not be dropped for that.

    The slack is under half an interval, so two schedulers that are out of step cannot both get their way.
    """
    slack = schedule.interval / 3 if schedule.interval else _CLOCK_DIFFERENCE
    return next_due(schedule, last, now, zone) <= now + slack


class _TakenOver(Exception):
    """This worker seemed dead, and its job was given to another."""


class Tasks:
    """A SitemonError means that the job should be tried again."""

    def __init__(self, db: Database, live: LiveConfig, clock: Clock) -> None:
        self._db = db
        self._live = live
        self._clock = clock
        self.has_checked = threading.Event()  # set by each stored check
        self.stop_sending = threading.Event()

    def check(self, job: int, name: str, tries: int) -> None:
        config = self._live.config
        if name not in config.site_drafts:
            if tries < _TRIES_FOR_AN_UNKNOWN_SITE:
                raise SitemonError("not in this worker's config. Give every machine the same one.")
            return
        site = config.site(name)
        if not is_due(site.schedule, self._last_checked(name), self._clock.now(), config.zone):
            return
        messages: list[Message] = []

        def route(result: Result) -> list[Message]:
            # The last step before the commit. A stall after it is caught by the site's revision.
            if not jobs.is_running(self._db, job):
                raise _TakenOver
            messages[:] = messages_for(result, config)
            return messages

        try:
            log_result(check_site(self._db, site, self._clock, route))
        except _TakenOver:
            log.warning("%s: another worker took this check over, so its result was dropped", name)
            return
        self.has_checked.set()
        with suppress(StoreError):  # `run` finds them in the outbox
            enqueue(self._db, DELIVERY, (message.channel for message in messages))

    def deliver(self, job: int, name: str, tries: int) -> None:
        deliver_and_log(self._db, self._live.config, name, self._clock, self.stop_sending)

    def _last_checked(self, name: str) -> datetime | None:
        stored = sites.find_site(self._db, name)
        last = checks.recent_checks(self._db, stored, stored.last_check, 1) if stored else ()
        return last[0].at if last else None
