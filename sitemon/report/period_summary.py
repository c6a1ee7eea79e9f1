"""How a site stood in a period, in a few sentences and figures. Their reader may not know sitemon."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from sitemon.model.alert import Incident
from sitemon.model.change import Kind
from sitemon.model.period import SitePeriod
from sitemon.model.result import Check
from sitemon.model.text import counted, verb
from sitemon.page_checks import REGRESSIONS
from sitemon.render.blocks import Badge, Chart, Figure, Tone
from sitemon.render.escaping import plain
from sitemon.report.chart import chart_of
from sitemon.report.period_edits import client_edits
from sitemon.report.period_incidents import Outcome, duration, fault_of, outcome_of
from sitemon.report.phrases import growth, listing
from sitemon.report.roles import role_of
from sitemon.report.visits import unseen_content
from sitemon.report.words import day


def final_state(site: SitePeriod) -> Badge:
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
        return (not_checked(site, zone),)
    if not role_of(site.result).is_judged:
        return (changes_sentence(site, zone),)
    sentences = _incidents_sentence(site.incidents), changes_sentence(site, zone), health_sentence(site, zone)
    return tuple(map(plain, sentences))


def not_checked(site: SitePeriod, zone: tzinfo) -> str:
    return f"The site was not checked in this period. Its last check was on {day(site.result.at, zone)}."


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
    fixed = [i.closed - i.raised for i in incidents if i.closed and outcome_of(i) is Outcome.FIXED]
    partly = sum(outcome_of(incident) is Outcome.PARTLY_FIXED for incident in incidents)
    others = {"partly fixed": partly, "accepted as intended": len(incidents) - len(fixed) - partly}
    if len(incidents) == 1:
        how = f"fixed after {duration(fixed[0])}" if fixed else next(how for how, n in others.items() if n)
        return f"{there}, which was {how}."
    parts = [f"{len(fixed):,} fixed within {duration(max(fixed), round_up=True)}"] if fixed else []
    parts += (f"{number:,} {how}" for how, number in others.items() if number)
    return f"{there}, and none is still open: {listing(parts, len(parts))}."


def changes_sentence(site: SitePeriod, zone: tzinfo) -> str:
    result, before = site.result, site.checks[0].pages
    unread = "" if result.complete else ", though some of its sitemaps could not be read at the last check"
    if len(site.checks) == 1:
        which = "first" if site.checks[0].baseline else "only"
        return f"The {which} check, on {day(result.at, zone)}, found {counted(result.pages, 'page')}{unread}."
    role = role_of(result)
    removed = role.kinds[Kind.REMOVED].verb
    counts = {
        "launched": site.launched,
        removed: result.summary.count(Kind.REMOVED),
        "moved": result.summary.count(Kind.MOVED),
        role.edited: client_edits(site).content.visits.edited,
    }
    done = [(number, what) for what, number in counts.items() if number]
    parts = [
        f"{number:,} {what}" if place else f"{counted(number, 'page')} {verb(number, 'was', 'were')} {what}"
        for place, (number, what) in enumerate(done)
    ]
    listed = counted(result.pages, "page") + growth(before, result.pages)
    changed = (
        listing(parts, len(parts))
        or f"No page was launched or {removed}{' for good' * bool(site.came_and_went)}"
    )
    return f"{changed}; the site lists {listed}{unread}."


def health_sentence(site: SitePeriod, zone: tzinfo) -> str:
    first, last = site.checks[0], site.checks[-1]
    if not last.known:
        return "The pages themselves were not visited, so their health is not known."
    state = f"{last.unsound:,} {verb(last.unsound, 'has', 'have')}" if last.unsound else "none has"
    # A page with a regression counts as healthy, and is still to fix.
    serious = "serious " * any(cause.alike.kind in REGRESSIONS for cause in site.causes)
    said = f"Of the {counted(last.known, 'listed page')} visited so far, {state} a {serious}problem"
    if first is not last and first.known and (first.unsound or last.unsound):
        said += f", against {first.unsound or 'none'} of {first.known:,} on {day(first.at, zone)}"
    return f"{said}. {unseen_content(site.result.visits)}".rstrip()


def figures(site: SitePeriod, zone: tzinfo) -> Iterator[Figure]:
    first, last, earlier = site.checks[0], site.checks[-1], site.earlier
    since = first.at.astimezone(zone)
    then = f" on {since.day} {since:%b}" + f" {since.year}" * (since.year != last.at.astimezone(zone).year)
    yield Figure("Pages listed", f"{last.pages:,}", f"{first.pages:,}{then}" * (first is not last))
    if last.known and not site.health_would_mislead:
        was = _healthy(first) + then if first.known and first is not last else ""
        yield Figure("Healthy", _healthy(last), was)
    before = earlier.counts if earlier else {}
    for label, number, number_before in (
        ("Incidents", len(site.incidents), earlier.incidents if earlier else 0),
        ("Launched", site.launched, before.get(Kind.ADDED, 0) + before.get(Kind.RESTORED, 0)),
        ("Removed", site.result.summary.count(Kind.REMOVED), before.get(Kind.REMOVED, 0)),
    ):
        yield Figure(label, f"{number:,}", f"{number_before:,} the period before" if earlier else "")


def _healthy(check: Check) -> str:
    """Rounded down, so that 100% means all."""
    return f"{1000 * (check.known - check.unsound) // check.known / 10:g}%"


def charts(checks: Sequence[Check], zone: tzinfo) -> Iterator[tuple[str, Chart]]:
    if pages := chart_of(checks, zone):
        yield "Pages listed", pages
    unhealthy = [
        replace(check, pages=check.unsound, raised=False, complete=True) for check in checks if check.known
    ]
    title = "Listed pages with a problem"
    if any(check.pages for check in unhealthy) and (chart := chart_of(unhealthy, zone, title=title)):
        yield title, chart
