"""What the alert rules remember from one check to the next."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.model.alert import Alert, AlertState, Rule


@dataclass(frozen=True)
class Trouble:
    """What a rule found, in words and in the numbers that it needs to follow it up."""

    headline: str
    message: str
    advice: str
    size: int  # pages or files when it was last raised
    since: int = 0  # the first check whose lost pages belong to it
    until: int = 0  # the check that last raised it
    total: int = 0  # `size`, and the smaller losses since
    subjects: tuple[str, ...] = ()  # hosts, or files
    good_robots: str = ""  # robots.txt as it was before
    update: str = ""  # what has happened since `message` was written


@dataclass(frozen=True)
class Incident:
    """An open alert."""

    rule: Rule
    trouble: Trouble
    opened_in: int
    opened_at: datetime
    told_at: datetime
    reminders: int = 0

    def as_alert(self, state: AlertState = AlertState.OPEN, reminder: bool = False) -> Alert:
        message = f"{self.trouble.message} {self.trouble.update}".strip()
        words = (self.trouble.headline, message, self.trouble.advice)
        return Alert(self.rule, state, *words, self.opened_in, self.opened_at, reminder)


@dataclass(frozen=True)
class Step:
    """A check after the site's recent peak that changed its size."""

    check: int
    at: datetime
    gain: int  # negative for a net loss


@dataclass(frozen=True)
class RobotsGap:
    """robots.txt has stopped giving rules, perhaps only behind a challenge page or during a deploy."""

    since: datetime
    last_text: str


@dataclass(frozen=True)
class Watch:
    incidents: tuple[Incident, ...] = ()
    since_peak: tuple[Step, ...] = ()
    accepted_files: tuple[str, ...] = ()  # failing, and acknowledged
    former_hosts: tuple[str, ...] = ()  # had pages once, and were no cause for alarm
    robots_gap: RobotsGap | None = None

    def incident(self, rule: Rule) -> Incident | None:
        return next((incident for incident in self.incidents if incident.rule is rule), None)

    @property
    def leaked_hosts(self) -> tuple[str, ...]:
        incident = self.incident(Rule.FOREIGN_HOST)
        return incident.trouble.subjects if incident else ()

    @property
    def first_check_of_alerts(self) -> int | None:
        """The first check whose lost pages an open alert waits for."""
        return min(filter(None, (incident.trouble.since for incident in self.incidents)), default=None)

    @property
    def first_check_needed(self) -> int | None:
        """The losses of earlier checks can be forgotten."""
        checks = (self.first_check_of_alerts, *(step.check for step in self.since_peak))
        return min(filter(None, checks), default=None)


class LossGroup(NamedTuple):
    check: int
    protected: bool
    rewrite: str  # empty for removals


class Loss(NamedTuple):
    """A lost page that is not back."""

    page: int
    group: LossGroup
    gone: bool  # it answered 404 or 410, or most of those visited with it did
    url: str = ""
