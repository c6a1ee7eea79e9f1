"""Connections and transactions on PostgreSQL. Only a `database` that names one imports this."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from sitemon.config.secret import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store.advisory import AdvisoryLocks
from sitemon.store.database import Database, lock_digest
from sitemon.store.failures import explain_postgres

APPLICATION_NAME = "sitemon"
# Threads take turns at these. A server allows 100 connections by default, and a worker has 32 threads.
CONNECTIONS = 6

_DEFAULTS = {
    "connect_timeout": 10,
    # Without these, a server that vanished without a word is waited for for hours.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SESSION = "SET jit = off; SET lock_timeout = '5min'"
_ROWS_WORTH_ANALYSING = 20_000
_RETRY_SECONDS = 0.2


class _Depth(threading.local):
    """How many transactions a thread has open. In a list, because another thread may close a generator."""

    def __init__(self) -> None:
        self.open: list[None] = []


class PostgresDatabase(Database):
    def __init__(self, address: Secret) -> None:
        self.settings = _settings(address)  # for the driver; they hold the password
        self.patience_seconds = 60.0  # how long `insist` tries
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_pre_ping=True,
            pool_size=CONNECTIONS + 1,
            pool_use_lifo=True,
            max_overflow=-1,
            use_native_hstore=False,
        )
        name, host = self.settings.get("dbname", "of this user"), self.settings.get("host", "this machine")
        super().__init__(engine, f"PostgreSQL database {name} on {host}")
        self._turns = threading.Semaphore(CONNECTIONS)
        self._depth = _Depth()
        self._locks = AdvisoryLocks(self._connect)

    def _connect(self) -> psycopg.Connection[Any]:
        # No prepared statements: a plan that was made for a site of ten pages is no good for a million.
        connection = psycopg.connect(**self.settings, prepare_threshold=None)
        connection.execute(_SESSION)
        connection.commit()
        return connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._turn(), self.out_of_turn() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._turn(), self.out_of_turn() as connection:
            copied = connection.info["rows copied"] = Counter[str]()
            with connection.begin():
                yield connection
            _analyse(connection, [table for table, rows in copied.items() if rows >= _ROWS_WORTH_ANALYSING])

    @contextmanager
    def out_of_turn(self) -> Iterator[Connection]:
        """A connection that does not wait for one of the CONNECTIONS."""
        with self.explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A thread that has a turn needs no second one, or all could wait for each other."""
        open_here = self._depth.open
        if not open_here:
            self._turns.acquire()
        open_here.append(None)
        try:
            yield
        finally:
            open_here.pop()
            if not open_here:
                self._turns.release()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            raise StoreError(explain_postgres(self.name, getattr(error, "orig", error))) from error

    @contextmanager
    def exclusive(self, name: str, wait: bool) -> Iterator[bool]:
        with self.explained(), self._locks.taking(_lock_number(name), wait) as held:
            yield held

    def still_holds(self, name: str) -> bool:
        return self._locks.has_kept(_lock_number(name))

    def insist(self, write: Callable[[], None]) -> None:
        deadline = time.monotonic() + self.patience_seconds
        while time.monotonic() < deadline:
            with suppress(StoreError):
                return write()
            time.sleep(_RETRY_SECONDS)
        return write()

    def close(self) -> None:
        self._locks.close()
        super().close()


def _settings(address: Secret) -> dict[str, Any]:
    # The driver's own words would quote the address, password and all.
    malformed = UsageError(
        "Write the database's address as postgresql://user:password@host/name, with %40 for an @ and %2F "
        "for a / in the password."
    )
    try:
        given = psycopg.conninfo.conninfo_to_dict(address.reveal())
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    # After a bare @ or / the rest of a password is taken for one of these, which messages show.
    host, port, name = (str(given.get(key, "")) for key in ("host", "port", "dbname"))
    if "@" in host + name or not re.fullmatch(r"[0-9,]*", port):
        raise malformed
    return {**_DEFAULTS, **given, "application_name": APPLICATION_NAME, "client_encoding": "UTF8"}


def _lock_number(name: str) -> int:
    return int.from_bytes(lock_digest(name), signed=True)


def _analyse(connection: Connection, tables: list[str]) -> None:
    """Until autovacuum comes by, the planner would take a large new site for an empty one."""
    for table in tables:
        with suppress(DBAPIError), connection.begin():  # the rows are stored, whatever happens here
            connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table}")
