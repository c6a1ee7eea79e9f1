"""Which pages a site lists now, also while its check is not stored yet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter

from sitemon.core.spool import CompactSet
from sitemon.diff.changes import ChangeSet
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import RawDiff
from sitemon.model.address import language_section_of
from sitemon.model.change import KEY, PAGE, Silent
from sitemon.model.visit import LEAST_SECTION, Occasion, PageToVisit
from sitemon.store import candidates, changes, tallies
from sitemon.store.database import Database
from sitemon.store.sites import SiteState

MOST_SECTIONS = 5_000  # that are looked at one by one


@dataclass(frozen=True)
class PendingCheck:
    """What a check has found in the sitemaps, which the database does not know yet."""

    found: RawDiff
    pairing: Pairing
    edits: ChangeSet
    clicks: Mapping[str, int]  # of the missing pages, by key

    @cached_property
    def leaving(self) -> CompactSet:
        silently = (change for change in self.found.silent if change.kind is Silent.LEFT)
        return CompactSet(map(itemgetter(PAGE), chain(self.found.missing.rows(), silently)))

    @cached_property
    def came(self) -> CompactSet:
        return CompactSet(map(itemgetter(PAGE), self.found.new.rows()))

    @cached_property
    def keys_that_came(self) -> CompactSet:
        return CompactSet(map(itemgetter(KEY), self.found.new.rows()))


class Listing:
    def __init__(
        self, db: Database, state: SiteState, folder: str | None, pending: PendingCheck | None = None
    ) -> None:
        self.db, self.site, self.folder, self._pending = db, state.site, folder, pending
        self.ids = state.site.page_ids[: state.memory.pages_numbered]
        self._sizes: dict[str, int] = {}

    def section_of(self, key: str) -> str:
        return language_section_of(key, self.folder)

    def size_of(self, section: str) -> int:
        """As of the last stored check."""
        if section not in self._sizes:
            with self.db.read() as connection:
                self._sizes[section] = tallies.language_sizes(connection, self.site, [section]).get(
                    section, 0
                )
        return self._sizes[section]

    def large_sections(self) -> set[str]:
        with self.db.read() as connection:
            sizes = tallies.language_sizes(connection, self.site, largest=MOST_SECTIONS)
        return {section for section, size in sizes.items() if size >= LEAST_SECTION}

    def unchanged(self, stored: Iterable[PageToVisit]) -> Iterator[PageToVisit]:
        """Without the pages that the pending check has found to leave or to return."""
        pending = self._pending
        return (
            p for p in stored if not pending or p.id not in (pending.leaving if p.listed else pending.came)
        )

    def lists(self, key: str) -> bool:
        with self.db.read() as connection:
            page = candidates.listed_among(connection, self.site, [key]).get(key)
        if not self._pending:
            return page is not None
        return key in self._pending.keys_that_came if page is None else page not in self._pending.leaving

    def still_listed(self, stored: Mapping[str, int], keys: list[str]) -> set[str]:
        """Of many keys, of which the database lists those in `stored`. After a first check this is a scan."""
        if not self._pending:
            return {*stored}
        listed = {key for key, page in stored.items() if page not in self._pending.leaving}
        others = {key for key in keys if key not in stored}
        for _, new, _ in self._pending.found.writes.new.urls() if others else ():
            listed |= others.intersection(new)
        return listed | {key for key in others if key in self._pending.keys_that_came}

    def just_came(self, ids: list[int], since: int) -> set[int]:
        """Those that were added, restored or moved to in that check or later."""
        stored = changes.came_since(self.db, ids, since) if since <= self.site.last_check else set()
        return stored | {page for page in ids if self._pending and page in self._pending.came}

    def stored_pages(self) -> Iterator[PageToVisit]:
        """Those that stay listed. This is a scan."""
        return (page for page, _ in self._stored(Occasion(self.site.last_check + 1)))

    def unvisited(self, occasion: Occasion) -> Iterator[tuple[PageToVisit, bool]]:
        """Every listed page that has had no visit since then, and whether it ever had one. This is a scan."""
        new = self._pending.found.new if self._pending else ()
        return chain(self._stored(occasion), ((PageToVisit(c.page, c.key, c.url), False) for c in new))

    def _stored(self, occasion: Occasion) -> Iterator[tuple[PageToVisit, bool]]:
        leaving = self._pending.leaving if self._pending else ()
        rows = chain.from_iterable(candidates.scan(self.db, self.ids, occasion))
        return ((PageToVisit(page, key, url), known) for page, key, url, known in rows if page not in leaving)
