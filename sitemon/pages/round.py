"""A round of visits: a check's, those that follow it, or a recheck's. It stores nothing."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sitemon.config.settings import Site
from sitemon.core.progress import Progress
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import homepage_of
from sitemon.model.crawl import Crawl
from sitemon.model.memory import Scope
from sitemon.model.problem import Fault
from sitemon.model.visit import FOLLOW_UPS, Occasion, PageToVisit, Reason, VisitBatch
from sitemon.pages.inspection import Inspector
from sitemon.pages.listing import Listing, PendingCheck
from sitemon.pages.problems import Judged, Sighting, mostly_fixed
from sitemon.pages.queue import VisitQueue
from sitemon.pages.routine import Routine
from sitemon.pages.surroundings import Surroundings
from sitemon.pages.sweeps import Sweeps
from sitemon.store import candidates
from sitemon.store.sites import SiteState
from sitemon.visiting.link_rules import SiteLinks
from sitemon.visiting.visitor import Visitor

UNPACED_FOLLOW_UPS = 1_000
FOLLOW_UPS_A_SECOND = 5
CRAWLS_A_SECOND = 5  # unless the site has a `rate`
_BATCH = 60
_OF_AN_ALERT = 5_000  # pages that are queued at once. The rest follow when the batch is stored


def crawl_pace(site: Site) -> float | None:
    """Requests a second. None if the site's own `rate` limits them."""
    return None if site.rate else CRAWLS_A_SECOND


class Round:
    def __init__(
        self,
        client: Client,
        state: SiteState,
        listing: Listing,
        occasion: Occasion,
        open_alerts: Collection[int],
        progress: Progress,
    ) -> None:
        self._client, self._site, self._state, self._listing = client, client.site, state, listing
        self._occasion, self._open_alerts, self._progress = occasion, open_alerts, progress
        homepage = homepage_of(self._site.url, listing.folder)
        self._visitor = Visitor(client, homepage, state.visiting.given_up, state.visiting.usual)
        self._queue = VisitQueue(listing, self._visitor.given_up)
        self._sweeps = Sweeps(listing, self._queue, occasion, state.visiting.sweeps)
        site_links = SiteLinks(homepage, Scope(listing.folder, self._site.ignore))
        self._surroundings = Surroundings(client, self._visitor, listing, site_links)
        self._inspector = Inspector(
            client, self._visitor, listing, self._sweeps, self._surroundings, occasion
        )
        self._is_crawl, self._at_once = False, _BATCH
        self._batch = VisitBatch(state.visiting)
        self._queued_alerts, self._queued_faults = set[int](), set[Fault]()
        self._follow_ups = 0 if occasion.is_recheck else state.visiting.follow_ups
        self._done = self.expected = 0

    def during_check(self, pending: PendingCheck, budget: Budget) -> VisitBatch:
        """The routine visits, and as many from the queue as there is time for."""
        passed = self._queue.take_these(self._sweeps.passed())
        routine = Routine(self._site, self._state, self._listing, pending, self._queue.may_visit)
        pages = self._queue.take_these(routine.choose(self._open_alerts))
        self._batch.state = replace(self._batch.state, cursor=routine.cursor)
        self._batch.turns_owed = self._site.probe - routine.budget if len(pages) == routine.budget else 0
        self._queue.add(routine.left, Reason.UNLISTED)
        self._queue.add(routine.relisted_with_problems(), Reason.ALERT)
        self.expected, self._surroundings.repeats = len(passed) + len(pages), True
        self._visit([*passed, *pages], budget)
        while self._visit_queued(budget):
            pass
        return self._hand_over()

    def next_batch(self, budget: Budget, least: int) -> VisitBatch:
        """At least that many visits from the queue, if it has them. None once none can be made."""
        while self._visit_queued(budget) and len(self._batch.visits) < least:
            pass
        return self._hand_over()

    def next_of_crawl(self, budget: Budget, least: int, crawl: Crawl) -> VisitBatch:
        """As `next_batch`. The links that are requested for their pages count as crawled."""
        self._is_crawl, self._surroundings.room = True, self._site.crawl_limit - crawl.urls
        self._at_once = min(least, _BATCH)
        return self.next_batch(budget, least)

    def _visit_queued(self, budget: Budget) -> bool:
        """False if there is nothing left that can be visited now."""
        reasons, room = {*(Reason if self._is_crawl else FOLLOW_UPS)} - {Reason.ROUTINE}, self._at_once
        if not self._occasion.is_recheck:
            state = replace(self._batch.state, follow_ups=self._follow_ups)
            reasons = {*state.reasons_allowed(self._site.follow_up)}
            room = min(room, self._site.follow_up - self._follow_ups) if Reason.SWEEP in reasons else room
        if Reason.SWEEP in reasons:  # also without time for visits, since a sweep may have none left
            self._sweeps.fill_queue()
        if not budget.has_time():
            return False
        pages = self._queue.take(reasons, room)
        if self._is_crawl:
            self._visit(pages, budget, crawl_pace(self._site))
            return bool(pages)
        unpaced = max(UNPACED_FOLLOW_UPS - self._follow_ups, 0)
        if all(page.reason is Reason.ROUTINE for page in pages):
            unpaced = len(pages)
        made = self._visit(pages[:unpaced], budget)
        made += self._visit(pages[unpaced:], budget, FOLLOW_UPS_A_SECOND)
        self._follow_ups += sum(page.reason is not Reason.ROUTINE for page in made)
        return bool(pages)

    def _visit(
        self, pages: Sequence[PageToVisit], budget: Budget, per_second: float | None = None
    ) -> list[PageToVisit]:
        """Returns those that got their visit."""
        if not pages:
            return []
        found = self._inspector.inspect(pages, budget, per_second, self._count)
        made = {visited.page.id: visited.page for visited, _ in found}
        missed = [page for page in pages if page.id not in made]
        self._queue.put_back(
            page if page.listed else page._replace(reason=Reason.UNLISTED) for page in missed
        )
        if any(map(self._queue.may_visit, missed)):
            budget.cancel()  # what is left of it is too little for another visit
        self._batch.visits += (visited for visited, _ in found)
        self._batch.to_count += (visited for visited, judged in found if _is_counted(judged.seen))
        self._sweeps.learn([judged for visited, judged in found if not visited.visit.inconclusive])
        self._queue_alike([judged for _, judged in found])
        return [*made.values()]

    def _count(self) -> None:
        self._done += 1
        self._progress("visiting pages", self._done, self.expected if self._done <= self.expected else 0)

    def _queue_alike(self, found: Sequence[Judged]) -> None:
        """Once a page of an open alert has changed, or a fault is mostly fixed, the others may be too."""
        changed = {number for judged in found for number in judged.changed_alerts}
        alerts = changed.intersection(self._open_alerts) - self._queued_alerts
        faults = mostly_fixed(found) - self._queued_faults
        if not (alerts or faults):
            return
        self._queued_alerts |= alerts
        self._queued_faults |= faults
        self._batch.changed_alerts |= alerts
        self._batch.fixed_faults |= faults
        with self._listing.db.read() as connection:
            which = candidates.may_have_changed(alerts, faults, self._occasion)
            pages = candidates.with_problems(connection, self._listing.site, _OF_AN_ALERT, which)
        self._queue.add(self._listing.unchanged(pages), Reason.ALERT)

    def _hand_over(self) -> VisitBatch:
        batch, state = self._batch, self._batch.state
        batch.queued = self._queue.hand_over()
        batch.targets, batch.assets = self._surroundings.hand_over()
        can_go_on = self._site.follow_up > 0 or (self._occasion.is_recheck and bool(batch.visits))
        batch.state = replace(
            state,
            sweeps=tuple(sweep if can_go_on else replace(sweep, finished=True) for sweep in self._sweeps),
            follow_ups=state.follow_ups if self._occasion.is_recheck else self._follow_ups,
            given_up=tuple(self._visitor.given_up),
            usual=self._visitor.usual,
            host_limits=self._client.host_limits(),
        )
        self._batch = VisitBatch(batch.state)
        return batch


def _is_counted(seen: Sighting) -> bool:
    """An old URL on a host that no longer exists says nothing about whether the site can be visited."""
    unlisted = seen.history.unlisted
    is_extra = unlisted is not None and (unlisted.is_old_url or not unlisted.presence.has_left)
    return not (is_extra and seen.visit.inconclusive)
