"""Large sites as files, served from loopback by another process and without validators."""

import multiprocessing
import random
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGES_PER_FILE = 50_000

_XMLNS = "http://www.sitemaps.org/schemas/sitemap/0.9"
_SECTIONS = ("products", "reviews", "guides", "brands", "offers")
_WORDS = ("alder", "birch", "cedar", "elder", "hazel", "larch", "maple", "olive", "rowan", "thorn", "yew")
_FIRST_DATE, _THREE_YEARS = 1_672_531_200, 94_608_000


def lastmod(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(seconds))


class LargeSite:
    """Each page has a lastmod of its own.

    A file holds one section in the order of its ids. On a `shuffled` site, the hardest to sort and store,
    addresses are in no order and every file has every section.
    """

    def __init__(
        self, folder: Path, origin: str, pages: int, per_file: int = PAGES_PER_FILE, shuffled: bool = False
    ) -> None:
        self.folder, self.origin, self.per_file, self.shuffled = folder, origin, per_file, shuffled
        self.files = range(pages // per_file)
        children = "".join(f"<sitemap><loc>{origin}/pages-{n}.xml</loc></sitemap>\n" for n in self.files)
        (folder / "sitemap.xml").write_text(f'<sitemapindex xmlns="{_XMLNS}">\n{children}</sitemapindex>\n')
        (folder / "robots.txt").write_text(f"User-agent: *\nAllow: /\nSitemap: {origin}/sitemap.xml\n")
        self.write()

    def write(
        self,
        files: Iterable[int] | None = None,
        keep: Callable[[int], bool] = lambda number: True,
        built_at: int | None = None,
        scheme: str = "http",
    ) -> None:
        """With `built_at`, every lastmod is within a minute after that time."""
        origin = self.origin.replace("http", scheme)
        for file in self.files if files is None else files:
            chance, lines = random.Random(file), []
            for number in range(file * self.per_file, (file + 1) * self.per_file):
                own_date = _FIRST_DATE + chance.randrange(_THREE_YEARS)
                name = "-".join(_WORDS[own_date // 11**place % 11] for place in range(3))
                path = f"{_SECTIONS[file % 5]}/{number}-{name}"
                if self.shuffled:
                    path = f"{_SECTIONS[own_date % 5]}/{name}-{number}"
                date = lastmod(
                    built_at + number * 60 // (len(self.files) * self.per_file) if built_at else own_date
                )
                if keep(number):
                    lines.append(
                        f"<url><loc>{origin}/{path}</loc><lastmod>{date}</lastmod>"
                        f"<changefreq>{('daily', 'weekly', 'monthly')[number % 3]}</changefreq>"
                        f"<priority>0.{number % 7 + 1}</priority></url>\n"
                    )
            head = f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="{_XMLNS}">\n'
            (self.folder / f"pages-{file}.xml").write_text(f"{head}{''.join(lines)}</urlset>\n")


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """Serve a new, empty folder, and delete it afterwards. Yields the origin."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            path = folder / self.path.lstrip("/")
            self.send_response(200 if path.is_file() else 404)
            self.send_header("Content-Length", str(path.stat().st_size if path.is_file() else 0))
            self.end_headers()
            if path.is_file():
                with path.open("rb") as file:
                    self.connection.sendfile(file)

        def log_message(self, format: str, *args: object) -> None:
            pass

    folder.mkdir(parents=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            process.kill()
            process.join()
            shutil.rmtree(folder)
