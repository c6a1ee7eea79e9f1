"""A site's pages with the titles that visits have seen."""

from sqlalchemy import select

from sitemon.store.bulk import tuples
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import changes, facts, pages
from sitemon.store.sites import StoredSite
from sitemon.store.visits import IS_READABLE


def titles(db: Database, site: StoredSite) -> dict[int, str]:
    """The last known title, by page id."""
    ids = site.page_ids[0], site.page_ids[-1]
    with db.read() as connection:
        of_changes, of_visits = (
            select(table.c.page_id, table.c.title).where(table.c.page_id.between(*ids), table.c.title != "")
            for table in (changes, facts)
        )
        earlier = tuples(connection, of_changes.order_by(changes.c.check_number))
        return dict(earlier) | dict(tuples(connection, of_visits.where(IS_READABLE).order_by(facts.c.number)))


def listed(db: Database, site: StoredSite) -> list[tuple[int, str, int]]:
    """Each listed page's id, URL and first check."""
    page = pages.c
    query = select(page.id, PAGE_URL, page.first_check).where(page.site_id == site.id, page.file.is_not(None))
    with db.read() as connection:
        return tuples(connection, query)
