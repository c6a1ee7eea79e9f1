"""The sitemap against the site's links, as the last crawl left them."""

from typing import NamedTuple

from sqlalchemy import func, select, true

from sitemon.store import bulk, links, problem_pages, schema
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.sites import StoredSite

_row, _page = schema.links.c, schema.pages.c
_WITH_PAGES = schema.links.join(schema.pages, _page.id == _row.page_id)
_IS_LISTED_AND_LINKED = _page.file.is_not(None) & (_row.depth >= 0)


class Reach(NamedTuple):
    by_depth: dict[int, int]  # the listed pages that links lead to, the nearest to the homepage first
    # Of the pages with such a problem, acknowledged or not.
    orphans: int
    not_in_sitemap: int


def of(db: Database, site: StoredSite) -> Reach:
    query = (
        select(_row.depth, func.count()).select_from(_WITH_PAGES).group_by(_row.depth).order_by(_row.depth)
    )
    with db.read() as connection:
        by_depth = dict(bulk.tuples(connection, query.where(links.of_site(site), _IS_LISTED_AND_LINKED)))
        orphans, not_in_sitemap = (
            problem_pages.count(connection, site, problem_pages.IS_SHOWN, schema.problems.c.kind == kind)
            for kind in ("orphan", "not-in-sitemap")
        )
    return Reach(by_depth, orphans, not_in_sitemap)


def deepest(
    db: Database, site: StoredSite, depth: int | None, start: int, count: int
) -> list[tuple[str, int]]:
    these = links.of_site(site), _IS_LISTED_AND_LINKED, true() if depth is None else _row.depth == depth
    query = select(PAGE_URL, _row.depth).select_from(_WITH_PAGES).where(*these)
    with db.read() as connection:
        return bulk.tuples(connection, query.order_by(_row.depth.desc(), _page.id).offset(start).limit(count))
