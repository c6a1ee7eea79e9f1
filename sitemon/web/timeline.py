"""A past check in one line."""

from typing import NamedTuple

from sitemon.model.address import decoded
from sitemon.model.alert import AlertState, Rule
from sitemon.model.result import Result
from sitemon.model.text import shorten
from sitemon.report import words
from sitemon.report.escaping import plain
from sitemon.report.words import Badge, Tone, capitalised


class Line(NamedTuple):
    result: Result
    badge: Badge | None  # only if there was more to the check than changes
    text: str


def line_of(result: Result) -> Line:
    """Worded for hindsight: an alert of last month needs no action now."""
    alert = words.leading_alert(result)
    text = words.findings(result)
    badge: Badge | None
    if alert and alert.state is AlertState.RAISED:
        badge = Badge(Tone.WARNING if alert.rule is Rule.UNREADABLE else Tone.ALERT, "Alert")
        text = words.headline(result)
    elif alert and alert.state is AlertState.RESOLVED:
        badge = words.alert_badge(alert)
        text = text if result.summary.counts else alert.headline
    elif not result.complete:
        badge = Badge(Tone.WARNING, "Incomplete")
    else:
        badge = Badge(Tone.NEUTRAL, "Baseline") if result.baseline else None
    return Line(result, badge, plain(shorten(capitalised(decoded(text)), 300)))
