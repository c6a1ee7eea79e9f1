"""Past checks, each in one line."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sitemon.history.checks import PastCheck
from sitemon.model.address import as_key, decoded, origin_of
from sitemon.model.alert import AlertState, Rule
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten
from sitemon.render.blocks import Badge, Tone
from sitemon.render.escaping import plain
from sitemon.report import words
from sitemon.report.words import capitalised


class Line(NamedTuple):
    result: Result
    badge: Badge | None  # only if there was more to the check than changes
    text: str
    note: str = ""  # why the number of pages changed by more than the changes tell
    repeats: tuple[int, datetime] | None = None  # the incomplete checks that it stands for, and since when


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
        badge = Badge(Tone.WARNING if alert.rule is Rule.UNREADABLE else Tone.ALERT, "Alert")
        text = words.headline(result)
    elif alert and alert.state is AlertState.RESOLVED:
        badge = words.alert_badge(alert)
        text = text if result.summary.counts else alert.headline
    elif not result.complete:
        badge = Badge(Tone.WARNING, "Incomplete")
        text = f"{text}: {_failed_files(result)}"
    else:
        badge = Badge(Tone.NEUTRAL, "Baseline") if result.baseline else None
    return Line(result, badge, plain(shorten(capitalised(decoded(text)), 300)))


def _failed_files(result: Result) -> str:
    first, *others = result.failed_files
    name = first.url.removeprefix(origin_of(as_key(result.url))).removesuffix("/") or first.url
    return shorten(name, 100) + (f" and {len(others):,} more" if others else "")
