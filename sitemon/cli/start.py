"""`sitemon init` and `demo`"""

from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import note
from sitemon.cli.service import USUAL_HOST, USUAL_PORT, PortOption
from sitemon.model.errors import SitemonError, UsageError


def init(
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL", help="Sites to watch.")] = None,
    config: ConfigOption = None,
) -> None:
    """Write a commented sitemon.toml. Never overwrites."""
    from sitemon.config.load import DEFAULT_PATH, named_path
    from sitemon.config.starter import starter_config
    from sitemon.sites.renames import stored_urls_in

    path = named_path(config) or DEFAULT_PATH
    # The database of an earlier config may still be there.
    stored_urls = {} if path.exists() else stored_urls_in(path.with_name("sitemon.db"))
    text = starter_config(urls or [], stored_urls)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(
            f"{path} exists and was left as it is. Add sites with `sitemon site add URL`."
        ) from None
    except OSError as error:
        raise SitemonError(
            f"Cannot write {path}: {error.strerror}. Name another file with --config."
        ) from error
    then = "Run" if urls else "Add a site to it, then run"
    note(f"Wrote {path}. {then} `sitemon check` for a baseline, and `sitemon run` to keep watching.")


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", metavar="FOLDER", help="Where to leave the reports, emails and database.")
    ] = Path("sitemon-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Then show it in the dashboard, until stopped.")
    ] = False,
    port: PortOption = USUAL_PORT,
) -> None:
    """Watch a small shop and two rivals on this machine through fourteen days."""
    from sitemon.cli.output import failing_to_write, start_logging
    from sitemon.demo.story import staged, tell

    with failing_to_write(folder), staged(folder) as stage:
        if not serve:
            tell(stage, print)
            print("Or in a browser:       sitemon demo --serve")
            return
        from sitemon.cli.service import stop_on_signal
        from sitemon.web.server import Server, attend

        server = Server(stage.app, USUAL_HOST, port)
        tell(stage, print)
        stop, dashboard = stop_on_signal(), server.start()
        print(f"\nThe dashboard:         {server.url} (Ctrl-C stops it and the shop)", flush=True)
        start_logging()
        attend(dashboard, stop)
