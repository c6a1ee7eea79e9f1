"""Connections, transactions and locks on PostgreSQL. Only a `database` that names one imports this.

A process holds all its advisory locks on one connection. The server ends that connection when it falls
silent, so a process that has stalled frees its locks as one that died does. A lock can therefore be lost,
and so it can by a restart of the server.
"""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import Connection, create_engine, text
from sqlalchemy.exc import DBAPIError

from sitemon.config.secret import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store.connection import SILENCE_SECONDS, Database, explain_postgres, lock_digest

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
    def __init__(self, url: Secret) -> None:
        self.settings = _settings(url)  # for the driver; they hold the password
        self.patience_seconds = 60.0  # how long `write_with_retries` tries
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

    def write_with_retries(self, write: Callable[[], None]) -> None:
        deadline = time.monotonic() + self.patience_seconds
        while time.monotonic() < deadline:
            with suppress(StoreError):
                return write()
            time.sleep(_RETRY_SECONDS)
        return write()

    def close(self) -> None:
        self._locks.close()
        super().close()


def _settings(url: Secret) -> dict[str, Any]:
    # The driver's own words would quote the URL, password and all.
    malformed = UsageError(
        "Write the database's URL as postgresql://user:password@host/name, with %40 for an @ and %2F "
        "for a / in the password."
    )
    try:
        given = psycopg.conninfo.conninfo_to_dict(url.reveal())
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


# After a restart of the server, those who held locks get this long to take them back.
HEAD_START_SECONDS = 2.0
_POLL_SECONDS = 0.2


class AdvisoryLocks:
    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._mutex = threading.Lock()
        self._session: psycopg.Connection[Any] | None = None
        self._open_to_all_at = 0.0
        self._unbroken: dict[int, bool] = {}  # the locks in use, and whether each was held without a gap
        self._keeper: threading.Thread | None = None

    @contextmanager
    def taking(self, number: int, wait: bool) -> Iterator[bool]:
        while not (held := self._take(number)) and wait:
            time.sleep(_POLL_SECONDS)
        try:
            yield held
        finally:
            if held:
                self._release(number)

    def has_kept(self, number: int) -> bool:
        with self._mutex, suppress(psycopg.Error):
            self._ask("SELECT true")
            return self._unbroken.get(number, False)
        return False

    def close(self) -> None:
        with self._mutex:
            self._unbroken.clear()
            self._drop_session()

    def _take(self, number: int) -> bool:
        with self._mutex:
            self._revive()
            # The server would grant a session its own lock again, but that belongs to another thread.
            if number in self._unbroken or time.monotonic() < self._open_to_all_at:
                return False
            if not self._ask("SELECT pg_try_advisory_lock(%s)", number):
                return False
            self._unbroken[number] = True
            if self._keeper is None:
                self._keeper = threading.Thread(target=self._keep, name="locks", daemon=True)
                self._keeper.start()
            return True

    def _release(self, number: int) -> None:
        with self._mutex, suppress(psycopg.Error):  # a session that has ended holds nothing
            self._unbroken.pop(number, None)
            if self._session:
                self._ask("SELECT pg_advisory_unlock(%s)", number)

    def _keep(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._mutex, suppress(psycopg.Error):
                if not self._unbroken:
                    self._keeper = None
                    return
                self._revive()

    def _revive(self) -> None:
        """Show a sign of life, on a new session if the old one has ended."""
        if self._session:
            with suppress(psycopg.Error):
                self._ask("SELECT true")
        if self._session is None:
            self._open_session()

    def _open_session(self) -> None:
        self._session = self._connect()
        self._session.autocommit = True
        self._ask("SELECT set_config('idle_session_timeout', %s, false)", f"{SILENCE_SECONDS}s")
        uptime = self._ask("SELECT extract(epoch FROM now() - pg_postmaster_start_time())")
        self._open_to_all_at = time.monotonic() + HEAD_START_SECONDS - max(float(uptime), 0)
        # Their holders will begin nothing new, but what is under way must not be begun by another.
        for number in self._unbroken:
            self._ask("SELECT pg_try_advisory_lock(%s)", number)

    def _ask(self, query: str, *values: object) -> Any:
        if self._session is None:
            raise psycopg.OperationalError("the connection was lost")
        try:
            return self._session.execute(query, values).fetchall()[0][0]
        except psycopg.Error:
            self._drop_session()
            raise

    def _drop_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
        self._unbroken = dict.fromkeys(self._unbroken, False)


# No timeout of the server's covers a client that stops within a COPY. A transaction that is merely slow is
# left alone unless another one waits for it.
_END_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = :application
        AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => :silence)
        AND pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
            WHERE wait_event_type = 'Lock' AND application_name = :application)
""")


def end_stalled_transactions(db: PostgresDatabase, silence: float = SILENCE_SECONDS) -> int:
    """Returns how many there were. The server undoes their writes."""
    # Every turn may be taken by a thread that waits for one of them.
    with db.out_of_turn() as connection:
        return sum(connection.scalars(_END_STALLED, {"application": APPLICATION_NAME, "silence": silence}))
