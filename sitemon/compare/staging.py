"""How each file that was read differs from the stored one, gathered over the whole site by page.

A *version* is one list of pages that a file gave in this check. Only its differences are kept.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from operator import itemgetter

from sitemon.model.entry import Listing
from sitemon.model.memory import Content, FileRead, FileRecord, Scope
from sitemon.model.page import Snapshot
from sitemon.spool import SortedSpool

STORED = 0  # the version that the database holds

# (key, url, lastmod, details, version). Without a url, the version no longer lists the page.
Difference = tuple[str, str | None, str | None, str | None, int]


class Stage:
    def __init__(self, snapshot: Snapshot, stored: Mapping[str, FileRecord], files_numbered: int) -> None:
        self._snapshot = snapshot
        self._stored = stored
        self._numbers = {key: record.number for key, record in stored.items()}
        self._differences: SortedSpool[Difference] = SortedSpool()
        self._versions: dict[tuple[str, str | None], int] = {}
        self._counts: Callable[[str], bool] | None = None
        self.files_numbered = files_numbered
        self.file_of: dict[int, int] = {}  # by version
        self.scope = Scope()

    def limit_to(self, scope: Scope) -> None:
        self.scope = scope
        self._counts = scope.page_filter()

    def number_of(self, key: str) -> int:
        if key not in self._numbers:
            self.files_numbered += 1
            self._numbers[key] = self.files_numbered
        return self._numbers[key]

    def add(self, read: FileRead, listings: list[Listing]) -> FileRead:
        """Take in a file's pages. The read that comes back counts them."""
        assert read.content is not None
        if self._counts:
            listings = [listing for listing in listings if self._counts(listing[0])]
        self._stage(read.place.key, read.content.digest, lambda _: listings)
        dated = sum(map(bool, map(itemgetter(2), listings)))
        return replace(read, content=replace(read.content, pages=len(listings), dated=dated))

    def version_of(self, key: str, content: Content) -> int:
        return self._versions.get((key, content.digest), STORED)

    def emptied(self, key: str) -> int:
        """The version of a file that lists nothing any more."""
        return self._stage(key, "emptied", lambda _: [])

    def narrowed(self, key: str) -> int:
        """The stored version without the pages that the config no longer counts."""
        counts = self._counts or bool
        return self._stage(key, "narrowed", lambda old: [listing for listing in old if counts(listing[0])])

    def batches(self) -> Iterator[list[Difference]]:
        """Sorted by key. All differences of one page are in one batch."""
        return self._differences.batches()

    def _stage(self, key: str, name: str | None, make: Callable[[list[Listing]], list[Listing]]) -> int:
        if (key, name) in self._versions:
            return self._versions[key, name]
        version = self._versions[key, name] = len(self._versions) + 1
        file = self.file_of[version] = self.number_of(key)
        old = self._snapshot.listed_in(file) if key in self._stored else []
        new = make(old)
        if old:
            unmatched = {listing[0]: listing for listing in old}
            new = [listing for listing in new if unmatched.pop(listing[0], None) != listing]
            self._differences.extend((page, None, None, None, version) for page in unmatched)
        tag = (version,)
        self._differences.extend(listing + tag for listing in new)
        return version
