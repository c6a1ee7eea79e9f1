import gc
import os
import shutil
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from sitemon.config.secret import Secret
from sitemon.fetch import traffic
from sitemon.store.database import open_database
from tests.support import forks
from tests.support.clock import FakeClock
from tests.support.command import Sitemon
from tests.support.databases import speed_up_databases
from tests.support.postgres import PostgresServer, find_programs
from tests.support.watched import Watched
from tests.support.website import Website

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

STORE_TESTS = Path(__file__).with_name("store")


def pytest_configure(config):
    config.addinivalue_line("markers", "both_databases: `db` is SQLite in one run and PostgreSQL in another")
    speed_up_databases()
    gc.set_threshold(50_000, 20, 20)  # at the default, collecting takes a tenth of the tests' time


def pytest_collection_finish():
    gc.freeze()  # the modules and tests stay until the end


def pytest_generate_tests(metafunc):
    on_both = STORE_TESTS in metafunc.definition.path.parents or metafunc.definition.get_closest_marker(
        "both_databases"
    )
    if on_both and "database_kind" in metafunc.fixturenames:
        metafunc.parametrize("database_kind", ["sqlite", "postgres"])


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's proxy, config or data."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SITEMON_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))


@pytest.fixture(autouse=True)
def _no_pace_from_an_earlier_server_on_the_same_port(monkeypatch):
    monkeypatch.setattr(traffic, "_paces", {})


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def skip_seconds(monkeypatch):
    """Moves real time on for requests and jobs. A limit can then be too long for a busy machine to reach."""
    skipped = []
    ahead = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skipped))
    for module in ("fetch.limits", "fetch.requester", "service.jobs"):
        monkeypatch.setattr(f"sitemon.{module}.time", ahead)
    return skipped.append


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


@pytest.fixture(scope="session")
def postgres_server():
    """Under pytest-xdist each process has its own, so a test may restart it."""
    if not (find_programs() and find_spec("psycopg") and find_spec("procrastinate")):
        give_up = pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip
        give_up("needs PostgreSQL (Debian: apt-get install postgresql) and the extra `postgres`")
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture(scope="session")
def _postgres_template(postgres_server):
    """The name of a database with sitemon's tables. Copying it is quicker than making them."""
    address = postgres_server.new_database()
    open_database(Secret(address)).close()
    return address.rpartition("/")[2]


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "sitemon.db"
    open_database(path).close()
    return path


@pytest.fixture
def postgres_address(postgres_server, request):
    """Of an empty database, unless it is the one that `db` opens."""
    from sitemon.store.postgres import HEAD_START_SECONDS

    is_db = "db" in request.fixturenames and request.getfixturevalue("database_kind") == "postgres"
    template = request.getfixturevalue("_postgres_template") if is_db else "template1"
    address = postgres_server.new_database(f"TEMPLATE {template}")
    # sitemon takes no new lock on a server that has only just started.
    postgres_server.wait_for_uptime(HEAD_START_SECONDS)
    yield address
    postgres_server.drop_database(address)


@pytest.fixture
def database_kind():
    return "sqlite"


@pytest.fixture
def database_target(database_kind, tmp_path, request):
    """What `open_database` takes."""
    if database_kind == "postgres":
        return Secret(request.getfixturevalue("postgres_address"))
    return tmp_path / "sitemon.db"


@pytest.fixture
def db(database_target, _sqlite_template):
    if isinstance(database_target, Path) and not database_target.exists():
        shutil.copyfile(_sqlite_template, database_target)
    with closing(open_database(database_target)) as database:
        yield database


@pytest.fixture
def watched(db, website, clock):
    return Watched(db, website, clock)


@pytest.fixture
def sitemon(tmp_path):
    forks.prepare()
    return Sitemon(tmp_path, forks=True)
