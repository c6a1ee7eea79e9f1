import pytest

from sitemon.diff.raw import ChangeSpool, RawDiff
from sitemon.model.change import Change, Kind


@pytest.mark.parametrize(
    ("kinds", "needed"),
    [([], False), ([Kind.EXPIRED] * 2, False), ([Kind.REMOVED], True), ([Kind.EXPIRED, Kind.REMOVED], True)],
)
def test_every_removal_needs_a_second_read_and_expired_news_does_not(kinds, needed):
    missing = ChangeSpool(Change(kind, f"https://e.test/{n}") for n, kind in enumerate(kinds))
    assert RawDiff(missing).needs_second_read is needed
