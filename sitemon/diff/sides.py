"""The changes between two whole lists of pages, neither of which is stored."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from sitemon.core.spool import SortedSpool
from sitemon.diff.changes import ChangeSet, add_edits
from sitemon.diff.edits import change_between, kind_of_edit
from sitemon.diff.moves import REDIRECTED, Pairing
from sitemon.diff.raw import ChangeSpool, RawDiff
from sitemon.model.address import origin_of, page_key, path_of
from sitemon.model.change import Kind, Silent
from sitemon.model.entry import Entry, Listing, merge
from sitemon.model.valid import valid_entry

_Row = tuple[str, str, str | None, str | None, int]  # a Listing and its file


class Sides:
    def __init__(self, ignore_host: bool, folder: str | None = None) -> None:
        self.folder = folder  # below which the sections lie
        self._ignore_host = ignore_host
        self._rows: SortedSpool[_Row] = SortedSpool()
        self._files = 0
        self._new_files: set[int] = set()
        self._rolling: set[int] = set()
        self._dated: Counter[int] = Counter()
        self.pages = 0  # on the new side
        self.unknown = 0

    def add(self, listings: Iterable[Listing], is_new: bool, is_rolling: bool) -> None:
        self._files += 1
        if is_new:
            self._new_files.add(self._files)
        if is_rolling:
            self._rolling.add(self._files)
        self._rows.extend(
            (self.key_of(key), url, lastmod, details, self._files) for key, url, lastmod, details in listings
        )

    def key_of(self, key: str) -> str:
        """What a page is compared by."""
        return "http://any" + path_of(key) if self._ignore_host else key

    def listed_now(self, keys: Collection[str]) -> set[str]:
        return (
            {row[0] for row in self._rows if row[0] in keys and row[4] in self._new_files} if keys else set()
        )

    def urls(self) -> Iterator[str]:
        return map(itemgetter(1), self._rows)

    def changes(
        self, old_is_whole: bool, new_is_whole: bool, redirect_of: Callable[[str], str | None] | None = None
    ) -> ChangeSet:
        """A side that was not read whole proves no absence. `redirect_of` turns a URL into a key."""
        found, changes = RawDiff(), ChangeSet(self.folder)
        for key, group in groupby(self._rows, itemgetter(0)):
            sides: tuple[list[_Row], list[_Row]] = ([], [])
            for row in group:
                sides[row[4] in self._new_files].append(row)
            self._compare(key, *sides, found)
        pairing = Pairing(found.missing, found.new).by_rules()
        if redirect_of:
            pairing.by_target(
                lambda page: (self.key_of(to), REDIRECTED) if (to := redirect_of(page.url)) else None
            )
        if not old_is_whole:
            pairing.new = ChangeSpool()
        if not new_is_whole:
            self.unknown, pairing.missing = len(pairing.missing), ChangeSpool()
        changes.add_paired(pairing)
        add_edits(changes, found, self._dated)
        return changes

    def _compare(self, key: str, old: list[_Row], new: list[_Row], found: RawDiff) -> None:
        before, after = self._entry(old), self._entry(new)
        self.pages += bool(new)
        if before and after:
            for row in new:
                self._dated[row[4]] += bool(row[2])
            if self._ignore_host and before.details and before != after:
                # Its images and translations are on the other host too.
                hosts = (origin_of(page_key(entry.url) or key) for entry in (before, after))
                before = before._replace(details=before.details.replace(next(hosts), next(hosts)))
        expires = not new and all(row[4] in self._rolling for row in old)
        change = change_between(key, 0, new[0][4] if new else 0, before, after, expires)
        if change and not (before and after and _is_only_mended(before, after, change.kind)):
            found.add(change, tuple(row[4] for row in self._sources(new) if row[2] == change.new_lastmod))

    def _entry(self, rows: list[_Row]) -> Entry | None:
        if len(rows) <= 1:
            return Entry(*rows[0][1:4]) if rows else None
        return merge(Entry(*row[1:4]) for row in self._sources(rows))

    def _sources(self, rows: list[_Row]) -> list[_Row]:
        return [row for row in rows if row[4] not in self._rolling] or rows


def _is_only_mended(one: Entry, other: Entry, edit: Kind | Silent) -> bool:
    """Whether the entries differ only in invalid values, which `urls --format xml` fixes or leaves out."""
    if edit is Kind.LASTMOD and one.lastmod and other.lastmod:
        return False  # a fixed date means the same, and a build may redate a million pages
    return not isinstance(kind_of_edit(valid_entry(one), valid_entry(other)), Kind)
