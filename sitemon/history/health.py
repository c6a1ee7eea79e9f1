"""How one site's pages and old URLs are doing now."""

from collections.abc import Sequence
from typing import NamedTuple

from sitemon.core.progress import Progress, no_progress
from sitemon.model.fix_list import FixList, Seen, Wanted
from sitemon.store import browse, fix_list
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite


class HealthCounts(NamedTuple):
    sections: list[browse.Health]  # the worst and the largest, each language apart
    section_count: int
    regressed: int  # listed pages with a regression that is not acknowledged
    old_urls: browse.OldUrls


class SiteHealth:
    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site

    def counts(self, sections: int) -> HealthCounts:
        """It reads every open problem and old URL."""
        regressed = browse.count_regressed(self._db, self._site)
        return HealthCounts(*browse.health(self._db, self._site, sections), regressed, self.old_urls())

    def old_urls(self) -> browse.OldUrls:
        return browse.old_urls(self._db, self._site)

    def fix_list(self, wanted: Wanted, progress: Progress = no_progress) -> FixList:
        return fix_list.fix_list(self._db, self._site, wanted, progress)

    def still_as_seen(self, pages: Sequence[Seen], *, acknowledged: bool) -> list[Seen]:
        """Those that still have any of these problems, acknowledged or not as asked."""
        return fix_list.still_as_seen(self._db, self._site, pages, acknowledged)
