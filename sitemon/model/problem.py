"""What is wrong with one page now."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class ProblemKind(StrEnum):
    """A page's problem is the first of these that applies."""

    REDIRECT_LOOP = "redirect-loop"
    REDIRECTS_TO_START = "redirects-to-start"
    REDIRECTS_TO_BROKEN = "redirects-to-broken"
    REDIRECTED = "redirected"
    GONE = "gone"
    ERROR = "error"
    NOINDEX = "noindex"
    CANONICALISED = "canonicalised"
    UNTITLED = "untitled"
    UNLISTED = "unlisted"
    WRONG_TARGET = "wrong-target"
    TEMPORARY_REDIRECT = "temporary-redirect"
    REDIRECT_CHAIN = "redirect-chain"


MINOR = frozenset({ProblemKind.WRONG_TARGET, ProblemKind.TEMPORARY_REDIRECT, ProblemKind.REDIRECT_CHAIN})
ONLY_WHEN_LISTED = frozenset({ProblemKind.REDIRECTED, ProblemKind.CANONICALISED, ProblemKind.UNTITLED})

# Most important first: the order of every list. A page that is down goes before one that only misleads.
BY_IMPORTANCE = (
    ProblemKind.GONE,
    ProblemKind.ERROR,
    ProblemKind.NOINDEX,
    *(kind for kind in ProblemKind if kind not in (ProblemKind.GONE, ProblemKind.ERROR, ProblemKind.NOINDEX)),
)


class Presence(StrEnum):
    """Where a page stands in the sitemap. All but the first have *left*."""

    LISTED = "listed"
    REMOVED = "removed"
    MOVED = "moved"  # the old address of a move
    HELD = "held"  # missing from the files that were read, but it may be in one that failed
    CLICKED = "clicked"  # in no sitemap, and known from imported clicks. Its problem is never new


class Ending(StrEnum):
    RELISTED = "relisted"
    REDIRECTED = "redirected"
    SOUND = "sound"  # it answers as it should
    CLEANED_UP = "cleaned-up"  # it left the sitemap, where it did not belong
    IGNORED = "ignored"  # by the config
    LAPSED = "lapsed"


class Problem(NamedTuple):
    """A page's latest problem, open or closed. Flat, because a million pages can leave at once."""

    page: int
    presence: Presence
    kind: ProblemKind | None  # None for a page that moved or is held back, until a visit finds one
    section: str
    since: datetime
    check: int  # the one in which it began
    is_new: bool = True  # only a new problem can raise an alert
    came_with_page: bool = False
    protected: bool = False
    # For a page that left: how many pages there were before, the file that listed it, and its move.
    section_size: int = 0
    site_size: int = 0
    file: int = 0
    rewrite: str | None = None
    moved_to: str | None = None
    # The last conclusive visit.
    visited_at: datetime | None = None
    status: int | None = None
    hops: str | None = None  # "301 308"
    target: str | None = None  # where its redirects end, or its canonical
    detail: str | None = None  # what pages with one cause share: "X-Robots-Tag header", "HTTP 500"
    inconclusive: str | None = None  # why a later visit proved nothing
    tried_in: int = 0  # the check of the last visit, conclusive or not
    due: bool = False  # for a follow-up visit
    alert: int | None = None  # the number of its `removals` or `broken_pages` alert
    told: bool = False  # a message of that alert has counted or estimated it
    protected_alert: int | None = None
    acknowledged_at: datetime | None = None
    closed_at: datetime | None = None
    ending: Ending | None = None
    # These two are not stored with it.
    url: str = ""
    clicks: int | None = None

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    @property
    def is_serious(self) -> bool:
        """Open, new and not minor. For a page that left, that is being lost."""
        return self.is_open and self.is_new and self.kind is not None and self.kind not in MINOR

    def alerts_to_revisit(self, after: "Problem | None") -> set[int | None]:
        """Once a visit finds one of an alert's problems changed, the others may have changed too."""
        has_changed = (
            after
            and self.is_serious
            and (self.visited_at or not after.is_serious)
            and after.kind is not self.kind
        )
        return {self.alert, self.protected_alert} if has_changed else set()

    @property
    def hop_statuses(self) -> list[int]:
        return [*map(int, (self.hops or "").split())]


class ProblemGroup(NamedTuple):
    """Problems that are alike in all that the alert rules look at."""

    presence: Presence
    kind: ProblemKind | None
    section: str  # empty for pages that left sections too small to name
    check: int
    is_new: bool
    came_with_page: bool
    protected: bool
    file: int
    rewrite: str | None
    detail: str | None
    visited: bool
    due: bool
    alert: int | None
    told: bool
    protected_alert: int | None
    acknowledged: bool
    ending: Ending | None
    pages: int
    since: datetime
    section_size: int  # for listed pages, the sizes are those of now
    site_size: int
    clicks: int

    @property
    def is_serious(self) -> bool:
        return self.ending is None and self.is_new and self.kind is not None and self.kind not in MINOR

    @property
    def counts(self) -> bool:
        """Whether these pages count for an alert."""
        return self.is_serious and not self.acknowledged

    @property
    def awaits_visit(self) -> bool:
        return self.ending is None and self.is_new and self.due and not self.visited and not self.acknowledged


class ImportedClicks(NamedTuple):
    pages: int  # with a click or more
    clicks: int
    protected: int  # the pages that bring half of them
    unlisted: int  # in no sitemap now, and so due for a visit
    left_out: int  # addresses of other sites, or that the config ignores
