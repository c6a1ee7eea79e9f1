"""A site's pages as they are now."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection, exists, func, literal, select, update

from sitemon.model.memory import SiteMemory
from sitemon.model.page import SharedRow, StoredListing, StoredRow
from sitemon.store.bulk import among, insert, tuples
from sitemon.store.database import Database
from sitemon.store.schema import decode, encode, pages, shared_listings, sites
from sitemon.store.sites import StoredSite

PAGE_URL = func.coalesce(func.nullif(pages.c.written, ""), pages.c.key)

_IDS_AT_ONCE = 10_000


class StoredPages:
    """A model.page.Snapshot. It holds no transaction open: a commit finds out if the site has changed."""

    def __init__(self, db: Database, site: StoredSite, pages_numbered: int) -> None:
        self._db = db
        self._site = site
        self._ids = site.page_ids[:pages_numbered]

    def listed_in(self, file: int) -> list[StoredListing]:
        shared = shared_listings.c
        alone = select(pages.c.key, pages.c.written, pages.c.lastmod, pages.c.details, pages.c.id).where(
            pages.c.site_id == self._site.id, pages.c.file == file
        )
        with_others = (
            select(pages.c.key, shared.url, shared.lastmod, shared.details, literal(0))
            .join_from(shared_listings, pages, pages.c.id == shared.page_id)
            .where(shared.site_id == self._site.id, shared.file == file)
        )
        with self._db.read() as connection:
            return tuples(connection, alone.union_all(with_others))

    def find(self, keys: list[str]) -> list[StoredRow]:
        if not self._ids or not keys:
            return []
        page = pages.c
        query = select(
            page.key, page.id, PAGE_URL, page.lastmod, page.details, page.file, page.ordinary, page.dropped
        )
        with self._db.read() as connection:
            wanted = among(connection, page.key, keys)
            return tuples(connection, query.where(page.site_id == self._site.id, wanted))

    def shared_listings(self, pages: list[int]) -> list[SharedRow]:
        shared = shared_listings.c
        query = select(shared.page_id, shared.file, shared.url, shared.lastmod, shared.details)
        with self._db.read() as connection:
            return tuples(connection, query.where(among(connection, shared.page_id, pages)))

    def count_only_in(self, files: Collection[int]) -> int:
        shared, other, numbers = shared_listings.c, shared_listings.alias().c, list(files)
        with self._db.read() as connection:
            alone = select(func.count()).where(
                pages.c.site_id == self._site.id, among(connection, pages.c.file, numbers)
            )
            elsewhere = exists().where(
                other.page_id == shared.page_id, ~among(connection, other.file, numbers)
            )
            with_others = select(func.count(shared.page_id.distinct())).where(
                shared.site_id == self._site.id, among(connection, shared.file, numbers), ~elsewhere
            )
            return connection.execute(alone).scalar_one() + connection.execute(with_others).scalar_one()

    def listed_keys(self) -> Iterator[tuple[int, str]]:
        for start in self._ids[::_IDS_AT_ONCE]:
            query = select(pages.c.id, pages.c.key).where(
                pages.c.id.between(start, start + _IDS_AT_ONCE - 1), pages.c.file.is_not(None)
            )
            with self._db.read() as connection:
                rows = tuples(connection, query)
            yield from rows


def registered(connection: Connection, site: StoredSite, keys: Sequence[str]) -> dict[str, tuple[int, bool]]:
    """Of those that have a row: the id, and whether it is listed."""
    query = select(pages.c.key, pages.c.id, pages.c.file.is_not(None)).where(
        pages.c.site_id == site.id, among(connection, pages.c.key, keys)
    )
    return {key: (page, bool(is_listed)) for key, page, is_listed in tuples(connection, query)}


def first_checks(connection: Connection, site: StoredSite, keys: Sequence[str]) -> dict[str, int]:
    these = pages.c.site_id == site.id, among(connection, pages.c.key, keys)
    return dict(tuples(connection, select(pages.c.key, pages.c.first_check).where(*these)))


def register(connection: Connection, site: StoredSite, keys: Sequence[str]) -> dict[str, tuple[int, bool]]:
    """As `registered`, but one that no sitemap has ever listed gets a row here."""
    known = registered(connection, site, keys)
    if unknown := [key for key in keys if key not in known]:
        this_site = sites.c.id == site.id
        memory = decode(SiteMemory, connection.execute(select(sites.c.memory).where(this_site)).scalar_one())
        new = dict(zip(unknown, site.page_ids[memory.pages_numbered :], strict=False))
        rows = ((page, key, "", False) for key, page in new.items())
        columns = ("id", "key", "written", "ordinary")
        insert(connection, pages, columns, rows, site_id=site.id, first_check=site.last_check + 1)
        memory = replace(memory, pages_numbered=memory.pages_numbered + len(new))
        connection.execute(update(sites).where(this_site).values(memory=encode(memory)))
        known |= {key: (page, False) for key, page in new.items()}
    return known
