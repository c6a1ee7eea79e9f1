"""The look-ups that choose pages to visit. Only one of them scans the site."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, or_, select, true

from sitemon.model.address import glob_matcher, glob_pieces
from sitemon.model.change import Verdict
from sitemon.model.problem import Fault
from sitemon.model.visit import SMALL_SECTIONS, Among, Occasion, PageToVisit, Sweep
from sitemon.store import bulk, problem_pages, problems
from sitemon.store import unlisted as watched
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.problems import Condition
from sitemon.store.schema import clicks, facts, pages, unlisted, visits
from sitemon.store.schema import problems as problem_rows
from sitemon.store.sites import StoredSite

_page, _visit, _unlisted = pages.c, visits.c, unlisted.c
_AT_ONCE = 5_000
_MOST_PROTECTED = 5_000  # for one glob. Any more get only their ordinary turn
_IS_LISTED = _page.file.is_not(None) & _unlisted.page_id.is_(None)
_IS_WATCHED = _page.file.is_not(None) | _unlisted.page_id.is_not(None)
_TRIED_IN = func.coalesce(_visit.tried_in, 0)
# A page that is down, or has noindex already, cannot show that its template has broken.
_STILL_WORKS = exists().where(
    facts.c.page_id == _visit.page_id,
    facts.c.number == _visit.facts,
    facts.c.verdict.in_((Verdict.LIVE.value, Verdict.CANONICALISED.value)),
)

SHUFFLED = _page.id % 65_521 * 40_503 % 65_521
# The first fields of a PageToVisit
PAGES = select(_page.id, _page.key, PAGE_URL, _unlisted.page_id.is_(None), _unlisted.moved_to).outerjoin_from(
    pages, unlisted, _unlisted.page_id == _page.id
)
_WITH_VISITS = PAGES.outerjoin(visits, _visit.page_id == _page.id)
_VISITED = PAGES.join(visits, _visit.page_id == _page.id)


def is_untried_in(occasion: Occasion) -> Condition:
    return occasion.number > _TRIED_IN


def may_have_changed(alerts: Collection[int], faults: Iterable[Fault], occasion: Occasion) -> Condition:
    """The problems of these alerts, and those with these faults, that had no visit on this occasion."""
    is_wrong = problem_pages.IS_LOST_OR_BROKEN & ~problems.IS_ACKNOWLEDGED
    is_alike = or_(problems.in_alerts(alerts) & is_wrong, *map(problems.with_fault, faults))
    return is_alike & is_untried_in(occasion)


def _pages(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[PageToVisit]:
    return [PageToVisit(*row) for row in connection.execute(query)]


def untried(connection: Connection, ids: Sequence[int], occasion: Occasion) -> list[PageToVisit]:
    """Those of these pages that are listed and have had no visit on this occasion, in the given order."""
    query = _WITH_VISITS.where(bulk.among(connection, _page.id, ids), _IS_LISTED, is_untried_in(occasion))
    found = {page.id: page for page in _pages(connection, query)}
    return [found[page] for page in ids if page in found]


def last_tried(connection: Connection, ids: Sequence[int]) -> dict[int, int]:
    """The number of each one's last occasion."""
    query = select(_visit.page_id, _TRIED_IN).where(bulk.among(connection, _visit.page_id, ids))
    return dict(bulk.tuples(connection, query))


def protected(
    connection: Connection,
    site: StoredSite,
    globs: tuple[str, ...],
    hosts: Collection[str],
    ids: Sequence[int],
) -> list[PageToVisit]:
    """Those among `ids` or matching a glob, longest unvisited first. A leading * needs a scan."""
    query = _WITH_VISITS.add_columns(_TRIED_IN).where(_IS_WATCHED)
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    rows, matches = (
        connection.execute(query.where(bulk.among(connection, _page.id, ids))).all(),
        glob_matcher(globs),
    )
    found = {*rows}
    for first, *rest in map(glob_pieces, globs):
        for start in [first] if first.startswith("http") or not first else (o + first for o in origins):
            in_range = _page.site_id == site.id, _page.key >= start, _page.key <= start + "\x7f" * bool(rest)
            contains = (_page.key.contains(piece, autoescape=True) for piece in rest if piece)
            rows = connection.execute(query.where(*in_range, *contains).limit(_MOST_PROTECTED)).all()
            found.update(row for row in rows if matches(row.key))
    return [PageToVisit(*row[:-1]) for row in sorted(found, key=lambda row: (row[-1], row[0]))]


def with_problems(
    connection: Connection, site: StoredSite, count: int, *which: Condition
) -> list[PageToVisit]:
    """The longest unvisited first."""
    query = _WITH_VISITS.join(problem_rows, problem_rows.c.page_id == _page.id)
    query = query.outerjoin(clicks, clicks.c.page_id == _page.id)
    query = query.where(problems.of_site(site), problem_pages.IS_VISIBLE, *which)
    return _pages(
        connection, query.order_by(_TRIED_IN, problem_pages.MOST_CLICKS_FIRST, SHUFFLED).limit(count)
    )


def inconclusive(connection: Connection, site: StoredSite, count: int) -> list[PageToVisit]:
    """Listed pages whose last visit proved nothing."""
    these = _visit.site_id == site.id, _visit.inconclusive.is_not(None)
    return _pages(connection, _VISITED.where(*these, _IS_LISTED).order_by(_visit.tried_in).limit(count))


def to_revisit(
    connection: Connection, site: StoredSite, sections: Iterable[str], count: int, occasion: Occasion
) -> list[list[PageToVisit]]:
    """Of each section, the listed pages that worked at a visit, the oldest visit first."""
    query = _VISITED.where(_visit.site_id == site.id, _IS_LISTED, _STILL_WORKS, is_untried_in(occasion))
    query = query.order_by(_visit.at).limit(count)
    return [_pages(connection, query.where(_visit.section == section)) for section in sections]


def old_urls(
    connection: Connection, site: StoredSite, count: int, per_section: int | None = None
) -> list[PageToVisit]:
    """The longest unvisited first. With `per_section`, one of each section in turn."""
    these = watched.of_site(site), watched.IS_OLD_URL
    if per_section is None:
        return _pages(connection, _WITH_VISITS.where(*these).order_by(_TRIED_IN, SHUFFLED).limit(count))
    place = func.row_number().over(partition_by=_unlisted.section, order_by=(_TRIED_IN, SHUFFLED))
    *page, tried_in, rank = _WITH_VISITS.add_columns(_TRIED_IN, place).where(*these).subquery().c
    return _pages(connection, select(*page).where(rank <= per_section).order_by(rank, tried_in).limit(count))


def unlisted_for(connection: Connection, site: StoredSite, sweep: Sweep, count: int) -> list[PageToVisit]:
    """Those that a sweep has yet to visit, the longest unvisited first."""
    these = watched.of_site(site), watched.is_thought_fine(), is_untried_in(sweep.began)
    query = _WITH_VISITS.where(*these, _is_in_section(_unlisted.section, sweep))
    return _pages(connection, query.order_by(_TRIED_IN, SHUFFLED).limit(count))


def passed_by(connection: Connection, site: StoredSite, sweep: Sweep, count: int) -> list[PageToVisit]:
    """Some of those that a sweep has found without its problem."""
    own = problem_rows.alias("own").c
    has_it = exists().where(own.page_id == _page.id, own.kind == sweep.kind, own.ended_at.is_(None))
    is_among = watched.is_thought_fine() if sweep.among is Among.UNLISTED else _IS_LISTED
    these = _visit.site_id == site.id, ~is_untried_in(sweep.began), _visit.inconclusive.is_(None), ~has_it
    query = _VISITED.where(*these, is_among, _is_in_section(_visit.section, sweep))
    return _pages(connection, query.order_by(SHUFFLED).limit(count))


def _is_in_section(column: ColumnElement[str], sweep: Sweep) -> Condition:
    return true() if sweep.section == SMALL_SECTIONS else column == sweep.section


def listed_among(connection: Connection, site: StoredSite, keys: Sequence[str]) -> dict[str, int]:
    """Their ids, by key."""
    these = _page.site_id == site.id, _page.file.is_not(None), bulk.among(connection, _page.key, keys)
    return dict(bulk.tuples(connection, select(_page.key, _page.id).where(*these)))


def scan(db: Database, ids: range, occasion: Occasion) -> Iterator[list[tuple[int, str, str, bool]]]:
    """The listed pages with no visit on this occasion: id, key, URL, and whether they were ever visited."""
    query = select(_page.id, _page.key, PAGE_URL, _visit.at.is_not(None))
    query = query.outerjoin_from(pages, visits, _visit.page_id == _page.id)
    query = query.where(_page.file.is_not(None), is_untried_in(occasion))
    for start in ids[::_AT_ONCE]:
        with db.read() as connection:
            rows = bulk.tuples(connection, query.where(_page.id.between(start, start + _AT_ONCE - 1)))
        yield rows
