"""Checks a minute with 1, 2 and 4 workers, over small sites that answer after 200 ms."""

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg

from tests.service.fleet import Fleet
from tests.support.command import Sitemon, eventually
from tests.support.postgres import PostgresServer, find_programs

_DELAY_SECONDS = 0.2
_PATIENCE_SECONDS = 1_800


def measure(workdir: Path, sites: int = 2000) -> Iterator[tuple[str, str]]:
    if find_programs() is None:
        yield "Workers", "not measured: PostgreSQL is not installed"
        return
    with closing(PostgresServer(durable=True)) as server, closing(Fleet(sites, _DELAY_SECONDS)) as fleet:
        for workers in (1, 2, 4):
            label = f"{sites:,} small sites, {workers} worker{'s' * (workers > 1)}"
            yield label, _first_round(server, fleet, Sitemon(workdir), workers)


def _first_round(server: PostgresServer, fleet: Fleet, sitemon: Sitemon, workers: int) -> str:
    """From the first job in the queue to the last stored check. The workers are up before that."""
    address, sites = server.new_database(), len(fleet.pages)
    sitemon.configure(fleet.config(address, schedule="6h"))

    def reading_at(rows: int, table: str) -> tuple[float, float, float]:
        """Seconds on the clock, and of processor time in the workers and in the server."""

        def has_them() -> bool:
            time.sleep(0.1)
            if ended := [process.log() for process in (run, *started) if process.poll() is not None]:
                raise SystemExit(f"sitemon ended early:\n{ended[0]}")
            return bool(connection.execute(f"SELECT count(*) >= {rows} FROM {table}").fetchall()[0][0])

        eventually(has_them, _PATIENCE_SECONDS)
        backends = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
        in_workers = _processor_seconds(worker.pid for worker in started)
        return time.monotonic(), in_workers, _processor_seconds([server.pid, *backends])

    with ExitStack() as stack:
        connection = stack.enter_context(psycopg.connect(address, autocommit=True))
        started = [stack.enter_context(sitemon.running("worker")) for _ in range(workers)]
        eventually(lambda: all("Taking jobs" in worker.log() for worker in started))
        run = stack.enter_context(sitemon.running("run"))
        start, end = reading_at(1, "procrastinate_jobs"), reading_at(sites, "checks WHERE baseline")
    clock, in_workers, in_server = (
        (after - before) / sites for before, after in zip(start, end, strict=True)
    )
    return (
        f"{60 / clock:,.0f} checks a minute; processor time a check: "
        f"{in_workers * 1000:.0f} ms in the workers, {in_server * 1000:.0f} ms in PostgreSQL"
    )


def _processor_seconds(pids: Iterable[int]) -> float:
    """With that of their children that have ended."""
    ticks = 0
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(Path(folder), *map(int, sys.argv[1:])):
            print(*row, sep=": ", flush=True)
