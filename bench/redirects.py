"""Proposing redirects for a large shop that renamed, moved and dropped products."""

import random
import sys
from itertools import accumulate, product
from pathlib import Path

from bench.command import timed
from bench.large import Rows

LOST = 10_000
LISTED = 200_000

_PROPOSE = """
import sys
from sitemon.migration.redirects import Page, propose
lost, listed = ([Page(*line.strip().split("\\t")) for line in open(name)] for name in sys.argv[1:3])
with open(sys.argv[3], "w") as out:
    out.writelines(f"{p.url}\\t{p.to}\\t{p.confidence}\\n" for p in propose(lost, listed))
"""


def measure(workdir: Path) -> Rows:
    for titles in (False, True):
        successors = _write_shop(workdir, titles)
        cost = timed([sys.executable, "-c", _PROPOSE, "lost.tsv", "listed.tsv", "proposals.tsv"], workdir)
        rows = [line.split("\t") for line in (workdir / "proposals.tsv").read_text().splitlines()]
        found = sum(successors.get(url) == to for url, to, _ in rows) / len(successors)
        sure = [successors.get(url) == to for url, to, confidence in rows if confidence == "sure"]
        yield (
            f"redirects for {LOST:,} lost pages among {LISTED:,}, {'with' if titles else 'without'} titles",
            f"{cost}; {found:.0%} of the successors found; {len(sure):,} sure, {sum(sure):,} of them right",
        )


def _write_shop(folder: Path, titles: bool) -> dict[str, str]:
    """Returns the successor of each lost page that has one."""
    dice = random.Random(1)
    syllables = ["".join(letters) for letters in product("bcdfghklmnprstvw", "aeiou", ["", "n", "r", "l"])]
    words = ["".join(dice.choices(syllables, k=dice.randint(2, 3))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))  # as in a language
    listed, lost, successors = [], [], {}
    for number in range(LISTED + LOST // 4):
        name, category = (
            dice.choices(words, cum_weights=weights, k=dice.randint(3, 6)),
            dice.choice(words[:200]),
        )
        title = f"\t{' '.join(name)} | Shop" if titles else ""
        new = f"https://shop.example/shop/{category}/{'-'.join(name)}"
        if number < LISTED:
            listed.append(new + title)
        if number < LOST * 3 // 4 or number >= LISTED:
            slug = ["-".join(name), "_".join([*name, str(number)]), "-".join(name[1:]) + "s"][number % 3]
            old = f"https://shop.example/catalog/{category}/{slug}.html"
            lost.append(old + title)
            if number < LISTED:
                successors[old] = new
    (folder / "lost.tsv").write_text("\n".join(lost))
    (folder / "listed.tsv").write_text("\n".join(listed))
    return successors
