"""`sitemon check`"""

from typing import TYPE_CHECKING, Annotated

import typer

from sitemon.cli.options import ConfigOption, OutputOption, ReportFormat, ReportFormatOption, opened
from sitemon.cli.output import chosen_format, complain, note, progress_display, report_waiting, show_results
from sitemon.model.errors import SitemonError

if TYPE_CHECKING:
    from sitemon.app import Sitemon
    from sitemon.model.result import Result
    from sitemon.results import Round

_SITES_NAMED = 5  # more reports than these are found through the index


def check(
    sites: Annotated[
        list[str] | None,
        typer.Argument(metavar="SITE|URL", help="Names from the config, or URLs. Default: all sites."),
    ] = None,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """Check sites now: store, report and deliver what changed."""
    chosen = chosen_format(format, output, ReportFormat)
    with opened(config) as app:
        with progress_display() as display:
            done = app.check_all(sites or (), display.line)
        results, errors = [result.data for result in done.results], list(done.errors)
        if results or not errors:
            try:
                show_results(results, chosen, output, app.config.zone)
            except SitemonError as error:
                errors.append(str(error))
            _say_where(app, done)
    errors += (_nothing_read(result) for result in results if result.failed_files == list(result.files) != [])
    warnings = [warning for result in done.results for warning in result.warnings]
    warnings += app.config.idle_channels()
    if not sites and app.config.site_names and not app.config.scheduled_names:
        warnings.append("Every site is paused. Name one to check it, or run `sitemon site resume SITE`.")
    for problem in dict.fromkeys((*warnings, *errors)):
        complain(problem)
    report_waiting(done.waiting)
    if any(map(_raised_an_alert, results)):
        raise typer.Exit(1)
    if errors or done.waiting or not all(result.complete for result in results):
        raise typer.Exit(3)


def _raised_an_alert(result: "Result") -> bool:
    from sitemon.model.alert import AlertState, Rule

    return any(
        alert.state is AlertState.RAISED and alert.rule is not Rule.UNREADABLE for alert in result.alerts
    )


def _say_where(app: "Sitemon", done: "Round") -> None:
    reports = sorted(result.report for result in done.results if result.report)
    if done.index and len(reports) > _SITES_NAMED:
        note(f"Reports: {done.index}")
    elif reports:
        note("\n".join(f"Report: {report}" for report in reports))
    if app.config.path is None:
        is_first = any(result.data.check == 1 for result in done.results)
        again = " Run the same command again to see what has changed." if is_first else ""
        note(f"There is no sitemon.toml here, so history is kept in {app.db.name}.{again}")


def _nothing_read(result: "Result") -> str:
    file = result.failed_files[0]
    cause, _, advice = (file.error or "").rstrip(".").partition(". ")
    advice = advice or "Check the URL and that the site answers from this machine, then try again"
    return f"{result.site}: nothing could be read ({file.url}: {cause}). {advice}."
