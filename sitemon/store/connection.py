"""Connections, transactions and locks: what any database offers, and how SQLite does it."""

import hashlib
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.exc import DBAPIError

from sitemon.model.errors import StoreError

LOCK_WAIT_SECONDS = 30.0  # for a lock whose holder writes nothing
# On PostgreSQL, a process that is silent for this long loses its jobs, its locks and its transactions.
SILENCE_SECONDS = 20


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

    @abstractmethod
    def explained(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into StoreError."""

    def still_holds(self, name: str) -> bool:
        """Whether a lock taken with `exclusive` has been held without a gap. Only a server takes one away."""
        return True

    def write_with_retries(self, write: Callable[[], None]) -> None:
        """Record something that cannot be undone, waiting for a server that is away."""
        write()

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
        url = f"{self.path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(
            url, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN", nullcontext())

    def write(self) -> AbstractContextManager[Connection]:
        # A plain BEGIN that later writes fails at once if another writer came between, without waiting.
        return self._transaction("BEGIN IMMEDIATE", self._writer)

    @contextmanager
    def _transaction(self, begin: str, turn: AbstractContextManager[Any]) -> Iterator[Connection]:
        with self.explained(), turn, self.engine.begin() as connection:
            while not self._begins(connection, begin):
                pass
            yield connection

    def _begins(self, connection: Connection, begin: str) -> bool:
        """A process that holds the lock is waited for as long as it keeps writing."""
        before = self._last_write()
        try:
            connection.exec_driver_sql(begin)
        except DBAPIError as error:
            if _code_of(error.orig) != sqlite3.SQLITE_BUSY or self._last_write() == before:
                raise
            return False
        return True

    def _last_write(self) -> tuple[int, int] | None:
        try:
            log = Path(f"{self.path}-wal").stat()
        except OSError:
            return None
        return log.st_size, log.st_mtime_ns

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
        lock = FileLock(folder / lock_digest(name).hex(), timeout=-1 if wait else 0)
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
    connection.execute("PRAGMA threads = 1")  # a second core helps with large sorts
    connection.execute("PRAGMA secure_delete = OFF")  # some builds zero every byte that is freed
    connection.execute("PRAGMA journal_size_limit = 8000000")


def lock_digest(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=8).digest()


# By the server's words, because a refused connection comes without a code.
_POSTGRES_ADVICE = {
    "too many": "Raise the server's max_connections, or run fewer workers.",
    "connection slots": "Raise the server's max_connections, or run fewer workers.",
    "permission denied": "Make sitemon's user the owner of the database.",
    "No space left": "Nothing was changed. Free some space on the server and try again.",
    "lock timeout": "Another program holds a lock. End it or wait for it, then try again.",
    "read-only": "Set `database` to the primary server.",
}


def _code_of(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def explain_sqlite(path: Path, error: BaseException) -> str:
    code = _code_of(error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return f"{path} is locked by another program. Close that program or wait for it, then try again."
    if code == sqlite3.SQLITE_FULL:
        return f"The disk that holds {path} is full. Nothing was changed. Free some space and try again."
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return f"Cannot write to {path} ({error}). Make the file and its folder writable, or set `database`."
    if code == sqlite3.SQLITE_NOTADB:
        return not_ours(str(path))
    if code == sqlite3.SQLITE_CORRUPT:
        return f"{path} is damaged ({error}). Put a backup in its place, or move it away to start afresh."
    if code == sqlite3.SQLITE_IOERR:
        return f"Cannot use {path} ({error}). Nothing was changed. The disk may be full or failing."
    return f"Cannot use {path}: {error}."


def explain_postgres(name: str, error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    advice = "Check that the server runs and that `database` is right."
    advice = next((text for sign, text in _POSTGRES_ADVICE.items() if sign in cause), advice)
    return f"Cannot use the {name}: {cause}. {advice}"


def not_ours(name: str) -> str:
    return f"{name} is not a sitemon database, so it was left untouched. Set `database` to another one."
