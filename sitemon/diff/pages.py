"""Whether each page that a file's difference touches is listed, missing, or joining or leaving silently."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import compress, groupby, repeat
from operator import eq, itemgetter

from sitemon.diff.edits import change_between
from sitemon.diff.files import FileStatus
from sitemon.diff.first import NewListings
from sitemon.diff.raw import RawDiff
from sitemon.diff.staging import STORED, Difference, Stage, as_differences
from sitemon.diff.tallies import Tallies
from sitemon.model.change import Change, Kind, Silent
from sitemon.model.entry import Entry, merge
from sitemon.model.memory import Scope
from sitemon.model.page import SEVERAL_FILES, PageRow, Snapshot, StoredPage, StoredRow

Listings = dict[int, Entry]  # what each file says about one page, by the file's number

_key, _version, _stored_alone = itemgetter(0), itemgetter(4), itemgetter(5)
_page_filter = cache(Scope.page_filter)


def examine(stage: Stage, statuses: Mapping[int, FileStatus], snapshot: Snapshot, first_id: int) -> RawDiff:
    """Pages that were never stored get ids from `first_id` on."""
    examiner = _Examiner(stage, statuses, snapshot, first_id)
    redates = stage.settle_redates({file: status.versions for file, status in statuses.items()})
    examiner.found.redated, examiner.found.redated_to = redates.by_id, redates.new_dates
    for batch in stage.differences.batches():
        examiner.take(batch)
    for listings in stage.first_listings.batches():
        examiner.take_first(listings)
    return examiner.found


def _repeated(keys: Sequence[str]) -> set[str]:
    """Of sorted keys."""
    return set(compress(keys, map(eq, keys, keys[1:])))


class _Examiner:
    def __init__(
        self, stage: Stage, statuses: Mapping[int, FileStatus], snapshot: Snapshot, first_id: int
    ) -> None:
        self._file_of = stage.file_of
        self._statuses = statuses
        self._snapshot = snapshot
        self._first_id = first_id
        self._failed = {file for file, status in statuses.items() if status.keeps_pages}
        self._rolling = {file for file, status in statuses.items() if status.record.is_rolling}
        self._counted = {version for status in statuses.values() for version in status.versions} - {STORED}
        self._counts = _page_filter(stage.scope)
        # The only version of an ordinary file that was read as usual.
        self._plain = {
            status.versions[0]
            for status in statuses.values()
            if len(status.versions) == 1
            and not (status.keeps_pages or status.joins_silently or status.leaves_silently)
            and not status.record.is_rolling
        }
        self._new_rows: list[PageRow] = []  # of the batch
        unknown = snapshot.count_only_in(self._failed) if self._failed else 0
        self.found = RawDiff(tallies=Tallies(stage.scope.folder), unknown=unknown)

    def take_first(self, new: NewListings) -> None:
        if len(self._counted) < len(self._file_of) or _repeated(new.keys) or self._find([*new.keys]):
            self.take(as_differences(new))
        else:
            self._take_new_listings(new)

    def take(self, batch: list[Difference]) -> None:
        """Brand-new pages, and those that one file alone lists, come by the million and take a short way."""
        if len(self._counted) < len(self._file_of):
            batch = [difference for difference in batch if difference[4] in self._counted]
        keys = [*map(_key, batch)]
        repeated = _repeated(keys)
        alone = [*filter(_stored_alone, batch)]
        # Those carry their stored listing, so the short way needs no look-up for them.
        stored = self._find([d[0] for d in batch if not d[5]] if alone else keys)
        if stored or repeated or not self._is_plain(alone):
            stored |= self._find([*map(_key, alone)])
            self._take_brand_new([d for d in batch if d[1] and d[0] not in stored and d[0] not in repeated])
            self._take_general([d for d in batch if d[0] in stored or d[0] in repeated], stored)
        else:
            self._take_brand_new([d for d in batch if d[1] and not d[5]] if alone else batch)
            self._take_plain(alone)

    def _find(self, keys: list[str]) -> dict[str, StoredRow]:
        return {row[0]: row for row in self._snapshot.find(keys)}

    def _is_plain(self, differences: list[Difference]) -> bool:
        is_counted = not self._counts or all(map(self._counts, map(_key, differences)))
        return is_counted and self._plain.issuperset(map(_version, differences))

    def _take_plain(self, differences: list[Difference]) -> None:
        found, file_of, kind, removed = self.found, self._file_of, Kind.REMOVED.value, []
        for key, url, lastmod, details, version, stored in differences:
            assert stored is not None
            _, written, old_lastmod, old_details, page = stored
            file, old_url = file_of[version], written or key
            if url is None:
                removed.append((kind, key, page, file, old_url, old_lastmod, old_details))
                continue
            found.writes.rewritten.append(
                (page, key, "" if url == key else url, lastmod, details, file, True)
            )
            before, after = Entry(old_url, old_lastmod, old_details), Entry(url, lastmod, details)
            if change := change_between(key, page, file, before, after):
                found.add(change, (file,))
        found.missing.extend(removed)
        found.missing_from.update(map(itemgetter(3), removed))

    def _take_brand_new(self, differences: list[Difference]) -> None:
        if differences:
            keys, urls, lastmods, details, versions, _ = zip(*differences, strict=True)
            written = ["" if url == key else url for key, url in zip(keys, urls, strict=True)]
            self._take_new_listings(NewListings(keys, written, lastmods, details, versions))

    def _take_new_listings(self, new: NewListings) -> None:
        found, statuses = self.found, self._statuses
        keys, written, lastmods, details, versions = new
        first_id = self._take_ids(len(keys))
        ids = range(first_id, first_id + len(keys))
        files = [*map(self._file_of.__getitem__, versions)]
        ordinary = [file not in self._rolling for file in files] if self._rolling else [True] * len(keys)
        found.writes.new.add(ids, keys, written, lastmods, details, files, ordinary)
        found.tallies.add(keys)
        sizes = Counter(files)
        found.unknown += sum(pages for file, pages in sizes.items() if file in self._failed)
        found.newly_dated.update(sizes if all(lastmods) else compress(files, lastmods))
        if all(statuses[file].joins_silently for file in sizes):
            return
        no_old_listing = [repeat(None)] * 3
        added = zip(
            repeat(Kind.ADDED.value), keys, ids, files, *no_old_listing, new.urls(), lastmods, details
        )
        if any(statuses[file].joins_silently or statuses[file].earlier_scopes for file in sizes):
            found.new.extend(row for row in added if not self._joins_silently(row[1], row[3]))
        else:
            found.new.extend(added)

    def _take_general(self, differences: list[Difference], stored: dict[str, StoredRow]) -> None:
        pages = {key: StoredPage(*stored[key]) for key in map(_key, differences) if key in stored}
        listings = self._stored_listings(list(pages.values()))
        came = []
        for key, group in groupby(differences, _key):
            page = pages.get(key)
            before = listings[page.id] if page else {}
            after = self._after(before, list(group))
            if self._failed:
                self.found.unknown += self._is_unknown(after) - self._is_unknown(before)
            if after and not before:
                self._take_arrival(key, page, after)
                came.append(key)
            elif page and after != before:
                self._take_listed(page, before, after)
        self.found.tallies.add(came)
        if self._new_rows:
            self.found.writes.new.add(*zip(*self._new_rows, strict=True))
            self._new_rows = []

    def _stored_listings(self, pages: list[StoredPage]) -> defaultdict[int, Listings]:
        listings = defaultdict(dict, {page.id: {page.file: page.entry} for page in pages if page.file})
        if shared := [page.id for page in pages if page.file == SEVERAL_FILES]:
            for page, file, url, lastmod, details in self._snapshot.shared_listings(shared):
                listings[page][file] = Entry(url, lastmod, details)
        return listings

    def _after(self, before: Listings, differences: list[Difference]) -> Listings:
        said = {d[4]: Entry(d[1], d[2], d[3]) if d[1] else None for d in differences}
        after = dict(before)
        for file in {self._file_of[version] for version in said}:
            after.pop(file, None)
            for version in self._statuses[file].versions:
                if entry := said.get(version, before.get(file)):
                    after[file] = entry
        return after

    def _take_arrival(self, key: str, page: StoredPage | None, after: Listings) -> None:
        page_id = page.id if page else self._take_ids(1)
        entry, file = self._write(key, page_id, page, after)
        is_silent = False
        for number, listing in after.items():
            self.found.newly_dated[number] += bool(listing.lastmod)
            is_silent = is_silent or self._joins_silently(key, number)
        if page:
            self.found.relisted.append(page_id)
        elif is_silent:
            return  # its row tells when it was first listed
        kind = Silent.JOINED if is_silent else Kind.RESTORED if page and page.dropped else Kind.ADDED
        self.found.add(Change(kind, key, page_id, file, None, None, None, *entry))

    def _take_listed(self, page: StoredPage, before: Listings, after: Listings) -> None:
        entry, file = (
            self._write(page.key, page.id, page, after) if after else (None, self._main_file(before))
        )
        expires = not page.ordinary and self._rolling.issuperset(before)
        change = change_between(page.key, page.id, file, page.entry, entry, expires)
        if change is None:
            return
        dated_by: tuple[int, ...] = ()
        if not after:
            if self._leaves_silently(page.key, before):
                change = change._replace(kind=Silent.LEFT, file=min(before))
            else:
                self.found.missing_from.update(before)
        elif self._only_source_file_changed(before, after):
            change = change._replace(kind=Silent.RESPELLED)
        else:
            sources = after.keys() - self._rolling or after
            dated_by = tuple(number for number in sources if after[number].lastmod == change.new_lastmod)
        self.found.add(change, dated_by)

    def _leaves_silently(self, key: str, before: Listings) -> bool:
        # A file that is no longer read may well list the page still.
        is_unread = any(self._statuses[file].leaves_silently for file in before)
        return is_unread or bool(self._counts and not self._counts(key))

    def _only_source_file_changed(self, before: Listings, after: Listings) -> bool:
        """The values differ because another file now gives them, not because the site edited the page."""
        if (
            self._rolling.issuperset(before) != self._rolling.issuperset(after)
            and before.keys() != after.keys()
        ):
            return True
        touched = [file for file in before.keys() | after.keys() if before.get(file) != after.get(file)]
        if self._is_unknown(after) and after.keys().isdisjoint(touched):
            return True
        statuses = map(self._statuses.__getitem__, touched)
        return all(status.joins_silently or status.leaves_silently for status in statuses)

    def _write(self, key: str, page_id: int, page: StoredPage | None, after: Listings) -> tuple[Entry, int]:
        """Record a listed page's new state. Returns its entry and its main file."""
        writes = self.found.writes
        ordinary = [entry for file, entry in after.items() if file not in self._rolling]
        # Otherwise every article would seem edited on the day that it drops out of the news sitemap.
        entry = merge(ordinary or after.values())
        main_file = self._main_file(after)
        file = main_file if len(after) == 1 else SEVERAL_FILES
        written, is_ordinary = "" if entry.url == key else entry.url, ordinary or (page and page.ordinary)
        row = (page_id, key, written, entry.lastmod, entry.details, file, bool(is_ordinary))
        (writes.rewritten.append if page else self._new_rows.append)(row)
        if page and page.file == SEVERAL_FILES:
            writes.unshared.append(page_id)
        if file == SEVERAL_FILES:
            for number, listing in after.items():
                writes.shared.append((page_id, number, *listing))
        return entry, main_file

    def _take_ids(self, count: int) -> int:
        self.found.ids_used += count
        return self._first_id + self.found.ids_used - count

    def _main_file(self, listings: Listings) -> int:
        return min(listings.keys() - self._rolling or listings)

    def _is_unknown(self, listings: Listings) -> bool:
        return bool(listings) and self._failed.issuperset(listings)

    def _joins_silently(self, key: str, file: int) -> bool:
        status = self._statuses[file]
        if status.joins_silently or not status.earlier_scopes:
            return status.joins_silently
        return any((counts := _page_filter(scope)) and not counts(key) for scope in status.earlier_scopes)
