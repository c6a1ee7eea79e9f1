"""Topics of large sites, and patterns among a million URLs."""

import random
import time
from itertools import accumulate, product
from pathlib import Path

from bench.command import SITEMON, timed
from bench.large import Rows
from bench.site import served
from sitemon.insights.patterns import find_patterns

_SITES, _PAGES, _TOWNS = 5, 100_000, 2_000
_WORDS = [
    "".join(letters) for letters in product("bdfgklmnprtv", "aeiou", "lmnr", "bdfgkptv", "aeiou", "dkmnt")
]
_PLANTED = "heat-pump-grant"


def _paths(seed: int, count: int) -> list[str]:
    """Names of three to eight words, as frequent as those of a language, and a page for each town."""
    chance, weights = random.Random(seed), list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
    names = (
        "-".join(chance.choices(_WORDS, cum_weights=weights, k=chance.randint(3, 8))) for _ in range(count)
    )
    posts = dict.fromkeys(f"/{chance.choice(('blog', 'guides', 'products'))}/{name}" for name in names)
    return [*(f"/fitters-in-{town}" for town in _WORDS[-_TOWNS:]), *posts][:count]


def measure(workdir: Path) -> Rows:
    with served(workdir / "site") as origin:
        tables = []
        for site in range(_SITES):
            paths = [f"/{_PLANTED}-{word}-{word}" for word in _WORDS[:20] if site] + _paths(site, _PAGES)
            (workdir / "site" / f"{site}.txt").write_text("".join(f"{origin}{p}\n" for p in paths[:_PAGES]))
            tables.append(f'[sites.s{site}]\nurl = "{origin}/{site}.txt"\nprobe = 0\n')
        (workdir / "sitemon.toml").write_text("".join(tables))
        timed([SITEMON, "check"], workdir)
    cost = timed([SITEMON, "gaps", *(f"s{site}" for site in range(_SITES)), "-o", "gaps.csv"], workdir)
    if f"{_PLANTED.replace('-', ' ')},4,0,20,20,20,20," not in (workdir / "gaps.csv").read_text():
        raise SystemExit("the planted topic was not found")
    yield f"`gaps` of {_SITES} sites of {_PAGES:,} pages", str(cost)

    addresses = [f"https://site.example{path}" for path in _paths(0, 1_000_000)]
    start = time.process_time()
    patterns = find_patterns(addresses)
    seconds = time.process_time() - start
    if ("https://site.example/fitters-in-*", _TOWNS) not in [(p.glob, len(p.members)) for p in patterns]:
        raise SystemExit("the town pages were not found")
    yield "patterns among a million URLs: processor time", f"{seconds:.1f} s"
