"""A result for people: its changes say what is known of their pages now, and so do its counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from sitemon.model.change import VISITED_KINDS, Change, Changes, Kind, Verdict
from sitemon.model.result import Result, by_verdict

_WORST_FIRST = {verdict: rank for rank, verdict in enumerate((*Verdict, None))}


@dataclass(frozen=True)
class _Reranked:
    changes: Changes
    ranked: dict[Kind, list[Change]]  # those with a verdict or clicks

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        first = self.ranked.get(kind, [])
        pages = {change.page for change in first}
        return chain(first, (change for change in self.changes.of_kind(kind) if change.page not in pages))


def as_known_now(result: Result) -> Result:
    summary = result.summary
    kinds = [kind for kind in VISITED_KINDS if summary.count(kind)]
    if not kinds or not (later := dict(result.later_visits)):
        return result
    ranked = {}
    for kind in kinds:
        changes = (change.as_seen(later.get(change.page)) for change in result.changes.of_kind(kind))
        known = (change for change in changes if change.verdict or change.clicks)
        ranked[kind] = sorted(known, key=lambda c: (-(c.clicks or 0), _WORST_FIRST[c.verdict]))
    moves = ranked.get(Kind.MOVED, [])
    rewrites = tuple(
        replace(rewrite, verdicts=by_verdict(move for move in moves if move.rewrite == rewrite.rule))
        for rewrite in summary.rewrites
    )
    verdicts = summary.verdicts | {kind: by_verdict(changes) for kind, changes in ranked.items()}
    return replace(
        result,
        summary=replace(summary, verdicts=verdicts, rewrites=rewrites),
        changes=_Reranked(result.changes, ranked),
        later_visits={},
    )
