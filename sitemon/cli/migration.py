"""`sitemon redirects` and `sitemon verify`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, OutputOption, ReportFormat, ReportFormatOption, opened
from sitemon.cli.output import chosen_format, note, progress_display, writing
from sitemon.model.errors import UsageError

_OLD_HELP = "A sitemap, table, build folder, URL or SITE@WHEN."


class RedirectFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    HTML = "html"
    MARKDOWN = "markdown"
    NGINX = "nginx"
    APACHE = "apache"
    NETLIFY = "netlify"


def redirects(
    old: Annotated[str, typer.Argument(metavar="SITE|OLD", help=f"A site's name. With NEW: {_OLD_HELP}")],
    new: Annotated[
        str | None, typer.Argument(metavar="NEW", help="A sitemap, table, build folder or URL.")
    ] = None,
    ignore_host: Annotated[
        bool, typer.Option("--ignore-host", help="NEW is a staging site or a preview: compare paths.")
    ] = False,
    map: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Your choices: the edited CSV, or old and new URLs. SITE keeps them."
        ),
    ] = None,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Take back SITE's choice for this old URL or path. Repeatable."),
    ] = None,
    probe: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, help="The most pages of each site to visit for their text. Default: 500."
        ),
    ] = None,
    format: Annotated[
        RedirectFormat | None,
        typer.Option("--format", "-f", help="Default: what the name of --output suggests, else text."),
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Propose a target for each old URL that needs a redirect, and write the rules."""
    from sitemon.migration.proposals import write_proposals
    from sitemon.migration.rules import plan_rules
    from sitemon.migration.servers import Server, write_rules

    if format is None and output and (output.suffix == ".conf" or output.name in ("_redirects", ".htaccess")):
        raise UsageError(f"Say which server {output} is for: --format nginx, apache or netlify.")
    if forget and new is not None:
        raise UsageError("Only a site keeps choices. Give --forget with the site's name, and without NEW.")
    app, chosen = opened(config), chosen_format(format, output, RedirectFormat)
    for url in forget or ():
        note(f"Took back the choice for {url}." if app.forget_redirect(old, url) else f"{url} had no choice.")
    with progress_display() as display, display.line("redirects") as progress:
        found = app.redirects(old, new, ignore_host=ignore_host, map=map, probe=probe, progress=progress).data
    with writing(output, chosen) as out:
        if chosen in list(Server):
            write_rules(plan_rules(found, Server(chosen)), out)
        else:
            write_proposals(found.site, found.proposals, chosen, out)
    for line in found.notes:
        note(line)


def verify(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_OLD_HELP)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The site to visit, staging or live.")],
    map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of old and new URLs. Default: pair moves."),
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier result as JSON, to see what is fixed since."),
    ] = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Request every old URL from the new site, and store nothing."""
    from sitemon.migration.verification import headline, write_verification

    app, chosen = opened(config), chosen_format(format, output, ReportFormat)
    zone = app.config.zone
    with progress_display() as display, display.line("verify") as progress:
        found = app.verify(old, new, map=map, previous=previous, progress=progress).data
    with writing(output, chosen) as out:
        write_verification(found, chosen, out, zone)
    if output or chosen != "text":
        note(f"verify: {headline(found)}.")
    raise typer.Exit(found.exit_status)
