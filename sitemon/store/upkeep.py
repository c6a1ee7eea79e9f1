"""Removing history, and giving its space back."""

from typing import Any

from sqlalchemy import Connection, delete, exists, func, select, update

from sitemon.model.change import Verdict
from sitemon.store import bulk, restamps
from sitemon.store import schema as tables
from sitemon.store.database import Database
from sitemon.store.problems import Condition
from sitemon.store.sites import StoredSite
from sitemon.store.visits import READABLE


def prune(db: Database, site: StoredSite, oldest_kept: int) -> int:
    """Delete the checks before one. That one stays whole, with its changes. Returns how many went."""
    checks, changes, pages = tables.checks.c, tables.changes.c, tables.pages.c
    with db.write() as connection:
        _interrupt_checks(connection, site)
        connection.execute(
            delete(tables.changes).where(changes.site_id == site.id, changes.check_number < oldest_kept)
        )
        connection.execute(
            delete(tables.restamps).where(
                restamps.of_site(site), tables.restamps.c.check_number < oldest_kept
            )
        )
        for table in (tables.change_details, tables.alert_events):
            connection.execute(
                delete(table).where(table.c.site_id == site.id, table.c.check_number < oldest_kept)
            )
        alerts, events = tables.alerts.c, tables.alert_events.c
        has_events = exists().where(events.site_id == site.id, events.alert == alerts.number)
        # The newest stays, so that no later alert gets a number that a problem still names.
        newest = select(func.max(alerts.number)).where(alerts.site_id == site.id).scalar_subquery()
        connection.execute(
            delete(tables.alerts).where(
                alerts.site_id == site.id, alerts.closed_at.is_not(None), ~has_events, alerts.number < newest
            )
        )
        _prune_facts(connection, site, oldest_kept)
        # A page that left before then is in no snapshot that remains, but it may still be watched.
        open_alerts = select(alerts.number).where(alerts.site_id == site.id, alerts.closed_at.is_(None))
        connection.execute(
            delete(tables.pages).where(
                pages.site_id == site.id,
                pages.file.is_(None),
                ~exists().where(changes.page_id == pages.id),
                ~exists().where(tables.unlisted.c.page_id == pages.id),
                ~exists().where(
                    tables.problems.c.page_id == pages.id, tables.problems.c.alert.in_(open_alerts)
                ),
                ~exists().where(tables.clicks.c.page_id == pages.id),
            )
        )
        for table in (tables.visits, tables.facts, tables.problems, tables.links, tables.redirect_choices):
            is_orphaned = ~exists().where(pages.id == table.c.page_id)
            connection.execute(delete(table).where(table.c.site_id == site.id, is_orphaned))
        kept_from = select(checks.at).where(checks.site_id == site.id, checks.number == oldest_kept)
        audits = tables.audits.c
        connection.execute(
            delete(tables.audits).where(audits.site_id == site.id, audits.at < kept_from.scalar_subquery())
        )
        old = delete(tables.checks).where(checks.site_id == site.id, checks.number < oldest_kept)
        return connection.execute(old).rowcount


def _prune_facts(connection: Connection, site: StoredSite, oldest_kept: int) -> None:
    """Each page keeps the rows that its state before that check is read from, without their edits."""
    row, later = tables.facts.c, tables.facts.alias("later").c

    def is_healthy(facts: Any) -> Any:
        return (facts.verdict == Verdict.LIVE.value) & facts.title.is_not(None)

    are_old = row.site_id == site.id, row.check_number < oldest_kept
    is_replaced: Condition = exists().where(
        later.page_id == row.page_id,
        later.number > row.number,
        later.check_number < oldest_kept,
        row.seen.is_(None)
        | (later.seen.is_not(None) & (later.verdict.in_(READABLE) | ~row.verdict.in_(READABLE))),
        row.seen.is_(None) | is_healthy(later) | ~is_healthy(row),
    )
    problem = tables.problems.c
    is_replaced &= ~exists().where(problem.page_id == row.page_id, problem.had == row.number)
    connection.execute(delete(tables.facts).where(*are_old, is_replaced))
    connection.execute(update(tables.facts).where(*are_old, row.edits.is_not(None)).values(edits=None))


def forget(db: Database, site: StoredSite) -> None:
    with db.write() as connection:
        connection.execute(delete(tables.sites).where(tables.sites.c.id == site.id))
        connection.execute(delete(tables.restamps).where(restamps.of_site(site)))
        for table in tables.metadata.sorted_tables:
            if "site_id" in table.c:
                connection.execute(delete(table).where(table.c.site_id == site.id))


def give_space_back(db: Database) -> None:
    """PostgreSQL does this by itself."""
    with db.read() as connection:
        if bulk.is_sqlite(connection):
            # Only a script runs the pragma to its end; `execute` frees a single page.
            script = "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"
            bulk.driver_of(connection).executescript(script)


def _interrupt_checks(connection: Connection, site: StoredSite) -> None:
    """A check under way may be about to list a page again whose row is deleted here."""
    sites = tables.sites
    connection.execute(update(sites).where(sites.c.id == site.id).values(revision=sites.c.revision + 1))
