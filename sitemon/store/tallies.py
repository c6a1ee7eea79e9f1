"""How many listed pages each section, each language of a section and each host has."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from operator import itemgetter

from sqlalchemy import Connection, delete, select, update

from sitemon.core.spool import batched, grouped
from sitemon.diff.site import SiteDiff
from sitemon.diff.tallies import Tallies
from sitemon.model.memory import SiteMemory
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.schema import decode, encode, pages, sites, tallies
from sitemon.store.sites import HOST, SECTION, StoredSite

__all__ = ["HOST", "LANGUAGE_SECTION", "SECTION", "language_sizes", "save", "sections_folder"]

LANGUAGE_SECTION = "language-section"

_AT_ONCE = 5_000
_COLUMNS = ("facet", "name", "pages")
_Row = tuple[str, str, int]
_row = tallies.c


def save(connection: Connection, site: StoredSite, diff: SiteDiff) -> bool:
    """Call it once the check's pages and the site's memory are stored.

    True if the site's folder has changed, so that its sections have other names.
    """
    memory = _memory(connection, site)
    folder, to_add = diff.scope.folder, diff.growth
    is_renamed = folder != memory.sections_folder
    if is_renamed:
        memory = replace(memory, sections_folder=folder)
        connection.execute(update(sites).where(sites.c.id == site.id).values(memory=encode(memory)))
    if is_renamed and diff.hosts_before:  # otherwise the growth is all that there is
        connection.execute(delete(tallies).where(_row.site_id == site.id))
        to_add = Tallies(folder)
        to_add.add(_listed_keys(connection, site.page_ids[: memory.pages_numbered]))
    facets = {SECTION: to_add.sections, LANGUAGE_SECTION: to_add.language_sections, HOST: to_add.hosts}
    for batch in batched(_differences(facets), _AT_ONCE):
        before = _take_out(connection, site, batch) if site.last_check else {}
        totals = ((facet, name, before.get((facet, name), 0) + change) for facet, name, change in batch)
        bulk.insert(connection, tallies, _COLUMNS, (row for row in totals if row[2]), site_id=site.id)
    return is_renamed


def sections_folder(db: Database, site: StoredSite) -> str | None:
    """The folder below which the site's sections lie, as of its last check."""
    with db.read() as connection:
        return _memory(connection, site).sections_folder


def language_sizes(
    connection: Connection,
    site: StoredSite,
    names: Collection[str] | None = None,
    *,
    largest: int | None = None,
) -> dict[str, int]:
    """Of these names, or of the `largest` ones. The largest comes first, and an empty one is left out."""
    query = select(_row.name, _row.pages).where(_row.site_id == site.id, _row.facet == LANGUAGE_SECTION)
    if names is not None:
        if not names:
            return {}
        query = query.where(bulk.among(connection, _row.name, [*names]))
    query = query.order_by(_row.pages.desc(), _row.name)
    return dict(bulk.tuples(connection, query.limit(largest)))


def _memory(connection: Connection, site: StoredSite) -> SiteMemory:
    text = connection.scalar(select(sites.c.memory).where(sites.c.id == site.id))
    return decode(SiteMemory, text) if text else SiteMemory()  # the site may have been deleted since


def _listed_keys(connection: Connection, ids: range) -> Iterator[str]:
    for first in ids[::_AT_ONCE]:
        in_block = pages.c.id.between(first, first + _AT_ONCE - 1)
        yield from connection.scalars(select(pages.c.key).where(in_block, pages.c.file.is_not(None))).all()


def _differences(facets: Mapping[str, Mapping[str, int]]) -> Iterator[_Row]:
    return ((facet, name, change) for facet, own in facets.items() for name, change in own.items() if change)


def _take_out(connection: Connection, site: StoredSite, batch: list[_Row]) -> dict[tuple[str, str], int]:
    """Deletes the stored rows of these, and returns their pages by facet and name."""
    before: dict[tuple[str, str], int] = {}
    for facet, own in grouped(batch, itemgetter(0)).items():
        names = bulk.among(connection, _row.name, [name for _, name, _ in own])
        which = _row.site_id == site.id, _row.facet == facet, names
        rows = bulk.tuples(connection, select(_row.name, _row.pages).where(*which))
        before |= {(facet, name): pages for name, pages in rows}
        connection.execute(delete(tallies).where(*which))
    return before
