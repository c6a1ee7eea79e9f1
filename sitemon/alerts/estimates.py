"""How many pages a group stands for while visits are outstanding. An estimate raises, and is never shown."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from sitemon.model.problem import Presence
from sitemon.model.problem_group import Healthy, ProblemGroup, State
from sitemon.model.visit import Among, Sweep

LEAST_SAMPLE = 10


def with_estimates(
    groups: Sequence[ProblemGroup],
    healthy: Iterable[Healthy],
    sweeps: Iterable[Sweep],
    removals: int = 0,
) -> list[ProblemGroup]:
    """`removals` is the number of that rule's open alert."""
    visited, lost = Counter[Hashable](), Counter[Hashable]()
    for left in healthy:
        visited.update(dict.fromkeys(_samples_of(left), left.pages))
    for group in groups:
        # Protected pages are visited first, and so not at random.
        is_random = group.presence.has_left and not (group.is_old_url or group.protected)
        # A page that left broken says nothing of the others before its next visit.
        is_current = not group.is_queued or group.alert == removals
        if group.state is State.COUNTS and is_random and is_current:
            for counter in (visited, lost):
                counter.update(dict.fromkeys(_samples_of(group), group.pages))

    def share_lost(group: ProblemGroup) -> float:
        if group.state is State.UNVISITED and group.is_queued:
            for sample in _samples_of(group):
                if visited[sample] >= LEAST_SAMPLE:
                    return lost[sample] / visited[sample]
        return group.is_lost_or_broken

    return _with_sweeps(
        [group._replace(estimate=group.pages * share_lost(group)) for group in groups], sweeps
    )


def _with_sweeps(found: list[ProblemGroup], sweeps: Iterable[Sweep]) -> list[ProblemGroup]:
    """What a sweep will yet find is added to the largest group that it has found."""
    for sweep in sweeps:
        own = [place for place, group in enumerate(found) if _is_found_by(group, sweep)]
        if own and (sweep.size == 0 or sweep.size > sweep.visits):
            largest = max(own, key=lambda place: found[place].pages)
            group = found[largest]
            more = _yet_to_find(sweep, sum(found[place].pages for place in own))
            found[largest] = group._replace(estimate=group.estimate + more, may_grow=True)
    return found


def _samples_of(left: ProblemGroup | Healthy) -> tuple[Hashable, Hashable]:
    """The pages that left by the same rewrite or from the same section, and all of their check."""
    is_move = left.presence is Presence.MOVED
    return (left.check, is_move, left.rewrite or left.section), (left.check, is_move)


def _is_found_by(group: ProblemGroup, sweep: Sweep) -> bool:
    is_unlisted = group.presence is not Presence.LISTED
    is_alike = group.kind == sweep.kind and sweep.covers(group.section, group.section_size)
    # The group of a lost page has the check in which it left, whenever its problem began.
    is_recent = group.check >= sweep.began.check or (is_unlisted and not group.is_old_url)
    is_among = is_unlisted == (sweep.among is Among.UNLISTED)
    return group.state is State.COUNTS and is_among and is_alike and is_recent


def _yet_to_find(sweep: Sweep, still_broken: int) -> float:
    """Finds that have since been fixed or accepted stand for no others."""
    hits = min(sweep.hits, still_broken)
    return max(sweep.size - sweep.visits, 0) * hits / sweep.visits if hits >= LEAST_SAMPLE else 0
