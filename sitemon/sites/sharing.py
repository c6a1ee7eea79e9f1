"""Client links: making one for a tag, and which sites it shows.

A link belongs to a client and not to a word. It works while one of the client's sites still has the tag, so
it shows nothing of a later client who gets the same tag.
"""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sitemon.config.config import TAG_PREFIX, Config
from sitemon.config.values import suggestion
from sitemon.model.address import site_identity
from sitemon.model.errors import UsageError
from sitemon.sites.identity import entry_of
from sitemon.store import client_links, sites
from sitemon.store.client_links import ClientLink
from sitemon.store.database import Database
from sitemon.store.sites import Naming

CLIENT_PATH = "/client"


class NewLink(NamedTuple):
    link: ClientLink
    address: str
    sites: list[str]
    warnings: list[str]


class SharedSites(NamedTuple):
    link: ClientLink
    names: list[str]


def create_link(db: Database, config: Config, tag: str, now: datetime, dashboard_url: str) -> NewLink:
    """`dashboard_url` stands in for a missing `base_url`."""
    tag = " ".join(tag.lower().removeprefix(TAG_PREFIX).split())
    if tag not in config.tags:
        hint = suggestion(tag, config.tags, "Tags") if config.tags else "Give the client's sites a tag first."
        raise UsageError(f"No site has the tag {tag!r}. {hint}")
    start, warnings = config.base_url or dashboard_url.rstrip("/"), []
    if not config.base_url:
        warnings.append(f"If the client reaches the dashboard at another URL than {start}, set `base_url`.")
    if "password" not in {*config.dashboard_draft.values, *config.dashboard_draft.unset}:
        warnings.append("The link works only on this machine until the dashboard has a password.")
    link, token = client_links.create(db, tag, _client_sites(config, tag), now)
    return NewLink(link, f"{start}{CLIENT_PATH}/{token}/", config.tags[tag], warnings)


def all_links(db: Database, config: Config) -> list[SharedSites]:
    return [SharedSites(link, tagged_sites(config, link)) for link in client_links.all_links(db)]


def tagged_sites(config: Config, link: ClientLink) -> list[str]:
    """Those with the link's tag, or none if the tag has passed to another client."""
    names = config.tags.get(link.tag, [])
    return names if _identities(config, names).intersection(link.client_sites or ()) else []


def shown_sites(db: Database, config: Config, link: ClientLink) -> list[str]:
    """Without a site whose history has not followed the config yet, since it may be another's."""
    names = tagged_sites(config, link)
    unsure = {history.name for history in sites.namings(db, names) if not _has_followed(config, history)}
    return [name for name in names if name not in unsure]


def follow_tags(db: Database, config: Config) -> None:
    """Note each client's sites as they come, go and have their URLs corrected."""
    with suppress(UsageError):  # a tag or a role names a variable that is not set here
        for link in client_links.all_links(db):
            if not all(map(config.url_of, config.tags.get(link.tag, []))):  # likewise a URL
                continue
            client_sites = _client_sites(config, link.tag)
            if client_sites != link.client_sites and _is_same_client(db, config, link):
                client_links.set_client_sites(db, link.id, client_sites)


def _is_same_client(db: Database, config: Config, link: ClientLink) -> bool:
    if link.client_sites is None or tagged_sites(config, link):
        return True
    # A site whose URL was corrected has the old one in its history.
    histories = sites.namings(db, config.tags.get(link.tag, []))
    return any(
        _has_followed(config, history) and _identity(history.entry.role, history.url) in link.client_sites
        for history in histories
    )


def _has_followed(config: Config, history: Naming) -> bool:
    return history.entry == entry_of(config, history.name)


def _client_sites(config: Config, tag: str) -> frozenset[str]:
    """Two clients may have a competitor in common, so competitors count only where there is no own site."""
    names = config.tags.get(tag, [])
    return _identities(config, [name for name in names if config.role_of(name) == "own"] or names)


def _identities(config: Config, names: list[str]) -> frozenset[str]:
    return frozenset(_identity(config.role_of(name), config.url_of(name)) for name in names)


def _identity(role: str | None, url: str) -> str:
    """With the role, since one client's site may come back as the next one's competitor."""
    return f"{role} {site_identity(url)}"
