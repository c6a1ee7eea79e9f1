"""Choosing and grouping a site's open problems."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import false, null, true

from sitemon.core.progress import Progress, no_progress
from sitemon.model.address import without_language
from sitemon.model.alert import PROBLEM_RULES
from sitemon.model.fix_list import Cause, FixList
from sitemon.model.problem import UNVISITED, Origin, Presence
from sitemon.page_checks import CHECKS, MINOR
from sitemon.store import alerts, bulk, clicks, problem_pages, schema, tallies
from sitemon.store.browse import word_finder
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problem_pages import IS_HELD, IS_OLD_URL, IS_UNVISITED, PRESENCE, SHOWN_KIND
from sitemon.store.problems import IS_ACKNOWLEDGED, Condition
from sitemon.store.sites import StoredSite

_row = schema.problems.c
_ROWS_AT_ONCE = 20_000
_IS_VISITED = ~IS_UNVISITED | (IS_HELD & schema.unlisted.c.worked)
_CAUSE = SHOWN_KIND, PRESENCE, _row.origin, IS_OLD_URL, _IS_VISITED
_SEARCHED = PAGE_URL, schema.facts.c.target, schema.unlisted.c.moved_to, _row.detail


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
    leading: defaultdict[Cause, list[tuple[int, bool, int]]] = defaultdict(list)
    others: defaultdict[Cause, array[int]] = defaultdict(lambda: array("q"))
    kinds, sections, unvisited = Counter[str](), Counter[str](), Counter[str | None]()
    has_words, acknowledged = word_finder(wanted.words), 0
    which, folder = _which(db, site, wanted), tallies.sections_folder(db, site)
    for row in _scan(db, site, which, bool(wanted.words), progress):
        cause, texts = _like(*row[:5]), row[11:]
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
            and wanted.section in ("", section, without_language(section, folder))
            and wanted.listed in (None, presence == "listed")
            and (not wanted.words or has_words(texts))
        ):
            if earned or is_protected:
                leading[cause].append((-(earned or 0), not is_protected, page))
            else:
                others[cause].append(page)
            acknowledged += is_acknowledged
    ids = {
        key: array("q", (page for _, _, page in sorted(leading[key]))) + others[key]
        for key in {*leading, *others}
    }
    at_risk = Counter({key: -sum(row[0] for row in rows) for key, rows in leading.items()})
    urgent = {key for key, rows in leading.items() if not all(row[1] for row in rows)}
    order = sorted(
        ids, key=lambda cause: _importance(cause, at_risk[cause], cause in urgent, len(ids[cause]))
    )
    groups: dict[Cause, Sequence[int]] = {cause: ids[cause] for cause in order}
    by_kind = Counter({kind: kinds[kind] for kind in CHECKS if kinds[kind]})
    load, clicks_at = partial(problem_pages.among, db, site, which), clicks.imported_at(db, site)
    return FixList(site.name, groups, load, acknowledged, by_kind, sections, unvisited, at_risk, clicks_at)


def _which(db: Database, site: StoredSite, wanted: Wanted) -> Condition:
    which = {None: true(), True: IS_ACKNOWLEDGED, False: ~IS_ACKNOWLEDGED}[wanted.acknowledged]
    if wanted.alert is None:
        return which
    alert = alerts.find(db, site, wanted.alert)
    return which & (problem_pages.of_alert(alert) if alert and alert.rule in PROBLEM_RULES else false())


def _scan(
    db: Database, site: StoredSite, which: Condition, with_texts: bool, progress: Progress
) -> Iterator[Any]:
    """Each page's worst problem."""
    with db.read() as connection:
        is_protected = problem_pages.protection(connection, site)
    marks = is_protected, IS_ACKNOWLEDGED, schema.visits.c.inconclusive, schema.clicks.c.clicks
    query = problem_pages.rows(
        *_CAUSE, _row.page_id, _row.section, *marks, *(_SEARCHED if with_texts else [null()])
    )
    query, start, done = query.where(which).limit(_ROWS_AT_ONCE), site.page_ids[0], 0
    while True:
        with db.read() as connection:
            rows = bulk.tuples(connection, query.where(_row.page_id.between(start, site.page_ids[-1])))
        yield from (next(own) for _, own in groupby(rows, itemgetter(5)))
        if len(rows) < _ROWS_AT_ONCE:
            return
        start, done = rows[-1][5] + 1, done + len(rows)
        progress("sorting problems", done)


@cache
def _like(kind: str | None, presence: str, origin: str, is_old_url: int, visited: int | None) -> Cause:
    is_new, came_with_page = origin != Origin.OLD, origin == Origin.CAME
    return Cause(kind, Presence(presence), is_new, came_with_page, bool(visited), bool(is_old_url))


def _importance(cause: Cause, at_risk: int, has_protected: bool, pages: int) -> tuple[object, ...]:
    rank = [*CHECKS, None].index(cause.kind)
    is_minor = cause.kind is None or cause.kind in MINOR
    return is_minor, -at_risk, not has_protected, not cause.is_new, rank, not cause.visited, -pages, cause[1:]
