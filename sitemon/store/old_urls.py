"""What is stored of the URLs that a site does not list, whether they are still watched or not."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, select

from sitemon.model.change import Verdict
from sitemon.model.problem import UNVISITED
from sitemon.store.bulk import tuples
from sitemon.store.database import Database
from sitemon.store.problem_pages import IS_SERIOUS_WHEN_UNLISTED
from sitemon.store.problems import IS_ACKNOWLEDGED, Condition
from sitemon.store.schema import facts, pages, problems, unlisted, visits
from sitemon.store.sites import StoredSite

_page, _fact, _watched = pages.c, facts.c, unlisted.c
_IS_REDIRECT_TO_A_PAGE = (_fact.verdict == Verdict.REDIRECTED.value) & (_fact.status == 200)


class StoredUrl(NamedTuple):
    page: int
    key: str
    presence: str | None  # None if it is not watched
    worked: bool
    moved_to: str | None
    is_unvisited: bool  # since it left or was imported
    is_lost: bool
    is_acknowledged: bool
    # Of its last conclusive visit.
    verdict: str | None
    status: int | None
    was_listed: bool


def _has_problem(*conditions: Condition) -> Condition:
    of_page = problems.c.page_id == _page.id
    return exists().where(of_page, IS_SERIOUS_WHEN_UNLISTED, *conditions).correlate(pages)


def _is_unlisted_page_of(site: StoredSite) -> Condition:
    return _page.id.between(site.page_ids[0], site.page_ids[-1]) & _page.file.is_(None)


def watched_or_redirecting(db: Database, site: StoredSite) -> Iterator[StoredUrl]:
    is_unvisited = problems.c.kind == UNVISITED
    query = (
        select(_page.id, _page.key, _watched.presence, _watched.worked, _watched.moved_to)
        .add_columns(_has_problem(is_unvisited), _has_problem(~is_unvisited), _has_problem(IS_ACKNOWLEDGED))
        .add_columns(_fact.verdict, _fact.status, _page.ordinary)
        .outerjoin(unlisted, _watched.page_id == _page.id)
        .outerjoin(visits, visits.c.page_id == _page.id)
        .outerjoin(facts, (_fact.page_id == _page.id) & (_fact.number == visits.c.facts))
        .where(_is_unlisted_page_of(site), _watched.page_id.is_not(None) | _IS_REDIRECT_TO_A_PAGE)
        .order_by(_page.key)
    )
    with db.read() as connection:
        return map(StoredUrl._make, tuples(connection, query))


def redirects_seen(db: Database, site: StoredSite) -> list[tuple[int, str, str | None, datetime]]:
    """The page, target, hops and time of each redirect that ended at a page, oldest first."""
    query = (
        select(_fact.page_id, _fact.target, _fact.hops, _fact.at)
        .join_from(facts, pages, _page.id == _fact.page_id)
        .where(_is_unlisted_page_of(site), _IS_REDIRECT_TO_A_PAGE, _fact.target.is_not(None))
        .order_by(_fact.page_id, _fact.number)
    )
    with db.read() as connection:
        return [*connection.execute(query)]
