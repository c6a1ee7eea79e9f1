"""Each site's last audit from the dashboard."""

from datetime import datetime

from sqlalchemy import delete, insert, select

from sitemon.store.database import Database
from sitemon.store.schema import audits, sites

_row = audits.c
_WITH_SITES = audits.join(sites, sites.c.id == _row.site_id)


def save(db: Database, site_id: int, at: datetime, audit: str, with_visits: bool, cases: bytes) -> None:
    """In place of the last one. By id, since the name may have passed to another site meanwhile."""
    values = {"at": at, "with_visits": with_visits, "audit": audit, "cases": cases}
    with db.write() as connection:
        if connection.scalar(select(sites.c.id).where(sites.c.id == site_id).with_for_update()):
            connection.execute(delete(audits).where(_row.site_id == site_id))
            connection.execute(insert(audits).values(site_id=site_id, **values))


def load(db: Database, name: str) -> tuple[str, bool] | None:
    """The audit as JSON, and whether visits were asked for."""
    query = select(_row.audit, _row.with_visits).select_from(_WITH_SITES).where(sites.c.name == name)
    with db.read() as connection:
        row = connection.execute(query).first()
    return (row.audit, row.with_visits) if row else None


def cases(db: Database, name: str) -> bytes | None:
    query = select(_row.cases).select_from(_WITH_SITES).where(sites.c.name == name)
    with db.read() as connection:
        packed: bytes | None = connection.scalar(query)
    return packed
