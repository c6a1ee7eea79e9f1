"""Past checks, and what rechecks and crawls found between them, each in one line."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sitemon.core.spool import grouped
from sitemon.history.checks import PastCheck
from sitemon.model.address import as_key, decoded, origin_of
from sitemon.model.alert import Alert, AlertEvent, AlertState, Rule
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten
from sitemon.render.blocks import Badge, Tone
from sitemon.render.escaping import plain
from sitemon.report import words
from sitemon.report.incidents import incidents_of
from sitemon.report.words import capitalised


class Line(NamedTuple):
    result: Result
    badge: Badge | None  # only if there was more to the check than changes
    text: str
    note: str = ""  # why the number of pages changed by more than the changes tell
    repeats: tuple[int, datetime] | None = None  # the incomplete checks that it stands for, and since when

    @property
    def at(self) -> datetime:
        return self.result.at


class RecheckLine(NamedTuple):
    at: datetime
    badge: Badge
    text: str
    alert: int


def recheck_lines(news: Iterable[tuple[AlertEvent, Alert]]) -> list[RecheckLine]:
    """One for each incident that a recheck or a crawl raised or resolved."""
    return [
        RecheckLine(at, _badge_of(incident), _as_line(incident.headline), incident.number)
        for at, together in grouped(news, lambda one: one[0].at).items()
        for incident in incidents_of(alert for _, alert in together)
    ]


def lines_of(checks: Iterable[PastCheck]) -> list[Line]:
    return [
        line_of(one.result)._replace(note=note_on(*one.unreported), repeats=one.repeats) for one in checks
    ]


def note_on(joined: int, left: int) -> str:
    notes = []
    if joined:
        cause = "a file was read for the first time, or the config changed"
        notes.append(f"{counted(joined, 'more page')} counted, but not as added: {cause}.")
    if left:
        notes.append(f"{counted(left, 'page')} no longer counted, since the config changed.")
    return " ".join(notes)


def line_of(result: Result) -> Line:
    """Worded for hindsight: an alert of last month needs no action now."""
    alert = words.leading_alert(result)
    text = words.findings(result)
    badge: Badge | None
    if alert and alert.state is AlertState.RAISED:
        badge = _badge_of(alert)
        text = words.headline(result)
    elif alert and alert.state is AlertState.RESOLVED:
        badge = _badge_of(alert)
        text = text if result.summary.counts else alert.headline
    elif not result.complete:
        badge = Badge(Tone.WARNING, "Incomplete")
        text = f"{text}: {_failed_files(result)}"
    else:
        badge = Badge(Tone.NEUTRAL, "Baseline") if result.baseline else None
    return Line(result, badge, _as_line(text))


def _as_line(text: str) -> str:
    return plain(shorten(capitalised(decoded(text)), 300))


def _badge_of(alert: Alert) -> Badge:
    if alert.state is AlertState.RAISED:
        return Badge(Tone.WARNING if alert.rule is Rule.UNREADABLE else Tone.ALERT, "Alert")
    return words.alert_badge(alert)


def _failed_files(result: Result) -> str:
    first, *others = result.failed_files
    name = first.url.removeprefix(origin_of(as_key(result.url))).removesuffix("/") or first.url
    return shorten(name, 100) + (f" and {len(others):,} more" if others else "")
