"""Checks a minute with 1, 2 and 4 workers, over small sites that answer after 200 ms."""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg

from tests.queue.fleet import Fleet
from tests.support.command import Sitemon, eventually
from tests.support.postgres import PostgresServer, find_programs

_DELAY_SECONDS = 0.2
_PATIENCE_SECONDS = 1_800


def measure(workdir: Path, sites: int = 2000) -> list[tuple[str, str]]:
    if find_programs() is None:
        return [("Workers", "not measured: PostgreSQL is not installed")]
    workdir.mkdir(parents=True, exist_ok=True)
    rows = []
    with closing(PostgresServer(durable=True)) as server, closing(Fleet(sites, _DELAY_SECONDS)) as fleet:
        for workers in (1, 2, 4):
            address, sitemon = server.new_database(), Sitemon(workdir)
            sitemon.configure(fleet.config(address, schedule="6h"))
            rate = sites / _seconds_for_a_round(sitemon, address, sites, workers) * 60
            label = f"{sites:,} small sites, {workers} worker{'s' * (workers > 1)}"
            rows.append((label, f"{rate:,.0f} checks a minute"))
    return rows


def _seconds_for_a_round(sitemon: Sitemon, address: str, sites: int, workers: int) -> float:
    """From the first job in the queue to the last stored check. The workers are up before that."""

    def wait_for(rows: int, table: str) -> float:
        def has_them() -> bool:
            time.sleep(0.1)
            return bool(connection.execute(f"SELECT count(*) >= {rows} FROM {table}").fetchall()[0][0])

        eventually(has_them, _PATIENCE_SECONDS)
        return time.monotonic()

    with ExitStack() as stack:
        connection = stack.enter_context(psycopg.connect(address, autocommit=True))
        started = [stack.enter_context(sitemon.running("worker")) for _ in range(workers)]
        eventually(lambda: all("Taking jobs" in worker.log() for worker in started))
        stack.enter_context(sitemon.running("run"))
        start = wait_for(1, "procrastinate_jobs")
        return wait_for(sites, "checks WHERE baseline") - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for row in measure(Path(folder), *map(int, sys.argv[1:])):
            print(*row, sep=": ")
