"""Keeps a site's history when its name changes, by `site rename` or in a text editor.

The config changes first, and the database follows it. So a rename that is killed in between is finished by
the next command.
"""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from sitemon.config.load import Config, LiveConfig
from sitemon.config.settings import Site
from sitemon.model.address import page_key, site_identity
from sitemon.model.errors import SitemonError, UsageError
from sitemon.report.folder import site_folder
from sitemon.store import sites
from sitemon.store.database import Database
from sitemon.store.sites import Naming

log = logging.getLogger(__name__)


def rename_site(db: Database | None, live: LiveConfig, old: str, new: str, version: str | None) -> list[str]:
    """Returns notes for the user. `db` is None if there is none yet."""
    with live.editing(version) as editor:
        old = editor.name_of(old)
        new = editor.rename_site(old, new)
        if db:
            follow_renames(db, live)
            if sites.find_site(db, new):
                raise UsageError(
                    f"The history of an earlier site is stored as {new}. Choose another name, or delete "
                    f"that history with `sitemon db forget {new}`."
                )
            sites.announce_rename(db, old, new)
    if db:
        follow_renames(db, live)
    return editor.notes


def follow_renames(db: Database, live: LiveConfig) -> None:
    """Give each new name in the config the history of the site that has left it, if there is one."""
    # In this order: a config older than the names would undo a rename.
    stored = sites.namings(db)
    config = live.newest()
    for old, new in _renames(stored, config).items():
        try:
            _move_reports(config.report_dir, old, new)
        except (OSError, UsageError) as error:
            log.warning("%s: its reports stay under the name %s (%s)", new, old, error)
        if sites.rename(db, old, new):
            log.info("%s has taken over the history of %s", new, old)


def prepare_check(db: Database, live: LiveConfig, site: Site) -> str:
    """Make sure that the site is stored. Returns its first name, which its mail threads go by."""
    if not (naming := sites.naming_of(db, site.name)):
        follow_renames(db, live)
        if live.config.has_site(site.name) and not live.newest().has_site(site.name):
            raise SitemonError(f"{site.name} has just left the config, so it is not checked.")
        naming = sites.add(db, site.name, site.url)
    return naming.first_name


def _renames(stored: list[Naming], config: Config) -> dict[str, str]:
    """The new name by the old."""
    known = {site.name for site in stored}
    new = dict.fromkeys(name for name in config.site_names if name not in known)
    left = [site for site in stored if not config.has_site(site.name)] if new else []
    announced = {site.next_name: site.name for site in left if site.next_name and site.next_name in new}
    renames = {old: name for name, old in announced.items()}
    for identity in (page_key, site_identity):  # the very address goes before its www twin
        by_address = defaultdict(list)
        for site in left:
            if site.name not in renames:
                by_address[identity(site.url)].append(site.name)
        for name in filter(config.url_of, new):
            if (candidates := by_address[identity(config.url_of(name))]) and name not in renames.values():
                renames[candidates.pop()] = name
    return renames


def _move_reports(folder: Path, old: str, new: str) -> None:
    """File by file, since the new folder may exist, and another process may be doing the same."""
    source, target = folder / site_folder(old), folder / site_folder(new)
    with suppress(FileNotFoundError):
        for report in list(source.iterdir()):
            target.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                report.replace(target / report.name)
        source.rmdir()
