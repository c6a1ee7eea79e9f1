"""`sitemon db …`"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, SiteArgument, opened
from sitemon.cli.output import failing_to_write, note
from sitemon.model.errors import UsageError

_LATER_ARE_NEEDED = "; later checks are needed for a waiting message or the next digest"


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
    config: ConfigOption = None,
) -> None:
    """Copy the database to a SQLite file. Checks may run meanwhile."""
    from sitemon.store.connection import SqliteDatabase
    from sitemon.store.copy import copy_history
    from sitemon.store.migrating import backup_sqlite

    if file.exists():
        raise UsageError(f"{file} exists and was left as it is. Name a new file.")
    with opened(config) as app, failing_to_write(file):
        db = app.existing_db()
        if isinstance(db, SqliteDatabase):
            backup_sqlite(db, file)
        else:
            copy_history(db, file)
    note(f"Backed up to {file}. To go back to it, set `database` to that file.")


def copy(
    target: Annotated[
        str,
        typer.Argument(metavar="TARGET", help="A new SQLite file, or an empty database's postgresql:// URL."),
    ],
    config: ConfigOption = None,
) -> None:
    """Copy the whole history to another database, and verify it."""
    from sitemon.config.secret import Secret, literal
    from sitemon.model.text import counted
    from sitemon.store.copy import copy_history

    is_url = target.startswith(("postgresql://", "postgres://"))
    if not is_url and ("://" in target or "password=" in target):
        raise UsageError("TARGET is a file such as copy.db, or a URL that starts with postgresql://.")
    file = None if is_url else Path(target)
    if file and file.is_dir():
        raise UsageError(f"{file} is a folder. Name a new file, such as {file / 'copy.db'}.")
    with opened(config) as app, failing_to_write(file):
        db = app.existing_db()
        rows = copy_history(db, file or Secret(literal(target), "TARGET"))
    nouns = {"sites": "site", "checks": "check", "pages": "page", "outbox": "waiting message"}
    note(f"Copied and verified {', '.join(counted(rows[table], noun) for table, noun in nouns.items())}.")
    note("To use the copy, set `database` to it. Running on both would send each message twice.")


def prune(
    before: Annotated[
        str, typer.Option(metavar="WHEN", help="Keep the check of that time, and all later ones.")
    ],
    sites: Annotated[list[str] | None, typer.Argument(metavar="SITE", help="Default: all sites.")] = None,
    config: ConfigOption = None,
) -> None:
    """Delete old checks and their report files, and give the space back."""
    from sitemon.history.past import check_at
    from sitemon.history.status import statuses
    from sitemon.model.text import counted
    from sitemon.report.folder import INDEX, delete_reports, save_index
    from sitemon.store import outbox, upkeep
    from sitemon.store.checks import all_checks
    from sitemon.store.sites import all_sites

    with opened(config) as app:
        settings, db = app.config, app.existing_db()
        named = [app.stored(word) for word in sites or ()]
        chosen = named or [site for site in all_sites(db) if site.last_check]
        if before.isdigit() and len(chosen) > 1:
            raise UsageError("A check's number belongs to one site. Name the site, or give a date or an age.")
        digests = [name for name, channel in settings.channels.items() if channel.gets_digests]
        folder, zone, deleted = settings.report_dir, settings.zone, Counter[str]()
        try:
            for site in chosen:
                wanted = check_at(db, site, before, app.clock.now(), zone, or_first=True)
                kept = min(wanted, outbox.oldest_check_needed(db, site.id, digests) or wanted)
                # The files go first: without its check, a later prune could not recognise a report.
                up_to_kept = [check for check in all_checks(db, site) if check.number <= kept]
                for _ in delete_reports(folder, site.name, up_to_kept, zone):
                    deleted[site.name] += 1
                checks = counted(upkeep.prune(db, site, kept), "check")
                why = _LATER_ARE_NEEDED if kept < wanted else ""
                note(f"{site.name}: deleted {checks} and {counted(deleted[site.name], 'report')}{why}.")
        finally:
            if deleted and (folder / INDEX).exists():
                save_index(folder, statuses(db, settings, app.clock.now()), zone)
        upkeep.give_space_back(db)


def forget(
    site: SiteArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    config: ConfigOption = None,
) -> None:
    """Delete a site's whole history, after asking."""
    from sitemon.store.sites import find_site

    with opened(config) as app:
        settings, db = app.config, app.existing_db()
        stored = find_site(db, site) or app.stored(site)
        if not yes:
            question = f"Delete all history, alerts and waiting messages of {stored.name}? [y/N] "
            print(question, end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise UsageError("Nothing was deleted. Answer y, or pass --yes.")
        reports = app.forget(stored.name)
    note(f"Forgot {stored.name}." + (f" Its reports were moved to {reports}." if reports else ""))
    if settings.has_site(stored.name):
        note("It is still in the config, so its next check is a new baseline.")
