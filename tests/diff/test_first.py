"""A first check's listings go as lines of text, and its pages are indexed once they are stored."""

from itertools import pairwise
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import inspect

from sitemon.core import spool
from sitemon.diff.first import FirstListings
from sitemon.diff.staging import as_differences
from sitemon.store import bulk
from tests.support.watched import counts
from tests.support.website import paths

keys = st.text("ab/", min_size=1, max_size=3)
values = st.none() | st.text("a \t\nü𝄞", min_size=1, max_size=3)
files = st.lists(st.lists(st.tuples(keys, keys, values, values), max_size=20), max_size=12)


@given(files)
def test_listings_come_back_sorted_with_each_page_in_one_batch(files):
    with (
        patch.multiple(spool.SortedLines, capacity=7, _block_items=2),
        patch.object(spool, "_ITEMS_IN_A_BATCH", 2),
    ):
        first = FirstListings()
        for version, listings in enumerate(files, 1):
            first.add([*listings], version)
        batches = [*map(as_differences, first.batches())]
    read = [difference for batch in batches for difference in batch]
    given = [(*listing, version, None) for version, listings in enumerate(files, 1) for listing in listings]
    assert sorted(read, key=repr) == sorted(given, key=repr)
    assert [difference[0] for difference in read] == sorted(difference[0] for difference in given)
    assert all(one[-1][0] < other[0][0] for one, other in pairwise(batches))


def indexes(db):
    with db.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        return {index["name"]: index["column_names"] for index in inspect(connection).get_indexes("pages")}


def test_a_large_load_leaves_the_indexes_as_they_were_whether_it_fails_or_not(watched, monkeypatch):
    monkeypatch.setattr(bulk, "_LARGE_LOAD", 10)
    before, listed = indexes(watched.db), sorted(paths("p", 40))

    def failing(connection, table, *_, **__):
        if table.name == "pages":
            assert [index["name"] for index in inspect(connection).get_indexes("pages")] == ["pages_by_key"]
            raise MemoryError

    with patch.object(bulk, "insert", failing), pytest.raises(MemoryError):
        watched.check(a=listed[::2], b=listed[1::2])
    assert indexes(watched.db) == before

    assert watched.check().pages == 40
    assert indexes(watched.db) == before
    assert counts(watched.check(a=listed[2::2], b=listed[1::2])) == {"removed": 1}
