"""Choosing and grouping a site's open problems."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, groupby, starmap
from operator import attrgetter, itemgetter
from typing import NamedTuple

from sqlalchemy import false, or_, true

from sitemon.core.progress import Progress, no_progress
from sitemon.model.alert import PROBLEM_RULES
from sitemon.model.fix_list import Cause, FixList, Seen, Wanted, section_and_language
from sitemon.model.problem import UNVISITED, Origin, Presence, ProblemPage
from sitemon.model.text import word_finder
from sitemon.page_checks import CHECKS, MINOR
from sitemon.store import alerts, bulk, clicks, problem_pages, schema, tallies
from sitemon.store.browse import IS_WATCHED_AS_OLD
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problem_pages import IS_HELD, IS_OLD_URL, IS_UNVISITED, PRESENCE, SHOWN_KIND
from sitemon.store.problems import IS_ACKNOWLEDGED, Condition, of_site
from sitemon.store.sites import StoredSite

_row = schema.problems.c
_ROWS_AT_ONCE, _MOST_CLICKED = 20_000, 5
_IS_VISITED = ~IS_UNVISITED | (IS_HELD & schema.unlisted.c.worked)
_CAUSE = SHOWN_KIND, PRESENCE, _row.origin, IS_OLD_URL, _IS_VISITED
_SEARCHED = PAGE_URL, schema.facts.c.target, schema.unlisted.c.moved_to, _row.detail, schema.facts.c.status


class _Row(NamedTuple):
    """One problem, with what the filters and the order need to know of its page."""

    kind: str | None
    presence: str
    origin: str
    is_old_url: int
    is_visited: int | None
    page: int
    section: str
    is_protected: int
    is_acknowledged: int
    inconclusive: str | None
    clicks: int | None
    is_watched_as_old: int | None
    url: str | None = None  # these five are read only for a search
    target: str | None = None
    moved_to: str | None = None
    detail: str | None = None
    status: int | None = None

    @property
    def texts(self) -> tuple[str | None, ...]:
        status = str(self.status or "") if self.is_visited else None  # otherwise it is from before it left
        presence = None if self.presence == Presence.LISTED else self.presence
        return self.url, self.target, self.moved_to, self.detail, status, presence


def fix_list(db: Database, site: StoredSite, wanted: Wanted, progress: Progress = no_progress) -> FixList:
    """One pass over the site's problems. No transaction stays open while a slow reader takes the rows."""
    # Few pages have clicks or are protected. Only they need sorting, and more room than an id.
    leading: defaultdict[Cause, list[tuple[int, bool, int]]] = defaultdict(list)
    others: defaultdict[Cause, array[int]] = defaultdict(lambda: array("q"))
    kinds, sections, languages = Counter[str](), Counter[str](), Counter[str]()
    has_words, acknowledged, unvisited = word_finder(wanted.words), 0, Counter[str | None]()
    which = _which(db, site, wanted)
    place_of = lru_cache(1_000)(partial(section_and_language, folder=tallies.sections_folder(db, site)))
    for row, own_kinds in _scan(db, site, which, bool(wanted.words), progress):
        if not row.is_visited:
            unvisited[row.inconclusive] += 1
        if not (row.kind or wanted.alert or wanted.problem == UNVISITED):
            continue  # it moved or is held back, and nothing is known to be wrong
        section, language = place_of(row.section)
        for kind in own_kinds:
            kinds[kind] += 1
        sections[section] += 1
        languages[language] += 1
        if (
            wanted.problem in ("", *own_kinds, "" if row.is_visited else UNVISITED)
            and wanted.section in ("", section)
            and wanted.language in ("", language)
            and wanted.listed in (None, row.presence == Presence.LISTED)
            and (row.is_watched_as_old or not wanted.only_old_urls)
            and (not wanted.words or has_words((*row.texts, *own_kinds)))
        ):
            cause = _like(row.kind, row.presence, row.origin, row.is_old_url, row.is_visited)
            if row.clicks or row.is_protected:
                leading[cause].append((-(row.clicks or 0), not row.is_protected, row.page))
            else:
                others[cause].append(row.page)
            acknowledged += row.is_acknowledged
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
    sources = problem_pages.link_sources(db, site, chain(*groups.values()))
    load, clicks_at = (
        partial(problem_pages.among, db, site, which, sources=sources),
        clicks.imported_at(db, site),
    )
    top = heapq.nsmallest(_MOST_CLICKED, chain(*leading.values()))
    most_clicked = [page for negated_clicks, _, page in top if negated_clicks]
    counts = by_kind, sections, languages, unvisited
    return FixList(site.name, groups, load, acknowledged, *counts, at_risk, clicks_at, most_clicked)


def of_page(db: Database, site: StoredSite, page: int) -> list[ProblemPage]:
    """One for each kind of problem that the page has, the worst first."""
    with db.read() as connection:
        kinds = connection.scalars(problem_pages.rows(_row.kind).where(_row.page_id == page)).all()
        found = [
            problem_pages.of_pages(connection, site, [page], _row.kind == k) for k in dict.fromkeys(kinds)
        ]
    return [one[page] for one in found if one]


def still_as_seen(db: Database, site: StoredSite, pages: Sequence[Seen], acknowledged: bool) -> list[Seen]:
    query = problem_pages.rows(_row.page_id, problem_pages.NAMED_KIND).where(
        of_site(site),
        IS_ACKNOWLEDGED if acknowledged else ~IS_ACKNOWLEDGED,
        or_(false(), *map(problem_pages.as_seen, pages)),
    )
    with db.read() as connection:
        by_page = groupby(bulk.tuples(connection, query), itemgetter(0))
    return [Seen(page, tuple(kind for _, kind in own)) for page, own in by_page]


def _which(db: Database, site: StoredSite, wanted: Wanted) -> Condition:
    which = {None: true(), True: IS_ACKNOWLEDGED, False: ~IS_ACKNOWLEDGED}[wanted.acknowledged]
    if wanted.alert is None:
        return which
    alert = alerts.find(db, site, wanted.alert)
    return which & (problem_pages.of_alert(alert) if alert and alert.rule in PROBLEM_RULES else false())


def _scan(
    db: Database, site: StoredSite, which: Condition, with_texts: bool, progress: Progress
) -> Iterator[tuple[_Row, set[str]]]:
    """Each page's worst problem, and the kinds of all that it has."""
    with db.read() as connection:
        is_protected = problem_pages.protection(connection, site)
    marks = is_protected, IS_ACKNOWLEDGED, schema.visits.c.inconclusive, schema.clicks.c.clicks
    texts = _SEARCHED if with_texts else ()
    query = problem_pages.rows(*_CAUSE, _row.page_id, _row.section, *marks, IS_WATCHED_AS_OLD, *texts)
    query, start, done = query.where(which).limit(_ROWS_AT_ONCE), site.page_ids[0], 0
    while True:
        with db.read() as connection:
            found = bulk.tuples(connection, query.where(_row.page_id.between(start, site.page_ids[-1])))
        rows = [*starmap(_Row, found)]
        for _, of_one_page in groupby(rows, attrgetter("page")):
            own = [*of_one_page]
            yield own[0], {row.kind for row in own if row.kind}
        if len(rows) < _ROWS_AT_ONCE:
            return
        start, done = rows[-1].page + 1, done + len(rows)
        progress("sorting problems", done)


@cache
def _like(kind: str | None, presence: str, origin: str, is_old_url: int, visited: int | None) -> Cause:
    is_new, came_with_page = origin != Origin.OLD, origin == Origin.CAME
    return Cause(kind, Presence(presence), is_new, came_with_page, bool(visited), bool(is_old_url))


def _importance(cause: Cause, at_risk: int, has_protected: bool, pages: int) -> tuple[object, ...]:
    rank = [*CHECKS, None].index(cause.kind)
    is_minor = cause.kind is None or cause.kind in MINOR
    return is_minor, -at_risk, not has_protected, not cause.is_new, rank, not cause.visited, -pages, cause[1:]
