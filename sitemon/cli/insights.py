"""`sitemon gaps` and `report`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import FORMAT, ConfigOption, OutputOption, SiteArgument, opened
from sitemon.cli.output import chosen_format, progress_line, writing

_WHEN = "A check's number, a date, a time or an age such as 30d. A date means its start."


class GapsFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    HTML = "html"


class PeriodFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    HTML = "html"
    MARKDOWN = "markdown"


def gaps(
    site: SiteArgument,
    rivals: Annotated[
        list[str] | None,
        typer.Argument(metavar="RIVAL", help="Default: the competitors that share a tag with the site."),
    ] = None,
    start: Annotated[
        str, typer.Option("--from", metavar="WHEN", help=f"Pages added since then are new. {_WHEN}")
    ] = "30d",
    new: Annotated[bool, typer.Option("--new", help="Only topics with a new page.")] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most topics to list.")] = 50,
    format: Annotated[GapsFormat | None, FORMAT] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """List the topics that rivals cover and a site does not."""
    from sitemon.report.gaps import write_gaps

    chosen = chosen_format(format, output, GapsFormat)
    with opened(config) as app:
        with progress_line("finding topics"):
            found = app.gaps(site, *rivals or (), start=start, limit=limit, only_new=new).data
        with writing(output, chosen) as out:
            write_gaps(found, chosen, out, app.config.zone)


def report(
    start: Annotated[str, typer.Option("--from", metavar="WHEN", help=_WHEN)],
    sites: Annotated[list[str] | None, typer.Argument(metavar="SITE", help="Default: all.")] = None,
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="The sites with this tag.")] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="WHEN", help="A date means its end. Default: now.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's heading.")] = None,
    note: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own words, to open it.")] = None,
    logo: Annotated[Path | None, typer.Option(metavar="FILE", help="An image for the HTML page.")] = None,
    gaps: Annotated[bool, typer.Option("--gaps", help="End with the topics that only rivals cover.")] = False,
    format: Annotated[PeriodFormat | None, FORMAT] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Tell a client what happened in a period.

    For a PDF, write HTML and print it from a browser.
    """
    from sitemon.report.period import read_branding, write_period

    chosen, branding = chosen_format(format, output, PeriodFormat), read_branding(title, note, logo)
    with opened(config) as app:
        with progress_line("comparing checks"):
            period = app.report(start, end, sites=sites or (), tag=tag).data
        with writing(output, chosen) as out:
            write_period(period, chosen, out, app.config.zone, branding, with_gaps=gaps)
