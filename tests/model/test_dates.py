from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemon.model.dates import moment_of, same_date


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("2025", "2025-01-01"),
        ("2025-06", "2025-06-01"),
        ("2025/6/7", "2025-06-07"),
        ("2025-06-07T08:09-01:30", "2025-06-07T09:39"),
        ("2025-06-07 08:09:10 UTC", "2025-06-07T08:09:10"),
        ("2025-06-07T08:09:10.1234567+0200", "2025-06-07T06:09:10.123456"),
    ],
)
def test_a_date_is_an_instant_in_utc(text, instant):
    assert moment_of(text).instant == datetime.fromisoformat(instant).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    ["", "today", "2025-02-30", "0000-00-00", "0001-01-01T00:00+01:00", "20250607", "7.6.2025", "２０２５"],
)
def test_nonsense_is_no_moment(text):
    assert moment_of(text) is None


def test_midnight_on_the_site_s_clock_is_only_a_date():
    assert moment_of("2025-06-07T00:00:00+02:00").is_date
    assert not moment_of("2025-06-07T02:00:00+02:00").is_date


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (None, None, True),
        (None, "2025", False),
        ("junk", "junk", True),
        ("junk", "2025", False),
        ("2025-06", "2025-06-30T10:00Z", True),
        ("2025-06-07", "2025-06-07T23:30:00-05:00", True),
        ("2025-06-07", "2025-06-08", False),
        ("2025-06-07T10:00Z", "2025-06-07T10:00:59Z", True),
        ("2025-06-07T10:00:00.5Z", "2025-06-07T10:00:00.6Z", False),
        ("2025-06-07T10:00:00Z", "2025-06-07T10:00:00+01:00", False),
        ("2025-06-07T10:00:00", "2025-06-07T10:00:00Z", True),
    ],
)
def test_dates_are_compared_at_the_coarser_precision(one, other, same):
    assert same_date(one, other) is same_date(other, one) is same


@given(st.integers(0, 4 * 10**9), st.integers(-720, 840))
def test_the_zone_in_which_an_instant_is_written_does_not_matter(seconds, offset):
    instant = datetime.fromtimestamp(seconds, UTC)
    local = instant.astimezone(timezone(timedelta(minutes=offset)))
    assert same_date(instant.isoformat(), local.isoformat())
    assert not same_date((instant + timedelta(seconds=1)).isoformat(), local.isoformat())
