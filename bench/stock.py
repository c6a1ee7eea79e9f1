"""How much disk a year of hourly checks takes, for a shop whose stock counts change all the time."""

import random
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.large import Rows
from sitemon.app import Sitemon
from sitemon.core.clock import Clock
from sitemon.demo.shop import Page, Site

PRODUCTS = 2_000
_SALES_AN_HOUR = 200
_DATED_BY_STOCK = 10  # one product in so many has a lastmod that moves with its count
_HOURS_A_YEAR = 365 * 24
_FILE = "products.xml"


@dataclass
class _Hours(Clock):
    hour: int = 0

    def now(self) -> datetime:
        return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=self.hour)

    def sleep(self, seconds: float) -> None:
        pass


class _Shop(Site):
    """Each day it also replaces two products and changes five prices."""

    def __init__(self, clock: _Hours) -> None:
        super().__init__("Brand", [_FILE])
        self._chance, self._clock = random.Random(0), clock
        self._words = ["".join(self._chance.choices("abdegilmnorstu", k=6)) for _ in range(2_000)]
        self._stock: dict[str, int] = {}
        self._dated_by_stock: set[str] = set()
        self.pages["/"] = Page(_FILE, clock.now())
        for _ in range(PRODUCTS):
            self._add_product()

    def answer(self, path: str) -> tuple[int, str]:
        status, text = super().answer(path)
        return status, text.replace("</h1>", f"</h1><p>{self._stock.get(path, 0)} in stock</p>")

    def links_of(self, path: str) -> list[str]:
        return ["/"]

    def trade_for_an_hour(self) -> None:
        for path in self._products(_SALES_AN_HOUR):
            self._stock[path] = self._stock[path] - 1 or 200
            if path in self._dated_by_stock:
                self._redate(path)
        if self._clock.hour % 24 == 12:
            for path in self._products(2):
                del self.pages[path], self._stock[path]
                self.redirects[path] = self._add_product()
            for path in self._products(5):
                self.pages[path].price = self._chance.randrange(10, 500)
                self._redate(path)

    def _products(self, count: int) -> list[str]:
        return self._chance.sample([*self._stock], count)

    def _add_product(self) -> str:
        path = f"/products/{'-'.join(self._chance.choices(self._words, k=3))}"
        text = " ".join(self._chance.choices(self._words, k=150))
        self.pages[path] = Page(_FILE, self._clock.now(), price=self._chance.randrange(10, 500), text=text)
        self._stock[path] = self._chance.randrange(1, 200)
        if self._chance.randrange(_DATED_BY_STOCK) == 0:
            self._dated_by_stock.add(path)
        return path

    def _redate(self, path: str) -> None:
        self.pages[path].lastmod = self._clock.now() - timedelta(seconds=self._chance.randrange(3_600))


def measure(workdir: Path, warm_up_days: int = 14, days: int = 7) -> Rows:
    """The growth after the warm-up is projected. By then, the counts are left out of every page's edits."""
    clock, sizes = _Hours(), []
    with _Shop(clock) as shop:
        threading.Thread(target=shop.serve_forever, args=[0.05], daemon=True).start()
        (workdir / "sitemon.toml").write_text(f'[sites.shop]\nurl = "{shop.origin}"\n')
        for hours in (24 * warm_up_days, 24 * days):
            with Sitemon(workdir / "sitemon.toml", clock=clock) as app:
                for _ in range(hours):
                    clock.hour += 1
                    shop.trade_for_an_hour()
                    app.check("shop")
            sizes.append(_sizes(workdir))
        shop.shutdown()
    warm, last = sizes
    periods_left = (_HOURS_A_YEAR - clock.hour) / (24 * days)
    growth = last - warm  # without what has shrunk
    year = Counter({name: last[name] + growth[name] * periods_left for name in last})
    yield f"a year of hourly checks of a shop of {PRODUCTS:,} products", f"{year.total() / 1e6:.0f} MB"
    for name, size in year.most_common(6):
        yield f"of that, {name}", f"{size / 1e6:.1f} MB"


def _sizes(workdir: Path) -> Counter[str]:
    """The bytes of the report folder, and of each table with its indexes."""
    query = "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
    with closing(sqlite3.connect(workdir / "sitemon.db")) as db:
        sizes = Counter(dict(db.execute(query)))
    sizes["reports"] = sum(path.stat().st_size for path in (workdir / "reports").rglob("*.html"))
    return sizes
