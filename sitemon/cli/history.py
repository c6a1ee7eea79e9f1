"""`sitemon diff`, `urls` and `history`"""

from enum import StrEnum
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from sitemon.cli.options import (
    ConfigOption,
    GlobOption,
    KindOption,
    ListFormat,
    ListFormatOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    SectionOption,
    SiteArgument,
    opened,
)
from sitemon.cli.output import chosen_format, failing_to_write, note, progress_line, show_results, writing
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.app import Sitemon

_SECTIONS_OFFERED = 200
_WHEN = "A check's number, a date, a time or an age such as 7d."


class PageFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    XML = "xml"


def diff(
    site: SiteArgument,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="WHEN", help=f"{_WHEN} A date means its start. Default: the check before --to."
        ),
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="WHEN", help="Default: the last check.")] = None,
    kind: KindOption = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Show the net changes between two stored checks."""
    chosen = chosen_format(format, output, ReportFormat)
    with opened(config) as app:
        _point_out_typos(app, site, section)
        with progress_line(f"{app.stored(site).name}: comparing checks"):
            result = app.diff(site, start, end, kind=kind, section=section, glob=glob)
        show_results([result.data], chosen, output, app.config.zone)


def urls(
    site: SiteArgument,
    at: Annotated[str | None, typer.Option(metavar="WHEN", help=f"{_WHEN} Default: the last check.")] = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: Annotated[PageFormat | None, typer.Option("--format", "-f", help="xml writes a sitemap.")] = None,
    output: OutputOption = None,
    base_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where the files of a sitemap index will be served. Default: the site."
        ),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """List the pages that a site had at some time."""
    from sitemon.history.past import folder_url
    from sitemon.report.history import write_pages
    from sitemon.report.sitemap_xml import save_sitemap, write_sitemap

    chosen = chosen_format(format, output, PageFormat)
    with opened(config) as app:
        _point_out_typos(app, site, section)
        entries = app.urls(site, at, section=section, glob=glob)
        if chosen == "xml" and (section or glob):
            if (first := next(entries, None)) is None:
                raise UsageError("No page matches the filter, so no sitemap was written.")
            entries = chain([first], entries)
        if chosen == "xml" and output and (output.is_file() or not output.exists()):
            with failing_to_write(output):
                written = save_sitemap(entries, output, base_url or folder_url(app.stored(site)))
            note("\n".join(f"Wrote {path}" for path in written))
            return
        with writing(output, chosen) as out:
            if chosen == "xml":
                write_sitemap(entries, out)
            else:
                write_pages(entries, chosen, out)


def history(
    site: SiteArgument,
    url: Annotated[str | None, typer.Argument(metavar="URL", help="A page's URL or path.")] = None,
    kind: KindOption = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: ListFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """List a site's checks, or one page's changes, oldest first."""
    from sitemon.diff.selection import selection
    from sitemon.history.past import checks_with, page_edits, page_history, page_now
    from sitemon.report.history import write_checks, write_page_history

    wanted, chosen = selection(kind, section, glob), chosen_format(format, output, ListFormat)
    with opened(config) as app, writing(output, chosen) as out:
        stored, db, zone = app.stored(site), app.db, app.config.zone
        wanted = wanted.within(app.site(site).folder())
        _point_out_typos(app, site, section)
        if url is None:
            is_rival = app.config.role_of(stored.name) == "competitor"
            write_checks(
                stored.name, checks_with(db, stored, wanted), chosen, out, zone, is_competitor=is_rival
            )
            return
        first, steps = page_history(db, stored, url)
        edits = [
            (c, edit) for c, edit in page_edits(db, stored, url) if wanted.has_edit(edit) or not edit.fields
        ]
        steps = [step for step in steps if wanted.has_change(step[1])]
        write_page_history(steps, chosen, out, zone, edits, wanted.folder, page_now(db, stored, url), first)


def _point_out_typos(app: "Sitemon", site: str, section: list[str] | None) -> None:
    """Only a note, because a section that is empty now may be just the one that the user is looking for."""
    from sitemon.config.values import suggestion
    from sitemon.diff.selection import selection
    from sitemon.model.address import decoded

    stored = app.site(site)
    for name in selection(None, section, None).within(stored.folder()).sections:
        if not stored.pages.section_sizes([name]):
            known = stored.pages.sections(_SECTIONS_OFFERED).largest
            note(decoded(f"{stored.name} lists no page in {name} now. {suggestion(name, known, 'Sections')}"))
