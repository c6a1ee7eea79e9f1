"""`sitemon audit`"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sitemon.cli import INTERRUPTED
from sitemon.cli.options import ConfigOption, OutputOption, ReportFormat, ReportFormatOption, opened
from sitemon.cli.output import chosen_format, complain, progress_line, writing
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.audit.result import Audit


class FailOn(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    NEVER = "never"


def audit(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SITE|URL|FILE",
            help="A site's name or URL, a sitemap file or a build folder. Default: all sites not paused.",
        ),
    ] = None,
    probe: Annotated[
        str | None,
        typer.Option(
            metavar="N|all",
            help="Pages to visit, spread over the sections. Default: the site's `probe`; 0 for a file.",
        ),
    ] = None,
    crawl: Annotated[
        bool,
        typer.Option("--crawl", help="Visit every page and follow the site's links. Needs no sitemap."),
    ] = False,
    fail_on: Annotated[
        FailOn, typer.Option(help="Exit with 1 on a finding that is this severe or worse.")
    ] = FailOn.ERROR,
    skip: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Leave out this finding. Repeatable.")
    ] = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Find what a search engine would object to in a sitemap and its pages."""
    from sitemon.audit.report import write_audits
    from sitemon.render.escaping import plain

    visits, app = _visits(probe), opened(config)
    chosen, zone = chosen_format(format, output, ReportFormat), app.config.zone
    # Looked up first, so that a mistake in the last one shows at once.
    names = {word: app.config.find_target(word).name for word in targets or app.config.scheduled_names}
    if not names and app.config.site_names:
        raise UsageError("Every site is paused. Name one to audit it.")
    if not names:
        raise UsageError("No site is configured. Try `sitemon audit example.com`, or name a sitemap file.")
    audits = []
    for target, name in names.items():
        with progress_line(plain(name)) as progress:
            found = app.audit(target, probe=visits, skip=skip or (), crawl=crawl, progress=progress).data
        audits.append(found)
        if was_interrupted := bool(found.crawl and found.crawl.was_interrupted):
            break
    with writing(output, chosen) as out:
        write_audits(audits, chosen, out, zone)
    raise typer.Exit(INTERRUPTED if was_interrupted else _exit_status(audits, fail_on))


def _visits(probe: str | None) -> int | Literal["all"] | None:
    if probe is None:
        return None
    if probe.lower() == "all":
        return "all"
    if not (probe.isascii() and probe.isdigit() and len(probe) < 16):
        raise UsageError(f"--probe takes a number of pages or `all`, not {probe!r}.")
    return int(probe)


def _exit_status(audits: list["Audit"], fail_on: FailOn) -> int:
    from sitemon.audit.rules import Severity

    if fail_on is not FailOn.NEVER and any(audit.reaches(Severity(fail_on)) for audit in audits):
        return 1
    for audit in audits:
        if reason := audit.cannot_pass:
            complain(f"The audit of {audit.site} is incomplete. {reason}")
            return 3
    return 0
