"""Storing what a check has found in the sitemaps: files, pages and changes."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, select, update

from sitemon.core.spool import batched
from sitemon.diff.changes import DROPPED
from sitemon.diff.site import SiteDiff
from sitemon.model.change import Kind, Silent
from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.store import bulk, changes, restamps
from sitemon.store.schema import encode, files, pages, shared_listings, sites
from sitemon.store.sites import SiteState, StoredSite

_IDS_AT_ONCE = 5_000


def save_listing(
    connection: Connection, state: SiteState, url: str, diff: SiteDiff, memory: SiteMemory
) -> None:
    stored, check = state.site, state.site.last_check + 1
    row = {"url": url, "memory": encode(memory), "revision": stored.revision + 1}
    connection.execute(update(sites).where(sites.c.id == stored.id), row)
    _save_files(connection, stored, state.files.values(), diff.records)
    _save_pages(connection, stored, check, diff)
    _save_changes(connection, stored, check, diff)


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


def _save_pages(connection: Connection, site: StoredSite, check: int, diff: SiteDiff) -> None:
    writes, values = diff.found.writes, ("written", "lastmod", "details", "file", "ordinary")
    with bulk.indexed_afterwards(connection, pages, "pages_by_file", writes.new.scattered):
        bulk.insert(connection, pages, ("id", "key", *values), writes.new, site_id=site.id, first_check=check)
    rewritten = ((page, *rest, False) for page, _, *rest in writes.rewritten)
    bulk.update(connection, pages, (*values, "dropped"), rewritten)
    edited = ((change.page, change.new_lastmod) for change in diff.changes.of_kind(Kind.LASTMOD))
    bulk.update(connection, pages, ["lastmod"], edited)
    _unshare(connection, site, writes.unshared)
    columns = ("page_id", "file", "url", "lastmod", "details")
    bulk.insert(connection, shared_listings, columns, writes.shared, site_id=site.id)
    unlisted = ((page, None, True) for page in diff.changes.pages(*DROPPED))
    bulk.update(connection, pages, ("file", "dropped"), unlisted)
    left_out = ((page, None, False) for page in diff.changes.pages(Silent.LEFT))
    bulk.update(connection, pages, ("file", "dropped"), left_out)
    _unshare(connection, site, diff.leaving())


def _unshare(connection: Connection, site: StoredSite, ids: Iterable[int]) -> None:
    shared = shared_listings.c
    for batch in batched(ids, _IDS_AT_ONCE):
        if not connection.scalar(select(shared.page_id).where(shared.site_id == site.id).limit(1)):
            break
        connection.execute(delete(shared_listings).where(bulk.among(connection, shared.page_id, batch)))


def _save_changes(connection: Connection, site: StoredSite, check: int, diff: SiteDiff) -> None:
    kinds: list[Kind | Silent] = [*Kind, *Silent]
    for kind in filter(diff.changes.count, kinds):
        changes.save(connection, site, check, kind, diff.changes.rows(kind))
    restamps.save(connection, check, diff.changes.restamped)
