"""The lists of pages in a period's report. Pages that are alike share a line."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from sitemon.model.address import TOP_LEVEL, decoded
from sitemon.model.alert import Count
from sitemon.model.change import Kind, Verdict
from sitemon.model.period import Removal, SitePeriod
from sitemon.model.problem import Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.model.topic import PageGroup
from sitemon.render.escaping import plain
from sitemon.report.causes import found, remedy_if_old
from sitemon.report.edits import NOT_SET, Edits, without_text_diffs
from sitemon.report.gaps import shown_path
from sitemon.report.lists import FieldDiff, Limits, Row
from sitemon.report.period_incidents import duration
from sitemon.report.words import capitalised, day, edited_word, kind_words

_ROWS, _ROWS_OF_A_RIVAL = 8, 5
_EDIT_WIDTH = 2_000  # a shortened URL could not be linked


class Line(NamedTuple):
    """A page, or many that are alike."""

    title: str | None = None
    url: str | None = None
    note: str = ""

    @property
    def path(self) -> str:
        path = shown_path(self.url) if self.url else ""
        return "/ (the homepage)" if path == "/" else path


class Section(NamedTuple):
    title: str
    intro: str
    lines: Sequence[Line]
    more: int = 0  # pages that the lines leave out


def sections_of(site: SitePeriod, zone: tzinfo) -> tuple[Section, ...]:
    rows = _ROWS_OF_A_RIVAL if site.is_competitor else _ROWS
    sections = (
        _launches(site, rows),
        _removals(site, rows, zone),
        _moves(site, rows),
        _came_and_went(site, rows, zone),
        _edits(site, rows),
    )
    return tuple(_escaped(section) for section in sections if section.lines)


def _escaped(section: Section) -> Section:
    lines = [
        Line(title and plain(shorten(title, 200)), url and plain(url), plain(note))
        for title, url, note in section.lines
    ]
    return section._replace(intro=plain(section.intro), lines=lines)


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def _with_clicks(clicks: int | None, note: str = "") -> str:
    return ". ".join(filter(None, (counted(clicks, "click") if clicks else "", note)))


def still_to_fix(site: SitePeriod, zone: tzinfo) -> Section:
    lines = []
    for cause in site.causes[:_ROWS]:
        count, pages = cause.alike, counted(cause.alike.pages, "page")
        subject = {
            Presence.LISTED: counted(count.pages, "listed page"),
            Presence.MOVED: f"{pages} moved, and the old {verb(count.pages, 'URL', 'URLs')}",
            Presence.CLICKED: f"{pages} that no sitemap lists",
            Presence.IMPORTED: counted(count.pages, "old URL"),
            Presence.TWIN: f"{counted(count.pages, 'other spelling')} of the homepage",
        }.get(count.presence, f"{pages} left the sitemap and")
        title = f"{subject} {found(count)}"
        such_as = "Such as " * (count.pages > len(cause.examples))
        paths = joined([*map(shown_path, cause.examples)])
        note = f"{such_as}{paths}. Since {day(cause.since, zone)}."
        remedy = remedy_if_old(count.kind, count.presence is Presence.LISTED) if count.kind else ""
        if remedy and not any(
            remedy in incident.alert.remedy for incident in site.incidents if not incident.closed
        ):
            note += f" {remedy}"
        lines.append(Line(title, None, _with_clicks(cause.clicks, note)))
    total, rest = (
        sum(cause.alike.pages for cause in causes) for causes in (site.causes, site.causes[_ROWS:])
    )
    return _escaped(Section("Still to fix", f"{counted(total, 'page')}.", lines, rest))


def _launches(site: SitePeriod, rows: int) -> Section:
    patterns = [group for group in site.launch_groups if group.glob]
    in_a_pattern = {page.url for group in patterns for page in group.pages}
    earned = {change.url: change.clicks for change in site.launches if change.clicks}
    singles = [change for change in site.launches if change.url not in in_a_pattern]

    def clicks_of(group: PageGroup) -> int:
        return sum(earned.get(page.url, 0) for page in group.pages)

    patterns = sorted(patterns, key=clicks_of, reverse=True)[: max(rows // 2, rows - len(singles))]
    lines = [(c.clicks or 0, c.title, c.url) for c in singles[: rows - len(patterns)]]
    shown = len(lines) + sum(len(group.pages) for group in patterns)
    lines += (
        (
            clicks_of(group),
            f"{len(group.pages):,} pages like {shown_path(group.glob or '')}",
            group.pages[0].url,
        )
        for group in patterns
    )
    lines.sort(key=lambda line: -line[0])
    topics = [f"“{group.topic}” ({len(group.pages):,})" for group in site.launch_groups if group.topic]
    intro = counted(len(site.launches), "page") + (
        f", with topics such as {joined(topics[:4])}" if topics else ""
    )
    worded = [Line(title, url, _with_clicks(clicks)) for clicks, title, url in lines]
    return Section("Launched", f"{intro}.", worded, len(site.launches) - shown)


def _removals(site: SitePeriod, rows: int, zone: tzinfo) -> Section:
    summary = site.result.summary
    total, lines = summary.count(Kind.REMOVED), [_removal(one, zone) for one in site.removals[:rows]]
    by_section = sorted((-counts.get(Kind.REMOVED, 0), name) for name, counts in summary.sections.items())
    shares = [
        f"{-minus:,} from {'the top level' if name == TOP_LEVEL else decoded(name)}"
        for minus, name in by_section[:3]
        if minus
    ]
    intro = counted(total, "page") + (f": {joined(shares)}" if total > rows and shares else "")
    title = kind_words(site.is_competitor)[Kind.REMOVED].title
    return Section(title, f"{intro}.", lines, total - len(lines))


def _removal(removal: Removal, zone: tzinfo) -> Line:
    change = removal.change
    seen = removal.now or change
    if seen.problem and (removal.now or seen.problem != "unlisted"):
        detail = f"HTTP {seen.status}" if seen.status and seen.status >= 400 else None
        target, state = None, found(Count(Presence.REMOVED, seen.problem, 1, detail))
    else:
        target, state = seen.target, "redirects" * (seen.verdict is Verdict.REDIRECTED)
    where = f" to {shown_path(target)}" if target and state else ""
    left = f"Left the sitemap on {day(removal.at, zone)}" if removal.at else "Left the sitemap"
    note = f"{left}, and {state}{where}" if state else left
    return Line(change.title, change.url, _with_clicks(change.clicks, note))


def _moves(site: SitePeriod, rows: int) -> Section:
    total, moves = site.result.summary.count(Kind.MOVED), site.moves[:rows]
    lines = [
        Line(
            f"{counted(rule.count, 'page')}: {decoded(rule.rule)}" if rule.count > 1 else None,
            rule.example[0],
            _with_clicks(clicks, f"Now at {shorten(decoded(rule.example[1]), 120)}"),
        )
        for rule, clicks in moves
    ]
    return Section("Moved", f"{counted(total, 'page')}.", lines, total - sum(rule.count for rule, _ in moves))


def _came_and_went(site: SitePeriod, rows: int, zone: tzinfo) -> Section:
    pages = site.came_and_went
    lines = [
        Line(
            page.title, page.url, f"Listed from {day(page.came, zone)}, for {duration(page.went - page.came)}"
        )
        for page in sorted(pages, key=lambda page: page.came - page.went)[:rows]
    ]
    intro = f"{counted(len(pages), 'page')} appeared and left again within the period."
    return Section("Came and went", intro, lines, len(pages) - len(lines))


def _edits(site: SitePeriod, rows: int) -> Section:
    group = Edits(
        without_text_diffs(replace(site.result, alerts=())), Limits(rows, _EDIT_WIDTH), site.key_edits
    ).group()
    title = capitalised(edited_word(site.is_competitor))
    if group is None:
        return Section(title, "", ())
    lines = [
        Line(f"{shorten(rule.rule, 160)} on {rule.count:,} pages, such as", rule.example.url)
        for rule in group.rules
    ]
    lines += (Line(None, row.url, _edit_notes(row)) for row in group.rows)
    intro = f"{counted(group.count, 'page')}, among those that were visited before and after."
    return Section(title, intro, lines, group.left_out)


def _edit_notes(row: Row) -> str:
    return "; ".join(
        [*map(_edit_note, row.diffs), *(f"{name.capitalize()} {said}" for name, said in row.notes)]
    )


def _edit_note(diff: FieldDiff) -> str:
    old, new = (value if value == NOT_SET else f"“{shorten(value, 110)}”" for value in diff.values)
    return f"{diff.name.capitalize()}: {old} → {new}"
