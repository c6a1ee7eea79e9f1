"""Proposing redirects for a large shop that renamed, moved and dropped products."""

import json
import random
import sys
from collections.abc import Callable
from itertools import accumulate, product
from pathlib import Path

from bench.command import SITEMON, timed
from bench.large import Rows

LOST = 10_000
LISTED = 200_000
REWRITTEN = (2_000, 20_000)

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


def growth(workdir: Path) -> Rows:
    """The whole command, for a site that has rewritten every slug."""
    successors = {pages: _write_builds(workdir / str(pages), pages) for pages in REWRITTEN}
    for label, ending in (("two sitemaps", "/sitemap.xml"), ("two build folders", "")):
        seconds = []
        for pages in REWRITTEN:
            folder = workdir / str(pages)
            cost = timed(
                [SITEMON, "redirects", f"old{ending}", f"new{ending}", "--output", "found.json"], folder
            )
            rows = json.loads((folder / "found.json").read_text())
            right = sum(successors[pages][row["url"]] == row["to"] for row in rows) / pages
            seconds.append(cost.processor_seconds)
            yield (
                f"`redirects` for {pages:,} rewritten slugs, from {label}",
                f"{cost}; {cost.processor_seconds:.1f} s of processor time; {right:.1%} right",
            )
        yield f"Ten times the pages, from {label}", f"{seconds[1] / seconds[0]:.1f} times the processor time"


def _language(dice: random.Random) -> tuple[list[str], Callable[[int], list[str]]]:
    """Its words, and a way to draw some as often as a language uses them."""
    syllables = ["".join(letters) for letters in product("bcdfghklmnprstvw", "aeiou", ["", "n", "r", "l"])]
    words = ["".join(dice.choices(syllables, k=dice.randint(2, 3))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return words, lambda count: dice.choices(words, cum_weights=weights, k=count)


def _write_builds(folder: Path, pages: int) -> dict[str, str]:
    """Every second page is lightly edited too. Returns the successor of each."""
    dice = random.Random(1)
    words, draw = _language(dice)
    urls: dict[str, list[str]] = {"old": [], "new": []}
    for number in range(pages):
        name, category, text = draw(dice.randint(3, 6)), dice.choice(words[:200]), draw(300)
        old = f"catalog/{category}/{'_'.join(name[1:])}_{number}"
        new = f"shop/{category}/{'-'.join(name)}-{dice.choice(words)}"
        for side, path, body in (
            ("old", old, text),
            ("new", new, draw(30) + text[30:] if number % 2 else text),
        ):
            file = folder / side / f"{path}.html"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"<title>{' '.join(name)} | Shop</title><main><p>{' '.join(body)}</p></main>")
            urls[side].append(f"https://shop.example/{path}")
    for side, listed in urls.items():
        entries = "".join(f"<url><loc>{url}</loc></url>" for url in listed)
        urlset = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
        (folder / side / "sitemap.xml").write_text(urlset)
    (folder / "sitemon.toml").touch()
    return dict(zip(urls["old"], urls["new"], strict=True))


def _write_shop(folder: Path, titles: bool) -> dict[str, str]:
    """Returns the successor of each lost page that has one."""
    dice = random.Random(1)
    words, draw = _language(dice)
    listed, lost, successors = [], [], {}
    for number in range(LISTED + LOST // 4):
        name, category = (
            draw(dice.randint(3, 6)),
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
