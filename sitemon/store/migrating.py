"""Creating, recognising and migrating a database."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from sitemon.model.errors import StoreError
from sitemon.store.connection import LOCK_WAIT_SECONDS, Database, SqliteDatabase, not_ours
from sitemon.store.schema import metadata

# The newest file in migrations/versions. Stated here so that opening a current database needs no Alembic.
REVISION = "0006"
VERSION_TABLE = "sitemon_version"
MIGRATIONS = Path(__file__).with_name("migrations")

_APPLICATION_ID = int.from_bytes(b"SMON")
_OLDEST_POSTGRES = 14  # the first with idle_session_timeout
_alembic_is_global = threading.Lock()


def ready_sqlite(db: SqliteDatabase) -> Database:
    try:
        with db.explained():
            if is_absent(db.path):
                _create_sqlite(db)
            _refuse_foreign(db.path)
    except OSError as error:
        advice = "Make its folder writable, or set `database`."
        raise StoreError(f"Cannot create {db.path}: {error.strerror}. {advice}") from error
    if _needs_migration(db):
        with db.exclusive("migration", wait=True):
            if old := _needs_migration(db):
                backup_sqlite(db, db.path.with_name(f"{db.path.name}.format-{old}.backup"))
                _migrate(db)
    return db


def ready_postgres(db: Database) -> None:
    if _postgres_is_new(db) or _needs_migration(db):
        with _alembic_is_global, db.write() as connection:
            # Of processes that start together, the later ones wait here and then find nothing to do.
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1, 2)")
            _upgrade(connection)


def backup_sqlite(db: SqliteDatabase, target: Path) -> None:
    """A consistent copy, also while checks run. It gets its name only once it is whole."""
    draft = target.with_name(target.name + ".partial")
    try:
        draft.unlink(missing_ok=True)
        with (
            db.read() as connection,
            SqliteDatabase(target).explained(),
            closing(sqlite3.connect(draft)) as copy,
        ):
            source = connection.connection.driver_connection
            assert source is not None
            source.backup(copy)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_absent(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0


def _create_sqlite(db: SqliteDatabase) -> None:
    """Build it under another name, so that a kill leaves no half-made database."""
    db.path.parent.mkdir(parents=True, exist_ok=True)
    with db.exclusive("migration", wait=True):
        if not is_absent(db.path):
            return
        draft = SqliteDatabase(db.path.with_name(db.path.name + ".new"))
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(f"{draft.path}{suffix}").unlink(missing_ok=True)
        with closing(sqlite3.connect(draft.path)) as connection:
            # These two are ignored unless they come first.
            # Large pages store rows a tenth quicker. At 16 kB a record of restamps can waste half of one.
            connection.execute("PRAGMA page_size = 32768")
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute("PRAGMA journal_mode = WAL")
        with closing(draft), draft.write() as writing:
            _create_tables(writing)
        draft.path.replace(db.path)


def _create_tables(connection: Connection) -> None:
    """As the migrations would, without the time and memory that loading Alembic takes."""
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.exec_driver_sql(f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISION}')")


def _refuse_foreign(path: Path) -> None:
    url = f"{path.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(url, timeout=LOCK_WAIT_SECONDS, uri=True)) as connection:
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(not_ours(str(path)))


def _postgres_is_new(db: Database) -> bool:
    with db.read() as connection:
        tables = inspect(connection).get_table_names()
        encoding = connection.scalar(text("SHOW server_encoding"))
        version = connection.dialect.server_version_info or ()
    if version < (_OLDEST_POSTGRES,):
        raise StoreError(f"The {db.name} needs a newer server: PostgreSQL {_OLDEST_POSTGRES} or later.")
    if encoding not in ("UTF8", "SQL_ASCII"):
        advice = "Create one with `createdb --encoding UTF8 --template template0`."
        raise StoreError(f"The {db.name} is in {encoding}, which cannot hold every URL. {advice}")
    if tables and VERSION_TABLE not in tables:
        raise StoreError(not_ours(f"The {db.name}"))
    return not tables


def _needs_migration(db: Database) -> str | None:
    """The stored format, if it is an older one."""
    with db.read() as connection:
        stored = str(connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if stored > REVISION:
        raise StoreError(f"{db.name} was written by a newer sitemon and was left untouched. Upgrade sitemon.")
    return stored if stored < REVISION else None


def _migrate(db: Database) -> None:
    with _alembic_is_global, db.write() as connection:
        _upgrade(connection)


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
