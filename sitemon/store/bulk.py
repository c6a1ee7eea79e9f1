"""Each driver's fast path for many rows."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    Connection,
    Executable,
    Table,
    Text,
    any_,
    bindparam,
    literal,
    select,
    text,
)

from sitemon.core.spool import batched
from sitemon.store.schema import UtcTime

Row = Sequence[Any]
Batch = Sequence[tuple[Any, ...]]  # the columns of at most BATCH_ROWS rows

BATCH_ROWS = 500
_ROWS_PER_COPY = 5_000
_BATCHES_AHEAD = 4
_LARGE_LOAD = 250_000  # rows
_EACH_OF_JSON = text("(SELECT value FROM json_each(:values))")  # as text, it is built five times as fast

# For each value of a type that has no adapter, sqlite3 searches for one, which costs more than storing it.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), {None: None}.get)


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert(
    connection: Connection, table: Table | str, columns: Sequence[str], rows: Iterable[Row], **constants: int
) -> None:
    """The values must be what the driver takes: no type of the schema converts them."""
    insert_batches(connection, table, columns, _by_column(rows), **constants)


def insert_batches(
    connection: Connection,
    table: Table | str,
    columns: Sequence[str],
    batches: Iterable[Batch],
    **constants: int,
) -> None:
    target = f"{table} ({', '.join(map(_quoted, (*columns, *constants)))})"
    driver = driver_of(connection)
    if not is_sqlite(connection):
        # In parts, because a statement that lasts is taken for the sign of a stalled process.
        rows = chain.from_iterable(zip(*batch, strict=True) for batch in batches)
        for part in batched(rows, _ROWS_PER_COPY):
            with driver.cursor().copy(f"COPY {target} FROM STDIN") as copy:
                for row in part:
                    copy.write_row((*row, *constants.values()))
            connection.info["rows copied"][str(table)] += len(part)
        return
    fixed = "".join(f", {number:d}" for number in constants.values())
    # OR FAIL spares SQLite a journal for each statement; any error undoes the whole transaction anyway.
    _in_batches(driver, lambda given: f"INSERT OR FAIL INTO {target} SELECT *{fixed} FROM ({given})", batches)


@contextmanager
def indexed_afterwards(connection: Connection, table: Table, name: str, rows: int) -> Iterator[None]:
    """Around a load in which so many `rows` are out of this index's order.

    SQLite builds an index twice as fast as it takes such rows, which pays if the table is all but empty.
    After an error, the transaction's rollback brings the index back.
    """
    is_large = is_sqlite(connection) and rows >= _LARGE_LOAD
    if not is_large or connection.scalar(select(1).select_from(table).offset(rows // 10).limit(1)):
        yield
        return
    (index,) = (index for index in table.indexes if index.name == name)
    index.drop(connection)
    yield
    index.create(connection)


def update(connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Each row is an id, then the values of `columns`."""
    names = [*map(_quoted, columns)]
    driver = driver_of(connection)
    assignments = ", ".join(f"{name} = given.{name}" for name in names)
    (key,) = table.primary_key.columns.keys()
    given, matches = f"given (id, {', '.join(names)})", f"{table}.{key} = given.id"
    if is_sqlite(connection):
        change = f"UPDATE OR FAIL {table} SET {assignments} FROM given WHERE {matches}"
        _in_batches(driver, lambda values: f"WITH {given} AS ({values}) {change}", _by_column(rows))
        return
    arrays = ", ".join(f"%b::{table.c[name].type.compile(connection.dialect)}[]" for name in (key, *columns))
    change = f"UPDATE {table} SET {assignments} FROM unnest({arrays}) AS {given} WHERE {matches}"
    for batch in batched(rows, _ROWS_PER_COPY):
        driver.execute(change, [list(column) for column in zip(*batch, strict=True)])


def _by_column(rows: Iterable[Row]) -> Iterator[Batch]:
    return ([*zip(*batch, strict=True)] for batch in batched(rows, BATCH_ROWS))


def _in_batches(driver: Any, statement: Callable[[str], str], batches: Iterable[Batch]) -> None:
    """Run a statement on SQLite for batch after batch. It is given a query for the batch's rows."""
    queries = map(_as_query, batches)
    coming: deque[Future[_Query | None]] = deque()
    with ThreadPoolExecutor(1, "rows") as helper:
        while query := coming.popleft().result() if coming else next(queries, None):
            # SQLite works without the GIL, so the next batches are made meanwhile.
            while query.rows == BATCH_ROWS and len(coming) < _BATCHES_AHEAD:
                coming.append(helper.submit(next, queries, None))
            driver.execute(statement(query.text), query.values)


class _Query(NamedTuple):
    text: str
    values: list[Any]
    rows: int


def _as_query(batch: Batch) -> _Query:
    """Binding a value costs as much as storing it.

    So a column takes one value if it is constant or counts up, and none if it repeats another.
    """
    cells: list[str] = []
    once: list[Any] = []
    listed: list[tuple[Any, ...]] = []
    rows = len(batch[0])
    for column in batch:
        first, last = column[0], column[-1]
        if first == last and column.count(first) == rows:
            once.append(first)
            cells.append("?")
        elif type(first) is int and last == first + rows - 1 and column == (*range(first, last + 1),):
            once.append(first)
            cells.append("? + column1")
        else:
            if column not in listed:
                listed.append(column)
            cells.append(f"column{2 + listed.index(column)}")
    sql = f"SELECT {', '.join(cells)} FROM (VALUES {_numbered_rows(rows, len(listed))})"
    return _Query(sql, [*once, *chain.from_iterable(zip(*listed, strict=True))], rows)


@lru_cache(maxsize=32)
def _numbered_rows(rows: int, width: int) -> str:
    return ",".join(f"({row}{',?' * width})" for row in range(rows))


def converted(connection: Connection, columns: Iterable[Column[Any]], rows: Iterable[Row]) -> Iterator[Row]:
    """Rows as the driver takes them. Only a time needs converting, and many rows share one."""
    converters = {
        place: lru_cache(256)(column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect))  # type: ignore[arg-type]
        for place, column in enumerate(columns)
        if isinstance(column.type, UtcTime)
    }
    for row in rows:
        values = list(row) if converters else row
        for place, convert in converters.items():
            if values[place] is not None:
                values[place] = convert(values[place])  # type: ignore[index]
        yield values


def among(connection: Connection, column: ColumnElement[Any], values: Sequence[Any]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if is_sqlite(connection):
        as_json = bindparam("values", to_json(values).decode(), Text, unique=True)
        return column.bool_op("IN")(_EACH_OF_JSON.bindparams(as_json))
    return column == any_(literal(list(values), ARRAY(column.type)))


def tuples(connection: Connection, query: Executable) -> list[Any]:
    """The driver's own rows, without the cost of wrapping each."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _quoted(name: str) -> str:
    return f'"{name}"'
