"""Results for programs and spreadsheets: every change, streamed."""

import codecs
import csv
import io
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from sitemon.core.spool import batched
from sitemon.model.address import as_key, section_of
from sitemon.model.alert import Alert
from sitemon.model.change import VISITED_KINDS, Change, Kind, VisitSummary
from sitemon.model.file import FileOutcome
from sitemon.model.insight import Unusual
from sitemon.model.result import Result
from sitemon.model.visit import PageChange
from sitemon.render.escaping import cell
from sitemon.report.edits import NOT_SET, edited_pages
from sitemon.report.lists import edit_phrase
from sitemon.report.unusual import unusual_headline, unusual_reason
from sitemon.report.words import EDITED, KINDS, ROUTINE_KINDS, timestamp

Json = dict[str, Any]

CHANGE_COLUMNS = (
    "kind",
    "url",
    "to",
    "section",
    "old_lastmod",
    "new_lastmod",
    "fields",
    "verdict",
    "target",
    "title",
    "rewrite",
    "problem",
    "status",
    "hops",
    "clicks",
    "problem_now",
)
_VALUES_IN_A_CELL = 100  # a spreadsheet's cell holds 32,767 characters


def all_changes(result: Result, kinds: Iterable[Kind] = KINDS) -> Iterator[Change]:
    """Worst kind first, so that a cut list keeps what matters."""
    return chain.from_iterable(result.changes.of_kind(kind) for kind in kinds if result.summary.count(kind))


def changes_json(result: Result) -> Iterator[Json]:
    later = _later_visits(result)
    return (change_json(change, later.get(change.page)) for change in all_changes(result))


def _later_visits(result: Result) -> dict[int, VisitSummary]:
    return dict(result.later_visits) if any(map(result.summary.count, VISITED_KINDS)) else {}


def change_json(change: Change, later: VisitSummary | None = None) -> Json:
    """`later` is what a visit has seen since the change's own."""
    found: Json = {"kind": str(change.kind), "url": change.url}
    if change.kind is Kind.MOVED:
        found.update(to=change.to, rewrite=change.rewrite)
    elif change.old_url is None:
        found["lastmod"] = change.new_lastmod
    elif fields := change.fields:
        found["fields"] = {name: list(values) for name, values in fields.items()}
    if change.verdict:
        problem, hops = change.problem and str(change.problem), [*map(int, (change.hops or "").split())]
        found.update(verdict=str(change.verdict), problem=problem, status=change.status, hops=hops)
    if change.verdict or (later and change.kind in VISITED_KINDS):
        found["problem_now"] = change.as_seen(later).problem
    if change.target:
        found["target"] = change.target
    if change.title:
        found["title"] = change.title
    if change.clicks is not None:
        found["clicks"] = change.clicks
    return found


def unusual_json(one: Unusual) -> Json:
    return {
        "reason": str(one.reason),
        "at": timestamp(one.at),
        "headline": unusual_headline(one),
        "message": unusual_reason(one),
        "section": one.section or None,
        "pages": one.pages,
        "examples": list(one.examples),
    }


def alert_json(alert: Alert) -> Json:
    return {
        "rule": str(alert.rule),
        "state": str(alert.state),
        "message": alert.message,
        "headline": alert.headline,
        "advice": alert.advice,
        "pages": alert.pages,
        "number": alert.number,
        "incident": alert.incident,
        "opened_in": alert.opened_in,
        "opened_at": timestamp(alert.opened_at),
        "reminder": alert.reminder,
    }


def file_json(file: FileOutcome) -> Json:
    return {"url": file.url, "state": str(file.state), "pages": file.pages, "error": file.error}


def counts_json(counts: dict[Kind, int]) -> dict[str, int]:
    return {str(kind): counts.get(kind, 0) for kind in Kind}


def result_json(result: Result, limit: int | None = None) -> Json:
    """One site's object with its first `limit` changes. `counts` covers all of them."""
    return _outline(result) | {
        name: list(islice(items, limit)) for name, items in _long_lists(result).items()
    }


def edit_json(edit: PageChange) -> Json:
    return {"url": edit.url, "fields": {name: list(values) for name, values in edit.fields.items()}}


def _long_lists(result: Result) -> dict[str, Iterator[Json]]:
    return {"changes": changes_json(result), "page_changes": map(edit_json, edited_pages(result))}


def _outline(result: Result) -> Json:
    return {
        "site": result.site,
        "url": result.url,
        "check": result.check,
        "at": timestamp(result.at),
        "since": result.since.number if result.since else None,
        "compared_with": result.compared_with,
        "baseline": result.baseline,
        "complete": result.complete,
        "pages": result.pages,
        "unknown": result.unknown,
        "counts": counts_json(result.summary.counts),
        "visited": result.visits.visited,
        "inconclusive": sum(result.visits.inconclusive.values()),
        "robots_changes": list(result.robots_changes),
        "alerts": list(map(alert_json, result.alerts)),
        "unusual": list(map(unusual_json, result.unusual)),
        "files": list(map(file_json, result.files)),
    }


def write_json(results: Sequence[Result], out: TextIO) -> None:
    write_json_objects(((_outline(result), _long_lists(result)) for result in results), out)


def write_json_objects(objects: Iterable[tuple[Json, Mapping[str, Iterable[Json]]]], out: TextIO) -> None:
    """Each object with its further fields, which are lists that may be too long to hold."""
    out.write("[")
    for position, (outline, lists) in enumerate(objects):
        out.write(f"{',' if position else ''}\n{json.dumps(outline).removesuffix('}')}")
        for name, items in lists.items():
            out.write(f', "{name}": ')
            write_json_list(items, out, end="")
        out.write("}")
    out.write("\n]\n")


def write_json_list(items: Iterable[Json], out: TextIO, end: str = "\n") -> None:
    """An item a line. All ASCII, so that no control character reaches a terminal."""
    out.write("[")
    for position, batch in enumerate(batched(items, 500)):
        out.write((",\n  " if position else "\n  ") + ",\n  ".join(map(json.dumps, batch)))
    out.write("]" + end)


def change_cells(
    change: Change, folder: str | None, later: VisitSummary | None = None
) -> tuple[str | None, ...]:
    """The values of CHANGE_COLUMNS."""
    edits = change.fields.items() if change.old_details != change.new_details else ()
    others = (f"{name}: {edit_phrase(*pair, _VALUES_IN_A_CELL)}" for name, pair in edits if name != "lastmod")
    return (
        change.kind,
        change.url,
        change.to,
        section_of(change.key, folder),
        change.old_lastmod,
        change.new_lastmod,
        " | ".join(others),
        change.verdict,
        change.target,
        change.title,
        change.rewrite,
        change.problem,
        str(change.status) if change.status else None,
        change.hops,
        None if change.clicks is None else str(change.clicks),
        change.as_seen(later).problem if later else change.problem,
    )


def edit_cells(edit: PageChange, folder: str | None) -> tuple[str | None, ...]:
    """The values of CHANGE_COLUMNS for what changed on a page."""
    fields = " | ".join(
        f"{name}: {old or NOT_SET} → {new or NOT_SET}" for name, (old, new) in edit.fields.items()
    )
    section = section_of(as_key(edit.url), folder)
    cells = {"kind": EDITED, "url": edit.url, "section": section, "fields": fields}
    return tuple(map(cells.get, CHANGE_COLUMNS))


def write_table(columns: Sequence[str], rows: Iterable[Sequence[object]], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in rows)


def csv_lines(rows: Iterable[Iterable[object]], end: str = "\n") -> str:
    csv.writer(out := io.StringIO(), lineterminator=end).writerows(map(cell, row) for row in rows)
    return out.getvalue()


def write_csv(results: Sequence[Result], out: TextIO) -> None:
    write_table(("site", *CHANGE_COLUMNS), chain(_change_rows(results, KINDS), _edit_rows(results)), out)


def changes_csv(results: Sequence[Result], max_bytes: int) -> bytes:
    """A file for Excel, cut at the last row that fits. No cell has a line break, so a line is a row."""
    content = bytearray(codecs.BOM_UTF8)
    # One site's restamp must not crowd out the next site's removals.
    notable = _change_rows(results, [kind for kind in KINDS if kind not in ROUTINE_KINDS])
    for row in chain(
        [("site", *CHANGE_COLUMNS)], notable, _edit_rows(results), _change_rows(results, ROUTINE_KINDS)
    ):
        encoded = csv_lines([row], "\r\n").encode()
        if len(content) + len(encoded) > max_bytes:
            break
        content += encoded
    return bytes(content)


def _edit_rows(results: Sequence[Result]) -> Iterator[tuple[str | None, ...]]:
    for result in results:
        for edit in edited_pages(result):
            yield result.site, *edit_cells(edit, result.summary.folder)


def _change_rows(results: Sequence[Result], kinds: Collection[Kind]) -> Iterator[tuple[str | None, ...]]:
    for result in results:
        later = _later_visits(result)
        for change in all_changes(result, kinds):
            yield result.site, *change_cells(change, result.summary.folder, later.get(change.page))
