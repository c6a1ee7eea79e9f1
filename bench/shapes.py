"""The sitemaps that real sites have: with images, with hreflang, and with pages that several files list."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.command import SITEMON, Cost, Monitor, timed
from bench.large import BUILD_TIME, MILLION, ROUNDS, Rows, peer_reads
from bench.site import LargeSite, Markup, hreflang, plain, served, shopify, yoast


class Shape(NamedTuple):
    markup: Markup
    pages: int
    per_file: int
    copies: int = 1


SHAPES = {
    "plain": Shape(plain, MILLION, 50_000),
    "Yoast": Shape(yoast, 200_000, 1_000),
    "Shopify": Shape(shopify, 200_000, 2_500),
    "hreflang": Shape(hreflang, 60_000, 10_000),
    "Yoast, each page in two files": Shape(yoast, 100_000, 1_000, copies=2),
}


def measure(workdir: Path, peer: str) -> Rows:
    for name, shape in SHAPES.items():
        for step, figure in _one_shape(workdir / name, peer, shape):
            yield f"{name}, {shape.pages:,} pages: {step}", figure
        shutil.rmtree(workdir / name)


def many_at_once(workdir: Path, sites: int = 32, pages: int = 20_000) -> Rows:
    with ExitStack() as stack:
        origins = [stack.enter_context(served(workdir / str(number))) for number in range(sites)]
        config = f"parallel_checks = {sites}\n"
        for number, origin in enumerate(origins):
            LargeSite(workdir / str(number), origin, pages, 10_000, markup=hreflang)
            config += f'[sites.s{number}]\nurl = "{origin}"\nprobe = 0\n'
        (workdir / "sitemon.toml").write_text(config)
        yield f"{sites} hreflang sites of {pages:,} pages at once", str(timed([SITEMON, "check"], workdir))


def _one_shape(workdir: Path, peer: str, shape: Shape) -> Rows:
    pages = shape.pages
    with served(workdir / "site") as origin:
        site = LargeSite(workdir / "site", origin, pages, shape.per_file, False, shape.markup, shape.copies)
        monitors = [Monitor(workdir / str(number), origin) for number in range(ROUNDS)]
        rounds = [
            (peer_reads(peer, origin, pages * shape.copies, workdir), each.check(pages), each.check(pages))
            for each in monitors
        ]
        theirs, *ours = (Cost(*map(median, zip(*taken, strict=True))) for taken in zip(*rounds, strict=True))
        yield "advertools", str(theirs)
        for step, cost in zip(("first check", "nothing changed"), ours, strict=True):
            yield step, f"{cost}: {theirs.seconds / cost.seconds:.1f} times as fast"
        size = monitors[0].database_bytes()
        yield "database", f"{size / pages:,.0f} bytes a page"
        for step, cost in _changes(site, monitors[0]):
            before, size = size, monitors[0].database_bytes()
            yield step, f"{cost}, {(size - before) / pages:+,.0f} bytes a page"


def _changes(site: LargeSite, monitor: Monitor) -> Iterator[tuple[str, Cost]]:
    left = site.pages - 1
    # As from a generator that stamps the time of the request.
    site.write(keep=bool, built_at=BUILD_TIME)
    site.write(keep=bool, built_at=BUILD_TIME + 30, ending=".next")
    yield "a restamp with one removal, whose two reads differ", monitor.check(left, removed=1, restamped=left)
    site.write(keep=bool, edits=1)
    # A page without images has only its date to change.
    bare = site.pages // 4 - 1 if site.markup is yoast else 0
    yield (
        "every page edited",
        monitor.check(left, modified=left - bare, **({"lastmod": bare} if bare else {})),
    )
