"""What is stored, for those who only show it: all sites together, and one site in its parts."""

from collections.abc import Hashable

from sitemon.history.alerts import SiteAlerts
from sitemon.history.changes import SiteChanges
from sitemon.history.checks import SiteChecks
from sitemon.history.health import SiteHealth
from sitemon.history.pages import SitePages
from sitemon.history.status import missing_workers
from sitemon.store import browse, redirect_choices, sites, tallies
from sitemon.store.database import Database
from sitemon.store.redirect_choices import Choice
from sitemon.store.sites import StoredSite


class SiteHistory:
    """A read-only view of one stored site. Its last check is the one at the time when it was made."""

    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site
        self.id, self.name, self.url = site.id, site.name, site.url
        self.page_ids = site.page_ids
        self.checks = SiteChecks(db, site)
        self.changes = SiteChanges(db, site)
        self.pages = SitePages(db, site)
        self.health = SiteHealth(db, site)
        self.alerts = SiteAlerts(db, site)

    def folder(self) -> str | None:
        """The one below which its sections lie."""
        return tallies.sections_folder(self._db, self._site)

    def redirect_choices(self) -> dict[str, Choice]:
        """By key, for the URLs that are watched and not listed."""
        return redirect_choices.of_site(self._db, self._site)

    def version(self) -> Hashable:
        """Differs after each check, batch of visits, acknowledgement, import and pruning."""
        return self._site, browse.version(self._db, self._site)


class StoredSites:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, name: str) -> SiteHistory | None:
        """By its exact name, if it has had a check."""
        site = sites.find_site(self._db, name)
        return SiteHistory(self._db, site) if site and site.last_check else None

    def first_name(self, name: str) -> str:
        """What the site was called before any rename."""
        return sites.first_name(self._db, name)

    def current_name(self, former: str) -> str | None:
        return sites.current_names(self._db).get(former)

    def recent_sizes(self, count: int) -> dict[str, list[int]]:
        """By site, the pages of its last checks, oldest first."""
        return browse.recent_sizes(self._db, count)

    def missing_workers(self) -> str | None:
        return missing_workers(self._db)

    def ping(self) -> None:
        """Raises StoreError if the database cannot be read."""
        browse.ping(self._db)
