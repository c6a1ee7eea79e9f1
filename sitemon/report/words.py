"""A result in one line: its verdict, its subject and its line in the log."""

from enum import StrEnum
from typing import NamedTuple

from sitemon.model.address import TOP_LEVEL
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.change import Kind, Verdict
from sitemon.model.result import Result, Summary
from sitemon.model.text import counted, shorten
from sitemon.report.inert import plain
from sitemon.report.phrases import ROUTINE_KINDS, counts_phrase

_SUBJECT_WIDTH = 160


class Tone(StrEnum):
    ALERT = "alert"
    WARNING = "warning"
    GOOD = "good"
    NEUTRAL = "neutral"


class Badge(NamedTuple):
    """A state in a word or two. The words say all that the tone's colour does."""

    tone: Tone
    label: str


def subject(result: Result) -> str:
    return shorten(plain(f"{result.site}: {headline(result)}"), _SUBJECT_WIDTH)


def log_line(result: Result) -> str:
    facts = [counted(result.pages, "page")]
    if result.unknown:
        facts.append(f"{result.unknown:,} unknown")
    parts = ["baseline" if result.baseline else counts_phrase(result.summary.counts) or "no changes"]
    if failed := result.failed_files:
        parts.append(f"{_unread_phrase(result)} ({failed[0].url}: {failed[0].error})")
    parts += [f"alert {alert.state} ({alert.rule}): {alert.headline}" for alert in ranked_alerts(result)]
    number = "" if result.check is None else f" #{result.check}"
    return plain(f"{result.site}{number} ({', '.join(facts)}): {'; '.join(parts)}")


def headline(result: Result) -> str:
    alerts = ranked_alerts(result)
    leading = leading_alert(result)
    others = sum(alert.state is not AlertState.RESOLVED for alert in alerts if alert is not leading)
    if leading is None:
        return findings(result) + (f"; {counted(others, 'alert')} still open" if others else "")
    if leading.state is AlertState.RESOLVED:
        still_open = f"; {counted(others, 'alert')} still open" if others else ""
        return f"resolved: {leading.headline}{still_open}"
    more = f", and {counted(others, 'more alert')}" if others else ""
    return ("still open: " if leading.state is AlertState.OPEN else "") + leading.headline + more


def findings(result: Result) -> str:
    """What the check saw, alerts aside."""
    if not result.complete and not result.pages and not result.summary.counts:
        return "no sitemap could be read"
    if result.baseline:
        found = f"first check, {counted(result.pages, 'page')} found"
    else:
        found = _changes_phrase(result.summary)
    if result.complete:
        return found or ("no changes" if result.pages else "no pages are listed")
    return f"{found}; {_unread_phrase(result)}" if found else _unread_phrase(result)


def _unread_phrase(result: Result) -> str:
    return f"{counted(len(result.failed_files), 'file')} could not be read"


def _changes_phrase(summary: Summary) -> str:
    phrase = counts_phrase(summary.counts)
    if len(summary.counts) != 1:
        return phrase
    (kind,) = summary.counts
    if kind is Kind.MOVED and summary.rewrites and summary.rewrites[0].count == summary.count(kind):
        return f"{phrase} ({summary.rewrites[0].rule})"
    if kind is Kind.RESTAMPED:
        return f"{phrase} by a build"
    if len(summary.sections) == 1 and TOP_LEVEL not in summary.sections:
        preposition = {Kind.REMOVED: "from", Kind.ADDED: "to", Kind.MOVED: "from"}.get(kind, "in")
        phrase += f" {preposition} {next(iter(summary.sections))}"
    gone = summary.verdicts.get(kind, {}).get(Verdict.GONE)
    return f"{phrase} ({gone:,} gone)" if gone else phrase


def ranked_alerts(result: Result) -> list[Alert]:
    """The most urgent first. Over a period, an alert's end replaces its start."""
    latest: dict[tuple[Rule, int], Alert] = {}
    for alert in sorted(result.alerts, key=lambda alert: alert.state is AlertState.RESOLVED):
        latest[alert.rule, alert.opened_in] = alert
    states, rules = list(AlertState), list(Rule)
    return sorted(latest.values(), key=lambda alert: (states.index(alert.state), rules.index(alert.rule)))


def leading_alert(result: Result) -> Alert | None:
    """The alert that is the news of this result, if one is."""
    return next((alert for alert in ranked_alerts(result) if alert.is_news), None)


def alert_badge(alert: Alert) -> Badge:
    if alert.state is AlertState.RESOLVED:
        return Badge(Tone.GOOD, "Resolved")
    tone = Tone.WARNING if alert.rule is Rule.UNREADABLE else Tone.ALERT
    return Badge(tone, "Action needed" if alert.state is AlertState.RAISED else "Still open")


def result_badge(result: Result) -> Badge:
    alerts = ranked_alerts(result)
    if alerts and alerts[0].state is not AlertState.RESOLVED:
        return alert_badge(alerts[0])
    if not result.complete:
        return Badge(Tone.WARNING, "Incomplete")
    if alerts:
        return alert_badge(alerts[0])
    if result.baseline:
        return Badge(Tone.NEUTRAL, "Baseline")
    if all(kind in ROUTINE_KINDS for kind in result.summary.counts):
        return Badge(Tone.GOOD, "All quiet")
    return Badge(Tone.NEUTRAL, "Changed")
