import os
from contextlib import closing

import pytest
from hypothesis import settings

from sitemon.store.database import open_database
from tests.support.clock import FakeClock
from tests.support.command import Sitemon
from tests.support.watched import Watched
from tests.support.website import Website

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's proxy, config or data."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SITEMON_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def new_website():
    started = []

    def start(**options):
        started.append(Website(**options))
        return started[-1]

    yield start
    for website in started:
        website.close()


@pytest.fixture
def website(new_website):
    return new_website()


@pytest.fixture
def db(tmp_path):
    with closing(open_database(tmp_path / "sitemon.db")) as database:
        yield database


@pytest.fixture
def watched(db, website, clock):
    return Watched(db, website, clock)


@pytest.fixture
def sitemon(tmp_path):
    return Sitemon(tmp_path)
