"""Whether a listed page's problem is new, and how far a new one has spread through its section."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sitemon.model.address import section_of
from sitemon.model.problem import ProblemKind
from sitemon.model.visit import LEAST_SECTION, SMALL_SECTIONS, PageToVisit, StoredVisit, Sweep
from sitemon.visits.verdict import PageContext, problems_of

SWEEP_STEP = 20
_SHARED_BY = 5  # small sections. With one new problem, they probably have one template
_ORDER = list(ProblemKind)

Sweeps = dict[tuple[str, ProblemKind], Sweep]


class VisitWithHistory(NamedTuple):
    """A conclusive visit to a listed page, with what is known from before."""

    page: PageToVisit
    kind: ProblemKind | None
    last: StoredVisit | None
    just_came: bool  # it has just been added, restored or moved to
    usual_in_section: str | None
    section_size: int

    @property
    def section(self) -> str:
        return section_of(self.page.key)

    @property
    def is_first(self) -> bool:
        return self.last is None and not self.just_came


def classify(
    visits: Sequence[VisitWithHistory], sweeps: Sweeps, check: int
) -> tuple[dict[int, bool], Sweeps]:
    """Whether each page's problem is new, by page, and the sweeps with these visits counted."""
    is_new = {found.page.id: _is_new(found) for found in visits}
    sweeps = sweeps | {cause: Sweep(*cause, check) for cause in _to_sweep(visits, is_new, sweeps)}
    for key, sweep in sweeps.items():
        own = [found for found in visits if sweep.covers(found.section, found.section_size)]
        revisited = [found for found in own if _could_get(found, sweep.kind)]
        sweep = replace(
            sweep,
            revisited=sweep.revisited + len(revisited),
            revisited_hits=sweep.revisited_hits + _hits(revisited, sweep, is_new),
        )
        if sweep.is_widespread:
            first = (f for f in own if f.is_first and f.kind is sweep.kind and f.usual_in_section != f.kind)
            is_new |= dict.fromkeys((found.page.id for found in first), True)
        sweeps[key] = _counted(sweep, own, is_new)
    return is_new, sweeps


def _to_sweep(
    visits: Sequence[VisitWithHistory], is_new: Mapping[int, bool], sweeps: Sweeps
) -> list[tuple[str, ProblemKind]]:
    """Where a problem has just shown that no sweep is after."""
    going = [sweep for sweep in sweeps.values() if not sweep.finished]
    sizes = {
        (found.section, found.kind): found.section_size
        for found in visits
        if found.kind and is_new[found.page.id]
        if found.just_came or (found.last and found.last.problem is not found.kind)
        if not any(s.kind is found.kind and s.covers(found.section, found.section_size) for s in going)
    }
    # A section that is new in this check has no size yet.
    small = Counter(kind for (_, kind), size in sizes.items() if 0 < size < LEAST_SECTION)
    return [*sizes, *((SMALL_SECTIONS, kind) for kind, sections in small.items() if sections >= _SHARED_BY)]


def _is_new(found: VisitWithHistory) -> bool:
    kind, last = found.kind, found.last
    if kind is None:
        return False
    if last is None or found.just_came:
        return found.just_came and kind != found.usual_in_section
    if last.usual is None:  # first seen in the midst of an accident, which may hide an old fault
        return kind is last.problem or kind != found.usual_in_section
    was_hidden = (
        last.visit
        and last.usual == last.problem
        and kind in problems_of(PageContext(found.page.key), last.visit)
    )
    return kind != last.usual and not was_hidden


def _could_get(found: VisitWithHistory, kind: ProblemKind) -> bool:
    """It was visited before and did not have this problem, and has none now that would hide it."""
    if found.last is None or found.just_came or found.last.problem is kind:
        return False
    return found.kind is None or _ORDER.index(found.kind) >= _ORDER.index(kind)


def _counted(sweep: Sweep, own: Sequence[VisitWithHistory], is_new: Mapping[int, bool]) -> Sweep:
    random = [found for found in own if found.page.is_random]
    sampled = [found for found in random if sweep.is_widespread or not found.is_first]
    sweep = replace(
        sweep,
        seen=sweep.seen + len(own),
        sampled=sweep.sampled + len(sampled),
        sampled_hits=sweep.sampled_hits + _hits(sampled, sweep, is_new),
        recent=sweep.recent + len(random),
        recent_hits=sweep.recent_hits + sum(found.kind is sweep.kind for found in random),
    )
    if sweep.recent < SWEEP_STEP:
        return sweep
    return replace(
        sweep, recent=0, recent_hits=0, finished=sweep.finished or 10 * sweep.recent_hits < sweep.recent
    )


def _hits(visits: Iterable[VisitWithHistory], sweep: Sweep, is_new: Mapping[int, bool]) -> int:
    return sum(found.kind is sweep.kind and is_new[found.page.id] for found in visits)
