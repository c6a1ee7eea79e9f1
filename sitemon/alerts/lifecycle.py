"""The life of an alert, the same for every rule: raised, open, worse, and resolved or acknowledged."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sitemon.model.alert import AlertRecord, EventKind, Facts, Rule, Tracked

REMINDERS = 3
# A little under a day, so that a daily check that ends a few seconds early does not skip its reminder.
REMIND_AFTER = timedelta(hours=23, minutes=50)
FLAPS_WITHIN = timedelta(days=1)
CLEAR_CHECKS_AFTER_FLAPPING = 3

Step = tuple[AlertRecord, EventKind]  # the alert afterwards, and what happened to it


class Assessment(NamedTuple):
    """What a rule finds."""

    facts: Facts
    raises: bool = False  # it is new, or much worse
    is_over: bool = False
    size: int = 0  # pages or files, estimates included
    is_repeat: bool = False  # it is the same fault on the same pages or files as in the rule's last alert
    tracked: Tracked = Tracked()


def mostly_back(remaining: float, of: float) -> bool:
    return 10 * remaining <= of


def may_flap(last: AlertRecord | None, now: datetime) -> bool:
    """Whether a rule's last alert was resolved so lately that its return would be flapping."""
    if last is None or last.closed_at is None or last.acknowledged or last.facts.by_config:
        return False
    return timedelta(0) <= now - last.closed_at <= FLAPS_WITHIN


def raised(rule: Rule, found: Assessment, latest: Iterable[AlertRecord], now: datetime, check: int) -> Step:
    """For a rule with no open alert. `latest` has each rule's last alert."""
    alerts = {alert.rule: alert for alert in latest}
    if found.is_repeat and may_flap(alerts.get(rule), now):
        again = replace(alerts[rule], closed_at=None, flapping=True, clear_checks=0)
        return _notified(again, found, now), EventKind.FLAPPING
    number = 1 + max((alert.number for alert in alerts.values()), default=0)
    incidents = (
        alert.number
        for alert in alerts.values()
        if alert.closed_at is None and alert.incident == alert.number and alert.opened_in >= check - 1
    )
    alert = AlertRecord(number, rule, check, now, now, size=0, incident=max(incidents, default=number))
    return _notified(alert, found, now), EventKind.RAISED


def updated(alert: AlertRecord, found: Assessment, now: datetime, by_check: bool) -> Step:
    alert = replace(alert, facts=found.facts)
    if found.raises:  # what comes and goes never raises it again, so this is another accident
        return _notified(replace(alert, flapping=False, clear_checks=0), found, now), EventKind.WORSE
    if found.is_over:
        alert = replace(alert, clear_checks=alert.clear_checks + by_check)
        if alert.flapping and alert.clear_checks < CLEAR_CHECKS_AFTER_FLAPPING and not found.facts.by_config:
            return replace(alert, facts=replace(found.facts, is_clear=True)), EventKind.OPEN
        return replace(alert, closed_at=now), EventKind.RESOLVED
    alert = replace(alert, tracked=found.tracked, clear_checks=0, notified_at=min(alert.notified_at, now))
    if by_check and alert.reminders < REMINDERS and now - alert.notified_at >= REMIND_AFTER:
        return replace(alert, notified_at=now, reminders=alert.reminders + 1), EventKind.REMINDER
    return alert, EventKind.OPEN


def _notified(alert: AlertRecord, found: Assessment, now: datetime) -> AlertRecord:
    return replace(
        alert, notified_at=now, reminders=0, size=found.size, tracked=found.tracked, facts=found.facts
    )
