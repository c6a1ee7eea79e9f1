"""Stored visits and page changes, and the look-ups that choose pages without a scan of the site."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, update

from sitemon.model.address import glob_matcher, glob_pieces, section_of
from sitemon.model.problem import ProblemKind
from sitemon.model.visit import (
    LEAST_SECTION,
    SMALL_SECTIONS,
    JudgedVisit,
    PageChange,
    PageEdits,
    PageToVisit,
    StoredVisit,
    Visit,
)
from sitemon.spool import batched
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import decode, encode, page_changes, pages, problems, tallies, visits
from sitemon.store.sites import SECTION, StoredSite

_visit, _page, _edit = visits.c, pages.c, page_changes.c
_LISTED = select(_page.id, _page.key, PAGE_URL).where(_page.file.is_not(None))
_IDS_AT_ONCE = 5_000
_MOST_PROTECTED = 5_000  # for one glob. Any more get only their ordinary turn
# A page that is down already cannot show that its template has broken.
_STILL_ANSWERS = (ProblemKind.CANONICALISED.value, ProblemKind.UNTITLED.value)


def save(connection: Connection, site: StoredSite, check: int, judged_visits: Sequence[JudgedVisit]) -> None:
    rows = [_row(site, seen.page, seen.record) for seen in judged_visits if seen.record]
    if rows:
        connection.execute(
            delete(visits).where(bulk.among(connection, _visit.page_id, [row[0] for row in rows]))
        )
        bulk.insert(connection, visits, visits.c.keys(), bulk.converted(connection, visits.c, rows))
    if edited := {seen.page.id: seen for seen in judged_visits if seen.edits is not None}:
        these = (
            _edit.site_id == site.id,
            _edit.check_number == check,
            bulk.among(connection, _edit.page_id, [*edited]),
        )
        earlier = dict(bulk.tuples(connection, select(_edit.page_id, _edit.fields).where(*these)))
        connection.execute(delete(page_changes).where(*these))
        edits = (
            (
                site.id,
                check,
                page,
                seen.at,
                json.dumps(_net([json.loads(earlier.get(page, "{}")), seen.edits or {}])),
            )
            for page, seen in edited.items()
        )
        bulk.insert(connection, page_changes, _edit.keys(), bulk.converted(connection, _edit, edits))


def _row(site: StoredSite, page: PageToVisit, last: StoredVisit) -> bulk.Row:
    return (
        page.id,
        site.id,
        True,
        section_of(page.key),
        last.at,
        last.check,
        last.problem and str(last.problem),
        last.usual and str(last.usual),
        last.title,
        json.dumps(last.left_out) if last.left_out else None,
        zlib.compress(encode(last.visit).encode()),
    )


def mark_listed(connection: Connection, site: StoredSite, ids: Iterable[int], listed: bool) -> None:
    if connection.scalar(select(_visit.page_id).where(_visit.site_id == site.id).limit(1)):
        for batch in batched(ids, _IDS_AT_ONCE):
            connection.execute(
                update(visits).where(bulk.among(connection, _visit.page_id, batch)).values(listed=listed)
            )


def accept_problems(connection: Connection, site: StoredSite) -> None:
    """What is acknowledged is from now on how the page usually is."""
    row = problems.c
    accepted = select(row.page_id).where(
        row.page_id.between(site.page_ids[0], site.page_ids[-1]),
        row.acknowledged_at.is_not(None),
        row.closed_at.is_(None),
    )
    these = _visit.page_id.in_(accepted), _visit.problem.is_not(None)
    connection.execute(update(visits).where(*these).values(usual=_visit.problem))


def count_known(connection: Connection, site: StoredSite) -> int:
    return connection.execute(
        select(func.count()).where(_visit.site_id == site.id, _visit.listed)
    ).scalar_one()


def last_visits(db: Database, ids: Sequence[int]) -> dict[int, StoredVisit]:
    with db.read() as connection:
        rows = connection.execute(select(visits).where(bulk.among(connection, _visit.page_id, ids))).all()
    return {row.page_id: _last_visit(row) for row in rows}


def _last_visit(row: Any) -> StoredVisit:
    return StoredVisit(
        decode(Visit, zlib.decompress(row.seen).decode()) if row.seen else None,
        row.at,
        row.check_number,
        row.problem and ProblemKind(row.problem),
        row.usual if row.usual in (None, "sound") else ProblemKind(row.usual),
        row.title,
        tuple(json.loads(row.left_out or "[]")),
    )


def usual_states(db: Database, site: StoredSite, section: str) -> Counter[str]:
    """How many of a section's visited pages are usually sound, or usually have each problem."""
    query = select(_visit.usual, func.count()).where(
        _visit.site_id == site.id,
        _visit.listed.in_((True, False)),
        _visit.section == section,
        _visit.usual.is_not(None),
    )
    with db.read() as connection:
        return Counter(dict(bulk.tuples(connection, query.group_by(_visit.usual))))


def checks_of_visits(db: Database, site: StoredSite, sections: Sequence[str]) -> dict[int, int]:
    """By page, the check of its last visit."""
    query = select(_visit.page_id, _visit.check_number).where(_visit.site_id == site.id, _visit.listed)
    with db.read() as connection:
        if SMALL_SECTIONS not in sections:
            query = query.where(bulk.among(connection, _visit.section, sections))
        return dict(bulk.tuples(connection, query))


def large_sections(connection: Connection, site: StoredSite) -> dict[str, int]:
    """Their sizes, by name."""
    row = tallies.c
    these = row.site_id == site.id, row.facet == SECTION, row.pages >= LEAST_SECTION
    return dict(bulk.tuples(connection, select(row.name, row.pages).where(*these)))


def listed_pages(db: Database, ids: range) -> Iterator[list[tuple[int, str, str]]]:
    """Each one's id, key and address. This is the scan."""
    for start in ids[::_IDS_AT_ONCE]:
        with db.read() as connection:
            rows = bulk.tuples(connection, _LISTED.where(_page.id.between(start, start + _IDS_AT_ONCE - 1)))
        yield rows


def listed_among(db: Database, site: StoredSite, keys: Sequence[str]) -> dict[str, int]:
    """Their ids, by key."""
    with db.read() as connection:
        query = _LISTED.where(_page.site_id == site.id, bulk.among(connection, _page.key, keys))
        return {key: page for page, key, _ in bulk.tuples(connection, query)}


def not_visited_in(db: Database, ids: Sequence[int], check: int) -> list[PageToVisit]:
    """Those of these pages that are listed and have had no visit in this check, in the given order."""
    with db.read() as connection:
        query = _with_visit().where(
            bulk.among(connection, _page.id, ids), func.coalesce(_visit.check_number, 0) < check
        )
        found = {row[0]: PageToVisit(*row) for row in bulk.tuples(connection, query)}
    return [found[page] for page in ids if page in found]


def visited_before(
    db: Database, site: StoredSite, sections: Iterable[str], count: int
) -> list[list[PageToVisit]]:
    """Of each section, the pages whose last visit is the oldest."""
    answers = _visit.problem.is_(None) | _visit.problem.in_(_STILL_ANSWERS)
    query = select(_page.id, _page.key, PAGE_URL).join_from(visits, pages, _page.id == _visit.page_id)
    query = query.where(_visit.site_id == site.id, _visit.listed, answers).order_by(_visit.at).limit(count)
    with db.read() as connection:
        found = [bulk.tuples(connection, query.where(_visit.section == section)) for section in sections]
    return [[PageToVisit(*row)._replace(is_random=True) for row in rows] for rows in found]


def matching(
    db: Database, site: StoredSite, globs: tuple[str, ...], hosts: Collection[str], ids: Sequence[int]
) -> list[PageToVisit]:
    """Listed pages among `ids` or matching a glob, longest unvisited first. A leading * needs a scan."""
    listed = _with_visit().add_columns(func.coalesce(_visit.check_number, 0))
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    matches = glob_matcher(globs)
    with db.read() as connection:
        rows = bulk.tuples(connection, listed.where(bulk.among(connection, _page.id, ids)))
        found = {page: (check, PageToVisit(page, key, url)) for page, key, url, check in rows}
        for first, *rest in map(glob_pieces, globs):
            for start in (
                [first] if first.startswith("http") or not first else (origin + first for origin in origins)
            ):
                query = listed.where(
                    _page.site_id == site.id, _page.key >= start, _page.key <= start + "\x7f" * bool(rest)
                )
                query = query.where(*(_page.key.contains(piece, autoescape=True) for piece in rest if piece))
                for page, key, url, check in bulk.tuples(connection, query.limit(_MOST_PROTECTED)):
                    if matches(key):
                        found[page] = check, PageToVisit(page, key, url)
    return [page for _, page in sorted(found.values())]


def _with_visit() -> Select[*tuple[Any, ...]]:
    return _LISTED.outerjoin_from(pages, visits, _visit.page_id == _page.id)


@dataclass(frozen=True)
class StoredPageChanges:
    """The net edits over a span of checks. A page with no fields had a new lastmod, and is as it was."""

    db: Database
    site: StoredSite
    after: int
    upto: int
    late: datetime | None = None  # what check `after` found since then counts too

    def __iter__(self) -> Iterator[PageChange]:
        in_span: ColumnElement[bool] = _edit.check_number.between(self.after + 1, self.upto)
        if self.late:
            in_span |= (_edit.check_number == self.after) & (_edit.at > self.late)
        these = (_edit.site_id == self.site.id) & in_span
        with self.db.read() as connection:
            ids = connection.scalars(
                select(_edit.page_id).where(these).distinct().order_by(_edit.page_id)
            ).all()
        query = select(PAGE_URL, _edit.fields).join_from(page_changes, pages, _page.id == _edit.page_id)
        for batch in batched(ids, 1_000):
            with self.db.read() as connection:
                some = query.where(these, bulk.among(connection, _edit.page_id, batch))
                rows = bulk.tuples(connection, some.order_by(_edit.page_id, _edit.check_number))
            for url, own in groupby(rows, lambda row: row[0]):
                yield PageChange(url, _net(json.loads(fields) for _, fields in own))


def edits_of_page(db: Database, page: int) -> dict[int, PageEdits]:
    """By check."""
    with db.read() as connection:
        rows = bulk.tuples(connection, select(_edit.check_number, _edit.fields).where(_edit.page_id == page))
    return {check: _net([json.loads(fields)]) for check, fields in rows}


def _net(edits: Iterable[PageEdits]) -> PageEdits:
    """A field goes from its first value to its last. Of the text only the words are known, so they add up."""
    values: defaultdict[str, list[tuple[str | None, str | None]]] = defaultdict(list)
    for fields in edits:
        for name, (old, new) in fields.items():
            if name == "text" and values[name][-1:] == [(new, old)]:
                values[name].pop()
            else:
                values[name].append((old, new))
    net = {name: (steps[0][0], steps[-1][1]) for name, steps in values.items() if steps}
    if len(values["text"]) > 1:
        went, came = (
            " … ".join(filter(None, side)) or None for side in zip(*values["text"][-3:], strict=True)
        )
        net["text"] = went, came
    return {name: (old, new) for name, (old, new) in net.items() if old != new}
