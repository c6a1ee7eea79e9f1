"""The processor time and memory of visits, beside advertools' crawler in list mode."""

import json
import os
import random
import resource
import sys
from pathlib import Path

from bench.command import timed
from bench.large import Rows
from bench.site import served

PAGE_BYTES = 100_000
FEW, MANY = 1_000, 10_000
PEER_FEW, PEER_MANY = 100, 1_100

_WORDS = "alder birch cedar elder hazel larch maple olive rowan thorn yew and of the with".split()  # noqa: SIM905

# A time counts only if every page was read.
_OURS = """
import sys
from sitemon.core.clock import Clock
from sitemon.config.settings import Site
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.core.spool import batched
from sitemon.visiting.visitor import Visitor

origin, pages, read = sys.argv[1], int(sys.argv[2]), 0
with Client(Site(name="shop", url=origin), Clock()) as client:
    visitor = Visitor(client, origin + "/")
    for urls in batched((f"{origin}/{n}.html" for n in range(pages)), 200):
        visits = visitor.visit(urls, Budget(client.clock)).values()
        read += sum(visit.price == "49 EUR" and len(visit.text) > 10 for visit in visits)
assert read == pages, read
"""
_PEER = """
import os, sys, advertools

origin, pages = sys.argv[1], int(sys.argv[2])
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
settings = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
urls = [f"{origin}/{n}.html" for n in range(pages)]
advertools.crawl(urls, f"{pages}.jl", allowed_domains=["127.0.0.1"], custom_settings=settings)
with open(f"{pages}.jl") as rows:
    assert sum("Ridge tent" in row for row in rows) == pages
"""


def product_page() -> str:
    """A shop's page: a large menu, a description, related products, and a script's data to fill it up."""
    chance = random.Random(1)

    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS, k=count))

    def links(count: int) -> str:
        item = '<li class="menu-item"><a class="link" href="/c/{}"><span>{}</span></a></li>\n'
        return "<ul>" + "".join(item.format(number, words(2)) for number in range(count)) + "</ul>"

    offer = json.dumps({"@type": "Product", "offers": {"price": "49.00", "priceCurrency": "EUR"}})
    text = "".join(
        f"<h2>{words(3)}</h2><p>{words(40)} <b>{words(2)}</b> {words(30)}</p>\n" for _ in range(30)
    )
    cards = "".join(
        f'<div class="card"><a href="/p/{n}"><img src="/{n}.jpg" alt="{words(2)}"></a><p>{words(4)}</p></div>'
        for n in range(40)
    )
    page = (
        '<!doctype html><html><head><meta charset="utf-8"><title>Ridge tent</title>'
        f'<meta name="description" content="{words(20)}"><script type="application/ld+json">{offer}</script>'
        f"</head><body><header><nav>{links(200)}</nav></header><main><h1>Ridge tent</h1>{text}"
        f"<section>{cards}</section></main><footer>{links(50)}</footer><script>DATA</script></body></html>"
    )
    return page.replace("DATA", words(PAGE_BYTES)[: PAGE_BYTES - len(page) + len("DATA")])


def measure(workdir: Path, peer: str) -> Rows:
    with served(workdir / "site") as origin:
        first = workdir / "site" / "0.html"
        first.write_text(product_page())
        for number in range(1, MANY):
            os.link(first, first.with_stem(str(number)))

        def cost(python: str, script: str, few: int, many: int) -> tuple[float, float, float]:
            """Milliseconds for each further page, which leaves out the start-up, and both peaks of memory."""
            seconds, peaks = [], []
            for pages in (few, many):
                before = _processor_seconds()
                peaks.append(timed([python, "-c", script, origin, str(pages)], workdir).megabytes)
                seconds.append(_processor_seconds() - before)
            return 1_000 * (seconds[1] - seconds[0]) / (many - few), *peaks

        theirs, _, their_peak = cost(peer, _PEER, PEER_FEW, PEER_MANY)
        ours, low, high = cost(sys.executable, _OURS, FEW, MANY)
    yield "advertools, a page of 100 kB", f"{theirs:.1f} ms of processor time, {their_peak:.0f} MB"
    yield (
        "a visit to that page",
        f"{ours:.1f} ms: {theirs / ours:.1f} times the pages for each processor second",
    )
    yield f"memory for {FEW:,} and {MANY:,} visits", f"{low:.0f} and {high:.0f} MB"


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
