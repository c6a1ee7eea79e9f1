"""The final changes of a check, span or comparison, once moves are paired and pages are visited."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, filterfalse
from operator import itemgetter

from sitemon.core.spool import SortedSpool, batched
from sitemon.diff.edits import NewDate, find_builds
from sitemon.diff.files import FileStatus
from sitemon.diff.moves import REDIRECTED, Pairing
from sitemon.diff.raw import ChangeSpool, RawDiff
from sitemon.diff.tallies import Tallies
from sitemon.insights.series import counted_series, find_series
from sitemon.model.address import page_key
from sitemon.model.change import (
    EMPTY,
    KEY,
    KIND,
    KINDS,
    PAGE,
    RULE,
    VISIT,
    Change,
    ChangeRow,
    Kind,
    Silent,
    Verdict,
    VisitSummary,
    change_of,
)
from sitemon.model.dates import same_date
from sitemon.model.page import Redate, as_change
from sitemon.model.result import Rewrite, Summary, by_verdict

SECTIONS_KEPT = 50
REWRITES_KEPT = 50
DROPPED = (Kind.REMOVED, Kind.EXPIRED, Kind.MOVED)

_AT_ONCE = 500
_kind, _key = itemgetter(KIND), itemgetter(KEY)
_WORST_FIRST = {verdict: rank for rank, verdict in enumerate(Verdict)}


class ChangeSet:
    def __init__(self, folder: str | None = None) -> None:
        """`folder` is the site's, below which its sections lie."""
        self._folder = folder
        self._ranked: defaultdict[Kind | Silent, list[Change]] = defaultdict(list)
        self._unranked: defaultdict[Kind | Silent, ChangeSpool] = defaultdict(ChangeSpool)
        # The two ends of moves are made from the pairs at each reading, which spares spooling them again.
        self._paired: dict[Kind | Silent, Callable[[], Iterator[ChangeRow]]] = {}
        self._counts: Counter[Kind | Silent] = Counter()
        self.tallies: defaultdict[Kind | Silent, Tallies] = defaultdict(lambda: Tallies(folder))
        self._rewrites: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}
        self.restamped: SortedSpool[Redate] = SortedSpool()  # those with nothing else new, by their ids

    def add_all(self, changes: Iterable[ChangeRow]) -> None:
        for batch in batched(changes, _AT_ONCE):
            for kind in (kinds := dict.fromkeys(map(_kind, batch))):
                rows = [row for row in batch if row[KIND] == kind] if len(kinds) > 1 else batch
                self._count_and_rank(KINDS[kind], rows)
                self._unranked[KINDS[kind]].extend(filterfalse(_is_ranked, rows))

    def add_paired(
        self, pairing: Pairing, finished: Callable[[ChangeRow], ChangeRow] = lambda row: row
    ) -> None:
        """Add the pages that moved, went and came."""
        pairs = pairing.pairs  # only these are kept, so that the pairing's other files are closed
        for rows in batched(map(finished, pairs.moves()), _AT_ONCE):
            self._count_and_rank(Kind.MOVED, rows)
        self._paired[Kind.MOVED] = lambda: filterfalse(_is_ranked, map(finished, pairs.moves()))
        self._paired[Silent.ARRIVED], self._counts[Silent.ARRIVED] = pairs.arrivals, len(pairs)
        self.add_all(map(finished, chain(pairing.missing.rows(), pairing.new.rows())))

    def _count_and_rank(self, kind: Kind | Silent, rows: list[ChangeRow]) -> None:
        self._counts[kind] += len(rows)
        self.tallies[kind].add(map(_key, rows))
        self._ranked[kind] += map(change_of, filter(_is_ranked, rows))
        if kind is Kind.MOVED:
            self._rewrites.update(filter(None, map(itemgetter(RULE), rows)))
            for move in map(change_of, rows) if len(self._examples) < len(self._rewrites) else ():
                if move.rewrite:
                    self._examples.setdefault(move.rewrite, (move.url, move.to or ""))

    def rows(self, kind: Kind | Silent) -> Iterator[ChangeRow]:
        """In the order of `of_kind`, without the plain restamps."""
        ranked = sorted(
            self._ranked[kind],
            key=lambda c: (-(c.clicks or 0), _WORST_FIRST[c.verdict or Verdict.LIVE], c.key),
        )
        return chain(ranked, self._paired.get(kind, self._unranked[kind].rows)())

    def pages(self, *kinds: Kind | Silent) -> Iterator[int]:
        return map(itemgetter(PAGE), chain.from_iterable(map(self.rows, kinds)))

    def dropped(self) -> Iterator[Change]:
        """The URLs that the site took out."""
        return chain.from_iterable(map(self.of_kind, DROPPED))

    def arrived(self) -> Iterator[Change]:
        """The URLs that the site put in."""
        kinds: tuple[Kind | Silent, ...] = (Kind.ADDED, Kind.RESTORED, Silent.ARRIVED)
        return chain.from_iterable(map(self.of_kind, kinds))

    def of_kind(self, kind: Kind | Silent) -> Iterator[Change]:
        plain = self.restamped if kind is Kind.RESTAMPED else ()
        return chain(map(change_of, self.rows(kind)), (as_change(Kind.RESTAMPED, redate) for redate in plain))

    def count(self, kind: Kind | Silent) -> int:
        plain = len(self.restamped) if kind is Kind.RESTAMPED else 0
        return self._counts[kind] + plain

    def summary(self) -> Summary:
        sections: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
        for kind, tallies in self.tallies.items():
            if isinstance(kind, Kind) and kind is not Kind.RESTAMPED:
                for section, pages in tallies.sections.items():
                    sections[section][kind] = pages
        busiest = sorted(sections.items(), key=lambda item: (-item[1].total(), item[0]))
        restamp = next(self.of_kind(Kind.RESTAMPED), None)
        series = find_series(self.of_kind(Kind.ADDED), self.count(Kind.ADDED))
        return Summary(
            counts={kind: count for kind in Kind if (count := self.count(kind))},
            sections={name: dict(counts) for name, counts in busiest[:SECTIONS_KEPT]},
            rewrites=tuple(
                Rewrite(
                    rule,
                    count,
                    self._examples[rule],
                    by_verdict(change for change in self._ranked[Kind.MOVED] if change.rewrite == rule),
                )
                for rule, count in self._rewrites.most_common(REWRITES_KEPT)
            ),
            verdicts={
                kind: by_verdict(self._ranked[kind])
                for kind in Kind
                if any(c.verdict for c in self._ranked[kind])
            },
            restamped_to=restamp.new_lastmod if restamp else None,
            undated=sum(change.new_lastmod is None for change in self.of_kind(Kind.LASTMOD)),
            series=counted_series(series, self.of_kind(Kind.ADDED)),
            folder=self._folder,
        )


def _is_ranked(row: ChangeRow) -> bool:
    """Whether it has a verdict or clicks."""
    return len(row) == len(EMPTY) and bool(row[VISIT] or row[-1])


def settle(
    changes: ChangeSet,
    found: RawDiff,
    pairing: Pairing,
    visits: Mapping[str, VisitSummary],
    clicks: Mapping[str, int],
    statuses: Mapping[int, FileStatus],
) -> ChangeSpool:
    """Add the pages that came and went. `visits` and `clicks` are by key.

    Returns the missing pages that stay listed, since they may be in a file that failed.
    """

    def redirect_of(page: Change) -> tuple[str, str] | None:
        visit = visits.get(page.key)
        target = visit and visit.verdict is Verdict.REDIRECTED and page_key(visit.target or "")
        return (target, REDIRECTED) if target else None

    def visited(row: ChangeRow) -> ChangeRow:
        key = row[KEY]
        if key in clicks:
            row = change_of(row)._replace(clicks=clicks[key])
        return change_of(row)._replace(**visits[key]._asdict()) if key in visits else row

    if visits:
        pairing.by_target(redirect_of)
    holding = any(status.holds_back for status in statuses.values())
    replaced = {file for file, status in statuses.items() if status.record.replaced_by}
    held = ChangeSpool()
    if holding or replaced:
        missing, pairing.missing = pairing.missing, ChangeSpool()
        for page in map(change_of, map(visited, missing.rows())):
            is_held = (holding or page.file in replaced) and page.verdict is not Verdict.GONE
            (held if is_held else pairing.missing).append(page)
    changes.add_all(found.silent)
    changes.add_paired(pairing, visited)
    return held


def add_edits(changes: ChangeSet, found: RawDiff, dated: Mapping[int, int]) -> None:
    """`dated` is the number of pages with a lastmod in each file."""
    not_new = {file: pages - found.newly_dated[file] for file, pages in dated.items()}
    builds = cache(lambda: find_builds(_new_dates(found), not_new))  # only if a page has nothing else new

    def edited() -> Iterator[Change]:
        for change, dated_by in found.edited:
            if change.kind is not Kind.LASTMOD or not any(
                builds().made(n, change.new_lastmod) for n in dated_by
            ):
                yield change
                continue
            _, _, page, file, url, old, details, new_url, new, new_details = change[:RULE]
            if page and url and (url, details) == (new_url, new_details):
                changes.restamped.append((page, file, url, old, new, details))
            else:
                yield change._replace(kind=Kind.RESTAMPED)

    changes.add_all(edited())
    if not changes.restamped and (not found.redated or builds().made_all):
        changes.restamped = found.redated
        return
    for batch in found.redated.batches():
        made = builds().made
        restamped = [redate for redate in batch if made(redate[1], redate[4])]
        changes.restamped.extend(restamped)
        if len(restamped) < len(batch):
            changes.add_all(
                as_change(Kind.LASTMOD, redate) for redate in batch if not made(redate[1], redate[4])
            )


def _new_dates(found: RawDiff) -> Iterator[NewDate]:
    yield from found.redated_to
    for change, dated_by in found.edited:
        if dated_by and not same_date(change.old_lastmod, change.new_lastmod):
            yield dated_by, change.new_lastmod, 1
