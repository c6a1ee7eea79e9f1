"""The stored sitemaps that have stopped updating."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import select

from sitemon.model.freshness import Stale, stale_files
from sitemon.model.memory import FileRecord
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.schema import decode, files, sites


def stale_by_site(db: Database, checked_at: Mapping[str, datetime]) -> dict[str, dict[str, Stale]]:
    """Each site is judged at its last check: what it has published since is not known."""
    # Indexes and files without dates cannot be stale, and are not worth decoding.
    has_dates = files.c.record.contains('"recent_days":["', autoescape=True)
    query = select(sites.c.name, files.c.record).join_from(sites, files, files.c.site_id == sites.c.id)
    records = defaultdict(list)
    with db.read() as connection:
        wanted = bulk.among(connection, sites.c.name, [*checked_at])
        for name, record in bulk.tuples(connection, query.where(wanted, has_dates)):
            records[name].append(record)
    return {
        name: stale_files((decode(FileRecord, record) for record in records[name]), at)
        for name, at in checked_at.items()
    }
