"""`sitemon serve`, and the options that `run` and `demo` share with it."""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import start_logging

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
    from sitemon.cli.run import end_process, stop_on_signal

    stop = stop_on_signal()
    from sitemon.clock import Clock
    from sitemon.config.live import LiveConfig
    from sitemon.config.load import load_config
    from sitemon.store.database import open_database
    from sitemon.web.server import Server, attend

    live = LiveConfig(load_config(None), needs_secrets=False)
    server = Server(live, host, port)
    db = open_database(live.config.database)
    start_logging()
    attend(server.start(db, Clock()), stop)
    db.close()
    end_process()
