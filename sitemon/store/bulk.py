"""Each driver's fast path for many rows."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, reduce
from itertools import count
from operator import iadd
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    Connection,
    Executable,
    Table,
    any_,
    func,
    literal,
    select,
)

from sitemon.spool import batched
from sitemon.store.schema import UtcTime

Row = Sequence[Any]

_ROWS_PER_COPY = 5_000
_ROWS_PER_STATEMENT = 500

# For each value of a type that has no adapter, sqlite3 searches for one, which costs more than storing it.
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(type(None), {None: None}.get)


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert(
    connection: Connection, table: Table | str, columns: Sequence[str], rows: Iterable[Row], **constants: int
) -> None:
    """The values must be what the driver takes: no type of the schema converts them."""
    target = f"{table} ({', '.join(map(_quoted, (*columns, *constants)))})"
    driver = driver_of(connection)
    if not is_sqlite(connection):
        # In parts, because a statement that lasts is taken for the sign of a stalled process.
        for batch in batched(rows, _ROWS_PER_COPY):
            with driver.cursor().copy(f"COPY {target} FROM STDIN") as copy:
                for row in batch:
                    copy.write_row((*row, *constants.values()))
            connection.info["rows copied"][str(table)] += len(batch)
        return
    fixed = [f"{number:d}" for number in constants.values()]

    def statement(cells: list[str], values: str) -> str:
        # OR FAIL spares SQLite a journal for each statement; any error undoes the whole transaction anyway.
        return f"INSERT OR FAIL INTO {target} SELECT {', '.join(cells + fixed)} FROM ({values})"

    _with_values(driver, statement, len(columns), rows)


def update(connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[Row]) -> None:
    """Each row is an id, then the values of `columns`."""
    names = [*map(_quoted, columns)]
    driver = driver_of(connection)
    if is_sqlite(connection):

        def statement(cells: list[str], values: str) -> str:
            assignments = ", ".join(map("{} = {}".format, names, cells[1:]))
            return f"UPDATE OR FAIL {table} SET {assignments} FROM ({values}) WHERE id = column1"

        _with_values(driver, statement, 1 + len(columns), rows)
        return
    arrays = ", ".join(f"%b::{table.c[name].type.compile(connection.dialect)}[]" for name in ("id", *columns))
    assignments = ", ".join(f"{name} = given.{name}" for name in names)
    given = f"unnest({arrays}) AS given (id, {', '.join(names)})"
    for batch in batched(rows, 5_000):
        values = [list(column) for column in zip(*batch, strict=True)]
        driver.execute(f"UPDATE {table} SET {assignments} FROM {given} WHERE {table}.id = given.id", values)


def _with_values(
    driver: Any, statement: Callable[[list[str], str], str], width: int, rows: Iterable[Row]
) -> None:
    """Run a statement on SQLite for batch after batch. It is given each column's cell and a VALUES list."""

    def prepared(batch: list[Row]) -> tuple[str, list[Any], int]:
        """A value that the whole batch shares is bound once: binding costs as much as storing."""
        values: list[Any] = reduce(iadd, batch, [])
        shared: dict[int, Any] = {}
        for place in range(width - 1, 0, -1):
            column = slice(place, None, width - len(shared))
            if batch[0][place] == batch[-1][place] and values[column].count(values[place]) == len(batch):
                shared[place] = values[place]
                del values[column]
        names = (f"column{number}" for number in count(1))
        cells = ["?" if place in shared else next(names) for place in range(width)]
        listed = ",".join([f"({','.join('?' * (width - len(shared)))})"] * len(batch))
        return statement(cells, f"VALUES {listed}"), [*reversed(shared.values()), *values], len(batch)

    batches = map(prepared, batched(rows, _ROWS_PER_STATEMENT))
    current = next(batches, None)
    with ThreadPoolExecutor(1, "rows") as helper:
        while current:
            text, values, size = current
            # SQLite and zlib work without the GIL, so the next batch is made meanwhile.
            following = helper.submit(next, batches, None) if size == _ROWS_PER_STATEMENT else None
            driver.execute(text, values)
            current = following.result() if following else None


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
        return column.in_(select(func.json_each(to_json(values).decode()).table_valued("value")))
    return column == any_(literal(list(values), ARRAY(column.type)))


def tuples(connection: Connection, query: Executable) -> list[Any]:
    """The driver's own rows, without the cost of wrapping each."""
    with connection.execute(query) as result:
        return list(result.cursor.fetchall())


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection


def _quoted(name: str) -> str:
    return f'"{name}"'
