"""What happens to the shop, one day after another."""

from collections.abc import Callable
from datetime import datetime, timedelta

from sitemon.demo.shop import Page, Shop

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


DAYS: tuple[tuple[str, Deploy], ...] = (
    ("The first check is the baseline.", _nothing),
    ("Three products are launched.", _launch("glacier-parka", "glacier-mittens", "glacier-crampons")),
    ("Nothing happens.", _nothing),
    ("Two pages are edited, and a product is retired with a redirect.", _everyday_edits),
    ("A rebuild stamps every page with a new date.", _rebuild),
    ("The blog moves to /journal, with redirects.", _rename_blog),
    ("One sitemap answers 503.", _outage),
    ("It answers again.", _end_outage),
    ("A deploy drops 120 products by accident.", _accident),
    ("The deploy is rolled back.", _repair),
    ("Two more products are launched.", _launch("river-kayak", "river-dry-bag")),
)
