from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.pages.plan import spread, turn_order


@given(st.integers(1, 300), st.integers(0, 1_000))
def test_every_page_has_one_turn_in_each_cycle(size, start):
    ids = range(50, 50 + size)
    assert sorted(page for page, _ in turn_order(ids, start, 1_000)) == [*ids]


def first_turns(size):
    return [page for page, _ in turn_order(range(size), 0, 200)]


def first_visits(size):
    keys = [f"https://e.test/p/{number:07}" for number in range(size)]
    return [page.id for page in spread([(range(size), keys, [""] * size)], 100)]


@pytest.mark.parametrize("size", [600, 1_024, 3_000, 100_000])
@pytest.mark.parametrize("chosen", [first_turns, first_visits])
def test_visits_reach_all_parts_of_a_site_and_every_kind_of_page_that_alternates(chosen, size):
    pages = chosen(size)
    assert {page * 10 // size for page in pages} == set(range(10))
    for kinds in (2, 3, 4, 6):
        counts = Counter(page % kinds for page in pages)
        assert min(counts[kind] for kind in range(kinds)) >= len(pages) / kinds / 2
