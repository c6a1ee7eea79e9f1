from functools import partial
from importlib.util import find_spec

import pytest

from tests.service.timers import POLLING, QUEUE_POLLING, run_with
from tests.support import forks


@pytest.fixture(autouse=True)
def timers(monkeypatch):
    """The constants that this test's commands get. A test may add to them."""
    chosen = POLLING | (QUEUE_POLLING if find_spec("procrastinate") else {})
    monkeypatch.setattr(forks, "_run", partial(run_with, chosen))
    return chosen


@pytest.fixture
def receiver(new_website):
    return new_website()
