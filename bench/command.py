"""Whole commands, timed from start to exit."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SITEMON = str(Path(sys.executable).with_name("sitemon"))

# A child starts out with its parent's peak memory, so a fresh, small process does the measuring.
_STOPWATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([status, time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime]))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    processor_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(command: list[str], folder: Path, allowed: tuple[int, ...] = (0,)) -> Cost:
    done = subprocess.run(
        [sys.executable, "-c", _STOPWATCH, *command],
        cwd=folder,
        env=environment(),
        capture_output=True,
        text=True,
    )
    status, seconds, peak, processor_seconds = json.loads(done.stdout)
    if status not in allowed or "Traceback" in done.stderr:
        raise SystemExit(f"{command} ended with {status}:\n{done.stderr}")
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), processor_seconds)


def environment() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    own.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed sitemon is compiled, as the peer is
    return own | {"SITEMON_CONFIG": "sitemon.toml"}


class Monitor:
    """sitemon with one site, in a folder of its own. It makes no visits unless `settings` say so."""

    def __init__(self, folder: Path, url: str, settings: str = "probe = 0") -> None:
        self.folder = folder
        folder.mkdir(parents=True)
        (folder / "sitemon.toml").write_text(
            f'[sites.large]\nurl = "{url}"\n{settings}\nconfirm_after = "0s"\n'
        )

    def run(self, *args: str) -> Cost:
        return timed([SITEMON, *args], self.folder, allowed=(0, 1))

    def check(self, pages: int, **counts: int) -> Cost:
        """A time counts only if the check found just what was changed."""
        cost = self.run("check")
        self.run("history", "large", "--output", "checks.json")
        last = json.loads((self.folder / "checks.json").read_text())[-1]
        found = (last["complete"], last["pages"], {kind: n for kind, n in last["counts"].items() if n})
        if found != (True, pages, counts):
            raise SystemExit(f"expected {pages} pages and {counts}, but the check found {found}")
        return cost

    def database_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob("sitemon.db*") if path.is_file())
