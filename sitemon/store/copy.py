"""Copying a whole history into an empty database of either kind."""

import hashlib
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Table, select, text

from sitemon.config.secret import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store import bulk, schema
from sitemon.store.database import Database, open_database
from sitemon.store.migrating import is_absent

_ROWS_AT_ONCE = 2_000
_NUMBERED = (schema.sites, schema.outbox, schema.problems)


@dataclass
class _Tally:
    """A count and a checksum of rows, whatever their order."""

    rows: int = 0
    checksum: int = 0

    def counting(self, rows: Iterable[bulk.Row]) -> Iterator[bulk.Row]:
        for row in rows:
            self.rows += 1
            self.checksum += int.from_bytes(hashlib.blake2b(repr(row).encode(), digest_size=16).digest())
            yield row


def copy_history(source: Database, target: Path | Secret) -> dict[str, int]:
    """Copy one moment of the source, whole or not at all. Returns the rows of each table."""
    if isinstance(target, Secret) or not is_absent(target):
        return _copy_into(source, target)
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.partial-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        counts = _copy_into(source, draft)
        draft.replace(target)
    return counts


def _copy_into(source: Database, target: Path | Secret) -> dict[str, int]:
    tables = schema.metadata.sorted_tables
    with closing(open_database(target)) as db, db.write() as writing:
        if not bulk.is_sqlite(writing):
            writing.exec_driver_sql(f"LOCK {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
        if any(writing.execute(select(table).limit(1)).first() for table in tables):
            raise UsageError(f"{db.name} holds data already and was left as it is. Name an empty database.")
        tallies = {table: _Tally() for table in tables}
        with closing(_contents(source)) as contents:
            for table, rows, last_id in contents:
                counted = tallies[table].counting(rows)
                bulk.insert(writing, table, table.c.keys(), bulk.converted(writing, table.c, counted))
                if last_id:
                    _continue_after(writing, table, last_id)
        for table, tally in tallies.items():
            _verify(writing, table, tally)
    return {table.name: tally.rows for table, tally in tallies.items()}


def _contents(source: Database) -> Generator[tuple[Table, Iterator[bulk.Row], int], None, None]:
    """A generator, so that a failure of the target is not explained as one of the source."""

    def rows(table: Table) -> Iterator[bulk.Row]:
        with source.explained():
            yield from _rows(connection, table)

    with source.read() as connection:
        for table in schema.metadata.sorted_tables:
            yield table, rows(table), _last_id(connection, table) if table in _NUMBERED else 0


def _rows(connection: Connection, table: Table) -> Iterator[bulk.Row]:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    with connection.execute(query) as result:
        yield from map(tuple, result)


def _verify(connection: Connection, table: Table, read: _Tally) -> None:
    stored = _Tally()
    for _ in stored.counting(_rows(connection, table)):
        pass
    if stored != read:
        raise StoreError(
            f"The copy of the table {table.name} differs from the original ({stored.rows:,} rows of "
            f"{read.rows:,}), so nothing was kept. Check the target's disk and try again."
        )


def _last_id(connection: Connection, table: Table) -> int:
    """Not the largest one in use: a digest's cursor may still name a site that was forgotten."""
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))"
    if bulk.is_sqlite(connection):
        query = "SELECT seq FROM sqlite_sequence WHERE name = :name"
    return connection.scalar(text(query), {"name": table.name}) or 0


def _continue_after(connection: Connection, table: Table, last_id: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:name, 'id'), :id)"]
    if bulk.is_sqlite(connection):
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :id)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"name": table.name, "id": last_id})
