"""`sitemon run`, `serve` and `worker`"""

import logging
import os
import signal
import threading
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import start_logging
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.clock import Clock
    from sitemon.service.scheduler import Work
    from sitemon.store.database import Database

from pathlib import Path

USUAL_HOST, USUAL_PORT = "127.0.0.1", 8080

HostOption = Annotated[
    str,
    typer.Option(
        "--host", metavar="HOST", help="Where the dashboard listens. Any but loopback needs a password."
    ),
]
PortOption = Annotated[
    int,
    typer.Option(
        "--port", metavar="PORT", min=0, max=65_535, help="The dashboard's port; 0 takes a free one."
    ),
]


def serve(host: HostOption = USUAL_HOST, port: PortOption = USUAL_PORT, config: ConfigOption = None) -> None:
    """Show the stored history in a browser, until stopped."""

    stop = stop_on_signal()
    from sitemon.clock import Clock
    from sitemon.config.load import LiveConfig, load_config
    from sitemon.store.database import open_database
    from sitemon.web.server import Server, attend

    live = LiveConfig(load_config(None), needs_secrets=False)
    server = Server(live, host, port)
    db = open_database(live.config.database)
    start_logging()
    attend(server.start(db, Clock()), stop)
    db.close()
    end_process()


log = logging.getLogger(__name__)


def run(
    serve: Annotated[bool, typer.Option("--serve", help="Serve the dashboard too.")] = False,
    host: HostOption = USUAL_HOST,
    port: PortOption = USUAL_PORT,
    config: ConfigOption = None,
) -> None:
    """Check each site on its schedule and send digests, until stopped."""
    stop = stop_on_signal()
    from sitemon.clock import Clock
    from sitemon.config.load import LiveConfig, load_config
    from sitemon.model.text import counted
    from sitemon.service.local import LocalWork
    from sitemon.service.scheduler import Scheduler
    from sitemon.store.database import open_database

    live, clock = LiveConfig(load_config(None)), Clock()
    if live.config.path is None:
        raise UsageError("There is no sitemon.toml here. Write one with `sitemon init example.com`.")
    if not serve and (host, port) != (USUAL_HOST, USUAL_PORT):
        raise UsageError("--host and --port are the dashboard's. Add --serve.")
    db = open_database(live.config.database)
    start_logging()
    log.info("Watching %s from %s", counted(len(live.config.site_names), "site"), live.config.path)
    work = _work(db, clock)
    if serve:
        from sitemon.web.server import Server

        dashboard = Server(live, host, port).start(db, clock)
        if isinstance(work, LocalWork):  # the dashboard shows the progress of checks in this process
            work = dashboard.checker
    Scheduler(db, live, work, clock).run(stop)
    db.close()
    end_process()


def _work(db: "Database", clock: "Clock") -> "Work":
    from sitemon.service.local import LocalWork
    from sitemon.store.database import SqliteDatabase

    if isinstance(db, SqliteDatabase):
        return LocalWork(db, clock)
    from sitemon.service.queue import QueueWork

    log.info("Checks and deliveries go to the queue, where `sitemon worker` takes them")
    return QueueWork(db, clock)


def stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # In a thread, because the handler may interrupt code that holds the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def end_process() -> NoReturn:
    """Without waiting for a check that hangs on a slow server. It has stored nothing, and is due again."""
    log.info("Stopped")
    logging.shutdown()
    os._exit(0)


def worker(
    concurrency: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=256, help="Checks at once. Default: parallel_checks."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """With PostgreSQL: do the checks and deliveries that `run` queues, until stopped."""
    stop = stop_on_signal()
    from sitemon.clock import Clock
    from sitemon.config.load import LiveConfig, load_config
    from sitemon.store.database import open_postgres

    settings = load_config(None)
    if isinstance(settings.database, Path):
        raise UsageError(
            "Workers need a database that they can share: set `database` to a postgresql:// address. "
            "On SQLite, `sitemon run` does the checks itself."
        )
    live = LiveConfig(settings)
    db = open_postgres(settings.database)
    from sitemon.service.worker import Worker

    concurrency = concurrency or settings.parallel_checks
    ready = Worker(db, live, Clock(), concurrency)
    start_logging()
    log.info("Taking jobs from the %s, up to %d checks at once", db.name, concurrency)
    ready.run(stop)
    end_process()
