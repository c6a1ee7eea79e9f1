"""Reads OLD and NEW: sites, build folders, files, or a site's stored past."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress
from sitemon.core.spool import Spool, batched
from sitemon.model.address import as_key, host_of, origin_of, site_identity, without_www
from sitemon.model.entry import Entry, Listing
from sitemon.model.errors import SitemonError
from sitemon.model.file import FileOutcome, FileState
from sitemon.model.memory import FileRead, Scope
from sitemon.sitemaps.survey import STAND_IN_ORIGIN, Target, origin_for, survey

if TYPE_CHECKING:
    from sitemon.store.database import Database
    from sitemon.store.sites import StoredSite

Given = str | os.PathLike[str]  # OLD or NEW, as the user wrote it

_AT_A_TIME = re.compile(r"(.*[^/])@(\d+ ?[a-z]*|\d{4}-\d\d-\d\d[\d T:.+Z-]*)").fullmatch


@dataclass(frozen=True)
class PastSnapshot:
    """`SITE@WHEN`"""

    name: str
    when: str
    url: str
    ignore: tuple[str, ...]
    entries: Callable[[bool], Iterable[Entry]]  # those only in feeds and news sitemaps, or the others
    folder: str | None = None  # below which the site's sections lie


@dataclass
class Side:
    name: str
    scope: Scope | None = None  # None for a file or a folder
    files: list[FileOutcome] = field(default_factory=list)
    origins: Counter[str] = field(default_factory=Counter)  # of its pages
    listings: Spool[Listing] = field(default_factory=Spool)
    notes: list[str] = field(default_factory=list)  # of a table's rows that are left out
    _parts: list[tuple[int, bool]] = field(default_factory=list)

    def add(self, listings: list[Listing], is_rolling: bool = False) -> None:
        self.listings.extend(listings)
        self.origins.update(origin_of(listing[0]) for listing in listings)
        self._parts.append((len(listings), is_rolling))

    def by_file(self, counts: Callable[[str], bool] | None) -> Iterator[tuple[list[Listing], bool]]:
        """The pages whose keys count, and whether their file is a feed or news sitemap."""
        rest = iter(self.listings)
        for size, is_rolling in self._parts:
            yield [row for row in islice(rest, size) if counts is None or counts(row[0])], is_rolling

    @property
    def failure(self) -> str | None:
        return next((f"{file.url}: {file.error}" for file in self.files if file.error), None)

    @property
    def origin(self) -> str | None:
        """That of most pages. None if all are paths."""
        return next((origin for origin, _ in self.origins.most_common() if origin != STAND_IN_ORIGIN), None)

    @property
    def hosts(self) -> set[str]:
        return {host_of(origin) for origin in self.origins if origin != STAND_IN_ORIGIN}

    def require_whole(self) -> None:
        if self.failure:
            raise SitemonError(f"Cannot read all of {self.name}. {self.failure}")


@dataclass(frozen=True)
class OldAndNew:
    old: Side
    new: Side
    old_origin: str | None  # None if OLD has only paths

    @property
    def ignore(self) -> tuple[str, ...]:
        """What the config leaves out of one side must not look added or removed on the other."""
        return tuple(glob for side in (self.old, self.new) if side.scope for glob in side.scope.ignore)


@dataclass(frozen=True)
class Lookup:
    """What the words OLD and NEW stand for. Files and folders load no database."""

    config: Config
    clock: Clock
    has_db: Callable[[], bool]
    open_db: "Callable[[], Database]"

    def both(self, old: Given, new: Given) -> tuple[Target | PastSnapshot, Target]:
        parts = _site_and_when(old, self.config)
        return self._snapshot(*parts) if parts else self.config.find_target(old), self.config.find_target(new)

    def stored(self, side: Target | PastSnapshot) -> "StoredSite | None":
        """The history of a side that is a site or `SITE@WHEN`."""
        if isinstance(side, Path) or not self.has_db():
            return None
        from sitemon.store.sites import find_site

        stored = find_site(self.open_db(), side.name)
        is_same_site = stored and site_identity(stored.url) == site_identity(side.url)
        return stored if is_same_site or self.config.has_site(side.name) else None

    def _snapshot(self, site: str, when: str) -> PastSnapshot:
        from sitemon.history import past
        from sitemon.store.changes import snapshot
        from sitemon.store.tallies import sections_folder

        db, config = self.open_db(), self.config
        stored = past.stored_site(db, config, site)
        settings = config.site_stored_as(stored.name, stored.url)
        entries = partial(
            snapshot, db, stored, past.check_at(db, stored, when, self.clock.now(), config.zone)
        )
        ignore = settings.ignore if settings else ()
        return PastSnapshot(stored.name, when, stored.url, ignore, entries, sections_folder(db, stored))


def _site_and_when(given: Given, config: Config) -> tuple[str, str] | None:
    """The parts of `SITE@WHEN`. A URL or a file's name may have an @ too."""
    if not isinstance(given, str) or "@" not in given or os.path.exists(given):  # noqa: PTH110
        return None
    site, _, when = given.rpartition("@")
    return (site, when) if when and (config.has_site(site) or _AT_A_TIME(given)) else None


def read_sides(
    old: Target | PastSnapshot,
    new: Target,
    clock: Clock,
    progress: Progress,
    *,
    may_be_staging: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> OldAndNew:
    """With `may_be_staging`, NEW is asked for the files that it names at OLD's hosts."""
    known = origin_of(as_key(old.url)) if isinstance(old, Site | PastSnapshot) else None
    before, aliases = _read(old, clock, known, progress), {}
    old_origin = before.origin
    if may_be_staging and isinstance(new, Site):
        new = without_own_robots(new)
        if not is_same_host(old_origin, new.url):
            aliases = aliases_of(before.hosts, origin_of(as_key(new.url)))
    after = _read(new, clock, known, progress, aliases)
    # Only the files themselves may have told which site their relative URLs belong to.
    if origin := known or old_origin or origin_for(new) or after.origin:
        before = _read(old, clock, origin, progress) if STAND_IN_ORIGIN in before.origins else before
        after = _read(new, clock, origin, progress) if STAND_IN_ORIGIN in after.origins else after
    for side in (before, after):
        for note in side.notes:
            warn(f"{side.name}: {note}")
    return OldAndNew(before, after, old_origin)


class _Staging(Site):
    def obeys_robots_of(self, origin: str) -> bool:
        return self.obey_robots and not is_same_host(origin, self.url)


def without_own_robots(site: Site) -> Site:
    """A staging site blocks every crawler. The robots.txt of any other host still binds."""
    return _Staging.model_construct(**dict(site))


def is_same_host(url: str | None, other: str) -> bool:
    return url is not None and without_www(host_of(as_key(url))) == without_www(host_of(as_key(other)))


def aliases_of(hosts: Iterable[str], origin: str) -> dict[str, str]:
    """For a Client that asks `origin` in place of these hosts."""
    return dict.fromkeys({*map(without_www, hosts)} - {without_www(host_of(origin))}, origin)


def _read(
    target: Target | PastSnapshot,
    clock: Clock,
    origin: str | None,
    progress: Progress,
    aliases: Mapping[str, str] = {},
) -> Side:
    if isinstance(target, PastSnapshot):
        side = Side(f"{target.name}@{target.when}", Scope(ignore=target.ignore))
        progress(f"reading {side.name}")
        for is_rolling in (False, True):
            for entries in batched(target.entries(is_rolling), 50_000):
                side.add([(as_key(entry.url), *entry) for entry in entries], is_rolling)
        return side
    with survey(target, clock, origin, aliases) as found:
        side = Side(target.url, found.scope) if isinstance(target, Site) else Side(str(target))
        if found.robots_read and found.robots_read.failure:
            side.files.append(_outcome(found.robots_read, found.robots_read.place.url, 0))
        for _, read, parsed, _ in found.walk:
            listings = parsed.document.listings if parsed else []
            side.add(listings, bool(read.content and read.content.is_rolling))
            side.notes += parsed.document.notes if parsed else ()
            side.files.append(_outcome(read, found.name_of(read.place.url), len(listings)))
            progress(f"reading {side.name}", len(side.files), found.walk.files_found)
    return side


def _outcome(read: FileRead, name: str, pages: int) -> FileOutcome:
    name = name.removeprefix(STAND_IN_ORIGIN)
    if read.failure:
        return FileOutcome(name, FileState.FAILED, 0, read.failure.cause, under=read.under)
    return FileOutcome(name, FileState.READ, pages, kind=read.content.kind if read.content else None)
