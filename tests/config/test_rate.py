import pytest
from pydantic import ValidationError

from sitemon.config.settings import SiteOptions


def test_there_is_no_rate_by_default():
    assert SiteOptions().rate is None


@pytest.mark.parametrize(("written", "rate"), [(10, 10), (0.5, 0.5), ("0.01", 0.01), ("${RATE}", 2)])
def test_a_rate_is_a_positive_number(monkeypatch, written, rate):
    monkeypatch.setenv("RATE", "2")
    assert SiteOptions(rate=written).rate == rate


@pytest.mark.parametrize("written", [0, -1, 0.001, True, "fast", "2/s", float("inf"), float("nan")])
def test_any_other_rate_is_refused(written):
    with pytest.raises(ValidationError, match="not a number of requests a second"):
        SiteOptions(rate=written)
