"""The one queue of the visits that are still to be made."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Connection, Select, Text, case, delete, exists, func, insert, literal, select, update

from sitemon.core.spool import batched
from sitemon.model.visit import Occasion, PageToVisit, Reason
from sitemon.store import bulk, candidates
from sitemon.store.problem_pages import IS_VISIBLE, WITH_LISTING
from sitemon.store.problems import Condition
from sitemon.store.schema import pages, problems, unlisted, visit_queue, visits
from sitemon.store.sites import StoredSite

_row, _page = visit_queue.c, pages.c
_AT_ONCE = 5_000
# The + 0 keeps SQLite from reading every page of the site to find the few that are queued.
_ITS_PAGE = _page.id == _row.page_id + 0
_IS_WATCHED = _page.file.is_not(None) | exists().where(unlisted.c.page_id == _page.id)


def _of_site(site: StoredSite, column: Any = _row.page_id) -> Condition:
    between: Condition = column.between(site.page_ids[0], site.page_ids[-1])
    return between


def _add(
    connection: Connection, site: StoredSite, ids: Select[int], reason: Reason, sweep: str | None = None
) -> None:
    """A page that is queued already keeps the more urgent of its reasons."""
    chosen = ids.correlate(None).subquery().c[0]
    if connection.scalar(select(_row.page_id).where(_of_site(site), _row.reason > int(reason)).limit(1)):
        less_urgent = _row.page_id.in_(select(chosen)), _row.reason > int(reason)
        connection.execute(update(visit_queue).where(*less_urgent).values(reason=int(reason), sweep=sweep))
    new = select(chosen, literal(site.id), literal(int(reason)), literal(sweep, Text))
    new = new.where(~exists().where(_row.page_id == chosen))
    connection.execute(insert(visit_queue).from_select(list(_row), new))


def add(
    connection: Connection, site: StoredSite, ids: Iterable[int], reason: Reason, sweep: str | None = None
) -> None:
    for batch in batched(ids, _AT_ONCE):
        these = select(_page.id).where(bulk.among(connection, _page.id, batch), _IS_WATCHED)
        _add(connection, site, these, reason, sweep)


def add_unlisted_of(connection: Connection, site: StoredSite, check: int) -> None:
    """The pages that left in that check."""
    these = _of_site(site, unlisted.c.page_id), unlisted.c.check_number == check, ~unlisted.c.worked
    _add(connection, site, select(unlisted.c.page_id).where(*these), Reason.UNLISTED)


def add_problems(connection: Connection, site: StoredSite, reason: Reason, *conditions: Condition) -> None:
    with_visits = WITH_LISTING.outerjoin(visits, visits.c.page_id == problems.c.page_id)
    ids = select(problems.c.page_id).select_from(with_visits).distinct()
    _add(connection, site, ids.where(_of_site(site, problems.c.page_id), IS_VISIBLE, *conditions), reason)


def add_turns(connection: Connection, site: StoredSite, occasion: Occasion, count: int) -> None:
    """The listed pages that have waited longest for a visit."""
    ids = select(_page.id).outerjoin_from(pages, visits, visits.c.page_id == _page.id)
    ids = ids.where(_of_site(site, _page.id), _page.file.is_not(None), candidates.is_untried_in(occasion))
    _add(connection, site, ids.order_by(func.coalesce(visits.c.tried_in, 0)).limit(count), Reason.ROUTINE)


def remove(connection: Connection, site: StoredSite, ids: Iterable[int]) -> None:
    for batch in batched(ids, _AT_ONCE):
        if not connection.scalar(select(_row.page_id).where(_of_site(site)).limit(1)):
            break
        connection.execute(delete(visit_queue).where(bulk.among(connection, _row.page_id, batch)))


def drop(connection: Connection, site: StoredSite, reason: Reason) -> None:
    connection.execute(delete(visit_queue).where(_of_site(site), _row.reason == int(reason)))


def keep_sweeps(connection: Connection, site: StoredSite, sections: Collection[str]) -> None:
    """Drops the visits of all others."""
    finished = _row.sweep.is_not(None), ~bulk.among(connection, _row.sweep, [*sections])
    connection.execute(delete(visit_queue).where(_of_site(site), *finished))


def count(connection: Connection, site: StoredSite, reason: Reason) -> int:
    return connection.execute(
        select(func.count()).where(_of_site(site), _row.reason == int(reason))
    ).scalar_one()


def sweeps(connection: Connection, site: StoredSite) -> set[str]:
    """The sections that have visits waiting."""
    return set(
        connection.scalars(select(_row.sweep).where(_of_site(site), _row.sweep.is_not(None)).distinct())
    )


def _possible(site: StoredSite, reasons: Collection[Reason], given_up: Collection[str]) -> list[Condition]:
    origins = (f"{scheme}://{host}/" for host in given_up for scheme in ("http", "https"))
    elsewhere = (~_page.key.startswith(origin, autoescape=True) for origin in origins)
    return [_of_site(site), _row.reason.in_([*map(int, reasons)]), *elsewhere]


def has_any(
    connection: Connection, site: StoredSite, reasons: Collection[Reason], given_up: Collection[str]
) -> bool:
    query = select(_row.page_id).join_from(visit_queue, pages, _ITS_PAGE)
    return connection.scalar(query.where(*_possible(site, reasons, given_up)).limit(1)) is not None


def first(
    connection: Connection,
    site: StoredSite,
    reasons: Collection[Reason],
    given_up: Collection[str],
    count: int,
) -> list[PageToVisit]:
    """The most urgent, in no order that follows their paths. Of a crawl's, the longest unvisited first."""
    tried_in = select(visits.c.tried_in).where(visits.c.page_id == _row.page_id).scalar_subquery()
    waited = case((_row.reason == int(Reason.CRAWL), func.coalesce(tried_in, 0)), else_=0)
    query = candidates.PAGES.add_columns(_row.reason, _row.sweep).join(visit_queue, _ITS_PAGE)
    query = query.where(*_possible(site, reasons, given_up)).order_by(
        _row.reason, waited, candidates.SHUFFLED
    )
    rows = connection.execute(query.limit(count))
    return [PageToVisit(*row)._replace(reason=Reason(row.reason)) for row in rows]
