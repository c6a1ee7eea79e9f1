"""`sitemon compare`"""

from dataclasses import replace
from typing import Annotated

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


def compare(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="A sitemap, table, build folder, URL or SITE@WHEN.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A sitemap, table, build folder or URL.")],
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
    from sitemon.report.gate import gate_lines

    # --kind chooses what is shown. It must not hide removals from the gate.
    app, shown = opened(config), selection(kind, None, None)
    with progress_display() as display, display.line("compare") as progress:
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
    result, gate = compared.data, compared.gate
    show_results([replace(shown.of(result), gate=gate)], format, output, app.config.zone)
    status = gate.exit_status if gate else 0 if result.complete else 3
    for line in gate_lines(gate) if gate else ():
        (complain if status else note)(line)
    if not result.complete:
        file = result.failed_files[0]
        complain(f"The comparison is incomplete. {file.url}: {file.error}")
    raise typer.Exit(status)
