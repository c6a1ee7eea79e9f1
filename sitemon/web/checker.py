"""Checks that the dashboard can show: those that someone asks for, and the scheduler's in this process."""

from datetime import datetime
from functools import partial

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.model.result import SiteStatus
from sitemon.progress import Progress, no_progress
from sitemon.service.local import LocalWork
from sitemon.turns import both
from sitemon.web.jobs import Job, Jobs

_ASKED_AT_ONCE = 4
_MOST_SITES = 10_000


class Checker(LocalWork):
    """A site has one check at a time, whoever starts it."""

    def __init__(self, app: Sitemon) -> None:
        super().__init__(app)
        self._began: dict[str, datetime] = {}
        self._jobs = Jobs[None](_ASKED_AT_ONCE, _MOST_SITES)
        self.was_asked = False

    def running(self, site: str) -> Job[None] | None:
        job = self._jobs.get(site)
        return job if job and job.is_running else None

    def failure(self, status: SiteStatus) -> str | None:
        """Why the last attempt stored nothing, unless another process has checked the site since."""
        job, last = self._jobs.get(status.site), status.last_check
        if job is None or not job.error or (last and last.at > self._began[status.site]):
            return None
        return job.error

    def ask(self, site: Site) -> None:
        self.was_asked = True
        self._jobs.start(site.name, partial(self._check, site, no_progress))

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        self._jobs.run(site.name, partial(self._check, site, progress))

    def _check(self, site: Site, progress: Progress, shown: Progress) -> None:
        self._began[site.name] = self._app.clock.now()
        super().check(site, both(progress, shown))
