"""Stored history: a site's checks, one page's life, and the pages of a snapshot."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import TextIO

from sitemon.model.change import VISITED_KINDS, Change, Kind, VisitSummary
from sitemon.model.entry import Entry, unpack
from sitemon.model.result import Check
from sitemon.model.visit import PageChange
from sitemon.render.blocks import Block, Column, Document, Item, Items, Sentence, Table, spans_of
from sitemon.render.escaping import plain
from sitemon.render.write import write
from sitemon.report.data import (
    CHANGE_COLUMNS,
    Json,
    change_cells,
    change_json,
    counts_json,
    edit_cells,
    edit_json,
    write_json_list,
    write_table,
)
from sitemon.report.edits import edit_row
from sitemon.report.list_blocks import item_of
from sitemon.report.lists import Row, row_of
from sitemon.report.roles import COMPETITOR, OWN, Role
from sitemon.report.words import EDITED, counts_phrase, timestamp

_EDITS = "changes on pages or in robots.txt"  # a check stores one flag for both
_CHECK_COLUMNS = ("check", "at", "baseline", "complete", "pages", "unknown", "raised", "resolved")
_PAGE_COLUMNS = ("url", "lastmod", "changefreq", "priority", "images", "videos", "hreflang")


def check_json(check: Check) -> Json:
    return {
        "check": check.number,
        "at": timestamp(check.at),
        "baseline": check.baseline,
        "complete": check.complete,
        "pages": check.pages,
        "unknown": check.unknown,
        "raised": check.raised,
        "resolved": check.resolved,
        "counts": counts_json(check.counts),
        "edited": check.edited,
    }


def entry_json(entry: Entry) -> Json:
    details = unpack(entry.details)
    return {
        "url": entry.url,
        "lastmod": entry.lastmod,
        "changefreq": details.changefreq,
        "priority": details.priority,
        "images": list(details.images),
        "videos": [
            {name: text for name, text in video._asdict().items() if text} for video in details.videos
        ],
        "hreflang": [{"language": language, "url": url} for language, url in details.hreflang],
    }


def write_checks(
    site: str, checks: Iterable[Check], format: str, out: TextIO, zone: tzinfo, *, is_competitor: bool = False
) -> None:
    objects = ({"site": site, **check_json(check)} for check in checks)
    if format == "json":
        write_json_list(objects, out)
    elif format == "csv":
        rows = ([site, *map(found.get, _CHECK_COLUMNS), *found["counts"].values()] for found in objects)
        write_table(("site", *_CHECK_COLUMNS, *Kind), rows, out)
    else:
        columns = [Column("Check", True), Column("Time"), Column("Pages", True), Column("Changes")]
        role = COMPETITOR if is_competitor else OWN
        lines = [(str(c.number), _time(c, zone), f"{c.pages:,}", _outcome(c, role)) for c in checks]
        table = Table(columns, lines) if lines else Sentence(f"No check of {site} found such a change.")
        write(Document(f"Checks of {site}", [table]), format, out)


def write_page_history(
    steps: Iterable[tuple[Check, Change]],
    format: str,
    out: TextIO,
    zone: tzinfo,
    edits: Sequence[tuple[Check, PageChange]] = (),
    folder: str | None = None,
    now: VisitSummary | None = None,
    first: Check | None = None,
) -> None:
    """`edits` has what visits found, also where that is nothing. `now` is a visit after the last step's."""
    steps = list(steps)
    last = next((change for _, change in reversed(steps) if change.kind in VISITED_KINDS), None)
    now = now or (last.visit if last else None)
    events: list[tuple[Check, Change | PageChange]] = [*steps, *(found for found in edits if found[1].fields)]
    events.sort(key=lambda event: event[0].number)
    if format == "json":
        objects = (
            {"check": c.number, "at": timestamp(c.at), **_event_json(event, now)} for c, event in events
        )
        write_json_list(objects, out)
    elif format == "csv":
        rows = (
            (check.number, timestamp(check.at), *_event_cells(event, folder, now)) for check, event in events
        )
        write_table(("check", "at", *CHANGE_COLUMNS), rows, out)
    else:
        compared = {check.number: edit.fields for check, edit in edits}
        items = [_event_item(check, event, compared.get(check.number), zone) for check, event in events]
        if last and last.as_seen(now) != last:
            items.append(_led_by("At its last visit, now:", row_of(last.as_seen(now))))
        blocks: list[Block] = [Items(items) if items else Sentence("No change of this page is on record.")]
        if first:
            blocks.insert(
                0, Sentence(f"First seen in check {first.number}, on {first.at.astimezone(zone):%Y-%m-%d}.")
            )
        write(Document("A page's history", blocks), format, out)


def _event_json(event: Change | PageChange, now: VisitSummary | None) -> Json:
    return change_json(event, now) if isinstance(event, Change) else {"kind": EDITED, **edit_json(event)}


def _event_cells(
    event: Change | PageChange, folder: str | None, now: VisitSummary | None
) -> tuple[str | None, ...]:
    return change_cells(event, folder, now) if isinstance(event, Change) else edit_cells(event, folder)


def _event_item(
    check: Check, event: Change | PageChange, on_page: Collection[str] | None, zone: tzinfo
) -> Item:
    when = f"Check {check.number}, {_time(check, zone)}:"
    if isinstance(event, Change):
        return _led_by(f"{when} {event.kind}", row_of(event, on_page=on_page))
    return _led_by(f"{when} {EDITED}", edit_row(event))


def _led_by(lead: str, row: Row) -> Item:
    item = item_of(row)
    return replace(item, text=[f"{lead} ", *spans_of(item.text)])


def write_pages(entries: Iterable[Entry], format: str, out: TextIO) -> None:
    if format == "json":
        write_json_list(map(entry_json, entries), out)
    elif format == "csv":
        write_table(_PAGE_COLUMNS, map(_page_cells, entries), out)
    else:
        out.writelines(f"{plain(entry.url)}\n" for entry in entries)


def _page_cells(entry: Entry) -> tuple[str | None, ...]:
    details = unpack(entry.details)
    return (
        entry.url,
        entry.lastmod,
        details.changefreq,
        details.priority,
        " | ".join(details.images),
        " | ".join(video.content_loc or video.player_loc for video in details.videos),
        " | ".join(f"{language} {url}" for language, url in details.hreflang),
    )


def _time(check: Check, zone: tzinfo) -> str:
    return f"{check.at.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def change_phrase(check: Check, role: Role) -> str:
    counts = counts_phrase(check.counts, role)
    return "; ".join(filter(None, (counts, _EDITS * check.edited)))


def _outcome(check: Check, role: Role) -> str:
    parts = ["baseline" * check.baseline, change_phrase(check, role)]
    if not check.complete:
        parts.append(f"incomplete, {check.unknown:,} unknown" if check.unknown else "incomplete")
    if check.raised:
        parts.append("ALERT")
    if check.resolved:
        parts.append("alert resolved")
    return "; ".join(filter(None, parts)) or "none"
