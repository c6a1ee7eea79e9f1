"""Each site's last audit from the dashboard."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from sitemon.audit.result import Audit
from sitemon.store.database import Database
from sitemon.store.schema import audits, decode, encode, sites

_row = audits.c
_WITH_SITES = audits.join(sites, sites.c.id == _row.site_id)


class StoredAudit(NamedTuple):
    audit: Audit  # its findings have their examples, but no cases
    with_visits: bool  # they were asked for


def save(db: Database, site_id: int, stored: StoredAudit, cases: bytes) -> None:
    """In place of the last one. By id, since the name may have passed to another site meanwhile."""
    audit = replace(
        stored.audit, findings=tuple(replace(one, cases=iter(())) for one in stored.audit.findings)
    )
    values = {"at": audit.at, "with_visits": stored.with_visits, "audit": encode(audit), "cases": cases}
    with db.write() as connection:
        if connection.scalar(select(sites.c.id).where(sites.c.id == site_id).with_for_update()):
            connection.execute(delete(audits).where(_row.site_id == site_id))
            connection.execute(insert(audits).values(site_id=site_id, **values))


def load(db: Database, name: str) -> StoredAudit | None:
    query = select(_row.audit, _row.with_visits).select_from(_WITH_SITES).where(sites.c.name == name)
    with db.read() as connection:
        row = connection.execute(query).first()
    return StoredAudit(replace(decode(Audit, row.audit), site=name), row.with_visits) if row else None


def cases(db: Database, name: str) -> bytes | None:
    query = select(_row.cases).select_from(_WITH_SITES).where(sites.c.name == name)
    with db.read() as connection:
        packed: bytes | None = connection.scalar(query)
    return packed
