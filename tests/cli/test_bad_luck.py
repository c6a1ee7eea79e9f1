"""Kills, full disks, locks and other processes: nothing is lost and nothing is told twice."""

import ctypes
import gzip
import json
import os
import resource
import shutil
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from sitemon.model.errors import StoreError
from sitemon.store import connection, migrating
from sitemon.store.database import open_database
from tests.support.command import eventually
from tests.support.watched import Watched, alerts, counts
from tests.support.website import Answer, paths

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process limits")


@pytest.fixture
def hook(new_website, sitemon, website):
    receiver = new_website()
    sitemon.watch(website, "probe = 0", tables=f'[channels.hook]\nwebhook = "{receiver.url("/in")}"')
    return receiver


def told(hook):
    """The totals of the distinct messages that arrived."""
    messages = {hit.headers["Sitemon-Message-Id"]: json.loads(hit.body) for hit in hook.hits}
    return {
        kind: sum(message["counts"][kind] for message in messages.values()) for kind in ("added", "removed")
    }


def is_whole(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_kill_at_any_moment_of_a_check_loses_and_repeats_nothing(sitemon, website, hook, tmp_path):
    website.deploy(a=paths("a", 8_000))
    sitemon("check")
    for step in range(1, 9):
        website.deploy(a=paths("a", 8_000 + 300 * step, start=500 * step))
        website.hits.clear()
        with sitemon.running("check"):
            eventually(lambda: website.hits)
            time.sleep(0.006 * step**2)
    sitemon("check")
    assert told(hook) == {"added": 2_400, "removed": 4_000}
    assert is_whole(tmp_path / "sitemon.db")


def test_a_kill_inside_the_commit_leaves_the_check_before(sitemon, website, hook, tmp_path):
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", *paths("a", 45_000)])
    log = tmp_path / "sitemon.db-wal"
    with sitemon.running("check") as check:
        eventually(lambda: check.poll() is not None or (log.exists() and log.stat().st_size > 1_000_000))
    sitemon("check")
    assert told(hook) == {"added": 45_000, "removed": 0}


def test_a_kill_during_a_delivery_leaves_the_message_for_the_next_run(sitemon, website, hook):
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", "/new"])
    release = threading.Event()
    hook["/in"] = lambda request: release.wait(60) and None
    with sitemon.running("check"):
        eventually(lambda: hook.hits)
    release.set()
    hook["/in"] = "ok"
    assert sitemon("notify").returncode == 0
    assert (len(hook.hits), told(hook)) == (2, {"added": 1, "removed": 0})


def test_checks_run_serve_and_backups_on_one_database_tell_each_change_once(sitemon, website, hook, tmp_path):
    website.deploy(a=paths("a", 500))
    with (
        sitemon.running("run") as run,
        sitemon.running("serve", "--port", "0") as serve,
        ThreadPoolExecutor() as pool,
    ):
        eventually(lambda: "baseline" in run.log())
        for step in (1, 2):
            website["/a.xml"] = website.urlset(paths("a", 500 + step, start=step))
            commands = [["check"]] * 3 + [["db", "backup", f"copy-{step}.db"]]
            assert [done.returncode for done in pool.map(lambda c: sitemon(*c), commands)] == [0] * 4
            assert is_whole(tmp_path / f"copy-{step}.db")
        assert (run.poll(), serve.poll()) == (None, None)
    assert (len(hook.hits), told(hook)) == (2, {"added": 2, "removed": 2})


def limited(resource_name, limit):
    return lambda: resource.setrlimit(resource_name, (limit, limit))


@pytest.mark.parametrize("room", [100_000, 2_500_000], ids=["for temporary files", "for the database"])
def test_a_full_disk_is_named_and_the_change_is_told_once_there_is_room(sitemon, website, hook, room):
    website.deploy(a=["/"])
    sitemon("check")
    website.deploy(a=["/", *paths("a", 15_000)])
    done = sitemon("check", preexec_fn=limited(resource.RLIMIT_FSIZE, room))
    assert done.returncode == 3
    assert "space" in done.stderr or "full" in done.stderr
    assert (sitemon("check").returncode, told(hook)) == (0, {"added": 15_000, "removed": 0})


def bound_by_permissions():
    if os.geteuid() == 0:
        drop_capability, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0) == 0


@linux_only
@pytest.mark.parametrize("exists", [False, True])
def test_a_read_only_folder_is_named(sitemon, website, tmp_path, exists):
    sitemon.watch(website, general='database = "data/sitemon.db"')
    website.deploy(a=["/"])
    (tmp_path / "data").mkdir()
    if exists:
        sitemon("check")
    (tmp_path / "data").chmod(0o555)
    done = sitemon("check", preexec_fn=bound_by_permissions)
    (tmp_path / "data").chmod(0o755)
    assert (done.returncode, "writable" in done.stderr) == (3, True)
    assert sitemon.json("check")[0]["check"] == 1 + exists


def test_a_locked_database_is_named_and_works_again_afterwards(tmp_path, website, clock, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_WAIT_SECONDS", 0.05)
    with closing(open_database(tmp_path / "sitemon.db")) as db:
        watched = Watched(db, website, clock)
        watched.check(a=["/"])
        with closing(sqlite3.connect(db.path)) as other, pytest.raises(StoreError, match="locked by another"):
            other.execute("BEGIN EXCLUSIVE")
            watched.check(a=["/", "/new"])
        assert counts(watched.check()) == {"added": 1}


@linux_only
def test_run_goes_on_once_the_disk_has_room_again(sitemon, website, hook):
    sitemon.watch(website, 'schedule = "1s"', tables=f'[channels.hook]\nwebhook = "{hook.url("/in")}"')
    website.deploy(a=["/"])
    with sitemon.running("run") as run:
        eventually(lambda: "baseline" in run.log())
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        website["/a.xml"] = website.urlset(["/", "/new"])
        eventually(lambda: "may be full" in run.log())
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        eventually(lambda: hook.hits)
    assert told(hook) == {"added": 1, "removed": 0}


def damage(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


def another_programs(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE sites (id)")


def of_a_newer_release(path):
    with closing(sqlite3.connect(path)) as other:
        other.executescript("UPDATE sitemon_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (damage, "damaged"),
        (another_programs, "not a sitemon database"),
        (lambda path: path.write_text("notes\n" * 50), "not a sitemon database"),
        (of_a_newer_release, "newer"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_and_left_untouched(sitemon, watched, website, spoil, cause):
    sitemon.watch(website)
    watched.check(a=["/"])
    watched.db.close()
    spoil(path := watched.db.path)
    before = path.read_bytes()
    done = sitemon("check")
    assert (done.returncode, cause in done.stderr, str(path) in done.stderr) == (3, True, True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("then", ["pass", "op.execute('nonsense')"])
def test_a_migration_is_backed_up_first_and_is_all_or_nothing(watched, tmp_path, monkeypatch, then):
    watched.check(a=["/"])
    watched.db.close()
    old, scripts = migrating.REVISION, shutil.copytree(migrating.MIGRATIONS, tmp_path / "migrations")
    (scripts / "versions" / "9000_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', '{old}'\n"
        f"def upgrade():\n    op.execute('CREATE TABLE later (id)')\n    {then}\n"
    )
    monkeypatch.setattr(migrating, "MIGRATIONS", scripts)
    monkeypatch.setattr(migrating, "REVISION", "9000")
    try:
        open_database(watched.db.path).close()
    except StoreError:
        assert then != "pass"
    with closing(sqlite3.connect(watched.db.path)) as connection:
        assert bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'later'").fetchall()) == (
            then == "pass"
        )
    assert is_whole(backup := tmp_path / f"sitemon.db.format-{old}.backup")
    assert backup.stat().st_size > 0


def test_a_clock_that_jumps_back_gives_up_no_file_and_stops_no_reminder(watched, website):
    website.sends_etags = True
    watched.check(a=["/"], b=paths("b", 5))
    website["/b.xml"] = Answer(status=404)
    watched.check(), watched.check()
    result = watched.check(after=-timedelta(days=400))
    assert (result.check, counts(result), alerts(result)) == (
        4,
        {"unknown": 5, "failed": 1},
        {"unreadable": "open"},
    )
    assert website.hits_on("/a.xml")[-1].headers["If-None-Match"] is None
    assert watched.check(after=timedelta(days=1)).alerts[0].reminder


def endless(start, piece):
    def route(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + start)
        while True:
            request.wfile.write(piece)
            time.sleep(0.05 if len(piece) == 1 else 0)

    return route


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
HOSTILE = {
    "200 MB": lambda site: gzip.compress(gzip.compress(b" " * 10_000_000, 1) * 100),
    "200 MB ": lambda site: endless(b"<urlset>", b" " * 1_000_000),
    "entit": lambda site: (
        f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{LAUGHS}]><urlset><url><loc>&e11;</loc></url></urlset>'
    ),
    "timeout": lambda site: endless(b"<urlset>", b" "),
    "redirect": lambda site: lambda request: Answer(status=302, headers={"Location": request.path + "x"}),
    "100,000 files": lambda site: site.index(f"/{n}.xml" for n in range(100_001)),
    "usable": lambda site: site.urlset(["/" + "x" * 1_000_000]),
}


@linux_only
@pytest.mark.parametrize("named", HOSTILE)
def test_input_past_a_limit_fails_its_file_by_name_in_little_memory(sitemon, website, named):
    sitemon.watch(website, f'timeout = "{1 if named == "timeout" else 60}s"\nprotect = []')
    website.deploy(a=["/"], b=["/b"])
    website["/robots.txt"] += "\nDisallow: /filler" * 500_000
    sitemon("check")
    website["/b.xml"] = website.fallback = HOSTILE[named](website)
    sitemon.env["MALLOC_ARENA_MAX"] = "1"  # or each thread reserves 64 MB that it never uses
    done = sitemon("check", "--format", "json", preexec_fn=limited(resource.RLIMIT_DATA, 300_000_000))
    (result,) = json.loads(done.stdout)
    assert (done.returncode, result["pages"], result["unknown"]) == (3, 2, 1)
    assert named.strip() in " ".join(file["error"] or "" for file in result["files"])
