"""`sitemon run`"""

import logging
import os
import signal
import threading
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import start_logging
from sitemon.cli.serve import USUAL_HOST, USUAL_PORT, HostOption, PortOption
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.clock import Clock
    from sitemon.schedule import Work
    from sitemon.store.database import Database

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
    from sitemon.config.live import LiveConfig
    from sitemon.config.load import load_config
    from sitemon.model.text import counted
    from sitemon.schedule import Scheduler
    from sitemon.store.database import open_database
    from sitemon.work import LocalWork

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
    from sitemon.store.database import SqliteDatabase
    from sitemon.work import LocalWork

    if isinstance(db, SqliteDatabase):
        return LocalWork(db, clock)
    from sitemon.queue.filler import QueueWork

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
