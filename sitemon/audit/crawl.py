"""`audit --crawl`: follows the links from the homepage, and then from the listed pages that those missed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

from sitemon.audit import rules
from sitemon.audit.findings import Findings
from sitemon.audit.pages import ListedPage
from sitemon.audit.result import CrawlTotals
from sitemon.audit.visits import PageVisits, doubt, is_indexable
from sitemon.core.progress import Progress
from sitemon.core.spool import Spool
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.crawl import Crawl
from sitemon.model.problem import Presence
from sitemon.model.text import counted
from sitemon.model.visit import Visit
from sitemon.page_checks.base import status_of
from sitemon.pages.reach import Reach, depths_from, reach_of
from sitemon.pages.round import crawl_pace
from sitemon.report.crawl import why_no_orphans
from sitemon.store.crawls import Crawled
from sitemon.visiting.confirm import Confirmer
from sitemon.visiting.link_rules import has_unread_links, is_dead_end, may_be_unlisted, shows_its_links
from sitemon.visiting.visitor import Visitor

_BATCH = 25  # the most visits that Ctrl-C loses
_LEAST_SHARE_UNLISTED = 0.1  # of the limit, so that a very large site has its links and assets requested too


class _PacedVisits:
    """The visitor at the pace of a crawl. It reports each URL's first visit."""

    def __init__(self, visitor: Visitor, per_second: float | None, count: Callable[[], None]) -> None:
        self._visitor, self._per_second, self._count = visitor, per_second, count

    def visit(
        self, urls: Sequence[str], budget: Budget, *, fresh: bool, progress: Callable[[], None] = lambda: None
    ) -> dict[str, Visit]:
        count = progress if fresh else self._count
        return self._visitor.visit(urls, budget, fresh=fresh, per_second=self._per_second, progress=count)


class Crawler:
    def __init__(
        self, client: Client, visits: PageVisits, listed: Iterable[ListedPage], progress: Progress
    ) -> None:
        """`listed` has at most `crawl_limit` pages."""
        self._visits, self._progress, self._limit = visits, progress, client.site.crawl_limit
        self._per_second = crawl_pace(client.site)
        paced = _PacedVisits(visits.visitor, self._per_second, self._count)
        self._confirmer = Confirmer(client, paced, _BATCH)
        self._listed = {page[0]: page for page in listed}
        self._most_unlisted = max(self._limit - len(self._listed), int(self._limit * _LEAST_SHARE_UNLISTED))
        self._taken: dict[str, str] = {}  # by key, the URL that first named it
        self._assets: set[str] = set()
        self._crawled: list[Crawled] = []  # numbered in the order of their visits
        self._unlisted = self._done = self._pages = 0
        self._is_cut = self._was_interrupted = False
        self._overfull: str | None = None  # a page with more links than are read
        self._at_homepage = Visit()
        self.caveats: list[str] = []

    def run(self, findings: Findings, knows_every_listed_page: bool) -> CrawlTotals:
        reached = None
        try:
            depths_from(self._take_on([self._visits.homepage]), self._visit)
            reached = len(self._crawled)
            depths_from(self._take_on(self._listed), self._visit)
        except KeyboardInterrupt:
            self._was_interrupted = True
        numbers = range(len(self._crawled) if reached is None else reached)
        misses_links = self._is_cut or self._was_interrupted or bool(self._overfull)
        reach = reach_of(self._crawled, numbers, self._visits.homepage, misses_links)
        for page in reach.orphans:
            _, url, file, _ = self._listed[page.key]
            findings.add(rules.ORPHAN, url, file=file)
        for page in reach.not_in_sitemap if knows_every_listed_page else ():
            source = self._taken[page.key]
            findings.add(rules.NOT_IN_SITEMAP, page.key, source and f"reached from {source}")
        self.caveats += self._caveats(reach, knows_every_listed_page)
        return CrawlTotals(
            urls=len(self._crawled) + len(self._assets),
            pages=self._pages,
            is_cut=self._is_cut,
            was_interrupted=self._was_interrupted,
            judged_orphans=reach.is_whole and bool(self._listed),
            failure=self._failure(),
        )

    def _take_on(self, keys: Iterable[str], source: str = "") -> list[str]:
        """Returns those that are new, and that the limit has room for."""
        new = []
        for key in keys:
            if key in self._taken:
                continue
            is_listed = key in self._visits.listed
            has_room = key in self._listed if is_listed else self._unlisted < self._most_unlisted
            if has_room and len(self._taken) < self._limit:
                self._taken[key] = source
                self._unlisted += not is_listed
                new.append(key)
            else:
                self._is_cut = True
        return new

    def _visit(self, keys: list[str]) -> Iterator[str]:
        """Yields the new URLs that these lead to."""
        pages = Spool(self._listed.get(key) or (key, key, "", ()) for key in keys)
        for page, visit in self._confirmer.confirm_each(pages, itemgetter(1), doubt, self._show):
            key, url = page[:2]
            _, assets = self._visits.judge(page, visit)
            self._note(key, url, visit)
            self._request_assets(self._take_on(assets, url))
            if shows_its_links(visit):
                ways_on = self._visits.site_links.ways_on(key, visit)
                yield from self._take_on(filter(self._may_request, ways_on), url)

    def _may_request(self, key: str) -> bool:
        return may_be_unlisted(key) or key in self._visits.listed

    def _request_assets(self, keys: list[str]) -> None:
        if keys:
            self._visits.links.request(keys, (), self._per_second)
            self._assets.update(keys)
            self._count(len(keys))

    def _note(self, key: str, url: str, visit: Visit) -> None:
        presence = Presence.LISTED if key in self._listed else Presence.LINKED
        has_known_links = shows_its_links(visit) or is_dead_end(visit)
        number = len(self._crawled)
        self._crawled.append(Crawled(number, key, presence, is_indexable(key, visit), has_known_links, None))
        self._pages += visit.is_readable and visit.is_html
        if presence is Presence.LINKED:
            self._visits.links.count_request(key, visit)
        if has_unread_links(visit):
            self._overfull = url
        if key == self._visits.homepage:
            self._at_homepage = visit

    def _count(self, urls: int = 1) -> None:
        self._done += urls
        self._show("crawling")

    def _show(self, doing: str, done: int = 0, total: int = 0) -> None:
        """The total grows as links are found."""
        self._progress(doing, self._done, min(len(self._listed) + self._unlisted, self._limit))

    def _failure(self) -> str | None:
        links = self._visits.links
        if self._was_interrupted:
            return "The crawl was interrupted."
        if not self._pages:
            return f"The crawl could read no page. {self._what_the_homepage_gave()}"
        if 2 * links.unanswered > len(self._taken):
            return f"{links.unanswered:,} of the crawl's {len(self._taken):,} requests proved nothing."
        return None

    def _what_the_homepage_gave(self) -> str:
        visit = self._at_homepage
        if visit.target or visit.loops:
            return f"The homepage redirects {'in a loop' if visit.loops else f'to {visit.target}'}."
        if visit.is_readable:
            return "The homepage is no HTML."
        return f"At the homepage: {(visit.inconclusive or status_of(visit)).rstrip('.')}."

    def _caveats(self, reach: Reach, knows_every_listed_page: bool) -> Iterator[str]:
        if self._is_cut:
            yield (
                f"The crawl stopped at its limit of {counted(self._limit, 'URL')}. "
                "Raise `crawl_limit`, or `ignore` the URLs that never end."
            )
        if self._overfull:
            yield f"{self._overfull} is too large, so only its first links were followed."
        if self._listed and self._was_interrupted:
            yield "The crawl was interrupted, so orphans were not judged."
        elif self._listed and not reach.is_whole:
            yield why_no_orphans(Crawl(is_cut=self._is_cut or bool(self._overfull), unread=reach.unread))
        if not knows_every_listed_page:
            yield "`not-in-sitemap` was not judged, since a sitemap that was not read may list any page."
