"""The final changes of a check, span or comparison, once moves are paired and pages are visited."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from sitemon.diff.edits import stamp_of
from sitemon.diff.files import FileStatus
from sitemon.diff.moves import REDIRECTED, Pairing
from sitemon.diff.pages import RawDiff
from sitemon.insights.series import counted_series, find_series
from sitemon.model.address import page_key, section_of
from sitemon.model.change import NEW, RULE, VISIT, Change, Kind, Silent, Verdict, VisitSummary
from sitemon.model.page import Redate, as_change
from sitemon.model.result import Rewrite, Summary
from sitemon.spool import SortedSpool, Spool

SECTIONS_KEPT = 50
REWRITES_KEPT = 50

_WORST_FIRST = {verdict: rank for rank, verdict in enumerate(Verdict)}


class ChangeSet:
    def __init__(self) -> None:
        self._ranked: defaultdict[Kind | Silent, list[Change]] = defaultdict(list)
        self._unranked: defaultdict[Kind | Silent, Spool[Change]] = defaultdict(Spool)
        self._sections: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
        self._rewrites: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}
        self.restamped: SortedSpool[Redate] = SortedSpool()  # those with nothing else new, by their ids

    def add(self, change: Change) -> None:
        kind = change.kind
        (self._ranked if change.verdict or change.clicks else self._unranked)[kind].append(change)
        if isinstance(kind, Kind) and kind is not Kind.RESTAMPED:
            self._sections[section_of(change.key)][kind] += 1
        if kind is Kind.MOVED and (rule := change.rewrite):
            self._rewrites[rule] += 1
            if rule not in self._examples:
                self._examples[rule] = (change.url, change.to or "")

    def add_all(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.add(change)

    def add_paired(
        self,
        pairing: Pairing,
        finished: Callable[[Change], Change] = lambda page: page,
        is_unknown: Callable[[Change], bool] = lambda page: False,
    ) -> Spool[Change]:
        """Add the pages that moved, went and came. Returns the missing ones that may still be there."""
        unknown: Spool[Change] = Spool()
        for old, new, rule in pairing.pairs:
            old = finished(old)
            self.add(Change._make((Kind.MOVED, *old[1:NEW], *new[NEW:RULE], rule, *old[VISIT:])))
            self.add(Change(Silent.ARRIVED, *new[1:RULE], rule, target=old.old_url))
        for page in map(finished, pairing.missing):
            (unknown.append if is_unknown(page) else self.add)(page)
        self.add_all(map(finished, pairing.new))
        return unknown

    def rows(self, kind: Kind | Silent) -> Iterator[Change]:
        """As `of_kind`, without the plain restamps."""
        ranked = sorted(
            self._ranked[kind],
            key=lambda c: (-(c.clicks or 0), _WORST_FIRST[c.verdict or Verdict.LIVE], c.key),
        )
        return chain(ranked, self._unranked[kind])

    def dropped(self) -> Iterator[Change]:
        """The addresses that the site took out."""
        return chain.from_iterable(map(self.rows, (Kind.REMOVED, Kind.EXPIRED, Kind.MOVED)))

    def arrived(self) -> Iterator[Change]:
        """The addresses that the site put in."""
        kinds: tuple[Kind | Silent, ...] = (Kind.ADDED, Kind.RESTORED, Silent.ARRIVED)
        return chain.from_iterable(map(self.rows, kinds))

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        if kind is not Kind.RESTAMPED:
            return self.rows(kind)
        return chain(self.rows(kind), (as_change(kind, redate) for redate in self.restamped))

    def count(self, kind: Kind | Silent) -> int:
        plain = len(self.restamped) if kind is Kind.RESTAMPED else 0
        return len(self._ranked[kind]) + len(self._unranked[kind]) + plain

    def summary(self) -> Summary:
        busiest = sorted(self._sections.items(), key=lambda item: (-item[1].total(), item[0]))
        restamp = next(self.of_kind(Kind.RESTAMPED), None)
        series = find_series(self.rows(Kind.ADDED), self.count(Kind.ADDED))
        return Summary(
            counts={kind: count for kind in Kind if (count := self.count(kind))},
            sections={name: dict(counts) for name, counts in busiest[:SECTIONS_KEPT]},
            rewrites=tuple(
                Rewrite(
                    rule,
                    count,
                    self._examples[rule],
                    _verdicts(change for change in self._ranked[Kind.MOVED] if change.rewrite == rule),
                )
                for rule, count in self._rewrites.most_common(REWRITES_KEPT)
            ),
            verdicts={
                kind: _verdicts(self._ranked[kind])
                for kind in Kind
                if any(c.verdict for c in self._ranked[kind])
            },
            restamped_to=restamp.new_lastmod if restamp else None,
            undated=sum(change.new_lastmod is None for change in self.rows(Kind.LASTMOD)),
            series=counted_series(series, self.rows(Kind.ADDED)),
        )


def _verdicts(changes: Iterable[Change]) -> dict[Verdict, int]:
    counts = Counter(change.verdict for change in changes if change.verdict)
    return dict(sorted(counts.items(), key=lambda item: _WORST_FIRST[item[0]]))


def settle(
    changes: ChangeSet,
    found: RawDiff,
    pairing: Pairing,
    visits: Mapping[str, VisitSummary],
    clicks: Mapping[str, int],
    statuses: Mapping[int, FileStatus],
) -> Spool[Change]:
    """Add the pages that came and went. `visits` and `clicks` are by key.

    Returns the missing pages that stay listed, since they may be in a file that failed.
    """

    def redirect_of(page: Change) -> tuple[str, str] | None:
        visit = visits.get(page.key)
        target = visit and visit.verdict is Verdict.REDIRECTED and page_key(visit.target or "")
        return (target, REDIRECTED) if target else None

    def visited(page: Change) -> Change:
        visit = visits.get(page.key)
        page = page._replace(clicks=clicks[page.key]) if page.key in clicks else page
        return page._replace(**visit._asdict()) if visit else page

    if visits:
        pairing.by_target(redirect_of)
    holding = any(status.holds_back for status in statuses.values())
    replaced = {file for file, status in statuses.items() if status.record.replaced_by}
    changes.add_all(found.silent)
    return changes.add_paired(
        pairing, visited, lambda page: (holding or page.file in replaced) and page.verdict is not Verdict.GONE
    )


def add_edits(changes: ChangeSet, found: RawDiff, dated: Mapping[int, int]) -> None:
    """`dated` is the number of pages with a lastmod in each file."""
    builds = found.restamps.find({file: pages - found.newly_dated[file] for file, pages in dated.items()})
    for change, dated_by in found.edited:
        _, _, page, file, url, old, details, new_url, new, new_details = change[:RULE]
        if change.kind is not Kind.LASTMOD or not any((n, stamp_of(new)) in builds for n in dated_by):
            changes.add(change)
        elif page and url and (url, details) == (new_url, new_details):
            changes.restamped.append((page, file, url, old, new, details))
        else:
            changes.add(change._replace(kind=Kind.RESTAMPED))
    if len(builds) == len(found.restamps) and not changes.restamped:
        changes.restamped = found.redated
        return
    for batch in found.redated.batches():
        restamped = [redate for redate in batch if (redate[1], stamp_of(redate[4])) in builds]
        changes.restamped.extend(restamped)
        if len(restamped) < len(batch):
            by_hand = (redate for redate in batch if (redate[1], stamp_of(redate[4])) not in builds)
            changes.add_all(as_change(Kind.LASTMOD, redate) for redate in by_hand)
