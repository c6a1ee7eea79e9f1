"""The life of an alert, the same for every rule: raised, open, worse, and resolved or acknowledged."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from sitemon.alerts.problems import RuleContext
from sitemon.model.alert import AlertEvent, AlertRecord, EventKind, Facts, Rule, Tracked

REMINDERS = 3
# A little under a day, so that a daily check that ends a few seconds early does not skip its reminder.
REMIND_AFTER = timedelta(hours=23, minutes=50)
FLAPS_WITHIN = timedelta(days=1)
CLEAR_CHECKS_AFTER_FLAPPING = 3


class JoiningProblems(NamedTuple):
    """The problems that join an alert: those of its rule that began in these checks."""

    checks: tuple[int, ...] = ()
    estimated: tuple[int, ...] = ()  # checks whose unvisited pages join too


class Assessment(NamedTuple):
    """What a rule finds."""

    facts: Facts
    raises: bool = False  # it is new, or much worse
    is_over: bool = False
    size: int = 0  # pages or files, estimates included
    is_repeat: bool = False  # it concerns the same pages or files as the rule's last alert
    tracked: Tracked = Tracked()
    joining: JoiningProblems = JoiningProblems()


def mostly_back(remaining: float, of: float) -> bool:
    return 10 * remaining <= of


def raised(
    rule: Rule, found: Assessment, last: AlertRecord | None, number: int, context: RuleContext
) -> AlertEvent:
    """For a rule with no open alert. `last` is the one that closed last, and `number` is free."""
    now = context.now
    is_recent = last and last.closed_at and timedelta(0) <= now - last.closed_at <= FLAPS_WITHIN
    if last and is_recent and found.is_repeat and not (last.acknowledged or last.facts.by_config):
        again = replace(last, closed_at=None, flapping=True, clear_checks=0)
        return _told(again, EventKind.FLAPPING, found, context)
    alert = AlertRecord(number, rule, opened_in=context.check, opened_at=now, told_at=now, size=0)
    return _told(alert, EventKind.RAISED, found, context)


def updated(alert: AlertRecord, found: Assessment, context: RuleContext, by_check: bool) -> AlertEvent:
    now = context.now
    if found.raises:
        return _told(replace(alert, clear_checks=0), EventKind.WORSE, found, context)
    if found.is_over:
        alert = replace(alert, clear_checks=alert.clear_checks + by_check)
        if alert.flapping and alert.clear_checks < CLEAR_CHECKS_AFTER_FLAPPING and not found.facts.by_config:
            return event(alert, EventKind.OPEN, replace(found.facts, is_clear=True), context)
        return event(replace(alert, closed_at=now), EventKind.RESOLVED, found.facts, context)
    alert = replace(alert, tracked=found.tracked, clear_checks=0, told_at=min(alert.told_at, now))
    if by_check and alert.reminders < REMINDERS and now - alert.told_at >= REMIND_AFTER:
        alert = replace(alert, told_at=now, reminders=alert.reminders + 1)
        return event(alert, EventKind.REMINDER, found.facts, context)
    return event(alert, EventKind.OPEN, found.facts, context)


def acknowledged(alert: AlertRecord, context: RuleContext) -> AlertEvent:
    """With the facts that were accepted."""
    closed = replace(alert, closed_at=context.now, acknowledged=True)
    return event(closed, EventKind.ACKNOWLEDGED, alert.facts, context)


def _told(alert: AlertRecord, kind: EventKind, found: Assessment, context: RuleContext) -> AlertEvent:
    alert = replace(alert, told_at=context.now, reminders=0, size=found.size, tracked=found.tracked)
    return event(alert, kind, found.facts, context)


def event(alert: AlertRecord, kind: EventKind, facts: Facts, context: RuleContext) -> AlertEvent:
    return AlertEvent(replace(alert, facts=facts), kind, context.now, context.check, facts)
