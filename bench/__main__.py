"""Runs the benchmark's parts and prints a Markdown table."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from bench import crawl, dashboard, gaps, large, many, quiet_mail, redirects, shapes, stock, visits, workers
from bench.command import SITEMON, timed


def start_up(workdir: Path) -> large.Rows:
    times = sorted(timed([SITEMON, "--help"], workdir).seconds for _ in range(9))
    yield "`sitemon --help`", f"{times[4]:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--peer", required=True, help="a Python that has advertools")
    parser.add_argument("only", nargs="*", help="parts to run; default: all")
    options = parser.parse_args()
    peer = str(Path(options.peer).absolute())
    beside_the_peer = partial(large.beside_the_peer, peer=peer)
    parts = {
        "peer": beside_the_peer,
        "shuffled": partial(beside_the_peer, shuffled=True),
        "shapes": partial(shapes.measure, peer=peer),
        "together": shapes.many_at_once,
        "quiet": large.quiet_with_visits,
        "visits": partial(visits.measure, peer=peer),
        "crawl": partial(crawl.measure, peer=peer),
        "gaps": gaps.measure,
        "mail": quiet_mail.measure,
        "start": start_up,
        "upheavals": large.upheavals,
        "huge": large.ten_million,
        "sites": many.small_sites,
        "year": many.a_year,
        "stock": stock.measure,
        "dashboard": partial(dashboard.measure, pages=large.MILLION, checks=1_000),
        "redirects": redirects.measure,
        "slugs": redirects.growth,
        "workers": workers.measure,
    }
    if unknown := set(options.only) - parts.keys():
        parser.error(f"no part {unknown.pop()}; the parts are {', '.join(parts)}")
    print("| What | Measured |\n|---|---|")
    for name in options.only or parts:
        with tempfile.TemporaryDirectory(prefix="sitemon-bench-") as workdir:
            for label, figure in parts[name](Path(workdir)):
                print(f"| {label} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
