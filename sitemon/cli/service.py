"""`sitemon run`, `serve` and `worker`"""

import logging
import os
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from sitemon.cli.options import ConfigOption, opened
from sitemon.cli.output import start_logging
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.app import Sitemon
    from sitemon.service.scheduler import Work

log = logging.getLogger(__name__)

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
    from sitemon.web.server import Server, attend

    with opened(config) as app:
        server = Server(app, host, port)
        start_logging()
        attend(server.start(), stop)
    end_process()


def run(
    serve: Annotated[bool, typer.Option("--serve", help="Serve the dashboard too.")] = False,
    host: HostOption = USUAL_HOST,
    port: PortOption = USUAL_PORT,
    config: ConfigOption = None,
) -> None:
    """Check each site on its schedule and send digests, until stopped."""
    stop = stop_on_signal()
    from sitemon.model.text import counted
    from sitemon.service.scheduler import Scheduler

    with opened(config) as app:
        app.live.require_secrets()
        if app.config.path is None and not serve:
            raise UsageError(
                "There is no sitemon.toml here. Write one with `sitemon init example.com`, "
                "or add sites in the browser with `sitemon run --serve`."
            )
        if not serve and (host, port) != (USUAL_HOST, USUAL_PORT):
            raise UsageError("--host and --port are the dashboard's. Add --serve.")
        _ = app.db  # one that cannot be used must show before anything begins
        start_logging()
        if app.config.path:
            log.info("Watching %s from %s", counted(len(app.config.site_names), "site"), app.config.path)
        else:
            log.info("There is no sitemon.toml here yet. Add a site in the dashboard, which writes one")
        local = None
        if serve:
            from sitemon.web.server import Server

            local = Server(app, host, port).start(has_scheduler=True).work
        Scheduler(app, _work(app, local)).run(stop)
    end_process()


def _work(app: "Sitemon", local: "Work | None") -> "Work":
    """`local` is the dashboard's, so that it shows the progress of scheduled checks too."""
    from sitemon.service.local import LocalWork

    if isinstance(app.config.database, Path):
        return local or LocalWork(app)
    from sitemon.service.queue import QueueWork

    log.info("Checks and deliveries go to the queue, where `sitemon worker` takes them")
    return QueueWork(app)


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
    app = opened(config)
    if isinstance(app.config.database, Path):
        raise UsageError(
            "Workers need a database that they can share: set `database` to a postgresql:// URL. "
            "On SQLite, `sitemon run` does the checks itself."
        )
    app.live.require_secrets()
    db = app.db  # says so if the extra that the next line needs is missing
    from sitemon.service.worker import Worker

    concurrency = concurrency or app.config.parallel_checks
    ready = Worker(app, concurrency)
    start_logging()
    log.info("Taking jobs from the %s, up to %d checks at once", db.name, concurrency)
    ready.run(stop)
    end_process()
