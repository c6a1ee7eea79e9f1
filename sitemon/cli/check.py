"""`sitemon check`"""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, OutputOption, ReportFormatOption


def check(
    sites: Annotated[
        list[str] | None,
        typer.Argument(metavar="SITE|URL", help="Names from the config, or addresses. Default: all sites."),
    ] = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Check sites now: store, report and deliver what changed."""
    from sitemon.cli.round import check_round

    raise typer.Exit(check_round(sites or [], format, output))
