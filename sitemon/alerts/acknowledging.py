"""Accepting problems and alerts as intended, and taking that back."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sitemon.alerts.updating import Alerts
from sitemon.model.alert import PROBLEM_RULES, AlertEvent, AlertRecord, EventKind, Rule
from sitemon.model.fix_list import Seen
from sitemon.store import alert_problems
from sitemon.store.transaction import Transaction


def acknowledge(
    tx: Transaction, rules: Collection[Rule], pages: Sequence[int | Seen]
) -> tuple[list[AlertEvent], int]:
    """These rules' alerts, or these pages' problems, or with neither everything.

    Returns the events, and how many pages had a problem to accept.
    """
    chosen = [] if pages else [*filter(None, map(tx.open_alert, rules or Rule))]
    which = alert_problems.chosen_by(tx.connection, chosen if rules else None, pages)
    if not pages:  # nobody has seen a move or a held page that only awaits its visit
        which &= alert_problems.IS_REPORTED
    number = alert_problems.acknowledge(tx.connection, tx.stored, which, tx.now)
    alerts = Alerts(tx)
    events = [_accept(tx, alerts, alert) for alert in chosen]
    for alert in filter(None, map(tx.open_alert, PROBLEM_RULES)):
        facts = alert.facts if alert.facts.is_clear else alerts.facts_now(alert)
        if facts.pages < alert.facts.pages or facts.problems.subjects != alert.facts.problems.subjects:
            if facts.pages:
                events.append(alerts.store(replace(alert, facts=facts), EventKind.PAGES_ACKNOWLEDGED))
            else:  # its pages that await a visit were not accepted, and may raise another
                alert_problems.release(tx.connection, tx.stored, [alert.number])
                events.append(_accept(tx, alerts, alert))
    return events, number


def _accept(tx: Transaction, alerts: Alerts, alert: AlertRecord) -> AlertEvent:
    """It keeps the facts that were accepted. The site remembers them, so that they raise no further alert."""
    accepted = *tx.memory.accepted_files, *_files_of(tx, alert)
    tx.memory = replace(tx.memory, accepted_files=accepted)
    if alert.rule is Rule.ROBOTS or alert.tracked.visits:
        tx.memory = replace(tx.memory, visits_worked=False, inconclusive_checks=0)
    return alerts.store(replace(alert, closed_at=tx.now, acknowledged=True), EventKind.ACKNOWLEDGED)


def _files_of(tx: Transaction, alert: AlertRecord) -> tuple[str, ...]:
    if alert.rule in (Rule.UNREADABLE, Rule.CERTIFICATE):
        return alert.tracked.names
    return tx.memory.blocked_files if alert.rule is Rule.ROBOTS else ()


def undo(
    tx: Transaction, rules: Collection[Rule], pages: Sequence[int | Seen]
) -> tuple[list[AlertEvent], int]:
    """As `acknowledge` chooses and returns. An alert opens again, with no message, if it has pages again."""
    accepted = [alert for alert in tx.alerts.values() if alert.acknowledged and alert.closed_at]
    chosen = [alert for alert in tx.alerts.values() if alert.rule in rules]
    which = (
        alert_problems.accepted_with(chosen)
        if rules
        else alert_problems.chosen_by(tx.connection, None, pages)
    )
    number, holders = alert_problems.undo_acknowledgement(tx.connection, tx.stored, which)
    # Whether the cause of an older alert about the whole site still stands is not known.
    last = max((alert.closed_at for alert in accepted if alert.closed_at), default=None)
    wanted = [a for a in accepted if a.rule in rules or not (rules or pages or a.closed_at != last)]
    reopened = [a for a in accepted if a.number in holders or (a in wanted and a.rule not in PROBLEM_RULES)]
    for alert in reopened:
        tx.alerts[alert.rule] = replace(alert, closed_at=None, acknowledged=False, notified_at=tx.now)
        files = tuple(file for file in tx.memory.accepted_files if file not in _files_of(tx, alert))
        tx.memory = replace(tx.memory, accepted_files=files, visits_worked=True)
    alert_problems.release(tx.connection, tx.stored, holders - tx.open_alerts.keys())
    tx.memory = replace(tx.memory, rules_are_due=True)
    alerts, events = Alerts(tx), []
    for alert in [a for a in tx.alerts.values() if a.closed_at is None]:
        if alert.number in holders or any(alert.number == other.number for other in reopened):
            facts = alerts.facts_now(alert) if alert.rule in PROBLEM_RULES else alert.facts
            events.append(alerts.store(replace(alert, facts=facts), EventKind.REOPENED))
    return events, number
