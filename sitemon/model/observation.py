"""A page's visit as sitemon judges and stores it, and what the visits of a site have left to do."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from sitemon.model.problem import ProblemKind
from sitemon.model.visit import PageEdits, Visit

LEAST_SECTION = 10  # pages. A section with fewer is small
SMALL_SECTIONS = "*"  # in place of a section's name: all small ones together


class Page(NamedTuple):
    """A page to visit."""

    id: int
    key: str
    url: str
    listed: bool = True
    moved_to: str | None = None
    is_random: bool = False  # nothing about it led to its choice, so it can stand for its section
    is_in_turn: bool = False  # its ordinary turn has come
    is_redated: bool = False  # it has a new lastmod


class LastVisit(NamedTuple):
    """The last conclusive visit to a page while it was listed."""

    visit: Visit | None  # None once `db prune` has taken it
    at: datetime
    check: int
    problem: ProblemKind | None = None
    # What the page is like when nothing new is wrong with it. None if it has never been seen so.
    usual: ProblemKind | Literal["sound"] | None = None
    title: str | None = None  # the last that it had
    left_out: tuple[str, ...] = ()  # marks the blocks of its text that change by themselves


class Observation(NamedTuple):
    page: Page
    at: datetime
    visit: Visit
    target_is_listed: bool = False
    is_usual: bool = False  # it left unvisited, with the fault that most of its section always had
    # The rest are for a conclusive visit to a listed page.
    record: LastVisit | None = None
    came_with_page: bool = False
    edits: PageEdits | None = None  # empty if the page has a new lastmod and is as it was

    @property
    def is_new(self) -> bool:
        return self.record is not None and self.record.problem not in (None, self.record.usual)


class PageChange(NamedTuple):
    url: str
    fields: PageEdits


@dataclass(frozen=True)
class Sweep:
    """Follow-up visits through a section in which a new problem has shown."""

    section: str
    kind: ProblemKind
    check: int
    seen: int = 0
    revisited: int = 0  # of those seen, the pages that were visited before and could get the problem
    revisited_hits: int = 0  # of which these have got it
    sampled: int = 0  # picked at random, and it is known whether a problem on them is new
    sampled_hits: int = 0
    recent: int = 0  # since it was last decided to go on
    recent_hits: int = 0
    finished: bool = False

    def covers(self, section: str, size: int) -> bool:
        return size < LEAST_SECTION if self.section == SMALL_SECTIONS else section == self.section

    @property
    def is_widespread(self) -> bool:
        """Then the problem is taken to be new on pages that were never visited too."""
        return 0 < self.revisited <= 2 * self.revisited_hits


@dataclass(frozen=True)
class VisitsLeft:
    """What one round of visits leaves to the next. Problems that are due carry their own mark."""

    has_begun: bool = False
    turn: int = 0  # the place in the order that gives every page its turn
    turns_owed: int = 0
    waiting: tuple[int, ...] = ()  # pages whose routine visit there was no time for
    sweeps: tuple[Sweep, ...] = ()
    follow_ups: int = 0  # made since the last check began
    given_up: tuple[str, ...] = ()  # hosts that get no more visits before the next check


@dataclass(frozen=True)
class VisitTotals:
    """What the visits of one check found."""

    visited: int = 0  # conclusively
    inconclusive: dict[str, int] = field(default_factory=dict)  # by cause
    listed: int = 0  # of the visited
    problems: dict[ProblemKind, int] = field(default_factory=dict)  # of the listed
    edited: int = 0

    def including(self, observations: Iterable[Observation]) -> "VisitTotals":
        visited, listed, edited = self.visited, self.listed, self.edited
        inconclusive, problems = Counter(self.inconclusive), Counter(self.problems)
        for seen in observations:
            if seen.visit.inconclusive:
                inconclusive[seen.visit.inconclusive] += 1
                continue
            visited, listed, edited = visited + 1, listed + seen.page.listed, edited + bool(seen.edits)
            if seen.record and seen.record.problem:
                problems[seen.record.problem] += 1
        return VisitTotals(visited, dict(inconclusive), listed, dict(problems), edited)
