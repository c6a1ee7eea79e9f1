"""Making a client link for a tag."""

from datetime import datetime
from typing import NamedTuple

from sitemon.config.config import TAG_PREFIX, Config
from sitemon.config.values import suggestion
from sitemon.model.errors import UsageError
from sitemon.store import client_links
from sitemon.store.client_links import ClientLink
from sitemon.store.database import Database

CLIENT_PATH = "/client"


class NewLink(NamedTuple):
    link: ClientLink
    address: str  # only a path if there is no `base_url`
    sites: list[str]
    warnings: list[str]


def create_link(db: Database, config: Config, tag: str, now: datetime) -> NewLink:
    tag = " ".join(tag.lower().removeprefix(TAG_PREFIX).split())
    if tag not in config.tags:
        hint = suggestion(tag, config.tags, "Tags") if config.tags else "Give the client's sites a tag first."
        raise UsageError(f"No site has the tag {tag!r}. {hint}")
    warnings = []
    if not config.base_url:
        warnings.append("Put the dashboard's address in front of this path, or set `base_url`.")
    if "password" not in {*config.dashboard_draft.values, *config.dashboard_draft.unset}:
        warnings.append("The link works only on this machine until the dashboard has a password.")
    start = f"{config.base_url or ''}{CLIENT_PATH}"
    link, token = client_links.create(db, tag, now)
    return NewLink(link, f"{start}/{token}/", config.tags[tag], warnings)
