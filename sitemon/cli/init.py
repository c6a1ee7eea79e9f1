"""`sitemon init`"""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption
from sitemon.cli.output import note
from sitemon.model.errors import SitemonError, UsageError


def init(
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL", help="Sites to watch.")] = None,
    config: ConfigOption = None,
) -> None:
    """Write a commented sitemon.toml. Never overwrites."""
    from sitemon.config.load import DEFAULT_PATH, named_path
    from sitemon.config.starter import starter_config

    path = named_path(None) or DEFAULT_PATH
    text = starter_config(urls or [])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{path} exists and was left as it is. Add sites by editing it.") from None
    except OSError as error:
        raise SitemonError(
            f"Cannot write {path}: {error.strerror}. Name another file with --config."
        ) from error
    then = "Run" if urls else "Add a site to it, then run"
    note(f"Wrote {path}. {then} `sitemon check` for a baseline, and `sitemon run` to keep watching.")
