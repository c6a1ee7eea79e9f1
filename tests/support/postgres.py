"""A PostgreSQL server of our own, in a temporary folder and on a free loopback port."""

import itertools
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support.ports import reserved_port


def find_programs():
    """The folder that holds initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(versions, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


class PostgresServer:
    def __init__(self, durable=False):
        """Without `durable` nothing is synced to disk, which only a crash of the machine would show."""
        self.password = secrets.token_hex(12)
        self._programs = find_programs()
        self._numbers = itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="sitemon-postgres-"))
        self._data = self.folder / "data"
        self._user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            user = pwd.getpwnam("postgres")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self._user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self._held = ExitStack()
        self.port = self._held.enter_context(reserved_port())  # also while a test has stopped the server
        try:
            self._create(durable)
            self.start()
        except BaseException:
            self.close()
            raise

    def _create(self, durable):
        password = self.folder / "password"
        password.write_text(self.password)
        password.chmod(0o644)  # the folder keeps others out
        options = ["--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256"]
        self._run("initdb", *options, "--username=sitemon", f"--pwfile={password}")
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            settings.write("unix_socket_directories = ''\n")
            if not durable:
                settings.write("fsync = off\nfull_page_writes = off\n")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")
        self._started = time.monotonic()

    def wait_for_uptime(self, seconds):
        time.sleep(max(0, self._started + seconds - time.monotonic()))

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def close(self):
        if (self._data / "postmaster.pid").exists():
            self.stop("immediate")
        self._held.close()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self._data / "postmaster.pid").read_text().split()[0])

    def address(self, database):
        return f"postgresql://sitemon:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """Returns its URL."""
        name = f"test_{next(self._numbers)}"
        sql(self.address("postgres"), f"CREATE DATABASE {name} {options}")
        return self.address(name)

    def drop_database(self, address):
        sql(self.address("postgres"), f"DROP DATABASE {address.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *args):
        command = [self._programs / program, "--pgdata", self._data, *args]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stdout + done.stderr


def sql(address, statement, *values):
    """Run one statement on a connection of its own, and return its rows."""
    import psycopg

    with psycopg.connect(address, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []
