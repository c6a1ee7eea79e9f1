"""An alert in words, made from its facts whenever it is shown."""

import shlex

from sitemon.model.alert import Alert, AlertRecord, AlertState, EventKind, Facts, Rule
from sitemon.model.text import counted
from sitemon.report import problem_headlines, site_alerts
from sitemon.report.causes import explain_alert
from sitemon.report.phrases import Row, Tense, Words, as_message, as_sentence, how_to_close, joined
from sitemon.report.problem_rows import rows_of

CLICKS = "Clicks at risk"

_STATUSES = {
    EventKind.FLAPPING: (
        "This came back within a day of being resolved: perhaps servers or builds differ. "
        "The alert now stays open until three checks in a row are clear, with no message each time that it "
        "comes or goes."
    ),
    EventKind.ACKNOWLEDGED: "Accepted as it stood.",
}
_CLEAR_FOR_NOW = "This has come and gone before, so the alert closes after three clear checks in a row."
_NOW_A_COMPETITOR = Words(
    "the site is now watched as a competitor", [("Status", "Its pages raise no alerts.")]
)


def describe(
    site: str, record: AlertRecord, event: EventKind, facts: Facts, delay: tuple[int, int] | None = None
) -> Alert:
    """`delay` has the check of the event, and the later one that the facts are from."""
    rule, state = record.rule, event.state
    is_wrong = not (facts.words or facts.is_clear or state is AlertState.RESOLVED)
    words = _while_wrong(site, rule, event, facts) if is_wrong else _otherwise(rule, state, facts)
    rows = [*_status_rows(rule, event, delay), *words.rows] if is_wrong else words.rows
    table = tuple(row for row in rows if row[1])
    message = as_message(table) or as_sentence(words.headline)
    advises = is_wrong and state.is_open and not facts.is_competitor
    remedy, hint = (words.remedy, words.hint) if advises else ("", "")
    command = f"sitemon ack {shlex.quote(site)} --rule {rule}" if advises else ""
    advice = joined([remedy, hint, how_to_close([command])]) if advises else ""
    if facts.words:
        _, message, old_advice = facts.words
        advice = "" if facts.is_competitor or state is AlertState.ACKNOWLEDGED else old_advice
    return Alert(
        rule=rule,
        state=state,
        headline=words.headline,
        message=message,
        advice=advice,
        opened_in=record.opened_in,
        opened_at=record.opened_at,
        reminder=event is EventKind.REMINDER,
        pages=facts.pages,
        number=record.number,
        facts=facts,
        remedy=remedy,
        clicks_at=facts.clicks_at if is_wrong and facts.clicks else None,
        hint=hint,
        close_with=command,
        incident=record.incident,
        table=table,
        fault=words.fault,
        past_fault=words.past_fault,
    )


def _status_rows(rule: Rule, event: EventKind, delay: tuple[int, int] | None) -> list[Row]:
    status, worse, as_of = _STATUSES.get(event, ""), "has got worse", ""
    if delay:
        then, latest = delay
        worse = f"got worse in check {then}"
        as_of = f"Check {latest}, the latest. This message is late: its other numbers are from check {then}."
    if event is EventKind.WORSE and rule is not Rule.CERTIFICATE:  # a certificate has no totals
        status = f"This alert was already open and {worse}. The numbers are totals."
    return [("Status", status), ("As of", as_of)]


def _while_wrong(site: str, rule: Rule, event: EventKind, facts: Facts) -> Words:
    if rule in site_alerts.WHILE_OPEN:
        words = site_alerts.WHILE_OPEN[rule](facts)
        words = words._replace(fault=words.headline)
    else:
        tense = Tense.NOW
        if event.state is AlertState.OPEN:
            tense = Tense.PAST if facts.is_mostly_unknown else Tense.STILL
        words = _of_problems(site, rule, facts, tense)
    headline, rows = words.headline, [*words.rows]
    if facts.clicks and facts.clicks_at:
        share = 100 * facts.clicks / facts.site_clicks
        of_all = f"({'<1' if share < 1 else f'{share:.0f}'}% of the site's)"
        headline += f", with {counted(facts.clicks, 'click')} {of_all}"
        rows.append((CLICKS, f"{facts.clicks:,} {of_all}"))
    if event is EventKind.FLAPPING:
        headline = f"on and off: {headline}"
    return words._replace(headline=headline, rows=[*rows, ("Likely cause", words.cause)])


def _of_problems(site: str, rule: Rule, facts: Facts, tense: Tense) -> Words:
    cause, remedy, hint = explain_alert(rule, facts, site)
    if not hint and rule is not Rule.MISSING and facts.pages > len(facts.problems.examples):
        hint = f"`sitemon problems {shlex.quote(site)}` lists them all."
    # After a partial fix, "13 pages removed" would be untrue.
    timeless = tense if rule is Rule.REMOVALS else Tense.PLAIN
    return Words(
        problem_headlines.while_open(rule, facts, tense),
        rows_of(rule, facts, is_over=False),
        cause,
        remedy,
        hint,
        past_fault=problem_headlines.while_open(rule, facts, Tense.PAST),
        fault=problem_headlines.while_open(rule, facts, timeless),
    )


def _otherwise(rule: Rule, state: AlertState, facts: Facts) -> Words:
    """It is resolved, or clear for now, or only its words were stored."""
    if facts.is_competitor and facts.by_config:
        return _NOW_A_COMPETITOR
    if facts.words:
        return Words(facts.words[0], [("Details", facts.words[1])])
    if rule in site_alerts.WHEN_RESOLVED:
        words = site_alerts.WHEN_RESOLVED[rule](facts)
    else:
        words = Words(problem_headlines.when_resolved(rule, facts), rows_of(rule, facts, is_over=True))
    if state is AlertState.RESOLVED:
        return words
    status = _STATUSES[EventKind.ACKNOWLEDGED] if state is AlertState.ACKNOWLEDGED else _CLEAR_FOR_NOW
    return Words(f"on and off: {words.headline} for now", [("Status", status), *words.rows])
