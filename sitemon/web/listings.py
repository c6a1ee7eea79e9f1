"""The changes that a request asks for. One check's come straight from the store; the rest take work."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote

from sitemon.compare.changeset import ChangeSet
from sitemon.compare.net import net_changes
from sitemon.compare.selection import Selection
from sitemon.model.address import TOP_LEVEL
from sitemon.model.change import Change, Kind
from sitemon.model.page import Redate, Story
from sitemon.model.result import NoChanges, Result, Summary
from sitemon.progress import Progress
from sitemon.report.data import all_changes
from sitemon.store import changes, checks, slices
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite
from sitemon.web.jobs import Job, Jobs
from sitemon.web.shelf import Shelf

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
        return self.last - self.first > 1


@dataclass(frozen=True)
class Listing:
    result: Result
    slice: Callable[[Kind, int, int], list[Change]]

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


class Listings:
    """Stored checks never change, so what was worked out for them stays true."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._jobs = Jobs[Listing](at_once=3, kept=16, patience=_PATIENCE_SECONDS)

    def find(self, site: StoredSite, query: Query) -> Listing | Job[Listing]:
        """For a program or a download, which would rather wait a little than ask again."""
        whole = self.whole(site, query, _PROGRAM_WAIT_SECONDS)
        return whole if isinstance(whole, Job) else self.narrowed(site, query, whole, _PROGRAM_WAIT_SECONDS)

    def whole(self, site: StoredSite, query: Query, seconds: float) -> Listing | Job[Listing]:
        """Without the query's filters. The job instead, if it takes longer than `seconds`."""
        if query.is_span:
            work = partial(_net, self._db, site, query.first, query.last)
            return self._jobs.result((site.id, query.first, query.last), work, seconds)
        result = checks.load_result(self._db, site, query.last)
        if query.first == query.last:
            result = replace(result, summary=Summary(), changes=NoChanges(), since=None)
        return Listing(result, partial(slices.of_kind, self._db, site, query.last))

    def narrowed(
        self, site: StoredSite, query: Query, whole: Listing, seconds: float
    ) -> Listing | Job[Listing]:
        if not query.section and not query.text:
            return whole
        return self._jobs.result((site.id, query), partial(_narrow, whole.result, query), seconds)


def _net(db: Database, site: StoredSite, first: int, last: int, progress: Progress) -> Listing:
    def blocks() -> Iterator[tuple[list[Story], list[Redate]]]:
        done = 0
        for stories, redates in changes.stories(db, site, first, last):
            done += len(stories) + len(redates)
            progress("comparing pages", done)
            yield stories, redates
        progress("pairing moved pages")

    since = checks.recent_checks(db, site, first, 1)[0]
    result = replace(checks.load_result(db, site, last), baseline=False, since=since)
    return _shelved(result, net_changes(blocks()), progress)


def _narrow(result: Result, query: Query, progress: Progress) -> Listing:
    chosen, total = ChangeSet(), sum(result.summary.counts.values())
    selection, words = Selection(sections=(query.section,)), query.text.casefold().split()
    for done, change in enumerate(all_changes(result)):
        if done % _REPORT_EVERY == 0:
            progress("searching changes", done, total)
        if words and not _mentions(change, words):
            continue
        if not query.section or (_may_be_in(query.section, change) and selection.has_change(change)):
            chosen.add(change)
    return _shelved(result, chosen, progress)


def _may_be_in(section: str, change: Change) -> bool:
    """Far quicker than the exact test, and rules out most."""
    return section == TOP_LEVEL or section in change.key or change.to is not None


def _mentions(change: Change, words: list[str]) -> bool:
    text = " ".join(filter(None, (change.url, change.to, change.title, change.verdict)))
    text = (f"{text} {unquote(text)}" if "%" in text else text).casefold()
    return all(word in text for word in words)


def _shelved(result: Result, found: ChangeSet, progress: Progress) -> Listing:
    summary = found.summary()
    shelf = Shelf(found, sum(summary.counts.values()), progress)
    return Listing(replace(result, summary=summary, changes=shelf), shelf.slice)
