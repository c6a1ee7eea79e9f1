"""Where the user wants a site's lost pages to lead."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, select

from sitemon.core.spool import batched
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import pages, redirect_choices, unlisted
from sitemon.store.sites import StoredSite, locked

_AT_ONCE = 5_000
_row = redirect_choices.c


class Choice(NamedTuple):
    url: str
    target: str | None  # None: it is to have no redirect
    came_back: bool = False  # the page was listed again since, and has left once more
    at: datetime | None = None  # when it was stored. None for one that is made now


def of_site(db: Database, site: StoredSite) -> dict[str, Choice]:
    """By key. A page's choice rests while the page is listed again, or no longer watched."""
    query = (
        select(pages.c.key, PAGE_URL, _row.target, unlisted.c.since > _row.at, _row.at)
        .join_from(redirect_choices, pages, pages.c.id == _row.page_id)
        .join(unlisted, unlisted.c.page_id == _row.page_id)
        .where(_row.site_id == site.id)
        .order_by(_row.at.desc(), _row.page_id)
    )
    with db.read() as connection:
        return {row.key: Choice._make(row[1:]) for row in connection.execute(query)}


def save(db: Database, site: StoredSite, targets: Mapping[int, str | None], now: datetime) -> None:
    """By page id, in place of those pages' earlier choices."""
    with db.write() as connection:
        locked(connection, site.name)  # so that two writers of one page's choice take turns
        for batch in batched(targets, _AT_ONCE):
            connection.execute(delete(redirect_choices).where(bulk.among(connection, _row.page_id, batch)))
        columns = _row.page_id, _row.target, _row.at
        rows = bulk.converted(connection, columns, ((page, target, now) for page, target in targets.items()))
        bulk.insert(connection, redirect_choices, [column.name for column in columns], rows, site_id=site.id)


def forget(db: Database, page: int) -> bool:
    """Whether the page had a choice."""
    with db.write() as connection:
        return connection.execute(delete(redirect_choices).where(_row.page_id == page)).rowcount > 0
