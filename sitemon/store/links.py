"""The links between a site's URLs, and each URL's place in the crawl."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from sqlalchemy import Connection, exists, func, insert, literal, select, update

from sitemon.core.spool import batched
from sitemon.model.change import Verdict
from sitemon.model.crawl import PageLinks, Target
from sitemon.store import bulk
from sitemon.store.pages import PAGE_URL
from sitemon.store.problems import Condition
from sitemon.store.schema import facts, links, pages, unlisted, visits
from sitemon.store.sites import StoredSite

_row, _page, _visit, _fact = links.c, pages.c, visits.c, facts.c
_AT_ONCE = 2_000
_NUMBERS = 2**32  # in one site's range of ids
_LAST_FACTS = (_fact.page_id == _visit.page_id) & (_fact.number == _visit.facts)

WITH_FACTS = (
    links.join(pages, _page.id == _row.page_id)
    .outerjoin(unlisted, unlisted.c.page_id == _row.page_id)
    .outerjoin(visits, _visit.page_id == _row.page_id)
    .outerjoin(facts, _LAST_FACTS)
)
IS_WATCHED = _page.file.is_not(None) | unlisted.c.page_id.is_not(None)
# As `link_rules.fault_of` says of a visit. An error without a status is a redirect loop.
IS_DEAD = (_fact.verdict == Verdict.GONE.value) | (
    func.coalesce(_fact.status, 500) >= 500
) & _fact.verdict.is_not(None)


def of_site(site: StoredSite) -> Condition:
    return _row.page_id.between(site.page_ids[0], site.page_ids[-1])


def _packed(ids: Iterable[int]) -> bytes:
    """As the steps between their numbers, which are small and repeat."""
    numbers = sorted({page % _NUMBERS for page in ids})
    steps = (f"{later - earlier:x}" for earlier, later in pairwise([0, *numbers]))
    return zlib.compress(" ".join(steps).encode(), wbits=-15)


def _unpacked(page: int, packed: bytes | None) -> list[int]:
    steps = zlib.decompress(packed, wbits=-15).split() if packed else ()
    return [*accumulate((int(step, 16) for step in steps), initial=page - page % _NUMBERS)][1:]


def of(connection: Connection, ids: Sequence[int]) -> dict[int, PageLinks]:
    """Of those pages whose links are known."""
    query = select(_row.page_id, _row.targets, _row.assets, _row.is_whole, _row.is_html).where(
        _row.targets.is_not(None)
    )
    return {
        page: PageLinks(_unpacked(page, linked), _unpacked(page, assets), *flags)
        for page, linked, assets, *flags in connection.execute(
            query.where(bulk.among(connection, _row.page_id, ids))
        )
    }


def add_rows(connection: Connection, site: StoredSite, ids: Sequence[int]) -> None:
    """For those that have none."""
    new = select(_page.id, literal(site.id)).where(bulk.among(connection, _page.id, ids))
    new = new.where(~exists().where(_row.page_id == _page.id))
    connection.execute(insert(links).from_select(["page_id", "site_id"], new))


def save(connection: Connection, site: StoredSite, by_page: Mapping[int, PageLinks]) -> None:
    if by_page:
        add_rows(connection, site, [*by_page])
        rows = (
            (page, _packed(own.targets), _packed(own.assets), own.is_whole, own.is_html)
            for page, own in by_page.items()
        )
        bulk.update(connection, links, ("targets", "assets", "is_whole", "is_html"), rows)


def set_columns(connection: Connection, ids: Iterable[int], **values: Any) -> None:
    for batch in batched(ids, _AT_ONCE):
        connection.execute(update(links).where(bulk.among(connection, _row.page_id, batch)).values(values))


def targets(connection: Connection, site: StoredSite, keys: Sequence[str]) -> dict[str, Target]:
    earlier = facts.alias("earlier").c
    has_worked = exists().where(
        earlier.page_id == _page.id, earlier.status == 200, earlier.verdict != Verdict.GONE.value
    )
    state = _page.file.is_not(None), _visit.page_id.is_not(None), IS_DEAD, has_worked
    query = select(_page.key, _page.id, *state).select_from(
        pages.outerjoin(visits, _visit.page_id == _page.id).outerjoin(facts, _LAST_FACTS)
    )
    rows = bulk.tuples(
        connection, query.where(_page.site_id == site.id, bulk.among(connection, _page.key, keys))
    )
    return {key: Target(page, *map(bool, flags)) for key, page, *flags in rows}


def scan(connection: Connection, site: StoredSite, *conditions: Condition) -> Iterator[tuple[int, list[int]]]:
    """Each watched page that was readable at its last visit, with the URLs that it links to and loads."""
    shows_its_links = _fact.verdict.in_([Verdict.LIVE.value, Verdict.NOINDEX.value])
    query = select(_row.page_id, _row.targets, _row.assets).select_from(WITH_FACTS).order_by(_row.page_id)
    query, last = query.where(of_site(site), IS_WATCHED, shows_its_links, *conditions).limit(_AT_ONCE), -1
    while rows := bulk.tuples(connection, query.where(_row.page_id > last)):
        yield from (
            (page, _unpacked(page, linked) + _unpacked(page, assets)) for page, linked, assets in rows
        )
        last = rows[-1][0]


def sources(
    connection: Connection, site: StoredSite, wanted: Iterable[int], most: int
) -> dict[int, tuple[int, tuple[str, ...]]]:
    """For those that are linked: how many pages link there, and the URLs of the first few. This is a scan."""
    if not connection.scalar(select(_row.page_id).where(of_site(site)).limit(1)):
        return {}
    wanted, counts = {*wanted}, defaultdict[int, int](int)
    first: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    for page, named in scan(connection, site):
        for target in wanted.intersection(named):
            counts[target] += 1
            if counts[target] <= most:
                first[target].append(page)
    urls: dict[int, str] = {}
    for batch in batched({page for own in first.values() for page in own}, _AT_ONCE):
        query = select(_page.id, PAGE_URL).where(bulk.among(connection, _page.id, batch))
        urls.update(bulk.tuples(connection, query))
    return {target: (counts[target], tuple(urls[page] for page in own)) for target, own in first.items()}
