"""`sitemon worker`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import start_logging
from sitemon.cli.run import end_process, stop_on_signal
from sitemon.model.errors import UsageError

log = logging.getLogger(__name__)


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
    from sitemon.config.live import LiveConfig
    from sitemon.config.load import load_config
    from sitemon.store.database import open_postgres

    settings = load_config(None)
    if isinstance(settings.database, Path):
        raise UsageError(
            "Workers need a database that they can share: set `database` to a postgresql:// address. "
            "On SQLite, `sitemon run` does the checks itself."
        )
    live = LiveConfig(settings)
    db = open_postgres(settings.database)
    from sitemon.queue.worker import Worker

    concurrency = concurrency or settings.parallel_checks
    ready = Worker(db, live, Clock(), concurrency)
    start_logging()
    log.info("Taking jobs from the %s, up to %d checks at once", db.name, concurrency)
    ready.run(stop)
    end_process()
