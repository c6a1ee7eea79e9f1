"""Pages as the alert rules see them: each by its worst problem, and the like ones counted together."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from sitemon.model.problem import Ending, Presence


class State(StrEnum):
    """Where a problem stands."""

    COUNTS = "counts"  # open, new, not minor and not acknowledged
    UNVISITED = "unvisited"  # the page has left the sitemap, and has had no conclusive visit since
    HELD = "held"  # the page is held back, and works
    ACKNOWLEDGED = "acknowledged"
    OVER = "over"  # as far as alerts go: ended, hidden, minor or old


class ProblemGroup(NamedTuple):
    state: State
    presence: Presence = Presence.LISTED
    is_old_url: bool = False
    check: int = 0  # the one in which the pages left the sitemap, or else in which the problem began
    kind: str = ""
    detail: str | None = None
    section: str = ""  # empty for pages that left sections too small to name
    came_with_page: bool = False
    protected: bool = False
    file: int = 0
    rewrite: str | None = None
    is_queued: bool = False
    is_inconclusive: bool = False  # the last visit was
    alert: int | None = None
    notified: bool = False
    protected_alert: int | None = None
    ending: Ending | None = None
    pages: int = 1
    since: datetime = datetime.min.replace(tzinfo=UTC)
    section_size: int = 0  # before the pages left, or else now. For old URLs, how many of those there are
    site_size: int = 0
    clicks: int = 0
    estimate: float = 0  # how many pages it stands for while visits are outstanding
    may_grow: bool = False  # its section is still being visited

    @property
    def is_lost_or_broken(self) -> bool:
        """A removed page is lost until a visit finds its redirect."""
        is_unvisited_removal = self.state is State.UNVISITED and self.presence is Presence.REMOVED
        return self.state is State.COUNTS or is_unvisited_removal


class Healthy(NamedTuple):
    """Pages that left the sitemap together, and that a visit has found healthy."""

    check: int
    presence: Presence
    section: str
    rewrite: str | None
    has_broken: bool  # since
    pages: int
