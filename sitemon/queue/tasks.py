"""What a worker does for each kind of job."""

import logging
import threading
from contextlib import suppress

from sitemon.clock import Clock
from sitemon.config.live import LiveConfig
from sitemon.model.errors import SitemonError, StoreError
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.monitor import check_site
from sitemon.notify.routing import messages_for
from sitemon.queue.jobs import DELIVERY, enqueue, is_due
from sitemon.store import jobs
from sitemon.store.database import Database
from sitemon.work import deliver_and_log, log_result

log = logging.getLogger(__name__)

_TRIES_FOR_AN_UNKNOWN_SITE = 20  # five minutes, for an edited config to reach this machine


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
        site, last = config.site(name), jobs.last_checked(self._db, [name]).get(name)
        if not is_due(site.schedule, last, self._clock.now(), config.zone):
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
