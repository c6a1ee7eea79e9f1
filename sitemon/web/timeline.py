"""Past checks, each in one line."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sitemon.model.address import as_key, decoded, origin_of
from sitemon.model.alert import AlertState, Rule
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten
from sitemon.report import words
from sitemon.report.escaping import plain
from sitemon.report.words import Badge, Tone, capitalised
from sitemon.store import events
from sitemon.store.database import Database
from sitemon.store.events import Unreported
from sitemon.store.sites import StoredSite


class Line(NamedTuple):
    result: Result
    badge: Badge | None  # only if there was more to the check than changes
    text: str
    note: str = ""  # why the number of pages changed by more than the changes tell
    repeats: tuple[int, datetime] | None = None  # the incomplete checks that it stands for, and since when


def lines_of(db: Database, site: StoredSite, results: Sequence[Result]) -> list[Line]:
    found = events.unreported(db, site, [result.check or 0 for result in results])
    return [line_of(result)._replace(note=note_on(found.get(result.check or 0))) for result in results]


def what_happened(db: Database, site: StoredSite, count: int, also: Iterable[int]) -> list[Line]:
    """The last events and the checks in `also`. Between two events, the incomplete checks share one line."""
    latest = events.eventful(db, site, count)
    numbers = [result.check or 0 for result in latest]
    bounds = [site.last_check + 1, *numbers, *([0] if len(latest) < count else [])]
    runs = events.incomplete_between(db, site, bounds)
    others = events.numbered(db, site, {*also, *runs} - {*numbers})
    results = sorted([*latest, *others], key=lambda result: -(result.check or 0))
    return [line._replace(repeats=runs.get(line.result.check or 0)) for line in lines_of(db, site, results)]


def note_on(pages: Unreported | None) -> str:
    joined, left = pages or (0, 0)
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
