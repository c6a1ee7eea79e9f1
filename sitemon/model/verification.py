"""What `verify` found."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

TOLERATED = frozenset({"temporary-redirect", "redirect-chain"})


class SincePrevious(StrEnum):
    NEWLY_BROKEN = "newly-broken"
    STILL_BROKEN = "still-broken"
    FIXED = "fixed"


class VerifiedPage(NamedTuple):
    url: str  # OLD's URL
    requested: str
    listed: bool
    expected: str | None = None
    problem: str | None = None
    detail: str | None = None  # what pages with one cause share
    inconclusive: str | None = None  # why its visits proved nothing
    status: int | None = None
    hops: tuple[int, ...] = ()
    via: tuple[str, ...] = ()  # where each hop led, apart from `target`
    target: str | None = None  # where its redirects end, or its canonical
    since_previous: SincePrevious | None = None
    clicks: int | None = None

    @property
    def cause(self) -> "Cause | None":
        """None if it is healthy."""
        if self.problem:
            return Cause(self.problem, self.listed, self.detail)
        return Cause(None, False, self.inconclusive) if self.inconclusive else None


class Cause(NamedTuple):
    problem: str | None  # None if the visits were inconclusive
    listed: bool
    detail: str | None


@dataclass(frozen=True)
class Verification:
    old: str
    new: str
    at: datetime
    pages: Iterable[VerifiedPage]  # by cause, worst first. They are streamed; each use starts afresh
    total: int
    causes: Counter[Cause]
    since_previous: Counter[SincePrevious] | None
    ignores_noindex: bool
    assumed_hosts: tuple[str, ...]  # that NEW stood in for, apart from OLD's
    sitemap_failure: str | None  # of NEW
    not_redirected: int  # healthy pages that have a new URL, and answer at the old one
    only_in_map: int
    old_urls: int  # the part of `total` that OLD does not list
    notes_on_old: tuple[str, ...]

    @property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cause, pages in self.causes.items():
            if cause.problem:
                counts[cause.problem] += pages
        return counts

    @property
    def inconclusive(self) -> int:
        return self.causes.total() - self.counts.total()

    @property
    def exit_status(self) -> int:
        if self.counts.keys() - TOLERATED:
            return 1
        return 3 if self.inconclusive else 0
