"""The report of a check, a span of checks or a comparison."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import TextIO

from sitemon.model.change import Kind
from sitemon.model.file import FileKind, FileOutcome, FileState
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Block,
    Box,
    Column,
    Document,
    Figure,
    Figures,
    Filter,
    Heading,
    IfCut,
    Link,
    OnPage,
    Panels,
    Sentence,
    Strong,
    Table,
    Title,
)
from sitemon.render.write import write
from sitemon.report import words
from sitemon.report.alert_view import incident_views
from sitemon.report.boxes import alert_box, file_items, notice_boxes, robots_blocks, unread_boxes
from sitemon.report.chart import chart_of
from sitemon.report.data import write_csv, write_json
from sitemon.report.edits import Edits
from sitemon.report.known_now import as_known_now
from sitemon.report.links import dashboard_blocks
from sitemon.report.list_blocks import group_blocks
from sitemon.report.lists import Group, groups_of
from sitemon.report.phrases import growth
from sitemon.report.rivals import activity, recent_group
from sitemon.report.roles import role_of
from sitemon.report.visits import visits_line
from sitemon.report.words import LISTING_KINDS, capitalised, day_and_time, section_name

_MOST_SECTIONS = 12
_MOST_COLUMNS = 4  # that fit a phone beside the name


def write_results(results: Sequence[Result], format: str, out: TextIO, zone: tzinfo) -> None:
    if format == "json":
        write_json(results, out)
    elif format == "csv":
        write_csv(results, out)
    else:
        write(results_document(results, zone), format, out)


def results_document(results: Sequence[Result], zone: tzinfo) -> Document:
    results = [*map(as_known_now, results)]

    def blocks() -> Iterator[Block]:
        for number, result in enumerate(results, 1):
            whole = result_blocks(result, zone, f"site-{number}")
            is_quiet = not (result.has_news or result.alerts or result.gate) and result.complete
            yield from [OnPage(whole, otherwise=[Sentence(_quiet_line(result))])] if is_quiet else whole

    title = words.subject(results[0]) if len(results) == 1 else f"Sitemap report on {len(results):,} sites"
    return Document(title, blocks())


def result_blocks(result: Result, zone: tzinfo, anchor: str = "", link: str | None = None) -> Iterator[Block]:
    """Of a result as it is known now. `anchor` starts the ids in a page."""
    badge, own_url = words.result_badge(result), Link(result.url) if result.url != result.site else ""
    yield Title(
        capitalised(words.headline(result, beside=badge)),
        f"{result.site}: {words.headline(result)}",
        badge,
        [Strong(result.site), " ", own_url],
        role_of(result).report,
    )
    yield Sentence(_state(result))
    yield Sentence(occasion(result, zone), is_aside=True)
    if result.gate:
        yield Box(badge.tone, [*map(Sentence, result.gate.lines)])
    yield from map(alert_box, incident_views(result.alerts, zone, may_lead=True))
    yield from notice_boxes(result, zone)
    yield from unread_boxes(result, zone)
    yield from dashboard_blocks(link)
    groups = _groups(result)
    if len(groups) > 1:
        tones = role_of(result).tones
        counts = [
            Figure(g.title, f"{g.count:,}", "", tones.get(g.kind), f"{anchor}-{g.kind}") for g in groups
        ]
        yield OnPage([Figures(counts)])
    panels = ("By section", _section_table(result)), ("Pages over time", chart_of(result.trend, zone))
    yield Panels([(title, panel) for title, panel in panels if panel])
    yield from robots_blocks(result)
    if result.baseline and (sources := _sources(result)):
        yield Heading("Sitemaps found")
        yield file_items([(file.url, counted(file.pages, "page")) for file in sources])
    if any(group.kind is not Kind.RESTAMPED for group in groups):
        yield Filter("Filter by URL, words or verdict")
    for group in groups:
        yield from group_blocks(group, result, f"{anchor}-{group.kind}")
    yield IfCut(how_to_see_all(result))


def _groups(result: Result) -> list[Group]:
    """Page changes go before the kinds that only concern a sitemap's entry."""
    of_sitemap = groups_of(result)
    first = [group for group in of_sitemap if group.kind in LISTING_KINDS]
    return [
        *filter(None, (*first, Edits(result).group(), *of_sitemap[len(first) :], recent_group(result.recent)))
    ]


def _quiet_line(result: Result) -> str:
    period = f" from check {result.since.number} to {result.check}" if result.since else ""
    return f"{result.site}: {words.headline(result)}{period}. {_state(result)}"


def _state(result: Result) -> str:
    return f"{standing(result)} {visited(result)}".rstrip()


def visited(result: Result) -> str:
    """The check's visits, if it made any. For a competitor, its pace."""
    return visits_line(result) if role_of(result).is_judged else activity(result)


def occasion(result: Result, zone: tzinfo, changes: str = "Net changes") -> str:
    """Which check, when, and against what. `changes` names those of a span."""
    now = day_and_time(result.at, zone)
    if result.is_update:
        return f"Found by visits after check {result.check}, on {now}"
    if result.check is None:
        return f"{result.compared_with} (old) against {result.url} (new), {now}"
    if result.since is None or result.since.number == result.check:
        return f"Check {result.check} on {now}"
    then = day_and_time(result.since.at, zone)
    if result.since.number == result.check - 1:
        return f"Check {result.check} on {now}; changes since {then}"
    return f"{changes} from check {result.since.number} ({then}) to check {result.check} ({now})"


def standing(result: Result) -> str:
    listed = f"{counted(result.pages, 'page')} listed"
    if result.since and not result.baseline:
        listed += growth(result.since.pages, result.pages)
    if result.unknown:
        listed += f" ({result.unknown:,} unknown)"
    if not result.baseline:
        return listed + "."
    files = f" in {counted(len(sources), 'file')}" if (sources := _sources(result)) else ""
    return f"{listed}{files}. Later checks report what changes from here."


def _sources(result: Result) -> list[FileOutcome]:
    read = (file for file in result.files if file.state is not FileState.FAILED)
    listing = (file for file in read if file.kind not in (FileKind.ROBOTS, FileKind.INDEX))
    return sorted(listing, key=lambda file: -file.pages)


def _section_table(result: Result) -> Table | None:
    summary = result.summary
    if len(summary.sections) < 2:
        return None
    named = role_of(result).kinds
    kinds = [kind for kind in named if summary.count(kind) and kind is not Kind.RESTAMPED]
    apart = len(kinds) if len(kinds) <= _MOST_COLUMNS else _MOST_COLUMNS - 1
    columns = {named[kind].title: [kind] for kind in kinds[:apart]}
    if kinds[apart:]:
        columns["Other"] = kinds[apart:]

    def row(name: str, counts: dict[Kind, int]) -> list[str]:
        sums = (sum(counts.get(kind, 0) for kind in column) for column in columns.values())
        return [name, *(f"{pages:,}" if pages else "–" for pages in sums)]

    busiest = list(summary.sections.items())[:_MOST_SECTIONS]
    rows = [row(section_name(section), counts) for section, counts in busiest]
    rest: dict[Kind, int] = {
        kind: summary.count(kind) - sum(counts.get(kind, 0) for _, counts in busiest) for kind in kinds
    }
    if any(rest.values()):
        rows.append(row("other sections", rest))
    return Table([Column("Section"), *(Column(title, is_number=True) for title in columns)], rows)


def how_to_see_all(result: Result) -> str:
    if result.check is None:
        return "For every change, run the comparison with `--format csv`."
    start = result.since.number if result.since else result.check - 1
    command = f"sitemon diff {shlex.quote(result.site)} --from {start} --to {result.check} --format csv"
    return f"For every change, run `{command}`."
