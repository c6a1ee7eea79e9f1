"""`sitemon diff`, `urls` and `history`"""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from sitemon.cli.options import (
    ConfigOption,
    GlobOption,
    KindOption,
    ListFormat,
    ListFormatOption,
    OutputOption,
    ReportFormatOption,
    SectionOption,
    SiteArgument,
)
from sitemon.cli.output import chosen_format, note, show_results, writing
from sitemon.clock import Clock
from sitemon.model.errors import UsageError

_WHEN = "A check's number, a date, a time or an age such as 7d."


class PageFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    XML = "xml"


def diff(
    site: SiteArgument,
    start: Annotated[
        str | None, typer.Option("--from", metavar="WHEN", help=f"{_WHEN} Default: the check before --to.")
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
    from sitemon import history
    from sitemon.cli.lookup import opened, point_out_typos, selection, stored_site
    from sitemon.cli.output import progress_display

    wanted, now = selection(kind, section, glob), Clock().now()
    with opened() as (settings, db):
        stored = stored_site(db, settings, site)
        point_out_typos(db, stored, wanted)
        last = history.check_at(db, stored, end or str(stored.last_check), now, settings.zone)
        first = history.check_at(db, stored, start or str(last - 1), now, settings.zone, or_first=True)
        with (
            progress_display() as display,
            display.line(f"{stored.name}: comparing checks {first} and {last}"),
        ):
            result = wanted.of(history.diff(db, stored, first, last))
        if first < last - 1 or kind or section or glob:
            result = replace(result, alerts=())  # they speak of the whole of the last check, and of no other
        show_results([result], format, output, settings.zone)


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
    from sitemon import history
    from sitemon.cli.lookup import opened, point_out_typos, selection, stored_site
    from sitemon.cli.output import failing_to_write
    from sitemon.model.entry import Entry
    from sitemon.report.history import write_pages
    from sitemon.report.sitemap_xml import save_sitemap, write_sitemap
    from sitemon.store.changes import snapshot

    wanted, chosen = selection(None, section, glob), chosen_format(format, output, PageFormat)
    with opened() as (settings, db):
        stored = stored_site(db, settings, site)
        point_out_typos(db, stored, wanted)
        check = history.check_at(db, stored, at or str(stored.last_check), Clock().now(), settings.zone)
        entries: Iterator[Entry] = (e for e in snapshot(db, stored, check) if wanted.has_page(e.url))
        if chosen == "xml" and (section or glob):
            if (first := next(entries, None)) is None:
                raise UsageError("No page matches the filter, so no sitemap was written.")
            entries = chain([first], entries)
        if chosen == "xml" and output and (output.is_file() or not output.exists()):
            with failing_to_write(output):
                written = save_sitemap(entries, output, base_url or history.folder_url(stored))
            note("\n".join(f"Wrote {path}" for path in written))
            return
        with writing(output, chosen) as out:
            if chosen == "xml":
                write_sitemap(entries, out)
            else:
                write_pages(entries, chosen, out)


def history(
    site: SiteArgument,
    url: Annotated[str | None, typer.Argument(metavar="URL", help="A page's address or path.")] = None,
    kind: KindOption = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: ListFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """List a site's checks, or one page's changes, oldest first."""
    from sitemon.cli.lookup import opened, point_out_typos, selection, stored_site
    from sitemon.history import checks_with, page_history
    from sitemon.report.history import write_checks, write_page_history

    wanted, chosen = selection(kind, section, glob), chosen_format(format, output, ListFormat)
    with opened() as (settings, db), writing(output, chosen) as out:
        stored = stored_site(db, settings, site)
        point_out_typos(db, stored, wanted)
        if url is None:
            write_checks(stored.name, checks_with(db, stored, wanted), chosen, out, settings.zone)
            return
        first, steps = page_history(db, stored, url)
        if chosen == "text":
            print(
                f"First seen in check {first.number}, on {first.at.astimezone(settings.zone):%Y-%m-%d}.",
                file=out,
            )
        write_page_history((step for step in steps if wanted.has_change(step[1])), chosen, out, settings.zone)
