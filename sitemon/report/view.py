"""Everything that a report says about one result, worded once for all formats.

A view's size is bounded by its limits, and its text holds no control characters.
"""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

from sitemon.model.address import origin_of, page_key
from sitemon.model.alert import Rule
from sitemon.model.change import Kind
from sitemon.model.file import FileKind, FileOutcome, FileState
from sitemon.model.freshness import Stale
from sitemon.model.insight import Reason, Unusual
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.model.visit import PageChange
from sitemon.render.blocks import Badge, Tone
from sitemon.report import words
from sitemon.report.alert_view import AlertView, incident_views
from sitemon.report.edits import Edits
from sitemon.report.gate import gate_lines
from sitemon.report.incidents import ranked
from sitemon.report.known_now import as_known_now
from sitemon.report.lists import WHOLE, Group, Limits, Tally, faulty_redirects, groups_of, tally_of
from sitemon.report.moves import unredirected, unredirected_reason
from sitemon.report.rivals import activity, recent_group, with_topics
from sitemon.report.unusual import unusual_headline, unusual_reason
from sitemon.report.visits import visits_line
from sitemon.report.words import LISTING_KINDS, capitalised, counts_phrase, day_and_time, section_name

_FEWEST_FILES = 3  # named even where lists have no room
_MOST_UNUSUAL = 5
_MOST_SECTIONS = 12
_MOST_COLUMNS = 4  # that fit a phone beside the name


@dataclass(frozen=True)
class UnusualView:
    badge: Badge
    headline: str
    reason: str
    examples: tuple[str, ...]


class FileLine(NamedTuple):
    url: str
    detail: str


@dataclass(frozen=True)
class Unread:
    """What could not be read, and what that leaves open."""

    consequence: str
    files: tuple[FileLine, ...]
    left_out: int


@dataclass(frozen=True)
class SectionTable:
    titles: tuple[str, ...]
    rows: tuple[tuple[str, tuple[int, ...]], ...]


@dataclass(frozen=True)
class View:
    site: str
    url: str
    origin: str  # the start that the site's own URLs share
    badge: Badge
    headline: str
    occasion: str  # which check, when, and against what
    standing: str  # how many pages are listed now
    visited: str  # the check's visits, if it made any; for a competitor, its pace
    gate: str  # its outcome, if the result has one
    counts: str
    visits: Tally | None  # what became of the URLs that left, which tells whether it matters
    alerts: tuple[AlertView, ...]
    unread: Unread | None
    sections: SectionTable | None
    groups: tuple[Group, ...]  # of the sitemap's changes
    edits: Group | None  # what changed on the pages
    robots: tuple[str, ...]  # changed lines of robots.txt, each after "+ " or "- "
    robots_left_out: int
    stale: tuple[str, ...]  # a sentence for each sitemap that has stopped updating
    sources: tuple[FileLine, ...]  # for a baseline, the files that list pages
    sources_left_out: int
    see_all: str  # how to get every change; the command is in `backticks`
    is_competitor: bool
    unusual: tuple[UnusualView, ...]  # moves without a working redirect, then the unusual events
    recent: Group | None

    @property
    def title(self) -> str:
        """The headline under a badge, which need not be said twice."""
        return capitalised(self.headline.removeprefix(f"{self.badge.label.lower()}: "))

    @property
    def lists(self) -> tuple[Group, ...]:
        """The groups with the page changes, which go before the kinds that only concern a sitemap's entry."""
        first = tuple(group for group in self.groups if group.kind in LISTING_KINDS)
        return (
            *first,
            *([self.edits] if self.edits else []),
            *self.groups[len(first) :],
            *filter(None, [self.recent]),
        )

    @property
    def is_cut(self) -> bool:
        return any(group.left_out or group.rules for group in self.lists if group is not self.recent)


def view_of(
    result: Result,
    zone: tzinfo,
    limits: Limits,
    *,
    with_commands: bool = True,
    told_apart: Sequence[PageChange] = (),
) -> View:
    result = as_known_now(result)
    key = page_key(result.url)
    sources = _sources(result) if result.baseline else []
    shown_sources = sources[: max(limits.rows, _FEWEST_FILES)]
    robots = result.robots_changes[: max(limits.rows, _FEWEST_FILES)]
    groups, is_rival = groups_of(result, limits), result.is_competitor
    if is_rival:
        groups = tuple(with_topics(g, result, limits) if g.kind is Kind.ADDED else g for g in groups)
    return View(
        site=limits.fit(result.site),
        url=limits.fit(result.url),
        origin=origin_of(key) if key else "",
        badge=words.result_badge(result),
        headline=limits.fit_prose(words.headline(result)),
        occasion=limits.fit_prose(_occasion(result, zone)),
        standing=_standing(result),
        visited=limits.fit_prose(activity(result) if is_rival else visits_line(result)),
        gate=limits.fit_prose(" ".join(gate_lines(result.gate))) if result.gate else "",
        counts=counts_phrase(result.summary.counts, words.kind_words(result.is_competitor)),
        visits=None if is_rival else _visits(result),
        alerts=incident_views(result.alerts, zone, limits, may_lead=True),
        unread=_unread(result, zone, limits),
        sections=_section_table(result, limits),
        groups=groups,
        edits=Edits(result, limits, told_apart).group(),
        robots=tuple(map(limits.fit, robots)),
        robots_left_out=len(result.robots_changes) - len(robots),
        stale=stale_lines(result.stale, limits),
        sources=tuple(FileLine(limits.fit(file.url), counted(file.pages, "page")) for file in shown_sources),
        sources_left_out=len(sources) - len(shown_sources),
        see_all=limits.fit_prose(_see_all(result)),
        is_competitor=is_rival,
        unusual=(
            *filter(None, [_unredirected(result, limits, with_commands)]),
            *(_unusual(one, result, zone, limits) for one in result.unusual[:_MOST_UNUSUAL]),
        ),
        recent=recent_group(result.recent, limits),
    )


def _unredirected(result: Result, limits: Limits, with_command: bool) -> UnusualView | None:
    """An open alert about them has its own numbers and examples."""
    has_alert = any(alert.rule is Rule.REMOVALS and alert.is_open for alert in ranked(result.alerts))
    if has_alert or not (found := unredirected(result)):
        return None
    pages = counted(len(found.changes), "moved page")
    return UnusualView(
        Badge(Tone.WARNING, "To fix"),
        f"{'At least ' if found.unjudged else ''}{pages} without a working redirect",
        limits.fit_prose(unredirected_reason(result, found, with_command)),
        tuple(limits.fit(change.url) for change in found.changes[: max(limits.rows, 1)]),
    )


def _unusual(one: Unusual, result: Result, zone: tzinfo, limits: Limits) -> UnusualView:
    when = f"{words.day(one.at, zone)}: " if result.is_span else ""
    # Elsewhere the lists that follow name the same pages.
    is_loss = one.reason in (Reason.SECTION_LOSS, Reason.RARE_LOSS)
    has_examples = is_loss or not (result.is_span or result.is_competitor)
    return UnusualView(
        words.unusual_badge(result),
        limits.fit(capitalised(when + unusual_headline(one, result.is_competitor))),
        limits.fit_prose(unusual_reason(one)),
        tuple(map(limits.fit, one.examples[: max(limits.rows, 1)])) if has_examples else (),
    )


def failure_line(file: FileOutcome, zone: tzinfo, limits: Limits = WHOLE, children: int = 0) -> FileLine:
    facts = [limits.fit(file.error or "not read")]
    if file.failing_since:
        facts.append(f"failing since {day_and_time(file.failing_since, zone)}")
    if file.pages:
        facts.append(f"last listed {counted(file.pages, 'page')}")
    if children:
        facts.append(f"{counted(children, 'file')} under it could not be tried")
    return FileLine(limits.fit(file.url), "; ".join(facts))


def stale_lines(files: Mapping[str, Stale], limits: Limits = WHOLE) -> tuple[str, ...]:
    lines = [
        f"{limits.fit(url)} looks stale: its newest lastmod is {since.day} {since:%b %Y}, and until then "
        f"it had a new one every {'day' if gap.days == 1 else counted(gap.days, 'day')}."
        for url, (since, gap) in list(files.items())[:_FEWEST_FILES]
    ]
    if more := len(files) - len(lines):
        lines.append(f"The same goes for {counted(more, 'more file')}.")
    return tuple(lines)


def _occasion(result: Result, zone: tzinfo) -> str:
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
    return f"Net changes from check {result.since.number} ({then}) to check {result.check} ({now})"


def _standing(result: Result) -> str:
    listed = f"{counted(result.pages, 'page')} listed"
    if result.since and not result.baseline and (growth := result.pages - result.since.pages):
        listed += f", {'up' if growth > 0 else 'down'} from {result.since.pages:,}"
    if result.unknown:
        listed += f" ({result.unknown:,} unknown)"
    if not result.baseline:
        return listed + "."
    files = f" in {counted(len(sources), 'file')}" if (sources := _sources(result)) else ""
    return f"{listed}{files}. Later checks report what changes from here."


def _visits(result: Result) -> Tally | None:
    summary = result.summary
    kind = max((Kind.REMOVED, Kind.MOVED), key=summary.count)
    return tally_of(summary.verdicts.get(kind, {}), summary.count(kind), kind, faulty_redirects(result, kind))


def _sources(result: Result) -> list[FileOutcome]:
    read = (file for file in result.files if file.state is not FileState.FAILED)
    listing = (file for file in read if file.kind not in (FileKind.ROBOTS, FileKind.INDEX))
    return sorted(listing, key=lambda file: -file.pages)


def _unread(result: Result, zone: tzinfo, limits: Limits) -> Unread | None:
    failed = result.failed_files
    if not failed:
        return None
    urls = {file.url for file in failed}
    children = Counter(file.under for file in failed)
    causes = [file for file in failed if file.under not in urls] or failed
    shown = causes[: max(limits.rows, _FEWEST_FILES)]
    lines = tuple(failure_line(file, zone, limits, children[file.url]) for file in shown)
    return Unread(_left_open(result), lines, len(causes) - len(shown))


def _left_open(result: Result) -> str:
    if result.check is None:
        return "The comparison is incomplete: it cannot tell which pages would be lost."
    if not result.pages:
        return "No page is known yet. The first check that reads a sitemap becomes the baseline."
    if result.unknown:
        pages = "1 page is" if result.unknown == 1 else f"{result.unknown:,} pages are"
        said = f"{pages} unknown: still counted as listed, and not reported as removed."
    else:
        said = "No known page depends on this, but new ones may have gone unseen."
    if any(file.holds_back for file in result.failed_files):
        said += (
            " A page missing from another file counts as unknown too, since it may only have changed files."
        )
    return said


def _section_table(result: Result, limits: Limits) -> SectionTable | None:
    summary = result.summary
    if len(summary.sections) < 2 or not limits.rows:
        return None
    named = words.kind_words(result.is_competitor)
    kinds = [kind for kind in named if summary.count(kind) and kind is not Kind.RESTAMPED]
    apart = len(kinds) if len(kinds) <= _MOST_COLUMNS else _MOST_COLUMNS - 1
    columns = {named[kind].title: [kind] for kind in kinds[:apart]}
    if kinds[apart:]:
        columns["Other"] = kinds[apart:]

    def cells(counts: dict[Kind, int]) -> tuple[int, ...]:
        return tuple(sum(counts.get(kind, 0) for kind in column) for column in columns.values())

    busiest = list(summary.sections.items())[: min(limits.rows, _MOST_SECTIONS)]
    rows = [(limits.fit(section_name(section)), cells(counts)) for section, counts in busiest]
    rest = cells({kind: summary.count(kind) - sum(c.get(kind, 0) for _, c in busiest) for kind in kinds})
    if any(rest):
        rows.append(("other sections", rest))
    return SectionTable(tuple(columns), tuple(rows))


def _see_all(result: Result) -> str:
    if result.check is None:
        return "For every change, run the comparison with `--format csv`."
    start = result.since.number if result.since else result.check - 1
    command = f"sitemon diff {shlex.quote(result.site)} --from {start} --to {result.check} --format csv"
    return f"For every change, run `{command}`."
