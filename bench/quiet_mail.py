"""What `send = "important"` sends in seeded months of a shop, a blog and a news site."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sitemon.check.monitor import check_site
from sitemon.config.load import load_config
from sitemon.core.clock import Clock
from sitemon.demo.shop import Page, Site
from sitemon.notify.routing import messages_for
from sitemon.report.words import subject
from sitemon.store.database import open_database

DAYS = 30
_SEEDS = 5
_FILE = "pages.xml"
_CONFIG = """
[sites.site]
url = "{origin}"
confirm_after = 0
probe = {probe}

[channels.team]
webhook = "{origin}/unused"
send = "important"
"""


class Month(NamedTuple):
    emails: int
    planted: int
    missed: list[str]  # what the subject should have named
    needless: list[str]  # subjects


@dataclass
class _Calendar(Clock):
    day: int = 0

    def now(self) -> datetime:
        return datetime(2026, 3, 1, 6, tzinfo=UTC) + timedelta(days=self.day)


class Seeded(Site):
    def __init__(self, seed: int, clock: Clock) -> None:
        super().__init__("Brand", [_FILE])
        self.chance, self.clock = random.Random(seed), clock
        for path in ("/", "/about", "/contact"):
            self.pages[path] = Page(_FILE, self._lately())

    def _lately(self) -> datetime:
        return self.clock.now() - timedelta(minutes=self.chance.randrange(1_400))

    def add(self, folder: str, count: int) -> None:
        for _ in range(count):
            words = ("".join(self.chance.choices("abdegilmnorstu", k=5)) for _ in range(3))
            self.pages[f"{folder}/{'-'.join(words)}"] = Page(_FILE, self._lately())

    def _some(self, folder: str, count: int) -> list[str]:
        return self.chance.sample([path for path in self.pages if path.startswith(f"{folder}/")], count)

    def remove(self, folder: str, count: int, redirect: bool = False) -> None:
        for path in self._some(folder, count):
            del self.pages[path]
            if redirect:
                self.redirects[path] = self._some(folder, 1)[0]

    def redate(self, folder: str, count: int) -> None:
        for path in self._some(folder, count):
            self.pages[path].lastmod = self._lately()

    def rebuild(self) -> None:
        for page in self.pages.values():
            page.lastmod = self.clock.now()

    def rebrand(self) -> None:
        self.brand = "Staging"


class Kind(NamedTuple):
    sections: dict[str, int]
    usual_day: Callable[[Seeded, int], None]
    events: dict[str, Callable[[Seeded], None]]  # each by what its subject must name


def _shop_day(site: Seeded, day: int) -> None:
    between = site.chance.randint
    site.remove("/products", between(3, 14))
    site.add("/products", between(3, 14))
    site.redate("/products", between(10, 60))
    site.add("/blog", site.chance.random() < 0.2)
    site.add("/collections", site.chance.random() < 0.1)


def _blog_day(site: Seeded, day: int) -> None:
    site.add("/posts", site.chance.choice((0, 0, 1, 1, 2)))
    site.add("/tag", site.chance.choice((0, 0, 0, 1, 3)))
    site.redate("/posts", site.chance.randint(0, 3))
    site.remove("/posts", site.chance.random() < 0.1, redirect=True)
    if day % 9 == 0:
        site.rebuild()


def _news_day(site: Seeded, day: int) -> None:
    is_weekend = day % 7 > 4
    site.add(
        f"/{site.clock.now():%Y/%m/%d}",
        site.chance.randint(4, 10) if is_weekend else site.chance.randint(15, 30),
    )
    site.add("/sport", site.chance.randint(12, 24) if is_weekend else site.chance.randint(3, 9))
    site.remove("/wire", site.chance.randint(0, 6))
    site.add("/wire", site.chance.randint(0, 8))


KINDS = {
    "shop": Kind(
        {"/products": 900, "/collections": 25, "/blog": 40},
        _shop_day,
        {
            "/collections": lambda site: site.remove("/collections", 1),
            "/products": lambda site: site.remove("/products", 50),
            "title": Seeded.rebrand,
        },
    ),
    "blog": Kind(
        {"/posts": 300, "/tag": 30, "/guides": 12},
        _blog_day,
        {
            "/guides": lambda site: site.remove("/guides", 1),
            "/courses": lambda site: site.add("/courses", 4),
            "/posts": lambda site: site.add("/posts", 40),
        },
    ),
    "news site": Kind(
        {"/2026/02/01": 400, "/sport": 150, "/wire": 150, "/topics": 20},
        _news_day,
        {
            "/topics": lambda site: site.remove("/topics", 2),
            "/casino": lambda site: site.add("/casino", 15),
            "/sport": lambda site: site.remove("/sport", 12),
        },
    ),
}


def run_month(kind: Kind, seed: int, folder: Path, days: int = DAYS, probe: int = 100) -> Month:
    """One check a day. Each event comes once, on a day after the first week."""
    clock, subjects = _Calendar(), dict[int, str]()
    with Seeded(seed, clock) as site, closing(open_database(folder / f"{site.server_port}-{seed}.db")) as db:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        (folder / "sitemon.toml").write_text(_CONFIG.format(origin=site.origin, probe=probe))
        config = load_config(folder / "sitemon.toml")
        planted = dict(zip(site.chance.sample(range(7, days), len(kind.events)), kind.events, strict=True))
        for section, size in kind.sections.items():
            site.add(section, size)
        for day in range(days):
            clock.day = day
            kind.usual_day(site, day)
            if day in planted:
                kind.events[planted[day]](site)
            result = check_site(db, config.site("site"), clock, lambda result: [])
            if messages_for(result, config):
                subjects[day] = subject(result)
        site.shutdown()
    missed = [name for day, name in planted.items() if name not in subjects.get(day, "")]
    return Month(
        len(subjects), len(planted), missed, [said for day, said in subjects.items() if day not in planted]
    )


def measure(workdir: Path) -> Iterator[tuple[str, str]]:
    for name, kind in KINDS.items():
        months = [run_month(kind, seed, workdir) for seed in range(_SEEDS)]
        missed = sum(len(month.missed) for month in months)
        needless = [len(month.needless) for month in months]
        yield (
            f'`send = "important"`, {_SEEDS} months of a {name}',
            f"{sum(month.emails for month in months)} emails; {missed} of {sum(m.planted for m in months)} "
            f"planted events missed; {sum(needless)} needless, at most {max(needless)} in a month",
        )
