"""Sites, and what a check needs to know about the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select

from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.model.observation import Visiting
from sitemon.model.watch import Watch
from sitemon.store.bulk import among, tuples
from sitemon.store.database import Database
from sitemon.store.schema import checks, decode, encode, files, sites, tallies

SECTION, HOST = "section", "host"

_PAGES_PER_SITE = 2**32


@dataclass(frozen=True)
class StoredSite:
    id: int
    name: str
    url: str
    revision: int
    last_check: int  # 0 before the first

    @property
    def page_ids(self) -> range:
        return range(self.id * _PAGES_PER_SITE, (self.id + 1) * _PAGES_PER_SITE)


@dataclass(frozen=True)
class SiteState:
    site: StoredSite
    memory: SiteMemory
    watch: Watch
    visiting: Visiting
    visits_left: bool
    files: dict[str, FileRecord]  # by key
    hosts: dict[str, int]  # pages on each


def _stored_sites() -> Select[*tuple[Any, ...]]:
    last = select(func.coalesce(func.max(checks.c.number), 0)).where(checks.c.site_id == sites.c.id)
    return select(sites.c.id, sites.c.name, sites.c.url, sites.c.revision, last.scalar_subquery())


def _find(connection: Connection, name: str) -> StoredSite | None:
    row = connection.execute(_stored_sites().where(sites.c.name == name)).first()
    return StoredSite(*row) if row else None


def find_site(db: Database, name: str) -> StoredSite | None:
    with db.read() as connection:
        return _find(connection, name)


def all_sites(db: Database) -> list[StoredSite]:
    with db.read() as connection:
        return [StoredSite(*row) for row in connection.execute(_stored_sites().order_by(sites.c.name))]


def load_state(db: Database, name: str, url: str) -> SiteState:
    """A site that is new gets its row here."""
    with db.read() as connection:
        if site := _find(connection, name):
            return _state(connection, site)
    with db.write() as connection:
        if connection.dialect.name == "postgresql":
            # Two may both find it new.
            connection.execute(select(func.pg_advisory_xact_lock(2, func.hashtext(name))))
        if _find(connection, name) is None:
            blank = {"revision": 0, "memory": encode(SiteMemory()), "watch": encode(Watch())}
            connection.execute(insert(sites).values(name=name, url=url, **blank))
    return load_state(db, name, url)


def _state(connection: Connection, site: StoredSite) -> SiteState:
    row = connection.execute(select(sites).where(sites.c.id == site.id)).one()
    texts = connection.scalars(
        select(files.c.record).where(files.c.site_id == site.id).order_by(files.c.number)
    )
    records = (decode(FileRecord, text) for text in texts)
    return SiteState(
        site,
        decode(SiteMemory, row.memory),
        decode(Watch, row.watch),
        decode(Visiting, row.visiting),
        row.visits_left,
        {record.place.key: record for record in records},
        dict(tuples(connection, _tallies(site, HOST))),
    )


def _tallies(site: StoredSite, facet: str) -> Select[*tuple[Any, ...]]:
    return select(tallies.c.name, tallies.c.pages).where(
        tallies.c.site_id == site.id, tallies.c.facet == facet
    )


def section_sizes(db: Database, site: StoredSite, names: Sequence[str]) -> dict[str, int]:
    with db.read() as connection:
        return sizes_of(connection, site, names)


def sizes_of(connection: Connection, site: StoredSite, sections: Sequence[str]) -> dict[str, int]:
    query = _tallies(site, SECTION).where(among(connection, tallies.c.name, sections))
    return dict(tuples(connection, query)) if sections else {}


def size_of(connection: Connection, site: StoredSite) -> int:
    return sum(pages for _, pages in tuples(connection, _tallies(site, HOST)))


def with_visits_left(db: Database) -> list[str]:
    with db.read() as connection:
        return list(
            connection.scalars(select(sites.c.name).where(sites.c.visits_left).order_by(sites.c.name))
        )


def locked(connection: Connection, name: str) -> StoredSite | None:
    """The site as it is now. Other writers wait until the transaction ends."""
    connection.execute(select(sites.c.id).where(sites.c.name == name).with_for_update())
    return _find(connection, name)
