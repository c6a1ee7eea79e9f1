"""Visits some pages of a stored site, confirms what has changed on them, and says what it means."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key
from sitemon.model.problem import Origin, Presence, Unlisted
from sitemon.model.visit import SMALL_SECTIONS, History, Occasion, PageToVisit, Visit, Visited
from sitemon.page_checks import Page, summary_of
from sitemon.pages.edits import compare, needs_second_look
from sitemon.pages.listing import Listing
from sitemon.pages.problems import Judged, Sighting, after_visit, with_history
from sitemon.pages.surroundings import Surroundings
from sitemon.pages.sweeps import Sweeps
from sitemon.store import visits
from sitemon.visiting.confirm import Confirmer, is_server_error
from sitemon.visiting.visitor import Visitor


class _InHand(NamedTuple):
    page: PageToVisit
    history: History
    section: str
    just_came: bool


class Inspector:
    """One for each round."""

    def __init__(
        self,
        client: Client,
        visitor: Visitor,
        listing: Listing,
        sweeps: Sweeps,
        surroundings: Surroundings,
        occasion: Occasion,
    ) -> None:
        self._clock, self._visitor, self._confirmer = client.clock, visitor, Confirmer(client, visitor)
        self._listing, self._sweeps, self._occasion = listing, sweeps, occasion
        self._surroundings, self._is_own = surroundings, not client.site.is_competitor
        self._pages: dict[str, _InHand] = {}
        self._judged: dict[str, Judged] = {}  # the visit of each that was last asked about

    def inspect(
        self,
        pages: Sequence[PageToVisit],
        budget: Budget,
        per_second: float | None,
        progress: Callable[[], None],
    ) -> list[tuple[Visited, Judged]]:
        """Pages for which there was no time, for the first visit or the second, are left out."""
        self._load(pages)
        first = self._first_visits(budget, per_second, progress)
        rewritten = [
            url for url, visit in first.items() if needs_second_look(self._pages[url].history, visit)
        ]
        final, second = self._confirmer.confirm(first, self._doubt, budget, rewritten)
        if self._confirmer.is_a_restart(self._new_server_errors(final), budget):
            failed = [url for url, visit in final.items() if is_server_error(visit)]
            again = self._confirmer.confirm(self._confirmer.visit_again(failed, budget), self._doubt, budget)
            final = {url: visit for url, visit in final.items() if url not in failed} | again.final
        final = self._with_surroundings(final, budget, per_second)
        looks = {url: (first[url], second[url]) for url in final.keys() & rewritten}
        return [self._inspected(url, visit, looks.get(url)) for url, visit in final.items()]

    def _load(self, pages: Sequence[PageToVisit]) -> None:
        ids = [page.id for page in pages]
        with self._listing.db.read() as connection:
            histories = visits.histories(connection, ids)
        since = min((sweep.began.check for sweep in self._sweeps.going()), default=self._occasion.check)
        came = self._listing.just_came(ids, since)
        self._pages = {page.url: self._in_hand(page, histories[page.id], page.id in came) for page in pages}
        self._judged = {}

    def _in_hand(self, page: PageToVisit, history: History, just_came: bool) -> _InHand:
        """A check visits a page before it has stored that the page left or returned."""
        section = self._listing.section_of(page.key)
        if page.listed:
            history = history._replace(unlisted=None, expected_target=None)
        elif not history.unlisted:
            presence = Presence.MOVED if page.moved_to else Presence.REMOVED
            left = Unlisted(page.id, presence, section, self._clock.now(), self._occasion.check)
            history = history._replace(unlisted=left, expected_target=page.moved_to)
        return _InHand(page, history, section, just_came)

    def _first_visits(
        self, budget: Budget, per_second: float | None, progress: Callable[[], None]
    ) -> dict[str, Visit]:
        """A 304 hides a change of headers, so it counts only in a section where no page has just broken."""
        known = {url: seen for url, one in self._pages.items() if (seen := _known(one.page, one.history))}
        first = self._visitor.visit(
            [*self._pages], budget, known=known, per_second=per_second, progress=progress
        )
        unchanged = [url for url, visit in first.items() if visit.validators and visit == known.get(url)]
        if not unchanged:
            return first
        suspect = {self._pages[url].section for url, visit in first.items() if self._doubt(url, visit)}
        suspect |= {one.section for one in self._pages.values() if self._sweeps.covering(one.section)}
        unread = [url for url in unchanged if self._pages[url].section in suspect]
        read = self._confirmer.visit_again(unread, budget)
        return {url: visit for url, visit in first.items() if url not in unread} | read

    def _with_surroundings(
        self, final: dict[str, Visit], budget: Budget, per_second: float | None
    ) -> dict[str, Visit]:
        """A page is read again before a link or an asset counts, since a deploy may have come between."""
        sightings = {url: self._judge(url, visit).seen for url, visit in final.items()}
        self._surroundings.look([*sightings.values()], budget, per_second)
        hit = {url: seen.visit for url, seen in sightings.items() if any(self._surroundings.around(seen))}
        self._judged = {url: judged for url, judged in self._judged.items() if url not in hit}
        confirmed = self._confirmer.confirm(hit, self._doubt, budget).final
        return {url: visit for url, visit in final.items() if url not in hit} | confirmed

    def _sighting(self, url: str, visit: Visit) -> Sighting:
        page, history, section, just_came = self._pages[url]
        context = Page(page.key, folder=self._listing.folder, is_own=self._is_own)
        # Only for a temporary redirect, or one with a query, does it matter.
        if visit.target and (visit.is_temporary or "?" in visit.target):
            context = context._replace(target_is_listed=self._listing.lists(as_key(visit.target)))
        context = with_history(context, history, self._sweeps.spreading_in(section))
        seen = Sighting(page.id, context, visit, history, section, just_came)
        around = self._surroundings.around(seen)
        return seen._replace(page=context._replace(around=around)) if any(around) else seen

    def _judge(self, url: str, visit: Visit) -> Judged:
        if url not in self._judged or self._judged[url].seen.visit is not visit:
            seen, now, check = self._sighting(url, visit), self._clock.now(), self._occasion.first_seen_by
            after = [*seen.history.problems] if visit.inconclusive else after_visit(seen, now, check)
            self._judged[url] = Judged(seen, after)
        return self._judged[url]

    def _doubt(self, url: str, visit: Visit) -> Hashable | None:
        """Pages with one new problem in one section probably have it for the same reason."""
        judged = self._judge(url, visit)
        seen = judged.seen
        is_expected = _has_just_left(seen) and (visit.is_gone or not visit.fails)
        if is_expected or not (begun := judged.begun):
            return None
        kind = begun[0].kind
        shared = any(
            (s.section, s.kind) == (SMALL_SECTIONS, kind) for s in self._sweeps.covering(seen.section)
        )
        return SMALL_SECTIONS if shared else seen.section, kind

    def _new_server_errors(self, final: Mapping[str, Visit]) -> list[str]:
        """Those that could raise an alert."""
        failing = {url: self._judge(url, visit) for url, visit in final.items() if is_server_error(visit)}
        return [
            url
            for url, judged in failing.items()
            if any(
                problem.origin is not Origin.OLD or _has_just_left(judged.seen) for problem in judged.begun
            )
        ]

    def _inspected(self, url: str, visit: Visit, looks: tuple[Visit, Visit] | None) -> tuple[Visited, Judged]:
        page, history, _, _ = self._pages[url]
        visit, left_out, edits = compare(history, visit, looks, is_redated=page.is_redated)
        judged = self._judge(url, visit)
        seen = judged.seen
        visited = Visited(
            page,
            self._clock.now(),
            visit,
            summary_of(seen.page, visit),
            just_came=seen.just_came,
            target_is_listed=seen.page.target_is_listed,
            left_out=left_out,
            edits=edits,
            previous_at=history.visited_at,
            around=seen.page.around,
            regression=judged.worst_regression,
        )
        return visited, judged


def _has_just_left(seen: Sighting) -> bool:
    """Then the sitemap has said that something happened, and the visit is the second sign."""
    unlisted = seen.history.unlisted
    return not seen.page.is_listed and not (unlisted and unlisted.is_old_url)


def _known(page: PageToVisit, history: History) -> Visit | None:
    """Only a healthy page in its ordinary turn is requested conditionally."""
    if history.unlisted or history.last is None:
        return None
    is_conditional = history.validators and page.is_in_turn and not history.problems
    return replace(history.last, validators=history.validators) if is_conditional else history.last
