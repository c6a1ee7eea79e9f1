"""What all requests share."""

import threading
from dataclasses import dataclass, field

from flask import current_app
from werkzeug.exceptions import NotFound

from sitemon.clock import Clock
from sitemon.config.config import Config
from sitemon.config.load import LiveConfig
from sitemon.model.finding import Audit
from sitemon.model.result import SiteStatus
from sitemon.service.local import LocalWork
from sitemon.status import statuses
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite, find_site
from sitemon.web.access import Access, Throttle
from sitemon.web.checker import Checker
from sitemon.web.growth import Growth
from sitemon.web.jobs import Jobs
from sitemon.web.listings import ChangeLists

# How long a page waits for background work before it shows the progress instead.
BRIEF_WAIT = 0.08


@dataclass(frozen=True)
class Audited:
    audit: Audit
    reading: threading.Lock = field(default_factory=threading.Lock)  # its cases allow one reader at a time


class Dashboard:
    def __init__(self, db: Database, live: LiveConfig, clock: Clock, access: Access) -> None:
        self.db = db
        self.live = live
        self.clock = clock
        self.checker = Checker(LocalWork(db, clock), clock)
        self.listings = ChangeLists(db)
        self.growth = Growth(db)
        self.audits = Jobs[Audited](at_once=2, kept=20)
        self.throttle = Throttle(clock)
        self._access = live.config, access

    @property
    def config(self) -> Config:
        return self.live.config

    @property
    def access(self) -> Access:
        config, (known, access) = self.config, self._access
        if config is not known:
            access = access.after_edit(config)
            self._access = config, access
        return access

    def statuses(self, name: str | None = None) -> list[SiteStatus]:
        return statuses(self.db, self.config, self.clock.now(), name)

    def status(self, name: str) -> SiteStatus:
        """Of a site that is configured or stored."""
        if name.isprintable() and (found := self.statuses(name)):
            return found[0]
        raise NotFound(f"There is no site {name}.")

    def stored(self, name: str) -> StoredSite:
        """A site with at least one check."""
        if name.isprintable() and (site := find_site(self.db, name)) and site.last_check:
            return site
        raise NotFound(f"{self.status(name).site} has not been checked yet.")


def dashboard() -> Dashboard:
    found: Dashboard = current_app.extensions["sitemon"]
    return found
