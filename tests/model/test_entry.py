import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.model.entry import Details, Entry, Video, merge, priority_number, unpack

URL = "https://tea.test/a"
entries = st.builds(
    Entry,
    st.sampled_from([URL, URL.upper()]),
    st.sampled_from([None, "junk", "2025", "2025-01-01", "2025-01-01T01:00+02:00"]),
    st.builds(
        Details,
        st.sampled_from([None, "daily", "Daily", "never", "often"]),
        st.sampled_from([None, "1", "1.0", "0,5", "nan", "high"]),
        st.lists(st.sampled_from("abc"), max_size=2).map(tuple),
    ).map(Details.pack),
)


def test_no_details_pack_to_none():
    assert (Details().pack(), unpack(None)) == (None, Details())


def test_details_come_back_as_they_were_packed():
    details = Details("daily", "0.5", ("é.png",), (Video(title='"Brew"'),), (("de", URL),))
    assert unpack(details.pack()) == details


def test_order_and_repeats_of_extensions_do_not_show():
    assert Details(images=("b", "a", "b")).pack() == Details(images=("a", "b")).pack()


@pytest.mark.parametrize(
    ("text", "number"), [("0.50", 0.5), ("0,5", 0.5), ("nan", None), ("x", None), (None, None)]
)
def test_a_priority_is_a_number_or_none(text, number):
    assert priority_number(text) == number


def test_a_merge_takes_the_latest_the_highest_and_all_extensions():
    one = Entry(URL, "2025-01-01T23:00-05:00", Details("weekly", "0.9", ("a",)).pack())
    other = Entry(URL, "2025-01-02T01:00Z", Details("hourly", "0.10", ("b",)).pack())
    assert merge([one, other]) == Entry(URL, one.lastmod, Details("hourly", "0.9", ("a", "b")).pack())


@given(entries, entries, entries)
def test_a_merge_depends_on_neither_order_nor_grouping(a, b, c):
    assert merge([a, b, c]) == merge([c, a, b, a]) == merge([merge([b, c]), a])
