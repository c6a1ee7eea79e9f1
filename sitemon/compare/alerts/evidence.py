"""Everything that a rule may look at."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.compare.losses import Lost
from sitemon.compare.trust import Standing
from sitemon.config.settings import Site
from sitemon.model.address import as_key, host_of, without_www
from sitemon.model.watch import LossGroup, Step, Watch


@dataclass(frozen=True)
class Evidence:
    site: Site
    check: int
    now: datetime
    watch: Watch
    pages_before: int
    standings: Mapping[int, Standing]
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
