"""Stored changes: of one check, any stretch of those, of one page, and between two checks.

The row of a page that stayed repeats nothing, since a shop has such rows every hour. An empty `old_url` is
the page's key, and an empty `new_url` or `new_details` is the old one.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice, zip_longest
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select, update

from sitemon.core.spool import batched
from sitemon.model.address import as_key
from sitemon.model.change import (
    KEY,
    KINDS,
    NEW,
    OLD,
    PAGE,
    VISIT,
    Change,
    ChangeRow,
    Kind,
    Silent,
    Verdict,
    VisitSummary,
)
from sitemon.model.entry import Entry
from sitemon.model.page import PageHistory, Redate, StoredPage, as_change
from sitemon.store import bulk, long_details, restamps
from sitemon.store import schema as tables
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.restamps import BLOCK
from sitemon.store.schema import changes, pages
from sitemon.store.sites import StoredSite

# The columns that hold a Change's fields after `kind` and `key`, in their order.
_FIELDS = ("page_id", *Change._fields[3:])
_KEY = select(pages.c.key).where(pages.c.id == changes.c.page_id).scalar_subquery()
_OLD_URL = case((changes.c.old_url == "", _KEY), else_=changes.c.old_url)
STEPS = select(
    changes.c.check_number,
    changes.c.kind,
    *(_OLD_URL if name == "old_url" else changes.c[name] for name in _FIELDS),
)
_STAYED = (Kind.MODIFIED, Kind.LASTMOD, Kind.RESTAMPED, Silent.RESPELLED)

_ROWS_AT_ONCE = 2_000
_MOST_LEAKS = 20  # in a row: each preview build may bring a host of its own

NumberedChange = tuple[int, Change]  # with the number of its check


def save(
    connection: Connection, site: StoredSite, check: int, kind: Kind | Silent, rows: Iterable[ChangeRow]
) -> None:
    writer = long_details.Writer()

    def batches() -> Iterator[bulk.Batch]:
        for number, batch in enumerate(batched(rows, bulk.BATCH_ROWS)):
            start, size = number * bulk.BATCH_ROWS, len(batch)
            fields = [*zip_longest(*batch)]
            fields += [(None,) * size] * (len(Change._fields) - len(fields))
            fields[OLD + 2], fields[NEW + 2] = writer.shortened(fields)
            if kind in _STAYED:
                for place, repeated in ((NEW + 2, OLD + 2), (NEW, OLD), (OLD, KEY)):
                    fields[place] = _without_repeats(fields[place], fields[repeated])
            if any(fields[VISIT]):
                fields[VISIT:] = [tuple(_plain(column)) for column in fields[VISIT:]]
            yield [tuple(range(start, start + size)), (kind.value,) * size, *fields[PAGE:]]

    columns = ("position", "kind", *_FIELDS)
    bulk.insert_batches(connection, changes, columns, batches(), site_id=site.id, check_number=check)
    writer.save(connection, site.id, check)


def _without_repeats(values: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
    if values == others:
        return ("",) * len(values)
    return tuple("" if value == other else value for value, other in zip(values, others, strict=True))


def _plain(values: Iterable[Any]) -> list[Any]:
    return [str(value) if isinstance(value, str) else value for value in values]


def add_visits(
    connection: Connection, visits: Mapping[int, VisitSummary], kinds: Iterable[Kind], since: int
) -> list[tuple[int, Change, VisitSummary]]:
    """Put later visits, by page, into the last of its changes that has had no conclusive one.

    Returns each of those as it was, with its check and the visit.
    """
    row = changes.c
    query = STEPS.where(bulk.among(connection, row.page_id, [*visits]), row.check_number >= since)
    query = query.where(row.kind.in_(map(str, kinds))).order_by(row.check_number)
    latest = {
        change.page: (check, change) for check, change in as_steps(connection, bulk.tuples(connection, query))
    }
    found = []
    for page, (check, change) in latest.items():
        if change.verdict is None or (
            change.verdict in (Verdict.ERROR, Verdict.BLOCKED) and not change.problem
        ):
            values = dict(zip(VisitSummary._fields, _plain(visits[page]), strict=True))
            connection.execute(
                update(changes).where(row.page_id == page, row.check_number == check).values(values)
            )
            found.append((check, change, visits[page]))
    return found


def as_steps(connection: Connection, rows: Iterable[Any]) -> Iterator[NumberedChange]:
    """Rows of STEPS."""
    details = long_details.Reader(connection).details
    for check, kind, *fields in rows:
        fields[4] = details(check, fields[4], fields[2])
        if fields[5] == "":
            fields[5] = fields[2]
        fields[7] = fields[4] if fields[7] == "" else details(check, fields[7], fields[5])
        change = Change(KINDS[kind], as_key(fields[2] or fields[5]), *fields)
        if change.verdict:
            change = change._replace(verdict=Verdict(change.verdict))
        yield check, change


def rows_of(site: StoredSite, check: int, kind: Kind | Silent) -> ColumnElement[bool]:
    row = changes.c
    return (row.site_id == site.id) & (row.check_number == check) & (row.kind == kind.value)


def stretch(connection: Connection, rows: ColumnElement[bool], start: int, stop: int) -> list[Change]:
    position = changes.c.position
    query = STEPS.where(rows, position.between(start, stop - 1)).order_by(position)
    return [change for _, change in as_steps(connection, bulk.tuples(connection, query))]


class StoredChanges:
    """One check's changes. No transaction stays open while a slow reader takes them."""

    def __init__(self, db: Database, site: StoredSite, check: int) -> None:
        self._db = db
        self._site = site
        self._check = check

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        yield from self._rows(kind)
        if kind is Kind.RESTAMPED:
            yield from self._plain_restamps()

    def _rows(self, kind: Kind) -> Iterator[Change]:
        start, size = 0, 200  # most readers want only the first few
        while True:
            with self._db.read() as connection:
                rows = stretch(connection, rows_of(self._site, self._check, kind), start, start + size)
            yield from rows
            if len(rows) < size:
                return
            start, size = start + size, _ROWS_AT_ONCE

    def _plain_restamps(self) -> Iterator[Change]:
        span = (self._check - 1, self._check)
        with self._db.read() as connection:
            blocks = restamps.blocks_touched(connection, self._site, *span)
        for block in blocks:
            with self._db.read() as connection:
                stamped = restamps.edge(connection, block, *span)
                redates = _redates(connection, block, stamped, stamped)
            yield from (as_change(Kind.RESTAMPED, redate) for redate in redates.values())


def _redates(
    connection: Connection, block: int, first: restamps.Stamped, last: restamps.Stamped
) -> dict[int, Redate]:
    query = select(pages.c.id, PAGE_URL).where(pages.c.id.between(block * BLOCK, (block + 1) * BLOCK - 1))
    return {
        page: (page, 0, url, first[page][1], last[page][2], None)
        for page, url in bulk.tuples(connection, query.order_by(pages.c.id))
        if page in first
    }


def histories(
    db: Database, site: StoredSite, after: int, upto: int
) -> Iterator[tuple[list[PageHistory], list[Redate]]]:
    """Block by block, the pages that changed in a span of checks: with steps, or only restamped."""
    row = changes.c
    query = STEPS.where(row.site_id == site.id, row.check_number.between(after + 1, upto))
    query = query.order_by(row.page_id, row.check_number).execution_options(yield_per=_ROWS_AT_ONCE)
    with db.read() as connection:
        stamped_blocks = set(restamps.blocks_touched(connection, site, after, upto))
        steps = as_steps(connection, connection.execute(query))
        for block, group in groupby(steps, lambda step: step[1].page // BLOCK):
            span = (after, upto) if block in stamped_blocks else None
            stamped_blocks.discard(block)
            yield _block_histories(connection, block, group, span)
        for block in sorted(stamped_blocks):
            yield _block_histories(connection, block, (), (after, upto))


def _block_histories(
    connection: Connection, block: int, steps: Iterable[NumberedChange], stamped_in: tuple[int, int] | None
) -> tuple[list[PageHistory], list[Redate]]:
    first: restamps.Stamped = {}
    last: restamps.Stamped = {}
    redates: dict[int, Redate] = {}
    if stamped_in:
        first = restamps.edge(connection, block, *stamped_in)
        last = restamps.edge(connection, block, *stamped_in, last=True)
        redates = _redates(connection, block, first, last)
    histories = []
    for page, group in groupby(steps, lambda step: step[1].page):
        own = list(group)
        redate = redates.pop(page, None)
        earlier = redate if redate and first[page][0] < own[0][0] else None
        later = redate if redate and last[page][0] > own[-1][0] else None
        histories.append(PageHistory([change for _, change in own], earlier, later))
    return histories, list(redates.values())


def of_page(db: Database, stored: StoredPage) -> tuple[int, list[NumberedChange]]:
    """The check that first saw a page, and its steps, oldest first."""
    page, url = stored.id, stored.url
    with db.read() as connection:
        first_check = connection.execute(select(pages.c.first_check).where(pages.c.id == page)).scalar_one()
        steps = [*as_steps(connection, bulk.tuples(connection, STEPS.where(changes.c.page_id == page)))]
        for check, old, new in restamps.of_page(connection, page):
            steps.append((check, as_change(Kind.RESTAMPED, (page, 0, url, old, new, None))))
    return first_check, sorted(steps, key=lambda step: step[0])


def came_since(db: Database, ids: list[int], check: int) -> set[int]:
    """Those of these pages that were added, restored or moved to in that check or later."""
    row, kinds = changes.c, map(str, (Kind.ADDED, Kind.RESTORED, Silent.ARRIVED))
    query = select(row.page_id).where(row.check_number >= check, row.kind.in_(kinds))
    with db.read() as connection:
        return set(connection.scalars(query.where(bulk.among(connection, row.page_id, ids))))


def stranded(
    connection: Connection, site: StoredSite, leaving: Iterable[Change], is_own: Callable[[str], bool]
) -> Iterator[Change]:
    """The site's own pages that had moved to these leaked URLs, and are not listed again."""
    row, page, named = changes.c, pages.c, set[int]()  # a page may have leaked to several hosts
    arrivals = (
        select(row.page_id, row.kind, row.target).where(row.old_url.is_(None)).order_by(row.check_number)
    )
    originals = select(page.id, page.key, PAGE_URL, page.file).where(page.site_id == site.id)
    for batch in batched(leaving, _ROWS_AT_ONCE):
        files = {change.page: change.file for change in batch}
        for _ in range(_MOST_LEAKS):
            rows = bulk.tuples(connection, arrivals.where(bulk.among(connection, row.page_id, [*files])))
            latest = {number: (kind, source) for number, kind, source in rows}
            sources = {as_key(url): files[n] for n, (kind, url) in latest.items() if kind == Silent.ARRIVED}
            files = {}
            for number, key, url, file in bulk.tuples(
                connection, originals.where(bulk.among(connection, page.key, [*sources]))
            ):
                if not is_own(key):
                    files[number] = sources[key]
                elif file is None and number not in named:
                    named.add(number)
                    yield Change(Kind.REMOVED, key, number, sources[key], url)
            if not files:
                break


def snapshot(db: Database, site: StoredSite, check: int, only_news: bool | None = None) -> Iterator[Entry]:
    """The pages that were listed at a check: today's, with all later changes undone.

    `only_news` chooses those that nothing but a feed or news sitemap has listed or, if False, the others.
    """
    page, row = pages.c, changes.c
    columns = select(page.id, page.file, PAGE_URL, page.lastmod, page.details).where(
        page.first_check <= check
    )
    if only_news is not None:
        columns = columns.where(~page.ordinary if only_news else page.ordinary)
    undo = select(row.page_id, row.check_number, _OLD_URL, row.old_lastmod, row.old_details)
    with db.read() as connection:
        stored = long_details.Reader(connection)
        of_site = page.id.between(site.page_ids[0], site.page_ids[-1])
        last_id = connection.scalar(select(page.id).where(of_site).order_by(page.id.desc()).limit(1))
        for start in range(site.page_ids[0], (last_id or 0) + 1, BLOCK):
            span = (start, start + BLOCK - 1)
            later = undo.where(row.page_id.between(*span), row.check_number > check)
            later = later.order_by(row.page_id.desc(), row.check_number.desc())
            next_step = {step[0]: step for step in bulk.tuples(connection, later)}
            stamped = restamps.edge(connection, start // BLOCK, check, 2**31 - 1)
            today = bulk.tuples(connection, columns.where(page.id.between(*span)).order_by(page.id))
            for number, file, url, lastmod, details in today:
                if step := next_step.get(number):
                    _, later_check, url, lastmod, details = step
                    details = stored.details(later_check, details, url)
                if (stamp := stamped.get(number)) and not (step and step[1] < stamp[0]):
                    lastmod = stamp[1]
                if url and (step or file is not None):
                    yield Entry(url, lastmod, details)


_row = tables.changes.c
_URLS_AT_ONCE = 5_000


def of_kind(db: Database, site: StoredSite, check: int, kind: Kind, start: int, stop: int) -> list[Change]:
    """In the order of `StoredChanges.of_kind`."""
    these = rows_of(site, check, kind)
    with db.read() as connection:
        found = stretch(connection, these, start, stop)
        if kind is Kind.RESTAMPED and len(found) < stop - start:
            with_rows = connection.scalar(select(func.max(_row.position) + 1).where(these)) or 0
            plain = _plain_restamps(connection, site, check, skip=max(0, start - with_rows))
            found += islice(plain, stop - start - len(found))
    return found


def _plain_restamps(connection: Connection, site: StoredSite, check: int, skip: int) -> Iterator[Change]:
    record, page = tables.restamps.c, tables.pages.c
    query = select(record.block, record.members).where(restamps.of_site(site), record.check_number == check)
    for block, members in bulk.tuples(connection, query.order_by(record.block)):
        size = int.from_bytes(members).bit_count()
        if skip < size:
            stamped = restamps.edge(connection, block, check - 1, check)
            wanted = bulk.among(connection, page.id, sorted(stamped)[skip:])
            for number, url in bulk.tuples(
                connection, select(page.id, PAGE_URL).where(wanted).order_by(page.id)
            ):
                yield as_change(Kind.RESTAMPED, (number, 0, url, *stamped[number][1:], None))
        skip = max(0, skip - size)


def keys(db: Database, site: StoredSite, check: int, kind: Kind | Silent, count: int) -> Iterator[list[str]]:
    """The pages of the first `count` changes of a kind, in batches. For a move, the old URL."""
    page = tables.pages.c
    # One text for a whole batch: fetching a row each takes several times as long. No key holds a line break.
    query = select(func.aggregate_strings(page.key, "\n")).join_from(
        tables.changes, tables.pages, page.id == _row.page_id
    )
    for start in range(0, count, _URLS_AT_ONCE):
        batch = _row.position.between(start, start + _URLS_AT_ONCE - 1)
        with db.read() as connection:
            text = connection.scalar(query.where(rows_of(site, check, kind), batch))
        yield text.split("\n") if text else []
