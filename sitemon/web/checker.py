"""Checks that the dashboard can show: those that someone asks for, and the scheduler's in this process."""

import json
import logging
import threading
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from sitemon.app import Sitemon
from sitemon.config.settings import Site
from sitemon.core.progress import Progress, no_progress
from sitemon.core.slots import both
from sitemon.model.errors import SitemonError
from sitemon.model.result import SiteStatus
from sitemon.service.local import LocalWork
from sitemon.web.jobs import Job, Jobs

log = logging.getLogger(__name__)

_ASKED_FILE = ".asked-checks.json"
_ASKED_AT_ONCE = 4
_MOST_SITES = 10_000


class Checker(LocalWork):
    """A site has one check at a time, whoever starts it."""

    def __init__(self, app: Sitemon) -> None:
        super().__init__(app)
        self._began: dict[str, datetime] = {}
        self._jobs = Jobs[None](_ASKED_AT_ONCE, _MOST_SITES)
        self._asked: dict[str, Site] = {}  # each site whose asked-for check has not ended
        self._asking = threading.Lock()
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
        with self._asking:
            self._jobs.start(site.name, partial(self._check, site, no_progress))
            self._remember(self._asked | {site.name: site})

    def resume(self) -> None:
        """Make the checks that were asked for and that the last process did not finish."""
        with suppress(OSError, ValueError, SitemonError):
            asked = json.loads(self._asked_file().read_bytes())
            self._asked_file().unlink()
            for name, url in asked.items():
                if site := self._app.config.site_stored_as(name, url):
                    self.ask(site)

    def check(self, site: Site, progress: Progress = no_progress) -> None:
        self._jobs.run(site.name, partial(self._check, site, progress))

    def check_afresh(self, site: Site, progress: Progress) -> None:
        """One that is under way may have read the sitemap before the fix, so this waits for it."""
        self.was_asked = True
        if job := self.running(site.name):
            progress("waiting for the check that is under way")
            job.wait(None)
        self.check(site, progress)
        if job := self._jobs.get(site.name):  # another's, if that has just begun
            job.wait(None)
            if job.error:
                raise job.failure()

    def _check(self, site: Site, progress: Progress, shown: Progress) -> None:
        self._began[site.name] = self._app.clock.now()
        try:
            super().check(site, both(progress, shown))
        finally:
            if edited := self._still_asked(site):
                self._check(edited, progress, shown)

    def _still_asked(self, checked: Site) -> Site | None:
        """A check does not answer a request that came with other settings, such as a corrected URL."""
        with self._asking:
            asked = self._asked.get(checked.name)
            if asked != checked:
                return asked
            self._remember({name: site for name, site in self._asked.items() if name != checked.name})
            return None

    def _remember(self, asked: dict[str, Site]) -> None:
        """In a file, since the database may be busy with a large check for longer than a click can wait."""
        self._asked = asked
        try:
            path = self._asked_file()
            if asked:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(json.dumps({name: site.url for name, site in asked.items()}))
            else:
                path.unlink(missing_ok=True)
        except (OSError, SitemonError) as error:
            log.warning("A restart would drop the checks that were asked for: %s", error)

    def _asked_file(self) -> Path:
        return self._app.config.report_dir / _ASKED_FILE
