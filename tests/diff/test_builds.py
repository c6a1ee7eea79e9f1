import tracemalloc
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from sitemon.core.spool import SortedSpool
from sitemon.diff.edits import find_builds

FILES = (1, 2, 3)


def at(minute):
    return (datetime(2026, 5, 1, 23, 50, 30, tzinfo=UTC) + timedelta(minutes=minute)).isoformat()


# Each page's files, and its new date: a minute, a bare date or none.
pages = st.lists(
    st.tuples(
        st.sets(st.sampled_from(FILES), min_size=1).map(tuple),
        st.integers(0, 20) | st.sampled_from(["2026-05-01", "2026-05-02", "never", None]),
        st.integers(1, 4),
    ),
    max_size=25,
)


def made_by_a_build(file, date, pages, dated):
    """The rule as the manual gives it."""
    nearly_all = max(5, dated[file] - max(1, dated[file] // 10))
    if not isinstance(date, int):
        same = sum(count for files, other, count in pages if file in files and other == date)
        return date not in ("never", None) and same >= nearly_all
    for start in range(date - 5, date + 1):
        near = [(files, count) for files, other, count in pages if other in range(start, start + 6)]
        if (
            sum(count for _, count in near) >= 10
            or sum(n for files, n in near if file in files) >= nearly_all
        ):
            return True
    return False


@settings(max_examples=300)
@given(pages, st.fixed_dictionaries(dict.fromkeys(FILES, st.integers(0, 12))))
def test_builds_are_found_as_the_plain_rule_finds_them(pages, dated):
    def lastmod(date):
        return at(date) if isinstance(date, int) else date

    builds = find_builds(((files, lastmod(date), count) for files, date, count in pages), dated)
    each = [(file, date) for files, date, _ in pages for file in files]
    wanted = [made_by_a_build(file, date, pages, dated) for file, date in each]
    assert [builds.made(file, lastmod(date)) for file, date in each] == wanted
    assert builds.made_all == all(wanted)


def test_dates_of_their_own_do_not_pile_up_in_memory(monkeypatch):
    monkeypatch.setattr(SortedSpool, "capacity", 5_000)

    def peak(pages):
        tracemalloc.start()
        try:
            assert not find_builds((((1,), at(2 * page), 1) for page in range(pages)), {1: pages}).stamps
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak(10_000)
    assert peak(30_000) < few + 500_000
