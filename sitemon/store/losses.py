"""Lost pages that are not back."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from sitemon.model.watch import Loss, LossGroup
from sitemon.spool import batched
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import losses, pages
from sitemon.store.sites import StoredSite

_row = losses.c
_GROUP = (_row.check_number, _row.protected, _row.rewrite)


def _since(site: StoredSite, check: int) -> ColumnElement[bool]:
    return (_row.site_id == site.id) & (_row.check_number >= check)


def outstanding(db: Database, site: StoredSite, since: int) -> Counter[LossGroup]:
    query = select(*_GROUP, func.count()).where(_since(site, since)).group_by(*_GROUP)
    with db.read() as connection:
        return Counter({LossGroup(*row[:3]): row[3] for row in connection.execute(query)})


def among_pages(db: Database, ids: Iterable[int], since: int) -> Iterator[Loss]:
    for batch in batched(ids, 5_000):
        with db.read() as connection:
            query = select(_row.page_id, _row.gone, *_GROUP).where(
                bulk.among(connection, _row.page_id, batch)
            )
            rows = connection.execute(query).all()
        yield from (Loss(row[0], LossGroup(*row[2:]), row[1]) for row in rows if row[2] >= since)


def with_addresses(db: Database, site: StoredSite, since: int) -> Iterator[Loss]:
    query = (
        select(_row.page_id, _row.gone, PAGE_URL, *_GROUP)
        .join_from(losses, pages, pages.c.id == _row.page_id)
        .where(_since(site, since))
        .execution_options(yield_per=5_000)
    )
    with db.read() as connection:
        yield from (Loss(row[0], LossGroup(*row[3:]), row[1], row[2]) for row in connection.execute(query))


def due_for_a_visit(db: Database, site: StoredSite, since: int, limit: int) -> list[Loss]:
    """Gone pages: protected ones first, then the longest unvisited, in no order that follows their paths."""
    query = (
        select(_row.page_id, PAGE_URL, *_GROUP)
        .join_from(losses, pages, pages.c.id == _row.page_id)
        .where(_since(site, since), _row.gone)
        .order_by(_row.protected.desc(), _row.visited_in, _row.page_id % 65_521 * 40_503 % 65_521)
    )
    with db.read() as connection:
        return [
            Loss(row[0], LossGroup(*row[2:]), True, row[1]) for row in connection.execute(query.limit(limit))
        ]


def add(connection: Connection, site: StoredSite, lost: Iterable[Loss]) -> None:
    columns = ("page_id", "site_id", "check_number", "protected", "rewrite", "gone", "visited_in")
    bulk.insert(
        connection, losses, columns, ((loss.page, site.id, *loss.group, loss.gone, 0) for loss in lost)
    )


def forget_pages(connection: Connection, ids: Iterable[int]) -> None:
    for batch in batched(ids, 5_000):
        connection.execute(delete(losses).where(bulk.among(connection, _row.page_id, batch)))


def mark_gone(connection: Connection, ids: Iterable[int]) -> None:
    for batch in batched(ids, 5_000):
        connection.execute(
            update(losses).where(bulk.among(connection, _row.page_id, batch)).values(gone=True)
        )


def forget_before(connection: Connection, site: StoredSite, check: int) -> None:
    connection.execute(delete(losses).where(_row.site_id == site.id, _row.check_number < check))


def note_visits(
    connection: Connection,
    site: StoredSite,
    check: int,
    still_gone: Collection[int],
    mended: Iterable[LossGroup],
) -> None:
    """Of each mended group, only the pages that were just found still gone stay lost."""
    if still_gone:
        visited = bulk.among(connection, _row.page_id, list(still_gone))
        connection.execute(update(losses).where(visited).values(visited_in=check))
    for group in mended:
        members = (column == value for column, value in zip(_GROUP, group, strict=True))
        connection.execute(delete(losses).where(_row.site_id == site.id, _row.visited_in != check, *members))
