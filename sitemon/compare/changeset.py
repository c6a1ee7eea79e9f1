"""The settled changes of one check, diff or comparison, with their totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from sitemon.compare.moves import Pair
from sitemon.model.address import section_of
from sitemon.model.change import Change, Kind, Silent, Verdict
from sitemon.model.page import Redate, as_change
from sitemon.model.result import Rewrite, Summary
from sitemon.spool import Spool

SECTIONS_KEPT = 50
REWRITES_KEPT = 50

_WORST_FIRST = {verdict: rank for rank, verdict in enumerate(Verdict)}


class ChangeSet:
    def __init__(self) -> None:
        self._probed: defaultdict[Kind | Silent, list[Change]] = defaultdict(list)
        self._unprobed: defaultdict[Kind | Silent, Spool[Change]] = defaultdict(Spool)
        self._sections: defaultdict[str, Counter[Kind]] = defaultdict(Counter)
        self._rewrites: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}
        self.restamped: Spool[Redate] = Spool()  # the plain ones, in the order of their ids

    def add(self, change: Change) -> None:
        kind = change.kind
        (self._probed if change.verdict else self._unprobed)[kind].append(change)
        if isinstance(kind, Kind) and kind is not Kind.RESTAMPED:
            self._sections[section_of(change.key)][kind] += 1
        if kind is Kind.MOVED and (rule := change.rewrite):
            self._rewrites[rule] += 1
            if rule not in self._examples:
                self._examples[rule] = (change.url, change.to or "")

    def add_all(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.add(change)

    def add_move(self, pair: Pair) -> None:
        old, new, rule = pair
        # The old page's own fields, the new page's entry, and what a visit to the old address found.
        self.add(Change(Kind.MOVED, *old[1:7], *new[7:10], rule, old.verdict, old.target))
        self.add(Change(Silent.ARRIVED, *new[1:10], rule, None, old.old_url))

    def rows(self, kind: Kind | Silent) -> Iterator[Change]:
        """As `of_kind`, without the plain restamps."""
        probed = sorted(self._probed[kind], key=lambda c: (_WORST_FIRST[c.verdict or Verdict.LIVE], c.key))
        return chain(probed, self._unprobed[kind])

    def dropped(self) -> Iterator[Change]:
        """The addresses that the site took out."""
        return chain.from_iterable(map(self.rows, (Kind.REMOVED, Kind.EXPIRED, Kind.MOVED)))

    def arrived(self) -> Iterator[Change]:
        """The addresses that the site put in."""
        kinds: tuple[Kind | Silent, ...] = (Kind.ADDED, Kind.RESTORED, Silent.ARRIVED)
        return chain.from_iterable(map(self.rows, kinds))

    def probed(self, kind: Kind) -> list[Change]:
        return self._probed[kind]

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        if kind is not Kind.RESTAMPED:
            return self.rows(kind)
        return chain(self.rows(kind), (as_change(kind, redate) for redate in self.restamped))

    def count(self, kind: Kind | Silent) -> int:
        plain = len(self.restamped) if kind is Kind.RESTAMPED else 0
        return len(self._probed[kind]) + len(self._unprobed[kind]) + plain

    def summary(self) -> Summary:
        busiest = sorted(self._sections.items(), key=lambda item: (-item[1].total(), item[0]))
        restamp = next(self.of_kind(Kind.RESTAMPED), None)
        return Summary(
            counts={kind: count for kind in Kind if (count := self.count(kind))},
            sections={name: dict(counts) for name, counts in busiest[:SECTIONS_KEPT]},
            rewrites=tuple(
                Rewrite(
                    rule,
                    count,
                    self._examples[rule],
                    _verdicts(change for change in self._probed[Kind.MOVED] if change.rewrite == rule),
                )
                for rule, count in self._rewrites.most_common(REWRITES_KEPT)
            ),
            verdicts={kind: _verdicts(self._probed[kind]) for kind in Kind if self._probed[kind]},
            restamped_to=restamp.new_lastmod if restamp else None,
        )


def _verdicts(changes: Iterable[Change]) -> dict[Verdict, int]:
    counts = Counter(change.verdict for change in changes if change.verdict)
    return dict(sorted(counts.items(), key=lambda item: _WORST_FIRST[item[0]]))
