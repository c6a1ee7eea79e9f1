"""Any stretch of one check's changes, without walking the ones before it."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection, func, select

from sitemon.model.change import Change, Kind, Silent
from sitemon.model.page import as_change
from sitemon.store import bulk, restamps
from sitemon.store import schema as tables
from sitemon.store.changes import rows_of, stretch
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.sites import StoredSite

_row = tables.changes.c
_ADDRESSES_AT_ONCE = 5_000


def of_kind(db: Database, site: StoredSite, check: int, kind: Kind, start: int, stop: int) -> list[Change]:
    """In the order of `StoredChanges.of_kind`."""
    these = rows_of(site, check, kind)
    with db.read() as connection:
        found = stretch(connection, these, start, stop)
        if kind is Kind.RESTAMPED and len(found) < stop - start:
            with_rows = connection.scalar(select(func.max(_row.position) + 1).where(these)) or 0
            plain = _plain_restamps(connection, site, check, skip=max(0, start - with_rows))
            found += islice(plain, stop - start - len(found))
    return found


def _plain_restamps(connection: Connection, site: StoredSite, check: int, skip: int) -> Iterator[Change]:
    record, page = tables.restamps.c, tables.pages.c
    query = select(record.block, record.members).where(restamps.of_site(site), record.check_number == check)
    for block, members in bulk.tuples(connection, query.order_by(record.block)):
        size = int.from_bytes(members).bit_count()
        if skip < size:
            stamped = restamps.edge(connection, block, check - 1, check)
            wanted = bulk.among(connection, page.id, sorted(stamped)[skip:])
            for number, url in bulk.tuples(
                connection, select(page.id, PAGE_URL).where(wanted).order_by(page.id)
            ):
                yield as_change(Kind.RESTAMPED, (number, 0, url, *stamped[number][1:], None))
        skip = max(0, skip - size)


def keys(db: Database, site: StoredSite, check: int, kind: Kind | Silent, count: int) -> Iterator[list[str]]:
    """The pages of the first `count` changes of a kind, in batches. For a move, the old address."""
    page = tables.pages.c
    # One text for a whole batch: fetching a row each takes several times as long. No key holds a line break.
    query = select(func.aggregate_strings(page.key, "\n")).join_from(
        tables.changes, tables.pages, page.id == _row.page_id
    )
    for start in range(0, count, _ADDRESSES_AT_ONCE):
        batch = _row.position.between(start, start + _ADDRESSES_AT_ONCE - 1)
        with db.read() as connection:
            text = connection.scalar(query.where(rows_of(site, check, kind), batch))
        yield text.split("\n") if text else []
