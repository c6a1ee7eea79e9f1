"""The life of an alert: raised, open, reminded, resolved or acknowledged."""

from dataclasses import replace
from datetime import timedelta
from typing import Protocol

from sitemon.alerts import foreign_host, protected, removals, robots, unreadable
from sitemon.alerts.evidence import Evidence, Over
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.watch import Incident, Trouble, Watch

REMINDERS = 3
# A little under a day, so that a daily check that ends a few seconds early does not skip its reminder.
REMIND_AFTER = timedelta(hours=23, minutes=50)


class RuleModule(Protocol):
    def detect(self, evidence: Evidence, known: Trouble | None) -> Trouble | None:
        """Trouble that deserves a message now: new, or much worse than what is `known`."""

    def follow(self, evidence: Evidence, known: Trouble) -> Trouble | Over:
        """Whether known trouble still holds."""


RULES: dict[Rule, RuleModule] = {
    Rule.REMOVALS: removals,
    Rule.PROTECTED: protected,
    Rule.ROBOTS: robots,
    Rule.FOREIGN_HOST: foreign_host,
    Rule.UNREADABLE: unreadable,
}


def assess(evidence: Evidence) -> tuple[tuple[Alert, ...], Watch]:
    steps = [_step(rule, evidence) for rule in RULES]
    alerts = tuple(alert for alert, _ in steps if alert)
    watch = replace(evidence.watch, incidents=tuple(incident for _, incident in steps if incident))
    return alerts, replace(
        watch,
        # An alert about removals answers for every loss up to its end, so the peak starts afresh.
        since_peak=() if any(alert.rule is Rule.REMOVALS for alert in alerts) else evidence.since_peak,
        accepted_files=unreadable.still_accepted(evidence),
        former_hosts=foreign_host.former_hosts(evidence),
        robots_gap=robots.gap(evidence),
    )


def acknowledge(watch: Watch) -> Watch:
    """Close every open alert as intended, so that the same cause raises nothing again."""
    failing = watch.incident(Rule.UNREADABLE)
    accepted = (*watch.accepted_files, *(failing.trouble.subjects if failing else ()))
    return replace(watch, incidents=(), since_peak=(), accepted_files=accepted)


def _step(rule: Rule, evidence: Evidence) -> tuple[Alert | None, Incident | None]:
    module, now = RULES[rule], evidence.now
    incident = evidence.watch.incident(rule)
    state = module.follow(evidence, incident.trouble) if incident else None
    known = state if isinstance(state, Trouble) else None
    if trouble := module.detect(evidence, known):
        opened = (incident.opened_in, incident.opened_at) if incident and known else (evidence.check, now)
        raised = Incident(rule, trouble, *opened, told_at=now)
        return raised.as_alert(AlertState.RAISED), raised
    if incident is None or state is None:
        return None, None
    if isinstance(state, Over):
        return Alert(rule, AlertState.RESOLVED, *state, "", incident.opened_in, incident.opened_at), None
    incident = replace(incident, trouble=state, told_at=min(incident.told_at, now))
    if is_due := incident.reminders < REMINDERS and now - incident.told_at >= REMIND_AFTER:
        incident = replace(incident, told_at=now, reminders=incident.reminders + 1)
    return incident.as_alert(reminder=is_due), incident
