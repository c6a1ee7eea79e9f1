"""What happened to a site and what to do about it, as the period's report and the digest both say it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo

from sitemon.model.alert import Alert, AlertState, Incident, Rule
from sitemon.model.period import GrownIncident
from sitemon.model.problem import Ending
from sitemon.model.text import counted, shorten
from sitemon.model.visit import PageChange
from sitemon.render.blocks import Badge, Item, Strong, Tone
from sitemon.report.phrases import (
    joined,
    page_name,
    such_as,
)
from sitemon.report.words import capitalised, day_and_time

_OUTCOMES = {
    AlertState.OPEN: Badge(Tone.ALERT, "Still open"),
    AlertState.RESOLVED: Badge(Tone.GOOD, "Fixed"),
    AlertState.ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Accepted"),
}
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


def fault_of(incident: Incident) -> str:
    alert = incident.alert
    is_fixed = incident.outcome is AlertState.RESOLVED
    return (is_fixed and alert.past_fault) or alert.fault or alert.headline


def open_first(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: incident.closed is not None)


def incident_item(incident: Incident, end: datetime, zone: tzinfo) -> Item:
    """What broke, when, for how long, and what was at stake."""
    counts = incident.alert.facts.problems.counts
    sentences = [
        _MEANINGS.get(counts[0].kind or "", "") if counts else "",
        _course(incident, end, zone),
        _stake(incident.alert),
    ]
    return Item(
        Strong(f"{capitalised(fault_of(incident))}."), [joined(sentences)], _OUTCOMES[incident.outcome]
    )


def _course(incident: Incident, end: datetime, zone: tzinfo) -> str:
    began, lasted = day_and_time(incident.raised, zone), duration((incident.closed or end) - incident.raised)
    found, after = f"Found {began}", f"after {lasted}"
    if isinstance(incident, GrownIncident):
        first = incident.first.past_fault or incident.first.headline
        found = f"Began {began}: {first}. Had come to this by {day_and_time(incident.grown_at, zone)}"
        after = f"{lasted} after it began"
    if not incident.ending:
        return f"{found}; still open {after}." if end > incident.raised else f"{found}; still open."
    if incident.outcome is AlertState.RESOLVED:
        return f"{found}; fixed {after}{_how_it_ended(incident.ending)}."
    return f"{found}; accepted as intended {after}."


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
