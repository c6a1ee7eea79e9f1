"""A process's PostgreSQL advisory locks, all on one connection.

The server ends that connection when it falls silent, so a process that has stalled frees its locks as one
that died does. A lock can therefore be lost, and so it can by a restart of the server.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from sitemon.store.database import SILENCE_SECONDS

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
