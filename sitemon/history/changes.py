"""One site's changes as lists that can be read from any position. A check's stored ones take no work."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count

from sitemon.config.settings import EDITED
from sitemon.core.progress import Progress, no_progress
from sitemon.core.spool import batched
from sitemon.diff.changes import ChangeSet
from sitemon.diff.selection import Selection, filtered
from sitemon.diff.tallies import Tallies
from sitemon.history import past
from sitemon.model.change import Change, Changes, Kind, Silent
from sitemon.model.result import Check, Result, Summary
from sitemon.model.text import word_finder
from sitemon.model.visit import PageChange
from sitemon.report.known_now import as_known_now
from sitemon.report.roles import role_of
from sitemon.store import browse, changes, checks, tallies
from sitemon.store.database import Database
from sitemon.store.edits import StoredPageChanges
from sitemon.store.later_visits import LaterVisits
from sitemon.store.sites import StoredSite

_REPORT_EVERY = 2_000
# (the stored rows, the count that says how many there are, the sign). Config edits are no growth.
_GROWTH: tuple[tuple[Kind | Silent, Kind, int], ...] = (
    (Kind.ADDED, Kind.ADDED, 1),
    (Kind.RESTORED, Kind.RESTORED, 1),
    (Silent.ARRIVED, Kind.MOVED, 1),
    (Kind.MOVED, Kind.MOVED, -1),
    (Kind.REMOVED, Kind.REMOVED, -1),
    (Kind.EXPIRED, Kind.EXPIRED, -1),
)
_OF_LISTING = {kind for _, kind, _ in _GROWTH}


@dataclass(frozen=True)
class Query:
    first: int
    last: int
    section: str = ""
    text: str = ""
    shows_all: bool = False  # every check's changes, in place of the net ones
    until_now: bool = False  # with the edits that rechecks have found after check `last`
    for_people: bool = False  # with what is known of each page now, in place of its first verdict
    pruned_from: int = field(default=0, compare=False)  # what was asked for as `first`, if that is deleted

    @property
    def is_span(self) -> bool:
        return self.last - self.first != 1 or self.until_now


class DatedChange(Change):
    check: int


def check_of(change: Change) -> int | None:
    """Known only in a list of everything that happened."""
    return change.check if isinstance(change, DatedChange) else None


@dataclass(frozen=True)
class _Chosen:
    of_kind: Callable[[Kind], Iterator[Change]]


@dataclass(frozen=True)
class ChangeList:
    result: Result
    slice: Callable[[Kind, int, int], list[Change]]
    version: Hashable = None  # of the store, when the list was read
    unreported: tuple[int, int] = (0, 0)  # the pages that joined, and that left, without a change

    def count(self, kinds: Iterable[Kind]) -> int:
        return sum(map(self.result.summary.count, kinds))

    def rows(self, kinds: Iterable[Kind], start: int, count: int) -> list[Change]:
        """A stretch of the list that these kinds make, one after another."""
        found: list[Change] = []
        for kind in kinds:
            size = self.result.summary.count(kind)
            if start < size and len(found) < count:
                found += self.slice(kind, start, min(size, start + count - len(found)))
            start = max(0, start - size)
        return found


class SiteChanges:
    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site

    def of_check(self, number: int) -> ChangeList:
        return self.of_result(checks.load_result(self._db, self._site, number))

    def of_result(self, result: Result) -> ChangeList:
        return ChangeList(result, partial(changes.of_kind, self._db, self._site, result.check or 0))

    def whole(self, query: Query, progress: Progress) -> ChangeList:
        """Without the query's filters. This goes through every change."""
        db, site = self._db, self._site
        if query.shows_all:
            return _everything(db, site, query, progress)
        if query.is_span:
            result = past.diff(db, site, query.first, query.last, progress, until_now=query.until_now)
        else:
            result = checks.load_result(db, site, query.last)
        if query.for_people:
            progress("looking up later visits")
            result = as_known_now(result)
        cached = CachedChanges(result.changes, sum(result.summary.counts.values()), progress)
        return ChangeList(replace(result, changes=cached), cached.slice)

    def narrowed(self, whole: ChangeList, query: Query, progress: Progress) -> ChangeList:
        return _narrow(whole.result, query, tallies.sections_folder(self._db, self._site), progress)

    def checks_of(self, found: Sequence[Change], span: Query) -> list[Check | None]:
        """For each of a span's changes, the check in which it happened. A net edit may have several."""
        db, site = self._db, self._site
        came_or_went = [change.page for change in found if change.kind in _OF_LISTING]
        latest = browse.last_changes(db, came_or_went, [rows for rows, _, _ in _GROWTH], span.last)
        numbers = [check_of(change) or latest.get(change.page, 0) for change in found]
        by_number = {check.number: check for check in browse.checks_numbered(db, site, numbers)}
        return [*map(by_number.get, numbers)]

    def checks_since(self, first: int) -> list[Check]:
        """The later ones with changes or edits, oldest first."""
        return browse.changed_checks(self._db, self._site, first, self._site.last_check)

    def growth(self, check: Check, folder: str | None) -> dict[str, int]:
        """By section. A check's summary names neither where its moves went nor its small sections."""
        counted = Tallies(folder)
        for rows, kind, sign in _GROWTH:
            if number := check.counts.get(kind):
                for keys in changes.keys(self._db, self._site, check.number, rows, number):
                    counted.add(keys, sign)
        return {section: change for section, change in counted.sections.items() if change}


def _everything(db: Database, site: StoredSite, span: Query, progress: Progress) -> ChangeList:
    """The newest first. A page is listed once for each check in which it changed."""
    changed = browse.changed_checks(db, site, span.first, span.last)[::-1]

    def of_kind(kind: Kind) -> Iterator[Change]:
        for check in (check for check in changed if kind in check.counts):
            for change in changes.StoredChanges(db, site, check.number).of_kind(kind):
                dated = DatedChange(*change)
                dated.check = check.number
                yield dated

    cached = CachedChanges(_Chosen(of_kind), sum(sum(check.counts.values()) for check in changed), progress)
    result = checks.with_edits(db, site, checks.load_result(db, site, span.last), span.first)
    # What a recheck saw is stored under the check after it.
    edited = browse.edited_checks(db, site, span.first, span.last + span.until_now)
    edits = tuple(
        edit
        for number in edited
        for edit in StoredPageChanges(
            db, site, number - 1, min(number, span.last), with_rechecks=True, until_now=number > span.last
        )
    )
    result = replace(
        result,
        changes=cached,
        # People read this list as a record, in which each change has the verdict of its time.
        later_visits={} if span.for_people else LaterVisits(db, site, span.first, span.last),
        summary=_summary(cached, tallies.sections_folder(db, site)),
        since=checks.recent_checks(db, site, span.first, 1)[0],
        baseline=False,
        alerts=(),
        unusual=(),
        page_changes=edits,
        visits=replace(result.visits, edited=sum(bool(edit.fields) for edit in edits)),
    )
    return ChangeList(result, cached.slice)


def _narrow(result: Result, query: Query, folder: str | None, progress: Progress) -> ChangeList:
    done, total = count(), sum(result.summary.counts.values())
    selection, has_words = Selection(sections=(query.section,), folder=folder), word_finder(query.text)
    words = role_of(result).kinds
    later = dict(result.later_visits) if query.text and not query.shows_all else {}

    def matches(change: Change) -> bool:
        if (number := next(done)) % _REPORT_EVERY == 0:
            progress("searching changes", number, total)
        if query.text:
            now = change.as_seen(later.get(change.page))
            status = f"{now.hops or ''} {now.status or ''}"
            kind = f"{change.kind} {words[Kind(change.kind)].title}"
            if not has_words((change.url, change.to, now.title, now.verdict, now.problem, status, kind)):
                return False
        return not query.section or (_may_be_in(query.section, change) and selection.has_change(change))

    def has_edit(edit: PageChange) -> bool:
        in_section = selection.has_edit(edit) if query.section else bool(edit.fields)
        return in_section and has_words((edit.url, EDITED, *edit.fields, *chain(*edit.fields.values())))

    chosen = CachedChanges(
        _Chosen(lambda kind: filter(matches, result.changes.of_kind(kind))), 0, no_progress
    )
    return ChangeList(filtered(result, chosen, _summary(chosen, folder), has_edit), chosen.slice)


def _may_be_in(section: str, change: Change) -> bool:
    """Far quicker than the exact test, and rules out most."""
    own_folder = section[section.rfind("/") :]  # a language or date may stand before it
    return own_folder in change.key or change.to is not None


def _summary(found: Changes, folder: str | None) -> Summary:
    counted = ChangeSet(folder)
    for kind in Kind:
        counted.add_all(Change(*change) for change in found.of_kind(kind))
    return counted.summary()


_BLOCK = 500


class CachedChanges:
    """Unlike a Spool, it can be read from any position and by several threads."""

    def __init__(self, changes: Changes, total: int, progress: Progress) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=1_000_000)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets: dict[Kind, list[int]] = {kind: [] for kind in Kind}
        done = 0
        for kind in Kind:
            for block in batched(changes.of_kind(kind), _BLOCK):
                self._offsets[kind].append(self._file.tell())
                pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
                done += len(block)
                progress("listing changes", done, total)

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        for offset in self._offsets[kind]:
            yield from self._block(offset)

    def slice(self, kind: Kind, start: int, stop: int) -> list[Change]:
        offsets = self._offsets[kind][start // _BLOCK : (stop - 1) // _BLOCK + 1]
        found = [change for offset in offsets for change in self._block(offset)]
        return found[start % _BLOCK :][: stop - start]

    def _block(self, offset: int) -> list[Change]:
        with self._lock:
            self._file.seek(offset)
            block: list[Change] = pickle.load(self._file)
        return block
