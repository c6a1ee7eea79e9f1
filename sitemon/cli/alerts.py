"""`sitemon status`, `ack` and `notify`"""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, ListFormat, ListFormatOption, OutputOption, SiteArgument
from sitemon.cli.output import chosen_format, complain, note, writing
from sitemon.clock import Clock
from sitemon.model.errors import UsageError


def status(format: ListFormatOption = None, output: OutputOption = None, config: ConfigOption = None) -> None:
    """Show where each site stands.

    Its pages, last and next check, failing files, open alerts and waiting messages.
    """
    from sitemon.cli.lookup import opened
    from sitemon.report.status import write_status
    from sitemon.status import missing_workers, statuses

    chosen = chosen_format(format, output, ListFormat)
    with opened(create=True) as (settings, db), writing(output, chosen) as out:
        write_status(statuses(db, settings, Clock().now()), chosen, out, settings.zone)
        out.flush()
        if settings.path is None:
            note(f"There is no sitemon.toml here, so these are the sites in {db.name}.")
        if complaint := missing_workers(db):
            complain(complaint)


def ack(site: SiteArgument, config: ConfigOption = None) -> None:
    """Close a site's open alerts as intended."""
    from sitemon.cli.lookup import opened, stored_site
    from sitemon.status import close_alerts

    with opened() as (settings, db):
        stored = stored_site(db, settings, site)
        closed = close_alerts(db, stored)
    lines = [f"{stored.name}: closed the {alert.rule} alert ({alert.headline})" for alert in closed]
    note("\n".join(lines) or f"{stored.name} has no open alert.")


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
    from sitemon.cli.lookup import opened
    from sitemon.cli.round import report_waiting
    from sitemon.model.text import counted
    from sitemon.notify.routing import queue_digest
    from sitemon.notify.sender import deliver
    from sitemon.store import outbox

    if test + bool(digest) + bool(discard) > 1:
        raise UsageError("Give only one of --test, --digest and --discard.")
    if test:
        raise typer.Exit(_send_test())
    with opened(create=True) as (settings, db):
        if discard:
            note(f"Discarded {counted(outbox.discard(db, discard), 'message')}.")
            return
        if digest:
            queue_digest(db, settings, digest, Clock())
        before = len(outbox.waiting(db))
        waiting = deliver(db, settings, Clock())
    note(
        f"Delivered {counted(max(0, before - len(waiting)), 'message')}." if before else "Nothing is waiting."
    )
    report_waiting(waiting)
    raise typer.Exit(3 if waiting else 0)


def _send_test() -> int:
    from sitemon.config.load import load_config
    from sitemon.notify.sender import send_test

    config = load_config(None)
    if not config.channels:
        raise UsageError("There is no channel to test. Add a [channels.NAME] table to the config.")
    errors = send_test(config, Clock())
    for channel, error in errors.items():
        if error:
            complain(f"{channel}: {error}")
        else:
            note(f"{channel}: sent")
    return 3 if any(errors.values()) else 0
