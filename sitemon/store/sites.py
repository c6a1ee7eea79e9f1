"""Sites, and what a check needs to know about the one before it."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from sitemon.model.address import site_identity
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.crawl import Crawl
from sitemon.model.errors import SitemonError
from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.model.visit import VisitState
from sitemon.store.bulk import among
from sitemon.store.database import Database
from sitemon.store.schema import checks, decode, encode, files, sites, tallies

SECTION, HOST = "section", "host"

_PAGES_PER_SITE = 2**32

# Building a statement takes longer than running it, so those of every check are built once.
_LAST_CHECK = select(func.coalesce(func.max(checks.c.number), 0)).where(checks.c.site_id == sites.c.id)
_STORED = select(*sites.c["id", "name", "url", "revision"], _LAST_CHECK.scalar_subquery().label("last_check"))
_IS_NAMED = sites.c.name == bindparam("name")
_ONE_STORED = _STORED.where(_IS_NAMED)
_ONE_WITH_STATE = _ONE_STORED.add_columns(
    *sites.c["memory", "watch", "visiting", "visits_left", "crawl", "config_url"]
)
_LOCK = select(sites.c.id).where(_IS_NAMED).with_for_update()
_CHECKED_AT = select(checks.c.at).where(checks.c.site_id == sites.c.id).order_by(checks.c.number.desc())
_NAMINGS = select(
    *sites.c["id", "name", "url", "config_url", "role", "tags", "former_names", "next_name"]
).order_by(_CHECKED_AT.limit(1).scalar_subquery().nulls_first())
_ONE_NAMING = _NAMINGS.where(_IS_NAMED)
_FILES = select(files.c.record).where(files.c.site_id == bindparam("site")).order_by(files.c.number)
_TALLIES = select(tallies.c.name, tallies.c.pages).where(tallies.c.site_id == bindparam("site"))
_HOSTS = _TALLIES.where(tallies.c.facet == HOST)


@dataclass(frozen=True)
class StoredSite:
    id: int
    name: str
    url: str
    revision: int
    last_check: int  # 0 before the first

    @classmethod
    def of(cls, row: Any) -> "StoredSite":
        return cls(row.id, row.name, row.url, row.revision, row.last_check)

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


def _find(connection: Connection, name: str) -> StoredSite | None:
    row = connection.execute(_ONE_STORED, {"name": name}).first()
    return StoredSite.of(row) if row else None


def find_site(db: Database, name: str) -> StoredSite | None:
    with db.read() as connection:
        return _find(connection, name)


def all_sites(db: Database) -> list[StoredSite]:
    with db.read() as connection:
        return [*map(StoredSite.of, connection.execute(_STORED.order_by(sites.c.name)))]


def load_state(db: Database, name: str, url: str) -> SiteState:
    """A site that is new gets its row here."""
    with db.read() as connection:
        if row := connection.execute(_ONE_WITH_STATE, {"name": name}).first():
            _require_url(row, url)
            return _state(connection, row)
    # A check that was under way during a rename must not begin a second history.
    if renamed := current_names(db).get(name):
        raise SitemonError(f"{name} is now called {renamed}, so this check was dropped.")
    add(db, name, url)
    return load_state(db, name, url)


def _require_url(site: Any, url: str) -> None:
    """A check that was under way when its name passed to another site must not store into that one."""
    if site.config_url and site_identity(url) not in map(site_identity, (site.config_url, site.url)):
        raise SitemonError(f"{site.name} has another URL now, so this check was dropped.")


def add(db: Database, name: str, url: str, entry: ConfigEntry = _NO_ENTRY) -> Naming:
    """Unless it is there."""
    with db.write() as connection:
        _lock_name(connection, name)
        if _find(connection, name) is None:
            blank = {"revision": 0, "memory": encode(SiteMemory()), "watch": encode(AlertMemory())}
            connection.execute(insert(sites), {"name": name, "url": url, **blank, **_columns_of(entry)})
        return _as_naming(connection.execute(_ONE_NAMING, {"name": name}).one())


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


def _as_naming(row: Any) -> Naming:
    entry = ConfigEntry(row.config_url, row.role, tuple(json.loads(row.tags)))
    return Naming(row.id, row.name, row.url, entry, json.loads(row.former_names), row.next_name)


def namings(db: Database, names: Sequence[str] | None = None) -> list[Naming]:
    """Of all sites, or of those with these names. The site that was checked last comes last."""
    with db.read() as connection:
        query = _NAMINGS if names is None else _NAMINGS.where(among(connection, sites.c.name, names))
        return [*map(_as_naming, connection.execute(query))]


def naming_of(db: Database, name: str) -> Naming | None:
    with db.read() as connection:
        row = connection.execute(_ONE_NAMING, {"name": name}).first()
    return _as_naming(row) if row else None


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


def _state(connection: Connection, row: Any) -> SiteState:
    site = StoredSite.of(row)
    records = [decode(FileRecord, text) for text in connection.scalars(_FILES, {"site": site.id})]
    return SiteState(
        site,
        decode(SiteMemory, row.memory),
        decode(AlertMemory, row.watch),
        decode(VisitState, row.visiting),
        row.visits_left,
        decode(Crawl, row.crawl),
        {record.place.key: record for record in records},
        _hosts(connection, site),
    )


def _hosts(connection: Connection, site: StoredSite) -> dict[str, int]:
    return dict(connection.execute(_HOSTS, {"site": site.id}).all())


def section_sizes(db: Database, site: StoredSite, names: Sequence[str]) -> dict[str, int]:
    with db.read() as connection:
        return sizes_of(connection, site, names)


def sizes_of(connection: Connection, site: StoredSite, sections: Sequence[str]) -> dict[str, int]:
    query = _TALLIES.where(tallies.c.facet == SECTION, among(connection, tallies.c.name, sections))
    return dict(connection.execute(query, {"site": site.id}).all())


def file_records(connection: Connection, site: StoredSite, numbers: Collection[int]) -> list[FileRecord]:
    query = select(files.c.record).where(
        files.c.site_id == site.id, among(connection, files.c.number, [*numbers])
    )
    return [decode(FileRecord, text) for text in connection.scalars(query)]


def size_of(connection: Connection, site: StoredSite) -> int:
    return sum(_hosts(connection, site).values())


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


def locked(connection: Connection, name: str) -> Any:
    """The site's row as it is now, or None. Other writers wait until the transaction ends."""
    # In two steps: after a wait, one statement would still see the checks from before it.
    connection.execute(_LOCK, {"name": name})
    return connection.execute(_ONE_WITH_STATE, {"name": name}).first()
