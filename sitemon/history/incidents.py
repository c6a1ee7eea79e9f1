"""An incident from the stored events of its alerts: how it began, grew and ended."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from operator import ge

from sitemon.core.spool import grouped
from sitemon.model.alert import Alert, AlertEvent, EventKind, Facts, Incident
from sitemon.report.alerts import describe
from sitemon.report.incidents import as_one
from sitemon.store import alerts

_SAME_TIME = timedelta(minutes=15)  # the visits that follow a check complete its counts

_Moment = list[tuple[Sequence[AlertEvent], Facts]]  # some alerts, each with its events and its facts of then


def by_incident(events: Iterable[AlertEvent]) -> dict[int, list[list[AlertEvent]]]:
    """By incident, the events of each of its alerts."""
    return grouped(alerts.by_alert(events), lambda own: own[0].alert.incident or own[0].alert.number)


def incident_of(site: str, histories: Sequence[Sequence[AlertEvent]]) -> Incident:
    """From the events of each of its alerts."""

    def as_raised(states: _Moment) -> Alert:
        return as_one(describe(site, own[0].alert, EventKind.RAISED, facts) for own, facts in states)

    lasts = [own[-1] for own in histories]
    raised = min(event.alert.opened_at for event in lasts)
    standing = as_one(
        describe(site, e.alert, EventKind.OPEN if e.kind.state.is_open else e.kind, e.facts) for e in lasts
    )
    if standing.is_open:
        shown = [(own, own[-1].facts) for own in histories if own[-1].kind.state.is_open]
        worst = max(_moments(histories), key=_pages)
        has_shrunk = _pages(worst) > _pages(shown)
        incident = Incident(standing, raised, worst=as_raised(worst) if has_shrunk else None)
        shown = worst if has_shrunk else shown
    else:
        shown = [(own, alerts.most_pages(own)) for own in histories]
        incident = Incident(as_raised(shown), raised, max(event.at for event in lasts), standing)
    outset = min(own[0].at for own in histories) + _SAME_TIME
    if (grown_at := max(_first_reached(own, facts) for own, facts in shown)) <= outset:
        return incident
    first = as_raised([(own, own[0].facts) for own in histories if own[0].at <= outset])
    return replace(incident, first=first, grown_at=grown_at)


def _moments(histories: Sequence[Sequence[AlertEvent]]) -> Iterator[_Moment]:
    """The open alerts after each check, recheck or acknowledgement."""
    events = sorted(((event, own) for own in histories for event in own), key=lambda pair: pair[0].number)
    latest: dict[int, tuple[AlertEvent, Sequence[AlertEvent]]] = {}
    for _, together in groupby(events, lambda pair: pair[0].at):
        latest |= {event.alert.number: (event, own) for event, own in together}
        yield [(own, event.facts) for event, own in latest.values() if event.kind.state.is_open]


def _pages(moment: _Moment) -> int:
    return sum(facts.pages for _, facts in moment)


def _first_reached(events: Sequence[AlertEvent], facts: Facts) -> datetime:
    """When an alert first had as many pages as in `facts`, and each of their kinds of problem."""

    def kinds(of: Facts) -> set[str]:
        return {count.kind for count in of.problems.counts if count.kind}

    reached = (e for e in events if all(map(ge, e.facts.size, facts.size)) and kinds(e.facts) >= kinds(facts))
    return next(reached).at
