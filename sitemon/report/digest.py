"""What a digest says: the sites that need action, then the busiest, then one line for the quiet ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import NamedTuple

from sitemon.model.alert import AlertState
from sitemon.model.change import Kind
from sitemon.model.result import Digest, Result
from sitemon.report import words
from sitemon.report.lists import Group, Limits, Row
from sitemon.report.phrases import KINDS, counted, counts_phrase, day, day_and_time, section_name, some_of
from sitemon.report.text import alert_lines, group_lines, row_line, unread_lines
from sitemon.report.view import View, view_of
from sitemon.report.words import Badge, Tone

_LISTED_KINDS = (Kind.REMOVED, Kind.MOVED, Kind.ADDED, Kind.RESTORED)  # the others are only counted
_ROUTINE_KINDS = {Kind.RESTAMPED, Kind.EXPIRED}


class DigestLimits(NamedTuple):
    stories: int  # sites told in full
    names: int  # sites in each further list
    each: Limits


class Brief(NamedTuple):
    site: str
    badge: Badge
    headline: str


@dataclass(frozen=True)
class Story:
    view: View
    findings: str
    new_pages: tuple[tuple[str, tuple[Row, ...]], ...]  # the added rows under a heading for each section


@dataclass(frozen=True)
class DigestView:
    badge: Badge
    headline: str
    period: str
    stories: tuple[Story, ...]
    briefs: tuple[Brief, ...]
    closing: tuple[str, ...]  # a sentence each for the sites left out, the unchecked and the quiet


def digest_view(digest: Digest, zone: tzinfo, limits: DigestLimits) -> DigestView:
    fit = limits.each.fit
    eventful = [result for result in by_urgency(digest) if not _is_quiet(result)]
    quiet = [fit(result.site) for result in digest.results if _is_quiet(result)]
    untold = eventful[limits.stories :]
    closing = []
    if left_out := untold[limits.names :]:
        closing.append(f"Not shown: {_overview(left_out)}.")
    if digest.unchecked:
        names = some_of(list(map(fit, digest.unchecked)), max(limits.names, 3))
        closing.append(f"Not checked in this period, so nothing is known of: {names}.")
    if quiet:
        closing.append(f"{counted(len(quiet), 'quiet site')}: {some_of(quiet, max(limits.names, 3))}.")
    end = day_and_time(digest.end, zone)
    return DigestView(
        _badge(digest, eventful),
        _headline(digest, eventful),
        f"{day(digest.start, zone)} to {end}" if digest.start else f"Up to {end}",
        tuple(_story(result, zone, limits.each) for result in eventful[: limits.stories]),
        tuple(
            Brief(fit(result.site), words.result_badge(result), fit(_site_headline(result)))
            for result in untold[: limits.names]
        ),
        tuple(closing),
    )


def by_urgency(digest: Digest) -> list[Result]:
    return sorted(
        digest.results,
        key=lambda result: (
            not _needs_action(result),
            not result.alerts,
            result.complete,
            -_activity(result),
        ),
    )


def digest_lines(view: DigestView) -> Iterator[str]:
    yield view.period
    for story in view.stories:
        yield from ("", f"== {story.view.site}: {story.findings}", story.view.standing)
        for alert in story.view.alerts:
            yield from alert_lines(alert)
        if story.view.unread:
            yield from unread_lines(story.view.unread)
        for group in story.view.groups:
            yield from _new_page_lines(story, group) if group.kind is Kind.ADDED else group_lines(group)
    if view.briefs:
        yield ""
    for brief in view.briefs:
        yield f"{brief.site} [{brief.badge.label}]: {brief.headline}"
    for sentence in view.closing:
        yield from ("", sentence)


def _new_page_lines(story: Story, group: Group) -> Iterator[str]:
    yield f"{group.title} ({group.count:,})"
    for heading, rows in story.new_pages:
        yield f"  {heading}"
        yield from (f"    {row_line(row)}" for row in rows)
    if group.rows and group.left_out:
        yield f"  … and {group.left_out:,} more"


def _story(result: Result, zone: tzinfo, limits: Limits) -> Story:
    view = view_of(result, zone, limits)
    groups = tuple(group for group in view.groups if group.kind in _LISTED_KINDS)
    by_section: dict[str, list[Row]] = {section: [] for section in result.summary.sections}
    for group in groups:
        if group.kind is Kind.ADDED:
            for section, row in zip(group.sections, group.rows, strict=True):
                by_section.setdefault(section, []).append(row)
    new_pages = []
    for section, rows in by_section.items():
        total = result.summary.sections.get(section, {}).get(Kind.ADDED)
        if rows:
            heading = limits.fit(section_name(section)) + (f" ({total:,})" if total else "")
            new_pages.append((heading, tuple(rows)))
    alerts = tuple(replace(alert, leads=False) for alert in view.alerts)
    findings = limits.fit(words.findings(result))
    return Story(replace(view, groups=groups, alerts=alerts), findings, tuple(new_pages))


def _site_headline(result: Result) -> str:
    return words.ranked_alerts(result)[0].headline if _needs_action(result) else words.findings(result)


def _needs_action(result: Result) -> bool:
    return any(alert.state is not AlertState.RESOLVED for alert in words.ranked_alerts(result))


def _activity(result: Result) -> int:
    return sum(result.summary.count(kind) for kind in KINDS if kind not in _ROUTINE_KINDS)


def _is_quiet(result: Result) -> bool:
    return result.complete and not (result.alerts or result.baseline or _activity(result))


def _standings(results: list[Result]) -> list[tuple[int, str, str]]:
    """How many sites are in each state, with the words for one and for several. A site counts once."""
    calm = [result for result in results if not _needs_action(result)]
    read = [result for result in calm if result.complete]
    changed = sum(bool(_activity(result)) for result in read)
    new = sum(result.baseline and not _activity(result) for result in read)
    return [
        (len(results) - len(calm), "needs action", "need action"),
        (len(calm) - len(read), "not fully read", "not fully read"),
        (changed, "changed", "changed"),
        (len(read) - changed - new, "recovered", "recovered"),
        (new, "newly watched", "newly watched"),
    ]


def _overview(results: list[Result], unchecked: int = 0) -> str:
    states = [*_standings(results), (unchecked, "not checked", "not checked")]
    found = [(number, one if number == 1 else several) for number, one, several in states if number]
    return ", ".join(
        f"{number:,} {state}" if position else f"{counted(number, 'site')} {state}"
        for position, (number, state) in enumerate(found)
    )


def _headline(digest: Digest, eventful: list[Result]) -> str:
    overview = _overview(eventful, len(digest.unchecked))
    if not overview:
        return f"all quiet on {counted(len(digest.results), 'site')}"
    totals = {kind: sum(result.summary.count(kind) for result in eventful) for kind in _LISTED_KINDS}
    return f"{overview} ({changes})" if (changes := counts_phrase(totals)) else overview


def _badge(digest: Digest, eventful: list[Result]) -> Badge:
    if any(map(_needs_action, eventful)):
        return Badge(Tone.ALERT, "Action needed")
    if digest.unchecked or not all(result.complete for result in eventful):
        return Badge(Tone.WARNING, "Incomplete")
    return Badge(Tone.NEUTRAL, "Changed") if eventful else Badge(Tone.GOOD, "All quiet")
