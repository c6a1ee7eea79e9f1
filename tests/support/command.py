"""Runs the real command in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager


class Sitemon:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}

    def configure(self, text):
        draft = self.folder / "draft.toml"
        draft.write_text(text)
        draft.replace(self.folder / "sitemon.toml")

    def watch(self, website, settings="", general="", tables=""):
        """Configure one site, `shop`, with no pauses."""
        site = f'[sites.shop]\nurl = "{website.origin}"\nconfirm_after = "0s"\nretries = 0\n{settings}'
        self.configure(f'timezone = "UTC"\n{general}\n{site}\n{tables}\n')

    def __call__(self, *args, input="", **options):
        done = subprocess.run(**self._how(args), input=input, capture_output=True, timeout=120, **options)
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


def eventually(condition, seconds=60):
    """Wait for something that another process does. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
