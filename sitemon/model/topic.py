"""Pages by what they are about."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class TitledPage(NamedTuple):
    url: str
    title: str | None = None
    is_new: bool = False  # added in the period


class SitePages(NamedTuple):
    name: str
    url: str
    pages: Sequence[TitledPage]


class Pattern(NamedTuple):
    """Many URLs that differ in one word, such as a page for each town."""

    start: str
    end: str
    members: list[int]  # their places in the list that was searched, in its order

    @property
    def glob(self) -> str:
        return f"{self.start}*{self.end}"


class PageGroup(NamedTuple):
    topic: str
    pages: list[TitledPage]


@dataclass(frozen=True)
class Topic:
    name: str
    pages: dict[str, int]  # by site, with zeros
    new: dict[str, int]  # of those, the ones added in the period
    examples: tuple[tuple[str, TitledPage], ...]  # each with its site


@dataclass(frozen=True)
class Gaps:
    site: str
    sizes: dict[str, int]  # the pages of the site, then those of each rival
    since: datetime  # pages added after this are new
    at: datetime  # the latest check of these sites
    topics: tuple[Topic, ...]  # those with the most rivals first
    has_more: bool = False
    only_new: bool = False  # topics without a new page are left out

    @property
    def rivals(self) -> list[str]:
        return list(self.sizes)[1:]
