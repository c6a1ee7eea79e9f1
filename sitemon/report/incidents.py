"""An incident in words: its main alert leads, and says the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.text import counted
from sitemon.report.phrases import Row, as_message, how_to_close, joined, listing, protected_name

ALSO = "Also"

_HOLD_PAGES = (Rule.REMOVALS, Rule.BROKEN_PAGES, Rule.BROKEN_REDIRECTS, Rule.REGRESSIONS)


def ranked(alerts: Iterable[Alert]) -> list[Alert]:
    """The most urgent first. Over a period, an alert's end replaces its start."""
    latest: dict[tuple[Rule, int], Alert] = {}
    for alert in sorted(alerts, key=lambda alert: not alert.is_open):
        latest[alert.rule, alert.number] = alert
    states, rules = list(AlertState), list(Rule)
    return sorted(latest.values(), key=lambda alert: (states.index(alert.state), rules.index(alert.rule)))


def incidents_of(alerts: Iterable[Alert]) -> list[Alert]:
    """One site's alerts, with those of each incident as one. The most urgent first."""
    by_incident: dict[object, list[Alert]] = {}
    for alert in ranked(alerts):
        by_incident.setdefault(alert.incident or (alert.rule, alert.number), []).append(alert)
    return [*map(as_one, by_incident.values())]


def as_one(alerts: Iterable[Alert]) -> Alert:
    """The main alert, in the most urgent state of any, with a headline and advice that cover them all."""
    most_urgent, *rest = alerts = ranked(alerts)
    if not rest:
        return most_urgent
    current = [alert for alert in alerts if alert.is_open == most_urgent.is_open]
    main, *beside = apart = [a for a in current if not any(is_within(a, other) for other in current)]
    parts = ["".join(_including(part) for part in current if is_within(part, alert)) for alert in apart]

    def of_all(words: Callable[[Alert], str]) -> str:
        return "; ".join((words(one) or one.headline) + part for one, part in zip(apart, parts, strict=True))

    remedies = joined([*dict.fromkeys(alert.remedy or alert.advice for alert in apart)])
    hints = dict.fromkeys(alert.hint for alert in apart)
    closing = how_to_close([alert.close_with for alert in apart if alert.close_with])
    return replace(
        main,
        state=most_urgent.state,
        headline=of_all(lambda alert: alert.headline),
        fault=of_all(lambda alert: alert.fault),
        past_fault=of_all(lambda alert: alert.past_fault),
        advice=joined([remedies, *hints, closing]) if beside else main.advice,
        remedy=joined([*dict.fromkeys(alert.remedy for alert in apart)]),
        reminder=any(alert.reminder for alert in alerts),
        others=tuple(alert for alert in alerts if alert is not main),
    )


def further_rows(incident: Alert) -> Iterator[Row]:
    """What the main alert's table leaves out."""
    for alert in incident.others:
        is_counted = any(is_within(alert, other) for other in (incident, *incident.others))
        names = [*map(protected_name, alert.facts.problems.examples)]
        if alert.state is AlertState.RESOLVED:
            yield (
                "Resolved" if incident.is_open else ALSO,
                joined([f"{alert.headline}.", as_message(alert.table)]),
            )
        elif alert.is_open != incident.is_open:
            yield "Acknowledged", alert.headline
        elif not is_counted:
            yield ALSO, alert.headline
            yield from alert.table
        elif names not in ([], ["the homepage"]):
            yield "Protected", listing(names, 5, alert.pages)


def is_within(protected: Alert, larger: Alert) -> bool:
    """Whether all the pages of a `protected` alert are also among those of a larger one."""
    if protected.rule is not Rule.PROTECTED or larger.rule not in _HOLD_PAGES:
        return False
    if AlertState.RESOLVED in (protected.state, larger.state):
        return protected.state is larger.state
    ours, theirs = protected.facts.problems, larger.facts.problems
    # An alert takes all the like problems of the checks that it spans.
    is_same_time = theirs.checks[0] <= ours.checks[0] and ours.checks[1] <= theirs.checks[1]
    pages = {(count.presence, count.kind): count.pages for count in theirs.counts}
    is_alike = all(count.pages <= pages.get((count.presence, count.kind), 0) for count in ours.counts)
    return bool(ours.counts) and is_same_time and is_alike


def _including(protected: Alert) -> str:
    if protected.state is AlertState.RESOLVED:
        return ""
    if "the homepage" not in map(protected_name, protected.facts.problems.examples):
        return f", including {counted(protected.pages, 'protected page')}"
    others = protected.pages - 1
    return ", including the homepage" + (f" and {counted(others, 'other protected page')}" if others else "")
