"""A site's open problems, grouped by cause."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sitemon.model.problem import Origin, Presence, ProblemPage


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


@dataclass(frozen=True)
class FixList:
    """Only the pages' ids are held, so a million take little room."""

    site: str
    groups: dict[Cause, Sequence[int]]  # most important first
    load: Callable[[Sequence[int]], Iterator[ProblemPage]]
    acknowledged: int = 0  # of those in the groups
    # These three are counted before a filter by problem, section, place or words.
    kinds: Counter[str] = field(default_factory=Counter)
    sections: Counter[str] = field(default_factory=Counter)
    unvisited: Counter[str | None] = field(default_factory=Counter)  # by why; None if there was no attempt
    clicks: Counter[Cause] = field(default_factory=Counter)  # of each group
    clicks_at: datetime | None = None  # when they were imported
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
