"""However few values a statement binds, the rows arrive as they were given."""

import random

import pytest
from sqlalchemy import Column, Integer, MetaData, Table, Text, select

from sitemon.store import bulk

COLUMNS = {
    "constant": lambda row: "same",
    "empty": lambda row: None,
    "counting": lambda row: 7 + row,
    "counting_but_for_one": lambda row: -1 if row == 2 else row,
    "constant_but_for_one": lambda row: None if row == 1 else 3,
    "varying": lambda row: f"'?{row % 5}",
    "repeating": lambda row: f"'?{row % 5}",
}
TABLE = Table(
    "things",
    MetaData(),
    Column("id", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Integer if isinstance(value(0), int) else Text) for name, value in COLUMNS.items()),
)


@pytest.mark.parametrize("size", [0, 1, 5, 500, 501, 3_210])
def test_rows_are_inserted_and_updated(db, size):
    def rows(shift):
        return [(row, *(value(row + shift) for value in COLUMNS.values())) for row in range(size)]

    with db.write() as connection:
        TABLE.create(connection)
        bulk.insert(connection, TABLE, TABLE.c.keys(), iter(rows(0)))
        assert bulk.tuples(connection, select(TABLE).order_by(TABLE.c.id)) == rows(0)
        for shift, edited in ((1, rows(1)), (2, random.Random(1).sample(rows(2), size))):
            bulk.update(connection, TABLE, [*COLUMNS], iter(edited))
            assert bulk.tuples(connection, select(TABLE).order_by(TABLE.c.id)) == rows(shift)


def test_an_error_among_the_rows_undoes_them_all(db):
    def rows():
        yield from ((row,) for row in range(4_000))
        raise OSError("The spool cannot be read")

    with db.write() as connection:
        TABLE.create(connection)
    with pytest.raises(OSError, match="spool"), db.write() as connection:
        bulk.insert(connection, TABLE, ["id"], rows())
    with db.read() as connection:
        assert bulk.tuples(connection, select(TABLE)) == []
