import pytest

from bench.quiet_mail import KINDS, Month, run_month


@pytest.mark.parametrize("name", KINDS)
def test_twelve_days_send_the_planted_events_and_nothing_else(name, tmp_path):
    assert run_month(KINDS[name], 0, tmp_path, days=12, probe=20) == Month(3, 3, [], [])
