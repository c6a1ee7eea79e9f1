"""Alerts, as reports and channels see them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Rule(StrEnum):
    REMOVALS = "removals"
    PROTECTED = "protected"
    ROBOTS = "robots"
    FOREIGN_HOST = "foreign_host"
    UNREADABLE = "unreadable"


class AlertState(StrEnum):
    RAISED = "raised"
    OPEN = "open"
    RESOLVED = "resolved"


@dataclass(frozen=True)
class Alert:
    """Where one rule stands in one check."""

    rule: Rule
    state: AlertState
    headline: str  # fits a subject line: "212 pages removed from /products (180 gone)"
    message: str  # whole sentences: what was hit, and the likely cause
    advice: str  # what to do; empty once resolved. Commands and config keys are in `backticks`
    opened_in: int  # the number of the check that first raised it
    opened_at: datetime
    reminder: bool = False  # still open, and the daily reminder is due

    @property
    def is_news(self) -> bool:
        return self.state is not AlertState.OPEN or self.reminder
