"""How each file that was read differs from the stored one, gathered over the whole site by page.

A *version* is one list of pages that a file gave in this check. Only its differences are kept.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat
from operator import add, itemgetter

from sitemon.core.spool import SortedSpool, Spool
from sitemon.diff.edits import NewDate, count_dates
from sitemon.diff.first import FirstListings, NewListings
from sitemon.model.address import as_key
from sitemon.model.dates import same_date
from sitemon.model.entry import Listing
from sitemon.model.memory import Content, FileRead, FileRecord, Scope
from sitemon.model.page import Redate, Snapshot, StoredListing


class Redates:
    """Pages that one file alone lists, with nothing new but the date. A build makes these by the million."""

    def __init__(self) -> None:
        self.versions: dict[int, int] = {}  # by file: the one that its dates are from
        self.by_id: SortedSpool[Redate] = SortedSpool()
        self.new_dates: Spool[NewDate] = Spool()

    def extend(self, redates: list[Redate]) -> None:
        self.by_id.extend(redates)
        self.new_dates.extend(count_dates(map(itemgetter(1, 4), redates)))

    def take_out(self, is_wanted: Callable[[Redate], bool]) -> Iterator[Redate]:
        everything, self.by_id, self.new_dates = self.by_id, SortedSpool(), Spool()
        for batch in everything.batches():
            self.extend([redate for redate in batch if not is_wanted(redate)])
            yield from filter(is_wanted, batch)


STORED = 0  # the version that the database holds
_MOST_IDS_HELD = 200_000

# (key, url, lastmod, details, version, the stored listing if no other file had one)
# Without a url, the version no longer lists the page.
Difference = tuple[str, str | None, str | None, str | None, int, StoredListing | None]


def as_differences(new: NewListings) -> list[Difference]:
    return [*zip(new.keys, new.urls(), new.lastmods, new.details, new.versions, repeat(None))]


class Stage:
    def __init__(self, snapshot: Snapshot, stored: Mapping[str, FileRecord], files_numbered: int) -> None:
        self._snapshot = snapshot
        self._stored = stored
        self._numbers = {key: record.number for key, record in stored.items()}
        # A site with stored files has differences, and one without has first listings.
        self.differences: SortedSpool[Difference] = SortedSpool()
        self.first_listings = FirstListings()
        self._versions: dict[tuple[str, str | None], int] = {}
        self._redates = (Redates(), Redates())  # a file may give other dates in each of the two reads
        self._dropped: dict[int, int] = {}  # by version: a hash of the pages that it no longer lists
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
        """Take in a file's pages, which uses up the list. The read that comes back counts them."""
        assert read.content is not None
        if self._counts:
            listings[:] = [listing for listing in listings if self._counts(listing[0])]
        dated = sum(map(bool, map(itemgetter(2), listings)))
        content = replace(read.content, pages=len(listings), dated=dated)
        self._stage(read.place.key, content.digest, lambda _: listings)
        return replace(read, content=content)

    def version_of(self, key: str, content: Content) -> int:
        return self._versions.get((key, content.digest), STORED)

    def emptied(self, key: str) -> int:
        """The version of a file that lists nothing any more."""
        return self._stage(key, "emptied", lambda _: [])

    def narrowed(self, key: str) -> int:
        """The stored version without the pages that the config no longer counts."""
        counts = self._counts or bool
        return self._stage(
            key,
            "narrowed",
            lambda old: [(row[0], row[1] or row[0], row[2], row[3]) for row in old if counts(row[0])],
        )

    def batches(self) -> Iterator[list[Difference]]:
        """Sorted by key. All differences of one page are in one batch."""
        return chain(self.differences.batches(), map(as_differences, self.first_listings.batches()))

    def settle_redates(self, versions: Mapping[int, tuple[int, ...]]) -> Redates:
        """The redates of each file's last version. Those of pages that others list too become differences.

        `versions` are those that count, by file.
        """
        last = {file: counted[-1] for file, counted in versions.items()}
        first, second = self._redates
        shared = self._newly_shared(set(last.values())) if first.versions else set()
        for redates in self._redates:
            self._make_differences(redates, last, shared)
        if not second.versions:
            return first
        for batch in first.by_id.batches():
            second.extend(batch)
        return second

    def _make_differences(self, redates: Redates, last: Mapping[int, int], shared: set[int] | None) -> None:
        earlier = {file: version for file, version in redates.versions.items() if last.get(file) != version}
        if not earlier and shared == set():
            return
        # An earlier version dates only those pages that the last one lacks.
        void = {f for f, v in earlier.items() if self._dropped[v] == self._dropped.get(last.get(f, STORED))}
        taken = redates.take_out(lambda redate: shared is None or redate[1] in earlier or redate[0] in shared)
        self.differences.extend(
            (as_key(url), url, lastmod, details, redates.versions[file], None)
            for _, file, url, _, lastmod, details in taken
            if file not in void
        )

    def _newly_shared(self, last_versions: set[int]) -> set[int] | None:
        """Pages of a file with redates that another file lists too now. None if there are too many."""
        pages: set[int] = set()
        redated_files = self._redates[0].versions
        for batch in self.batches():
            touched = {(d[0], self.file_of[d[4]]) for d in batch if d[4] in last_versions}
            stored = self._snapshot.find(list({d[0] for d in batch if d[1]}))
            pages.update(
                row[1] for row in stored if row[5] in redated_files and (row[0], row[5]) not in touched
            )
            if len(pages) > _MOST_IDS_HELD:
                return None
        return pages

    def _stage(self, key: str, name: str | None, make: Callable[[list[StoredListing]], list[Listing]]) -> int:
        if (key, name) in self._versions:
            return self._versions[key, name]
        version = self._versions[key, name] = len(self._versions) + 1
        file = self.file_of[version] = self.number_of(key)
        old = self._snapshot.listed_in(file) if key in self._stored else []
        if old:
            self._stage_unlike(old, make(old), file, version)
        elif self._stored:
            self.differences.extend(map(add, make(old), repeat((version, None))))
        else:
            self.first_listings.add(make(old), version)
        return version

    def _stage_unlike(self, old: list[StoredListing], new: list[Listing], file: int, version: int) -> None:
        unmatched = dict(zip(map(itemgetter(0), old), old, strict=True))
        differing: list[Difference] = []
        redated: list[Redate] = []
        for key, url, lastmod, details in new:
            was = unmatched.pop(key, None)
            if was is not None and (was[1] or key) == url and was[3] == details:
                if was[2] == lastmod:
                    continue
                if was[4] and not same_date(was[2], lastmod):
                    redated.append((was[4], file, url, was[2], lastmod, details))
                    continue
            differing.append((key, url, lastmod, details, version, was if was and was[4] else None))
        differing += [
            (was[0], None, None, None, version, was if was[4] else None) for was in unmatched.values()
        ]
        self.differences.extend(differing)
        self._dropped[version] = hash(frozenset(unmatched))
        if redated:
            redates = self._redates[file in self._redates[0].versions]
            redates.versions[file] = version
            redates.extend(redated)
