"""Many sites, and many checks."""

import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.command import SITEMON, Monitor, environment
from bench.large import Rows
from bench.site import LargeSite, served
from sitemon.check.monitor import check_site
from sitemon.config.load import load_config
from sitemon.core.clock import Clock
from sitemon.store.database import open_database


def small_sites(workdir: Path) -> Rows:
    with served(workdir / "site") as origin:
        LargeSite(workdir / "site", origin, pages=200, per_file=100)
        for sites in (250, 1_000):
            folder = workdir / str(sites)
            folder.mkdir()
            tables = (f'[sites.s{number}]\nurl = "{origin}"\ncrawl = "never"\n' for number in range(sites))
            (folder / "sitemon.toml").write_text("".join(tables))
            yield f"{sites:,} sites of 200 pages under `run`, first round", _first_round(folder, sites)


def _first_round(folder: Path, sites: int) -> str:
    start = time.perf_counter()
    with subprocess.Popen(
        [SITEMON, "run"], cwd=folder, env=environment(), stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr is not None
        checked = 0
        while checked < sites:
            line = run.stderr.readline()
            if " INFO " not in line:
                run.kill()
                raise SystemExit(f"sitemon run said: {line}")
            checked += "(200 pages): baseline" in line
        seconds = time.perf_counter() - start
        peak = Path(f"/proc/{run.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        run.terminate()
    return f"{seconds:.1f} s, {int(peak) * 1024 / 1e6:.0f} MB"


class _Day(Clock):
    def __init__(self, day: int) -> None:
        self.time = datetime(2026, 1, 1, 8, tzinfo=UTC) + timedelta(days=day)

    def now(self) -> datetime:
        return self.time


def a_year(workdir: Path) -> Rows:
    """Each day 20 pages go and 20 come; each week a build stamps every page."""
    with served(workdir / "site") as origin:
        site, monitor = (
            LargeSite(workdir / "site", origin, 60_000, 5_000),
            Monitor(workdir / "monitor", origin),
        )
        config = load_config(monitor.folder / "sitemon.toml")
        for day in range(365):
            listed, built_at = range(20 * day, 50_000 + 20 * day), int(_Day(day - day % 7).now().timestamp())
            ends = {listed[0] // 5_000, (listed[0] - 20) // 5_000, listed[-1] // 5_000} - {-1}
            site.write(ends if day % 7 else None, listed.__contains__, built_at)
            with closing(open_database(config.database)) as db:
                check_site(db, config.site("large"), _Day(day), lambda result: [])
            if day == 0:
                first_size = monitor.database_bytes()
    sizes = (
        f"{first_size / 1e6:.0f} MB after the first check, {monitor.database_bytes() / 1e6:.0f} MB after 365"
    )
    yield "a year of daily checks of 50,000 pages: database", sizes
    yield (
        "a year of daily checks: `diff` from first to last",
        str(monitor.run("diff", "large", "--from", "1")),
    )
