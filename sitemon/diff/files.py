"""Whether each file was read, and which pages its failure leaves unknown."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sitemon.diff.sessions import fail_varying_files
from sitemon.diff.staging import STORED, Stage
from sitemon.model.address import as_key
from sitemon.model.file import Failure, FileKind, FileOutcome, FileState
from sitemon.model.memory import Content, FileRead, FileRecord, Place, Scope

_BUILD_MARK = re.compile(r"[0-9a-f]{8,}|\d{4,}")  # a hash or a time, unlike the number of a shard
_NUMBER = re.compile(r"\d+")
_ORDINARY_GAP = timedelta(days=1)  # between checks, however short `give_up_after` is


class SimilarNames:
    """Finds the key of the file that is most like another. Of equally like ones, the first counts."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._by_pattern: dict[tuple[str, str], str] = {}
        self._by_index: dict[tuple[str, str | None], str] = {}
        for place in places:
            self._by_index.setdefault((place.source, place.parent), place.key)
            for pattern in _patterns(place):
                self._by_pattern.setdefault(pattern, place.key)

    def similar_name(self, place: Place) -> str | None:
        return next(filter(None, map(self._by_pattern.get, _patterns(place))), None)

    def similar_name_or_sibling(self, place: Place) -> str | None:
        return self.similar_name(place) or self._by_index.get((place.source, place.parent))


def _patterns(place: Place) -> list[tuple[str, str]]:
    """The closer one first."""
    path, mark, query = _BUILD_MARK.sub("#", place.key).partition("?")
    close = path + mark + _NUMBER.sub("#", query)
    return [(place.source, close), (place.source, _NUMBER.sub("#", close))]


Reading = Mapping[str, FileRead]  # one pass over a site's files, by key, each index before its children

_NO_SUCCESSOR = ""  # as `replaced_by`: the file is dropped, and no later one can take its place


@dataclass(frozen=True)
class FileStatus:
    record: FileRecord  # as it is to be stored
    versions: tuple[int, ...]  # a page stays if any of these lists it; the last that does gives its values
    outcome: FileOutcome | None = None  # None if nothing leads to the file any more
    before: FileRecord | None = None
    predecessor: FileRecord | None = None  # a new file's record under its last name
    keeps_pages: bool = False  # it failed, and its pages are unknown
    joins_silently: bool = False
    leaves_silently: bool = False
    earlier_scopes: tuple[Scope, ...] = ()  # a page that one of these left out is not new to the site

    @property
    def holds_back(self) -> bool:
        return self.outcome is not None and self.outcome.holds_back


@dataclass(frozen=True)
class CheckContext:
    now: datetime
    give_up_after: timedelta
    sources: Collection[str]  # the URLs in the config
    has_baseline: bool


def classify_files(
    stored: Mapping[str, FileRecord], readings: Sequence[Reading], stage: Stage, given: CheckContext
) -> dict[int, FileStatus]:
    """Every file that is stored or was met, by number."""
    return _Classifier(stored, fail_varying_files(readings, stage), stage, given).statuses()


def known_contents(stored: Mapping[str, FileRecord], scope: Scope | None) -> dict[str, Content]:
    """The files that need no parsing if their bytes are the same."""
    known = {key: r.content for key, r in stored.items() if r.content and r.scopes == (scope,)}
    # A stale file never changes, so one whose dates were not noted must be parsed once more.
    return {
        key: content for key, content in known.items() if content.recent_days is not None or not content.dated
    }


def agree(first: Reading, second: Reading) -> bool:
    def digests(reading: Reading) -> dict[str, object]:
        return {key: read.content.digest if read.content else read.failure for key, read in reading.items()}

    return digests(first) == digests(second)


class _Classifier:
    def __init__(
        self,
        stored: Mapping[str, FileRecord],
        readings: Sequence[Reading],
        stage: Stage,
        given: CheckContext,
    ) -> None:
        self._stored = stored
        self._stage = stage
        self._given = given
        self._readings = [self._with_untried(reading) for reading in readings]
        self._statuses: dict[str, FileStatus] = {}
        self._failures_dropped: Counter[str | None] = Counter()  # by the index that no longer lists them
        for key, record in stored.items():
            if record.failures and not record.joining and key not in self._readings[-1]:
                parent = record.place.parent
                self._failures_dropped[parent] = max(self._failures_dropped[parent], record.failures)
        self._unmet = [r for key, r in stored.items() if not any(key in met for met in self._readings)]
        gone = [record for record in self._unmet if record.replaced_by is None]
        # Where the name leaves doubt, a new file inherits the record that makes it hold back the most.
        gone.sort(key=lambda r: (_may_be_rolling(r), r.joining, bool(r.failures), self._failing_for(r)))
        self._gone = SimilarNames(record.place for record in gone)
        kinds = [(record, record.content.kind) for record in stored.values() if record.content]
        self._settled_sources = {record.place.source for record, kind in kinds if kind is not FileKind.ROBOTS}
        # robots.txt stands in as the parent of a new root.
        self._scopes_of_roots = next((record.scopes for record, kind in kinds if kind is FileKind.ROBOTS), ())

    def statuses(self) -> dict[int, FileStatus]:
        for reading in self._readings:
            for key, read in reading.items():
                if key not in self._statuses:
                    self._statuses[key] = self._met(read.place)
        new = [s for s in self._statuses.values() if self._unmet and not s.before and not s.joins_silently]
        successors = SimilarNames(s.record.place for s in sorted(new, key=lambda s: not s.keeps_pages))
        dropped = [self._dropped(record, successors) for record in self._unmet]
        return {status.record.number: status for status in (*self._statuses.values(), *dropped)}

    def _with_untried(self, reading: Reading) -> Reading:
        """A failed index fails everything that was last seen under it."""
        complete = dict(reading)
        failed = deque(read for read in reading.values() if read.failure)
        if not failed:
            return complete
        listed_by = self._children()
        if not any(read.content and read.content.kind is not FileKind.ROBOTS for read in reading.values()):
            # A mistyped `url` must not cost the site its pages.
            orphans = [key for key, r in self._stored.items() if r.place.source not in self._given.sources]
            listed_by[failed[0].place.key] += orphans
        while failed:
            above = failed.popleft()
            for key in listed_by[above.place.key]:
                if key in self._stored and key not in complete and not self._stage.scope.skips_file(key):
                    place = self._stored[key].place
                    complete[key] = FileRead(place, None, above.failure, above.under or above.place.url)
                    failed.append(complete[key])
        return complete

    def _children(self) -> defaultdict[str, list[str]]:
        children = defaultdict(list)
        for key, record in self._stored.items():
            if record.place.parent:
                children[record.place.parent].append(key)
            if record.content:
                children[key] += [as_key(url) for url in record.content.children]
        return children

    def _met(self, place: Place) -> FileStatus:
        before = self._stored.get(place.key)
        reads = [reading[place.key] for reading in self._readings if place.key in reading]
        contents = [read.content for read in reads if read.content]
        versions = tuple(dict.fromkeys(self._stage.version_of(place.key, content) for content in contents))
        joins = before.joining if before else self._is_let_in_by_config(place)
        predecessor = None if before else self._stored.get(self._gone.similar_name(place) or "")
        joins = joins or not self._given.has_baseline or bool(predecessor and predecessor.joining)
        record = before or FileRecord(self._stage.number_of(place.key), place)
        record = replace(record, place=place, replaced_by=None)
        if contents:
            was_news = bool(record.content and record.content.is_news)
            content = replace(contents[-1], is_news=was_news or any(c.is_news for c in contents))
            record = replace(record, content=content)
        status = FileStatus(record, versions, None, before, predecessor, joins_silently=joins)
        scopes = self._earlier_scopes(place) + (
            self._earlier_scopes(predecessor.place) if predecessor else ()
        )
        status = replace(status, earlier_scopes=tuple(dict.fromkeys(scopes)))
        if failed := next((read for read in reads if read.failure), None):
            return self._failed(status, failed)
        return self._healthy(status)

    def _healthy(self, status: FileStatus) -> FileStatus:
        record = FileRecord(
            status.record.number, status.record.place, status.record.content, (self._stage.scope,)
        )
        assert record.content is not None
        state = FileState.UNCHANGED if status.versions == (STORED,) else FileState.READ
        outcome = FileOutcome(record.place.url, state, record.content.pages, kind=record.content.kind)
        return replace(
            status, record=record if len(status.versions) == 1 else without_digest(record), outcome=outcome
        )

    def _failed(self, status: FileStatus, read: FileRead) -> FileStatus:
        assert read.failure is not None
        record, scope, key = status.record, self._stage.scope, read.place.key
        earlier = status.predecessor or record
        since = self._given.now - self._failing_for(earlier)
        given_up = self._given.now - since >= self._given.give_up_after
        keeps_pages = not (given_up and read.failure.is_gone)
        scopes = (*status.earlier_scopes, scope)
        if not keeps_pages:
            fallback = self._stage.emptied(key)
        else:
            fallback = STORED if scopes == (scope,) else self._stage.narrowed(key)
        versions = tuple(dict.fromkeys((fallback, *status.versions)))
        record = replace(
            record if versions == (STORED,) else without_digest(record),
            scopes=scopes,
            joining=status.joins_silently,
            # A failed index does not bring back the files that it had dropped.
            replaced_by=status.before.replaced_by if status.before and read.under and keeps_pages else None,
            failing_since=since,
            succeeds_rolling=not record.content and _may_be_rolling(earlier),
            failed_at=self._given.now,
            timed_out_at=self._given.now
            if read.failure.timed_out and not read.under
            else record.timed_out_at,
            after_long_gap=self._long_gap(earlier) > timedelta(0),
            failures=1 + (record.failures if status.before else self._inherited_failures(status)),
        )
        if record.content and not keeps_pages:
            record = replace(record, content=replace(record.content, pages=0, dated=0))
        outcome = FileOutcome(
            read.place.url,
            FileState.FAILED,
            pages=record.content.pages if record.content else 0,
            error=_cause(read.failure, read.under),
            kind=record.content.kind if record.content else None,
            failing_since=since,
            holds_back=not (given_up or record.joining or _may_be_rolling(record)),
            under=read.under,
        )
        return replace(status, record=record, versions=versions, outcome=outcome, keeps_pages=keeps_pages)

    def _failing_for(self, record: FileRecord) -> timedelta:
        """A long gap may be a jump of the clock, so it counts only if the one before was long too."""
        now, gap = self._given.now, self._long_gap(record)
        skipped = timedelta(0) if record.after_long_gap and gap > timedelta(0) else gap
        return max(now - (record.failing_since or now) - skipped, timedelta(0))

    def _long_gap(self, record: FileRecord) -> timedelta:
        """The time since the last failure, forwards or back, if that alone could give the file up."""
        gap = self._given.now - (record.failed_at or self._given.now)
        return gap if abs(gap) >= max(self._given.give_up_after, _ORDINARY_GAP) else timedelta(0)

    def _inherited_failures(self, status: FileStatus) -> int:
        """A shard that gets a new name with every build would otherwise never fail twice."""
        of_predecessor = status.predecessor.failures if status.predecessor else 0
        return max(of_predecessor, self._failures_dropped[status.record.place.parent])

    def _dropped(self, record: FileRecord, successors: SimilarNames) -> FileStatus:
        """While the file that took its place fails, its pages count as that file's."""
        last_successor = self._stored.get(record.replaced_by or "")
        by_config = any(map(self._is_left_out, filter(None, (record, last_successor))))
        place = (last_successor or self._topmost_dropped(record)).place
        successor = self._statuses.get(place.key) or self._statuses.get(
            successors.similar_name_or_sibling(place) or ""
        )
        may_have_successor = record.replaced_by != _NO_SUCCESSOR
        replaced_by = (
            successor.record.place.key
            if may_have_successor and successor and successor.keeps_pages
            else _NO_SUCCESSOR
        )
        versions = (self._stage.emptied(record.place.key),)
        after = replace(without_digest(record), replaced_by=replaced_by)
        return FileStatus(after, versions, before=record, leaves_silently=by_config)

    def _is_left_out(self, record: FileRecord) -> bool:
        return record.place.source not in self._given.sources or any(
            map(self._stage.scope.skips_file, self._lineage(record))
        )

    def _topmost_dropped(self, record: FileRecord) -> FileRecord:
        return self._stored[[key for key in self._lineage(record) if key not in self._statuses][-1]]

    def _lineage(self, record: FileRecord) -> list[str]:
        keys = [record.place.key]
        while (parent := record.place.parent) and parent in self._stored and parent not in keys:
            keys.append(parent)
            record = self._stored[parent]
        return keys

    def _is_let_in_by_config(self, place: Place) -> bool:
        """Whether a file is new to sitemon without being new to the site."""
        if any(scope.skips_file(place.key) for scope in self._earlier_scopes(place)):
            return True
        if place.parent in self._statuses:
            return self._statuses[place.parent].joins_silently
        return place.source not in self._settled_sources

    def _earlier_scopes(self, place: Place) -> tuple[Scope, ...]:
        if record := self._stored.get(place.key):
            scopes = record.scopes
        elif place.parent in self._statuses:
            return self._statuses[place.parent].earlier_scopes
        else:
            scopes = self._scopes_of_roots
        return tuple(scope for scope in scopes if scope != self._stage.scope)


def _may_be_rolling(record: FileRecord) -> bool:
    return record.is_rolling if record.content else record.succeeds_rolling


def without_digest(record: FileRecord) -> FileRecord:
    """Forget a file's digest, so that the next check compares it even if its bytes are the same."""
    if record.content is None:
        return record
    return replace(record, content=replace(record.content, digest=None, validators=None, fetched_at=None))


def _cause(failure: Failure, under: str | None) -> str:
    return f"not tried, because {under} failed: {failure.cause}" if under else failure.cause
