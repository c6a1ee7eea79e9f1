"""The rules whose alerts hold problems. Each is a filter on the open problems, with a threshold."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple, TypeVar

from sitemon.alerts.lifecycle import mostly_back
from sitemon.config.settings import Threshold
from sitemon.core.spool import grouped
from sitemon.model.address import TOP_LEVEL
from sitemon.model.alert import AlertRecord, Rule
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.problem import Ending, Presence
from sitemon.model.problem_group import ProblemGroup, State
from sitemon.model.visit import LEAST_SECTION
from sitemon.page_checks import REGRESSIONS

K = TypeVar("K", bound=Hashable)
Groups = Sequence[ProblemGroup]
Weight = Callable[[ProblemGroup], float]

WEEK = timedelta(days=7)
LEAST_FOR_A_PERCENTAGE = 3


def _lost_or_broken(group: ProblemGroup) -> bool:
    return group.is_lost_or_broken


def _has_left(group: ProblemGroup) -> bool:
    return group.presence.has_left and not group.is_old_url and group.kind not in REGRESSIONS


def _is_listed(group: ProblemGroup) -> bool:
    return group.presence is Presence.LISTED


def _held_back(group: ProblemGroup) -> bool:
    return (
        group.presence is Presence.HELD
        and group.state in (State.HELD, State.UNVISITED)
        and not group.estimate
    )


@dataclass(frozen=True)
class PageRule:
    takes: Callable[[ProblemGroup], bool]  # the pages that may raise it
    counts: Callable[[ProblemGroup], bool] = _lost_or_broken  # those of its pages that are still wrong
    adds_up_for: timedelta | None = None  # the findings that count together, if not only those of one check
    waits: int = 0  # checks
    least: int = 0  # pages

    def weight(self, group: ProblemGroup) -> float:
        """With the pages that visits will probably yet find."""
        return group.estimate if self.counts is _lost_or_broken else group.pages * self.counts(group)

    def may_count(self, group: ProblemGroup) -> bool:
        return self.counts(group) or self.weight(group) > 0


# Each check visits only some of a large site, so a week's findings on pages count together.
RULES = {
    Rule.REMOVALS: PageRule(_has_left),
    Rule.BROKEN_PAGES: PageRule(
        lambda group: _is_listed(group) and group.kind not in REGRESSIONS, adds_up_for=WEEK
    ),
    Rule.REGRESSIONS: PageRule(
        lambda group: _is_listed(group) and group.kind in REGRESSIONS, adds_up_for=WEEK
    ),
    Rule.BROKEN_REDIRECTS: PageRule(lambda group: group.is_old_url, adds_up_for=WEEK, least=10),
    Rule.MISSING: PageRule(_held_back, counts=_held_back, adds_up_for=timedelta.max, waits=1),
}


class Decision(NamedTuple):
    members: Groups = ()  # all that the alert holds afterwards, the fixed pages too
    joining: Groups = ()
    raises: bool = False  # it is new, or much worse
    is_over: bool = False
    by_config: bool = False
    size: int = 0  # estimates included
    below_peak: int = 0  # if small losses added up to it


@dataclass(frozen=True)
class Situation:
    """All that these rules look at."""

    groups: Groups
    limit: Threshold
    now: datetime
    check: int
    memory: AlertMemory = field(default_factory=AlertMemory)
    settings_edited: bool = False
    visits_go_on: bool = False  # queued visits will be made before the next check


def decide(rule: Rule, alert: AlertRecord | None, situation: Situation) -> Decision:
    """`alert` is the rule's open one."""
    if rule is Rule.PROTECTED:
        return _protected(alert, situation)
    judge = _Judge(rule, situation)
    return judge.follow(alert) if alert else judge.look_for_cause()


def _protected(alert: AlertRecord | None, situation: Situation) -> Decision:
    """One page is enough. A page stays in the alert if an import of clicks no longer protects it."""
    members = [group for group in situation.groups if alert and group.protected_alert == alert.number]
    hit = (group for group in situation.groups if group.protected and group.is_lost_or_broken)
    joining = [group for group in hit if not alert or group.protected_alert != alert.number]
    pages = sum(group.pages for group in (*members, *joining) if group.is_lost_or_broken)
    is_left_out = not members or any(group.ending is Ending.IGNORED for group in members)
    is_over = not pages and not _awaits_visits(members, situation)
    by_config = is_over and situation.settings_edited and is_left_out
    return Decision([*members, *joining], joining, bool(joining), is_over, by_config, pages)


def _awaits_visits(members: Groups, situation: Situation) -> bool:
    """The last message says what is fixed and what remains, so it waits for the visits that can tell."""
    return situation.visits_go_on and any(g.is_queued and g.state is not State.ACKNOWLEDGED for g in members)


class _Judge:
    def __init__(self, rule: Rule, situation: Situation) -> None:
        self._name, self._rule, self._situation = rule, RULES[rule], situation
        free = [
            group
            for group in situation.groups
            if group.alert is None and not group.notified and self._rule.takes(group)
            if self._rule.may_count(group) and (not self._rule.waits or group.check < situation.check)
        ]
        self._free = [group for group in free if not _is_too_few(group, free)]

    def look_for_cause(self) -> Decision:
        window, below_peak = self._rule.adds_up_for, 0
        if window:
            recent = [group for group in self._free if self._situation.now - group.since <= window]
            cause = recent if self._is_enough(recent) else []
        elif not (cause := self._enough_in_one_check(self._free)):
            cause, below_peak = self._gradual_loss()
        return Decision(
            cause, cause, raises=bool(cause), size=round(self._total(cause)), below_peak=below_peak
        )

    def follow(self, alert: AlertRecord) -> Decision:
        rule, situation = self._rule, self._situation
        members = [group for group in situation.groups if group.alert == alert.number]
        if situation.settings_edited and not self._would_have_been_raised(members):
            return Decision(members, is_over=True, by_config=True)
        large = self._enough_in_one_check(self._free)
        # Pages that left together are one loss, however late a visit finds each one lost.
        checks = {group.check for group in (*members, *large)}
        since = alert.opened_in - rule.waits
        joining = [group for group in self._free if group.check >= since or group.check in checks]
        if large and not alert.flapping and self._is_fixed(members, rule.weight):
            return Decision(members, is_over=True)  # the new accident gets an alert of its own
        unknown = [group for group in (*members, *joining) if not group.notified and rule.may_count(group)]
        # As without an alert, everyday removals count only as far as the site has shrunk.
        added = situation.memory.added_since_alert if self._name is Rule.REMOVALS else 0
        growth = max(self._total(unknown) - added, 0)
        share = growth / self._total(unknown) if growth else 0
        is_worse = bool(self._enough_in_one_check(unknown)) or growth >= max(alert.size, 1)

        def net(group: ProblemGroup) -> float:
            return rule.weight(group) * (1 if group.notified else share)

        # A page that left is counted before its visit, and leaves the alert if that finds it healthy.
        never_lost = alert.size - sum(group.pages for group in members) if self._name is Rule.REMOVALS else 0
        is_fixed = self._is_fixed([*members, *joining], net, max(never_lost, 0))
        if is_fixed and not is_worse and not _awaits_visits(members, situation):
            return Decision(members, is_over=True)
        members += joining
        return Decision(members, joining, raises=is_worse, size=round(self._total(members)))

    def _enough_in_one_check(self, groups: Groups) -> list[ProblemGroup]:
        by_check = grouped(groups, lambda group: group.check).values()
        return [group for own in by_check if self._is_enough(own) for group in own]

    def _gradual_loss(self) -> tuple[list[ProblemGroup], int]:
        """The small losses that have put the site too far below its peak of the week, and by how much."""
        situation, lost = self._situation, grouped(self._free, lambda group: group.check)
        steps = [step for step in reversed(situation.memory.steps) if situation.now - step.at <= WEEK]
        drops = [
            *accumulate((self._total(lost.get(step.check, ())) - step.came for step in steps), initial=0.0)
        ]
        below_peak = max(drops)
        cause = [group for step in steps[: drops.index(below_peak)] for group in lost.get(step.check, ())]
        peak = max((group.site_size for group in cause), default=0)
        return (
            (cause, round(below_peak)) if cause and _exceeds(situation.limit, below_peak, peak) else ([], 0)
        )

    def _is_fixed(self, members: Groups, weight: Weight, never_lost: int = 0) -> bool:
        """Nine in ten pages are, and no section or single accident is still cause for an alert."""
        members = [group for group in members if group.state is not State.ACKNOWLEDGED]
        notified = [group for group in members if group.notified]
        remaining = [*filter(self._rule.may_count, members)]
        if _halves_a_section(remaining, weight):
            return False
        for accident in grouped(notified, lambda group: group.check).values():
            if not self._is_mostly_back(accident) and self._is_enough(accident):
                return False
        is_rest_harmless = self._is_mostly_back(notified) and not self._is_enough(remaining, weight)
        return self._is_mostly_back(members, never_lost) or is_rest_harmless

    def _is_mostly_back(self, groups: Groups, never_lost: int = 0) -> bool:
        rule = self._rule
        remaining = sum(group.pages if rule.counts(group) else rule.weight(group) for group in groups)
        # A page that is listed again is not fixed until it has been visited.
        fixed = sum(group.pages for group in groups if group.state is State.OVER and not group.is_queued)
        return mostly_back(remaining, remaining + fixed + never_lost)

    def _would_have_been_raised(self, members: Groups) -> bool:
        kept = [group for group in members if group.notified and group.ending is not Ending.IGNORED]
        return self._is_enough(kept, lambda group: max(group.pages, group.estimate))

    def _is_enough(self, groups: Groups, weight: Weight | None = None) -> bool:
        weight = weight or self._rule.weight
        pages, size = sum(map(weight, groups)), max((group.site_size for group in groups), default=0)
        is_many = _exceeds(self._situation.limit, pages, size) or _halves_a_section(groups, weight)
        return is_many and pages >= self._rule.least

    def _total(self, groups: Groups) -> float:
        return sum(map(self._rule.weight, groups))


def _is_too_few(group: ProblemGroup, groups: Groups) -> bool:
    """Single pages become orphans all the time, as when they drop off an overview.

    They count once a section is cut off, since they may have been reached through it.
    """
    if group.kind not in REGRESSIONS or not REGRESSIONS[group.kind].needs_half_a_section:
        return False
    alike = [other for other in groups if (other.kind, other.check) == (group.kind, group.check)]
    return not _halves_a_section(alike, lambda other: other.pages)


def _exceeds(limit: Threshold, lost: float, of: int) -> bool:
    if limit.is_percentage:
        return lost >= LEAST_FOR_A_PERCENTAGE and 100 * lost > limit.amount * of
    return lost > limit.amount


def _halves_a_section(groups: Groups, weight: Weight) -> bool:
    return any(
        LEAST_SECTION <= max(group.section_size for group in own) <= 2 * sum(map(weight, own))
        for section, own in grouped(groups, lambda group: group.section).items()
        if section not in ("", TOP_LEVEL)
    )
