from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.core.spool import batched
from sitemon.pages.plan import spread, turn_order


@given(st.integers(1, 300), st.integers(0, 1_000))
def test_every_page_has_one_turn_in_each_cycle(size, start):
    ids = range(50, 50 + size)
    assert sorted(page for page, _ in turn_order(ids, start, 1_000)) == [*ids]


def sections_in_sample(sizes, count, batch=500):
    keys = [f"https://e.test{name}/{number}" for name, size in sizes.items() for number in range(size)]
    batches = [(ids, [keys[n] for n in ids], [""] * len(ids)) for ids in batched(range(len(keys)), batch)]
    return Counter(
        page.key[len("https://e.test") :].rpartition("/")[0] for page in spread(batches, count, None)
    )


def test_a_sample_has_each_language_of_a_section():
    found = sections_in_sample({"/en/journal": 5_000, "/de/journal": 4, "/fr/journal": 2}, 20)
    assert found == {"/en/journal": 15, "/de/journal": 3, "/fr/journal": 2}


def test_a_large_section_is_sampled_after_any_number_of_small_ones():
    found = sections_in_sample({f"/s{n}": 1 for n in range(1_500)} | {"/tents": 10_000}, 100)
    assert (found.total(), found["/tents"] >= 20) == (100, True)


def first_turns(size):
    return [page for page, _ in turn_order(range(size), 0, 200)]


def first_visits(size):
    keys = [f"https://e.test/p/{number:07}" for number in range(size)]
    return [page.id for page in spread([(range(size), keys, [""] * size)], 100, None)]


@pytest.mark.parametrize("size", [600, 1_024, 3_000, 100_000])
@pytest.mark.parametrize("chosen", [first_turns, first_visits])
def test_visits_reach_all_parts_of_a_site_and_every_kind_of_page_that_alternates(chosen, size):
    pages = chosen(size)
    assert {page * 10 // size for page in pages} == set(range(10))
    for kinds in (2, 3, 4, 6):
        counts = Counter(page % kinds for page in pages)
        assert min(counts[kind] for kind in range(kinds)) >= len(pages) / kinds / 2
