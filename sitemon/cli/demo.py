"""`sitemon demo`"""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", metavar="FOLDER", help="Where to leave the reports, emails and database.")
    ] = Path("sitemon-demo"),
) -> None:
    """Watch a small shop on this machine through a run of deploys, one of them an accident."""
    from sitemon.cli.output import failing_to_write
    from sitemon.demo.story import staged, tell

    with failing_to_write(folder), staged(folder) as stage:
        tell(stage, print)
