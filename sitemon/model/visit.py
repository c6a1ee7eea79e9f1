"""A visit to a page: what it saw, how it is judged and stored, and which visits a site has left."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from sitemon.model.file import Validators
from sitemon.model.problem import ProblemKind

# The old and new value of each field that differs between two visits.
PageEdits = dict[str, tuple[str | None, str | None]]

PERMANENT_REDIRECTS = (301, 308)
TEXT_CUT = "…"  # the last block of a text that was too long to keep whole
LEAST_SECTION = 10  # pages. A section with fewer is small
SMALL_SECTIONS = "*"  # in place of a section's name: all small ones together


@dataclass(frozen=True)
class Visit:
    """What a request saw. All but `hops` and `via` describe the end of the redirects. Stored as JSON."""

    status: int | None = None  # None if no answer came, or the redirects never end
    hops: tuple[int, ...] = ()  # each redirect's status. A meta refresh is 301 if instant, else 302
    target: str | None = None  # where the redirects end or were stopped, if that is another page
    loops: bool = False
    inconclusive: str | None = None  # why it proves nothing: "HTTP 429", "a challenge page"
    blocked: bool = False  # robots.txt bars sitemon from the address, so nothing was requested
    soft_404: bool = False  # 200 with what a made-up address gets, while the start page has something else
    is_html: bool = False
    noindex: str | None = None  # what says so: "meta tag" or "X-Robots-Tag header"
    robots: str | None = None  # the directives that bind Googlebot, from tags and headers
    canonical: str | None = None  # absolute, also if it is the page's own address
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    price: str | None = None  # "49 EUR"
    text: tuple[str, ...] = ()  # the main text, block by block
    has_main: bool = False  # the page marks its main text, as with <main>
    validators: Validators | None = None
    via: tuple[str, ...] = field(default=(), compare=False)  # where each hop led, apart from `target`

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410) or self.soft_404

    @property
    def is_temporary(self) -> bool:
        return any(hop not in PERMANENT_REDIRECTS for hop in self.hops)


class PageToVisit(NamedTuple):
    """A page to visit."""

    id: int
    key: str
    url: str
    listed: bool = True
    moved_to: str | None = None
    is_random: bool = False  # nothing about it led to its choice, so it can stand for its section
    is_in_turn: bool = False  # its ordinary turn has come
    is_redated: bool = False  # it has a new lastmod


class StoredVisit(NamedTuple):
    """The last conclusive visit to a page while it was listed."""

    visit: Visit | None  # None once `db prune` has taken it
    at: datetime
    check: int
    problem: ProblemKind | None = None
    # What the page is like when nothing new is wrong with it. None if it has never been seen so.
    usual: ProblemKind | Literal["sound"] | None = None
    title: str | None = None  # the last that it had
    left_out: tuple[str, ...] = ()  # marks the blocks of its text that change by themselves


class JudgedVisit(NamedTuple):
    page: PageToVisit
    at: datetime
    visit: Visit
    target_is_listed: bool = False
    is_usual: bool = False  # it left unvisited, with the fault that most of its section always had
    # The rest are for a conclusive visit to a listed page.
    record: StoredVisit | None = None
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

    def including(self, judged_visits: Iterable[JudgedVisit]) -> "VisitTotals":
        visited, listed, edited = self.visited, self.listed, self.edited
        inconclusive, problems = Counter(self.inconclusive), Counter(self.problems)
        for seen in judged_visits:
            if seen.visit.inconclusive:
                inconclusive[seen.visit.inconclusive] += 1
                continue
            visited, listed, edited = visited + 1, listed + seen.page.listed, edited + bool(seen.edits)
            if seen.record and seen.record.problem:
                problems[seen.record.problem] += 1
        return VisitTotals(visited, dict(inconclusive), listed, dict(problems), edited)
