"""What happened to a site and what to do about it, as the period's report and the digest both say it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from enum import Enum

from sitemon.model.alert import Alert, AlertState, Incident, Rule
from sitemon.model.problem import Ending
from sitemon.model.text import counted, shorten
from sitemon.model.visit import PageChange
from sitemon.render.blocks import Badge, Item, Strong, Tone
from sitemon.report.phrases import (
    joined,
    page_name,
    such_as,
)
from sitemon.report.problem_rows import FIXES
from sitemon.report.words import capitalised, day_and_time


class Outcome(Enum):
    """How an incident ended, for its pages. Each has its badge, and its words for a subject line."""

    OPEN = Badge(Tone.ALERT, "Still open"), "still open"
    FIXED = Badge(Tone.GOOD, "Fixed"), "since fixed"
    PARTLY_FIXED = Badge(Tone.NEUTRAL, "Partly fixed"), "partly fixed"
    ACCEPTED = Badge(Tone.NEUTRAL, "Accepted"), "acknowledged as intended"

    def __init__(self, badge: Badge, words: str) -> None:
        self.badge, self.words = badge, words


_GIVEN_UP = (Ending.IGNORED, Ending.LAPSED)  # an acknowledged regression lapses
# For the kinds of problem whose names mean nothing to a client.
_MEANINGS = {
    "noindex": "Noindex tells search engines to leave a page out of their results.",
    "canonicalised": "Search engines show that other URL instead.",
    "gone": "A page that is gone shows visitors “not found”.",
    "orphan": "An orphaned page cannot be reached by following links from the homepage.",
    "missing-analytics": "Visits to such a page are missing from the site's statistics.",
}
_KEY_FIELDS = {"title": "title", "h1": "main heading (h1)"}
_VALUE_WIDTH = 120


def duration(time: timedelta, round_up: bool = False) -> str:
    seconds = time.total_seconds()
    unit, size = (
        ("day", 86_400) if seconds >= 172_800 else ("hour", 3_600) if seconds >= 7_200 else ("minute", 60)
    )
    return counted(max(1, int(seconds / size + (0.99 if round_up else 0.5))), unit)


def outcome_of(incident: Incident) -> Outcome:
    """An alert is also resolved if most of its pages were acknowledged, or the config now leaves them out."""
    if not incident.ending:
        return Outcome.OPEN
    endings = _endings_of(incident.ending)
    if not any(map(_has_accepted, endings)):
        return Outcome.FIXED
    has_fixed = any(_fixed_pages(alert) or not _has_accepted(alert) for alert in endings)
    return Outcome.PARTLY_FIXED if has_fixed else Outcome.ACCEPTED


def _endings_of(ending: Alert) -> list[Alert]:
    """A protected page is usually in another alert too."""
    return [one for one in (ending, *ending.others) if one.rule is not Rule.PROTECTED] or [ending]


def _has_accepted(ending: Alert) -> bool:
    return ending.state is AlertState.ACKNOWLEDGED or ending.facts.by_config or _accepted_pages(ending) > 0


def _fixed_pages(ending: Alert) -> int:
    return sum(ending.facts.problems.ended.get(fix, 0) for fix in FIXES)


def _accepted_pages(ending: Alert) -> int:
    problems = ending.facts.problems
    as_a_whole = ending.pages if ending.state is AlertState.ACKNOWLEDGED else 0
    return as_a_whole + problems.acknowledged + sum(problems.ended.get(end, 0) for end in _GIVEN_UP)


def fault_of(incident: Incident) -> str:
    alert = incident.alert
    is_past = outcome_of(incident) in (Outcome.FIXED, Outcome.PARTLY_FIXED)
    return (is_past and alert.past_fault) or alert.fault or alert.headline


def open_first(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: incident.closed is not None)


def incident_item(incident: Incident, end: datetime, zone: tzinfo) -> Item:
    """What broke, when, for how long, and what was at stake."""
    counts = incident.alert.facts.problems.counts
    sentences = [
        _MEANINGS.get(counts[0].kind or "", "") if counts else "",
        _course(incident, end, zone),
        f"At its worst: {incident.worst.past_fault or incident.worst.headline}." if incident.worst else "",
        _stake(incident.alert),
    ]
    return Item(
        Strong(f"{capitalised(fault_of(incident))}."), [joined(sentences)], outcome_of(incident).badge
    )


def _course(incident: Incident, end: datetime, zone: tzinfo) -> str:
    began, lasted = day_and_time(incident.raised, zone), duration((incident.closed or end) - incident.raised)
    found, after = f"Found {began}", f"after {lasted}"
    if incident.first and incident.grown_at:
        first = incident.first.past_fault or incident.first.headline
        grown = "Had grown to its worst by" if incident.worst else "Had come to this by"
        found = f"Began {began}: {first}. {grown} {day_and_time(incident.grown_at, zone)}"
        after = f"{lasted} after it began"
    if not incident.ending:
        return f"{found}; still open {after}." if end > incident.raised else f"{found}; still open."
    match outcome_of(incident):
        case Outcome.FIXED:
            return f"{found}; fixed {after}{_how_it_ended(incident.ending)}."
        case Outcome.PARTLY_FIXED:
            return f"{found}; closed {after}: {_how_it_was_shared(incident.ending)}."
    return f"{found}; accepted as intended {after}."


def _how_it_was_shared(ending: Alert) -> str:
    endings = _endings_of(ending)
    fixed, accepted = sum(map(_fixed_pages, endings)), sum(map(_accepted_pages, endings))
    may_share_pages = len(endings) > 1 and any(one.rule is Rule.REGRESSIONS for one in endings)
    if fixed and accepted and not may_share_pages:
        return f"{counted(fixed, 'page')} fixed, and {accepted:,} accepted as intended"
    return "one part fixed, and the rest accepted as intended"


def _how_it_ended(ending: Alert) -> str:
    """Of regressions, the headline says only that they are fixed, unless some remain."""
    problems = ending.facts.problems
    is_all_fixed = {*problems.ended} == {Ending.HEALTHY} and not (ending.pages or ending.others)
    return "" if ending.rule is Rule.REGRESSIONS and is_all_fixed else f": {ending.headline}"


def _stake(alert: Alert) -> str:
    """An incident's alerts may share pages, so their clicks do not add up."""
    facts = max((one.facts for one in (alert, *alert.others)), key=lambda facts: facts.clicks)
    if not facts.clicks:
        return ""
    share = 100 * facts.clicks / facts.site_clicks
    percent = "under 1" if share < 1 else f"{share:.0f}"
    return f"At stake: {counted(facts.clicks, 'click')} from search, {percent}% of the site's."


def incident_steps(incidents: Iterable[Incident]) -> list[Item]:
    return [
        Item(
            [Strong(f"{capitalised(fault_of(one))}."), f" {one.alert.remedy}"],
            [*filter(None, [such_as(one.alert.facts)])],
        )
        for one in incidents
        if not one.closed and one.alert.remedy
    ]


def key_edit_lines(edits: Sequence[PageChange]) -> list[str]:
    return [
        f"The {_KEY_FIELDS[name]} of {page_name(url)} {_edit(old, new)}."
        for url, fields in edits
        for name, (old, new) in fields.items()
    ]


def _edit(old: str | None, new: str | None) -> str:
    before, after = (f"“{shorten(value or '', _VALUE_WIDTH)}”" for value in (old, new))
    if old and new:
        return f"changed from {before} to {after}"
    return f"was added: {after}" if new else f"was removed. It was {before}"
