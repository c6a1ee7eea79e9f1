"""A small shop on loopback, and its deploys day by day."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from xml.sax.saxutils import escape

_RANGES = ("alpine", "trail", "summit", "coastal", "forest", "polar", "canyon", "tundra", "ridge", "valley")
_GOODS = (
    "tent",
    "backpack",
    "jacket",
    "boots",
    "stove",
    "headlamp",
    "sleeping-bag",
    "fleece",
    "gloves",
    "poles",
)
_VARIANTS = ("classic", "light", "pro")
_TOPICS = ("packing-list", "winter-tips", "best-routes", "gear-care")
_PROMISE = "Made for long days outdoors. We repair it free of charge for {} after you buy it."
_XMLNS = "http://www.sitemaps.org/schemas/sitemap/0.9"


@dataclass
class Page:
    file: str
    lastmod: datetime
    priority: str = "0.5"
    is_listed: bool = True
    status: int = 200
    noindex: bool = False
    price: int | None = None
    text: str = ""
    link: str = ""  # of its own, beside the menu


class Site(ThreadingHTTPServer):
    def __init__(self, brand: str, files: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.redirects: dict[str, str] = {}
        self.failing: set[str] = set()
        self.brand, self.files = brand, files
        self.pages: dict[str, Page] = {}

    def pages_of(self, file: str) -> list[Page]:
        return [page for page in self.pages.values() if page.file == file]

    def answer(self, path: str) -> tuple[int, str]:
        name = path.lstrip("/")
        if name in self.failing:
            return 503, _html("Service unavailable")
        if name == "robots.txt":
            return 200, f"User-agent: *\nDisallow: /cart\n\nSitemap: {self.origin}/sitemap.xml\n"
        if name == "sitemap.xml":
            entries = "".join(f"<sitemap><loc>{self.origin}/{file}</loc></sitemap>\n" for file in self.files)
            return 200, f'<sitemapindex xmlns="{_XMLNS}">\n{entries}</sitemapindex>\n'
        if name in self.files:
            return 200, f'<urlset xmlns="{_XMLNS}">\n{"".join(self._entries(name))}</urlset>\n'
        if path in self.pages and self.pages[path].status == 200:
            title, page = path.rpartition("/")[2].replace("-", " ").capitalize(), self.pages[path]
            return 200, _html(
                title or "Outdoor shop", _head(page), page.text, f" | {self.brand}", self.links_of(path)
            )
        return 404, _html("Not found")

    def links_of(self, path: str) -> list[str]:
        return []

    def _entries(self, file: str) -> list[str]:
        return [
            f"<url><loc>{self.origin}{path}</loc><lastmod>{page.lastmod:%Y-%m-%dT%H:%M:%SZ}</lastmod>"
            f"<priority>{page.priority}</priority></url>\n"
            for path, page in self.pages.items()
            if page.file == file and page.is_listed
        ]


class Shop(Site):
    def __init__(self, now: datetime) -> None:
        goods = ["/products/" + "-".join(words) for words in product(_RANGES, _GOODS, _VARIANTS)]
        files = {
            "pages.xml": ["/", "/about", "/contact", "/shipping", "/returns", "/stores", "/gift-cards"],
            "products-1.xml": goods[:180],
            "products-2.xml": goods[180:],
            "categories.xml": [f"/categories/{name}" for name in _GOODS],
            "articles.xml": ["/blog/" + "-".join(words) for words in product(_RANGES, _TOPICS)],
        }
        listed = [(path, file) for file, paths in files.items() for path in paths]
        super().__init__("Fernhill", list(files))
        self.pages = {
            path: Page(file, now - timedelta(hours=19 * age)) for age, (path, file) in enumerate(listed, 1)
        }
        for path in goods:
            self.pages[path].price, self.pages[path].text = 249, _PROMISE.format("two years")

    def links_of(self, path: str) -> list[str]:
        """The homepage leads to all but the products, and each category to its own."""
        listed = [other for other, page in self.pages.items() if page.is_listed]
        below = []
        if path == "/":
            below = [other for other in listed if not other.startswith("/products/")]
        elif path.startswith("/categories/"):
            goods = f"-{path.removeprefix('/categories/')}-"
            below = [other for other in listed if other.startswith("/products/") and goods in other]
        return [*filter(None, ("/", "/contact", self.pages[path].link)), *below]


def _html(title: str, head: str = "", text: str = "", ending: str = "", links: Sequence[str] = ()) -> str:
    menu = "".join(f'<a href="{link}">{link}</a>' for link in links)
    body = f"<nav>{menu}</nav><main><h1>{escape(title)}</h1><p>{escape(text)}</p></main>"
    head = f"<title>{escape(title + ending)}</title>{head}"
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def _head(page: Page) -> str:
    tags = '<meta name="robots" content="noindex">' if page.noindex else ""
    if page.price:
        offer = {"@type": "Offer", "price": page.price, "priceCurrency": "EUR"}
        data = {"@context": "https://schema.org", "@type": "Product", "offers": offer}
        tags += f'<script type="application/ld+json">{json.dumps(data)}</script>'
    return tags


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Site

    def handle(self) -> None:
        with suppress(ConnectionError):  # a visit hangs up once it has seen enough
            super().handle()

    def do_GET(self) -> None:
        target = self.server.redirects.get(self.path)
        status, text = (301, "") if target else self.server.answer(self.path)
        body = text.encode()
        self.send_response(status)
        if target:
            self.send_header("Location", target)
        self.send_header("Content-Type", "text/html" if text.startswith("<!doctype") else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


Deploy = Callable[[Shop, datetime], None]


def _nothing(shop: Shop, now: datetime) -> None:
    pass


def _launch(*names: str) -> Deploy:
    def deploy(shop: Shop, now: datetime) -> None:
        for hours, name in enumerate(names, 1):
            shop.pages[f"/products/{name}"] = Page("products-1.xml", now - timedelta(hours=hours))

    return deploy


def _everyday_edits(shop: Shop, now: datetime) -> None:
    shop.pages["/shipping"].lastmod = now - timedelta(hours=3)
    shop.pages["/gift-cards"].priority = "0.8"
    del shop.pages["/products/alpine-poles-classic"]
    shop.redirects["/products/alpine-poles-classic"] = "/categories/poles"


def _rebuild(shop: Shop, now: datetime) -> None:
    for page in shop.pages.values():
        page.lastmod = now - timedelta(hours=2)


def _rename_blog(shop: Shop, now: datetime) -> None:
    for path in [path for path in shop.pages if path.startswith("/blog/")]:
        shop.redirects[path] = path.replace("/blog/", "/journal/")
        shop.pages[shop.redirects[path]] = shop.pages.pop(path)


def _outage(shop: Shop, now: datetime) -> None:
    shop.failing.add("products-1.xml")


def _end_outage(shop: Shop, now: datetime) -> None:
    shop.failing.clear()


def _accident(shop: Shop, now: datetime) -> None:
    for number, page in enumerate(shop.pages_of("products-2.xml")):
        page.is_listed, page.status = False, 404 if number % 6 else 200


def _repair(shop: Shop, now: datetime) -> None:
    for page in shop.pages_of("products-2.xml"):
        page.is_listed, page.status = True, 200


def _set_noindex(noindex: bool) -> Deploy:
    def deploy(shop: Shop, now: datetime) -> None:
        for page in shop.pages_of("articles.xml"):
            page.noindex = noindex

    return deploy


def _new_offer(shop: Shop, now: datetime) -> None:
    page = shop.pages["/products/alpine-tent-pro"]
    page.price, page.text, page.lastmod = 199, _PROMISE.format("five years"), now - timedelta(hours=1)
    for article in shop.pages_of("articles.xml"):
        article.link = "/products/alpine-tnet-pro"


DAYS: tuple[tuple[str, Deploy], ...] = (
    ("The first check is the baseline.", _nothing),
    ("Three products are launched.", _launch("glacier-parka", "glacier-mittens", "glacier-crampons")),
    ("Nothing happens in the shop.", _nothing),
    ("Two pages are edited, and a product is retired with a redirect.", _everyday_edits),
    ("A rebuild stamps every page with a new date.", _rebuild),
    ("The blog moves to /journal, with redirects.", _rename_blog),
    ("One sitemap answers 503.", _outage),
    ("It answers again.", _end_outage),
    ("A deploy drops 120 products by accident.", _accident),
    ("The deploy is rolled back.", _repair),
    ("Two more products are launched.", _launch("river-kayak", "river-dry-bag")),
    ("A deploy ships noindex on the journal. The sitemap stays as it was.", _set_noindex(True)),
    ("The noindex is taken off.", _set_noindex(False)),
    ("A tent gets a new price and a new paragraph. The journal's link to it has a typo.", _new_offer),
)
