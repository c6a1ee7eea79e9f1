"""The command in a process that is forked from a prepared one, because starting takes most of its time."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import chdir, suppress
from multiprocessing import forkserver
from multiprocessing.connection import wait
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded", __name__])
# An exit status can be read only once, and starting a process reads those of all others.
_one_at_a_time = threading.Lock()


def prepare():
    """Call it before a test changes the environment, which the prepared process would inherit."""
    with chdir(Path(__file__).parents[2]):  # it finds the package `tests` in its working directory
        forkserver.ensure_running()


class Fork:
    """With the methods of `subprocess.Popen`. `streams` are the paths of its stdin, stdout and stderr."""

    def __init__(self, args, folder, streams):
        self.args, self.returncode = [*map(str, args)], None
        self._process = _FORKS.Process(target=_run, args=(self.args, folder, dict(os.environ), streams))
        with _one_at_a_time:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _one_at_a_time:
            self.returncode = self._process.exitcode
        return self.returncode

    def wait(self, timeout=None):
        wait([self._process.sentinel], timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):  # it has ended, and its status is on the way
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(args, folder, environment, streams):
    from sitemon.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR | os.O_APPEND), number)
    sys.stdin, sys.argv = os.fdopen(0), ["sitemon", *args]
    main()
