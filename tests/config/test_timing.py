from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitemon.config.timing import parse_duration, parse_schedule

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0s", 0), ("0.5s", 0.5), ("1h30m", 5400), ("2 Days", 172_800), ("6H", 21_600), ("1w", 604_800)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "30", "-1h", "1,5h", "1M", "5ms", "1h30", "9" * 400 + "d"])
def test_a_doubtful_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"not a duration|100 years"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("schedule", "last", "following"),
    [
        ("24h", "2026-03-28T12:00+01:00", "2026-03-29T13:00+02:00"),
        ("0 8 * * 1-5", "2026-03-06T08:00+01:00", "2026-03-09T08:00+01:00"),
        ("0 8 * * 7", "2026-03-02T08:00+01:00", "2026-03-08T08:00+01:00"),
        ("0 8 13 * fri", "2026-03-02T08:00+01:00", "2026-03-06T08:00+01:00"),
        ("@daily", "2026-03-02T08:00Z", "2026-03-03T00:00+01:00"),
        ("30 2 * * *", "2026-03-28T02:30+01:00", "2026-03-29T03:00+02:00"),
        ("30 2 * * *", "2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"),
        ("30 2 * * *", "2026-10-25T02:10+01:00", "2026-10-26T02:30+01:00"),
        ("0 * * * *", "2026-10-25T02:00+02:00", "2026-10-25T02:00+01:00"),
    ],
)
def test_the_next_time_of_a_schedule(schedule, last, following):
    found = parse_schedule(schedule).next_after(datetime.fromisoformat(last), BERLIN)
    assert found == datetime.fromisoformat(following)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 0 30 2 *", "not a usable cron line"),
        ("0 25 * * *", "bad hour"),
        ("*/90 * * * *", "cannot step by 90"),
        ("0 0 8 * * *", "five fields"),
        ("0s", "one second or more"),
    ],
)
def test_a_schedule_that_would_not_run_as_meant_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_schedule(text)
