"""Everything that a period's report says, worded once for all formats. Its reader may not know sitemon."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from sitemon.model.address import as_key, host_of, page_key
from sitemon.model.alert import AlertState
from sitemon.model.change import Kind
from sitemon.model.period import Branding, Incident, Period, SitePeriod
from sitemon.model.result import Check
from sitemon.model.text import counted, verb
from sitemon.report.chart import Chart, chart_of
from sitemon.report.clicks import clicks_note
from sitemon.report.escaping import plain
from sitemon.report.gaps import GapsView, gaps_view
from sitemon.report.incidents import further_news
from sitemon.report.period_lists import Section, duration, joined, sections_of
from sitemon.report.words import Badge, Tone, capitalised, day, day_and_time, edited_word, kind_words

_MOST_INCIDENTS = 12
_OUTCOMES = {
    AlertState.OPEN: Badge(Tone.ALERT, "Still open"),
    AlertState.RESOLVED: Badge(Tone.GOOD, "Fixed"),
    AlertState.ACKNOWLEDGED: Badge(Tone.NEUTRAL, "Accepted"),
}
_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z`])").split


class Figure(NamedTuple):
    label: str
    value: str
    comparison: str


class IncidentView(NamedTuple):
    badge: Badge
    headline: str
    course: str
    details: str


@dataclass(frozen=True)
class SiteView:
    name: str
    host: str
    summary: tuple[str, ...]
    figures: tuple[Figure, ...]
    charts: tuple[tuple[str, Chart], ...]
    incidents: tuple[IncidentView, ...]
    incidents_left_out: int
    sections: tuple[Section, ...]
    clicks_note: str


@dataclass(frozen=True)
class PeriodView:
    title: str
    dates: str
    note: tuple[str, ...]  # paragraphs
    logo: str | None
    sites: tuple[SiteView, ...]
    rivals: tuple[SiteView, ...]
    gaps: tuple[GapsView, ...]
    unchecked: str


def period_view(period: Period, zone: tzinfo, branding: Branding) -> PeriodView:
    everyone = (*period.sites, *period.rivals)
    own = [site for site in everyone if not site.is_competitor]
    subject = own[0].result.site if len(own) == 1 else counted(len(own), "site") if own else "competitors"
    first, last = day(period.start + timedelta(microseconds=1), zone), day(period.end, zone)
    paragraphs = re.split(r"\n\s*\n", (branding.note or "").strip())
    return PeriodView(
        plain(branding.title or f"Website report: {subject}"),
        first if first == last else f"{first} to {last}",
        tuple("\n".join(map(plain, text.splitlines())) for text in paragraphs if text),
        branding.logo,
        tuple(_site_view(site, period.end, zone) for site in own),
        tuple(_site_view(site, period.end, zone) for site in everyone if site.is_competitor),
        tuple(gaps_view(gaps, zone) for gaps in period.gaps),
        plain(f"Not yet checked in this period: {', '.join(period.unchecked)}.") * bool(period.unchecked),
    )


def _site_view(site: SitePeriod, end: datetime, zone: tzinfo) -> SiteView:
    is_own, url = not site.is_competitor, site.result.url
    incidents = sorted(site.incidents, key=lambda incident: incident.closed is not None) if is_own else []
    sections = sections_of(site, zone)
    return SiteView(
        plain(site.result.site),
        plain(host_of(as_key(url)) if page_key(url) else url),
        summary_of(site, zone),
        tuple(_figures(site, zone)) if is_own and site.is_checked else (),
        tuple(_charts(site.checks, zone)) if is_own else (),
        tuple(_incident(incident, end, zone) for incident in incidents[:_MOST_INCIDENTS]),
        len(incidents[_MOST_INCIDENTS:]),
        sections,
        clicks_note(site.clicks_at, zone) if sections else "",
    )


def summary_of(site: SitePeriod, zone: tzinfo) -> tuple[str, ...]:
    """What went wrong, what changed, and how healthy the site is. For a competitor, what changed."""
    if not site.is_checked:
        return (
            f"The site was not checked in this period. Its last check was on {day(site.result.at, zone)}.",
        )
    if site.is_competitor:
        return (_changes_sentence(site, zone),)
    sentences = _incidents_sentence(site.incidents), _changes_sentence(site, zone), _health(site, zone)
    return tuple(map(plain, sentences))


def _incidents_sentence(incidents: Sequence[Incident]) -> str:
    if not incidents:
        return "There was no incident in this period."
    there = f"There {verb(len(incidents), 'was', 'were')} {counted(len(incidents), 'incident')}"
    if still_open := [incident for incident in incidents if not incident.closed]:
        worst = max(still_open, key=lambda incident: incident.alert.pages)
        which = f"{len(still_open):,} {verb(len(still_open), 'is', 'are')}" if incidents[1:] else "it is"
        headline = worst.alert.headline
        if section := re.fullmatch(r"(/\S*): (.*)", headline):
            headline = f"in {section[1]}, {section[2]}"
        return f"{there}, and {which} still open{verb(len(still_open), ':', ', above all:')} {headline}."
    fixed = [i.closed - i.raised for i in incidents if i.closed and i.outcome is AlertState.RESOLVED]
    accepted = len(incidents) - len(fixed)
    if len(incidents) == 1:
        return (
            f"{there}, which was {f'fixed after {duration(fixed[0])}' if fixed else 'accepted as intended'}."
        )
    parts = [f"{len(fixed):,} fixed within {duration(max(fixed), round_up=True)}"] if fixed else []
    parts += [f"{accepted:,} accepted as intended"] * bool(accepted)
    return f"{there}, and none is still open: {' and '.join(parts)}."


def _changes_sentence(site: SitePeriod, zone: tzinfo) -> str:
    result, before = site.result, site.checks[0].pages
    unread = "" if result.complete else ", though some of its sitemaps could not be read at the last check"
    if len(site.checks) == 1:
        which = "first" if site.checks[0].baseline else "only"
        return f"The {which} check, on {day(result.at, zone)}, found {counted(result.pages, 'page')}{unread}."
    removed = kind_words(site.is_competitor)[Kind.REMOVED].verb
    counts = {
        "launched": len(site.launches),
        removed: result.summary.count(Kind.REMOVED),
        "moved": result.summary.count(Kind.MOVED),
        edited_word(site.is_competitor): result.visits.edited,
    }
    done = [(number, what) for what, number in counts.items() if number]
    parts = [
        f"{number:,} {what}" if place else f"{counted(number, 'page')} {verb(number, 'was', 'were')} {what}"
        for place, (number, what) in enumerate(done)
    ]
    listed = counted(result.pages, "page")
    if result.pages != before:
        listed += f", {'up' if result.pages > before else 'down'} from {before:,}"
    changed = joined(parts) or f"No page was launched or {removed}{' for good' * bool(site.came_and_went)}"
    return f"{changed}; the site lists {listed}{unread}."


def _health(site: SitePeriod, zone: tzinfo) -> str:
    first, last = site.checks[0], site.checks[-1]
    if not last.known:
        return "The pages themselves were not visited, so their health is not known."
    state = f"{last.unsound:,} {verb(last.unsound, 'has', 'have')}" if last.unsound else "none has"
    said = f"Of the {counted(last.known, 'listed page')} visited so far, {state} a problem"
    if first is last or not first.known or not (first.unsound or last.unsound):
        return f"{said}."
    return f"{said}, against {first.unsound or 'none'} of {first.known:,} on {day(first.at, zone)}."


def _figures(site: SitePeriod, zone: tzinfo) -> Iterator[Figure]:
    first, last, earlier = site.checks[0], site.checks[-1], site.earlier
    then = f" on {day(first.at, zone).removesuffix(f' {last.at.year}')}"
    yield Figure("Pages listed", f"{last.pages:,}", f"{first.pages:,}{then}" * (first is not last))
    # Lost pages are not listed, so all listed ones can be healthy in the midst of an incident.
    would_mislead = not last.unsound and not all(incident.closed for incident in site.incidents)
    if last.known and not would_mislead:
        was = _healthy(first) + then if first.known and first is not last else ""
        yield Figure("Healthy", _healthy(last), was)
    before = earlier.counts if earlier else {}
    for label, number, number_before in (
        ("Incidents", len(site.incidents), earlier.incidents if earlier else 0),
        ("Launched", len(site.launches), before.get(Kind.ADDED, 0) + before.get(Kind.RESTORED, 0)),
        ("Removed", site.result.summary.count(Kind.REMOVED), before.get(Kind.REMOVED, 0)),
    ):
        yield Figure(label, f"{number:,}", f"{number_before:,} the period before" if earlier else "")


def _healthy(check: Check) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * (check.known - check.unsound) // check.known / 10:g}%"


def _charts(checks: Sequence[Check], zone: tzinfo) -> Iterator[tuple[str, Chart]]:
    if pages := chart_of(checks, zone):
        yield "Pages listed", pages
    unhealthy = [
        replace(check, pages=check.unsound, raised=False, complete=True) for check in checks if check.known
    ]
    if any(check.pages for check in unhealthy) and (chart := chart_of(unhealthy, zone)):
        title = "Listed pages with a problem"
        yield title, replace(chart, description=chart.description.replace("Pages listed", title))


def _incident(incident: Incident, end: datetime, zone: tzinfo) -> IncidentView:
    alert, lasted = incident.alert, duration((incident.closed or end) - incident.raised)
    course, details = f"Found {day_and_time(incident.raised, zone)}; ", ""
    if not incident.ending:
        course += f"open for {lasted}."
        # A sentence with a command or a config key is for whoever runs sitemon.
        said = " ".join([alert.message, *further_news(alert), alert.remedy or alert.advice])
        details = " ".join(sentence for sentence in _SENTENCES(said) if "`" not in sentence)
    elif incident.outcome is AlertState.RESOLVED:
        course += f"fixed after {lasted}: {incident.ending.headline}."
    else:
        course += f"accepted as intended after {lasted}."
    headline = capitalised(re.sub(r"\bnow ", "", alert.headline) if incident.ending else alert.headline)
    return IncidentView(_OUTCOMES[incident.outcome], plain(headline), plain(course), plain(details.strip()))
