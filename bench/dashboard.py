"""The dashboard's pages over a long history of a large site, idle and while it checks that site."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import requests

from bench.command import SITEMON, Monitor, environment
from bench.site import PAGES_PER_FILE, LargeSite, lastmod, served
from sitemon.check.monitor import check_site
from sitemon.config.load import load_config
from sitemon.core.clock import Clock
from sitemon.model.change import Kind
from sitemon.store.database import open_database

_SITE = "/sites/large"
_BUILD_TIME = 1_790_000_000
_IDLE_ROUNDS = 5
_NEWS_PAGES = 20


class _Hourly(Clock):
    def __init__(self, checks: int) -> None:
        self.hours_ago = checks

    def now(self) -> datetime:
        return super().now() - timedelta(hours=self.hours_ago)


def measure(workdir: Path, pages: int, checks: int) -> list[tuple[str, str]]:
    with served(workdir / "site") as origin:
        site = LargeSite(workdir / "site", origin, pages, min(PAGES_PER_FILE, pages // 10))
        monitor = Monitor(workdir / "monitor", origin)
        addresses = _build_history(site, monitor, checks)
        with _serving(monitor.folder) as (session, root):
            urls = {label: root + path for label, path in addresses.items()}
            first = {label: _first_visit(session, url) for label, url in urls.items()}
            idle = {
                label: [_get(session, url)[0] for _ in range(_IDLE_ROUNDS)] for label, url in urls.items()
            }
            site.write(built_at=_BUILD_TIME + 900_000, scheme="https")
            busy = _during_a_check(session, root, urls)
    rows = [("dashboard", f"{pages:,} pages and {checks:,} checks; median and slowest answer")]
    for label in urls:
        figures = f"first {first[label]}; idle {_spread(idle[label])}; during a check {_spread(busy[label])}"
        rows.append((f"dashboard: {label}", figures))
    return rows


def _build_history(site: LargeSite, monitor: Monitor, checks: int) -> dict[str, str]:
    """By real checks. Returns the pages to time.

    The large files come in for the last checks only, since reading them a thousand times would take hours.
    They join through the config, as if they had always been there. Every check before edits a small file.
    """
    config, clock = load_config(monitor.folder / "sitemon.toml"), _Hourly(checks)
    whole = config.site("large").model_copy(update={"sitemaps": (f"{site.origin}/recent.xml",)})
    small = whole.model_copy(update={"ignore_sitemaps": ("/pages-*",)})
    pages = len(site.files) * site.per_file
    upheavals = (
        (None, 0, lambda: None),
        (Kind.RESTAMPED, pages, lambda: site.write(built_at=_BUILD_TIME)),
        (Kind.RESTAMPED, pages, lambda: site.write(built_at=_BUILD_TIME + 90_000)),
        (Kind.MOVED, pages, lambda: site.write(built_at=_BUILD_TIME + 90_000, scheme="https")),
        (
            Kind.REMOVED,
            3 * (pages // 10),
            lambda: site.write(keep=lambda n: n % 10 > 2, built_at=_BUILD_TIME + 90_000, scheme="https"),
        ),
    )
    with closing(open_database(config.database)) as db:
        for number in range(checks - len(upheavals)):
            _write_recent(site, number)
            check_site(db, small, clock, lambda result: [])
            clock.hours_ago -= 1
        for kind, expected, deploy in upheavals:
            deploy()
            result = check_site(db, whole, clock, lambda result: [])
            if result.summary.counts != ({kind: expected} if kind else {}):
                raise SystemExit(f"expected {expected} {kind}, but the check found {result.summary.counts}")
            clock.hours_ago -= 1
    with (monitor.folder / "sitemon.toml").open("a") as file:
        file.write(f'sitemaps = ["{site.origin}/recent.xml"]\n')
    return _addresses(next(result.changes.of_kind(Kind.REMOVED)).url, checks)


def _write_recent(site: LargeSite, check: int) -> None:
    entries = "".join(
        f"<url><loc>{site.origin}/notes/{n}</loc><lastmod>{lastmod(_BUILD_TIME + n * 4_000)}</lastmod></url>"
        for n in range(check, 2 * check + _NEWS_PAGES)
    )
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    (site.folder / "recent.xml").write_text(f'<urlset xmlns="{namespace}">{entries}</urlset>')


def _addresses(lost_page: str, last: int) -> dict[str, str]:
    changes, far = f"{_SITE}/changes", "page=999999"
    return {
        "overview": "/",
        "site": _SITE,
        "site, whole history": f"{_SITE}?period=all",
        "checks, oldest": f"{_SITE}/checks?{far}",
        "files": f"{_SITE}/files",
        "a check that removed three pages in ten": f"{changes}?to={last}",
        "the same, one section": f"{changes}?to={last}&section=/products",
        "a check where all moved, last page": f"{changes}?to={last - 1}&{far}",
        "a check that restamped all, last page": f"{changes}?to={last - 2}&kind=restamped&{far}",
        "changes over the whole history, last page": f"{changes}?from=1&to={last}&{far}",
        "one page's history": f"{_SITE}/page?{urlencode({'url': lost_page})}",
        "feed": f"{_SITE}/feed.atom",
        "API, 500 changes": f"/api{changes}?to={last}&page=3",
        "metrics": "/metrics",
    }


@contextmanager
def _serving(folder: Path) -> Iterator[tuple[requests.Session, str]]:
    log = folder / "serve.log"
    with log.open("w") as out, requests.Session() as session:
        session.trust_env = False
        server = subprocess.Popen(
            [SITEMON, "serve", "--port", "0"], cwd=folder, env=environment(), stderr=out
        )
        try:
            while not (found := re.search(r"(http://\S+)/\n", log.read_text())):
                if server.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.05)
            yield session, found[1]
        finally:
            server.kill()
            server.wait()


def _get(session: requests.Session, url: str) -> tuple[float, str]:
    start = time.perf_counter()
    response = session.get(url, timeout=60)
    seconds = time.perf_counter() - start
    response.raise_for_status()
    return seconds, response.text


def _first_visit(session: requests.Session, url: str) -> str:
    """A page that needs long work answers with its progress, so both times count."""
    start = time.perf_counter()
    seconds, text = _get(session, url)
    if "data-progress" not in text:
        return f"{seconds * 1000:.0f} ms"
    while "data-progress" in _get(session, url)[1]:
        time.sleep(0.3)
    return f"{seconds * 1000:.0f} ms with progress, complete after {time.perf_counter() - start:.1f} s"


def _during_a_check(session: requests.Session, root: str, urls: dict[str, str]) -> dict[str, list[float]]:
    """The check runs in the server's own process, restores the lost pages and restamps the others."""
    token = re.findall(r'name="csrf" value="([^"]+)"', _get(session, root + _SITE)[1])[0]
    session.post(f"{root}{_SITE}/check", data={"csrf": token}).raise_for_status()
    taken: dict[str, list[float]] = {label: [] for label in urls}
    while "checking now" in _get(session, f"{root}/")[1]:
        for label, url in urls.items():
            taken[label].append(_get(session, url)[0])
            time.sleep(0.02)
    if "restored" not in _get(session, f"{root}/")[1]:
        raise SystemExit("the check that the dashboard started did not find the restored pages")
    return taken


def _spread(seconds: list[float]) -> str:
    return f"{median(seconds) * 1000:.0f} and {max(seconds) * 1000:.0f} ms"
