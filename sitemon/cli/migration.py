"""`sitemon compare`, `redirects` and `verify`"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import (
    FORMAT,
    ConfigOption,
    GlobOption,
    KindOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    SectionOption,
    opened,
)
from sitemon.cli.output import chosen_format, complain, note, progress_line, show_results, writing
from sitemon.model.errors import UsageError

_OLD_HELP = "A sitemap, table, build folder, URL or SITE@WHEN."
_NEW_HELP = "A sitemap, table, build folder or URL."
_OldArgument = Annotated[str, typer.Argument(metavar="OLD", help=_OLD_HELP)]


class RedirectFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    HTML = "html"
    MARKDOWN = "markdown"
    NGINX = "nginx"
    APACHE = "apache"
    NETLIFY = "netlify"


def compare(
    old: _OldArgument,
    new: Annotated[str, typer.Argument(metavar="NEW", help=_NEW_HELP)],
    ignore_host: Annotated[
        bool, typer.Option("--ignore-host", help="Compare paths, not hosts or schemes.")
    ] = False,
    max_removed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Exit with 1 if more pages than this are removed.")
    ] = None,
    allow_moves: Annotated[
        bool, typer.Option("--allow-moves", help="Do not count moves within the host as removed.")
    ] = False,
    kind: KindOption = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Compare two sitemaps and store nothing: a gate before a deploy."""
    from sitemon.diff.selection import selection

    # --kind chooses what is shown. It must not hide removals from the gate.
    shown, chosen = selection(kind, None, None), chosen_format(format, output, ReportFormat)
    with opened(config) as app, progress_line("compare") as progress:
        compared = app.compare(
            old,
            new,
            ignore_host=ignore_host,
            max_removed=max_removed,
            allow_moves=allow_moves,
            section=section,
            glob=glob,
            progress=progress,
        )
    result, gate = compared.data, compared.gate.outcome if compared.gate else None
    show_results([replace(shown.of(result), gate=gate)], chosen, output, app.config.zone)
    status = gate.exit_status if gate else 0 if result.complete else 3
    for line in gate.lines if gate else ():
        (complain if status else note)(line)
    if not result.complete:
        file = result.failed_files[0]
        complain(f"The comparison is incomplete. {file.url}: {file.error}")
    raise typer.Exit(status)


def redirects(
    old: Annotated[str, typer.Argument(metavar="SITE|OLD", help=f"A site's name. With NEW: {_OLD_HELP}")],
    new: Annotated[str | None, typer.Argument(metavar="NEW", help=_NEW_HELP)] = None,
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
    format: Annotated[RedirectFormat | None, FORMAT] = None,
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
    chosen = chosen_format(format, output, RedirectFormat)
    with opened(config) as app:
        for url in forget or ():
            had_one = app.forget_redirect(old, url)
            note(f"Took back the choice for {url}." if had_one else f"{url} had no choice.")
        with progress_line("redirects") as progress:
            found = app.redirects(
                old, new, ignore_host=ignore_host, map=map, probe=probe, progress=progress
            ).data
    with writing(output, chosen) as out:
        if chosen in list(Server):
            write_rules(plan_rules(found, Server(chosen)), out)
        else:
            write_proposals(found.site, found.proposals, chosen, out)
    for line in found.notes:
        note(line)


def verify(
    old: _OldArgument,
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

    chosen = chosen_format(format, output, ReportFormat)
    with opened(config) as app, progress_line("verify") as progress:
        zone = app.config.zone
        found = app.verify(old, new, map=map, previous=previous, progress=progress).data
    with writing(output, chosen) as out:
        write_verification(found, chosen, out, zone)
    if output or chosen != "text":
        note(f"verify: {headline(found)}.")
    raise typer.Exit(found.exit_status)
