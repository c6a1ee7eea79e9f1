"""Reads the pages that proposals compare: from stored visits, from a build folder, or by visiting them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress
from sitemon.core.spool import batched
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.migration.build import BuildRedirects
from sitemon.migration.proposals import Confidence, Proposal
from sitemon.migration.redirects import Page, propose
from sitemon.migration.sides import Lookup, PastSnapshot, Side, is_same_host, without_own_robots
from sitemon.migration.texts import text_of
from sitemon.model.address import as_key, origin_of, path_of
from sitemon.model.text import counted
from sitemon.model.visit import Visit
from sitemon.parse.page import MAX_PAGE_BYTES, parse_page
from sitemon.sitemaps.survey import Target
from sitemon.visiting.visitor import Visitor

if TYPE_CHECKING:
    from sitemon.store.database import Database
    from sitemon.store.sites import StoredSite

VISITS = 500  # to each side, by default

_VISITS_A_SECOND = 5  # unless the site has a `rate`
_TIME_FOR_A_VISIT = timedelta(seconds=1)  # on average
_LEAST_TIME = timedelta(minutes=1)
_VISITS_AT_ONCE = 100
_STAYING_PAGES_READ = 1_000  # they show what is boilerplate, and one may be a lost page's duplicate

AtHand = Callable[[Sequence[str]], Iterable[tuple[str, Visit]]]
Visited = dict[str, Page | None]  # by key. None for a page that had nothing to read


@dataclass(frozen=True)
class PageSource:
    """Where the pages of one side can be read."""

    titles: Mapping[str, str] = field(default_factory=dict)  # by key
    at_hand: AtHand | None = None  # takes keys, and makes no request
    site: Site | None = None  # to visit
    is_staging: bool = False  # then the site has each listed path, whatever host its sitemap names
    visited: Visited = field(default_factory=dict)  # so that no page is visited twice

    @property
    def is_empty(self) -> bool:
        return not (self.at_hand or self.site)

    def url_to_visit(self, url: str) -> str | None:
        """Where to visit a page. None if it is on another host, or has been visited."""
        key = as_key(url)
        if self.site is None or key in self.visited:
            return None
        if is_same_host(key, self.site.url):
            return url
        return origin_of(as_key(self.site.url)) + path_of(key) if self.is_staging else None


def source_of(
    target: Target | PastSnapshot, side: Side, lookup: Lookup, is_staging: bool = False
) -> PageSource:
    if isinstance(target, Path):
        return _build_folder(target, side) if target.is_dir() else PageSource()
    site = target if isinstance(target, Site) else lookup.config.site_stored_as(target.name, target.url)
    if site and is_staging:
        site = without_own_robots(site)
    stored = lookup.stored(target)
    at_hand = stored_source(lookup.open_db(), stored) if stored else PageSource()
    return replace(at_hand, site=site, is_staging=is_staging)


def stored_source(db: "Database", stored: "StoredSite") -> PageSource:
    from sitemon.store import contents

    return PageSource(contents.titles(db, stored), lambda keys: contents.last_read(db, stored, keys))


def _build_folder(folder: Path, side: Side) -> PageSource:
    def read(keys: Sequence[str]) -> Iterator[tuple[str, Visit]]:
        build = BuildRedirects(folder, (listing[1] for listing in side.listings))
        for key in keys:
            # A query chooses no file, so the file is not known to be that page.
            if "?" not in key and (body := build.page(key, MAX_PAGE_BYTES)):
                yield key, parse_page(body, key).facts

    return PageSource(at_hand=read)


@dataclass(frozen=True)
class Reading:
    """Proposes from what is at hand, visits pages for the proposals that are not sure, and proposes again."""

    old: PageSource
    new: PageSource
    clock: Clock
    probe: int | None  # the most visits to each side
    progress: Progress

    def propose(
        self, lost: Sequence[Page], listed: Sequence[Page], moves: Mapping[str, str] = {}
    ) -> tuple[list[Proposal], list[str]]:
        """Also returns notes for the user. `moves` has the targets that are known already, by URL."""
        if not lost or self.old.is_empty or self.new.is_empty:
            return propose(lost, listed, self.progress, moves), []
        lost = self._read_at_hand(self.old, lost, lost)
        listed = self._read_at_hand(self.new, listed, self._worth_reading(lost, listed))
        proposals = propose(lost, listed, self.progress, moves)
        unsure = {p.url for p in proposals if p.confidence is not Confidence.SURE}
        visited_before = len(self.old.visited) + len(self.new.visited)

        most_clicked_first = sorted(lost, key=lambda page: -(page.clicks or 0))
        unread = self._visit(self.old, (p for p in most_clicked_first if p.url in unsure and p.may_answer))
        lost = _with_visits(self.old, lost)
        if comparable := [page for page in lost if page.text and page.url in unsure]:
            unread += self._visit(self.new, _possible_targets(comparable, proposals, listed))
        if len(self.old.visited) + len(self.new.visited) > visited_before:
            proposals = propose(lost, _with_visits(self.new, listed), self.progress, moves)
        note = f"{counted(unread, 'page')} could not be visited this time, so there may be better targets."
        return proposals, [note] if unread else []

    def _worth_reading(self, lost: Sequence[Page], listed: Sequence[Page]) -> list[Page]:
        """Every new page, and some of those that stayed: first those with a lost page's title."""
        first_loss = min((page.check for page in lost if page.text or page.may_answer), default=math.inf)
        titles = {page.title for page in lost} - {None}
        stayed = [page for page in listed if page.check < first_loss]
        stayed.sort(key=lambda page: self.new.titles.get(as_key(page.url)) not in titles)
        return [page for page in listed if page.check >= first_loss] + stayed[:_STAYING_PAGES_READ]

    def _read_at_hand(self, source: PageSource, pages: Sequence[Page], wanted: Sequence[Page]) -> list[Page]:
        by_key = {as_key(page.url): page for page in _with_visits(source, pages)}
        for key, page in by_key.items():
            by_key[key] = page._replace(title=source.titles.get(key, page.title))
        found = source.at_hand([as_key(page.url) for page in wanted]) if source.at_hand else ()
        for done, (key, seen) in enumerate(found):
            self.progress("reading pages", done)
            by_key[key] = _as_read(by_key[key], seen)
        return [*by_key.values()]

    def _visit(self, source: PageSource, pages: Iterable[Page]) -> int:
        """In the given order. Returns how many the limits, or the host, did not allow."""
        site = source.site
        by_default = VISITS if site and site.probe and not site.paused else 0
        limit = by_default if self.probe is None else self.probe
        wanted = {url: page for page in pages if not page.is_read and (url := source.url_to_visit(page.url))}
        if not (site and limit and wanted):
            return 0
        urls, answered = [*wanted][:limit], 0
        budget = Budget(self.clock, max(len(urls) * _TIME_FOR_A_VISIT, _LEAST_TIME))
        with Client(site, self.clock) as client:
            visitor = Visitor(client, f"{origin_of(as_key(site.url))}/")
            for batch in batched(urls, _VISITS_AT_ONCE):
                self.progress(f"visiting {site.name}", answered, len(urls))
                visits = visitor.visit(batch, budget, per_second=None if site.rate else _VISITS_A_SECOND)
                for url, visit in visits.items():
                    if visit.blocked or not visit.inconclusive:
                        page, answered = wanted[url], answered + 1
                        source.visited[as_key(page.url)] = (
                            _as_read(page, visit) if visit.is_readable else None
                        )
        return len(wanted) - answered


def _as_read(page: Page, seen: Visit) -> Page:
    return page._replace(title=seen.title, text=text_of(seen.text), is_read=True)


def _with_visits(source: PageSource, pages: Sequence[Page]) -> list[Page]:
    def with_visit(page: Page) -> Page:
        read = None if page.is_read else source.visited.get(as_key(page.url))
        return page._replace(title=read.title, text=read.text, is_read=True) if read else page

    return [*map(with_visit, pages)]


def _possible_targets(
    lost: Sequence[Page], proposals: Sequence[Proposal], listed: Sequence[Page]
) -> Iterator[Page]:
    """The first choices, then the new pages that succeed no other page, then the alternatives."""
    by_url, first_loss = {page.url: page for page in listed}, min(page.check for page in lost)
    urls = {page.url for page in lost}
    doubts = [proposal for proposal in proposals if proposal.url in urls]
    taken = {proposal.to for proposal in proposals if proposal.confidence is Confidence.SURE}
    yield from (by_url[proposal.to] for proposal in doubts if proposal.to)
    yield from (page for page in listed if page.check >= first_loss and page.url not in taken)
    yield from (by_url[url] for proposal in doubts for url in proposal.alternatives)
