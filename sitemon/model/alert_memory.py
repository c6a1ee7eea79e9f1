"""What the alert rules remember of a site from one check to the next, besides its alerts and problems."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class CheckSincePeak:
    """A check after the site's recent peak in which pages came or left."""

    check: int
    at: datetime
    came: int = 0


@dataclass(frozen=True)
class RobotsGap:
    """robots.txt has stopped giving rules, perhaps only behind a challenge page or during a deploy."""

    since: datetime
    last_text: str


@dataclass(frozen=True)
class AlertMemory:
    since_peak: tuple[CheckSincePeak, ...] = ()
    came_since_told: int = 0  # new pages since the open `removals` alert was last raised
    accepted_files: tuple[str, ...] = ()  # failing, and acknowledged
    barred_files: tuple[str, ...] = ()  # failing because robots.txt bars sitemon from them
    dropped_files: dict[int, tuple[str, bool]] = field(default_factory=dict)  # address, and had an index
    former_hosts: tuple[str, ...] = ()  # the site's own, which list no page any more
    robots_gap: RobotsGap | None = None
    visits_worked: bool = False  # most were conclusive in some check
    inconclusive_checks: int = 0  # in a row since then
    settings: str = ""  # those that decide what raises an alert, to notice an edit
    tidied_at: datetime | None = None
