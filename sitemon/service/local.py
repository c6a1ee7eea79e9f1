"""What `run`, a worker and the dashboard do in their own process: checks, and all that follows from them."""

import threading
import time
from collections.abc import Callable, Collection
from datetime import datetime
from functools import partial

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.progress import Progress, no_progress
from sitemon.core.slots import both
from sitemon.fetch.limits import Budget
from sitemon.model.errors import SitemonError
from sitemon.model.result import SiteStatus
from sitemon.notify.sender import channels_due
from sitemon.service.asked import save_asked, take_asked
from sitemon.service.follow_ups import FollowUps
from sitemon.service.jobs import Jobs, log_failure

GRACE_SECONDS = 8  # a check that takes longer is abandoned, which loses nothing
LONGEST_ROUND_SECONDS = 30  # with many sites some check is always running
_ASKED_AT_ONCE = 4
_END_OF_ROUND = "end of round"


class LocalWork:
    """A site has one check at a time, whether its schedule or a user asks for it."""

    def __init__(
        self, app: Sitemon, queue_deliveries: Callable[[Collection[str]], None] | None = None
    ) -> None:
        """A worker gives `queue_deliveries`. Workers share no folder, so they write no reports."""
        self.checks = Jobs[None](_ASKED_AT_ONCE)
        self.follow_ups = FollowUps(app, self._follow_up, self._crawl)
        self.stop_sending = threading.Event()
        self._chores = Jobs[object]()
        self._app = app
        self._is_worker = queue_deliveries is not None
        self._send = queue_deliveries or (lambda channels: None)  # `poll` finds the messages in the outbox
        self._began: dict[str, datetime] = {}  # each site's last check here
        self._asked: dict[str, Site] = {}
        self._asking = threading.Lock()
        self._round_began: float | None = None  # when the first check since the last round was stored
        self._index_is_stale = False

    @property
    def has_begun_a_check(self) -> bool:
        return bool(self._began)

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        """In this thread, unless one is under way."""
        self.checks.run(site.name, partial(self._check, site, progress))

    def check_afresh(
        self, site: Site, progress: Progress, before_commit: Callable[[], None] = lambda: None
    ) -> None:
        """One that is under way may have read the sitemap too early, so this waits for it."""
        if job := self.checks.running(site.name):
            progress("waiting for the check that is under way")
            job.wait()
        job = self.checks.run(site.name, partial(self._check, site, progress, before_commit=before_commit))
        if job.wait() and job.error:  # of another's, which had just begun
            raise SitemonError(job.error)

    def ask(self, site: Site) -> None:
        """Check it in the background, and after a restart if this process does not get that far."""
        with self._asking:
            self._asked[site.name] = site
            self.checks.start(site.name, partial(self._check, site, no_progress))
            save_asked(self._app.config, self._asked)

    def resume(self) -> None:
        for site in take_asked(self._app.config):
            self.ask(site)

    def failure(self, status: SiteStatus) -> str | None:
        """Why the last attempt stored nothing, unless another process has checked the site since."""
        job, last = self.checks.get(status.site), status.last_check
        if job is None or not job.error or (last and last.at > self._began[status.site]):
            return None
        return job.error

    def deliver(self, channel: str, progress: Progress) -> None:
        self._app.deliver(channel, due_only=True, stop=self.stop_sending)

    def poll(self) -> None:
        app, checking = self._app, self.checks.all_running()
        for channel in () if self._is_worker else channels_due(app.db, app.clock.now()):
            self._chores.start(f"delivery to {channel}", partial(self.deliver, channel))
        if not self._chores.running(_END_OF_ROUND):
            self._end_round(is_checking=bool(checking))
        self.follow_ups.poll(checking)

    def finish(self) -> None:
        """Half of the time is for checks and visits to be stored, and the rest for their messages."""
        deadline = time.monotonic() + GRACE_SECONDS
        self.follow_ups.stop()
        for jobs in self.follow_ups.jobs, self.checks:
            jobs.wait(until=deadline - GRACE_SECONDS / 2)
        try:
            self.poll()
        except SitemonError as error:
            log_failure("stopping", error)
        self._chores.wait(until=deadline)
        self.stop_sending.set()

    def _check(
        self, site: Site, caller: Progress, job: Progress, before_commit: Callable[[], None] = lambda: None
    ) -> None:
        self._began[site.name] = self._app.clock.now()
        self.follow_ups.make_way_for_check(site.name)
        try:
            self._app.checking.run_check(
                site,
                both(caller, job),
                send=self._send,
                before_commit=before_commit,
                write_report=not self._is_worker,
            )
            self._round_began = self._round_began or time.monotonic()
        finally:
            if edited := self._still_asked(site):
                self._check(edited, caller, job)

    def _still_asked(self, checked: Site) -> Site | None:
        """A check does not answer a request that came with other settings, such as a corrected URL."""
        with self._asking:
            if self._asked.get(checked.name) == checked:
                del self._asked[checked.name]
                save_asked(self._app.config, self._asked)
            return self._asked.get(checked.name)

    def _follow_up(self, site: Site, budget: Budget, progress: Progress) -> None:
        checking = self._app.checking
        if checking.follow_up(site, budget, progress, send=self._send, write_report=not self._is_worker):
            self._index_is_stale = True

    def _crawl(self, site: Site, budget: Budget, progress: Progress) -> None:
        self._app.checking.crawl(site, budget, progress, send=self._send, write_report=not self._is_worker)
        self._index_is_stale = True

    def _end_round(self, is_checking: bool) -> None:
        """The heartbeat follows stored checks, so it stops with `run`, the workers or the database."""
        began, end = self._round_began, self._app.checking.end_round
        is_over = began is not None and (not is_checking or time.monotonic() - began > LONGEST_ROUND_SECONDS)
        if is_over:
            self._round_began = None
        if is_over or self._index_is_stale:
            self._index_is_stale = False
            self._chores.start(
                _END_OF_ROUND, lambda _: end(write_index=not self._is_worker, heartbeat=is_over)
            )
