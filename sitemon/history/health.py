"""How one site's pages and old URLs are doing now."""

from collections.abc import Sequence

from sitemon.core.progress import Progress, no_progress
from sitemon.model.fix_list import FixList, Seen, Wanted
from sitemon.store import browse, fix_list
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite


class SiteHealth:
    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site

    def by_section(self, count: int) -> tuple[list[browse.Health], int]:
        """The worst and the largest, each language apart, and how many of those there are."""
        return browse.health(self._db, self._site, count)

    def with_regressions(self) -> int:
        """How many listed pages have one that is not acknowledged."""
        return browse.count_regressed(self._db, self._site)

    def old_urls(self) -> browse.OldUrls:
        return browse.old_urls(self._db, self._site)

    def fix_list(self, wanted: Wanted, progress: Progress = no_progress) -> FixList:
        return fix_list.fix_list(self._db, self._site, wanted, progress)

    def still_as_seen(self, pages: Sequence[Seen], *, acknowledged: bool) -> list[Seen]:
        """Those that still have any of these problems, acknowledged or not as asked."""
        return fix_list.still_as_seen(self._db, self._site, pages, acknowledged)
