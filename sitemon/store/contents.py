"""A site's listed pages, and what visits have read on its pages."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from sitemon.core.spool import batched
from sitemon.model.change import Verdict
from sitemon.model.visit import Visit
from sitemon.store.bulk import among, tuples
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import changes, facts, pages, unlisted, visits
from sitemon.store.sites import StoredSite
from sitemon.store.visits import IS_READABLE, latest_seen

_AT_ONCE = 500
_page, _fact = pages.c, facts.c


class PageState(NamedTuple):
    id: int
    key: str
    url: str
    first_check: int
    is_listed: bool
    moved_to: str | None
    verdict: Verdict | None  # of its last conclusive visit
    target: str | None  # where its redirects ended, or its canonical


def states(db: Database, site: StoredSite) -> list[PageState]:
    """Of the pages that are listed or watched."""
    is_listed = _page.file.is_not(None)
    query = (
        select(_page.id, _page.key, PAGE_URL, _page.first_check, is_listed, unlisted.c.moved_to)
        .add_columns(_fact.verdict, _fact.target)
        .outerjoin_from(pages, unlisted, unlisted.c.page_id == _page.id)
        .outerjoin(visits, visits.c.page_id == _page.id)
        .outerjoin(facts, (_fact.page_id == _page.id) & (_fact.number == visits.c.facts))
        .where(_page.site_id == site.id, is_listed | unlisted.c.page_id.is_not(None))
    )
    with db.read() as connection:
        rows = connection.execute(query).all()
    return [PageState._make((*start, verdict and Verdict(verdict), end)) for *start, verdict, end in rows]


def titles(db: Database, site: StoredSite) -> dict[str, str]:
    """The last known title, by key."""
    ids = site.page_ids[0], site.page_ids[-1]
    of_changes, of_visits = (
        select(_page.key, table.c.title)
        .join_from(table, pages, _page.id == table.c.page_id)
        .where(table.c.page_id.between(*ids), table.c.title != "")
        for table in (changes, facts)
    )
    with db.read() as connection:
        earlier = tuples(connection, of_changes.order_by(changes.c.check_number))
        return dict(earlier) | dict(tuples(connection, of_visits.where(IS_READABLE).order_by(_fact.number)))


def last_read(db: Database, site: StoredSite, keys: Sequence[str]) -> Iterator[tuple[str, Visit]]:
    """For each of these pages that has one, the last visit at which it was listed and answered itself."""
    for batch in batched(keys, _AT_ONCE):
        with db.read() as connection:
            these = _page.site_id == site.id, among(connection, _page.key, batch)
            key_of = dict(tuples(connection, select(_page.id, _page.key).where(*these)))
            seen = latest_seen(connection, [*key_of], IS_READABLE)
        yield from ((key_of[page], visit) for page, visit in seen.items())
