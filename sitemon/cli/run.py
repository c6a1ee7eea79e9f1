"""`sitemon run`"""

import logging
import os
import signal
import threading
from typing import NoReturn

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import start_logging
from sitemon.model.errors import UsageError

log = logging.getLogger(__name__)


def run(config: ConfigOption = None) -> None:
    """Check each site on its schedule and send digests, until stopped."""
    stop = stop_on_signal()
    from sitemon.clock import Clock
    from sitemon.config.live import LiveConfig
    from sitemon.config.load import load_config
    from sitemon.report.phrases import counted
    from sitemon.schedule import Scheduler
    from sitemon.store.database import open_database
    from sitemon.work import LocalWork

    live, clock = LiveConfig(load_config(None)), Clock()
    if live.config.path is None:
        raise UsageError("There is no sitemon.toml here. Write one with `sitemon init example.com`.")
    db = open_database(live.config.database)
    start_logging()
    log.info("Watching %s from %s", counted(len(live.config.site_names), "site"), live.config.path)
    Scheduler(db, live, LocalWork(db, clock), clock).run(stop)
    db.close()
    end_process()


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
