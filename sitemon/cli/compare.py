"""`sitemon compare`"""

from typing import TYPE_CHECKING, Annotated

import typer

from sitemon.cli.options import (
    ConfigOption,
    GlobOption,
    KindOption,
    OutputOption,
    ReportFormatOption,
    SectionOption,
    opened,
)
from sitemon.cli.output import complain, note, progress_display, show_results

if TYPE_CHECKING:
    from sitemon.model.result import Result


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A sitemap file, a build folder or an address.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Likewise.")],
    ignore_host: Annotated[
        bool, typer.Option("--ignore-host", help="Compare paths, not hosts or schemes.")
    ] = False,
    max_removed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Exit with 1 if more pages than this are removed.")
    ] = None,
    kind: KindOption = None,
    section: SectionOption = None,
    glob: GlobOption = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Compare two sitemaps and store nothing: a gate before a deploy."""
    from sitemon.diff.selection import selection
    from sitemon.model.change import Kind
    from sitemon.model.text import counted

    # --kind chooses what is shown. It must not hide removals from the gate.
    app, shown = opened(config), selection(kind, None, None)
    with progress_display() as display, display.line("compare") as progress:
        result = app.compare(
            old, new, ignore_host=ignore_host, section=section, glob=glob, progress=progress
        ).data
    removed = result.summary.count(Kind.REMOVED)
    show_results([shown.of(result)], format, output, app.config.zone)
    if max_removed is not None and removed > max_removed:
        complain(f"Gate failed: {counted(removed, 'page')} removed, and at most {max_removed:,} may be.")
        raise typer.Exit(1)
    if not result.complete:
        file = result.failed_files[0]
        complain(f"The comparison is incomplete. {file.url}: {file.error}")
        raise typer.Exit(3)
    if max_removed is not None:
        note(f"Gate passed: {counted(removed, 'page')} removed, and {max_removed:,} may be.")
        _warn_of_a_new_host(result)


def _warn_of_a_new_host(result: "Result") -> None:
    from sitemon.model.address import host_of, without_www
    from sitemon.model.text import counted

    for rewrite in result.summary.rewrites:
        old, new = (without_www(host_of(url).lower()) for url in rewrite.example)
        if old != new:
            advice = "If that is a preview's address, do not deploy this build, or give --ignore-host."
            complain(f"But {counted(rewrite.count, 'page')} moved from {old} to {new}. {advice}")
            return
