"""Looks into a section once a problem has shown in it, for as long as a tenth of the visits find it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from sitemon.core.spool import batched
from sitemon.model.problem import UNLISTED, Ending, Origin, Problem
from sitemon.model.visit import LEAST_SECTION, SMALL_SECTIONS, Among, Occasion, PageToVisit, Reason, Sweep
from sitemon.pages.listing import Listing
from sitemon.pages.novelty import BROKEN_TOGETHER, is_usual
from sitemon.pages.plan import Sample, distinct, in_turn
from sitemon.pages.problems import Judged, Sighting, is_down
from sitemon.pages.queue import VisitQueue
from sitemon.store import candidates, problems, visits

REVISITS = 40  # before the rest of a section is visited
_SHARED_BY = 5  # small sections. With one new problem, they probably have one template
_PASSED, _MOST_PASSED = 10, 50  # for one sweep, and for all
_MOST_QUEUED = 50_000  # at a time, by all sweeps together


class Sweeps:
    def __init__(
        self, listing: Listing, queue: VisitQueue, occasion: Occasion, going: Iterable[Sweep]
    ) -> None:
        self._listing, self._queue, self._occasion = listing, queue, occasion
        self._sweeps = {(sweep.section, sweep.kind, sweep.among): sweep for sweep in going}
        self._always_had = cache(self._count_old)

    def __iter__(self) -> Iterator[Sweep]:
        return iter(self._sweeps.values())

    def going(self) -> list[Sweep]:
        return [sweep for sweep in self if not sweep.finished]

    def covering(self, section: str) -> list[Sweep]:
        return [s for s in self if s.covers(section, 0) and s.covers(section, self._listing.size_of(section))]

    def spreading_in(self, section: str) -> set[str]:
        """The kinds that the pages of a section have just got together."""
        return {sweep.kind for sweep in self.covering(section) if sweep.broke >= BROKEN_TOGETHER}

    def passed(self) -> list[PageToVisit]:
        """Some pages that earlier checks' sweeps found healthy. Only they can show a second accident."""
        if not (going := self.going()[: _MOST_PASSED // _PASSED]):
            return []
        with self._listing.db.read() as connection:
            each = [candidates.passed_by(connection, self._listing.site, sweep, _PASSED) for sweep in going]
        return [*filter(self._queue.may_visit, self._listing.unchanged(distinct(in_turn(each))))]

    def learn(self, conclusive: Sequence[Judged]) -> None:
        sightings = [(judged.seen, judged.begun) for judged in conclusive]
        tried = self._last_tried([seen for seen, _ in sightings])
        self._restart(sightings, tried)
        for seen, begun in sightings:
            for problem in begun:
                if among := self._to_sweep(seen, problem):
                    self._start(seen.section, problem.kind, among)
        self._join_small_sections()
        for seen, begun in sightings:
            for sweep in self.covering(seen.section):
                is_first = tried.get(seen.id, 0) < sweep.began.number
                if is_first and not sweep.finished and _is_among(seen, sweep.among):
                    self._count(sweep, next((p for p in begun if p.kind == sweep.kind), None))
        self._discount_fixes(conclusive)
        for sweep in self.going():
            if sweep.size and sweep.visits >= REVISITS and not _is_worth_it(sweep):
                self._finish(sweep)

    def fill_queue(self) -> None:
        """For the sweeps that have no visits waiting."""
        if not self.going():
            return
        waiting = self._queue.sweeps()
        # The waiting visits may be those of another sweep in the section.
        idle = [s for s in self.going() if s.section not in waiting or (not s.size and s.visits >= REVISITS)]
        to_fill = [sweep for sweep in idle if self._may_have_more(sweep) and _is_worth_it(sweep)]
        for sweep in idle:
            if sweep not in to_fill:
                self._finish(sweep)
        if not to_fill:
            return
        most = max(_MOST_QUEUED // len(to_fill), REVISITS)
        found = self._scan([sweep for sweep in to_fill if sweep.among is not Among.UNLISTED], most)
        for sweep in to_fill:
            pages, total = found.get(sweep) or self._unlisted(sweep, most)
            self._queue.add(pages, Reason.SWEEP, sweep.section)
            self._put(
                replace(sweep, size=sweep.visits + total, has_more=len(pages) >= most, finished=not pages)
            )

    def _may_have_more(self, sweep: Sweep) -> bool:
        """A later check may have brought further pages."""
        return sweep.has_more or sweep.began.check < self._occasion.check

    def _last_tried(self, sightings: Sequence[Sighting]) -> dict[int, int]:
        """The number of each page's last occasion, if its visit was conclusive."""
        ids = [seen.id for seen in sightings if not seen.history.inconclusive]
        if not (ids and self.going()):
            return {}
        with self._listing.db.read() as connection:
            return candidates.last_tried(connection, ids)

    def _restart(
        self, sightings: Sequence[tuple[Sighting, Sequence[Problem]]], tried: dict[int, int]
    ) -> None:
        """If pages break that a sweep has passed, that is a second accident."""
        broke = Counter(
            sweep
            for seen, begun in sightings
            if begun and not any(map(is_down, seen.history.problems))
            for sweep in self.covering(seen.section)
            if tried.get(seen.id, 0) >= sweep.began.number and _is_among(seen, sweep.among)
            if any(problem.kind == sweep.kind for problem in begun)
        )
        for sweep, pages in broke.items():
            if pages >= BROKEN_TOGETHER:
                self._put(Sweep(sweep.section, sweep.kind, sweep.among, self._occasion, size=sweep.size))

    def _to_sweep(self, seen: Sighting, problem: Problem) -> Among | None:
        if not seen.page.is_listed:
            return Among.UNLISTED if _is_among(seen, Among.UNLISTED) else None
        if problem.origin is Origin.BROKE:
            return Among.LISTED
        always, visited = self._always_had(seen.section, problem.kind)
        if problem.origin is Origin.CAME:
            return None if is_usual(always, visited) else Among.NEW_PAGES
        return None if always or not visited else Among.LISTED

    def _count_old(self, section: str, kind: str) -> tuple[int, int]:
        """How many of a section's pages always had a problem, and how many were visited."""
        with self._listing.db.read() as connection:
            always = problems.count_old(connection, self._listing.site, section, kind)
            return always, visits.count_seen_listed(connection, self._listing.site, section)

    def _start(self, section: str, kind: str, among: Among) -> None:
        if any((sweep.kind, sweep.among) == (kind, among) for sweep in self.covering(section)):
            return
        self._put(Sweep(section, kind, among, self._occasion))
        if among is Among.LISTED:
            with self._listing.db.read() as connection:
                (known,) = candidates.to_revisit(
                    connection, self._listing.site, [section], 2 * REVISITS, self._occasion
                )
            pages = [*filter(self._queue.may_visit, self._listing.unchanged(known))]
            self._queue.add(pages[:REVISITS], Reason.SWEEP, section)

    def _join_small_sections(self) -> None:
        """A site with URLs like /1234/red-tent has a section for each page."""
        small = Counter(
            (sweep.kind, sweep.among)
            for sweep in self
            if sweep.among is Among.UNLISTED or self._listing.size_of(sweep.section) < LEAST_SECTION
        )
        for (kind, among), sections in small.items():
            if sections >= _SHARED_BY and (SMALL_SECTIONS, kind, among) not in self._sweeps:
                self._put(Sweep(SMALL_SECTIONS, kind, among, self._occasion))

    def _count(self, sweep: Sweep, hit: Problem | None) -> None:
        has_broken = hit is not None and hit.origin is not Origin.OLD
        hits, broke = sweep.hits + bool(hit), sweep.broke + has_broken
        self._put(replace(sweep, visits=sweep.visits + 1, hits=hits, broke=broke))

    def _discount_fixes(self, conclusive: Sequence[Judged]) -> None:
        """Other pages are presumed to have a regression only while known pages have it."""
        fixed = (p for judged in conclusive for p in judged.after if p.had and p.ending is Ending.HEALTHY)
        for problem in fixed:
            for sweep in self.covering(problem.section):
                if sweep.kind == problem.kind:
                    self._put(replace(sweep, broke=max(sweep.broke - 1, 0)))

    def _put(self, sweep: Sweep) -> None:
        self._sweeps[sweep.section, sweep.kind, sweep.among] = sweep

    def _finish(self, sweep: Sweep) -> None:
        self._put(replace(sweep, finished=True))
        if all(other.section != sweep.section for other in self.going()):
            self._queue.drop_sweep(sweep.section)

    def _scan(self, sweeps: Sequence[Sweep], most: int) -> dict[Sweep, tuple[list[PageToVisit], int]]:
        """For each, some of its pages in random order, those visited before first, and how many it has."""
        if not sweeps:
            return {}
        listing, names = self._listing, {sweep: str(place) for place, sweep in enumerate(sweeps)}
        known, unknown = Sample(most, self._occasion.check), Sample(most, self._occasion.check)
        began, large = max(sweep.began for sweep in sweeps), listing.large_sections()
        by_section: dict[str, list[Sweep]] = {}
        for sweep in sweeps:
            by_section.setdefault(sweep.section, []).append(sweep)
        wants_new = any(sweep.among is Among.NEW_PAGES for sweep in sweeps)
        for batch in batched(listing.unvisited(began), 5_000):
            came = listing.just_came([page.id for page, _ in batch], began.check) if wants_new else ()
            for page, is_known in batch:
                section = listing.section_of(page.key)
                of_small = () if section in large else by_section.get(SMALL_SECTIONS, ())
                for sweep in chain(by_section.get(section, ()), of_small):
                    if self._queue.may_visit(page) and (sweep.among is Among.LISTED or page.id in came):
                        (known if is_known else unknown).offer(page, names[sweep])
        return {
            sweep: ((known.of(name) + unknown.of(name))[:most], known.offered(name) + unknown.offered(name))
            for sweep, name in names.items()
        }

    def _unlisted(self, sweep: Sweep, most: int) -> tuple[list[PageToVisit], int]:
        with self._listing.db.read() as connection:
            stored = candidates.unlisted_for(connection, self._listing.site, sweep, most)
        pages = [*filter(self._queue.may_visit, self._listing.unchanged(stored))]
        return pages, len(pages)


def _is_among(seen: Sighting, among: Among) -> bool:
    if among is Among.UNLISTED:
        is_accepted = any(p.kind == UNLISTED and p.acknowledged_at for p in seen.history.problems)
        return seen.history.unlisted is not None and (seen.history.unlisted.is_old_url or is_accepted)
    return seen.page.is_listed and (among is Among.LISTED or seen.just_came)


def _is_worth_it(sweep: Sweep) -> bool:
    """A fault that only first visits find may always have been there."""
    return sweep.broke > 0 and 10 * sweep.hits >= sweep.visits
