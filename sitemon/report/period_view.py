"""Everything that a period's report says, worded once for all formats. Its reader may not know sitemon."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from sitemon.model.address import as_key, host_of, page_key
from sitemon.model.alert import AlertState, Incident
from sitemon.model.change import Kind
from sitemon.model.period import Branding, Period, SitePeriod
from sitemon.model.result import Check
from sitemon.model.text import counted, verb
from sitemon.render.blocks import Badge, Chart, Tone
from sitemon.render.escaping import plain
from sitemon.report.chart import chart_of
from sitemon.report.clicks import clicks_note
from sitemon.report.gaps import GapsView, gaps_view, shown_path
from sitemon.report.period_incidents import (
    IncidentLine,
    Step,
    duration,
    fault_of,
    incident_line,
    incident_steps,
    key_edit_lines,
    open_first,
)
from sitemon.report.period_lists import Section, joined, sections_of, still_to_fix
from sitemon.report.view import stale_lines
from sitemon.report.visits import unseen_content
from sitemon.report.words import day, edited_word, kind_words

_MOST_INCIDENTS = 12
_STALE_REMEDY = "Check that it is still being generated, or search engines may miss new pages."


class Figure(NamedTuple):
    label: str
    value: str
    comparison: str


@dataclass(frozen=True)
class SiteView:
    name: str
    host: str
    verdict: Badge | None  # None for a competitor, and for a site that was not checked
    summary: str
    figures: tuple[Figure, ...]
    charts: tuple[tuple[str, Chart], ...]
    calm: str  # in place of incidents
    incidents: tuple[IncidentLine, ...]
    incidents_left_out: int
    warnings: tuple[str, ...]
    changes: str
    sections: tuple[Section, ...]
    steps: tuple[Step, ...]
    to_fix: Section | None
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

    @property
    def with_work(self) -> list[SiteView]:
        return [site for site in self.sites if site.steps or site.to_fix]


def period_view(period: Period, zone: tzinfo, branding: Branding, with_gaps: bool = False) -> PeriodView:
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
        tuple(gaps_view(gaps, zone) for gaps in period.gaps if with_gaps),
        plain(f"Not yet checked in this period: {', '.join(period.unchecked)}.") * bool(period.unchecked),
    )


def _site_view(site: SitePeriod, end: datetime, zone: tzinfo) -> SiteView:
    is_own, url = not site.is_competitor, site.result.url
    is_judged = is_own and site.is_checked
    incidents = open_first(site.incidents) if is_own else []
    shown, sections, to_fix = incidents[:_MOST_INCIDENTS], sections_of(site, zone), still_to_fix(site, zone)
    stale = site.result.stale if is_own else {}
    steps = incident_steps(shown)
    steps += [Step(f"The sitemap {shown_path(file)} has stopped updating", _STALE_REMEDY) for file in stale][
        :3
    ]
    return SiteView(
        name=plain(site.result.site),
        host=plain(host_of(as_key(url)) if page_key(url) else url),
        verdict=_verdict(site) if is_judged else None,
        summary=plain(_health(site, zone)) if is_judged else summary_of(site, zone)[0],
        figures=tuple(_figures(site, zone)) if is_judged else (),
        charts=tuple(_charts(site.checks, zone)) if is_own else (),
        calm="There was no incident in this period." * (is_judged and not incidents),
        incidents=tuple(incident_line(incident, end, zone) for incident in shown),
        incidents_left_out=len(incidents) - len(shown),
        warnings=(*key_edit_lines(site.key_edits), *stale_lines(stale)),
        changes=plain(_changes_sentence(site, zone)) if is_judged else "",
        sections=sections,
        steps=tuple(steps),
        to_fix=to_fix if to_fix.lines else None,
        clicks_note=clicks_note(site.clicks_at, zone) if sections or incidents or to_fix.lines else "",
    )


def _verdict(site: SitePeriod) -> Badge:
    """Whether the site was well at the end of the period."""
    last = site.checks[-1]
    if still_open := sum(not incident.closed for incident in site.incidents):
        are = verb(still_open, "is", "are")
        return Badge(
            Tone.ALERT, f"The site needs attention: {counted(still_open, 'incident')} {are} still open."
        )
    if not site.result.complete:
        return Badge(Tone.WARNING, "Some of the site's sitemaps could not be read.")
    if last.unsound or site.causes or site.result.stale:
        return Badge(Tone.WARNING, "No incident is open, but some things need fixing.")
    if not last.known:
        return Badge(Tone.NEUTRAL, "No incident is open.")
    if site.result.visits.saw_little:
        return Badge(Tone.NEUTRAL, "No incident is open, but content that needs JavaScript was not seen.")
    return Badge(Tone.GOOD, "The site is healthy.")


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
        return (
            f"{there}, and {which} still open{verb(len(still_open), ':', ', above all:')} {fault_of(worst)}."
        )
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
    if first is not last and first.known and (first.unsound or last.unsound):
        said += f", against {first.unsound or 'none'} of {first.known:,} on {day(first.at, zone)}"
    return f"{said}. {unseen_content(site.result.visits)}".rstrip()


def _figures(site: SitePeriod, zone: tzinfo) -> Iterator[Figure]:
    first, last, earlier = site.checks[0], site.checks[-1], site.earlier
    since = first.at.astimezone(zone)
    then = f" on {since.day} {since:%b}" + f" {since.year}" * (since.year != last.at.astimezone(zone).year)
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
    title = "Listed pages with a problem"
    if any(check.pages for check in unhealthy) and (chart := chart_of(unhealthy, zone, title=title)):
        yield title, chart
