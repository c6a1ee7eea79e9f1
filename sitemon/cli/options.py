"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sitemon.app import Sitemon


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    HTML = "html"
    MARKDOWN = "markdown"


def opened(config: Path | None) -> "Sitemon":
    from sitemon.app import Sitemon
    from sitemon.cli.output import note

    app = Sitemon(config)
    app.warn = note
    return app


def _here_or_before(context: typer.Context, path: Path | None) -> Path | None:
    """The option may stand before or after the command."""
    return path or context.find_root().params.get("config")


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        "-c",
        metavar="FILE",
        callback=_here_or_before,
        help="The config. Default: $SITEMON_CONFIG, else ./sitemon.toml.",
    ),
]
_KIND_HELP = (
    "Only this kind of change: added, removed, restored, moved, modified (priority, images or hreflang), "
    "lastmod, restamped (lastmod set in bulk), expired (old news) or edited (the page itself). Repeatable."
)
FORMAT = typer.Option("--format", "-f", help="Default: what the name of --output suggests, else text.")
ListFormatOption = Annotated[ListFormat | None, FORMAT]
ReportFormatOption = Annotated[ReportFormat | None, FORMAT]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the result to this file.")
]
SiteArgument = Annotated[str, typer.Argument(metavar="SITE", help="A site's name or URL.")]
KindOption = Annotated[list[str] | None, typer.Option("--kind", metavar="KIND", help=_KIND_HELP)]
SectionOption = Annotated[
    list[str] | None,
    typer.Option("--section", metavar="NAME", help="Only this section, such as products. Repeatable."),
]
GlobOption = Annotated[
    list[str] | None,
    typer.Option(
        "--glob", metavar="GLOB", help="Only pages whose path matches, such as '/blog/*'. Repeatable."
    ),
]
