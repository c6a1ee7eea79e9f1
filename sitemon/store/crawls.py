"""A site's crawl: its state, the URLs that it has taken on, and what it has reached."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, select, update

from sitemon.core.spool import batched
from sitemon.model.change import Verdict
from sitemon.model.crawl import Crawl
from sitemon.model.problem import Origin, Presence
from sitemon.store import bulk, links
from sitemon.store.database import Database
from sitemon.store.links import IS_DEAD, IS_WATCHED, WITH_FACTS, of_site
from sitemon.store.problem_pages import IS_LISTED, IS_SERIOUS_WHEN_UNLISTED, WITH_LISTING
from sitemon.store.problems import IS_OPEN, Condition
from sitemon.store.problems import of_site as problems_of_site
from sitemon.store.schema import checks, decode, facts, pages, problems, sites, unlisted, visits
from sitemon.store.schema import links as link_rows
from sitemon.store.sites import StoredSite

_row, _page, _visit = link_rows.c, pages.c, visits.c
_AT_ONCE = 5_000
_CONFIRMED_WITHIN = timedelta(minutes=3)  # by the next slice of the crawl, which begins within two


class Crawled(NamedTuple):
    page: int
    key: str
    presence: Presence
    is_indexable: bool  # HTML that was healthy at its last visit
    has_known_links: bool
    depth: int | None  # as of the crawl before


def of(db: Database, site: StoredSite) -> Crawl:
    with db.read() as connection:
        return decode(Crawl, connection.scalar(select(sites.c.crawl).where(sites.c.id == site.id)) or "{}")


def of_all(db: Database) -> list[tuple[str, Crawl, int]]:
    """Each site's name and crawl, and the number of its last check."""
    last = select(func.coalesce(func.max(checks.c.number), 0)).where(checks.c.site_id == sites.c.id)
    with db.read() as connection:
        rows = bulk.tuples(connection, select(sites.c.name, sites.c.crawl, last.scalar_subquery()))
    return [(name, decode(Crawl, crawl), check) for name, crawl, check in rows]


def longest_unvisited(connection: Connection, site: StoredSite, count: int) -> list[int]:
    """Of the listed pages."""
    query = select(_page.id).outerjoin_from(pages, visits, _visit.page_id == _page.id)
    query = query.where(_page.id.between(site.page_ids[0], site.page_ids[-1]), _page.file.is_not(None))
    return [*connection.scalars(query.order_by(func.coalesce(_visit.tried_in, 0), _page.id).limit(count))]


def _among(connection: Connection, ids: Collection[int], *conditions: Condition) -> list[int]:
    query = select(_row.page_id).where(bulk.among(connection, _row.page_id, [*ids]), *conditions)
    return [page for (page,) in bulk.tuples(connection, query)]


def taken_on(connection: Connection, ids: Collection[int], crawl: Crawl) -> list[int]:
    return _among(connection, ids, _row.crawl == crawl.number)


def take_on(connection: Connection, site: StoredSite, ids: Sequence[int], crawl: Crawl) -> None:
    for batch in batched(ids, _AT_ONCE):
        links.add_rows(connection, site, batch)
    links.set_columns(connection, ids, crawl=crawl.number, is_crawled=False)


def mark_crawled(connection: Connection, ids: Collection[int], crawl: Crawl) -> list[int]:
    """Returns those that the crawl was still to visit."""
    waiting = _among(connection, ids, _row.crawl == crawl.number, ~_row.is_crawled)
    links.set_columns(connection, waiting, is_crawled=True)
    return waiting


def _in(site: StoredSite, crawl: Crawl, *columns: Any) -> Select[*tuple[Any, ...]]:
    return (
        select(*columns).select_from(WITH_FACTS).where(of_site(site), _row.crawl == crawl.number, IS_WATCHED)
    )


def left_to_visit(connection: Connection, site: StoredSite, crawl: Crawl) -> dict[int, str]:
    """Their keys."""
    return dict(bulk.tuples(connection, _in(site, crawl, _page.id, _page.key).where(~_row.is_crawled)))


def found_dead(connection: Connection, site: StoredSite, crawl: Crawl) -> dict[int, str]:
    """Their keys."""
    return dict(bulk.tuples(connection, _in(site, crawl, _page.id, _page.key).where(IS_DEAD)))


def _is_unconfirmed(site: StoredSite, now: datetime) -> Condition:
    """A first visit found the problem so lately that the sitemap may not have been read since."""
    problem = problems.c
    is_first_find = (problem.origin == Origin.OLD.value) & IS_SERIOUS_WHEN_UNLISTED
    is_recent = (problem.check_number > site.last_check) & (problem.since > now - _CONFIRMED_WITHIN)
    return problems_of_site(site) & is_first_find & is_recent


def with_unconfirmed_finds(db: Database, site: StoredSite, now: datetime) -> list[int]:
    """Of the listed pages."""
    query = select(problems.c.page_id).select_from(WITH_LISTING).where(IS_LISTED, _is_unconfirmed(site, now))
    with db.read() as connection:
        return [*connection.scalars(query)]


def count_unconfirmed_as_new(
    connection: Connection, site: StoredSite, ids: Sequence[int], now: datetime
) -> None:
    these = _is_unconfirmed(site, now), bulk.among(connection, problems.c.page_id, ids)
    connection.execute(update(problems).where(*these).values(origin=Origin.BROKE.value))


def open_subjects(connection: Connection, site: StoredSite, keys: Sequence[str]) -> set[tuple[int, str]]:
    """Each page with those of these URLs that it has a problem about."""
    problem = problems.c
    these = problems_of_site(site), IS_OPEN
    query = select(problem.page_id, problem.subject).where(
        *these, bulk.among(connection, problem.subject, keys)
    )
    return {*bulk.tuples(connection, query)}


IS_LISTED_AND_LIVE = _page.file.is_not(None) & (facts.c.verdict == Verdict.LIVE.value)


def crawled(connection: Connection, site: StoredSite, crawl: Crawl, since: datetime) -> list[Crawled]:
    """Only a visit `since` shows that a page can be indexed."""
    problem = problems.c
    is_untitled = exists().where(problem.page_id == _page.id, IS_OPEN, problem.kind == "untitled")
    is_indexable = (
        (facts.c.verdict == Verdict.LIVE.value) & _row.is_html & (_visit.at >= since) & ~is_untitled
    )
    presence = func.coalesce(unlisted.c.presence, Presence.LISTED.value)
    query = _in(
        site, crawl, _page.id, _page.key, presence, is_indexable, _row.targets.is_not(None), _row.depth
    )
    return [
        Crawled(page, key, Presence(presence), bool(is_indexable), bool(has_links), depth)
        for page, key, presence, is_indexable, has_links, depth in bulk.tuples(connection, query)
    ]


def save_depths(connection: Connection, site: StoredSite, depths: Mapping[int, int]) -> None:
    """That of any other page is not known."""
    connection.execute(update(link_rows).where(of_site(site), _row.depth.is_not(None)).values(depth=None))
    bulk.update(connection, link_rows, ("depth",), depths.items())


def nearest_to_homepage(connection: Connection, site: StoredSite, count: int) -> list[int]:
    query = select(_row.page_id).where(_row.site_id == site.id, _row.depth >= 0, _row.is_html)
    return [*connection.scalars(query.order_by(_row.depth, _row.page_id).limit(count))]


def depth_of(connection: Connection, page: int) -> int | None:
    depth: int | None = connection.scalar(select(_row.depth).where(_row.page_id == page))
    return depth
