"""A site's open problems, grouped by cause."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sitemon.model.address import language_in, without_language
from sitemon.model.problem import UNVISITED, Origin, Presence, ProblemPage

NO_LANGUAGE = "none"  # of the pages that lie in no language's folder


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

    @classmethod
    def of(cls, problem: ProblemPage) -> "Cause":
        came_with_page, visited = problem.origin is Origin.CAME, problem.visited_at is not None
        return cls(
            problem.kind, problem.presence, problem.is_new, came_with_page, visited, problem.is_old_url
        )


class Seen(NamedTuple):
    """A page with those of its problems that a reader was shown."""

    page: int
    kinds: tuple[str, ...]  # as the lists name them. UNVISITED for a problem that has no name there

    @classmethod
    def of(cls, problem: ProblemPage) -> "Seen":
        return cls(problem.page, (problem.kind or UNVISITED, *problem.also))

    def as_text(self) -> str:
        return f"{self.page}:{','.join(self.kinds)}"

    @classmethod
    def from_text(cls, text: str, known_kinds: Container[str]) -> "Seen | None":
        page, _, names = text.partition(":")
        kinds = {name for name in names.split(",") if name in known_kinds or name == UNVISITED}
        return cls(int(page), (*kinds,)) if page.isdecimal() and len(page) < 20 else None


@dataclass(frozen=True)
class Wanted:
    alert: int | None = None
    problem: str = ""  # a kind, or UNVISITED
    section: str = ""  # in any language
    listed: bool | None = None
    acknowledged: bool | None = False
    words: str = ""
    language: str = ""  # its folder, or NO_LANGUAGE
    only_old_urls: bool = False


@dataclass(frozen=True)
class FixList:
    """Only the pages' ids are held, so a million take little room."""

    site: str
    groups: dict[Cause, Sequence[int]]  # most important first
    load: Callable[[Sequence[int]], Iterator[ProblemPage]]
    acknowledged: int = 0  # of those in the groups
    # These four are counted before a filter by problem, section, language, place or words.
    kinds: Counter[str] = field(default_factory=Counter)
    sections: Counter[str] = field(default_factory=Counter)
    languages: Counter[str] = field(default_factory=Counter)
    unvisited: Counter[str | None] = field(default_factory=Counter)  # by why; None if there was no attempt
    clicks: Counter[Cause] = field(default_factory=Counter)  # of each group
    clicks_at: datetime | None = None  # when they were imported
    most_clicked: Sequence[int] = ()  # a few pages of all groups
    is_competitor: bool = False  # then there is nothing to advise

    @property
    def total(self) -> int:
        return sum(map(len, self.groups.values()))

    def rows(self, start: int = 0, count: int | None = None) -> Iterator[tuple[Cause, Iterator[ProblemPage]]]:
        """A stretch of the list, group by group."""
        stop = self.total if count is None else start + count
        for cause, ids in self.groups.items():
            if start < len(ids) and stop > 0:
                yield cause, self.load(ids[max(start, 0) : stop])
            start, stop = start - len(ids), stop - len(ids)
