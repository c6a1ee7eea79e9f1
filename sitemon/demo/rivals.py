"""Two rivals of the demo's shop, and what they do on which day."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import product

from sitemon.demo.shop import Page, Site

_FILE = "pages.xml"
_TOWNS = [
    "".join(name)
    for name in product(("ash", "elm", "fen", "oak", "red", "stan"), ("by", "ford", "ham", "ley", "ton"))
]
_GUARANTEE = "Every order is delivered free of charge, and you can return it within {} days."
_COMMON = ("/", "/about", "/contact", "/shipping", "/products/storm-tent", "/products/summit-backpack")


class Rival(Site):
    def __init__(self, name: str, paths: Iterable[str], now: datetime) -> None:
        super().__init__(name, [_FILE])
        for age, path in enumerate([*paths, *_COMMON], 1):
            self.pages[path] = Page(_FILE, now - timedelta(days=24 * age))

    def launch(self, now: datetime, *paths: str) -> None:
        self.pages |= {path: Page(_FILE, now - timedelta(hours=1)) for path in paths}


def peakgear(now: datetime) -> Rival:
    guides = ["/guides/wild-camping-law", "/guides/choosing-a-stove", "/guides/layering-for-winter"]
    rival = Rival("Peakgear", [*guides, "/offers/autumn-sale", "/offers/student-discount"], now)
    rival.pages["/products/storm-tent"].price = 329
    rival.pages["/shipping"].text = _GUARANTEE.format(30)
    return rival


def trailhead(now: datetime) -> Rival:
    return Rival("Trailhead", ["/blog/wild-camping-with-children", "/blog/our-first-year"], now)


def deploy(day: int, peakgear: Rival, trailhead: Rival, now: datetime) -> str:
    """Returns what they did, if anything."""
    if day == 3:
        peakgear.launch(now, "/guides/waterproofing-boots")
        trailhead.launch(now, "/blog/a-weekend-in-the-lakes")
        return "Each rival publishes an article."
    if day == 8:
        peakgear.launch(now, *(f"/guides/bikepacking-{what}" for what in ("bags", "routes", "for-beginners")))
        return "Peakgear writes three guides to bikepacking."
    if day == 10:
        trailhead.launch(
            now, "/blog/bikepacking-on-a-budget", *(f"/stores/outdoor-shop-in-{t}" for t in _TOWNS)
        )
        return "Trailhead adds a page for each of 30 towns, and one on bikepacking."
    if day == 13:
        del peakgear.pages["/offers/student-discount"]
        tent, shipping = peakgear.pages["/products/storm-tent"], peakgear.pages["/shipping"]
        tent.price, shipping.text = 279, _GUARANTEE.format(100)
        tent.lastmod = shipping.lastmod = now - timedelta(hours=2)
        return "Peakgear ends an offer, cuts a price and extends its returns."
    return ""
