"""The visits that come after a check: those that it left, a recheck's and a crawl's."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from sitemon.check.commits import Routing, begin_crawl, begin_recheck, commit_visits
from sitemon.check.monitor import client_for, holding_new_urls, leaked_hosts, open_numbers
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.fetch.limits import Budget
from sitemon.model.alert import AlertState
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.model.visit import Occasion, VisitBatch
from sitemon.pages.listing import Listing
from sitemon.store import alerts, crawls, sites
from sitemon.store.database import Database
from sitemon.store.transaction import Overtaken

_PROBLEMS_A_VISIT, _LARGEST_BATCH = 50, 2_000
_CRAWL_BATCH_SECONDS, _LARGEST_CRAWL_BATCH = 2, 240  # what a kill can lose

Batches = Iterator[tuple[VisitBatch, Result]]  # each as it is stored, with what it did to the alerts


class _WouldAlert(Exception):
    """Undoes the storing of a batch."""


@dataclass(frozen=True)
class QueuedVisits:
    """Each method goes on until no visit is left or the budget ends. One process makes a site's at a time."""

    db: Database
    site: Site
    clock: Clock
    route: Routing
    budget: Budget
    progress: Progress = no_progress
    # A crawl gives this the listed pages that a deploy may have removed. It may check the site.
    check_if_removed: Callable[[Collection[int]], None] = lambda pages: None

    def follow_up(self) -> Batches:
        with self._lock(wait=False) as held:
            while held and (state := self._state()) and state.visits_left:
                yield from self._round(state, Occasion(state.site.last_check))

    def recheck(self, page: int | None = None) -> Batches:
        """Of that page, or else of all with a problem."""
        with self._lock(wait=True):
            expected, is_done = begin_recheck(self.db, self.site, self.clock.now(), page), False
            while not is_done and (state := self._state()):
                occasion = Occasion(state.site.last_check, is_recheck=True)
                for batch, result in self._round(self._with_another_chance(state), occasion, expected):
                    yield batch, result
                    is_done = not batch.visits

    def crawl(self, by_hand: bool = False, may_begin: bool = True) -> Batches:
        """The one under way, or else a new one. It makes way for a check's visits and for a recheck."""
        with self._lock(wait=by_hand) as held:
            if held and (state := self._state()):
                self._confirm_finds(state.site)
            if held and may_begin:
                begin_crawl(self.db, self.site, self.clock.now(), by_hand)
            while held and (state := self._state()):
                crawl, check = state.crawl, state.site.last_check
                if not crawl.is_running or crawl.waits_after >= check:
                    return
                if state.visits_left:
                    yield from self._round(state, Occasion(check))
                    continue
                state, by_hand = self._with_another_chance(state) if by_hand else state, False
                yield from self._round(state, Occasion(check, is_recheck=True), is_crawl=True)

    @contextmanager
    def _lock(self, wait: bool) -> Iterator[bool]:
        with ExitStack() as held:
            with self._next_in_line(wait) as is_next:
                is_held = is_next and held.enter_context(self.db.exclusive(f"visits {self.site.name}", wait))
            yield is_held

    def _next_in_line(self, wait: bool) -> AbstractContextManager[bool]:
        """Whoever waits for the lock holds this one, so that a crawl in any process can make way."""
        return self.db.exclusive(f"next visits {self.site.name}", wait)

    def _make_way(self) -> None:
        with self._next_in_line(wait=False) as is_free:
            if not is_free:
                self.budget.cancel()

    def _state(self) -> sites.SiteState | None:
        """None if no visit can be made."""
        if self.site.probe and self.budget.has_time() and sites.find_site(self.db, self.site.name):
            return sites.load_state(self.db, self.site.name, self.site.url)
        return None

    def _with_another_chance(self, state: sites.SiteState) -> sites.SiteState:
        """For the hosts that failed."""
        leaked = leaked_hosts(alerts.latest_of(self.db, state.site))
        return replace(state, visiting=replace(state.visiting, given_up=leaked))

    def _confirm_finds(self, site: sites.StoredSite) -> None:
        """A page that is broken at its first visit always was, unless a deploy has just removed it."""
        if pages := crawls.with_unconfirmed_finds(self.db, site, self.clock.now()):
            self.check_if_removed({*pages})

    def _commit_of_crawl(self, site: sites.StoredSite, occasion: Occasion, batch: VisitBatch) -> Result:
        """Visits to listed pages raise no alert before the sitemap has been read again."""

        def commit(route: Routing) -> Result:
            now = self.clock.now()
            return commit_visits(self.db, site, self.site, occasion, batch, now, route, is_crawl=True)

        def unless_raised(result: Result) -> list[Message]:
            if listed and any(alert.state is AlertState.RAISED for alert in result.alerts):
                raise _WouldAlert
            return self.route(result)

        listed = {seen.page.id for seen in batch.visits if seen.page.listed}
        if not batch.visits:  # the crawl may end with it
            self._confirm_finds(site)
        try:
            return commit(unless_raised)
        except _WouldAlert:
            self.check_if_removed(listed)
            return commit(self.route)

    def _round(
        self, state: sites.SiteState, occasion: Occasion, expected: int = 0, is_crawl: bool = False
    ) -> Batches:
        """Its last batch is empty, unless the budget ends or a check comes between."""
        from sitemon.pages.round import CRAWLS_A_SECOND, Round  # the parsers of pages are slow to load

        db, site, budget, crawl = self.db, self.site, self.budget, state.crawl
        # Storing a batch goes through all problems, so many of them call for larger batches.
        least = min(sites.problem_count(db, site.name) // _PROBLEMS_A_VISIT + 1, _LARGEST_BATCH)
        of_crawl = min(round((site.rate or CRAWLS_A_SECOND) * _CRAWL_BATCH_SECONDS), _LARGEST_CRAWL_BATCH)
        unstored = shown = 0

        def show_crawl(doing: str, done: int = 0, total: int = 0) -> None:
            """A page may be visited twice in a batch, so the stored count can be lower than the one shown."""
            nonlocal unstored, shown
            unstored += 1
            shown = min(max(shown, crawl.visited + unstored), crawl.urls)
            self.progress("crawling", shown, crawl.urls)

        with client_for(site, self.clock, state) as client, suppress(Overtaken):
            listing = Listing(db, state, state.memory.sections_folder)
            opened = open_numbers(alerts.latest_of(db, state.site))
            made = Round(client, state, listing, occasion, opened, show_crawl if is_crawl else self.progress)
            made.expected = expected
            while budget.has_time():
                batch = (
                    made.next_of_crawl(budget, max(of_crawl, least), crawl)
                    if is_crawl
                    else made.next_batch(budget, least)
                )
                if not batch.visits and not budget.has_time():
                    return
                if any(seen.visit.links for seen in batch.visits):
                    with holding_new_urls(db, site, wait=True):
                        pass
                if is_crawl:
                    yield batch, self._commit_of_crawl(state.site, occasion, batch)
                else:
                    now = self.clock.now()
                    yield batch, commit_visits(db, state.site, site, occasion, batch, now, self.route)
                if not batch.visits:
                    return
                if is_crawl:
                    crawl, unstored = crawls.of(db, state.site), 0
                    self._make_way()
