"""A check commits whole, once, and against the state that it read."""

from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, select, text

from sitemon.check.monitor import unstored_changes
from sitemon.config.settings import Site
from sitemon.core.progress import no_progress
from sitemon.model.errors import StoreError
from sitemon.store import migrating, outbox, schema
from sitemon.store.connection import SqliteDatabase
from sitemon.store.database import open_database
from tests.support.watched import alerts, counts
from tests.support.website import paths


def rows(db):
    with db.read() as connection:
        count = select(func.count())
        return {
            table.name: connection.scalar(count.select_from(table)) for table in schema.metadata.sorted_tables
        }


def meanwhile(website, path, action):
    """Do something in the middle of the next check."""
    body = website[path]

    def route(request):
        website[path] = body
        action()
        return body

    website[path] = route


def test_the_migrations_build_the_schema_that_the_code_uses(db):
    assert ScriptDirectory(migrating.MIGRATIONS).get_current_head() == migrating.REVISION
    with db.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": migrating.VERSION_TABLE})
        differences = compare_metadata(context, schema.metadata)
    assert [difference for difference in differences if "procrastinate" not in str(difference)] == []


def test_a_new_sqlite_database_is_what_the_migrations_would_make(tmp_path):
    def described(db):
        with closing(db), db.read() as connection:

            def rows(query):
                return connection.exec_driver_sql(query).all()

            return {
                table: (
                    {column[1:] for column in rows(f"PRAGMA table_info({table})")},
                    {
                        (
                            index.name,
                            index.unique,
                            *(part.name for part in rows(f"PRAGMA index_info({index.name})")),
                        )
                        for index in rows(f"PRAGMA index_list({table})")
                    },
                    "AUTOINCREMENT" in sql,
                    rows(f"SELECT * FROM {table}"),
                )
                for table, sql in rows("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
            }

    (tmp_path / "migrated.db").touch()
    migrated = SqliteDatabase(tmp_path / "migrated.db")
    migrating._migrate(migrated)
    assert described(open_database(tmp_path / "new.db")) == described(migrated)


def test_a_database_of_a_newer_release_is_refused(db, database_target):
    with db.write() as connection:
        connection.execute(text(f"UPDATE {migrating.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer"), closing(open_database(database_target)):
        pass


def test_a_quiet_check_adds_one_row_and_a_restamp_none_for_each_page(watched):
    def built(day):
        return [{"loc": path, "lastmod": f"2026-01-0{day}T10:00:00Z"} for path in paths("p", 200)]

    watched.check(a=built(1))
    before = rows(watched.db)
    watched.check()
    assert rows(watched.db) == before | {"checks": 2}
    watched.check(a=built(2))
    assert rows(watched.db) == before | {"checks": 3, "restamps": 1}


def test_if_the_message_cannot_be_stored_nothing_is(watched, monkeypatch):
    def fail(*args):
        raise StoreError("no room")

    watched.check(a=["/", "/old"])
    before = rows(watched.db)
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(outbox, "enqueue", fail)
        watched.check(a=["/", "/new"])
    assert rows(watched.db) == before
    assert counts(watched.check()) == {"added": 1, "removed": 1}


def test_a_check_that_is_overtaken_starts_again_and_repeats_nothing(watched, website):
    watched.check(old=["/", "/old"])
    website.deploy(new=["/", "/new"])
    faster = []
    meanwhile(website, "/new.xml", lambda: faster.append(watched.check()))
    slower = watched.check()
    assert (faster[0].check, counts(faster[0])) == (2, {"added": 1, "removed": 1})
    assert (slower.check, counts(slower)) == (3, {})


def test_a_read_that_is_overtaken_by_a_check_finds_nothing_left_to_store(watched, website):
    watched.check(old=["/", "/old"])
    website.deploy(new=["/", "/new"])
    meanwhile(website, "/new.xml", watched.check)
    found = unstored_changes(watched.db, Site(**watched.settings), watched.clock, no_progress)
    assert not (found.missing or found.new)


def test_an_ack_in_the_middle_of_a_check_is_not_undone(watched, website):
    watched.check(a=paths("a", 20))
    watched.check(a=paths("a", 5))
    meanwhile(website, "/a.xml", watched.ack)
    assert alerts(watched.check()) == {}
