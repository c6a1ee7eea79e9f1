"""Opening the database that the config names."""

from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import Connection

from sitemon.config.secret import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store import migrating
from sitemon.store.connection import Database, SqliteDatabase

__all__ = ["Connection", "Database", "open_database"]


def open_database(target: Path | Secret) -> Database:
    """Open sitemon's database, creating or migrating it as needed. Anything else is refused untouched."""
    if isinstance(target, Path):
        return migrating.ready_sqlite(SqliteDatabase(target))
    if not (find_spec("psycopg") and find_spec("procrastinate")):
        raise UsageError('PostgreSQL needs an extra. In a clone: pip install ".[postgres]"')
    from sitemon.store.postgres import PostgresDatabase

    db = PostgresDatabase(target)
    try:
        migrating.ready_postgres(db)
    except StoreError:
        db.close()
        raise
    return db
