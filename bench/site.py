"""Large sites as files, served from loopback by another process and without validators."""

import hashlib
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
_PREFIXES = (
    'xmlns:image="http://www.google.com/schemas/sitemap-image/1.1" xmlns:xhtml="http://www.w3.org/1999/xhtml"'
)
_LANGUAGES = "en de fr es it nl pt pl sv da fi nb cs hu ro el tr ja ko zh uk".split()  # noqa: SIM905
_SECTIONS = ("products", "reviews", "guides", "brands", "offers")
_WORDS = ("alder", "birch", "cedar", "elder", "hazel", "larch", "maple", "olive", "rowan", "thorn", "yew")
_FIRST_DATE, _THREE_YEARS = 1_672_531_200, 94_608_000


def lastmod(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(seconds))


# What follows a page's lastmod, from its origin, path, number and how often it was edited.
Markup = Callable[[str, str, int, int], str]


def plain(origin: str, path: str, number: int, edits: int) -> str:
    changefreq = ("daily", "weekly", "monthly")[number % 3]
    return f"<changefreq>{changefreq}</changefreq><priority>0.{(number + edits) % 7 + 1}</priority>"


def yoast(origin: str, path: str, number: int, edits: int) -> str:
    """Up to three images. An edit replaces the first."""
    folder = f"{origin}/wp-content/uploads/{2020 + number % 6}/{number % 12 + 1:02}"
    return "".join(
        f"\n\t\t<image:image>\n\t\t\t<image:loc>{folder}/{_noise(number, n or -edits)}-1024x683.jpg"
        "</image:loc>\n\t\t</image:image>"
        for n in range(number % 4)
    )


def shopify(origin: str, path: str, number: int, edits: int) -> str:
    """An image with a title. An edit gives it a new version."""
    name = path.partition("/")[2]
    image = (
        f"https://cdn.shop.example/s/files/1/0549/{_noise(number, 0)}.jpg?v={_FIRST_DATE + number + edits}"
    )
    return (
        f"\n    <changefreq>daily</changefreq>\n    <image:image>\n      <image:loc>{image}</image:loc>\n"
        f"      <image:title>{name.replace('-', ' &amp; ', number % 2)}</image:title>\n"
        "      <image:caption/>\n    </image:image>\n  "
    )


def hreflang(origin: str, path: str, number: int, edits: int) -> str:
    """Twenty links that no other page shares. An edit replaces one language."""
    return "".join(
        f'\n<xhtml:link rel="alternate" hreflang="{language}" href="{origin}/{language}/{path}"/>'
        for language in _LANGUAGES[edits : edits + 20]
    )


def _noise(*seed: int) -> str:
    return hashlib.sha256(repr(seed).encode()).hexdigest()[:16]


class LargeSite:
    """Each page has a lastmod of its own.

    A file holds one section in the order of its ids. On a `shuffled` site, the hardest to sort and store,
    URLs are in no order and every file has every section. With `copies`, so many files list each page.
    """

    def __init__(
        self,
        folder: Path,
        origin: str,
        pages: int,
        per_file: int = PAGES_PER_FILE,
        shuffled: bool = False,
        markup: Markup = plain,
        copies: int = 1,
    ) -> None:
        self.folder, self.origin, self.per_file, self.shuffled = folder, origin, per_file, shuffled
        self.pages, self.markup = pages, markup
        self.files = range(copies * pages // per_file)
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
        folder: str = "",
        slash: str = "",
        edits: int = 0,
        ending: str = ".xml",
    ) -> None:
        """With `built_at`, every lastmod is within a minute after that time. See `served` for `ending`."""
        origin = self.origin.replace("http", scheme)
        for file in self.files if files is None else files:
            part = file % (self.pages // self.per_file)
            chance, lines = random.Random(part), []
            for number in range(part * self.per_file, (part + 1) * self.per_file):
                own_date = _FIRST_DATE + chance.randrange(_THREE_YEARS)
                name = "-".join(_WORDS[own_date // 11**place % 11] for place in range(3))
                path = f"{_SECTIONS[part % 5]}/{number}-{name}"
                if self.shuffled:
                    path = f"{_SECTIONS[own_date % 5]}/{name}-{number}"
                date = lastmod(built_at + number * 60 // self.pages if built_at else own_date)
                if keep(number):
                    rest = self.markup(origin, path, number, edits)
                    lines.append(
                        f"<url><loc>{origin}{folder}/{path}{slash}</loc><lastmod>{date}</lastmod>{rest}</url>\n"
                    )
            head = f'<?xml version="1.0" encoding="UTF-8"?>\n<urlset xmlns="{_XMLNS}" {_PREFIXES}>\n'
            (self.folder / f"pages-{file}{ending}").write_text(f"{head}{''.join(lines)}</urlset>\n")


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """Serve a new, empty folder, and delete it afterwards. Yields the origin.

    Once `a.xml` has been served, an `a.next` takes its place. A LargeSite's URLs are small pages.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            if self.path.split("/")[1] in _SECTIONS and any(word in self.path for word in _WORDS):
                self._send_page()
                return
            path = folder / self.path.lstrip("/")
            self.send_response(200 if path.is_file() else 404)
            self.send_header("Content-Length", str(path.stat().st_size if path.is_file() else 0))
            self.end_headers()
            if path.is_file():
                with path.open("rb") as file:
                    self.connection.sendfile(file)
                if path.with_suffix(".next").exists():
                    path.with_suffix(".next").replace(path)

        def _send_page(self) -> None:
            page = f"<!DOCTYPE html><title>{self.path}</title><h1>{self.path}</h1><p>Some text.</p>".encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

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
