"""Everything that a check found, stored together or not at all."""

from collections.abc import Iterable, Mapping
from itertools import chain

from sqlalchemy import Connection, delete, select, update

from sitemon.diff.outcome import Outcome
from sitemon.model.change import Change, Kind, Silent
from sitemon.model.memory import FileRecord
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.spool import batched
from sitemon.store import bulk, changes, checks, losses, outbox, restamps
from sitemon.store.database import Database
from sitemon.store.schema import encode, files, pages, shared_listings, sites, tallies
from sitemon.store.sites import HOST, SECTION, SiteState, StoredSite

_IDS_AT_ONCE = 5_000


class Overtaken(Exception):
    """Something else wrote to the site since this check read its state."""


def commit(
    db: Database, state: SiteState, outcome: Outcome, result: Result, messages: Iterable[Message]
) -> None:
    site, check = state.site, state.site.last_check + 1
    row = {"url": result.url, "memory": encode(outcome.memory), "watch": encode(outcome.watch)}
    untouched = (sites.c.id == site.id, sites.c.revision == site.revision)
    with db.write() as connection:
        if not connection.execute(
            update(sites).where(*untouched).values(revision=site.revision + 1, **row)
        ).rowcount:
            raise Overtaken
        checks.save(connection, site, result)
        _save_files(connection, site, state.files.values(), outcome.files)
        _save_pages(connection, site, check, outcome)
        _save_changes(connection, site, check, outcome)
        _save_tallies(connection, site, SECTION, outcome.tallies.sections)
        _save_tallies(connection, site, HOST, outcome.tallies.hosts)
        _save_losses(connection, site, check, outcome)
        outbox.enqueue(connection, site.id, messages)


def _save_files(
    connection: Connection, site: StoredSite, before: Iterable[FileRecord], after: Mapping[int, FileRecord]
) -> None:
    stored = {record.number: record for record in before}
    if outdated := [number for number, record in stored.items() if after.get(number) != record]:
        numbers = bulk.among(connection, files.c.number, outdated)
        connection.execute(delete(files).where(files.c.site_id == site.id, numbers))
    rows = (
        (site.id, n, record.place.url, encode(record))
        for n, record in after.items()
        if stored.get(n) != record
    )
    bulk.insert(connection, files, ("site_id", "number", "url", "record"), rows)


def _save_pages(connection: Connection, site: StoredSite, check: int, outcome: Outcome) -> None:
    writes, values = outcome.writes, ("written", "lastmod", "details", "file", "ordinary")
    bulk.insert(connection, pages, ("id", "key", *values), writes.new, site_id=site.id, first_check=check)
    rewritten = ((page, *rest, False) for page, _, *rest in writes.rewritten)
    bulk.update(connection, pages, (*values, "dropped"), rewritten)
    edited = ((change.page, change.new_lastmod) for change in outcome.changes.rows(Kind.LASTMOD))
    bulk.update(connection, pages, ["lastmod"], edited)
    _unshare(connection, writes.unshared)
    columns = ("page_id", "file", "url", "lastmod", "details")
    bulk.insert(connection, shared_listings, columns, writes.shared, site_id=site.id)
    _unlist(connection, outcome.changes.dropped(), dropped=True)
    _unlist(connection, outcome.changes.rows(Silent.LEFT), dropped=False)


def _unlist(connection: Connection, leaving: Iterable[Change], dropped: bool) -> None:
    for ids in batched((change.page for change in leaving), _IDS_AT_ONCE):
        which = bulk.among(connection, pages.c.id, ids)
        connection.execute(update(pages).where(which).values(file=None, dropped=dropped))
        _unshare(connection, ids)


def _unshare(connection: Connection, ids: Iterable[int]) -> None:
    for batch in batched(ids, _IDS_AT_ONCE):
        connection.execute(
            delete(shared_listings).where(bulk.among(connection, shared_listings.c.page_id, batch))
        )


def _save_changes(connection: Connection, site: StoredSite, check: int, outcome: Outcome) -> None:
    kinds: list[Kind | Silent] = [*Kind, *Silent]
    for kind in filter(outcome.changes.count, kinds):
        changes.save(connection, site, check, kind, outcome.changes.rows(kind))
    restamps.save(connection, check, outcome.changes.restamped)


def _save_tallies(
    connection: Connection, site: StoredSite, facet: str, differences: Mapping[str, int]
) -> None:
    for names in batched((name for name, change in differences.items() if change), _IDS_AT_ONCE):
        which = (
            tallies.c.site_id == site.id,
            tallies.c.facet == facet,
            bulk.among(connection, tallies.c.name, names),
        )
        before = dict(bulk.tuples(connection, select(tallies.c.name, tallies.c.pages).where(*which)))
        connection.execute(delete(tallies).where(*which))
        rows = ((site.id, facet, name, before.get(name, 0) + differences[name]) for name in names)
        bulk.insert(
            connection, tallies, ("site_id", "facet", "name", "pages"), (row for row in rows if row[3])
        )


def _save_losses(connection: Connection, site: StoredSite, check: int, outcome: Outcome) -> None:
    recovery, needed = outcome.recovery, outcome.watch.first_check_needed
    losses.forget_before(connection, site, needed or check)
    if needed:
        losses.forget_pages(connection, chain(recovery.relisted, recovery.mended))
        losses.mark_gone(connection, recovery.newly_gone)
        losses.note_visits(connection, site, check, recovery.still_gone, recovery.mended_rewrites)
        losses.add(connection, site, outcome.lost)
