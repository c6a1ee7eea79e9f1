"""Choosing and grouping a site's open problems."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import false, null, select

from sitemon.model.alert import PROBLEM_RULES, Rule
from sitemon.model.fix_list import Cause, FixList
from sitemon.model.problem import BY_IMPORTANCE, MINOR, Presence, Problem, ProblemKind
from sitemon.progress import Progress, no_progress
from sitemon.spool import batched
from sitemon.store import alerts, bulk, clicks, problems, schema
from sitemon.store.browse import word_finder
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.sites import StoredSite

UNVISITED = "unvisited"

_row = schema.problems.c
_ROWS_AT_ONCE = 20_000
_CAUSE = _row.kind, _row.presence, _row.is_new, _row.came_with_page, _row.visited_at.is_not(None)
_SEARCHED = PAGE_URL, _row.target, _row.moved_to, _row.detail


@dataclass(frozen=True)
class Wanted:
    alert: int | None = None
    problem: str = ""  # a kind, or UNVISITED
    section: str = ""
    listed: bool | None = None
    acknowledged: bool | None = False
    words: str = ""


def fix_list(db: Database, site: StoredSite, wanted: Wanted, progress: Progress = no_progress) -> FixList:
    """One pass over the site's problems. No transaction stays open while a slow reader takes the rows."""
    # Few pages have clicks or are protected. Only they need sorting, and more room than an id.
    leading: defaultdict[Any, list[tuple[int, bool, int]]] = defaultdict(list)
    others: defaultdict[Any, array[int]] = defaultdict(lambda: array("q"))
    kinds, sections, unvisited = Counter[str](), Counter[str](), Counter[str | None]()
    has_words, acknowledged = word_finder(wanted.words), 0
    for row in _scan(db, site, wanted, progress):
        cause, texts = row[:5], row[11:]
        kind, presence, _, _, visited, page, section, is_protected, is_acknowledged, why, earned = row[:11]
        if not visited:
            unvisited[why] += 1
        if kind:
            kinds[kind] += 1
        elif wanted.alert is None and wanted.problem != UNVISITED:
            continue  # it moved or is held back, and nothing is known to be wrong
        sections[section] += 1
        if (
            wanted.problem in ("", kind, "" if visited else UNVISITED)
            and wanted.section in ("", section)
            and wanted.listed in (None, presence == "listed")
            and (not wanted.words or has_words(texts))
        ):
            if earned or is_protected:
                leading[cause].append((-(earned or 0), not is_protected, page))
            else:
                others[cause].append(page)
            acknowledged += is_acknowledged
    ids = {
        _cause(*key): array("q", (page for _, _, page in sorted(leading[key]))) + others[key]
        for key in {*leading, *others}
    }
    at_risk = Counter({_cause(*key): -sum(row[0] for row in rows) for key, rows in leading.items()})
    urgent = {_cause(*key) for key, rows in leading.items() if not all(row[1] for row in rows)}
    order = sorted(
        ids, key=lambda cause: _importance(cause, at_risk[cause], cause in urgent, len(ids[cause]))
    )
    groups: dict[Cause, Sequence[int]] = {cause: ids[cause] for cause in order}
    by_kind = Counter({kind: kinds[kind] for kind in BY_IMPORTANCE if kinds[kind]})
    load, clicks_at = partial(open_among, db), clicks.imported_at(db, site)
    return FixList(site.name, groups, load, acknowledged, by_kind, sections, unvisited, at_risk, clicks_at)


def _scan(db: Database, site: StoredSite, wanted: Wanted, progress: Progress) -> Iterator[Any]:
    columns = _row.page_id, _row.section, _row.protected, ~problems.IS_UNACKNOWLEDGED, _row.inconclusive
    query = (
        select(*_CAUSE, *columns, schema.clicks.c.clicks, *(_SEARCHED if wanted.words else [null()]))
        .outerjoin_from(schema.problems, schema.clicks, schema.clicks.c.page_id == _row.page_id)
        .where(problems.IS_OPEN)
    )
    if wanted.words:
        query = query.join(schema.pages, schema.pages.c.id == _row.page_id)
    if wanted.acknowledged is not None:
        query = query.where(
            ~problems.IS_UNACKNOWLEDGED if wanted.acknowledged else problems.IS_UNACKNOWLEDGED
        )
    if wanted.alert is not None:
        query = query.where(_of_alert(db, site, wanted.alert))
    query, start, done = query.order_by(_row.page_id).limit(_ROWS_AT_ONCE), site.page_ids[0], 0
    while True:
        with db.read() as connection:
            rows = bulk.tuples(connection, query.where(_row.page_id.between(start, site.page_ids[-1])))
        yield from rows
        if len(rows) < _ROWS_AT_ONCE:
            return
        start, done = rows[-1][5] + 1, done + len(rows)
        progress("sorting problems", done)


def _of_alert(db: Database, site: StoredSite, number: int) -> problems.Condition:
    alert = alerts.find(db, site, number)
    if alert is None or alert.rule not in PROBLEM_RULES:
        return false()
    if alert.rule is Rule.MISSING and alert.closed_at:
        # Held-back pages carry no alert's number, and those that went missing later are not this one's.
        return problems.IS_HELD & (_row.since <= alert.closed_at)
    return problems.of_alert(alert)


def _cause(kind: str | None, presence: str, *flags: int) -> Cause:
    return Cause(ProblemKind(kind) if kind else None, Presence(presence), *map(bool, flags))


def _importance(cause: Cause, at_risk: int, has_protected: bool, pages: int) -> tuple[object, ...]:
    rank = BY_IMPORTANCE.index(cause.kind) if cause.kind else len(BY_IMPORTANCE)
    is_minor = cause.kind is None or cause.kind in MINOR
    return is_minor, -at_risk, not has_protected, not cause.is_new, rank, not cause.visited, -pages, cause[1:]


def open_among(db: Database, ids: Sequence[int]) -> Iterator[Problem]:
    for batch in batched(ids, 1_000):
        with db.read() as connection:
            found = problems.of_pages(connection, batch)
        yield from (found[page] for page in batch if page in found and found[page].is_open)
