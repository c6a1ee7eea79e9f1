"""The pages that a check visits as a routine, gathered for `plan.routine` to share the visits out."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, compress, islice, repeat, takewhile

from sitemon.config.settings import Site
from sitemon.core.spool import batched
from sitemon.insights.series import find_series, series_finder
from sitemon.model.address import glob_matcher, glob_pieces
from sitemon.model.change import KEY, PAGE, Change, ChangeRow, Kind, change_of
from sitemon.model.visit import Occasion, PageToVisit
from sitemon.pages import plan
from sitemon.pages.listing import MOST_SECTIONS, Listing, PendingCheck
from sitemon.pages.plan import Sample
from sitemon.store import candidates, clicks, problem_pages, problems, tallies, unlisted, visits
from sitemon.store.database import Connection
from sitemon.store.sites import SiteState, StoredSite

MOST_ROUTINE = 1_000  # before a check is stored. Further ones are queued
_MOST_LEFT = 2_000  # pages that left and are visited before the check is stored, besides the routine ones
_MOST_PLACES = 20_000  # of the order of turns, in one check


def protected_globs(site: Site, folder: str | None) -> tuple[str, ...]:
    """Unless the config names any, that is the homepage."""
    if site.protect is not None:
        return site.protect
    return (f"{folder}/", folder) if folder else ("/",)


def old_urls_to_visit(
    connection: Connection, site: StoredSite, count: int
) -> tuple[list[PageToVisit], list[PageToVisit]]:
    """A few of each section, and those that have waited longest."""
    if not unlisted.exist(connection, site, unlisted.IS_OLD_URL):
        return [], []
    few = candidates.old_urls(connection, site, count, per_section=plan.PER_SECTION)
    return few, candidates.old_urls(connection, site, count)


class Routine:
    def __init__(
        self,
        site: Site,
        state: SiteState,
        listing: Listing,
        pending: PendingCheck,
        may_visit: Callable[[PageToVisit], bool],
    ) -> None:
        self._site, self._state, self._listing, self._pending = site, state, listing, pending
        self._may_visit, self._occasion = may_visit, Occasion(state.site.last_check + 1)
        self.budget, self._globs = min(site.probe, MOST_ROUTINE), protected_globs(site, listing.folder)
        self._matches_a_glob = glob_matcher(self._globs)
        self._offered: dict[int, int] = {}  # pages whose turn has come, each with the place after it
        with listing.db.read() as connection:
            self._top_pages = clicks.top_pages(connection, state.site) if self._globs else {}
        self.cursor = state.visiting.cursor
        self.left: Iterable[PageToVisit] = ()  # those that the check has found missing

    def choose(self, open_alerts: Collection[int]) -> list[PageToVisit]:
        """In the order of their visits."""
        protected, left, came, redated = self._changed_pages()
        self.left = [*(page for page in protected if not page.listed), *left]
        budget, stored = self.budget, self._state.site
        is_in_an_alert = problems.in_alerts(open_alerts) & ~problem_pages.IS_UNVISITED
        with self._listing.db.read() as connection:
            is_first = not visits.exist(connection, stored)
            protected += self._protected_among_new() if is_first else ()
            protected += self._stored(self._protected(connection))
            groups = plan.Groups(
                protected,
                left,
                came,
                redated,
                self._with_problems(connection, is_in_an_alert) if open_alerts else (),
                self._with_problems(connection, ~problem_pages.IS_HELD),
                self._stored(candidates.inconclusive(connection, stored, budget)),
                [] if is_first else self._revisits(connection),
                () if is_first else self._in_turn(),
                *map(self._stored, self._old_urls(connection)),
            )
        if is_first:
            groups = groups._replace(by_section=self._first_pages())
        possible = plan.Groups(
            [*filter(self._may_visit, protected)], *(filter(self._may_visit, group) for group in groups[1:])
        )
        as_redated = {page.id: page for page in redated}  # also if another group has it first
        pages = [
            as_redated.get(page.id, page) for page in plan.routine(possible, budget, self._occasion.check)
        ]
        chosen = {page.id for page in pages}
        for page in takewhile(chosen.__contains__, self._offered):
            self.cursor = self._offered[page]
        return pages

    def relisted_with_problems(self) -> list[PageToVisit]:
        """Only a visit can tell whether they are fixed."""
        with self._listing.db.read() as connection:
            if not self._pending.found.relisted or not problems.exist(connection, self._state.site):
                return []
            batches = batched(self._pending.found.relisted, _MOST_LEFT)
            ids = {*islice(chain.from_iterable(problems.open_of(connection, b) for b in batches), _MOST_LEFT)}
        return [_listed(new) for new in self._pending.found.new if new.page in ids]

    def _stored(self, pages: Iterable[PageToVisit]) -> list[PageToVisit]:
        return [*self._listing.unchanged(pages)]

    def _is_protected(self, key: str) -> bool:
        return key in self._top_pages or self._matches_a_glob(key)

    def _protected(self, connection: Connection) -> list[PageToVisit]:
        twins = (page for page, _ in unlisted.keys(connection, self._state.site, unlisted.IS_TWIN))
        ids = [*self._top_pages.values(), *(twins if self._state.alert_memory.twins_of else ())]
        return candidates.protected(connection, self._state.site, self._globs, self._state.hosts, ids)

    def _with_problems(self, connection: Connection, which: problems.Condition) -> list[PageToVisit]:
        return self._stored(candidates.with_problems(connection, self._state.site, self.budget, which))

    def _old_urls(self, connection: Connection) -> tuple[list[PageToVisit], list[PageToVisit]]:
        if self._site.is_competitor:
            return [], []
        return old_urls_to_visit(connection, self._state.site, self.budget)

    def _revisits(self, connection: Connection) -> list[PageToVisit]:
        """Pages that worked before, so that a broken template shows in this check."""
        stored, budget = self._state.site, self.budget
        by_size = [*tallies.language_sizes(connection, stored, largest=MOST_SECTIONS)]
        sections = plan.sections_to_visit(by_size, budget, self._occasion.check)
        each = max(plan.PER_SECTION, budget // 4 // max(len(sections), 1))
        known = candidates.to_revisit(connection, stored, sections, each, self._occasion)
        return self._stored(islice(plan.in_turn(known), max(budget // 2, 1)))

    def _first_pages(self) -> list[PageToVisit]:
        stored = (
            ([page.id for page in pages], [page.key for page in pages], [page.url for page in pages])
            for pages in batched(self._listing.stored_pages(), 5_000)
        )
        everything = chain(stored, self._pending.found.writes.new.urls())
        return plan.spread(everything, self.budget, self._listing.folder)

    def _changed_pages(self) -> tuple[list[PageToVisit], Sample, Iterable[PageToVisit], Sample]:
        """The protected ones, those that left, those that came (series last), and the redated."""
        pending, seed = self._pending, self._occasion.check
        most = self.budget + min(self._site.follow_up, _MOST_LEFT)
        protected, left = Sample(most, seed), Sample(most, seed)
        came, in_series, redated = (Sample(self.budget, seed) for _ in range(3))
        series_of = series_finder(find_series(pending.found.new, len(pending.found.new)))

        def offer(sample: Sample, page: PageToVisit, group: str | None = None) -> None:
            sample = protected if self._is_protected(page.key) else sample
            sample.offer(page, group or self._listing.section_of(page.key))

        missing, pairs, added = pending.pairing.missing, pending.pairing.pairs, pending.found.new
        for old in map(change_of, self._worth_offering(missing.rows(), len(missing))):
            if old.kind is Kind.REMOVED:
                offer(left, PageToVisit(old.page, old.key, old.url, listed=False))
        for move in map(change_of, self._worth_offering(pairs.moves(), len(pairs))):
            offer(left, PageToVisit(move.page, move.key, move.url, False, move.to), move.rewrite)
        for new in map(change_of, self._worth_offering(added.rows(), len(added))):
            number = series_of(new.key)
            offer(in_series if number else came, _listed(new), str(number) if number else None)
        for edit in chain(pending.edits.of_kind(Kind.LASTMOD), pending.edits.of_kind(Kind.MODIFIED)):
            if "lastmod" in edit.fields:
                offer(redated, _listed(edit)._replace(is_redated=True))
        by_clicks = sorted(protected, key=lambda page: -pending.clicks.get(page.key, 0))
        return by_clicks, left, chain(came, in_series), redated

    def _worth_offering(self, rows: Iterable[ChangeRow], total: int) -> Iterator[ChangeRow]:
        is_drawn = plan.thinning(total)
        return (row for row in rows if is_drawn(row[PAGE]) or self._is_protected(row[KEY]))

    def _protected_among_new(self) -> Iterator[PageToVisit]:
        endings = tuple(glob_pieces(glob)[-1] for glob in self._globs)
        for ids, keys, written in self._pending.found.writes.new.urls() if endings else ():
            # The ending is far quicker to test than the whole glob.
            for place in compress(range(len(keys)), map(str.endswith, keys, repeat(endings))):
                if self._is_protected(key := keys[place]):
                    yield PageToVisit(ids[place], key, written[place] or key)

    def _in_turn(self) -> Iterator[PageToVisit]:
        """Every listed page in its turn."""
        ids, start, count = self._listing.ids, self.cursor, 120
        end = start + min(_MOST_PLACES, 2 * len(ids))
        while start < end:
            places = dict(plan.turn_order(ids, start, count))
            with self._listing.db.read() as connection:
                pages = self._stored(candidates.untried(connection, [*places], self._occasion))
            for page in filter(self._may_visit, pages):
                self._offered.setdefault(page.id, places[page.id])
                yield page._replace(is_in_turn=True)
            start, count = max(places.values(), default=start + count), min(2 * count, 5_000)
            if not self._offered:
                self.cursor = start


def _listed(change: Change) -> PageToVisit:
    return PageToVisit(change.page, change.key, change.url)
