"""An incident from the stored events of its alerts: how it began, grew and ended."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import ge

from sitemon.core.spool import grouped
from sitemon.model.alert import Alert, AlertEvent, EventKind, Facts, Incident
from sitemon.report.alerts import describe
from sitemon.report.incidents import as_one
from sitemon.store import alerts

_SAME_TIME = timedelta(minutes=15)  # the visits that follow a check complete its counts


def by_incident(events: Iterable[AlertEvent]) -> dict[int, list[list[AlertEvent]]]:
    """By incident, the events of each of its alerts."""
    return grouped(alerts.by_alert(events), lambda own: own[0].alert.incident or own[0].alert.number)


def incident_of(site: str, histories: Sequence[Sequence[AlertEvent]]) -> Incident:
    """From the events of each of its alerts."""

    def as_raised(states: Iterable[tuple[Sequence[AlertEvent], Facts]]) -> Alert:
        return as_one(describe(site, own[0].alert, EventKind.RAISED, facts) for own, facts in states)

    lasts = [own[-1] for own in histories]
    raised = min(event.alert.opened_at for event in lasts)
    standing = as_one(
        describe(site, e.alert, EventKind.OPEN if e.kind.state.is_open else e.kind, e.facts) for e in lasts
    )
    shown = at_worst = [(own, alerts.most_pages(own)) for own in histories]
    if standing.is_open:
        shown = [(own, own[-1].facts) for own in histories if own[-1].kind.state.is_open]
        was_worse = sum(facts.pages for _, facts in at_worst) > sum(facts.pages for _, facts in shown)
        incident = Incident(standing, raised, worst=as_raised(at_worst) if was_worse else None)
    else:
        incident = Incident(as_raised(shown), raised, max(event.at for event in lasts), standing)
    outset = min(own[0].at for own in histories) + _SAME_TIME
    if (grown_at := max(_first_reached(own, facts) for own, facts in shown)) <= outset:
        return incident
    first = as_raised((own, own[0].facts) for own in histories if own[0].at <= outset)
    return replace(incident, first=first, grown_at=grown_at)


def _first_reached(events: Sequence[AlertEvent], facts: Facts) -> datetime:
    """When an alert first had as many pages as in `facts`, and each of their kinds of problem."""

    def kinds(of: Facts) -> set[str]:
        return {count.kind for count in of.problems.counts if count.kind}

    reached = (e for e in events if all(map(ge, e.facts.size, facts.size)) and kinds(e.facts) >= kinds(facts))
    return next(reached).at
