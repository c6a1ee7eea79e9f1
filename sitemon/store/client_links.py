"""Links that show a client the sites of one tag. Only a hash of each link's token is stored."""

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from sitemon.store.database import Database
from sitemon.store.schema import client_links

_link = client_links.c
_LINKS = select(_link.id, _link.tag, _link.created_at)


class ClientLink(NamedTuple):
    id: str  # the start of the hash: it names the link, and opens nothing
    tag: str
    created_at: datetime


def create(db: Database, tag: str, now: datetime) -> tuple[ClientLink, str]:
    """The link and its token, which cannot be had again."""
    token = secrets.token_urlsafe(24)
    link = ClientLink(_digest(token)[:8], tag, now)
    with db.write() as connection:
        connection.execute(insert(client_links).values(digest=_digest(token), **link._asdict()))
    return link, token


def find(db: Database, token: str) -> ClientLink | None:
    with db.read() as connection:
        row = connection.execute(_LINKS.where(_link.digest == _digest(token))).first()
    return ClientLink(*row) if row else None


def all_links(db: Database) -> list[ClientLink]:
    with db.read() as connection:
        return [ClientLink(*row) for row in connection.execute(_LINKS.order_by(_link.tag, _link.created_at))]


def revoke(db: Database, link_id: str) -> bool:
    """False if there is no such link."""
    with db.write() as connection:
        return connection.execute(delete(client_links).where(_link.id == link_id)).rowcount > 0


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
