"""Everything that a rule may look at, and the phrases that several rules use."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.alerts.problems import Lost
from sitemon.config.settings import Site
from sitemon.diff.files import FileStatus
from sitemon.model.address import as_key, host_of, page_key, path_of, without_www
from sitemon.model.text import counted, shorten
from sitemon.model.watch import LossGroup, Step, Watch


@dataclass(frozen=True)
class Evidence:
    site: Site
    check: int
    now: datetime
    watch: Watch
    pages_before: int
    statuses: Mapping[int, FileStatus]
    lost: Lost
    outstanding: Counter[LossGroup]  # earlier losses that are not back
    newly_ignored: int  # earlier losses that a config edit has just left out
    newly_redirected: bool  # some earlier losses are made good without being listed again
    since_peak: tuple[Step, ...]  # this check included
    section_sizes: Mapping[str, int]  # before this check, of the sections that lost pages
    hosts_before: Mapping[str, int]
    hosts_now: Mapping[str, int]
    newcomers: Mapping[str, str]  # each new host that pages were added or moved to, with one of them
    robots_before: str | None
    robots_now: str | None
    listed_keys: Callable[[], Iterable[str]]  # as of now; walks the whole site
    pages_changed: bool

    @property
    def own_host(self) -> str:
        return without_www(host_of(as_key(self.site.url)))

    def still_lost(self, since: int, until: int | None = None, only_protected: bool = False) -> int:
        """Pages that earlier checks lost and that are not back."""
        return sum(
            pages
            for group, pages in self.outstanding.items()
            if since <= group.check <= (until or self.check) and (group.protected or not only_protected)
        )


class Over(NamedTuple):
    """An alert's cause has ended."""

    headline: str
    message: str


def mostly_back(remaining: int, of: int) -> bool:
    return 10 * remaining <= of


def count(number: int, noun: str = "page") -> str:
    return counted(number, noun)


def verb(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def some_of(names: Sequence[str], total: int | None = None, shown: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    parts = [short(name) for name in names[:shown]]
    if (more := (total or len(names)) - len(parts)) > 0:
        parts.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def short(text: str, limit: int = 120) -> str:
    return shorten(text, limit)


def file_path(url: str) -> str:
    key = page_key(url)
    return path_of(key) if key else url


def file_name(url: str) -> str:
    return short(file_path(url).lstrip("/") or url)


def if_intended(site: str) -> str:
    return f"If this was intended, close the alert with `sitemon ack {shlex.quote(site)}`."
