"""Keeps each history with its site while names change, by the `site` commands or in a text editor.

The config changes first, and the database follows it. So a rename that is killed in between is finished by
the next command. `identity` has the rules.
"""

import logging
from collections.abc import Sequence
from contextlib import closing
from itertools import count
from pathlib import Path

from sitemon.config.load import Config, LiveConfig
from sitemon.config.secret import Secret
from sitemon.config.settings import Site
from sitemon.model.errors import SitemonError, UsageError
from sitemon.report.folder import move_reports, site_folder
from sitemon.sites import identity
from sitemon.store import sites, upkeep
from sitemon.store.database import Database, open_database
from sitemon.store.sites import ConfigEntry, Naming, StoredSite

log = logging.getLogger(__name__)


def rename_site(db: Database | None, live: LiveConfig, old: str, new: str, version: str | None) -> list[str]:
    """Returns notes for the user. `db` is None if there is none yet."""
    with live.editing(version) as editor:
        old = editor.name_of(old)
        new = editor.rename_site(old, new)
        if db:
            follow_sites(db, live)
            if sites.find_site(db, new):
                raise UsageError(
                    f"The history of an earlier site is stored as {new}. Choose another name, or delete "
                    f"that history with `sitemon db forget {new}`."
                )
            sites.announce_rename(db, old, new)
    if db:
        follow_sites(db, live)
    return editor.notes


def follow_sites(db: Database, live: LiveConfig) -> list[str]:
    """Give each name in the config its own site's history, and no other's. Returns notes for the user."""
    # In this order: a config older than the names would undo a rename.
    stored = sites.namings(db)
    config = live.newest()
    if config.path is None:  # it would say that every site has left
        return []
    entries = identity.entries_of(config)
    if displaced := identity.displaced(stored, entries):
        for history in displaced:
            _set_aside(db, config, history)
        return follow_sites(db, live) + _notes_on(db, displaced)
    renamed = identity.renamed(stored, config)
    for name, history in renamed.items():
        if _rename(db, config, history, name):
            log.info("%s has taken over the history of %s", name, history.name)
    if renamed:
        return follow_sites(db, live)
    left = {one.name: one.entry._replace(url=None) for one in stored if not config.has_site(one.name)}
    sites.record_entries(db, stored, entries | left)
    live.followed = config
    return []


def prepare_check(db: Database, live: LiveConfig, site: Site) -> str:
    """Store the site, with no other's history. Returns its first name, which its mail threads go by."""
    history, entry = sites.naming_of(db, site.name), ConfigEntry(site.url, site.role, site.tags)
    if history and history.entry == entry:
        return history.first_name
    # Each of a thousand new sites must not go through all the others again.
    if history or live.followed is not live.newest():
        for note in follow_sites(db, live):
            log.warning("%s", note)
    config = live.newest()
    if config.has_site(site.name):
        newest = identity.entry_of(config, site.name) or entry
        if newest.role != site.role or not identity.is_same_url(newest.url, site.url):
            raise SitemonError(f"{site.name} has just got another URL or role, so this check was dropped.")
        return sites.add(db, site.name, site.url, newest).first_name
    if live.config.has_site(site.name):
        raise SitemonError(f"{site.name} has just left the config, so it is not checked.")
    return _prepare_unconfigured(db, config, site).first_name


def forget_site(db: Database, config: Config, site: StoredSite) -> Path | None:
    """Returns where its reports are now. They must not be listed under the next site of that name."""
    kept = config.report_dir / f"{site_folder(site.name)}~forgotten-{site.id}"
    try:
        move_reports(config.report_dir / site_folder(site.name), kept)
    except OSError as error:
        raise SitemonError(f"Cannot move the reports of {site.name} to {kept}: {error.strerror}.") from None
    upkeep.forget(db, site)
    upkeep.give_space_back(db)
    return kept if kept.exists() else None


def stored_urls(db: Database) -> dict[str, str]:
    """The URL of each stored history, by name."""
    return {history.name: history.url for history in sites.namings(db)}


def stored_urls_in(target: Path | Secret) -> dict[str, str]:
    """For a config that is yet to be written, and whose database may be there already."""
    if isinstance(target, Path) and not target.exists():
        return {}
    with closing(open_database(target)) as db:
        return stored_urls(db)


def _prepare_unconfigured(db: Database, config: Config, site: Site) -> Naming:
    """A site that is checked by its URL alone has that for a name, which a configured one may have had."""
    history = sites.naming_of(db, site.name)
    if history and not identity.may_inherit(history, site.url, site.role):
        _set_aside(db, config, history)
        log.warning("%s", *_notes_on(db, [history]))
    history = sites.add(db, site.name, site.url, ConfigEntry(None, site.role))
    sites.record_entries(db, [history], {site.name: history.entry._replace(role=site.role)})
    return history


def _set_aside(db: Database, config: Config, history: Naming) -> None:
    taken = {*config.site_names, *stored_urls(db)}
    names = (f"{history.name}-old-{number}".removesuffix("-1") for number in count(1))
    _rename(db, config, history, next(name for name in names if name not in taken))


def _notes_on(db: Database, displaced: Sequence[Naming]) -> list[str]:
    names = {history.id: history.name for history in sites.namings(db)}
    return [
        f"{old.name} has another URL or role now. The earlier history of {old.url} is kept apart, "
        f"as {names.get(old.id, old.name)}."
        for old in displaced
    ]


def _rename(db: Database, config: Config, history: Naming, name: str) -> bool:
    try:
        move_reports(config.report_dir / site_folder(history.name), config.report_dir / site_folder(name))
    except (OSError, UsageError) as error:
        log.warning("%s: its reports stay under the name %s (%s)", name, history.name, error)
    return sites.rename(db, history, name)
