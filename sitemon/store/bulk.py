"""Each driver's fast path for many rows."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Table, any_, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY

from sitemon.spool import batched

Row = Sequence[Any]

_ROWS_PER_STATEMENT = 100


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert(connection: Connection, table: Table | str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """The values must be what the driver takes: no type of the schema converts them."""
    target = f"{table} ({', '.join(map(_quoted, columns))})"
    driver = driver_of(connection)
    if not is_sqlite(connection):
        with driver.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        return
    one_row = f"({','.join('?' * len(columns))})"
    for batch in batched(rows, _ROWS_PER_STATEMENT):
        # OR FAIL spares SQLite a journal for each statement; any error undoes the whole transaction anyway.
        statement = f"INSERT OR FAIL INTO {target} VALUES {','.join([one_row] * len(batch))}"
        driver.execute(statement, list(chain.from_iterable(batch)))


def update(connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Each row is an id, then the values of `columns`."""
    names = [*map(_quoted, columns)]
    driver = driver_of(connection)
    if is_sqlite(connection):
        assignments = ", ".join(f"{name} = ?{place}" for place, name in enumerate(names, 2))
        driver.executemany(f"UPDATE {table} SET {assignments} WHERE id = ?1", rows)
        return
    arrays = ", ".join(f"%b::{table.c[name].type.compile(connection.dialect)}[]" for name in ("id", *columns))
    assignments = ", ".join(f"{name} = given.{name}" for name in names)
    given = f"unnest({arrays}) AS given (id, {', '.join(names)})"
    for batch in batched(rows, 5_000):
        values = [list(column) for column in zip(*batch, strict=True)]
        driver.execute(f"UPDATE {table} SET {assignments} FROM {given} WHERE {table}.id = given.id", values)


def among(connection: Connection, column: ColumnElement[Any], values: Sequence[Any]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if is_sqlite(connection):
        return column.in_(select(func.json_each(json.dumps(values)).table_valued("value")))
    return column == any_(literal(list(values), ARRAY(column.type)))


def tuples(connection: Connection, query: Executable) -> list[Any]:
    """The driver's own rows, without the cost of wrapping each."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _quoted(name: str) -> str:
    return f'"{name}"'
