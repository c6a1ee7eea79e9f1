"""What a digest says: the sites that need action, then the busiest, then one line for the quiet ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from sitemon.model.alert import AlertState
from sitemon.model.period import Digest
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten, verb
from sitemon.render.blocks import (
    Badge,
    Block,
    Document,
    Heading,
    Item,
    Items,
    Link,
    OwnLink,
    Sentence,
    Span,
    Strong,
    Title,
    Tone,
)
from sitemon.report import words
from sitemon.report.incidents import incidents_of
from sitemon.report.links import dashboard_blocks, result_link, site_link
from sitemon.report.period_incidents import fault_of, outcome_of
from sitemon.report.phrases import series_of_counts
from sitemon.report.roles import OWN, role_of
from sitemon.report.story import story
from sitemon.report.words import LISTING_KINDS, counts_phrase, day, day_and_time

_HEADLINE_WIDTH = 140
_FAULT_WIDTH = 70  # leaves a subject room to say how it ended
_FEWEST_NAMES = 3


def digest_document(digest: Digest, zone: tzinfo, base_url: str | None, stories: int, names: int) -> Document:
    """`stories` is the number of sites that are told in full, and `names` that in each list of names."""
    eventful = [result for result in by_urgency(digest) if not _is_quiet(result)]
    headline = shorten(_headline(digest, eventful), _HEADLINE_WIDTH)
    title = f"Sitemap digest: {headline}"

    def link(result: Result) -> str | None:
        return result_link(base_url, result, next(iter(incidents_of(result.alerts)), None))

    def blocks() -> Iterator[Block]:
        yield Title(headline, title, _badge(digest, eventful), Strong("Sitemap digest"))
        yield Sentence(_period(digest, eventful, zone))
        if len(eventful) > 1 or not stories:
            # A list each, since a size limit must not cut what `names` has counted.
            yield from (Items([_brief(digest, result, link(result))]) for result in eventful[:names])
        if left_out := eventful[names:]:
            yield Sentence(f"Not shown: {_overview(left_out)}.")
        yield from _other_sites(digest, base_url, max(names, _FEWEST_NAMES))
        yield from dashboard_blocks(base_url)
        for result in eventful[:stories]:
            name = Link(link(result) or "", result.site)
            yield Heading(name, 1, role_of(result).label)
            yield from story(digest.period_of(result), digest.end, zone, 2, is_short=True)

    return Document(title, blocks())


def _period(digest: Digest, eventful: list[Result], zone: tzinfo) -> str:
    end = day_and_time(digest.end, zone)
    period = f"{day(digest.start, zone)} to {end}" if digest.start else f"Up to {end}"
    totals = counts_phrase({kind: sum(one.summary.count(kind) for one in eventful) for kind in LISTING_KINDS})
    has_totals = totals and len(eventful) > 1 and all(role_of(result) is OWN for result in eventful)
    return f"{period}: {totals}" if has_totals else period


def _brief(digest: Digest, result: Result, link: str | None) -> Item:
    badge = words.result_badge(_without_entry_edits(result))
    name = OwnLink(link, result.site) if link else Strong(result.site)
    label = role_of(result).label
    line = words.capitalised(_brief_line(digest, result))
    return Item([name, label and f" ({label})"], [line], None if badge.tone is Tone.NEUTRAL else badge)


def _other_sites(digest: Digest, base_url: str | None, most: int) -> Iterator[Sentence]:
    quiet = [result.site for result in digest.results if _is_quiet(result)]
    lists: list[tuple[str, Sequence[str]]] = [
        ("Not checked in this period", digest.missed),
        ("Not due for a check", digest.not_due),
        (counted(len(quiet), "quiet site"), quiet),
    ]
    for label, sites in lists:
        spans: list[Span] = [label]
        for place, site in enumerate(sites[:most]):
            spans += [", " if place else ": ", Link(site_link(base_url, site) or "", site)]
        if sites:
            yield Sentence([*spans, f" and {len(sites) - most:,} more." if sites[most:] else "."])


def by_urgency(digest: Digest) -> list[Result]:
    return sorted(
        digest.results,
        key=lambda result: (
            not _needs_action(result),
            not role_of(result).is_judged,
            not result.alerts,
            not result.unusual,
            result.complete,
            -_activity(result),
        ),
    )


def _site_headline(digest: Digest, result: Result) -> str:
    if _has_open_alert(result):
        return incidents_of(result.alerts)[0].headline
    if not (incidents := _past_incidents(digest, result)):
        return words.unusual_lead(result) or _findings(result)
    has_findings = _activity(result) or result.stale or not result.complete
    return f"{incidents}; {_findings(result)}" if has_findings else incidents


def _past_incidents(digest: Digest, result: Result) -> str:
    """What broke, and then how it ended. Empty if nothing did."""
    if not (incidents := digest.period_of(result).incidents if result.alerts else ()):
        return ""
    worst = max(incidents, key=lambda incident: incident.alert.pages)
    others = f"; {counted(len(incidents) - 1, 'more incident')}" if incidents[1:] else ""
    return f"{shorten(fault_of(worst), _FAULT_WIDTH)}, {outcome_of(worst).words}{others}"


def _brief_line(digest: Digest, result: Result) -> str:
    """An unusual event must not pass for all that happened to a site."""
    line = _site_headline(digest, result)
    has_more = result.unusual and not result.alerts and _activity(result) > result.unusual[0].pages
    return f"{line}. In all: {_findings(result)}" if has_more else line


def _findings(result: Result) -> str:
    stale = f"; {counted(len(result.stale), 'stale sitemap')}" if result.stale else ""
    return words.findings(_without_entry_edits(result)) + stale


def _without_entry_edits(result: Result) -> Result:
    """A new lastmod or priority is no news to a client."""
    listed = {kind: pages for kind, pages in result.summary.counts.items() if kind in LISTING_KINDS}
    return replace(result, summary=replace(result.summary, counts=listed, undated=0))


def _needs_action(result: Result) -> bool:
    return _has_open_alert(result) and role_of(result).is_judged


def _has_open_alert(result: Result) -> bool:
    return any(alert.is_open for alert in incidents_of(result.alerts))


def _activity(result: Result) -> int:
    listed = sum(map(result.summary.count, LISTING_KINDS))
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
    found = ((number, verb(number, one, several)) for number, one, several in states)
    return ", ".join(series_of_counts(found, "site"))


def _nothing_was_due(digest: Digest) -> bool:
    return bool(digest.not_due) and not (digest.results or digest.missed)


def _headline(digest: Digest, eventful: list[Result]) -> str:
    if len(eventful) == 1 and not digest.missed:
        return f"{eventful[0].site}: {_site_headline(digest, eventful[0])}"
    if _nothing_was_due(digest):
        return "No check was due"
    overview = _overview(eventful, len(digest.missed))
    leading = next((one for one in eventful if one.unusual or (one.alerts and role_of(one).is_judged)), None)
    if leading and not any(map(_needs_action, eventful)):
        lead = _past_incidents(digest, leading) or words.unusual_lead(leading)
        return f"{leading.site}: {lead}; {overview}" if lead else overview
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
        return words.result_badge(_without_entry_edits(eventful[0]))
    return Badge(Tone.NEUTRAL, "Changed") if eventful else Badge(Tone.GOOD, "All quiet")
