"""A database that an earlier release wrote, with its sites served again."""

import gzip
import json
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from sitemon.app import Sitemon
from sitemon.config.secret import Secret
from sitemon.store import migrating
from tests.store.format_0001.story import with_ports
from tests.store.format_0002.story import in_visits


class Upgraded:
    """The stored sites as they were at the last check, and a monitor that has not yet opened the database."""

    def __init__(self, story, folder, target, websites, mailserver, clock):
        self.story = story
        self.target, self.websites, self.mailserver, self.clock = target, websites, mailserver, clock
        self.seen = json.loads(self._read("seen.json.gz"))
        dump = in_visits(self._read("database.sql.gz"), lambda visit: with_ports(visit, websites))
        restore(dump, target, folder)
        for name, deploy in story.STORIES.items():
            deploy(websites[name], story.CHECKS)
        clock.time = datetime(2026, 3, 2, 20, tzinfo=UTC)
        self.config = folder / "sitemon.toml"
        database = target.reveal() if isinstance(target, Secret) else target.name
        self.config.write_text(story.config(websites, mailserver, websites["receiver"], database))
        self.app = Sitemon(self.config, clock=clock)

    def _read(self, name):
        packed = Path(self.story.__file__).with_name(name).read_bytes()
        return with_ports(gzip.decompress(packed).decode(), self.websites)

    def configure(self, old, new):
        self.app.close()
        self.config.write_text(self.config.read_text().replace(old, new))
        self.app = Sitemon(self.config, clock=self.clock)

    def check(self, site):
        self.clock.advance(minutes=10)
        return self.app.check(site).data

    def problems(self, site, **options):
        origin = self.websites[site].origin
        return {problem.url.removeprefix(origin): problem for problem in self.app.problems(site, **options)}

    def kill_after(self, statement):
        """Starts the upgrade in another process, which dies once it has run a statement with these words."""
        killed = subprocess.run([sys.executable, "-c", _KILLED, self.config, statement], timeout=120)
        assert killed.returncode == -signal.SIGKILL

    def new_mail(self):
        known = self.seen.get("waiting", {}).get("mail", [])
        return [m for m in self.mailserver.to("team@example.test") if id_of(m) not in known]


def id_of(mail, header="Message-ID"):
    return mail.message[header].strip("<>").partition("@")[0]


def restore(dump, target, folder):
    path = folder / "dump.db" if isinstance(target, Secret) else target
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA application_id = {int.from_bytes(b'SMON')}")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(dump)
    if not isinstance(target, Secret):
        return
    source, postgres, tables = engine_of(path), engine_of(target), sa.MetaData()
    tables.reflect(source, only=lambda name, _: name != migrating.VERSION_TABLE)
    with source.connect() as reading, postgres.begin() as writing:
        migrate_to(writing, reading.scalar(sa.text(f"SELECT version_num FROM {migrating.VERSION_TABLE}")))
        for table in tables.sorted_tables:
            if rows := reading.execute(sa.select(table)).mappings().all():
                writing.execute(sa.Table(table.name, sa.MetaData(), autoload_with=writing).insert(), rows)
        for name, last in reading.exec_driver_sql("SELECT name, seq FROM sqlite_sequence"):
            writing.exec_driver_sql(f"SELECT setval(pg_get_serial_sequence('{name}', 'id'), {last})")


def migrate_to(connection, revision):
    connection.info["rows copied"] = Counter()  # as sitemon's own PostgreSQL transactions have it
    config = Config(attributes={"connection": connection, "version_table": migrating.VERSION_TABLE})
    config.set_main_option("script_location", str(migrating.MIGRATIONS))
    command.upgrade(config, revision)


def engine_of(target):
    is_postgres = isinstance(target, Secret)
    address = target.reveal().replace(":", "+psycopg:", 1) if is_postgres else f"sqlite:///{target}"
    return sa.create_engine(address, poolclass=sa.NullPool)


def rows_of(engine):
    tables = sa.MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        return {name: set(connection.execute(sa.select(table))) for name, table in tables.tables.items()}


_KILLED = """
import os, signal, sys
from sqlalchemy import Engine, event
from sitemon import Sitemon

@event.listens_for(Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if sys.argv[2] in statement:
        os.kill(os.getpid(), signal.SIGKILL)

Sitemon(sys.argv[1]).status()
"""
