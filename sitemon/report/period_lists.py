"""The lists of pages in a period's report. Pages that are alike share a line."""

from collections.abc import Sequence
from datetime import tzinfo
from itertools import islice
from typing import NamedTuple

from sitemon.model.address import as_key, origin_of
from sitemon.model.alert import Count
from sitemon.model.change import Kind, Verdict
from sitemon.model.period import Removal, SitePeriod
from sitemon.model.problem import Presence
from sitemon.model.result import Result
from sitemon.model.text import counted, shorten, verb
from sitemon.model.visit import PageChange
from sitemon.render.blocks import Diff, Item, Link, Strong
from sitemon.report.causes import found, remedy_if_old, with_subject
from sitemon.report.edits import NOT_SET, Edits
from sitemon.report.lists import Row, series_name
from sitemon.report.period_edits import client_edits
from sitemon.report.period_incidents import duration
from sitemon.report.phrases import listing, place_name, short_path
from sitemon.report.rivals import recent_group
from sitemon.report.roles import role_of
from sitemon.report.words import capitalised, day

_ROWS = 8
_TITLE_WIDTH, _VALUE_WIDTH = 200, 110


class Section(NamedTuple):
    title: str
    pages: int
    items: Sequence[Item]
    more: int = 0  # pages that the items leave out
    intro: str = ""


def sections_of(site: SitePeriod, zone: tzinfo) -> list[Section]:
    edits = client_edits(site)
    sections = (
        _launches(site),
        _removals(site, zone),
        _moves(site),
        _came_and_went(site, zone),
        _edits(capitalised(role_of(site.result).edited), edits.content, site.key_edits),
        _edits("Technical changes", edits.technical),
        _recent(site),
    )
    return [section for section in sections if section and section.items]


def _link(url: str) -> Link:
    path = short_path(url)
    return Link(url, "/ (the homepage)" if path == "/" else path)


def _page(url: str, title: str | None, note: str = "") -> Item:
    return Item(_link(url), [note] if note else [], title=title and shorten(title, _TITLE_WIDTH))


def _alike(summary: str, example: str, note: str = "") -> Item:
    return Item(Strong(summary), [["such as ", _link(example)], *filter(None, [note])])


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
            Presence.LINKED: counted(count.pages, "linked page"),
        }.get(count.presence, f"{pages} left the sitemap and")
        title = with_subject(count) if cause.has_subject else f"{subject} {found(count)}"
        such_as = "Such as " * (count.pages > len(cause.examples))
        paths = listing([*map(short_path, cause.examples)])
        first, last = day(cause.since, zone), day(cause.latest, zone)
        since = f"Since {first}" if first == last else f"Found from {first} to {last}"
        note = f"{such_as}{paths}. {since}."
        remedy = remedy_if_old(count.kind, count.presence is Presence.LISTED) if count.kind else ""
        if remedy and not any(
            remedy in incident.alert.remedy for incident in site.incidents if not incident.closed
        ):
            note += f" {remedy}"
        lines.append(Item(Strong(title), [_with_clicks(cause.clicks, note)]))
    total, rest = (
        sum(cause.first_named for cause in causes) for causes in (site.causes, site.causes[_ROWS:])
    )
    return Section("Still to fix", total, lines, rest)


def _launches(site: SitePeriod) -> Section:
    series = sorted(site.launch_series, key=lambda pair: -pair[1])[
        : max(_ROWS // 2, _ROWS - len(site.launches))
    ]
    singles = site.launches[: _ROWS - len(series)]
    ranked = [(c.clicks or 0, _page(c.url, c.title, _with_clicks(c.clicks))) for c in singles]
    ranked += (
        (clicks, _alike(f"{one.count:,} pages like {series_name(one)}", one.example, _with_clicks(clicks)))
        for one, clicks in series
    )
    items = [item for _, item in sorted(ranked, key=lambda pair: -pair[0])]
    shown = len(singles) + sum(one.count for one, _ in series)
    topics = [f"“{group.topic}” ({len(group.pages):,})" for group in site.launch_groups[:4]]
    intro = f"With topics such as {listing(topics, 4)}." if topics else ""
    return Section("Launched", site.launched, items, site.launched - shown, intro)


def _removals(site: SitePeriod, zone: tzinfo) -> Section:
    summary = site.result.summary
    total, lines = summary.count(Kind.REMOVED), [_removal(one, zone) for one in site.removals[:_ROWS]]
    by_section = sorted((-counts.get(Kind.REMOVED, 0), name) for name, counts in summary.sections.items())
    shares = [f"{-minus:,} from {place_name(name)}" for minus, name in by_section[:3] if minus]
    intro = f"{listing(shares)}." if total > _ROWS and shares else ""
    title = role_of(site.result).kinds[Kind.REMOVED].title
    return Section(title, total, lines, total - len(lines), intro)


def _removal(removal: Removal, zone: tzinfo) -> Item:
    change = removal.change
    seen = removal.now or change
    if seen.problem and (removal.now or seen.problem != "unlisted"):
        needs_status = seen.problem != "gone" and (seen.status or 0) >= 400
        detail = f"HTTP {seen.status}" if needs_status else None
        target, state = None, found(Count(Presence.REMOVED, seen.problem, 1, detail))
    else:
        target, state = seen.target, "redirects" * (seen.verdict is Verdict.REDIRECTED)
    where = f" to {short_path(target)}" if target and state else ""
    left = f"Left the sitemap on {day(removal.at, zone)}" if removal.at else "Left the sitemap"
    note = f"{left}, and {state}{where}" if state else left
    return _page(change.url, change.title, _with_clicks(change.clicks, note))


def _moves(site: SitePeriod) -> Section:
    total, moves, items = site.result.summary.count(Kind.MOVED), site.moves[:_ROWS], []
    for rule, clicks in moves:
        old, new = rule.example
        is_same_host = origin_of(as_key(old)) == origin_of(as_key(new))
        note = _with_clicks(clicks, f"Now at {short_path(new) if is_same_host else shorten(new, 120)}")
        is_one = rule.count == 1
        items.append(
            _page(old, None, note) if is_one else _alike(f"{rule.count:,} pages: {rule.rule}", old, note)
        )
    return Section("Moved", total, items, total - sum(rule.count for rule, _ in moves))


def _came_and_went(site: SitePeriod, zone: tzinfo) -> Section:
    pages = site.came_and_went
    items = [
        _page(
            page.url, page.title, f"Listed from {day(page.came, zone)}, for {duration(page.went - page.came)}"
        )
        for page in sorted(pages, key=lambda page: page.came - page.went)[:_ROWS]
    ]
    intro = "They appeared and left again within the period."
    return Section("Came and went", len(pages), items, len(pages) - len(items), intro)


def _edits(title: str, result: Result, shown_apart: Sequence[PageChange] = ()) -> Section | None:
    if not (group := Edits(result, shown_apart).group()):
        return None
    items = [
        _alike(f"{shorten(rule.rule, 160)} on {rule.count:,} pages", rule.example.url) for rule in group.rules
    ]
    rows = [*islice(group.rows(0), _ROWS)]
    items += (_page(row.url, None, _edit_notes(row)) for row in rows)
    intro = "Among those that were visited before and after."
    return Section(title, group.count, items, group.listable - len(rows), intro)


def _recent(site: SitePeriod) -> Section | None:
    if not (group := recent_group(site.result.recent)):
        return None
    items = [_page(row.url, row.title, _edit_notes(row)) for row in islice(group.rows(0), _ROWS)]
    return Section(group.title, group.count, items, group.count - len(items), group.note)


def _edit_notes(row: Row) -> str:
    notes = (f"{name.capitalize()} {said}" for name, said in row.notes)
    return "; ".join([*map(_edit_note, row.diffs), *notes])


def _edit_note(diff: Diff) -> str:
    old, new = (value if value == NOT_SET else f"“{shorten(value, _VALUE_WIDTH)}”" for value in diff.values)
    return f"{diff.name.capitalize()}: {old} → {new}"
