"""Choosing and grouping a site's open problems."""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import chain, groupby, starmap
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import case, false, or_, true

from sitemon.core.progress import Progress, no_progress
from sitemon.model.alert import PROBLEM_RULES
from sitemon.model.fix_list import UNHEALTHY, Cause, FixList, Groups, Seen, Wanted, section_and_language
from sitemon.model.problem import UNVISITED, Origin, Presence, ProblemPage
from sitemon.model.text import word_finder
from sitemon.page_checks import CHECKS, MINOR, REGRESSIONS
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
_SUBJECT = _row.subject, _row.detail, case((_row.subject != "", schema.visits.c.at))
_SEARCHED = PAGE_URL, schema.facts.c.target, schema.unlisted.c.moved_to, schema.facts.c.status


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
    subject: str
    detail: str | None
    visited_at: datetime | str | None  # as the driver gives it, and only with a subject
    url: str | None = None  # these four are read only for a search
    target: str | None = None
    moved_to: str | None = None
    status: int | None = None

    @property
    def texts(self) -> tuple[str | None, ...]:
        status = str(self.status or "") if self.is_visited else None  # otherwise it is from before it left
        presence = None if self.presence == Presence.LISTED else self.presence
        return self.url, self.target, self.moved_to, self.detail, status, presence


class _Groups:
    """Few pages have clicks or are protected. Only they need sorting, and more room than an id."""

    def __init__(self) -> None:
        self._leading: defaultdict[Cause, list[tuple[int, bool, int]]] = defaultdict(list)
        self._others: defaultdict[Cause, array[int]] = defaultdict(lambda: array("q"))
        self.clicks = Counter[Cause]()
        self.with_protected = set[Cause]()

    def add(self, cause: Cause, row: _Row) -> None:
        if row.clicks or row.is_protected:
            self._leading[cause].append((-(row.clicks or 0), not row.is_protected, row.page))
            self.clicks[cause] += row.clicks or 0
            if row.is_protected:
                self.with_protected.add(cause)
        else:
            self._others[cause].append(row.page)

    def ids(self) -> dict[Cause, Sequence[int]]:
        return {
            cause: array("q", (page for _, _, page in sorted(self._leading[cause]))) + self._others[cause]
            for cause in {*self._leading, *self._others}
        }

    def most_clicked(self) -> list[int]:
        top = heapq.nsmallest(_MOST_CLICKED, chain(*self._leading.values()))
        return [page for negated_clicks, _, page in top if negated_clicks]


class _Regressions(_Groups):
    """All pages with one link, asset, type or selector are one group. It is new if any has it anew."""

    def __init__(self) -> None:
        super().__init__()
        self.latest: dict[Cause, _Row] = {}
        self.new = set[Cause]()

    def note(self, row: _Row) -> None:
        cause = _cause_of(row)._replace(subject=row.subject)
        if row.subject:
            is_new, cause = cause.is_new, cause._replace(is_new=False, came_with_page=False)
            if is_new:
                self.new.add(cause)
            if str(row.visited_at) >= str(self.latest.get(cause, row).visited_at):
                self.latest[cause] = row
        self.add(cause, row)

    def final(self, cause: Cause) -> Cause:
        return cause._replace(is_new=True) if cause in self.new else cause


def fix_list(db: Database, site: StoredSite, wanted: Wanted, progress: Progress = no_progress) -> FixList:
    """One pass over the site's problems. No transaction stays open while a slow reader takes the rows."""
    worst, regressions = _Groups(), _Regressions()
    kinds, sections, languages = Counter[str](), Counter[str](), Counter[str]()
    has_words, acknowledged, unvisited = word_finder(wanted.words), 0, Counter[str | None]()
    which = _which(db, site, wanted)
    place_of = lru_cache(1_000)(partial(section_and_language, folder=tallies.sections_folder(db, site)))

    for own in _scan(db, site, which, bool(wanted.words), progress):
        row, own_kinds = own[0], {one.kind for one in own if one.kind}
        if not row.is_visited:
            unvisited[row.inconclusive] += 1
        if not (row.kind or wanted.alert or wanted.problem == UNVISITED):
            continue  # it moved or is held back, and nothing is known to be wrong
        section, language = place_of(row.section)
        for kind in own_kinds:
            kinds[kind] += 1
        sections[section] += 1
        languages[language] += 1
        is_in_place = (
            wanted.section in ("", section)
            and wanted.language in ("", language)
            and wanted.listed in (None, row.presence == Presence.LISTED)
            and (row.is_watched_as_old or not wanted.only_old_urls)
        )
        if is_in_place and (shown := _shown(own, own_kinds, wanted, has_words)):
            worst.add(_cause_of(row), row)
            acknowledged += row.is_acknowledged
            for one in shown:
                if one.kind in REGRESSIONS:
                    regressions.note(one)

    by_worst = worst.ids()
    groups = {cause: ids for cause, ids in by_worst.items() if cause.kind not in REGRESSIONS}
    groups |= {regressions.final(cause): ids for cause, ids in regressions.ids().items()}
    at_risk = worst.clicks + Counter({regressions.final(c): n for c, n in regressions.clicks.items()})
    urgent = worst.with_protected | {*map(regressions.final, regressions.with_protected)}

    def in_order(found: Groups) -> Groups:
        order = sorted(found, key=lambda one: _importance(one, at_risk[one], one in urgent, len(found[one])))
        return {cause: found[cause] for cause in order}

    return FixList(
        site.name,
        in_order(groups),
        in_order(by_worst),
        partial(_load, db, site, which),
        partial(problem_pages.links_to, db, site),
        acknowledged,
        Counter({kind: kinds[kind] for kind in CHECKS if kinds[kind]}),
        sections,
        languages,
        unvisited,
        at_risk,
        clicks.imported_at(db, site),
        worst.most_clicked(),
        {regressions.final(cause): row.detail for cause, row in regressions.latest.items()},
    )


def _shown(
    own: Sequence[_Row],
    kinds: Collection[str],
    wanted: Wanted,
    has_words: Callable[[Iterable[str | None]], object],
) -> list[_Row]:
    """Of one page's problems: each regression that the filters want, or else the worst if they want any."""

    def is_wanted(row: _Row, names: Collection[str], *also_as: str) -> bool:
        is_named = wanted.problem in ("", *names, *also_as)
        return is_named and (not wanted.words or bool(has_words((*row.texts, *names))))

    if (worst := own[0]).kind in REGRESSIONS:
        return [row for row in own if row.kind in REGRESSIONS and is_wanted(row, [row.kind])]
    return [worst] if is_wanted(worst, kinds, UNHEALTHY, "" if worst.is_visited else UNVISITED) else []


def _load(
    db: Database, site: StoredSite, which: Condition, ids: Sequence[int], cause: Cause | None
) -> Iterator[ProblemPage]:
    if cause and cause.subject is not None:
        which &= (_row.kind == cause.kind) & (_row.subject == cause.subject)
    return problem_pages.among(db, site, which, ids)


def of_page(db: Database, site: StoredSite, page: int) -> list[ProblemPage]:
    """One for each problem that the page has, the worst first."""
    with db.read() as connection:
        ids = connection.scalars(problem_pages.rows(_row.id).where(_row.page_id == page)).all()
        found = [problem_pages.of_pages(connection, site, [page], _row.id == one) for one in ids]
    return [one[page] for one in found if one]


def still_as_seen(db: Database, site: StoredSite, pages: Sequence[Seen], acknowledged: bool) -> list[Seen]:
    query = problem_pages.rows(_row.page_id, problem_pages.NAMED_KIND, _row.id).where(
        of_site(site),
        IS_ACKNOWLEDGED if acknowledged else ~IS_ACKNOWLEDGED,
        or_(false(), *map(problem_pages.as_seen, pages)),
    )
    with db.read() as connection:
        rows = bulk.tuples(connection, query)
    found = {(page, kind, problem) for page, kind, its_id in rows for problem in (its_id, None)}
    narrowed = (
        seen._replace(kinds=tuple(kind for kind in seen.kinds if (seen.page, kind, seen.problem) in found))
        for seen in pages
    )
    return [seen for seen in narrowed if seen.kinds]


def _which(db: Database, site: StoredSite, wanted: Wanted) -> Condition:
    which = {None: true(), True: IS_ACKNOWLEDGED, False: ~IS_ACKNOWLEDGED}[wanted.acknowledged]
    if wanted.alert is None:
        return which
    alert = alerts.find(db, site, wanted.alert)
    return which & (problem_pages.of_alert(alert) if alert and alert.rule in PROBLEM_RULES else false())


def _scan(
    db: Database, site: StoredSite, which: Condition, with_texts: bool, progress: Progress
) -> Iterator[list[_Row]]:
    """Each page's problems, the worst first."""
    with db.read() as connection:
        is_protected = problem_pages.protection(connection, site)
    marks = is_protected, IS_ACKNOWLEDGED, schema.visits.c.inconclusive, schema.clicks.c.clicks
    texts = _SEARCHED if with_texts else ()
    query = problem_pages.rows(
        *_CAUSE, _row.page_id, _row.section, *marks, IS_WATCHED_AS_OLD, *_SUBJECT, *texts
    )
    query, start, done = query.where(which).limit(_ROWS_AT_ONCE), site.page_ids[0], 0
    while True:
        with db.read() as connection:
            found = bulk.tuples(connection, query.where(_row.page_id.between(start, site.page_ids[-1])))
        by_page = [[*own] for _, own in groupby(starmap(_Row, found), attrgetter("page"))]
        if len(found) < _ROWS_AT_ONCE:
            yield from by_page
            return
        whole = by_page[:-1] or by_page  # the limit may have cut the last page's rows
        yield from whole
        start, done = whole[-1][0].page + 1, done + len(found)
        progress("sorting problems", done)


def _cause_of(row: _Row) -> Cause:
    return _like(row.kind, row.presence, row.origin, row.is_old_url, row.is_visited)


@cache
def _like(kind: str | None, presence: str, origin: str, is_old_url: int, visited: int | None) -> Cause:
    is_new, came_with_page = origin != Origin.OLD, origin == Origin.CAME
    return Cause(kind, Presence(presence), is_new, came_with_page, bool(visited), bool(is_old_url))


def _importance(cause: Cause, at_risk: int, has_protected: bool, pages: int) -> tuple[object, ...]:
    rank = [*CHECKS, None].index(cause.kind)
    is_minor = cause.kind is None or cause.kind in MINOR
    # An old link in the footer is on every page, and so has more clicks than any accident.
    can_wait = cause.kind in REGRESSIONS and not cause.is_new
    urgency = is_minor, can_wait, -at_risk, not has_protected, not cause.is_new
    return *urgency, rank, not cause.visited, -pages, cause[1:-1], cause.subject or ""
