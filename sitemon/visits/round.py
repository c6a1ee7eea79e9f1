"""A round of visits: those of a check, or those that follow it. It chooses pages, and stores nothing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice, repeat, takewhile
from operator import itemgetter

from sitemon.alerts.problems import RuleContext, after_visit, protection
from sitemon.alerts.site_rules import own_hosts
from sitemon.diff.changes import ChangeSet
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import RawDiff
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.insights.series import find_series, series_finder
from sitemon.model.address import as_key, glob_pieces, host_of, origin_of, section_of, without_www
from sitemon.model.alert import AlertRecord, Rule
from sitemon.model.change import KEY, NEW, OLD, PAGE, Change, Kind, Silent
from sitemon.model.problem import Presence, Problem
from sitemon.model.visit import SMALL_SECTIONS, JudgedVisit, PageToVisit, Sweep, VisitsLeft
from sitemon.progress import Progress
from sitemon.spool import CompactSet
from sitemon.store import browse, changes, clicks, problems, visits
from sitemon.store.commit import VisitBatch
from sitemon.store.database import Database
from sitemon.store.sites import SiteState
from sitemon.visits import plan
from sitemon.visits.fetch import Visitor
from sitemon.visits.judging import VisitJudge
from sitemon.visits.novelty import SWEEP_STEP
from sitemon.visits.plan import Sample

UNPACED_FOLLOW_UPS = 1_000
FOLLOW_UPS_A_SECOND = 5
_MOST_ROUTINE = 1_000  # before a check is stored. Further ones are owed
_BATCH = 60
_QUEUED = 5_000  # pages that one look-up fetches
_MOST_PLACES = 20_000  # of the order of turns, in one look-up


@dataclass(frozen=True)
class PendingCheck:
    """What a check has found in the sitemaps, which the database does not know yet."""

    found: RawDiff
    pairing: Pairing
    edits: ChangeSet
    clicks: Mapping[str, int]  # of the missing pages, by key
    is_down: bool  # every file has failed, robots.txt too

    @cached_property
    def leaving(self) -> CompactSet:
        silently = (change for change in self.found.silent if change.kind is Silent.LEFT)
        return CompactSet(map(itemgetter(PAGE), chain(self.found.missing.rows(), silently)))

    @cached_property
    def came(self) -> CompactSet:
        return CompactSet(map(itemgetter(PAGE), self.found.new.rows()))

    @cached_property
    def keys_that_came(self) -> CompactSet:
        return CompactSet(map(itemgetter(KEY), self.found.new.rows()))


class VisitRound:
    """Also the `Listed` of its VisitJudge: it knows the site's pages as they are now."""

    def __init__(
        self,
        db: Database,
        state: SiteState,
        alerts: Iterable[AlertRecord],
        client: Client,
        folder: str | None,
        progress: Progress,
        pending: PendingCheck | None = None,
    ) -> None:
        self._db, self._state, self._site, self._folder = db, state, client.site, folder
        self._progress, self._pending = progress, pending
        self._ids = state.site.page_ids[: state.memory.pages_numbered]
        self._open_alerts = {alert.number: alert for alert in alerts if alert.closed_at is None}
        self._check = state.site.last_check + (pending is not None)
        with db.read() as connection:
            self._top_pages = clicks.top_pages(connection, state.site) if self._site.protect != () else {}
        self._context = RuleContext(self._site, folder, self._check, client.clock.now(), {}, self._top_pages)
        self._todo = state.visiting
        if pending:
            self._todo = replace(self._todo, follow_ups=0, given_up=tuple(self._foreign_hosts(pending)))
        start_page = f"{origin_of(as_key(self._site.url))}{folder or ''}/"
        self._visitor = Visitor(client, start_page, self._todo.given_up)
        self._judge = VisitJudge(
            db, state.site, client, self._visitor, self, folder, self._check, self._todo.sweeps
        )
        self._taken: set[int] = set()  # no page is visited twice
        self._queue: Iterator[PageToVisit] = iter(())  # pages that left, and problems that are due
        self._sweep_queues: dict[str, Iterator[PageToVisit]] = {}  # by section
        self._stalled: set[str] = set()  # sections whose host gets no more visits before the next check
        self._alerts_changed: set[int] = set()
        self._offered: dict[int, int] = {}  # pages whose turn has come, each with the place after it
        self._done = self._expected = 0

    def during_check(self, budget: Budget) -> VisitBatch:
        """The routine visits, and as many follow-up visits as there is time for."""
        assert self._pending is not None
        if not self._site.probe:
            return VisitBatch([], {}, VisitsLeft(turn=self._todo.turn), has_more=False)
        if self._pending.is_down:
            # That is one cause, and `unreadable` tells of it if it lasts. Every page would fail too.
            return VisitBatch([], {}, replace(self._todo, follow_ups=self._site.follow_up), has_more=False)
        pages = self._routine(self._pending)
        self._expected = len(pages)
        seen = self._visit(pages, budget)
        self._todo = replace(self._todo, waiting=_unseen((page for page in pages if page.listed), seen))
        self._queue = chain(self._queue, self._due())
        latest = seen
        while latest and budget.has_time():
            self._queue_changed_alerts(latest)
            latest = self._follow_up(budget, self._site.follow_up - self._todo.follow_ups)
            seen += latest
        return self._visited(seen)

    def next_batch(self, budget: Budget, is_recheck: bool = False) -> VisitBatch:
        """Some of the visits that are left after a check. It has no visits once none can be made."""
        if is_recheck and not self._done:
            self._visitor.given_up.intersection_update(self._leaked_hosts())
        room = _BATCH if is_recheck else self._site.follow_up - self._todo.follow_ups
        seen = self._follow_up(budget, room)
        if not seen and room > 0:
            self._queue = self._due()
            seen = self._follow_up(budget, room)
        while not seen and budget.has_time() and (self._todo.waiting or self._todo.turns_owed):
            seen = self._owed(budget)
        return self._visited(seen)

    def listed_among(self, keys: list[str]) -> set[str]:
        stored = visits.listed_among(self._db, self._state.site, keys)
        if not self._pending:
            return set(stored)
        staying = {key for key, page in stored.items() if page not in self._pending.leaving}
        return staying | {key for key in keys if key in self._pending.keys_that_came}

    def just_came(self, ids: list[int]) -> set[int]:
        if self._pending:
            return {page for page in ids if page in self._pending.came}
        since = min((sweep.check for sweep in self._going()), default=self._check)
        return changes.came_since(self._db, ids, since)

    def _visited(self, seen: list[JudgedVisit]) -> VisitBatch:
        sweeps = tuple(self._judge.sweeps.values())
        self._todo = replace(self._todo, sweeps=sweeps, given_up=tuple(self._visitor.given_up))
        may_sweep = bool(self._going()) and self._todo.follow_ups < self._site.follow_up
        has_more = may_sweep or bool(self._todo.waiting or self._todo.turns_owed)
        return VisitBatch(seen, self._judge.summaries_of(seen), self._todo, has_more)

    def _routine(self, pending: PendingCheck) -> list[PageToVisit]:
        db, stored, budget = self._db, self._state.site, min(self._site.probe, _MOST_ROUTINE)
        protected, left, came, redated = self._changed_pages(pending, budget)
        with_problems = problems.to_visit(db, stored, budget, problems.in_alerts(self._open_alerts))
        other_problems = problems.to_visit(db, stored, budget, ~problems.IS_HELD)
        globs = protection(self._site, self._folder)
        protected += self._as_stored(_page_of(problem) for problem in with_problems if problem.protected)
        protected += self._as_stored(
            visits.matching(db, stored, globs, self._state.hosts, [*self._top_pages.values()])
        )
        if self._todo.has_begun:
            sections = plan.sections_to_visit(
                [*browse.sections(db, stored, _QUEUED).largest], budget, self._check
            )
            known = plan.in_turn(visits.visited_before(db, stored, sections, plan.PER_SECTION))
            by_section, in_order = self._as_stored(islice(known, max(budget // 2, 1))), self._in_order()
        else:
            stored_before = (
                ([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])
                for rows in self._stored_pages()
            )
            everything = chain(stored_before, pending.found.writes.new.addresses())
            by_section, in_order = iter(plan.spread(everything, budget)), iter(())
            protected += self._protected_among_new(pending)
        groups = plan.Groups(
            [page for page in protected if self._may_visit(page)],
            filter(self._may_visit, left),
            filter(self._may_visit, came),
            filter(self._may_visit, redated),
            self._as_stored(map(_page_of, with_problems)),
            self._as_stored(map(_page_of, other_problems)),
            self._as_stored(visits.not_visited_in(db, self._todo.waiting, self._check)),
            filter(self._may_visit, by_section),
            in_order,
        )
        pages = plan.routine(groups, budget, self._check)
        self._move_turn_on(pages)
        self._queue = chain((page for page in protected if not page.listed), left)
        owed = self._site.probe - budget if len(pages) == budget else 0
        self._todo = replace(self._todo, has_begun=self._todo.has_begun or bool(pages), turns_owed=owed)
        return pages

    def _changed_pages(
        self, pending: PendingCheck, budget: int
    ) -> tuple[list[PageToVisit], Sample, Iterable[PageToVisit], Sample]:
        """The protected ones, those that left, those that came (series last), and the redated."""
        most = budget + min(self._site.follow_up, 2 * UNPACED_FOLLOW_UPS)
        protected, left = Sample(most, self._check), Sample(most, self._check)
        came, in_series, redated = (Sample(budget, self._check) for _ in range(3))
        series_of = series_finder(find_series(pending.found.new, len(pending.found.new)))

        def offer(sample: Sample, page: PageToVisit, group: str | None = None) -> None:
            (protected if self._context.is_protected(page.key) else sample).offer(
                page, group or section_of(page.key)
            )

        for old in pending.pairing.missing:
            if old.kind is Kind.REMOVED:
                offer(left, PageToVisit(old.page, old.key, old.url, listed=False))
        for source, target, rewrite in pending.pairing.pairs:
            offer(left, PageToVisit(source[PAGE], source[KEY], source[OLD], False, target[NEW]), rewrite)
        for new in pending.found.new:
            number = series_of(new.key)
            offer(in_series if number else came, _listed(new), str(number) if number else None)
        for edit in chain(pending.edits.of_kind(Kind.LASTMOD), pending.edits.of_kind(Kind.MODIFIED)):
            if "lastmod" in edit.fields:
                offer(redated, _listed(edit)._replace(is_redated=True))
        by_clicks = sorted(protected, key=lambda page: -pending.clicks.get(page.key, 0))
        return by_clicks, left, chain(came, in_series), redated

    def _protected_among_new(self, pending: PendingCheck) -> Iterator[PageToVisit]:
        is_protected = self._context.is_protected
        endings = tuple(glob_pieces(glob)[-1] for glob in protection(self._site, self._folder))
        for ids, keys, written in pending.found.writes.new.addresses() if endings else ():
            # The ending is far quicker to test than the whole glob.
            for place in compress(range(len(keys)), map(str.endswith, keys, repeat(endings))):
                if is_protected(key := keys[place]):
                    yield PageToVisit(ids[place], key, written[place] or key)

    def _in_order(self) -> Iterator[PageToVisit]:
        """Every listed page in its turn. `_move_turn_on` must be told which were taken."""
        start, count, self._offered = self._todo.turn, 2 * _BATCH, {}
        end = start + min(_MOST_PLACES, 2 * len(self._ids))
        while start < end:
            places = dict(plan.turn_order(self._ids, start, count))
            for page in self._as_stored(visits.not_visited_in(self._db, [*places], self._check)):
                self._offered.setdefault(page.id, places[page.id])
                yield page._replace(is_random=True, is_in_turn=True)
            start, count = max(places.values(), default=start + count), min(2 * count, _QUEUED)
            if not self._offered:
                self._todo = replace(self._todo, turn=start)

    def _move_turn_on(self, taken: list[PageToVisit]) -> None:
        ids = {page.id for page in taken}
        for page in takewhile(ids.__contains__, self._offered):
            self._todo = replace(self._todo, turn=self._offered[page])

    def _owed(self, budget: Budget) -> list[JudgedVisit]:
        """Routine visits for which the check had no time."""
        todo = self._todo
        if todo.waiting:
            ids, rest = todo.waiting[:_BATCH], todo.waiting[_BATCH:]
            pages = [*self._as_stored(visits.not_visited_in(self._db, ids, self._check))]
        else:
            pages, rest = [*islice(plan.distinct(self._in_order()), min(todo.turns_owed, _BATCH))], ()
            self._move_turn_on(pages)
            self._todo = replace(self._todo, turns_owed=todo.turns_owed - len(pages) if pages else 0)
        seen = self._visit(pages, budget)
        unseen = () if budget.has_time() else _unseen(pages, seen)
        self._todo = replace(self._todo, waiting=(*unseen, *rest))
        return seen

    def _follow_up(self, budget: Budget, room: int) -> list[JudgedVisit]:
        """One batch, unless it proves to have no page that can be visited."""
        while room > 0 and budget.has_time():
            swept = self._swept_pages()
            queued = islice(filter(self._may_visit, self._queue), _BATCH)
            if not (pages := [*islice(plan.distinct(plan.in_turn([queued, swept])), room)]):
                break
            made = self._todo.follow_ups
            unpaced = UNPACED_FOLLOW_UPS - made
            seen = self._visit(pages[: max(unpaced, 0)], budget)
            seen += self._visit(pages[max(unpaced, 0) :], budget, FOLLOW_UPS_A_SECOND)
            self._todo = replace(self._todo, follow_ups=made + len(seen))
            if seen:
                return seen
        return []

    def _due(self) -> Iterator[PageToVisit]:
        due = problems.is_due(self._check)
        with self._db.read() as connection:
            self._expected = self._done + problems.count(connection, self._state.site, due)
        yield from self._as_stored(map(_page_of, problems.to_visit(self._db, self._state.site, _QUEUED, due)))

    def _queue_changed_alerts(self, seen: list[JudgedVisit]) -> None:
        """The rest of an alert's problems, once one has changed. After the check, the store marks them."""
        if not self._open_alerts:
            return
        with self._db.read() as connection:
            stored = problems.of_pages(connection, [found.page.id for found in seen])
        changed: set[int | None] = set()
        for found in seen:
            if before := stored.get(found.page.id):
                changed |= before.alerts_to_revisit(after_visit(before, found, self._context))
        if numbers := {number for number in self._open_alerts if number in changed} - self._alerts_changed:
            self._alerts_changed |= numbers
            rest = problems.to_visit(self._db, self._state.site, _QUEUED, problems.in_alerts(numbers))
            self._queue = chain(self._queue, self._as_stored(map(_page_of, rest)))

    def _going(self) -> list[Sweep]:
        return [
            sweep
            for sweep in self._judge.sweeps.values()
            if not sweep.finished and sweep.section not in self._stalled
        ]

    def _swept_pages(self) -> list[PageToVisit]:
        """The next few of the sections that have been looked into the least."""
        since: dict[str, int] = {}
        for sweep in sorted(self._going(), key=lambda sweep: sweep.seen):
            since[sweep.section] = max(since.get(sweep.section, 0), sweep.check)
        self._queue_sections({name: check for name, check in since.items() if name not in self._sweep_queues})
        pages: list[PageToVisit] = []
        for section in since:
            if len(pages) >= _BATCH:
                break
            rest = (page for page in self._sweep_queues[section] if page.id not in self._taken)
            if not (some := [*islice(rest, SWEEP_STEP)]):
                self._judge.finish_sweeps(section)
            elif not any(map(self._may_visit, some)):
                self._stalled.add(section)
            pages += filter(self._may_visit, some)
        return pages

    def _queue_sections(self, since: dict[str, int]) -> None:
        """Their pages in random order, those that were visited before first. This is the one scan."""
        if not since:
            return
        visited = visits.checks_of_visits(self._db, self._state.site, [*since])
        with self._db.read() as connection:
            large = visits.large_sections(connection, self._state.site)
        size = min(self._site.follow_up, 100_000 // len(since)) + SWEEP_STEP
        leaked = self._leaked_hosts()
        again, first = Sample(size, self._check), Sample(size, self._check)
        came = ((new.page, new.key, new.url) for new in self._pending.found.new) if self._pending else ()
        for page, key, url in chain(chain.from_iterable(self._stored_pages()), came):
            if (section := section_of(key)) not in since and section not in large:
                section = SMALL_SECTIONS
            if section in since and visited.get(page, 0) < since[section] and host_of(key) not in leaked:
                (again if page in visited else first).offer(
                    PageToVisit(page, key, url, is_random=True), section
                )
        self._sweep_queues |= {section: chain(again.of(section), first.of(section)) for section in since}

    def _stored_pages(self) -> Iterator[list[tuple[int, str, str]]]:
        leaving = self._pending.leaving if self._pending else ()
        return (
            [row for row in rows if row[0] not in leaving]
            for rows in visits.listed_pages(self._db, self._ids)
        )

    def _as_stored(self, pages: Iterable[PageToVisit]) -> Iterator[PageToVisit]:
        """Those that can be visited, and of which the database's word still holds."""
        pending = self._pending
        for page in filter(self._may_visit, pages):
            if not pending or page.id not in (pending.leaving if page.listed else pending.came):
                yield page

    def _may_visit(self, page: PageToVisit) -> bool:
        return page.id not in self._taken and host_of(page.key) not in self._visitor.given_up

    def _visit(
        self, pages: list[PageToVisit], budget: Budget, per_second: float | None = None
    ) -> list[JudgedVisit]:
        def count() -> None:
            self._done += 1
            self._progress(
                "visiting pages", self._done, self._expected if self._done <= self._expected else 0
            )

        self._taken.update(page.id for page in pages)
        return self._judge.visit_and_judge(pages, budget, per_second, count) if pages else []

    def _leaked_hosts(self) -> tuple[str, ...]:
        leaks = (alert for alert in self._open_alerts.values() if alert.rule is Rule.FOREIGN_HOST)
        return next((alert.tracked.names for alert in leaks), ())

    def _foreign_hosts(self, pending: PendingCheck) -> Iterator[str]:
        """Their pages are told of by `foreign_host`, and sitemon has no business there."""
        leaked = self._leaked_hosts()
        own = own_hosts(self._site, self._state.alert_memory, self._state.hosts, leaked)
        new = pending.found.tallies.hosts if self._state.memory.has_baseline and pending.found.new else ()
        return (host for host in (*leaked, *new) if without_www(host) not in own)


def _unseen(pages: Iterable[PageToVisit], seen: list[JudgedVisit]) -> tuple[int, ...]:
    """In their order, in which pages that were visited before come early."""
    ids = {found.page.id for found in seen}
    return tuple(page.id for page in pages if page.id not in ids)


def _listed(change: Change) -> PageToVisit:
    return PageToVisit(change.page, change.key, change.url)


def _page_of(problem: Problem) -> PageToVisit:
    return PageToVisit(
        problem.page, as_key(problem.url), problem.url, problem.presence is Presence.LISTED, problem.moved_to
    )
