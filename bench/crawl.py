"""A crawl of a shop behind nginx, beside advertools' crawler."""

import json
import random
import shutil
import socket
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.command import Cost, Monitor, timed
from bench.large import Rows

PAGE_BYTES = 60_000
MENU_LINKS, OWN_LINKS = 60, 40
BESIDE_THE_PEER, FEW, MANY = 3_000, 2_000, 20_000

_WORDS = "alder birch cedar elder hazel larch maple olive rowan thorn yew and of the with".split()  # noqa: SIM905
_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; types {{ text/html html; text/css css; text/xml xml; }}
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{ listen 127.0.0.1:{port}; root site; }}
}}
"""
_PEER = """
import os, sys, advertools

origin, pages = sys.argv[1], int(sys.argv[2])
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
settings = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
options = {"follow_links": True, "allowed_domains": ["127.0.0.1"], "custom_settings": settings}
advertools.crawl(origin + "/", "peer.jl", **options)
with open("peer.jl") as rows:
    assert sum(1 for row in rows) == pages
"""


def _path(number: int) -> str:
    return f"/{_WORDS[number % 10]}/{number}-{_WORDS[number % 11]}.html" if number else "/"


def _page(number: int, pages: int) -> str:
    """The menu, a description, and cards that link all over the site. The first links to the next page."""
    chance = random.Random(number)

    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS, k=count))

    menu = "".join(
        f'<li class="menu-item"><a href="{_path(n)}"><span>Range {n}</span></a></li>'
        for n in range(MENU_LINKS)
    )
    text = "".join(f"<h2>{words(3)}</h2><p>{words(40)} <b>{words(2)}</b> {words(30)}</p>" for _ in range(8))
    cards = "".join(
        f'<div class="card"><a href="{_path(n)}"><img src="/{n}.jpg" alt=""></a><p>{words(4)}</p></div>'
        for n in ((number + 1) % pages, *chance.sample(range(MENU_LINKS, pages), OWN_LINKS - 1))
    )
    page = (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{words(4)} {number}</title>'
        f'<meta name="description" content="{words(20)}"><link rel="stylesheet" href="/site.css"></head>'
        f"<body><header><nav><ul>{menu}</ul></nav></header><main><h1>{words(4)}</h1>{text}"
        f"<section>{cards}</section></main><script>DATA</script></body></html>"
    )
    return page.replace("DATA", (words(100) * 200)[: PAGE_BYTES - len(page) + len("DATA")])


@contextmanager
def shop(folder: Path, pages: int) -> Iterator[str]:
    """Yields the origin."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin, site = f"http://127.0.0.1:{port}", folder / "site"
    for section in _WORDS[:10]:
        (site / section).mkdir(parents=True)
    for number in range(pages):
        (site / (_path(number)[1:] or "index.html")).write_text(_page(number, pages))
    entries = "".join(f"<url><loc>{origin}{_path(number)}</loc></url>" for number in range(pages))
    (site / "sitemap.xml").write_text(
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    )
    (site / "site.css").write_text("body { margin: 0 }")
    (folder / "nginx.conf").write_text(_NGINX.format(port=port))
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([nginx, "-p", folder, "-e", "error.log", "-c", "nginx.conf"]) as server:
        try:
            time.sleep(0.5)
            yield origin
        finally:
            server.kill()
            shutil.rmtree(site)


def _crawl(monitor: Monitor, pages: int) -> Cost:
    """A time counts only if every page was read, and found in reach."""
    monitor.check(pages)
    cost = monitor.run("crawl", "large", "--output", "problems.json")
    with closing(sqlite3.connect(monitor.folder / "sitemon.db")) as db:
        (reached,) = db.execute("SELECT count(*) FROM links WHERE depth >= 0 AND is_html").fetchone()
    problems = json.loads((monitor.folder / "problems.json").read_text())
    if reached != pages or problems:
        raise SystemExit(f"the crawl reached {reached} of {pages} pages, and found {len(problems)} problems")
    return cost


def _bytes_of_links(monitor: Monitor) -> int:
    with closing(sqlite3.connect(monitor.folder / "sitemon.db", isolation_level=None)) as db:
        sizes = []
        for statement in ("SELECT 1", "DELETE FROM links"):
            db.executescript(f"{statement}; VACUUM")
            sizes.append(
                db.execute(
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                ).fetchone()
            )
    return int(sizes[0][0] - sizes[1][0])


def measure(workdir: Path, peer: str) -> Rows:
    seconds = {}
    for pages in (FEW, BESIDE_THE_PEER, MANY):
        with shop(workdir / f"server-{pages}", pages) as origin:
            monitor = Monitor(workdir / str(pages), origin, "rate = 100000")
            ours = _crawl(monitor, pages)
            seconds[pages] = ours.seconds
            yield f"`crawl`, {pages:,} pages", str(ours)
            if pages == BESIDE_THE_PEER:
                theirs = timed([peer, "-c", _PEER, origin, str(pages)], workdir)
                yield (
                    f"advertools, {pages:,} pages",
                    f"{theirs}: {theirs.seconds / ours.seconds:.1f} times as long",
                )
    yield "ten times the pages", f"{seconds[MANY] / seconds[FEW]:.1f} times as long"
    stored, links = monitor.database_bytes(), _bytes_of_links(monitor)
    yield "stored for a page", f"{stored / MANY:,.0f} B, of which {links / MANY:.0f} B are its links"
