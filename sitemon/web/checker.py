"""Checks that the dashboard can show: those that someone asks for, and the scheduler's in this process."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from sitemon.clock import Clock
from sitemon.config.config import Config, Draft
from sitemon.model.errors import UsageError
from sitemon.model.result import SiteStatus
from sitemon.progress import Progress
from sitemon.service.local import LocalWork
from sitemon.web.jobs import Job, Jobs

_ASKED_AT_ONCE = 4
_MOST_SITES = 10_000


def config_with(config: Config, name: str, url: str) -> Config | None:
    """A config that has the site, also if only `sitemon check URL` knows it. None if it was taken out."""
    if name in config.site_drafts:
        return config
    with suppress(UsageError):
        if (site := config.find_site(url)).name == name:
            return replace(config, site_drafts={**config.site_drafts, name: Draft(dict(site))})
    return None


class Checker:
    """A schedule.Work. A site has one check at a time, whoever starts it."""

    def __init__(self, work: LocalWork, clock: Clock) -> None:
        self._work = work
        self._clock = clock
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

    def ask(self, config: Config, site: str) -> None:
        self.was_asked = True
        self._jobs.start(site, partial(self._check, config, site))

    def check(self, config: Config, site: str) -> None:
        self._jobs.run(site, partial(self._check, config, site))

    def poll(self, config: Config) -> None:
        self._work.poll(config)

    def finish(self, config: Config) -> None:
        self._work.finish(config)

    def _check(self, config: Config, site: str, progress: Progress) -> None:
        self._began[site] = self._clock.now()
        config.site(site).require_secrets()
        self._work.check(config, site, progress)
