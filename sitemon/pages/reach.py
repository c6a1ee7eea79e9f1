"""Holds the sitemap against the links: how far each page is from the homepage, and which are out of reach."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from sitemon.core.spool import batched
from sitemon.model.address import host_of, language_section_of, without_www
from sitemon.model.crawl import UNREACHED
from sitemon.model.problem import Ending, Origin, Presence, Problem
from sitemon.pages import linking
from sitemon.store import crawls, links, pages, problems
from sitemon.store.crawls import Crawled
from sitemon.store.transaction import Transaction
from sitemon.visiting.link_rules import has_page_number

ORPHAN, NOT_IN_SITEMAP = "orphan", "not-in-sitemap"
_NEVER_LISTED = (Presence.LINKED, Presence.CLICKED, Presence.IMPORTED)

T = TypeVar("T")


class Reach(NamedTuple):
    unread: int  # pages that were reached, and whose own links are not known
    is_whole: bool  # every link was followed. Otherwise no page counts as unreached
    unreached: list[Crawled]  # of the listed pages on the homepage's host
    not_in_sitemap: list[Crawled]

    @property
    def orphans(self) -> list[Crawled]:
        return [page for page in self.unreached if page.is_indexable]


def depths_from(start: Iterable[T], linked_from: Callable[[list[T]], Iterable[T]]) -> dict[T, int]:
    """In clicks. `linked_from` gets the pages of one depth at a time."""
    level = [*start]
    depths, depth = dict.fromkeys(level, 0), 0
    while level:
        level, depth = [page for page in dict.fromkeys(linked_from(level)) if page not in depths], depth + 1
        depths |= dict.fromkeys(level, depth)
    return depths


def reach_of(crawled: Sequence[Crawled], linked: Container[int], homepage: str, is_cut: bool) -> Reach:
    """A page whose links are not known may be the one that links to the others."""
    reached = [page for page in crawled if page.page in linked]
    unread = sum(not page.has_known_links for page in reached)
    is_whole = not (is_cut or unread) and sum(page.is_indexable for page in reached) > 1
    host = without_www(host_of(homepage))
    listed = [p for p in crawled if p.presence is Presence.LISTED and without_www(host_of(p.key)) == host]
    unreached = [page for page in listed if is_whole and page.page not in linked]
    lacking = [
        p for p in reached if p.presence in _NEVER_LISTED and p.is_indexable and not has_page_number(p.key)
    ]
    return Reach(unread, is_whole, unreached, lacking)


def judge(tx: Transaction) -> None:
    """At the end of a crawl."""
    depths = _depths(tx)
    crawled = crawls.crawled(tx.connection, tx.stored, tx.crawl, tx.crawl.began_at or tx.now)
    reach = reach_of(crawled, depths, linking.homepage(tx), tx.crawl.is_cut)
    tx.crawl = replace(tx.crawl, unread=reach.unread, judged_orphans=reach.is_whole)
    crawls.save_depths(tx.connection, tx.stored, depths | {page.page: UNREACHED for page in reach.unreached})

    _end(tx, ORPHAN, depths)
    were_reached = {page.page for page in reach.orphans if page.depth not in (None, UNREACHED)}
    _begin(tx, ORPHAN, reach.orphans, were_reached)
    if reach.is_whole:
        _end(
            tx, NOT_IN_SITEMAP, problems.pages_with(tx.connection, tx.stored, NOT_IN_SITEMAP) - depths.keys()
        )
    _begin(tx, NOT_IN_SITEMAP, reach.not_in_sitemap, new=())


def end_orphans(tx: Transaction, linked: Collection[int]) -> None:
    """Between crawls, when a page that was just read links to one."""
    if not problems.pages_with(tx.connection, tx.stored, ORPHAN).isdisjoint(linked):
        depths = _depths(tx)
        crawls.save_depths(
            tx.connection, tx.stored, dict.fromkeys(_end(tx, ORPHAN, depths), UNREACHED) | depths
        )


def _depths(tx: Transaction) -> dict[int, int]:
    """In clicks from the homepage, by the links as they were last read. A redirect counts as one."""

    def linked_from(level: list[int]) -> Iterator[int]:
        for batch in batched(level, 1_000):
            yield from set[int]().union(*(own.targets for own in links.of(tx.connection, batch).values()))

    start = pages.registered(tx.connection, tx.stored, [linking.homepage(tx)])
    return depths_from((page for page, _ in start.values()), linked_from)


def _end(tx: Transaction, kind: str, over: Collection[int] | Mapping[int, int]) -> set[int]:
    """Returns the pages that still have it."""
    before = problems.pages_with(tx.connection, tx.stored, kind)
    if fixed := [page for page in before if page in over]:
        which = problems.of_kind_on(tx.connection, kind, fixed)
        problems.end_where(tx.connection, tx.stored, which, Ending.HEALTHY, tx.now)
        tx.problems_changed = True
    return before.difference(fixed)


def _begin(tx: Transaction, kind: str, found: Sequence[Crawled], new: Collection[int]) -> None:
    known = problems.pages_with(tx.connection, tx.stored, kind)
    begun = [
        Problem(
            page.page,
            kind,
            Origin.BROKE if page.page in new else Origin.OLD,
            language_section_of(page.key, tx.folder),
            tx.now,
            tx.occasion.first_seen_by,
        )
        for page in found
        if page.page not in known
    ]
    tx.problems_changed |= bool(problems.replace(tx.connection, tx.stored, (), begun))
