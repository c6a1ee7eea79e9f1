"""One site's period as a client reads it: in full in the period's report, and in short in a digest."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from sitemon.model.address import as_key, host_of, page_key
from sitemon.model.period import SitePeriod
from sitemon.model.problem import Presence
from sitemon.model.text import counted
from sitemon.render.blocks import Block, Box, Figures, Heading, Item, Items, Panels, Sentence, Strong
from sitemon.report.boxes import and_more, moves_to_fix, robots_blocks, stale_lines, unusual_notices
from sitemon.report.clicks import clicks_note
from sitemon.report.known_now import as_known_now
from sitemon.report.period_incidents import incident_item, incident_steps, key_edit_lines, open_first
from sitemon.report.period_lists import Section, sections_of, still_to_fix
from sitemon.report.period_summary import (
    changes_sentence,
    charts,
    figures,
    final_state,
    health_sentence,
    not_checked,
)
from sitemon.report.phrases import (
    joined,
    listing,
    short_path,
)
from sitemon.report.rivals import activity
from sitemon.report.roles import role_of

_MOST_INCIDENTS = 12
_STALE_REMEDY = "Check that it is still being generated, or search engines may miss new pages."


def story(site: SitePeriod, end: datetime, zone: tzinfo, level: int, *, is_short: bool) -> Iterator[Block]:
    """`level` is that of its parts' headings. The short one has no figures, and says early what to do."""
    if not (site.is_checked or site.incidents):
        yield Sentence(not_checked(site, zone))
        return
    if not role_of(site.result).is_judged:
        yield Sentence(joined([changes_sentence(site, zone), activity(site.result) if is_short else ""]))
        yield Items(_notices(site, zone))
    else:
        tone, state = final_state(site)
        health = [] if site.health_would_mislead else [Sentence(health_sentence(site, zone))]
        yield Box(tone, [Heading(state), *health])
        if not is_short:
            yield from (Figures([*figures(site, zone)]), Panels([*charts(site.checks, zone)]))
        yield from _what_happened(site, end, zone, level, is_short)
        if is_short:
            yield from next_steps(site, zone, Heading("What to do next", level), is_short=True)
        yield from (Heading("What is new", level), Sentence(changes_sentence(site, zone)))
    sections = sections_of(site, zone)
    for section in sections:
        yield from _section(section, level + 1)
    yield from robots_blocks(site.result, level + 1)
    if site.clicks_at and (sections or site.incidents or site.causes):
        yield Sentence(clicks_note(site.clicks_at, zone), is_aside=True)


def host_name(site: SitePeriod) -> str:
    url = site.result.url
    return host_of(as_key(url)) if page_key(url) else url


def next_steps(
    site: SitePeriod, zone: tzinfo, heading: Heading, *, is_short: bool = False
) -> Iterator[Block]:
    """Nothing, not even the heading, if there is nothing to do."""
    steps = incident_steps(open_first(site.incidents)[:_MOST_INCIDENTS])
    stale = [*site.result.stale][:3]
    steps += [
        Item([Strong(f"The sitemap {short_path(url)} has stopped updating."), f" {_STALE_REMEDY}"])
        for url in stale
    ]
    # An open incident has most of the same pages.
    lists_causes = bool(site.causes) and not (is_short and site.has_open_incident)
    if steps or lists_causes:
        yield from (heading, Items(steps))
    if lists_causes:
        yield from _section(still_to_fix(site, zone), heading.level + 1)


def _what_happened(
    site: SitePeriod, end: datetime, zone: tzinfo, level: int, is_short: bool
) -> Iterator[Block]:
    incidents = [incident_item(one, end, zone) for one in open_first(site.incidents)[:_MOST_INCIDENTS]]
    warnings = [
        Item(Strong(line)) for line in (*key_edit_lines(site.key_edits), *stale_lines(site.result.stale))
    ]
    warnings += _notices(site, zone)
    if is_short and not (incidents or warnings) and site.result.complete:
        return
    yield Heading(
        "What happened", level, meaning="Times are those of the checks that saw it." if incidents else ""
    )
    if not incidents:
        yield Sentence("There was no incident in this period.")
    yield Items(incidents, and_more(len(site.incidents) - len(incidents), "incident"))
    yield Items(warnings)
    if not site.result.complete:
        unread = [short_path(file.url) for file in site.result.failed_files]
        yield Items([Item(Strong(f"At the last check, {listing(unread)} could not be read."))])


def _notices(site: SitePeriod, zone: tzinfo) -> list[Item]:
    result = as_known_now(site.result)
    # Moves that were accepted are no open problem.
    has_open_moves = any(cause.alike.presence is Presence.MOVED for cause in site.causes)
    moves = moves_to_fix(result, with_commands=False) if has_open_moves else ()
    return [
        Item(Strong(f"{headline}."), [reason, *examples], badge)
        for badge, headline, reason, examples in (*moves, *unusual_notices(result, zone))
    ]


def _section(section: Section, level: int) -> Iterator[Block]:
    yield Heading(section.title, level, counted(section.pages, "page"))
    if section.intro:
        yield Sentence(section.intro, is_aside=True)
    yield Items(section.items, and_more(section.more, "page"))
