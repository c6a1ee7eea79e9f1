"""Whether a problem is new on a page that was never visited, judged by the rest of its section. No I/O."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

from sitemon.model.problem import Origin, Tally
from sitemon.model.visit import Sweep

BROKEN_TOGETHER = 3  # pages of a section. With as many, the fault is taken to be its template's
ONE_ACCIDENT_LASTS = timedelta(days=7)


def spread_to(tallies: Sequence[Tally], now: datetime, sweeps: Sequence[Sweep] = ()) -> Iterator[Tally]:
    """The first visits that found one kind of problem while it was breaking the pages that were known.

    The tallies are of one section, or of all small ones. So are the sweeps, which look for that kind.
    An accident lasts while it is being counted, however long that takes and also if it is acknowledged.
    """
    broke = [
        tally
        for tally in tallies
        if tally.origin is Origin.BROKE
        if any(tally.check >= sweep.began.first_seen_by for sweep in sweeps)
        or (not tally.is_acknowledged and now - tally.since <= ONE_ACCIDENT_LASTS)
    ]
    onsets = *(tally.check for tally in broke), *(sweep.began.first_seen_by for sweep in sweeps)
    pages, onset = _pages(broke), min(onsets, default=0)
    unjudged = [tally for tally in tallies if tally.origin is Origin.OLD]
    always = [tally for tally in unjudged if tally.check < onset]
    if not always:  # a fix of only the pages that were listed does not make the others old
        pages = max(pages, sum(sweep.broke for sweep in sweeps))
    if pages >= BROKEN_TOGETHER and pages > _pages(always):
        yield from (tally for tally in unjudged if tally.check >= onset)


def came_as_usual(tallies: Sequence[Tally], check: int, visited: Callable[[], int]) -> Iterator[Tally]:
    """The new pages that have what most of their section's older pages always had."""
    came = [tally for tally in tallies if tally.origin is Origin.CAME]
    always = _pages([tally for tally in tallies if tally.origin is Origin.OLD or tally.is_acknowledged])
    if came and always and is_usual(always, visited() - _pages([t for t in came if not t.is_acknowledged])):
        yield from (tally for tally in came if tally.check == check)


def is_usual(always_had_it: int, visited: int, share: float = 0.5) -> bool:
    return always_had_it > share * visited


def _pages(tallies: Sequence[Tally]) -> int:
    return sum(tally.pages for tally in tallies)
