"""From the words on a command line to a database, a stored site, a target or a selection."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sitemon.cli.output import note
from sitemon.config.config import Config
from sitemon.config.load import load_config
from sitemon.config.secret import may_hold_a_login
from sitemon.config.values import suggestion
from sitemon.diff.selection import Selection, section_named
from sitemon.model.change import Kind
from sitemon.model.errors import SitemonError, UsageError

if TYPE_CHECKING:
    from sitemon.fetch.survey import Target
    from sitemon.store.database import Database
    from sitemon.store.sites import StoredSite

_LOOKS_LIKE_AN_ADDRESS = re.compile(
    r"\w+://|(?![^/]*\.(xml|gz|txt|rss|atom|html?)$)([^/.\s]+(\.[^/.\s]+)+|localhost(:\d+)?)(/|$)",
    re.IGNORECASE,
).match
_SECTIONS_OFFERED = 200


@contextmanager
def opened(*, create: bool = False) -> Iterator[tuple[Config, "Database"]]:
    from sitemon.store.database import open_database

    config = load_config(None)
    target = config.database
    if not create and isinstance(target, Path) and not target.exists():
        raise UsageError(f"Nothing is stored yet: {target} does not exist. Run `sitemon check` first.")
    with closing(open_database(target)) as db:
        yield config, db


def stored_site(db: "Database", config: Config, word: str) -> "StoredSite":
    """A site with at least one check."""
    from sitemon.store.sites import all_sites, find_site

    site, name = find_site(db, word), word
    if site is None and word not in config.site_names:
        with suppress(UsageError):
            name = config.find_site(word).name
            site = find_site(db, name)
    if site and site.last_check:
        return site
    if site or name in config.site_names:
        raise UsageError(f"{name} has not been checked yet. Run `sitemon check {name}` first.")
    known = dict.fromkeys((*config.site_names, *(stored.name for stored in all_sites(db))))
    shown = "at that address" if may_hold_a_login(name) else name
    raise UsageError(f"There is no site {shown}. {suggestion(name, known, 'Sites') if known else ''}".strip())


def point_out_typos(db: "Database", site: "StoredSite", wanted: Selection) -> None:
    """Only a note, because a section that is empty now may be just the one that the user is looking for."""
    from sitemon.store.browse import sections
    from sitemon.store.sites import section_sizes

    listed = section_sizes(db, site, wanted.sections)
    for name in wanted.sections:
        if name not in listed:
            known = sections(db, site, _SECTIONS_OFFERED).largest
            note(f"{site.name} lists no page in {name} now. {suggestion(name, known, 'Sections')}")


def target_of(config: Config, word: str) -> "Target":
    """A configured site, a file or folder, or an address."""
    if word not in config.site_names:
        with suppress(OSError):
            if Path(word).exists():
                return Path(word)
        if not _LOOKS_LIKE_AN_ADDRESS(word):
            sites = f" {suggestion(word, config.site_names, 'Sites')}" if config.site_names else ""
            shown = "that" if may_hold_a_login(word) else word
            raise SitemonError(f"Cannot read {shown}: there is no such file, folder or site.{sites}")
    site = config.find_site(word)
    site.require_secrets()
    return site


def selection(kinds: list[str] | None, sections: list[str] | None, globs: list[str] | None) -> Selection:
    names = [name.strip().lower() for given in kinds or () for name in given.split(",")]
    for name in names:
        if name not in list(Kind):
            raise UsageError(
                f"There is no kind of change {name!r}. {suggestion(name, list(map(str, Kind)), 'Kinds')}"
            )
    for glob in globs or ():
        if not glob.startswith(("/", "*", "http://", "https://")):
            meant = f"/{glob}" if "*" in glob else f"*{glob}*"
            raise UsageError(f"A glob matches the whole path, so it starts with / or *. Try '{meant}'.")
    return Selection(tuple(map(Kind, names)), tuple(map(section_named, sections or ())), tuple(globs or ()))
