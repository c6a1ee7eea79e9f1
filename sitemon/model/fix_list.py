"""A site's open problems, grouped by cause."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from sitemon.model.address import language_in, without_language
from sitemon.model.problem import UNVISITED, Origin, Presence, ProblemPage

NO_LANGUAGE = "none"  # of the pages that lie in no language's folder
UNHEALTHY = "unhealthy"  # as a filter: any problem that is no regression


def section_and_language(name: str, folder: str | None) -> tuple[str, str]:
    """A name such as `/de/journal`, as the filters take it."""
    return without_language(name, folder), language_in(name, folder) or NO_LANGUAGE


class Cause(NamedTuple):
    """What pages share that need the same fix."""

    kind: str | None
    presence: Presence
    is_new: bool
    came_with_page: bool
    visited: bool  # conclusively
    is_old_url: bool = False
    subject: str | None = None  # for a regression alone: its link, asset, type or selector, if it has one

    @classmethod
    def of(cls, problem: ProblemPage) -> "Cause":
        came_with_page, visited = problem.origin is Origin.CAME, problem.visited_at is not None
        return cls(
            problem.kind, problem.presence, problem.is_new, came_with_page, visited, problem.is_old_url
        )

    @property
    def names_links(self) -> bool:
        """Whether the pages that link to these are part of the fix."""
        return self.kind == "gone" or self.presence is not Presence.LISTED


class Seen(NamedTuple):
    """A page with those of its problems that a reader was shown."""

    page: int
    kinds: tuple[str, ...]  # as the lists name them. UNVISITED for a problem that has no name there
    problem: int | None = None  # its id, where a page can have several of one kind

    @classmethod
    def of(cls, problem: ProblemPage) -> "Seen":
        kinds = problem.kind or UNVISITED, *problem.also
        return cls(problem.page, kinds, problem.id if problem.details else None)

    def as_text(self) -> str:
        return f"{self.page}:{','.join(self.kinds)}" + (f":{self.problem}" if self.problem else "")

    @classmethod
    def from_text(cls, text: str, known_kinds: Container[str]) -> "Seen | None":
        page, _, rest = text.partition(":")
        names, _, problem = rest.partition(":")
        kinds = {name for name in names.split(",") if name in known_kinds or name == UNVISITED}
        if all(number.isdecimal() and len(number) < 19 for number in (page, problem or "0")):
            return cls(int(page), (*kinds,), int(problem) if problem else None)
        return None


@dataclass(frozen=True)
class Wanted:
    alert: int | None = None
    problem: str = ""  # a kind, UNVISITED or UNHEALTHY
    section: str = ""  # in any language
    listed: bool | None = None
    acknowledged: bool | None = False
    words: str = ""
    language: str = ""  # its folder, or NO_LANGUAGE
    only_old_urls: bool = False


Groups = Mapping[Cause, Sequence[int]]  # of page ids, the most important first
AddLinks = Callable[[ProblemPage], ProblemPage]  # fills in `linked_from`


@dataclass(frozen=True)
class FixList:
    """Only the pages' ids are held, so a million take little room."""

    site: str
    groups: Groups  # a page stands under each of its regressions, or else under its worst problem
    by_worst: Groups  # each page once
    load: Callable[[Sequence[int], Cause | None], Iterator[ProblemPage]]  # under that cause, or whole
    links_to: Callable[[Iterable[int]], AddLinks]  # each one that is used reads all of the site's links
    acknowledged: int = 0  # of the pages
    # These four are counted before a filter by problem, section, language, place or words.
    kinds: Counter[str] = field(default_factory=Counter)
    sections: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    unvisited: Counter[str | None] = field(default_factory=Counter)  # by why; None if there was no attempt
    clicks: Counter[Cause] = field(default_factory=Counter)  # of each group
    clicks_at: datetime | None = None  # when they were imported
    most_clicked: Sequence[int] = ()  # a few pages of all groups
    details: Mapping[Cause, str | None] = field(default_factory=dict)  # the latest, of those with a subject
    is_competitor: bool = False  # then there is nothing to advise

    @property
    def total(self) -> int:
        """Of pages."""
        return sum(map(len, self.by_worst.values()))

    @property
    def length(self) -> int:
        """In rows."""
        return sum(map(len, self.groups.values()))

    def rows(
        self, start: int = 0, count: int | None = None, *, with_links: bool = True
    ) -> Iterator[tuple[Cause, Iterator[ProblemPage]]]:
        """A stretch of the list, group by group."""
        groups = _stretch(self.groups, start, count)
        add_links = self.links_to(chain(*(ids for cause, ids in groups.items() if cause.names_links)))
        for cause, ids in groups.items():
            rows = self.load(ids, cause)
            yield cause, map(add_links, rows) if with_links and cause.names_links else rows

    def pages(
        self, start: int = 0, count: int | None = None
    ) -> Iterator[tuple[Cause, Iterator[ProblemPage]]]:
        """As `rows`, but each page once and with all that is known of it."""
        groups = _stretch(self.by_worst, start, count)
        add_links = self.links_to(chain(*groups.values()))
        return ((cause, map(add_links, self.load(ids, None))) for cause, ids in groups.items())


def _stretch(groups: Groups, start: int, count: int | None) -> Groups:
    if count is None:
        count = sum(map(len, groups.values()))
    found, stop = {}, start + count
    for cause, ids in groups.items():
        if start < len(ids) and stop > 0:
            found[cause] = ids[max(start, 0) : stop]
        start, stop = start - len(ids), stop - len(ids)
    return found
