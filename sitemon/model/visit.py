"""A visit to a page: what it saw, what was known before, and which visits a site has left."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import NamedTuple

from sitemon.model.change import VisitSummary
from sitemon.model.file import Validators
from sitemon.model.host import HostLimit
from sitemon.model.problem import Around, Fault, Problem, Unlisted
from sitemon.model.usual import Usual

# The old and new value of each field that differs between two visits.
PageEdits = dict[str, tuple[str | None, str | None]]

PERMANENT_REDIRECTS = (301, 308)
BLOCKED = "robots.txt blocks it"  # why a visit is inconclusive
WALL = "the answer that a made-up URL gets"  # likewise. What it says follows
TEXT_CUT = "…"  # begins the last block of a text that was too long to keep whole. A checksum follows
LEAST_SECTION = 10  # pages. A section with fewer is small
BARE_TEXT = 40  # characters, enough for "Loading" or a link that skips the menu
SMALL_SECTIONS = "*"  # in place of a section's name: all small ones together


@dataclass(frozen=True)
class Visit:
    """What a request saw. All but `hops` and `via` describe the end of the redirects. Stored as JSON."""

    status: int | None = None  # None if no answer came, or the redirects never end
    hops: tuple[int, ...] = ()  # each redirect's status. A meta refresh is 301 if instant, else 302
    target: str | None = None  # where the redirects end or were stopped, if that is another page
    loops: bool = False
    inconclusive: str | None = None  # why it proves nothing: "HTTP 429", "a challenge page"
    blocked: bool = False  # robots.txt blocks sitemon from the URL, so nothing was requested
    soft_404: bool = False  # 200 with what a made-up URL gets, while the homepage has something else
    is_html: bool = False
    noindex: str | None = None  # what says so: "meta tag", "X-Robots-Tag header", "unavailable_after date"
    robots: str | None = None  # the directives that bind Googlebot, from tags and headers
    canonical: str | None = None  # absolute, also if it is the page's own URL
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    price: str | None = None  # of each offer: "49 EUR, 59 EUR"
    text: tuple[str, ...] = ()  # the main text, block by block
    has_main: bool = False  # the page marks its main text, as with <main>
    has_scripts: bool = field(default=False, compare=False)
    is_cut: bool = field(default=False, compare=False)  # the page is too large to be read to its end
    is_shell: bool = field(default=False, compare=False)  # without its scripts it has no content of its own
    # Format 0004 did not read the facts from here to `elements`. None is unknown, and empty is absent.
    text_length: int | None = None  # of the whole main text, in characters
    availability: str | None = None  # "InStock"
    schema: tuple[str, ...] | None = None  # the top-level schema.org types, sorted
    has_invalid_schema: bool = False  # some JSON-LD does not parse
    analytics: tuple[str, ...] | None = None  # each service with its id, sorted: "Google Analytics G-AB12"
    hreflang: tuple[tuple[str, str], ...] | None = None  # each language with its absolute URL, sorted
    elements: tuple[tuple[str, bool], ...] = ()  # each selector of `expect`, and whether the page has it
    outside_head: tuple[str, ...] = ()  # "canonical" and "hreflang", if the body has such a link
    validators: Validators | None = None
    # Characters in blocks that look like no content, such as a sidebar: in those that are left out of
    # `text`, and in those that are part of it because they hold most of the page's words.
    aside_length: int = field(default=0, compare=False)
    restored_length: int = field(default=0, compare=False)
    # The indexes of `text` with the items of each list sorted. Empty if that is the page's own order.
    text_order: tuple[int, ...] = field(default=(), compare=False)
    charset: str | None = field(default=None, compare=False)  # unless it is UTF-8
    via: tuple[str, ...] = field(default=(), compare=False)  # where each hop led, apart from `target`
    # Keys, in the page's order and each once. None unless the page was read, which a 304 is not.
    links: tuple[str, ...] | None = field(default=None, compare=False)  # of <a href> without nofollow
    assets: tuple[str, ...] = field(default=(), compare=False)  # its stylesheets and scripts

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410) or self.soft_404

    @property
    def fails(self) -> bool:
        return self.status is not None and self.status >= 400

    @property
    def is_readable(self) -> bool:
        """The page itself answered, so what it says can be judged."""
        return self.status == 200 and not (self.target or self.soft_404 or self.inconclusive)

    @property
    def is_bare(self) -> bool:
        """It has next to no text."""
        return not self.h1 and sum(map(len, self.text)) <= BARE_TEXT

    @property
    def is_from_format_0004(self) -> bool:
        """Such a visit lacks some facts, and its text, price and charset were read by other rules."""
        return self.status == 200 and not self.inconclusive and self.text_length is None

    @property
    def is_temporary(self) -> bool:
        return any(hop not in PERMANENT_REDIRECTS for hop in self.hops)


class Occasion(NamedTuple):
    """A check with the visits that follow it, or something that the user does after it, such as a recheck."""

    check: int
    is_recheck: bool = False

    @property
    def number(self) -> int:
        """Grows with time, whatever the clock does."""
        return 2 * self.check + self.is_recheck

    @property
    def first_seen_by(self) -> int:
        """The first check whose state includes these visits. A recheck leaves the one before it alone."""
        return self.check + self.is_recheck


class Reason(IntEnum):
    """Why a page is in the queue of visits. The lowest goes first."""

    RECHECK = 1
    ALERT = 2  # another page of its alert, or with its fault, has changed. Or it is listed again
    SWEEP = 3
    UNLISTED = 4  # it has left the sitemap, or was imported
    ROUTINE = 5
    CRAWL = 6


FOLLOW_UPS = tuple(reason for reason in Reason if reason is not Reason.CRAWL)


class PageToVisit(NamedTuple):
    id: int
    key: str
    url: str
    listed: bool = True
    moved_to: str | None = None
    reason: Reason = Reason.ROUTINE
    sweep: str | None = None  # the section that it is visited for
    is_in_turn: bool = False  # nothing speaks for a change, so it is requested conditionally
    is_redated: bool = False  # it has a new lastmod


class History(NamedTuple):
    """All that is stored of a page."""

    visited_at: datetime | None = None  # conclusively
    inconclusive: str | None = None  # why a later try proved nothing
    facts: int = 0  # the number of its latest facts
    summary: VisitSummary | None = None  # of those
    last: Visit | None = None  # the latest facts from a time when it was listed
    had: Visit | None = None  # the latest of those in which it was readable
    healthy: int | None = None  # the number of the latest of those in which it was healthy
    by_number: Mapping[int, Visit] = {}  # those, and the ones that its problems name
    seen_listed: bool = False
    validators: Validators | None = None
    left_out: tuple[str, ...] = ()  # marks the blocks of its text that change by themselves
    problems: tuple[Problem, ...] = ()  # the open ones
    unlisted: Unlisted | None = None
    expected_target: str | None = None  # of its redirect, if it is unlisted


class Visited(NamedTuple):
    """A visit that is confirmed, and ready to be stored."""

    page: PageToVisit
    at: datetime
    visit: Visit
    summary: VisitSummary
    just_came: bool = False  # it has just been added, restored or moved to
    target_is_listed: bool = False
    left_out: tuple[str, ...] = ()
    edits: PageEdits | None = None  # empty if the page has a new lastmod and is as it was
    previous_at: datetime | None = None  # the time of the visit that it was compared with
    around: Around = Around()
    regression: str | None = None  # the kind of its worst


class PageChange(NamedTuple):
    url: str
    fields: PageEdits


class Among(StrEnum):
    LISTED = "listed"
    NEW_PAGES = "new-pages"
    UNLISTED = "old-urls"  # with the removed pages that were acknowledged while they still answered


@dataclass(frozen=True)
class Sweep:
    """Visits through a section in which a new problem has shown."""

    section: str
    kind: str
    among: Among
    began: Occasion
    visits: int = 0
    hits: int = 0  # visits that found the problem where it was not known
    broke: int = 0  # hits on pages that were seen without it, or that have just come
    size: int = 0  # all the pages that it is to visit. 0 while it only revisits
    has_more: bool = True  # some of them have not been queued yet
    finished: bool = False

    def covers(self, section: str, size: int) -> bool:
        if self.section == SMALL_SECTIONS:
            return size < LEAST_SECTION or self.among is Among.UNLISTED
        return section == self.section


@dataclass(frozen=True)
class VisitState:
    """What one round of visits leaves to the next, besides the queue."""

    cursor: int = 0  # the place in the order that gives every page its turn
    sweeps: tuple[Sweep, ...] = ()
    follow_ups: int = 0  # made since the last check began
    given_up: tuple[str, ...] = ()  # hosts that get no more visits before the next check
    host_limits: dict[str, HostLimit] = field(default_factory=dict)
    usual: dict[str, Usual] = field(default_factory=dict)  # by origin
    batches: int = 0  # ever stored, which tells a reader that its lists are out of date
    health: tuple[int, int] | None = None  # the listed pages that were visited, and those with a problem

    def reasons_allowed(self, follow_up: int) -> tuple[Reason, ...]:
        """Those for which the queue's pages may be visited, with that limit on follow-up visits."""
        return FOLLOW_UPS if self.follow_ups < follow_up else (Reason.RECHECK, Reason.ROUTINE)


@dataclass
class VisitBatch:
    """What a round has seen since its last batch, and what it leaves to the next."""

    state: VisitState
    visits: list[Visited] = field(default_factory=list)
    to_count: list[Visited] = field(default_factory=list)  # for a check's totals
    queued: list[PageToVisit] = field(default_factory=list)
    # The other pages of these alerts, and those with these faults, are to be visited.
    changed_alerts: set[int] = field(default_factory=set)
    fixed_faults: set[Fault] = field(default_factory=set)
    targets: dict[str, Visit] = field(default_factory=dict)  # the visits to what pages link to and load
    assets: set[str] = field(default_factory=set)  # among those
    turns_owed: int = 0  # routine visits beyond those that a check plans itself


@dataclass(frozen=True)
class VisitTotals:
    """What the visits of one check found."""

    visited: int = 0  # conclusively
    inconclusive: dict[str, int] = field(default_factory=dict)  # by cause
    listed: int = 0  # of the visited
    problems: dict[str, int] = field(default_factory=dict)  # of the listed
    edited: int = 0
    shells: int = 0  # of the listed, those that have no content without JavaScript

    @property
    def saw_little(self) -> bool:
        return 2 * self.shells > (self.listed or self.visited)

    def including(self, visits: Iterable[Visited]) -> "VisitTotals":
        visited, listed, edited, shells = self.visited, self.listed, self.edited, self.shells
        inconclusive, problems = Counter(self.inconclusive), Counter(self.problems)
        for seen in visits:
            if seen.visit.inconclusive:
                inconclusive[seen.visit.inconclusive] += 1
                continue
            visited, listed, edited = visited + 1, listed + seen.page.listed, edited + bool(seen.edits)
            shells += seen.page.listed and seen.visit.is_shell and seen.regression != "empty"
            if seen.page.listed and (kind := seen.summary.problem or seen.regression):
                problems[kind] += 1
        return VisitTotals(visited, dict(inconclusive), listed, dict(problems), edited, shells)
