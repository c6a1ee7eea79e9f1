"""What only a database server brings: restarts, lost locks, stalled clients, limits and a password."""

import random
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from sitemon.config.secret import Secret
from sitemon.model.errors import StoreError, UsageError
from sitemon.store import bulk, jobs
from sitemon.store.database import open_database
from tests.support.command import eventually
from tests.support.postgres import sql
from tests.support.watched import Watched, counts
from tests.support.website import Answer, page, paths, redirect

pytest.importorskip("psycopg")
from sitemon.store import postgres
from sitemon.store.postgres import CONNECTIONS, end_stalled_transactions


@pytest.fixture
def connect(postgres_address):
    """Each call stands for another process."""
    opened = []

    def connect():
        opened.append(open_database(Secret(postgres_address)))
        return opened[-1]

    yield connect
    for db in opened:
        db.close()


def noise(length):
    """PostgreSQL compresses an index entry, so a long text of one letter would prove nothing."""
    return random.Random(length).randbytes(length // 2).hex()


def is_free(db, lock):
    with db.exclusive(lock, wait=False) as held:
        return held


def test_long_urls_sections_hosts_rewrites_and_titles_are_stored(watched, website):
    old, new, host = noise(1800), noise(1802), ".".join(textwrap.wrap(noise(4000), 50))
    website.fallback = lambda handler: page(
        f"<title>{noise(9000)}</title>", 404 if old in handler.path else 200
    )
    kept = [*paths("a", 20), f"/{noise(1900)}/page", f"/a/{noise(30_000)}"]
    watched.check(main=[*kept, f"http://{host}.example/page", *paths(old, 4)])
    watched.configure(probe=20)

    kept.append(f"http://{host}.example/page")
    result = watched.check(main=[*kept, *paths(new, 4), "/titled"])

    assert counts(result) == {"added": 1, "moved": 4}
    assert set(watched.entries_at(2)) == {*kept, *paths(new, 4), "/titled"}
    assert set(watched.entries_at(1)) == {*kept, *paths(old, 4)}


def test_nul_from_a_server_fails_no_check(watched, website):
    watched.configure(probe=10)
    watched.check(main=paths("a", 20))
    website["/titled"] = page("<title>a\0b&#0;</title>")
    website["/canonical"] = page('<link rel="canonical" href="/x\0y">')
    website["/a/page-0"] = redirect("/to\0where")
    website["/list.txt"] = f"{website.origin}/from-text\n{website.origin}/nul\0here\n{website.origin}/more\n"
    website["/broken.xml"] = Answer("\0\0<x", headers={"ETag": '"a\0b"'})
    website["/a/page-1"] = lambda handler: handler.wfile.write(b"HTTP/1.1 5\0 x\0\r\n\r\n") and None
    website["/linking"] = Answer("x", headers={"Link": '</h\0eader>; rel="canonical"'})
    main = [*paths("a", 20, 2), "/titled", "/canonical", "/linking"]
    website.deploy(main=main, dated=[{"loc": "/dated", "lastmod": "20\x0026"}])
    website.robots("/index.xml", "/list.txt", "/broken.xml", "/nul\0.xml", rules="Disallow: /x\0")

    result = watched.check()

    assert {"/titled", "/canonical", "/linking"} <= watched.paths(result, "added")
    assert website.hits_on("/titled")
    assert website.url("/broken.xml") in [file.url for file in result.failed_files]
    assert watched.check().check == 3


def test_processes_that_start_together_create_the_tables_once(sitemon, postgres_address):
    sitemon.configure(f'database = "{postgres_address}"')
    with ThreadPoolExecutor(3) as pool:
        assert [done.returncode for done in pool.map(sitemon, ["status"] * 3)] == [0, 0, 0]
    assert len(sql(postgres_address, "SELECT * FROM sitemon_version")) == 1


def test_a_foreign_database_is_left_untouched(connect, postgres_address):
    sql(postgres_address, "CREATE TABLE orders (id int)")
    with pytest.raises(StoreError, match="not a sitemon database"):
        connect()
    assert sql(postgres_address, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [
        ("orders",)
    ]


def test_an_encoding_that_cannot_hold_every_url_is_refused(postgres_server):
    address = postgres_server.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(StoreError, match="LATIN1"):
        open_database(Secret(address))


@pytest.mark.parametrize(
    "password", ["hunter2", "hun@ter2", "hun/ter2", "12/hunter2", "hun%zzter2", "hun ter2"]
)
def test_no_error_shows_the_password(postgres_server, password):
    address = postgres_server.address("postgres").replace(postgres_server.password, password)
    with pytest.raises((StoreError, UsageError)) as caught:
        open_database(Secret(address))
    shown = f"{caught.value} {caught.value.__cause__}"
    assert "hun" not in shown
    assert "ter2" not in shown


def test_many_threads_share_a_few_connections_and_may_nest_them(connect):
    db = connect()

    def connections_in_use(number):
        with db.exclusive(f"lock {number}", wait=True), db.read() as outer, db.read():
            outer.execute(text("SELECT pg_sleep(0.02)"))
            return db.engine.pool.checkedout()

    with ThreadPoolExecutor(60) as pool:
        assert max(pool.map(connections_in_use, range(60))) < 3 * CONNECTIONS


def test_the_planner_learns_of_a_large_new_site_at_once(connect, postgres_address, website, clock):
    db = connect()
    sql(postgres_address, "ALTER TABLE pages SET (autovacuum_enabled = false)")
    Watched(db, website, clock).check(main=paths("a", 20_000))
    assert sql(postgres_address, "SELECT reltuples FROM pg_class WHERE relname = 'pages'") == [(20_000,)]


def test_a_lock_excludes_other_threads_and_other_processes(connect):
    one, other = connect(), connect()
    with one.exclusive("mail", wait=True):
        assert (is_free(one, "mail"), is_free(other, "mail"), is_free(other, "chat")) == (False, False, True)
        assert one.still_holds("mail")
    assert is_free(other, "mail")


def test_after_a_restart_a_holder_keeps_others_out_but_knows_of_the_gap(
    connect, postgres_server, postgres_address, monkeypatch
):
    holder = connect()
    with holder.exclusive("mail", wait=True):
        postgres_server.stop()
        assert not holder.still_holds("mail")
        postgres_server.start()
        monkeypatch.setattr(postgres, "HEAD_START_SECONDS", 600)
        assert not is_free(connect(), "chat")

        eventually(lambda: sql(postgres_address, "SELECT true FROM pg_locks WHERE locktype = 'advisory'"))
        monkeypatch.setattr(postgres, "HEAD_START_SECONDS", 0)
        later = connect()
        assert (is_free(later, "mail"), is_free(later, "chat")) == (False, True)
        assert not holder.still_holds("mail")
    assert is_free(later, "mail")


def test_a_lock_outlasts_the_silence_only_while_its_holder_runs(connect, postgres_address):
    program = """
import time
from sitemon.config.secret import Secret
from sitemon.store import postgres, database
postgres.SILENCE_SECONDS = 5
db = database.open_database(Secret(input()))
with db.exclusive("mail", wait=True):
    time.sleep(6)
    print(db.still_holds("mail"), flush=True)
    input()
    print(db.still_holds("mail"), flush=True)
"""
    db, pipes = connect(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as holder:
        try:
            print(postgres_address, file=holder.stdin, flush=True)
            assert holder.stdout.readline() == "True\n"
            holder.send_signal(signal.SIGSTOP)
            eventually(lambda: is_free(db, "mail"))
            holder.send_signal(signal.SIGCONT)
            assert (holder.communicate("\n")[0], holder.returncode) == ("False\n", 0)
        finally:
            holder.kill()


@pytest.mark.parametrize("within_copy", [False, True])
def test_a_stalled_commit_is_undone_once_another_waits_for_it(connect, watched_here, within_copy):
    stalled, db, has_stalled, wake = connect(), watched_here.db, threading.Event(), threading.Event()

    def stall():
        has_stalled.set()
        wake.wait(60)

    def commit_slowly():
        with stalled.write() as connection:
            connection.execute(text("UPDATE sites SET revision = revision + 100"))
            if within_copy:
                with bulk.driver_of(connection).cursor().copy("COPY tallies FROM STDIN"):
                    stall()
            else:
                stall()

    with ThreadPoolExecutor(2) as pool:
        try:
            slow = pool.submit(commit_slowly)
            has_stalled.wait(60)
            assert end_stalled_transactions(db, silence=0) == 0
            check = pool.submit(watched_here.check)
            eventually(lambda: end_stalled_transactions(db, silence=0))
            assert check.result().check == 2
        finally:
            wake.set()
        assert isinstance(slow.exception(), StoreError)
    assert watched_here.stored.revision == 2


@pytest.fixture
def watched_here(connect, website, clock):
    watched = Watched(connect(), website, clock)
    watched.check(main=paths("a", 5))
    return watched


def test_the_queue_gets_only_the_migrations_that_it_lacks(connect, postgres_address):
    db, schema = connect(), "CREATE TABLE procrastinate_jobs (lock text)"
    first = {"01": "this is part of the schema"}
    later = first | {"02": "ALTER TABLE procrastinate_jobs ADD note text DEFAULT '100%'"}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: jobs.install(db, schema, first), range(4)))
        list(pool.map(lambda _: jobs.install(db, schema, later), range(4)))

    assert sql(postgres_address, "SELECT note FROM procrastinate_jobs") == []
    with pytest.raises(StoreError, match="newer Procrastinate"):
        jobs.install(db, schema, first)


def test_sqlite_loads_neither_driver_nor_queue(sitemon, website):
    website.deploy(main=paths("a", 3))
    sitemon.watch(website)
    sitemon.env["PYTHONPROFILEIMPORTTIME"] = "1"
    with sitemon.running("run") as run:
        eventually(lambda: "INFO shop" in run.log())
    imported = {
        line.rpartition("|")[2].strip() for line in (run.log() + sitemon("status").stderr).splitlines()
    }
    assert "sqlalchemy" in imported
    assert not {"psycopg", "procrastinate"} & imported
