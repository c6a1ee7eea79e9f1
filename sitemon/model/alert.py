"""Alerts: the facts that are stored about one, and the words that are made of them when it is shown."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sitemon.model.certificate import Certificate
from sitemon.model.problem import Ending, Presence


class Rule(StrEnum):
    REMOVALS = "removals"
    BROKEN_PAGES = "broken_pages"
    BROKEN_REDIRECTS = "broken_redirects"
    PROTECTED = "protected"
    REGRESSIONS = "regressions"
    MISSING = "missing"
    ROBOTS = "robots"
    FOREIGN_HOST = "foreign_host"
    CERTIFICATE = "certificate"
    UNREADABLE = "unreadable"


PROBLEM_RULES = (
    Rule.REMOVALS,
    Rule.BROKEN_PAGES,
    Rule.BROKEN_REDIRECTS,
    Rule.PROTECTED,
    Rule.REGRESSIONS,
    Rule.MISSING,
)


class AlertState(StrEnum):
    RAISED = "raised"
    OPEN = "open"
    RESOLVED = "resolved"
    ACKNOWLEDGED = "acknowledged"

    @property
    def is_open(self) -> bool:
        return self in (AlertState.RAISED, AlertState.OPEN)


class EventKind(StrEnum):
    RAISED = "raised"
    WORSE = "worse"
    FLAPPING = "flapping"
    OPEN = "open"  # only its facts are news
    REMINDER = "reminder"
    PAGES_ACKNOWLEDGED = "pages-acknowledged"  # some, and the alert stays open
    RESOLVED = "resolved"
    ACKNOWLEDGED = "acknowledged"
    REOPENED = "reopened"  # an acknowledgement was taken back

    @property
    def is_by_hand(self) -> bool:
        return self in (EventKind.ACKNOWLEDGED, EventKind.PAGES_ACKNOWLEDGED, EventKind.REOPENED)

    @property
    def state(self) -> AlertState:
        if self in (EventKind.RAISED, EventKind.WORSE, EventKind.FLAPPING):
            return AlertState.RAISED
        return AlertState(self.value) if self.value in list(AlertState) else AlertState.OPEN


@dataclass(frozen=True)
class Count:
    presence: Presence
    kind: str | None  # None: no conclusive visit yet
    pages: int
    detail: str | None = None  # if nearly all of them share it


@dataclass(frozen=True)
class Affected:
    """How many of a section's, a rewrite's or a file's pages are hit."""

    name: str
    pages: int
    of: int = 0  # 0 if that is not known
    fate: str | None = None  # of a file: "empty", "failing", "not in its index" or "not in robots.txt"


@dataclass(frozen=True)
class Example:
    url: str
    presence: Presence
    kind: str | None
    detail: str | None = None
    target: str | None = None
    moved_to: str | None = None
    is_unlisted_homepage: bool = False  # it is watched with its twins

    @property
    def is_twin(self) -> bool:
        return self.presence is Presence.TWIN and not self.is_unlisted_homepage


@dataclass(frozen=True)
class ProblemFacts:
    """Only numbers that were counted. Each list has the largest first."""

    counts: tuple[Count, ...] = ()
    sections: tuple[Affected, ...] = ()
    other_sections: int = 0
    rewrites: tuple[Affected, ...] = ()
    files: tuple[Affected, ...] = ()
    other_files: int = 0
    subjects: tuple[Count, ...] = ()  # each regression by itself, since a page may have several
    other_subjects: int = 0
    examples: tuple[Example, ...] = ()
    site_size: int = 0  # 0 if the pages left in several checks
    checks: tuple[int, int] = (0, 0)  # the first and last in which they began
    came_with_page: int = 0
    more_expected: bool = False  # visits that are still to come will probably find more
    due: int = 0  # pages whose last visit is about to be repeated
    not_rechecked: int = 0  # pages whose last visit was inconclusive
    ended: dict[Ending, int] = field(default_factory=dict)
    ended_counts: tuple[Count, ...] = ()  # what was wrong with the listed pages that are healthy again
    ended_in: str | None = None  # the section, if those are all in one
    acknowledged: int = 0
    not_lost: int = 0  # other pages that were removed in those checks, and have a working redirect
    faulty_before: int = 0  # further ones, which were cleaned up or are in another alert
    broke_later: int = 0  # further ones, which had a working redirect and have lost it
    below_peak: int = 0  # if small losses added up to the alert

    @property
    def is_partly_over(self) -> bool:
        """Some pages are fixed or accepted, or are listed again beside those that left."""
        places = {count.presence is Presence.LISTED for count in self.counts}
        return bool(self.ended or self.acknowledged) or len(places) > 1


@dataclass(frozen=True)
class FileFacts:
    failing: tuple[tuple[str, str], ...] = ()  # the first few, each with its error
    count: int = 0
    holds_back: bool = False
    sees_nothing: bool = False  # no page of the site can be read
    is_down: bool = False  # robots.txt cannot be had either
    visits_fail: str | None = None  # why most visits are inconclusive
    ended: tuple[str, ...] = ()  # the first few that failed before
    ended_count: int = 0
    read_again: int = 0


@dataclass(frozen=True)
class RobotsFacts:
    examples: tuple[str, ...] = ()  # paths
    new_rules: tuple[str, ...] = ()
    pages_left: bool = False  # it ended because they did, and the rules are the same


@dataclass(frozen=True)
class HostFacts:
    hosts: tuple[str, ...] = ()
    example: str | None = None


@dataclass(frozen=True)
class CertificateFacts:
    due: tuple[Certificate, ...] = ()  # the most urgent first
    seen_at: datetime | None = None
    renewed: tuple[Certificate, ...] = ()  # those that have come in their place


@dataclass(frozen=True)
class Facts:
    """What an alert concerns at one moment. A rule fills in the part that is its own."""

    pages: int = 0
    problems: ProblemFacts = ProblemFacts()
    files: FileFacts = FileFacts()
    robots: RobotsFacts = RobotsFacts()
    hosts: HostFacts = HostFacts()
    certificates: CertificateFacts = CertificateFacts()
    clicks: int = 0  # of those pages
    site_clicks: int = 0
    clicks_at: datetime | None = None  # when they were imported
    is_competitor: bool = False  # then there is nothing to advise
    by_config: bool = False  # an edit of the config ended it
    is_clear: bool = False  # it would be resolved if it were not flapping
    words: tuple[str, str, str] | None = None  # all that format 0001 kept: headline, message and advice

    @property
    def size(self) -> tuple[int, int, int]:
        """Its pages, its files, and the regressions that it names, of which a page may have several."""
        return self.pages, self.files.count, sum(count.pages for count in self.problems.subjects)

    @property
    def is_mostly_unknown(self) -> bool:
        """The last visits could not judge its pages, as when they are blocked, or down with a regression."""
        return 0 < self.pages <= 2 * self.problems.not_rechecked

    @property
    def seen_broken(self) -> int:
        """The pages whose problem a visit has seen since the repair began."""
        return max(self.pages - self.problems.due - self.problems.not_rechecked, 0)


@dataclass(frozen=True)
class Tracked:
    """What a rule needs to follow its alert, besides the problems."""

    names: tuple[str, ...] = ()  # hosts or files
    good_robots: str = ""  # robots.txt as it was before
    visits: bool = False  # most are inconclusive


@dataclass(frozen=True)
class AlertRecord:
    number: int
    rule: Rule
    opened_in: int
    opened_at: datetime
    notified_at: datetime
    size: int  # pages or files, estimates included, when it was last raised
    reminders: int = 0
    flapping: bool = False
    clear_checks: int = 0  # in a row, while it is flapping
    closed_at: datetime | None = None
    acknowledged: bool = False
    tracked: Tracked = Tracked()
    facts: Facts = Facts()  # those of its last event
    incident: int = 0  # the number of the first alert of its incident


class AlertEvent(NamedTuple):
    alert: AlertRecord
    kind: EventKind
    at: datetime
    check: int  # the site's last at that time
    facts: Facts
    number: int = 0  # among the site's events
    by_recheck: bool = False


@dataclass(frozen=True)
class Alert:
    """Where one alert stands, in words."""

    rule: Rule
    state: AlertState
    headline: str  # fits a subject line: "212 pages removed from /products (180 gone)"
    message: str  # the rows of `table` as sentences
    advice: str  # what to do; empty once it is closed. Commands and config keys are in `backticks`
    opened_in: int  # the number of the check that first raised it
    opened_at: datetime
    reminder: bool = False  # still open, and the daily reminder is due
    pages: int = 0  # how many it concerns
    number: int = 0  # among the site's alerts
    facts: Facts = Facts()
    remedy: str = ""  # the advice without its commands, for where none can be typed
    clicks_at: datetime | None = None  # the import that the message's clicks are from
    hint: str = ""  # the part of the advice that names a command to learn more
    close_with: str = ""  # the command that acknowledges it
    incident: int = 0  # the number of the first alert of its incident
    others: tuple["Alert", ...] = ()  # if it stands for its whole incident: the other alerts
    table: tuple[tuple[str, str], ...] = ()  # labelled facts: what was hit, and the likely cause
    fault: str = ""  # what is wrong, with no "now" and no clicks; empty once nothing is
    past_fault: str = ""  # `fault` for an incident that is over: "12 pages had noindex"

    @property
    def is_open(self) -> bool:
        return self.state.is_open

    @property
    def began_in(self) -> int:
        """The check that raised it, or the first whose removals it still holds, if that is a later one."""
        first_loss = self.facts.problems.checks[0] if self.rule is Rule.REMOVALS else 0
        return max(self.opened_in, first_loss)

    @property
    def is_news(self) -> bool:
        is_own_news = self.state in (AlertState.RAISED, AlertState.RESOLVED) or self.reminder
        return is_own_news or any(other.is_news for other in self.others)


@dataclass(frozen=True)
class Incident:
    alert: Alert  # all its alerts as one: at their worst, or as they last stood if it is still open
    raised: datetime
    closed: datetime | None = None
    ending: Alert | None = None  # as one, too
    worst: Alert | None = None  # if it is still open, and had more pages before
    # If it began smaller than at its worst, or with another fault: as it was raised, and when it grew.
    first: Alert | None = None
    grown_at: datetime | None = None

    @property
    def rules(self) -> list[Rule]:
        return [*dict.fromkeys(alert.rule for alert in (self.alert, *self.alert.others))]

    @property
    def outcome(self) -> AlertState:
        return self.ending.state if self.ending else AlertState.OPEN
