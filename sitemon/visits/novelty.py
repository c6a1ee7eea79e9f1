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


def find_new_problems(
    visits: Sequence[VisitWithHistory], sweeps: Sweeps, check: int
) -> tuple[dict[int, bool], Sweeps]:
    """Whether each page's problem is new, by page, and the sweeps with these visits counted."""
    is_new = {visit.page.id: _is_new(visit) for visit in visits}
    sweeps = sweeps | {cause: Sweep(*cause, check) for cause in _to_sweep(visits, is_new, sweeps)}
    for key, sweep in sweeps.items():
        own = [visit for visit in visits if sweep.covers(visit.section, visit.section_size)]
        revisited = [visit for visit in own if _could_get(visit, sweep.kind)]
        sweep = replace(
            sweep,
            revisited=sweep.revisited + len(revisited),
            revisited_hits=sweep.revisited_hits + _hits(revisited, sweep, is_new),
        )
        if sweep.is_widespread:
            first = (v for v in own if v.is_first and v.kind is sweep.kind and v.usual_in_section != v.kind)
            is_new |= dict.fromkeys((visit.page.id for visit in first), True)
        sweeps[key] = _counted(sweep, own, is_new)
    return is_new, sweeps


def _to_sweep(
    visits: Sequence[VisitWithHistory], is_new: Mapping[int, bool], sweeps: Sweeps
) -> list[tuple[str, ProblemKind]]:
    """The sections with a problem that has just shown, and that no sweep covers yet."""
    going = [sweep for sweep in sweeps.values() if not sweep.finished]
    sizes = {
        (visit.section, visit.kind): visit.section_size
        for visit in visits
        if visit.kind and is_new[visit.page.id]
        if visit.just_came or (visit.last and visit.last.problem is not visit.kind)
        if not any(s.kind is visit.kind and s.covers(visit.section, visit.section_size) for s in going)
    }
    # A section that is new in this check has no size yet.
    small = Counter(kind for (_, kind), size in sizes.items() if 0 < size < LEAST_SECTION)
    return [*sizes, *((SMALL_SECTIONS, kind) for kind, sections in small.items() if sections >= _SHARED_BY)]


def _is_new(visit: VisitWithHistory) -> bool:
    kind, last = visit.kind, visit.last
    if kind is None:
        return False
    if last is None or visit.just_came:
        return visit.just_came and kind != visit.usual_in_section
    if last.usual is None:  # its first visit found a new problem, which may hide an old one
        return kind is last.problem or kind != visit.usual_in_section
    was_hidden = (
        last.visit
        and last.usual == last.problem
        and kind in problems_of(PageContext(visit.page.key), last.visit)
    )
    return kind != last.usual and not was_hidden


def _could_get(visit: VisitWithHistory, kind: ProblemKind) -> bool:
    """It was visited before and did not have this problem, and has none now that would hide it."""
    if visit.last is None or visit.just_came or visit.last.problem is kind:
        return False
    return visit.kind is None or _ORDER.index(visit.kind) >= _ORDER.index(kind)


def _counted(sweep: Sweep, own: Sequence[VisitWithHistory], is_new: Mapping[int, bool]) -> Sweep:
    random = [visit for visit in own if visit.page.is_random]
    sampled = [visit for visit in random if sweep.is_widespread or not visit.is_first]
    sweep = replace(
        sweep,
        seen=sweep.seen + len(own),
        sampled=sweep.sampled + len(sampled),
        sampled_hits=sweep.sampled_hits + _hits(sampled, sweep, is_new),
        recent=sweep.recent + len(random),
        recent_hits=sweep.recent_hits + sum(visit.kind is sweep.kind for visit in random),
    )
    if sweep.recent < SWEEP_STEP:
        return sweep
    return replace(
        sweep, recent=0, recent_hits=0, finished=sweep.finished or 10 * sweep.recent_hits < sweep.recent
    )


def _hits(visits: Iterable[VisitWithHistory], sweep: Sweep, is_new: Mapping[int, bool]) -> int:
    return sum(visit.kind is sweep.kind and is_new[visit.page.id] for visit in visits)
