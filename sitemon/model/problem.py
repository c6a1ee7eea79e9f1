"""What is wrong with a page, and where the page stands in the sitemap."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

# In place of a page check's code: the URL is outside the sitemap, and no visit has shown what it does there.
UNVISITED = "unvisited"
UNLISTED = "unlisted"  # the page check for a removed page that still answers


class Presence(StrEnum):
    """Where a URL stands in the sitemap."""

    LISTED = "listed"
    REMOVED = "removed"
    MOVED = "moved"  # the old side of a move
    HELD = "held"  # missing from the files that were read, but it may be in one that failed
    CLICKED = "clicked"  # known from imported clicks
    IMPORTED = "imported"  # known from an imported redirect map
    TWIN = "twin"  # the homepage with the other scheme, or with or without `www.`
    LINKED = "linked"  # a page of the site links to it, or loads it

    @property
    def has_left(self) -> bool:
        """A check saw it go, so it was a page of the site."""
        return self in (Presence.REMOVED, Presence.MOVED, Presence.HELD)


class Origin(StrEnum):
    """How a problem began. All but the first are new, and only a new problem can raise an alert."""

    OLD = "old"  # as far as is known, the page always had it
    BROKE = "broke"  # the page was seen without it, or has left the sitemap with it
    CAME = "came"  # the page came into the sitemap with it
    SPREAD = "spread"  # a first visit found it, while the rest of the section was breaking


class Ending(StrEnum):
    RELISTED = "relisted"
    REDIRECTED = "redirected"
    HEALTHY = "sound"
    STILL_DOWN = "still-down"  # the page has another such problem
    CLEANED_UP = "cleaned-up"  # it left the sitemap, where it did not belong
    IGNORED = "ignored"  # by the config
    LAPSED = "lapsed"
    NEVER_HAD = "never-had"  # a loss was presumed, and the fix for the known pages did not end it
    LEFT = "left"  # a page with a regression is no longer listed


class Finding(NamedTuple):
    """What a page check finds at one visit."""

    detail: str | None = None  # what pages with one cause share: "X-Robots-Tag header", "HTTP 500"
    subject: str = ""  # tells apart a page's problems of one kind
    is_new: bool = True  # False if the page had it at its last visit too, for all that is known


class Around(NamedTuple):
    """What other URLs of the site say about a page's visit."""

    # These two are counted only for a title that has changed.
    pages_with_title: int = 0
    pages_with_old_title: int = 0  # before this round
    dead_links: tuple[Finding, ...] = ()
    dead_assets: tuple[Finding, ...] = ()


class Problem(NamedTuple):
    """One fault of one page, from its start to its end."""

    page: int
    kind: str  # the code of a page check, or UNVISITED
    origin: Origin
    section: str
    since: datetime
    check: int  # the one in which it began
    subject: str = ""
    detail: str | None = None
    hidden: bool = False  # the last visit could not judge it, as when the page was down
    acknowledged_at: datetime | None = None
    alert: int | None = None  # the one that holds it, of any rule but `protected`
    notified: bool = False  # a message of that alert has counted it
    protected_alert: int | None = None
    ended_at: datetime | None = None
    ending: Ending | None = None
    id: int | None = None  # None until it is stored
    had: int | None = None  # for a regression: the number of the page's last healthy facts before it

    @property
    def fault(self) -> "Fault":
        return Fault(self.section, self.kind, self.subject)

    @property
    def was_called_fixed(self) -> bool:
        """Its alert closed while it was hidden. If it shows again, that is news."""
        return self.hidden and self.notified and self.alert is None


class Fault(NamedTuple):
    """What the problems with one cause probably share."""

    section: str
    kind: str
    subject: str


class Unlisted(NamedTuple):
    """A URL that sitemon watches although no sitemap lists it. Once it has worked, it is an *old URL*."""

    page: int
    presence: Presence
    section: str
    since: datetime
    check: int
    # For a page that left: how many pages there were before, the file that listed it, and its move.
    section_size: int = 0
    site_size: int = 0
    file: int = 0
    rewrite: str | None = None
    moved_to: str | None = None
    worked: bool = False  # a visit has found it healthy since
    is_imported: bool = False

    @property
    def is_old_url(self) -> bool:
        return self.worked and self.presence is not Presence.HELD


class Tally(NamedTuple):
    """Open problems of listed pages that are alike."""

    section: str
    kind: str
    subject: str
    origin: Origin
    check: int
    is_acknowledged: bool
    since: datetime
    pages: int


class ProblemPage(NamedTuple):
    """A page with its worst open problem, as the lists show it."""

    page: int
    url: str
    presence: Presence
    kind: str | None  # None for a URL that no visit has judged, unless it was removed
    also: tuple[str, ...]  # the kinds of its other problems
    detail: str | None
    origin: Origin
    since: datetime
    check: int  # the one in which it left the sitemap, or else in which the problem began
    acknowledged_at: datetime | None
    alert: int | None
    is_old_url: bool
    moved_to: str | None
    protected: bool
    clicks: int | None
    # The last conclusive visit, and why a later one proved nothing.
    visited_at: datetime | None
    status: int | None
    hops: str | None  # "301 308"
    target: str | None  # where its redirects end, or its canonical
    inconclusive: str | None
    details: tuple[str, ...] = ()  # the links, assets, types or selectors of its problems of that kind
    id: int = 0  # of the problem
    linked_from: tuple[str, ...] = ()  # a few pages
    linking_pages: int = 0  # how many there are

    @property
    def is_new(self) -> bool:
        return self.origin is not Origin.OLD

    @property
    def hop_statuses(self) -> list[int]:
        return [*map(int, (self.hops or "").split())]


class ImportedClicks(NamedTuple):
    pages: int  # with a click or more
    clicks: int
    protected: int  # the pages that bring half of them
    unlisted: int  # in no sitemap now, and so due for a visit
    left_out: int  # URLs of other sites, or that the config ignores
    notes: tuple[str, ...] = ()  # of rows without a usable URL


class ImportedRedirects(NamedTuple):
    watched: int
    listed: int  # still in the sitemap, and so watched as pages
    left_out: int  # URLs of other sites, or that the config ignores
    notes: tuple[str, ...] = ()  # of rows without a usable URL
