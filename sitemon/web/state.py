"""What all requests share."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from flask import current_app
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import NotFound

from sitemon.app import Sitemon
from sitemon.config.config import Config
from sitemon.history.health import HealthCounts
from sitemon.history.sites import SiteHistory
from sitemon.migration.losses import Losses
from sitemon.model.errors import UsageError
from sitemon.model.fix_list import FixList
from sitemon.model.period import Period
from sitemon.model.result import SiteStatus
from sitemon.model.topic import Gaps
from sitemon.results import Crawled, Rechecked
from sitemon.service.jobs import Jobs
from sitemon.service.local import LocalWork
from sitemon.sites.sharing import NewLink
from sitemon.web.access import Access, Throttle
from sitemon.web.change_lists import ChangeLists
from sitemon.web.clients import visible
from sitemon.web.growth import Growth
from sitemon.web.recent import Recent
from sitemon.web.rechecks import Outcome, is_about_the_sitemap
from sitemon.web.resubmissions import Resubmissions

Typed = MultiDict[str, str]  # into a form

# How long a page waits for background work before it shows the progress instead.
BRIEF_WAIT = 0.08
_SENDING_TAKES = timedelta(seconds=30)


class Dashboard:
    def __init__(self, app: Sitemon, access: Access, *, has_scheduler: bool = False) -> None:
        self.app = app
        self.has_scheduler = has_scheduler  # in this process
        self.history = app.history
        self.clock = app.clock
        self.work = LocalWork(app)
        self.change_lists = ChangeLists()
        self.growth = Growth()
        self.audits = Jobs[None](at_once=12, kept=1_000)  # they mostly wait for their sites
        self.fix_lists = Jobs[FixList](at_once=3, kept=12, patience=60)
        self.summaries = Jobs[dict[str, Any]](kept=50)
        self.health = Jobs[HealthCounts](at_once=4, kept=200)
        self.losses = Jobs[Losses](at_once=2, kept=6)
        self.gaps = Jobs[Gaps](at_once=1, kept=20)
        self.periods = Jobs[Period](at_once=2, kept=6)
        self.visits = Jobs[Rechecked](at_once=4, kept=100)  # to one page each
        self.crawls = Jobs[Crawled](at_once=4, kept=1_000)
        self.rechecks = Jobs[Outcome](at_once=4, kept=1_000)
        self.throttle = Throttle(app.clock)
        self.drafts = Recent[Typed](100)  # forms that were filled in and not saved
        self.logos = Recent[str](10)  # of reports. A browser cannot fill a file field in again
        self.resubmissions = Resubmissions()
        self.new_links: dict[str, NewLink] = {}  # by id, until they have been shown
        self._access = app.config, access
        app.live.after_edit = lambda: self.access  # a password may change twice between two requests

    @property
    def config(self) -> Config:
        return self.app.config

    @property
    def access(self) -> Access:
        config, (known, access) = self.config, self._access
        if config is not known:
            access = access.after_edit(config)
            self._access = config, access
        return access

    @property
    def may_be_remote(self) -> bool:
        """Every way in from elsewhere needs a password, and a proxy need not show itself in a request."""
        return self.access.password is not None

    @property
    def rejected_edit(self) -> str | None:
        """Why the config file as it is now is not in use."""
        try:
            Access.of(self.config, self.access.listens_on)
        except UsageError as error:
            return self.app.live.rejected or str(error)
        return self.app.live.rejected

    def statuses(self, name: str | None = None) -> list[SiteStatus]:
        return visible([site.data for site in self.app.status(name)])

    def status(self, name: str) -> SiteStatus:
        """Of a site that is configured or stored."""
        if name.isprintable() and (found := self.statuses(name)):
            return found[0]
        raise NotFound(f"There is no site {name}.")

    def without_new_messages(self, status: SiteStatus) -> SiteStatus:
        """A page that loads as a check ends must not warn of a message that is just being sent."""
        just_now = self.clock.now() - _SENDING_TAKES
        late = tuple(one for one in status.waiting if one.attempts or one.created_at < just_now)
        return replace(status, waiting=late) if status.waiting else status

    def can_visit(self, status: SiteStatus) -> bool:
        site = self.config.site_stored_as(status.site, status.url)
        return site is not None and site.probe != 0

    def can_recheck(self, status: SiteStatus) -> bool:
        site = self.config.site_stored_as(status.site, status.url)
        return site is not None and (site.probe != 0 or any(map(is_about_the_sitemap, status.alerts)))

    def stored(self, name: str) -> SiteHistory:
        """A site with at least one check."""
        if name.isprintable() and (site := self.history.find(name)):
            return site
        raise NotFound(f"{self.status(name).site} has not been checked yet.")


def dashboard() -> Dashboard:
    found: Dashboard = current_app.extensions["sitemon"]
    return found
