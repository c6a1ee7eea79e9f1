"""Runs the real command in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.forks import Fork

_LONGEST_SECONDS = 120


class Sitemon:
    def __init__(self, folder, forks=False):
        """With `forks`, a command that keeps running is forked too. It then shares memory with the others."""
        self.folder, self._forks = folder, forks
        self.env = {}

    def configure(self, text):
        draft = self.folder / "draft.toml"
        draft.write_text(text)
        draft.replace(self.folder / "sitemon.toml")

    def watch(self, website, settings="", general="", tables="", crawls=False):
        """Configure one site, `shop`, with no pauses. A scheduled crawl would race with most tests."""
        defaults = "" if crawls else '[defaults]\ncrawl = "never"'
        site = f'[sites.shop]\nurl = "{website.origin}"\nconfirm_after = "0s"\nretries = 0\n{settings}'
        self.configure(f'timezone = "UTC"\n{general}\n{defaults}\n{site}\n{tables}\n')

    def __call__(self, *args, input="", **options):
        if self.env or options:  # Python reads some of these only when it starts
            options |= {"input": input, "capture_output": True, "timeout": _LONGEST_SECONDS}
            done = subprocess.run(**self._how(args), **options)
        else:
            done = _forked(args, self.folder, input)
        assert "Traceback (most recent" not in done.stderr, done.stderr
        return done

    def json(self, *args):
        done = self(*args, "--format", "json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    @contextmanager
    def running(self, *args):
        """The process gets a `log()` that returns what it has written so far."""
        path = self.folder / f"log-{time.monotonic_ns()}.txt"
        with path.open("w") as log:
            if self._forks and not self.env:
                process = Fork(args, self.folder, [os.devnull, path, path])
            else:
                process = subprocess.Popen(**self._how(args), stdout=log, stderr=log)
        process.log = path.read_text
        try:
            yield process
        finally:
            process.kill()
            process.wait()

    def _how(self, args):
        command = [sys.executable, "-m", "sitemon", *map(str, args)]
        return {"args": command, "cwd": self.folder, "env": os.environ | self.env, "text": True}


def _forked(args, folder, input):
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (input, "", ""), strict=True):
            stream.write_text(text)
        process = Fork(args, folder, streams)
        try:
            process.wait(_LONGEST_SECONDS)
        finally:
            process.kill()
        output = streams[1].read_text(), streams[2].read_text()
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def eventually(condition, seconds=60):
    """Wait for something that another process does. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
