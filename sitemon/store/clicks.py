"""The clicks that each page had in the last import from Search Console."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import accumulate

from sqlalchemy import Connection, delete, select, update

from sitemon.core.spool import batched
from sitemon.model.change import Change
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.pages import register
from sitemon.store.schema import clicks, pages, sites
from sitemon.store.sites import StoredSite

MOST_TOP_PAGES = 200
_AT_ONCE = 5_000

_row, _page = clicks.c, pages.c


def save(connection: Connection, site: StoredSite, by_key: Mapping[str, int], now: datetime) -> None:
    """In place of the last import."""
    known: dict[str, tuple[int, bool]] = {}
    for keys in batched(by_key, _AT_ONCE):
        known |= register(connection, site, keys)
    ranked, total = sorted(by_key.items(), key=lambda item: (-item[1], item[0])), sum(by_key.values())
    before = accumulate((number for _, number in ranked), initial=0)
    connection.execute(delete(clicks).where(_row.site_id == site.id))
    figures = (
        (known[key][0], number, 2 * earlier < total and place < MOST_TOP_PAGES)
        for place, ((key, number), earlier) in enumerate(zip(ranked, before, strict=False))
    )
    bulk.insert(connection, clicks, ("page_id", "clicks", "is_top"), figures, site_id=site.id)
    connection.execute(update(sites).where(sites.c.id == site.id).values(clicks=total, clicks_at=now))


def of_site(connection: Connection, site: StoredSite) -> tuple[int, datetime | None]:
    """All its clicks, and when they were imported."""
    total, at = connection.execute(
        select(sites.c.clicks, sites.c.clicks_at).where(sites.c.id == site.id)
    ).one()
    return total, at


def top_pages(connection: Connection, site: StoredSite) -> dict[str, int]:
    """The pages that together bring half of all clicks: their ids, by key."""
    query = select(_page.key, _page.id).join_from(clicks, pages, _page.id == _row.page_id)
    return dict(bulk.tuples(connection, query.where(_row.site_id == site.id, _row.is_top)))


def of_pages(db: Database, site: StoredSite, changed: Iterable[Change]) -> dict[str, int]:
    """By key, for those that have any."""
    found: dict[str, int] = {}
    with db.read() as connection:
        if connection.scalar(select(sites.c.clicks).where(sites.c.id == site.id)):
            for batch in batched(changed, _AT_ONCE):
                keys = {change.page: change.key for change in batch}
                query = select(_row.page_id, _row.clicks).where(bulk.among(connection, _row.page_id, [*keys]))
                found |= {keys[page]: number for page, number in bulk.tuples(connection, query)}
    return found


def by_key(db: Database, site: StoredSite) -> dict[str, int]:
    query = select(_page.key, _row.clicks).join_from(clicks, pages, _page.id == _row.page_id)
    with db.read() as connection:
        return dict(bulk.tuples(connection, query.where(_row.site_id == site.id)))


def imported_at(db: Database, site: StoredSite) -> datetime | None:
    with db.read() as connection:
        return of_site(connection, site)[1]
