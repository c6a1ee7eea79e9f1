from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select

from sitemon.check.commits import begin_recheck, commit_clicks
from sitemon.config.secret import Secret
from sitemon.config.settings import Site
from sitemon.model.errors import StoreError, UsageError
from sitemon.model.message import Message
from sitemon.store import bulk, client_links, outbox, redirect_choices, schema, upkeep
from sitemon.store.copy import copy_history
from sitemon.store.database import open_database
from tests.support.watched import Watched, counts
from tests.support.website import page, paths


@pytest.fixture
def target(database_kind, tmp_path, request):
    """A database of the other kind."""
    if database_kind == "sqlite":
        return Secret(request.getfixturevalue("postgres_address"))
    return tmp_path / "copies" / "copy.db"


@pytest.fixture(autouse=True)
def _folder_for_copies(tmp_path):
    (tmp_path / "copies").mkdir()


@pytest.fixture
def history(watched, db, clock):
    """Rows in every table."""

    image = f"<image><loc>https://tea.test/{'long-' * 10}name.png</loc></image>"

    def deploy(listed, stamp):
        entries = [{"loc": path, "lastmod": stamp, "raw": image} for path in listed]
        watched.check(main=entries, extra=[*entries[-2:], "/café\\tab"])

    watched.configure(probe=30)
    deploy(paths("a", 40), "2026-01-01T10:00:00Z")
    watched.website.fallback = page("<title>Edited</title>")
    deploy(paths("a", 45, 25), "2026-01-02T11:00:00Z")
    commit_clicks(db, Site(**watched.settings), {watched.website.url("/a/page-30"): 5}, clock.now())
    begin_recheck(db, Site(**watched.settings), clock.now())  # fills the queue
    now = clock.now() + timedelta(microseconds=123)
    outbox.save_cursor(db, "weekly", outbox.Cursor(now, {1: 2}), Message("weekly", "id-1", now))
    redirect_choices.save(db, watched.stored, {watched.stored.page_ids[0] + 1: None}, now)
    client_links.create(db, "client", frozenset({"own shop.example"}), now)
    with db.write() as connection:
        audit = {"at": now, "with_visits": True, "audit": "{}", "cases": b"\x1f\x8b\x00"}
        connection.execute(schema.audits.insert().values(site_id=watched.stored.id, **audit))
    assert [name for name, rows in contents(db).items() if not rows] == []
    return watched


def contents(db):
    with db.read() as connection:
        return {table.name: set(connection.execute(select(table))) for table in schema.metadata.sorted_tables}


def test_a_copy_holds_every_row_and_checks_go_on_from_it(history, db, target, website, clock):
    assert copy_history(db, target)["checks"] == 2

    with closing(open_database(target)) as copy:
        assert contents(copy) == contents(db)
        moved = Watched(copy, website, clock)
        assert moved.entries_at(1) == history.entries_at(1)
        assert counts(moved.check()) == {}
        outbox.save_cursor(
            copy, "daily", outbox.Cursor(clock.now(), {}), Message("daily", "id-2", clock.now())
        )
        assert [message.channel for message in outbox.waiting(copy)] == ["weekly", "daily"]


def test_a_copy_does_not_give_a_forgotten_sites_number_to_a_new_one(history, db, target, website, clock):
    forgotten = Watched(db, website, clock, "forgotten")
    forgotten.check()
    upkeep.forget(db, forgotten.stored)
    copy_history(db, target)

    with closing(open_database(target)) as copy:
        new = Watched(copy, website, clock, "new")
        new.check()
        assert new.stored.id == 3


def test_a_check_during_the_copy_is_not_half_in_it(history, db, target, monkeypatch):
    before, insert = contents(db), bulk.insert

    def insert_then_check(*args):
        monkeypatch.undo()
        insert(*args)
        history.check(main=paths("b", 30))

    monkeypatch.setattr(bulk, "insert", insert_then_check)
    copy_history(db, target)

    with closing(open_database(target)) as copy:
        assert contents(copy) == before != contents(db)


def test_a_target_with_data_is_refused(history, db, target, website, clock):
    with closing(open_database(target)) as other:
        Watched(other, website, clock, "other").check()
        before = contents(other)
        with pytest.raises(UsageError, match="holds data"):
            copy_history(db, target)
        assert contents(other) == before


def test_a_copy_that_differs_is_not_kept(history, db, target, tmp_path, monkeypatch):
    insert = bulk.insert

    def insert_wrongly(connection, table, columns, rows):
        insert(
            connection, table, columns, ((*row[:-1], 999) if table is schema.tallies else row for row in rows)
        )

    monkeypatch.setattr(bulk, "insert", insert_wrongly)
    with pytest.raises(StoreError, match="tallies differs"):
        copy_history(db, target)
    assert not list((tmp_path / "copies").iterdir())

    monkeypatch.undo()
    assert copy_history(db, target)["sites"] == 1


def test_the_commands_move_a_history_to_postgres_and_back(
    sitemon, website, postgres_server, postgres_address
):
    sitemon.watch(website)
    for count in 5, 7:
        website.deploy(main=paths("a", count))
        sitemon("check")
    expected = sitemon.json("diff", "shop")

    copied = sitemon("db", "copy", postgres_address)
    refused = sitemon("db", "copy", postgres_address)
    assert (copied.returncode, refused.returncode) == (0, 2)
    assert "1 site, 2 checks, 7 pages" in copied.stderr
    assert postgres_server.password not in copied.stderr + refused.stderr

    sitemon.watch(website, general=f'database = "{postgres_address}"')
    assert sitemon.json("diff", "shop") == expected
    assert "copies is a folder" in sitemon("db", "copy", "copies").stderr
    assert sitemon("db", "backup", "no-folder/backup.db").returncode == 3
    assert sitemon("db", "backup", "backup.db").returncode == 0

    sitemon.watch(website, general='database = "backup.db"')
    assert sitemon.json("diff", "shop") == expected
