"""The changes that a request asks for. One check's come straight from the store; the rest take work."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from sitemon import history
from sitemon.diff.changes import ChangeSet
from sitemon.diff.selection import Selection, filtered
from sitemon.model.address import TOP_LEVEL
from sitemon.model.change import Change, Changes, Kind
from sitemon.model.observation import PageChange
from sitemon.model.result import Result
from sitemon.progress import Progress
from sitemon.report.data import all_changes
from sitemon.spool import batched
from sitemon.store import browse, changes, checks
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite
from sitemon.web.jobs import Job, Jobs

_PATIENCE_SECONDS = 60
_PROGRAM_WAIT_SECONDS = 2
_REPORT_EVERY = 2_000


@dataclass(frozen=True)
class Query:
    first: int
    last: int
    section: str = ""
    text: str = ""

    @property
    def is_span(self) -> bool:
        return self.last - self.first != 1


@dataclass(frozen=True)
class ChangeList:
    result: Result
    slice: Callable[[Kind, int, int], list[Change]]
    version: Hashable = None  # of the store, when the list was read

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


class ChangeLists:
    """What was worked out is kept until the site is next checked or visited: visits amend stored checks."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._jobs = Jobs[ChangeList](at_once=3, kept=16, patience=_PATIENCE_SECONDS)

    def find(self, site: StoredSite, query: Query) -> ChangeList | Job[ChangeList]:
        """For a program or a download, which would rather wait a little than ask again."""
        whole = self.whole(site, query, _PROGRAM_WAIT_SECONDS)
        return whole if isinstance(whole, Job) else self.narrowed(site, query, whole, _PROGRAM_WAIT_SECONDS)

    def whole(self, site: StoredSite, query: Query, seconds: float) -> ChangeList | Job[ChangeList]:
        """Without the query's filters. The job instead, if it takes longer than `seconds`."""
        version = browse.version(self._db, site)
        if query.is_span:
            work = partial(_span, self._db, site, query.first, query.last, version)
            return self._jobs.result((site.id, query.first, query.last), work, seconds, version)
        result = checks.load_result(self._db, site, query.last)
        return ChangeList(result, partial(changes.of_kind, self._db, site, query.last), version)

    def narrowed(
        self, site: StoredSite, query: Query, whole: ChangeList, seconds: float
    ) -> ChangeList | Job[ChangeList]:
        if not query.section and not query.text:
            return whole
        return self._jobs.result(
            (site.id, query), partial(_narrow, whole.result, query), seconds, whole.version
        )


def _span(
    db: Database, site: StoredSite, first: int, last: int, version: Hashable, progress: Progress
) -> ChangeList:
    return replace(_cached(history.diff(db, site, first, last, progress), progress), version=version)


def _narrow(result: Result, query: Query, progress: Progress) -> ChangeList:
    chosen, total = ChangeSet(), sum(result.summary.counts.values())
    selection, has_words = Selection(sections=(query.section,)), browse.word_finder(query.text)
    for done, change in enumerate(all_changes(result)):
        if done % _REPORT_EVERY == 0:
            progress("searching changes", done, total)
        if query.text and not has_words(
            (change.url, change.to, change.title, change.verdict, change.problem)
        ):
            continue
        if not query.section or (_may_be_in(query.section, change) and selection.has_change(change)):
            chosen.add(change)

    def has_edit(edit: PageChange) -> bool:
        in_section = selection.has_edit(edit) if query.section else bool(edit.fields)
        return in_section and has_words((edit.url, *chain(*edit.fields.values())))

    return _cached(filtered(result, chosen, chosen.summary(), has_edit), progress)


def _may_be_in(section: str, change: Change) -> bool:
    """Far quicker than the exact test, and rules out most."""
    return section == TOP_LEVEL or section in change.key or change.to is not None


def _cached(result: Result, progress: Progress) -> ChangeList:
    cached = CachedChanges(result.changes, sum(result.summary.counts.values()), progress)
    return ChangeList(replace(result, changes=cached), cached.slice)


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
