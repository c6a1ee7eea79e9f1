"""Sites of a million pages and more."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.command import Cost, Monitor, timed
from bench.site import LargeSite, served

MILLION = 1_000_000
ROUNDS = 3
BUILD_TIME = 1_790_000_000

Rows = Iterator[tuple[str, str]]

_PEER = "import sys, advertools; assert len(advertools.sitemap_to_df(sys.argv[1])) == int(sys.argv[2])"


def peer_reads(peer: str, origin: str, entries: int, workdir: Path) -> Cost:
    return timed([peer, "-c", _PEER, f"{origin}/sitemap.xml", str(entries)], workdir)


def beside_the_peer(workdir: Path, peer: str, shuffled: bool = False) -> Rows:
    costs: defaultdict[str, list[Cost]] = defaultdict(list)
    with served(workdir / "site") as origin:
        for number in range(ROUNDS):
            site = LargeSite(workdir / "site", origin, MILLION, shuffled=shuffled)
            monitor = Monitor(workdir / str(number), origin)
            size = sum(path.stat().st_size for path in site.folder.iterdir())
            costs["advertools"].append(peer_reads(peer, origin, MILLION, workdir))
            for name, cost in _everyday_checks(site, monitor, MILLION):
                costs[name].append(cost)
                if name != "every page restamped":
                    before_restamp = monitor.database_bytes()
            growth = monitor.database_bytes() - before_restamp
            shutil.rmtree(monitor.folder)
    typical = {name: Cost(*map(median, zip(*taken, strict=True))) for name, taken in costs.items()}
    theirs = typical.pop("advertools")
    yield f"advertools, {size / 1e6:.0f} MB of {'shuffled ' * shuffled}sitemaps", str(theirs)
    for name, ours in typical.items():
        memory = theirs.megabytes / ours.megabytes
        yield (
            name,
            f"{ours}: {theirs.seconds / ours.seconds:.1f} times as fast, in 1/{memory:.1f} of the memory",
        )
    yield "database", f"{before_restamp / 1e6:.0f} MB; the restamp adds {growth / MILLION:.1f} bytes a page"


def ten_million(workdir: Path) -> Rows:
    with served(workdir / "site") as origin:
        site, monitor = (
            LargeSite(workdir / "site", origin, 10 * MILLION),
            Monitor(workdir / "monitor", origin),
        )
        for name, cost in _everyday_checks(site, monitor, 10 * MILLION):
            yield f"10,000,000 pages: {name}", str(cost)
    yield "10,000,000 pages: `urls --at 1`", str(monitor.run("urls", "large", "--at", "1"))


def upheavals(workdir: Path) -> Rows:
    """At two sizes, to show that the cost is linear."""
    for pages, probe in ((MILLION // 4, 0), (MILLION, 0), (MILLION, 100)):
        label = f"{pages:,} pages, `probe = {probe}`"
        with served(workdir / "site") as origin:
            site = LargeSite(workdir / "site", origin, pages)
            monitor = Monitor(workdir / f"{pages}-{probe}", origin, f"probe = {probe}\nfollow_up = 0")
            monitor.check(pages)
            if not probe:
                yield f"{label}: `audit`", str(monitor.run("audit", "large", "--probe", "0"))
            site.write(slash="/")
            yield f"{label}: all get a trailing slash", str(monitor.check(pages, moved=pages))
            site.write(folder="/shop", slash="/")
            yield f"{label}: all move to another folder", str(monitor.check(pages, moved=pages))
            site.write(keep=lambda number: False)
            yield f"{label}: all vanish", str(monitor.check(0, removed=pages))
        shutil.rmtree(monitor.folder)


def quiet_with_visits(workdir: Path) -> Rows:
    """The small site has the same sections and visits, so the rest is what choosing among a million costs."""
    seconds = {}
    for pages in (MILLION, 1_000):
        with served(workdir / "site") as origin:
            LargeSite(workdir / "site", origin, pages, per_file=pages // 20)
            for probe in (0, 100):
                monitor = Monitor(workdir / f"{pages}-{probe}", origin, f"probe = {probe}")
                yield f"{pages:,} pages, first check, `probe = {probe}`", str(monitor.check(pages))
                cost = sorted(monitor.check(pages) for _ in range(5))[2]
                seconds[pages, probe] = cost.seconds
                yield f"{pages:,} pages, nothing changed, `probe = {probe}`", str(cost)
    visits = seconds[1_000, 100] - seconds[1_000, 0]
    yield (
        "apart from the visits themselves",
        f"{(seconds[MILLION, 100] - visits) / seconds[MILLION, 0] - 1:+.0%}",
    )


def _everyday_checks(site: LargeSite, monitor: Monitor, pages: int) -> Iterator[tuple[str, Cost]]:
    yield "first check", monitor.check(pages)
    yield "nothing changed", monitor.check(pages)
    site.write([0], keep=lambda number: number >= 10)
    yield "ten pages removed from one file", monitor.check(pages - 10, removed=10)
    site.write(keep=lambda number: number >= 10, built_at=BUILD_TIME)
    yield "every page restamped", monitor.check(pages - 10, restamped=pages - 10)
