"""Connections, transactions and locks, on SQLite or PostgreSQL."""

import hashlib
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event, func, select
from sqlalchemy.exc import DBAPIError

from sitemon.config.settings import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store.failures import explain_postgres, explain_sqlite

LOCK_WAIT_SECONDS = 30.0


class Database(ABC):
    """Safe to share between threads. Whatever goes wrong inside `read` or `write` becomes a StoreError."""

    def __init__(self, engine: Engine, name: str) -> None:
        self.engine = engine
        self.name = name  # never holds a password

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. It holds up no writer."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """One transaction. Never wait for the network inside it."""

    @abstractmethod
    def exclusive(self, name: str, wait: bool) -> AbstractContextManager[bool]:
        """A lock between threads and processes that dies with its holder. Yields whether it is held."""

    def close(self) -> None:
        self.engine.dispose()


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1, pool_use_lifo=True
        )
        event.listen(engine, "connect", _tune)
        super().__init__(engine, str(path))
        self.path = path
        # Threads queue here without a time limit: the first check of a huge site holds SQLite's lock long.
        self._writer = threading.Lock()

    def _connect(self) -> sqlite3.Connection:
        # mode=rw: a file that was deleted under a running process must not come back empty.
        address = f"{self.path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(
            address, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN", nullcontext())

    def write(self) -> AbstractContextManager[Connection]:
        # A plain BEGIN that later writes fails at once if another writer came between, without waiting.
        return self._transaction("BEGIN IMMEDIATE", self._writer)

    @contextmanager
    def _transaction(self, begin: str, turn: AbstractContextManager[Any]) -> Iterator[Connection]:
        with self.explained(), turn, self.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            # A connection that was opened while the file was read-only would stay so.
            self.engine.dispose()
            raise StoreError(explain_sqlite(self.path, getattr(error, "orig", error))) from error

    @contextmanager
    def exclusive(self, name: str, wait: bool) -> Iterator[bool]:
        from filelock import FileLock, Timeout  # slow to import, and a quiet check needs no lock

        folder = self.path.with_name(self.path.name + "-locks")
        lock = FileLock(folder / _digest(name).hex(), timeout=-1 if wait else 0)
        try:
            folder.mkdir(exist_ok=True)
            lock.acquire()
        except Timeout:
            yield False
            return
        except OSError as error:
            raise StoreError(f"Cannot write to {folder}: {error.strerror}. Make it writable.") from error
        try:
            yield True
        finally:
            lock.release()


def _tune(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA cache_size = -8000")
    connection.execute("PRAGMA journal_size_limit = 8000000")


class PostgresDatabase(Database):
    def __init__(self, address: Secret) -> None:
        try:
            import psycopg
        except ImportError as error:
            raise UsageError('PostgreSQL needs an extra. In a clone: pip install ".[postgres]"') from error
        try:
            given = psycopg.conninfo.conninfo_to_dict(address.reveal())
        except psycopg.Error:
            # The driver's own words would quote the address, password and all.
            raise UsageError("database: write it as postgresql://user:password@host/name") from None
        self.address = address
        self._driver_error = psycopg.Error
        settings: dict[str, Any] = {"connect_timeout": 10, **given}
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: psycopg.connect(**settings),
            pool_pre_ping=True,
            max_overflow=-1,
        )
        super().__init__(engine, f"PostgreSQL database {given.get('dbname', '')} on {given.get('host', '')}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.explained(), self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.explained(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self._driver_error) as error:
            raise StoreError(explain_postgres(self.name, getattr(error, "orig", error))) from error

    @contextmanager
    def exclusive(self, name: str, wait: bool) -> Iterator[bool]:
        number = int.from_bytes(_digest(name), signed=True)
        take = func.pg_advisory_lock if wait else func.pg_try_advisory_lock
        with self.explained(), self.engine.connect() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            held = connection.scalar(select(take(number))) is not False
            try:
                yield held
            finally:
                if held:
                    connection.execute(select(func.pg_advisory_unlock(number)))


def _digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=8).digest()


def open_database(target: Path | Secret) -> Database:
    """Open sitemon's database, creating or migrating it as needed. Anything else is refused untouched."""
    from sitemon.store import lifecycle

    if isinstance(target, Secret):
        return lifecycle.ready_postgres(PostgresDatabase(target))
    return lifecycle.ready_sqlite(SqliteDatabase(target))
