"""`sitemon demo`"""

from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.serve import USUAL_HOST, USUAL_PORT, PortOption


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", metavar="FOLDER", help="Where to leave the reports, emails and database.")
    ] = Path("sitemon-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Then show it in the dashboard, until stopped.")
    ] = False,
    port: PortOption = USUAL_PORT,
) -> None:
    """Watch a small shop on this machine through eleven days of deploys."""
    from sitemon.cli.output import failing_to_write, start_logging
    from sitemon.demo.story import staged, tell

    with failing_to_write(folder), staged(folder) as stage:
        if not serve:
            tell(stage, print)
            print("Or in a browser:       sitemon demo --serve")
            return
        from sitemon.cli.run import stop_on_signal
        from sitemon.clock import Clock
        from sitemon.config.live import LiveConfig
        from sitemon.web.server import Server, attend

        server = Server(LiveConfig(stage.config), USUAL_HOST, port)
        tell(stage, print)
        stop, dashboard = stop_on_signal(), server.start(stage.db, Clock())
        print(f"\nThe dashboard:         {server.url} (Ctrl-C stops it and the shop)", flush=True)
        start_logging()
        attend(dashboard, stop)
