"""`sitemon crawl`"""

import shlex
from typing import TYPE_CHECKING

import typer

from sitemon.cli import INTERRUPTED
from sitemon.cli.alerts import problems
from sitemon.cli.options import (
    ConfigOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    SiteArgument,
    opened,
)
from sitemon.cli.output import chosen_format, note, progress_line

if TYPE_CHECKING:
    from sitemon.results import Crawled


def crawl(
    site: SiteArgument,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Visit all of a site's pages and follow their links, then list what is wrong.

    Ctrl-C keeps what was found, and the next crawl goes on from there.
    """
    from sitemon.report.crawl import crawl_line

    chosen_format(format, output, ReportFormat)
    with opened(config) as app:
        name = app.stored(site).name
        command = shlex.join(["sitemon", "crawl", name, *(["--config", str(config)] if config else [])])
        try:
            with progress_line(name) as progress:
                progress("waiting to begin")  # `run` or a worker may be visiting the site
                done = app.crawl(site, progress)
        except KeyboardInterrupt:
            if (kept := app.status(name)[0].data.crawl).is_running:
                note(f"{crawl_line(kept, is_waiting=False)} What it found is kept, and `{command}` goes on.")
            raise typer.Exit(INTERRUPTED) from None
    again = f" `{command}` tries again at once." if done.crawl.is_running else ""
    note(crawl_line(done.crawl, is_waiting=done.crawl.waits_after > 0) + again + _alerts(done))
    problems(site, format=format, output=output, config=config)


def _alerts(done: "Crawled") -> str:
    return "".join(
        f"\nRaised the {alert.rule} alert: {alert.fault or alert.headline}."
        if alert.is_open
        else f"\nResolved the {alert.rule} alert: {alert.headline}."
        for alert in done.alerts
    )
