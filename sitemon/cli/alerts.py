"""`sitemon status`, `problems`, `ack` and `notify`"""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from sitemon.cli.options import (
    ConfigOption,
    ListFormat,
    ListFormatOption,
    OutputOption,
    ReportFormat,
    ReportFormatOption,
    SiteArgument,
    opened,
)
from sitemon.cli.output import chosen_format, complain, note, progress_line, report_waiting, writing
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.app import Sitemon


def status(format: ListFormatOption = None, output: OutputOption = None, config: ConfigOption = None) -> None:
    """Show where each site stands.

    Its pages, last and next check, failing files, open alerts and waiting messages.
    """
    from sitemon.report.status import write_status

    chosen = chosen_format(format, output, ListFormat)
    with opened(config) as app, writing(output, chosen) as out:
        write_status([site.data for site in app.status()], chosen, out, app.config.zone)
        out.flush()
        if app.config.path is None:
            note(f"There is no sitemon.toml here, so these are the sites in {app.db.name}.")
        if complaint := app.history.missing_workers():
            complain(complaint)


def problems(
    site: SiteArgument,
    all: Annotated[bool, typer.Option("--all", help="Also those accepted with `ack`.")] = False,
    recheck: Annotated[bool, typer.Option("--recheck", help="Visit them all first.")] = False,
    format: ReportFormatOption = None,
    output: OutputOption = None,
    config: ConfigOption = None,
) -> None:
    """List what is wrong with a site's pages now, most important first."""
    from sitemon.model.fix_list import Wanted
    from sitemon.report.data import write_json_list
    from sitemon.report.problems import pieces
    from sitemon.report.visits import recheck_sentences

    chosen = chosen_format(format, output, ReportFormat)
    with opened(config) as app:
        stored = app.site(site)
        is_competitor = app.config.role_of(stored.name) == "competitor"
        if recheck:
            with progress_line(stored.name) as progress:
                done = app.recheck(site, progress)
            counts = done.visited, done.inconclusive, done.problems_before, done.problems
            note(" ".join(recheck_sentences(done.checked, *counts)))
        with writing(output, chosen) as out:
            if chosen == "json":
                write_json_list((problem.to_dict() for problem in app.problems(site, all=all)), out)
            else:
                listing = stored.health.fix_list(Wanted(acknowledged=None if all else False))
                listing = replace(listing, is_competitor=is_competitor)
                out.writelines(pieces(listing, chosen, app.clock.now(), app.config.zone))
        if is_competitor:
            note(f"{stored.name} is a competitor: these raise no alert, and `status` does not count them.")
        if app.checking.has_visits_left(stored.name):
            note("Visits are not finished, so the list may change. --recheck visits every page on it now.")


def ack(
    site: SiteArgument,
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="URL", help="Only these pages: URLs or paths.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option("--rule", metavar="RULE", help="Only this rule's alert, such as removals.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the acknowledgement back.")] = False,
    config: ConfigOption = None,
) -> None:
    """Accept a site's open alerts and problems as intended."""
    from sitemon.model.text import counted

    with opened(config) as app:
        name, done = app.stored(site).name, app.ack(site, *urls or (), rule=rule, undo=undo)
    if_open, changed = ("reopened", "took back") if undo else ("left open", "acknowledged")
    lines = [
        f"{name}: {if_open if alert.is_open else 'acknowledged'} the {alert.rule} alert ({alert.headline})"
        for alert in done.alerts
    ]
    what = counted(done.problems, "acknowledgement" if undo else "problem")
    lines += [f"{name}: {changed} {what}"] if done.problems else []
    note("\n".join(lines) or _nothing_to_do(name, bool(urls), rule, undo))


def _nothing_to_do(site: str, by_page: bool, rule: str | None, undo: bool) -> str:
    if undo and rule:
        return f"{site} has no acknowledgement in its last {rule} alert. For an earlier one, name the pages."
    if undo:
        return f"{site} has no such acknowledgement."
    lacking = "such open problem" if by_page else "such open alert" if rule else "open alert or problem"
    return f"{site} has no {lacking}."


def notify(
    test: Annotated[bool, typer.Option("--test", help="Send each channel a test message.")] = False,
    digest: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="Send this channel's digest now.")
    ] = None,
    discard: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="Give up on this channel's failed messages.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Deliver waiting messages, a test message, or a digest now."""
    from sitemon.model.text import counted
    from sitemon.notify.digests import queue_digest
    from sitemon.store import outbox

    if test + bool(digest) + bool(discard) > 1:
        raise UsageError("Give only one of --test, --digest and --discard.")
    if test:
        raise typer.Exit(_send_test(opened(config)))
    with opened(config) as app:
        if discard:
            note(f"Discarded {counted(app.discard(discard), 'message')}.")
            return
        if digest:
            queue_digest(app.db, app.config, digest, app.clock)
        before = len(outbox.waiting(app.db))
        waiting = app.deliver()
    note(
        f"Delivered {counted(max(0, before - len(waiting)), 'message')}." if before else "Nothing is waiting."
    )
    report_waiting(waiting)
    raise typer.Exit(3 if waiting else 0)


def _send_test(app: "Sitemon") -> int:
    from sitemon.notify.sender import send_test

    if not app.config.channels:
        raise UsageError("There is no channel to test. Add a [channels.NAME] table to the config.")
    errors = send_test(app.config, app.clock)
    for channel, error in errors.items():
        if error:
            complain(f"{channel}: {error}")
        else:
            note(f"{channel}: sent")
    return 3 if any(errors.values()) else 0
