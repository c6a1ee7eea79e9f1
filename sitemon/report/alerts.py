"""An alert in words, made from its facts whenever it is shown."""

import shlex
from collections.abc import Callable

from sitemon.model.alert import Alert, AlertRecord, AlertState, EventKind, Facts, Rule
from sitemon.model.text import counted
from sitemon.report import page_alerts, site_alerts
from sitemon.report.faults import listed_fault
from sitemon.report.phrases import Words, how_to_close, joined

_WORSE = "This alert was already open and has got worse. What follows is the total, not only what is new."
_FLAPPING = (
    "This came back within a day of being resolved, so it is flapping: perhaps servers or builds differ. "
    "The alert now stays open, with no further message about these pages, until three checks in a row "
    "are clear."
)


# For each rule: its words while the alert is open, and once it is resolved.
_RULES: dict[Rule, tuple[Callable[[str, Facts, bool], Words], Callable[[Facts], Words]]] = {
    Rule.REMOVALS: (page_alerts.of_removals, page_alerts.end_of_removals),
    Rule.BROKEN_PAGES: (page_alerts.of_broken, page_alerts.end_of_broken),
    Rule.BROKEN_REDIRECTS: (page_alerts.of_broken_redirects, page_alerts.end_of_broken_redirects),
    Rule.PROTECTED: (page_alerts.of_protected, page_alerts.end_of_protected),
    Rule.MISSING: (page_alerts.of_missing, page_alerts.end_of_missing),
    Rule.ROBOTS: (site_alerts.of_robots, site_alerts.end_of_robots),
    Rule.FOREIGN_HOST: (site_alerts.of_foreign_host, site_alerts.end_of_foreign_host),
    Rule.UNREADABLE: (site_alerts.of_unreadable, site_alerts.end_of_unreadable),
}


def describe(site: str, record: AlertRecord, event: EventKind, facts: Facts) -> Alert:
    state, (while_open, when_resolved) = event.state, _RULES[record.rule]
    remedy, hint, command, fault, clicks_at = "", "", "", "", None
    if facts.words:
        headline, message, advice = facts.words
    elif state is AlertState.RESOLVED:
        headline, message, advice, _ = when_resolved(facts)
    elif facts.is_clear:
        headline, message, advice, _ = when_resolved(facts)
        headline = f"flapping: {headline} for now"
        message += " The alert closes after three clear checks in a row."
    else:
        headline, message, remedy, hint = while_open(site, facts, state is AlertState.OPEN)
        fault = listed_fault(record.rule, facts) or headline
        command = f"sitemon ack {shlex.quote(site)} --rule {record.rule}"
        advice = joined([remedy, hint, how_to_close([command])])
        if facts.clicks and facts.clicks_at:
            share = 100 * facts.clicks / facts.site_clicks
            at_risk = (
                f"{counted(facts.clicks, 'click')} ({'<1' if share < 1 else f'{share:.0f}'}% of the site's)"
            )
            headline += f", with {at_risk}"
            message += f" At risk are {at_risk}."
            clicks_at = facts.clicks_at
        if event is EventKind.WORSE:
            message = f"{_WORSE} {message}"
        if event is EventKind.FLAPPING:
            headline, message = f"flapping: {headline}", f"{message} {_FLAPPING}"
    if state is AlertState.ACKNOWLEDGED:
        message, advice = f"It was accepted as it stood. {message}", ""
    if facts.is_competitor:
        advice = ""
        if facts.by_config:
            headline, message = "the site is now watched as a competitor", "Its pages raise no alerts."
    return Alert(
        rule=record.rule,
        state=state,
        headline=headline,
        message=message,
        advice=advice,
        opened_in=record.opened_in,
        opened_at=record.opened_at,
        reminder=event is EventKind.REMINDER,
        pages=facts.pages,
        number=record.number,
        facts=facts,
        remedy=remedy if advice else "",
        clicks_at=clicks_at,
        hint=hint if advice else "",
        close_with=command if advice else "",
        incident=record.incident,
        fault=fault,
    )
