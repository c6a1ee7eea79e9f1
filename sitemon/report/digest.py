"""What a digest says: the sites that need action, then the busiest, then one line for the quiet ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import NamedTuple

from sitemon.model.alert import AlertState
from sitemon.model.change import Kind
from sitemon.model.result import Background, Digest, Result
from sitemon.model.text import counted, shorten
from sitemon.render.blocks import Badge, Tone
from sitemon.report import words
from sitemon.report.edits import without_text_diffs
from sitemon.report.incidents import incidents_of
from sitemon.report.links import result_link, site_link
from sitemon.report.lists import Group, Limits, Part, Row
from sitemon.report.period_incidents import (
    IncidentLine,
    Step,
    fault_of,
    incident_line,
    incident_steps,
    key_edit_lines,
    open_first,
)
from sitemon.report.text import group_lines, robots_lines, unread_lines, unusual_lines
from sitemon.report.view import View, view_of
from sitemon.report.words import (
    KINDS,
    LISTING_KINDS,
    ROUTINE_KINDS,
    counts_phrase,
    day,
    day_and_time,
    section_name,
)

_SUBJECT = Limits(rows=0, width=140)
_FAULT_WIDTH = 70  # leaves a subject room to say how it ended
_OUTCOMES = {
    AlertState.OPEN: "still open",
    AlertState.RESOLVED: "since fixed",
    AlertState.ACKNOWLEDGED: "acknowledged as intended",
}
_FEWEST_INCIDENTS = 3  # told even where lists have no room


class DigestLimits(NamedTuple):
    stories: int  # sites told in full
    names: int  # sites in each list of names
    each: Limits


class Brief(NamedTuple):
    site: str
    badge: Badge
    headline: str
    link: str | None


class Closing(NamedTuple):
    """A sentence that may end in names of sites, each with its link."""

    start: str
    sites: tuple[tuple[str, str | None], ...] = ()
    end: str = "."

    def __str__(self) -> str:
        return self.start + ", ".join(site for site, _ in self.sites) + self.end


@dataclass(frozen=True)
class Story:
    link: str | None
    view: View
    findings: str
    incidents: tuple[IncidentLine, ...]
    incidents_left_out: int
    key_edits: tuple[str, ...]
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class DigestView:
    badge: Badge
    headline: str
    totals: str
    period: str
    briefs: tuple[Brief, ...]  # a line for each site, ahead of the stories
    closing: tuple[Closing, ...]  # a sentence each for the sites left out, the unchecked and the quiet
    stories: tuple[Story, ...]

    @property
    def subject(self) -> str:
        return f"Sitemap digest: {self.headline}"


def digest_view(
    digest: Digest, zone: tzinfo, limits: DigestLimits, base_url: str | None = None
) -> DigestView:
    def naming(start: str, sites: Sequence[str]) -> Closing:
        shown = tuple((fit(site), site_link(base_url, site)) for site in sites[: max(limits.names, 3)])
        more = len(sites) - len(shown)
        return Closing(start, shown, f" and {more:,} more." if more else ".")

    def link(result: Result) -> str | None:
        return result_link(base_url, result, next(iter(incidents_of(result.alerts)), None))

    fit = limits.each.fit
    eventful = [result for result in by_urgency(digest) if not _is_quiet(result)]
    quiet = [result.site for result in digest.results if _is_quiet(result)]
    briefed = eventful[: limits.names] if len(eventful) > 1 or not limits.stories else []
    closing = []
    if left_out := eventful[limits.names :]:
        closing.append(Closing(f"Not shown: {_overview(left_out)}"))
    if digest.missed:
        closing.append(naming("Not checked in this period: ", digest.missed))
    if digest.not_due:
        closing.append(naming("Not due for a check: ", digest.not_due))
    if quiet:
        closing.append(naming(f"{counted(len(quiet), 'quiet site')}: ", quiet))
    end = day_and_time(digest.end, zone)
    own = [result for result in eventful if not result.is_competitor]
    totals = {kind: sum(result.summary.count(kind) for result in own) for kind in LISTING_KINDS}
    return DigestView(
        badge=_badge(digest, eventful),
        headline=_headline(digest, eventful),
        totals=counts_phrase(totals) if len(own) == len(eventful) > 1 else "",
        period=f"{day(digest.start, zone)} to {end}" if digest.start else f"Up to {end}",
        briefs=tuple(
            Brief(fit(r.site), words.result_badge(r), fit(_brief_line(digest, r)), link(r)) for r in briefed
        ),
        closing=tuple(closing),
        stories=tuple(
            _story(digest, result, zone, limits.each, link(result)) for result in eventful[: limits.stories]
        ),
    )


def by_urgency(digest: Digest) -> list[Result]:
    return sorted(
        digest.results,
        key=lambda result: (
            not _needs_action(result),
            result.is_competitor,
            not result.alerts,
            not result.unusual,
            result.complete,
            -_activity(result),
        ),
    )


def digest_lines(view: DigestView) -> Iterator[str]:
    yield f"{view.period}: {view.totals}" if view.totals else view.period
    for brief in view.briefs:
        state = "" if brief.badge.tone is Tone.NEUTRAL else f" [{brief.badge.label}]"
        yield f"{brief.site}{state}: {brief.headline}"
        if brief.link:
            yield f"  {brief.link}"
    yield from map(str, view.closing)
    for story in view.stories:
        yield from ("", f"== {story.view.site}: {story.findings}")
        yield f"{story.view.standing} {story.view.visited}".rstrip()
        yield from filter(None, [story.link])
        yield from map(str, story.incidents)
        if story.incidents_left_out:
            yield f"… and {counted(story.incidents_left_out, 'more incident')}"
        yield from (f"What to do: {step}" for step in story.steps)
        yield from (*story.key_edits, *story.view.stale)
        for event in story.view.unusual:
            yield from unusual_lines(event)
        if story.view.unread:
            yield from unread_lines(story.view.unread)
        if story.view.robots:
            yield from robots_lines(story.view)
        for group in story.view.lists:
            yield from group_lines(group)


def _background(digest: Digest, result: Result) -> Background:
    return digest.backgrounds.get(result.site, Background())


def _story(digest: Digest, result: Result, zone: tzinfo, limits: Limits, link: str | None) -> Story:
    background = _background(digest, result)
    view = view_of(
        without_text_diffs(result), zone, limits, with_commands=False, told_apart=background.key_edits
    )
    groups = []
    for group in view.groups:
        if group.kind is Kind.ADDED and not result.is_competitor:
            groups.append(_by_section(group, result, limits))
        elif group.kind is Kind.REMOVED:
            groups.append(_with_dates(group, result, background.removed_at, zone))
        elif group.kind in LISTING_KINDS:
            groups.append(group)
    incidents = open_first(background.incidents)[: max(limits.rows, _FEWEST_INCIDENTS)]
    lines = (incident_line(incident, digest.end, zone) for incident in incidents)
    fit = limits.fit_prose
    return Story(
        link,
        replace(view, groups=tuple(groups), alerts=()),
        limits.fit(_findings(result)),
        tuple(IncidentLine(badge, fit(fault), fit(course)) for badge, fault, course in lines),
        len(background.incidents) - len(incidents),
        tuple(map(fit, key_edit_lines(background.key_edits))),
        tuple(Step(*map(fit, step)) for step in incident_steps(incidents)),
    )


def _with_dates(removed: Group, result: Result, times: Mapping[int, datetime], zone: tzinfo) -> Group:
    rows = (
        row._replace(notes=(("left the sitemap", day(at, zone)), *row.notes))
        if (at := times.get(change.page))
        else row
        for row, change in zip(removed.rows, result.changes.of_kind(Kind.REMOVED), strict=False)
    )
    return replace(removed, rows=tuple(rows))


def _by_section(added: Group, result: Result, limits: Limits) -> Group:
    by_section: dict[str, list[Row]] = {section: [] for section in result.summary.sections}
    for section, row in zip(added.sections, added.rows, strict=True):
        by_section.setdefault(section, []).append(row)
    parts = []
    for section, rows in by_section.items():
        total = result.summary.sections.get(section, {}).get(Kind.ADDED)
        if rows:
            parts.append(
                Part(limits.fit(section_name(section)) + (f" ({total:,})" if total else ""), tuple(rows))
            )
    return replace(added, parts=tuple(parts))


def _site_headline(digest: Digest, result: Result) -> str:
    if _has_open_alert(result):
        return incidents_of(result.alerts)[0].headline
    if result.unusual:
        return words.unusual_lead(result)
    # Edits and restamps would bury the pages that came and went.
    listed = {kind: pages for kind, pages in result.summary.counts.items() if kind in LISTING_KINDS}
    if listed:
        result = replace(result, summary=replace(result.summary, counts=listed))
    if not (incidents := _background(digest, result).incidents):
        return _findings(result)
    worst = max(incidents, key=lambda incident: incident.alert.pages)
    parts = [f"{shorten(fault_of(worst), _FAULT_WIDTH)}, {_OUTCOMES[worst.outcome]}"]
    if incidents[1:]:
        parts.append(counted(len(incidents) - 1, "more incident"))
    if _activity(result) or result.stale or not result.complete:
        parts.append(_findings(result))
    return "; ".join(parts)


def _brief_line(digest: Digest, result: Result) -> str:
    """An unusual event must not pass for all that happened to a site."""
    line = _site_headline(digest, result)
    if not result.unusual or _has_open_alert(result):
        return line
    if closed := sum(bool(incident.closed) for incident in _background(digest, result).incidents):
        line += f"; {counted(closed, 'incident')}, now over"
    return f"{line}. In all: {_findings(result)}" if _activity(result) > result.unusual[0].pages else line


def _findings(result: Result) -> str:
    stale = f"; {counted(len(result.stale), 'stale sitemap')}" if result.stale else ""
    return words.findings(result) + stale


def _needs_action(result: Result) -> bool:
    return _has_open_alert(result) and not result.is_competitor


def _has_open_alert(result: Result) -> bool:
    return any(alert.is_open for alert in incidents_of(result.alerts))


def _activity(result: Result) -> int:
    listed = sum(result.summary.count(kind) for kind in KINDS if kind not in ROUTINE_KINDS)
    return listed + result.visits.edited + bool(result.robots_changes)


def _is_new(result: Result) -> bool:
    return result.baseline or result.recent is not None


def _is_quiet(result: Result) -> bool:
    return result.complete and not (result.alerts or _is_new(result) or result.stale or _activity(result))


def _standings(results: list[Result]) -> list[tuple[int, str, str]]:
    """How many sites are in each state, with the words for one and for several. A site counts once."""
    calm = [result for result in results if not _needs_action(result)]
    read = [result for result in calm if result.complete]
    changed = sum(bool(_activity(result)) for result in read)
    new = sum(_is_new(result) and not _activity(result) for result in read)
    unchanged = [result for result in read if not (_is_new(result) or _activity(result))]
    accepted = sum(any(a.state is AlertState.ACKNOWLEDGED for a in result.alerts) for result in unchanged)
    stale = sum(not result.alerts for result in unchanged)  # nothing else keeps such a site from being quiet
    return [
        (len(results) - len(calm), "needs action", "need action"),
        (len(calm) - len(read), "not fully read", "not fully read"),
        (changed, "changed", "changed"),
        (stale, "has a stale sitemap", "have stale sitemaps"),
        (len(unchanged) - accepted - stale, "recovered", "recovered"),
        (accepted, "had an alert acknowledged", "had alerts acknowledged"),
        (new, "newly watched", "newly watched"),
    ]


def _overview(results: list[Result], unchecked: int = 0) -> str:
    states = [*_standings(results), (unchecked, "not checked", "not checked")]
    found = [(number, one if number == 1 else several) for number, one, several in states if number]
    return ", ".join(
        f"{number:,} {state}" if position else f"{counted(number, 'site')} {state}"
        for position, (number, state) in enumerate(found)
    )


def _nothing_was_due(digest: Digest) -> bool:
    return bool(digest.not_due) and not (digest.results or digest.missed)


def _headline(digest: Digest, eventful: list[Result]) -> str:
    if len(eventful) == 1 and not digest.missed:
        return _SUBJECT.fit(f"{eventful[0].site}: {_site_headline(digest, eventful[0])}")
    if _nothing_was_due(digest):
        return "No check was due"
    overview = _overview(eventful, len(digest.missed))
    unusual = next((result for result in eventful if result.unusual), None)
    if unusual and not any(map(_needs_action, eventful)):
        return _SUBJECT.fit(f"{unusual.site}: {words.unusual_lead(unusual)}; {overview}")
    return overview or f"All quiet on {counted(len(digest.results), 'site')}"


def _badge(digest: Digest, eventful: list[Result]) -> Badge:
    if _nothing_was_due(digest):
        return Badge(Tone.NEUTRAL, "Not due")
    if any(map(_needs_action, eventful)):
        return Badge(Tone.ALERT, "Action needed")
    if digest.missed or not all(result.complete for result in eventful):
        return Badge(Tone.WARNING, "Incomplete")
    if unusual := next((result for result in eventful if result.unusual), None):
        return words.unusual_badge(unusual)
    if any(result.stale for result in eventful):
        return Badge(Tone.WARNING, "Stale")
    if len(eventful) == 1 and not _activity(eventful[0]):
        return words.result_badge(eventful[0])
    return Badge(Tone.NEUTRAL, "Changed") if eventful else Badge(Tone.GOOD, "All quiet")
