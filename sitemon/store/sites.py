"""Sites, and what a check needs to know about the one before it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, insert, select, update

from sitemon.model.address import site_identity
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.crawl import Crawl
from sitemon.model.errors import SitemonError
from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.model.visit import VisitState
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


class ConfigEntry(NamedTuple):
    """What the config says of a site, as far as that tells whose it is."""

    url: str | None = None  # None if it is not in the config
    role: str | None = None
    tags: tuple[str, ...] = ()


_NO_ENTRY = ConfigEntry()


@dataclass(frozen=True)
class Naming:
    id: int
    name: str
    url: str  # of its last check
    entry: ConfigEntry  # when it was last compared with the config
    former_names: list[str]  # oldest first
    next_name: str | None  # that a rename is about to write into the config

    @property
    def first_name(self) -> str:
        return (self.former_names or [self.name])[0]


@dataclass(frozen=True)
class SiteState:
    site: StoredSite
    memory: SiteMemory
    alert_memory: AlertMemory
    visiting: VisitState
    visits_left: bool
    crawl: Crawl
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
            _require_url(connection, site, url)
            return _state(connection, site)
    # A check that was under way during a rename must not begin a second history.
    if renamed := current_names(db).get(name):
        raise SitemonError(f"{name} is now called {renamed}, so this check was dropped.")
    add(db, name, url)
    return load_state(db, name, url)


def _require_url(connection: Connection, site: StoredSite, url: str) -> None:
    """A check that was under way when its name passed to another site must not store into that one."""
    configured = connection.scalar(select(sites.c.config_url).where(sites.c.id == site.id))
    if configured and site_identity(url) not in (site_identity(configured), site_identity(site.url)):
        raise SitemonError(f"{site.name} has another URL now, so this check was dropped.")


def add(db: Database, name: str, url: str, entry: ConfigEntry = _NO_ENTRY) -> Naming:
    """Unless it is there."""
    with db.write() as connection:
        _lock_name(connection, name)
        if _find(connection, name) is None:
            blank = {"revision": 0, "memory": encode(SiteMemory()), "watch": encode(AlertMemory())}
            connection.execute(insert(sites).values(name=name, url=url, **blank, **_columns_of(entry)))
        return _namings(connection, sites.c.name == name)[0]


def record_entries(db: Database, stored: Sequence[Naming], entries: Mapping[str, ConfigEntry]) -> None:
    """Writes only what has changed, so that a command that only reads does not wait for a check."""
    if changed := [site for site in stored if entries.get(site.name, site.entry) != site.entry]:
        with db.write() as connection:
            for site in sorted(changed, key=lambda site: site.id):  # one order, so that two cannot deadlock
                is_unrenamed = (sites.c.id == site.id) & (sites.c.name == site.name)
                connection.execute(update(sites).where(is_unrenamed).values(_columns_of(entries[site.name])))


def _columns_of(entry: ConfigEntry) -> dict[str, str | None]:
    return {"config_url": entry.url, "role": entry.role, "tags": json.dumps(entry.tags)}


def _lock_name(connection: Connection, name: str) -> None:
    """Two may both find a name free."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(2, func.hashtext(name))))


def _namings(connection: Connection, *conditions: ColumnElement[bool]) -> list[Naming]:
    last = select(checks.c.at).where(checks.c.site_id == sites.c.id).order_by(checks.c.number.desc()).limit(1)
    columns = sites.c["id", "name", "url", "config_url", "role", "tags", "former_names", "next_name"]
    query = select(*columns).where(*conditions).order_by(last.scalar_subquery().nulls_first())
    return [_as_naming(row) for row in connection.execute(query)]


def _as_naming(row: Any) -> Naming:
    entry = ConfigEntry(row.config_url, row.role, tuple(json.loads(row.tags)))
    return Naming(row.id, row.name, row.url, entry, json.loads(row.former_names), row.next_name)


def namings(db: Database, names: Sequence[str] | None = None) -> list[Naming]:
    """Of all sites, or of those with these names. The site that was checked last comes last."""
    with db.read() as connection:
        return _namings(connection, *([] if names is None else [among(connection, sites.c.name, names)]))


def naming_of(db: Database, name: str) -> Naming | None:
    with db.read() as connection:
        return next(iter(_namings(connection, sites.c.name == name)), None)


def first_name(db: Database, name: str) -> str:
    naming = naming_of(db, name)
    return naming.first_name if naming else name


def current_names(db: Database) -> dict[str, str]:
    """What each name that no site has any more has become."""
    found = namings(db)
    taken = {site.name for site in found}
    return {former: site.name for site in found for former in site.former_names if former not in taken}


def announce_rename(db: Database, old: str, new: str) -> None:
    with db.write() as connection:
        connection.execute(update(sites).where(sites.c.name == old).values(next_name=new))


def rename(db: Database, history: Naming, new: str) -> bool:
    """False if another process was quicker."""
    with db.write() as connection:
        _lock_name(connection, new)
        site = locked(connection, history.name)
        if site is None or site.id != history.id or _find(connection, new):
            return False
        former = json.dumps([*history.former_names, history.name])
        values = {"name": new, "former_names": former, "next_name": None, "revision": site.revision + 1}
        connection.execute(update(sites).where(sites.c.id == site.id).values(values))
        return True


def _state(connection: Connection, site: StoredSite) -> SiteState:
    row = connection.execute(select(sites).where(sites.c.id == site.id)).one()
    texts = connection.scalars(
        select(files.c.record).where(files.c.site_id == site.id).order_by(files.c.number)
    )
    records = (decode(FileRecord, text) for text in texts)
    return SiteState(
        site,
        decode(SiteMemory, row.memory),
        decode(AlertMemory, row.watch),
        decode(VisitState, row.visiting),
        row.visits_left,
        decode(Crawl, row.crawl),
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


def file_records(connection: Connection, site: StoredSite, numbers: Collection[int]) -> list[FileRecord]:
    query = select(files.c.record).where(
        files.c.site_id == site.id, among(connection, files.c.number, [*numbers])
    )
    return [decode(FileRecord, text) for text in connection.scalars(query)]


def size_of(connection: Connection, site: StoredSite) -> int:
    return sum(pages for _, pages in tuples(connection, _tallies(site, HOST)))


def with_visits_left(db: Database) -> list[str]:
    with db.read() as connection:
        return list(
            connection.scalars(select(sites.c.name).where(sites.c.visits_left).order_by(sites.c.name))
        )


def has_visits_left(db: Database, name: str) -> bool:
    with db.read() as connection:
        return bool(connection.scalar(select(sites.c.visits_left).where(sites.c.name == name)))


def problem_count(db: Database, name: str) -> int:
    with db.read() as connection:
        return connection.scalar(select(sites.c.problems).where(sites.c.name == name)) or 0


def locked(connection: Connection, name: str) -> StoredSite | None:
    """The site as it is now. Other writers wait until the transaction ends."""
    connection.execute(select(sites.c.id).where(sites.c.name == name).with_for_update())
    return _find(connection, name)
