"""`sitemon import`"""

from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, SiteArgument, opened
from sitemon.cli.output import note, progress_line, writing


def clicks(
    site: SiteArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Search Console's export: zip, CSV or xlsx.")],
    config: ConfigOption = None,
) -> None:
    """Store each page's clicks, so that lists and alerts lead with what earns most."""
    from sitemon.report.clicks import import_sentences

    with opened(config) as app:
        note("\n".join(import_sentences(app.import_clicks(site, file))))


def redirects(
    site: SiteArgument,
    file: Annotated[
        Path,
        typer.Argument(metavar="TABLE", help="Old URLs or paths, and perhaps their targets: CSV or xlsx."),
    ],
    config: ConfigOption = None,
) -> None:
    """Watch the old URLs of a redirect map, to hear when they stop working."""
    from sitemon.report.clicks import redirect_sentences

    with opened(config) as app:
        note("\n".join(redirect_sentences(app.import_redirects(site, file))))


def sitemap(
    site: SiteArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sitemap, an index or a table of URLs.")],
    at: Annotated[
        str | None, typer.Option(metavar="WHEN", help="When it was published: a date, a time or an age.")
    ] = None,
    git: Annotated[bool, typer.Option("--git", help="Import each commit that changed the file.")] = False,
    config: ConfigOption = None,
) -> None:
    """Store an old sitemap as a check of its time, with no visit or message."""
    from sitemon.render.escaping import plain
    from sitemon.report.words import day_and_time, log_line

    with opened(config) as app, progress_line("import") as progress:
        imported = app.import_sitemap(site, file, at=at, git=git, progress=progress)
    with writing(None) as out:
        for result in imported.checks:
            print(plain(f"{day_and_time(result.at, app.config.zone)}  {log_line(result)}"), file=out)
    for warning in imported.warnings:
        note(warning)
