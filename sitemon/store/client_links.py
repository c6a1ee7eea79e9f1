"""Links that show a client the sites of one tag. Only a hash of each link's token is stored."""

import hashlib
import json
import secrets
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from sitemon.store.database import Database
from sitemon.store.schema import client_links

_link = client_links.c
_LINKS = select(_link.id, _link.tag, _link.created_at, _link.client_sites)


class ClientLink(NamedTuple):
    id: str  # the start of the hash: it names the link, and opens nothing
    tag: str
    created_at: datetime
    client_sites: frozenset[str] | None  # the role and URL of each; None just after an upgrade


def create(db: Database, tag: str, client_sites: frozenset[str], now: datetime) -> tuple[ClientLink, str]:
    """The link and its token, which cannot be had again."""
    token = secrets.token_urlsafe(24)
    link = ClientLink(_digest(token)[:8], tag, now, client_sites)
    row = link._asdict() | {"digest": _digest(token), "client_sites": json.dumps(sorted(client_sites))}
    with db.write() as connection:
        connection.execute(insert(client_links).values(row))
    return link, token


def find(db: Database, token: str) -> ClientLink | None:
    with db.read() as connection:
        row = connection.execute(_LINKS.where(_link.digest == _digest(token))).first()
    return _as_link(row) if row else None


def all_links(db: Database) -> list[ClientLink]:
    with db.read() as connection:
        return [_as_link(row) for row in connection.execute(_LINKS.order_by(_link.tag, _link.created_at))]


def set_client_sites(db: Database, link_id: str, client_sites: frozenset[str]) -> None:
    with db.write() as connection:
        text = json.dumps(sorted(client_sites))
        connection.execute(update(client_links).where(_link.id == link_id).values(client_sites=text))


def revoke(db: Database, link_id: str) -> bool:
    """False if there is no such link."""
    with db.write() as connection:
        return connection.execute(delete(client_links).where(_link.id == link_id)).rowcount > 0


def _as_link(row: Any) -> ClientLink:
    client_sites = None if row.client_sites is None else frozenset(json.loads(row.client_sites))
    return ClientLink(row.id, row.tag, row.created_at, client_sites)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
