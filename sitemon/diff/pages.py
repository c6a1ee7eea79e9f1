"""Whether each page that a file's difference touches is listed, missing, or joining or leaving silently."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter

from sitemon.diff.edits import Restamps, change_between
from sitemon.diff.files import FileStatus
from sitemon.diff.staging import Difference, Stage
from sitemon.model.address import MONTH_OR_DAY_FOLDER, TOP_LEVEL, YEAR_FOLDER, host_of, section_of
from sitemon.model.change import Change, Kind, Silent
from sitemon.model.dates import same_date
from sitemon.model.entry import Entry, merge
from sitemon.model.memory import Scope
from sitemon.model.page import SEVERAL_FILES, PageRow, Redate, SharedRow, Snapshot, StoredPage, StoredRow
from sitemon.spool import SortedSpool, Spool, batched

# As much of a key as decides its host and section. One search over many keys is far quicker than section_of.
_DECISIVE_START = re.compile(
    r"^https?://[^/]*+/++(?:[A-Za-z]{2}(?:[-_][A-Za-z0-9]{2,4})?/++(?=[^?\n]))?"
    rf"(?:{YEAR_FOLDER}/++(?=[^?\n])(?:{MONTH_OR_DAY_FOLDER}/++(?=[^?\n])){{0,2}})?"
    r"(?:[^/?\n]++/++(?=[^?\n]))?",
    re.MULTILINE,
)


class Tallies:
    def __init__(self) -> None:
        self.sections: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()

    def add(self, keys: Iterable[str], sign: int = 1) -> None:
        for batch in batched(keys, 1_000):
            for start, pages in _decisive_starts(batch).items():
                self.sections[section_of(start + "page")] += sign * pages
                self.hosts[host_of(start)] += sign * pages


def _decisive_starts(keys: list[str]) -> dict[str, int]:
    text = "\n" + "\n".join(keys)
    # Keys come sorted, so most batches lie in one section as a whole.
    (start,) = _DECISIVE_START.findall(keys[0])
    if section_of(start + "page") != TOP_LEVEL and section_of(start + "a/b") == section_of(start + "page"):
        line = "\n" + start
        if text.count(line) == len(keys) and not re.search(re.escape(line) + r"(?:[/?\n]|$)", text):
            return {start: len(keys)}
    return Counter(_DECISIVE_START.findall(text))


@dataclass
class PageWrites:
    """The new state of every page that is listed afterwards and differs. Leaving pages are not here."""

    new: Spool[PageRow] = field(default_factory=Spool)
    rewritten: Spool[PageRow] = field(default_factory=Spool)
    unshared: Spool[int] = field(default_factory=Spool)  # pages whose stored shared listings are void
    shared: Spool[SharedRow] = field(default_factory=Spool)


@dataclass
class RawDiff:
    missing: Spool[Change] = field(default_factory=Spool)  # removed or expired, unless they moved or are held
    new: Spool[Change] = field(default_factory=Spool)  # added or restored, unless they moved
    # Modified, or lastmod unless a build made it. Each comes with the files that give its date.
    edited: Spool[tuple[Change, tuple[int, ...]]] = field(default_factory=Spool)
    redated: SortedSpool[Redate] = field(default_factory=SortedSpool)  # as `edited`, for the plain case
    silent: Spool[Change] = field(default_factory=Spool)
    restamps: Restamps = field(default_factory=Restamps)
    writes: PageWrites = field(default_factory=PageWrites)
    tallies: Tallies = field(default_factory=Tallies)  # of the pages that came
    relisted: Spool[int] = field(default_factory=Spool)
    newly_dated: Counter[int] = field(default_factory=Counter)  # by file: pages that came with a lastmod
    missing_from: set[int] = field(default_factory=set)  # files
    unknown: int = 0  # pages that only failed files list
    ids_used: int = 0

    @property
    def needs_second_read(self) -> bool:
        """News that expires is no loss, and is too frequent to download the whole site again for."""
        return any(page.kind is Kind.REMOVED for page in self.missing)

    def add(self, change: Change, dated_by: tuple[int, ...] = ()) -> None:
        """`dated_by` are the files that give an edited page its date, if a build may have made that."""
        if isinstance(change.kind, Silent):
            self.silent.append(change)
        elif change.old_url is None:
            self.new.append(change)
        elif change.kind in (Kind.REMOVED, Kind.EXPIRED):
            self.missing.append(change)
        else:
            self.edited.append((change, dated_by))
            if dated_by and not same_date(change.old_lastmod, change.new_lastmod):
                self.restamps.count_page(dated_by, change.new_lastmod)


Listings = dict[int, Entry]  # what each file says about one page, by the file's number

_key = itemgetter(0)
_page_filter = cache(Scope.page_filter)


def examine(stage: Stage, statuses: Mapping[int, FileStatus], snapshot: Snapshot, first_id: int) -> RawDiff:
    """Pages that were never stored get ids from `first_id` on."""
    examiner = _Examiner(stage, statuses, snapshot, first_id)
    redates = stage.settle_redates({file: status.versions for file, status in statuses.items()})
    examiner.found.redated = redates.by_id
    examiner.found.restamps.update(redates.stamps)
    for batch in stage.batches():
        examiner.take(batch)
    return examiner.found


class _Examiner:
    def __init__(
        self, stage: Stage, statuses: Mapping[int, FileStatus], snapshot: Snapshot, first_id: int
    ) -> None:
        self._file_of = stage.file_of
        self._scope = stage.scope
        self._statuses = statuses
        self._snapshot = snapshot
        self._first_id = first_id
        self._failed = {file for file, status in statuses.items() if status.keeps_pages}
        self._rolling = {file for file, status in statuses.items() if status.record.is_rolling}
        self._counted = {version for status in statuses.values() for version in status.versions}
        # Versions whose word alone removes a page, with their files.
        self._decisive = {
            status.versions[0]: file
            for file, status in statuses.items()
            if len(status.versions) == 1
            and not (status.keeps_pages or status.leaves_silently or status.record.is_rolling)
            and not _page_filter(stage.scope)
        }
        self.found = RawDiff(unknown=snapshot.count_only_in(self._failed) if self._failed else 0)

    def take(self, batch: list[Difference]) -> None:
        """Brand-new pages and plain removals come by the million, so they skip the general case."""
        if not self._counted.issuperset(map(itemgetter(4), batch)):
            batch = [difference for difference in batch if difference[4] in self._counted]
        keys = [*map(_key, batch)]
        stored = {row[0]: row for row in self._snapshot.find(keys)}
        repeated = set() if len(set(keys)) == len(keys) else {k for k, n in Counter(keys).items() if n > 1}
        if not stored and not repeated:
            self._take_brand_new(batch)
            return
        self._take_brand_new([d for d in batch if d[0] not in stored and d[0] not in repeated])
        known = [d for d in batch if d[0] in stored or d[0] in repeated]
        if not repeated and all(not d[1] and stored[d[0]][5] == self._decisive.get(d[4], -1) for d in known):
            self._take_removed([stored[difference[0]] for difference in known])
        else:
            self._take_general(known, stored)

    def _take_removed(self, rows: list[StoredRow]) -> None:
        kind, found = Kind.REMOVED, self.found
        found.missing.extend(
            Change(kind, key, page, file or 0, url, lastmod, details)
            for key, page, url, lastmod, details, file, _, _ in rows
        )
        found.missing_from.update(map(itemgetter(5), rows))

    def _take_brand_new(self, differences: list[Difference]) -> None:
        file_of, rolling, found = self._file_of, self._rolling, self.found
        first_id = self._take_ids(len(differences))
        rows: list[PageRow] = [
            (page, key, "" if url == key else url, lastmod, details, file, file not in rolling)
            for page, (key, url, lastmod, details, version) in enumerate(differences, first_id)
            if url
            for file in [file_of[version]]
        ]
        found.writes.new.extend(rows)
        found.tallies.add(map(itemgetter(1), rows))
        files = Counter(map(itemgetter(5), rows))
        found.unknown += sum(pages for file, pages in files.items() if file in self._failed)
        if all(self._statuses[file].joins_silently for file in files):
            found.newly_dated.update(files if all(map(itemgetter(3), rows)) else (r[5] for r in rows if r[3]))
            return
        for page, key, written, lastmod, details, file, _ in rows:
            found.newly_dated[file] += bool(lastmod)
            if not self._joins_silently(key, file):
                url = written or key
                found.new.append(Change(Kind.ADDED, key, page, file, None, None, None, url, lastmod, details))

    def _take_general(self, differences: list[Difference], stored: dict[str, StoredRow]) -> None:
        pages = {key: StoredPage(*stored[key]) for key in map(_key, differences) if key in stored}
        listings = self._stored_listings(list(pages.values()))
        came = []
        for key, group in groupby(differences, _key):
            page = pages.get(key)
            before = listings[page.id] if page else {}
            after = self._after(before, list(group))
            self.found.unknown += self._is_unknown(after) - self._is_unknown(before)
            if after != before:
                self._take_page(key, page, before, after)
            if after and not before:
                came.append(key)
        self.found.tallies.add(came)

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

    def _take_page(self, key: str, page: StoredPage | None, before: Listings, after: Listings) -> None:
        found, page_id = self.found, page.id if page else self._take_ids(1)
        entry, file = self._write(key, page_id, page, after) if after else (None, self._main_file(before))
        expires = not (page and page.ordinary) and self._rolling.issuperset(before)
        change = change_between(key, page_id, file, page.entry if page and before else None, entry, expires)
        if change is None:
            return
        dated_by: tuple[int, ...] = ()
        if not before:
            found.newly_dated.update(number for number, listing in after.items() if listing.lastmod)
            if page:
                found.relisted.append(page_id)
            if any(self._joins_silently(key, number) for number in after):
                if not page:
                    return  # its row tells when it was first listed
                change = change._replace(kind=Silent.JOINED)
            elif page and page.dropped:
                change = change._replace(kind=Kind.RESTORED)
        elif not after:
            if self._leaves_silently(key, before):
                change = change._replace(kind=Silent.LEFT, file=min(before))
            else:
                found.missing_from.update(before)
        elif self._only_source_file_changed(before, after):
            change = change._replace(kind=Silent.RESPELLED)
        else:
            sources = after.keys() - self._rolling or after
            dated_by = tuple(number for number in sources if after[number].lastmod == change.new_lastmod)
        found.add(change, dated_by)

    def _leaves_silently(self, key: str, before: Listings) -> bool:
        counts = _page_filter(self._scope)
        # A file that is no longer read may well list the page still.
        return any(self._statuses[file].leaves_silently for file in before) or bool(
            counts and not counts(key)
        )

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
        (writes.rewritten if page else writes.new).append(row)
        if page and page.file == SEVERAL_FILES:
            writes.unshared.append(page_id)
        if file == SEVERAL_FILES:
            writes.shared.extend((page_id, number, *listing) for number, listing in after.items())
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
        if status.joins_silently:
            return True
        return any((counts := _page_filter(scope)) and not counts(key) for scope in status.earlier_scopes)
