"""What each file's word is worth in this check: which of its pages count, and what its failure holds back."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sitemon.compare.renames import Lookalikes
from sitemon.compare.staging import STORED, Stage
from sitemon.model.address import as_key
from sitemon.model.file import Failure, FileKind, FileOutcome, FileState
from sitemon.model.memory import Content, FileRead, FileRecord, Place, Scope

Reading = Mapping[str, FileRead]  # one pass over a site's files, by key, each index before its children

_NO_HEIR = ""  # as `replaced_by`: the file is dropped, and no later one can take its place


@dataclass(frozen=True)
class Standing:
    record: FileRecord  # as it is to be stored
    versions: tuple[int, ...]  # a page stays if any of these lists it; the last that does gives its values
    outcome: FileOutcome | None = None  # None if nothing leads to the file any more
    before: FileRecord | None = None
    forerunner: FileRecord | None = None  # a new file's record under its last name
    keeps_pages: bool = False  # it failed, and its pages are unknown
    joins_silently: bool = False
    leaves_silently: bool = False
    earlier_scopes: tuple[Scope, ...] = ()  # a page that one of these left out is not new to the site

    @property
    def holds_back(self) -> bool:
        return self.outcome is not None and self.outcome.holds_back


@dataclass(frozen=True)
class Circumstances:
    now: datetime
    give_up_after: timedelta
    sources: Collection[str]  # the addresses in the config
    has_baseline: bool


def weigh(
    stored: Mapping[str, FileRecord], readings: Sequence[Reading], stage: Stage, given: Circumstances
) -> dict[int, Standing]:
    """Every file that is stored or was met, by number."""
    return _Scales(stored, readings, stage, given).standings()


def known_contents(stored: Mapping[str, FileRecord], scope: Scope | None) -> dict[str, Content]:
    """The files that need no parsing if their bytes are the same."""
    return {key: r.content for key, r in stored.items() if r.content and r.scopes == (scope,)}


def agree(first: Reading, second: Reading) -> bool:
    def gist(reading: Reading) -> dict[str, object]:
        return {key: read.content.digest if read.content else read.failure for key, read in reading.items()}

    return gist(first) == gist(second)


class _Scales:
    def __init__(
        self,
        stored: Mapping[str, FileRecord],
        readings: Sequence[Reading],
        stage: Stage,
        given: Circumstances,
    ) -> None:
        self._stored = stored
        self._stage = stage
        self._given = given
        self._readings = [self._with_untried(reading) for reading in readings]
        self._standings: dict[str, Standing] = {}
        self._failures_dropped: Counter[str | None] = Counter()  # by the index that no longer lists them
        for key, record in stored.items():
            if record.failures and not record.joining and key not in self._readings[-1]:
                parent = record.place.parent
                self._failures_dropped[parent] = max(self._failures_dropped[parent], record.failures)
        self._unmet = [r for key, r in stored.items() if not any(key in met for met in self._readings)]
        self._unmet_news = Lookalikes(record.place for record in self._unmet if record.is_rolling)
        self._unmet_others = Lookalikes(r.place for r in self._unmet if r.content and not r.is_rolling)
        gone = [record for record in self._unmet if record.replaced_by is None]
        # Where the name leaves doubt, a new file inherits the record that makes it hold back the most.
        gone.sort(key=lambda record: (record.joining, bool(record.failures), self._failing_for(record)))
        self._gone = Lookalikes(record.place for record in gone)
        kinds = [(record, record.content.kind) for record in stored.values() if record.content]
        self._settled_sources = {record.place.source for record, kind in kinds if kind is not FileKind.ROBOTS}
        # robots.txt stands in as the parent of a new root.
        self._scopes_of_roots = next((record.scopes for record, kind in kinds if kind is FileKind.ROBOTS), ())

    def standings(self) -> dict[int, Standing]:
        for reading in self._readings:
            for key, read in reading.items():
                if key not in self._standings:
                    self._standings[key] = self._met(read.place)
        new = [s for s in self._standings.values() if self._unmet and not s.before and not s.joins_silently]
        heirs = Lookalikes(s.record.place for s in sorted(new, key=lambda s: not s.keeps_pages))
        dropped = [self._dropped(record, heirs) for record in self._unmet]
        return {standing.record.number: standing for standing in (*self._standings.values(), *dropped)}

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

    def _met(self, place: Place) -> Standing:
        before = self._stored.get(place.key)
        reads = [reading[place.key] for reading in self._readings if place.key in reading]
        contents = [read.content for read in reads if read.content]
        versions = tuple(dict.fromkeys(self._stage.version_of(place.key, content) for content in contents))
        joins = before.joining if before else self._is_owed_to_the_config(place)
        forerunner = None if before else self._stored.get(self._gone.namesake(place) or "")
        joins = joins or not self._given.has_baseline or bool(forerunner and forerunner.joining)
        record = before or FileRecord(self._stage.number_of(place.key), place)
        record = replace(record, place=place, replaced_by=None)
        if contents:
            was_news = bool(record.content and record.content.is_news)
            content = replace(contents[-1], is_news=was_news or any(c.is_news for c in contents))
            record = replace(record, content=content)
        standing = Standing(record, versions, None, before, forerunner, joins_silently=joins)
        scopes = self._earlier_scopes(place) + (self._earlier_scopes(forerunner.place) if forerunner else ())
        standing = replace(standing, earlier_scopes=tuple(dict.fromkeys(scopes)))
        if failed := next((read for read in reads if read.failure), None):
            return self._failed(standing, failed)
        return self._healthy(standing)

    def _healthy(self, standing: Standing) -> Standing:
        record = replace(
            standing.record, scopes=(self._stage.scope,), joining=False, failing_since=None, failures=0
        )
        assert record.content is not None
        state = FileState.UNCHANGED if standing.versions == (STORED,) else FileState.READ
        outcome = FileOutcome(record.place.url, state, record.content.pages, kind=record.content.kind)
        return replace(
            standing, record=record if len(standing.versions) == 1 else stale(record), outcome=outcome
        )

    def _failed(self, standing: Standing, read: FileRead) -> Standing:
        assert read.failure is not None
        record, scope, key = standing.record, self._stage.scope, read.place.key
        since = self._given.now - self._failing_for(standing.forerunner or record)
        given_up = self._given.now - since >= self._given.give_up_after
        keeps_pages = not (given_up and read.failure.is_gone)
        scopes = (*standing.earlier_scopes, scope)
        if not keeps_pages:
            fallback = self._stage.emptied(key)
        else:
            fallback = STORED if scopes == (scope,) else self._stage.narrowed(key)
        versions = tuple(dict.fromkeys((fallback, *standing.versions)))
        record = replace(
            record if versions == (STORED,) else stale(record),
            scopes=scopes,
            joining=standing.joins_silently,
            # A failed index does not bring back the files that it had dropped.
            replaced_by=standing.before.replaced_by
            if standing.before and read.under and keeps_pages
            else None,
            failing_since=since,
            failures=1 + (record.failures if standing.before else self._inherited_failures(standing)),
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
            holds_back=not (given_up or record.joining or self._is_news(record)),
            under=read.under,
        )
        return replace(standing, record=record, versions=versions, outcome=outcome, keeps_pages=keeps_pages)

    def _is_news(self, record: FileRecord) -> bool:
        """One that was never read may be a feed or news sitemap under a new name."""
        if record.content:
            return record.is_rolling
        return bool(self._unmet_news.namesake(record.place)) and not self._unmet_others.namesake(record.place)

    def _failing_for(self, record: FileRecord) -> timedelta:
        return max(self._given.now - (record.failing_since or self._given.now), timedelta(0))

    def _inherited_failures(self, standing: Standing) -> int:
        """A shard that gets a new name with every build would otherwise never fail twice."""
        of_forerunner = standing.forerunner.failures if standing.forerunner else 0
        return max(of_forerunner, self._failures_dropped[standing.record.place.parent])

    def _dropped(self, record: FileRecord, heirs: Lookalikes) -> Standing:
        """While the file that took its place fails, its pages share that file's fate."""
        last_heir = self._stored.get(record.replaced_by or "")
        by_config = any(map(self._is_left_out, filter(None, (record, last_heir))))
        place = (last_heir or self._topmost_dropped(record)).place
        heir = self._standings.get(place.key) or self._standings.get(heirs.namesake_or_sibling(place) or "")
        may_have_heir = record.replaced_by != _NO_HEIR
        replaced_by = heir.record.place.key if may_have_heir and heir and heir.keeps_pages else _NO_HEIR
        versions = (self._stage.emptied(record.place.key),)
        after = replace(stale(record), replaced_by=replaced_by)
        return Standing(after, versions, before=record, leaves_silently=by_config)

    def _is_left_out(self, record: FileRecord) -> bool:
        return record.place.source not in self._given.sources or any(
            map(self._stage.scope.skips_file, self._lineage(record))
        )

    def _topmost_dropped(self, record: FileRecord) -> FileRecord:
        return self._stored[[key for key in self._lineage(record) if key not in self._standings][-1]]

    def _lineage(self, record: FileRecord) -> list[str]:
        keys = [record.place.key]
        while (parent := record.place.parent) and parent in self._stored and parent not in keys:
            keys.append(parent)
            record = self._stored[parent]
        return keys

    def _is_owed_to_the_config(self, place: Place) -> bool:
        """Whether a file is new to sitemon without being new to the site."""
        if any(scope.skips_file(place.key) for scope in self._earlier_scopes(place)):
            return True
        if place.parent in self._standings:
            return self._standings[place.parent].joins_silently
        return place.source not in self._settled_sources

    def _earlier_scopes(self, place: Place) -> tuple[Scope, ...]:
        if record := self._stored.get(place.key):
            scopes = record.scopes
        elif place.parent in self._standings:
            return self._standings[place.parent].earlier_scopes
        else:
            scopes = self._scopes_of_roots
        return tuple(scope for scope in scopes if scope != self._stage.scope)


def stale(record: FileRecord) -> FileRecord:
    """Forget a file's digest, so that the next check compares it even if its bytes are the same."""
    if record.content is None:
        return record
    return replace(record, content=replace(record.content, digest=None, validators=None, fetched_at=None))


def _cause(failure: Failure, under: str | None) -> str:
    return f"not tried, because {under} failed: {failure.cause}" if under else failure.cause
