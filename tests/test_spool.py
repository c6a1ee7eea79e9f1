import tracemalloc
from itertools import pairwise
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from sitemon.core import spool
from sitemon.core.spool import CompactSet, SortedSpool, Spool
from sitemon.model.change import Change, Kind

items = st.lists(st.tuples(st.integers(0, 30), st.integers()), max_size=200)
changes = st.builds(Change, st.sampled_from(Kind), st.text(max_size=3), title=st.none() | st.text(max_size=3))


def small(kind, items):
    """A spool that spills after a few items."""
    made = kind()
    made.capacity, made._block_items = 7, 3
    made.extend(items[::2])
    for item in items[1::2]:
        made.append(item)
    return made


@given(items)
def test_a_spool_keeps_its_order_and_can_be_read_again(items):
    made = small(Spool, items)
    assert list(made) == list(made) == items[::2] + items[1::2]
    assert len(made) == len(items)


@given(items)
def test_a_sorted_spool_never_splits_a_key_between_batches(items):
    made = small(SortedSpool, items)
    with patch.object(spool, "_ITEMS_IN_A_BATCH", 3):
        batches = list(made.batches())
        assert list(made.batches()) == batches
    read = [item for batch in batches for item in batch]
    assert read == sorted(items[::2] + items[1::2], key=lambda item: item[0])
    assert all(first[-1][0] < second[0][0] for first, second in pairwise(batches))


@given(
    st.lists(st.one_of(changes, st.tuples(changes, changes, st.text(max_size=3)), st.just(())), max_size=30)
)
def test_named_tuples_come_back_as_they_went_in(items):
    for run in (
        items,
        [item for item in items if isinstance(item, Change)],
        [item for item in items if len(item) == 3],
    ):
        assert repr(list(small(Spool, run))) == repr(run[::2] + run[1::2])


def test_long_items_do_not_pile_up_in_memory():
    tracemalloc.start()
    try:
        made = SortedSpool((number, str(number).ljust(10_000)) for number in range(5_000))
        count = sum(1 for _ in made)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (count, peak < 25_000_000) == (5_000, True)


def test_huge_items_that_come_one_by_one_do_not_pile_up_either():
    tracemalloc.start()
    try:
        made = Spool()
        for number in range(60):
            made.append(bytes([number]) * 1_000_000)
        firsts = [item[0] for item in made]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (firsts, peak < 10_000_000) == ([*range(60)], True)


@given(
    st.lists(st.integers(0, 50) | st.text("ab", max_size=3)), st.integers(1, 50) | st.text("ab", min_size=1)
)
def test_a_compact_set_knows_its_items(items, wanted):
    assert (wanted in CompactSet(iter(items))) == (wanted in items)
