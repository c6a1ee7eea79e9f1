"""Where the sites stand, and their history in pieces that fit a screen. Few rows leave the database."""

from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Text, cast, func, or_, select, true

from sitemon.model.memory import FileRecord
from sitemon.model.page import StoredPage
from sitemon.model.result import Check, Result, SiteStatus
from sitemon.store import alerts, bulk
from sitemon.store.checks import CHECKS, as_check, as_report, as_result
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import checks, decode, files, pages, sites, tallies
from sitemon.store.sites import SECTION, StoredSite

_check, _page = checks.c, pages.c
_MOST_MARKS = 60  # of alerts in one chart


class Sections(NamedTuple):
    largest: dict[str, int]  # largest first
    total: int  # how many sections there are


def ping(db: Database) -> None:
    with db.read() as connection:
        connection.execute(select(sites.c.id).limit(1)).all()


def recent_sizes(db: Database, count: int) -> dict[str, list[int]]:
    """By site, the pages of its last checks, oldest first."""
    later = checks.alias("later").c
    last = select(func.max(later.number)).where(later.site_id == sites.c.id).correlate(sites)
    pair = cast(_check.number, Text) + " " + cast(_check.pages, Text)
    joined = select(func.aggregate_strings(pair, ",")).where(
        _check.site_id == sites.c.id, _check.number > last.scalar_subquery() - count
    )
    with db.read() as connection:
        rows = bulk.tuples(connection, select(sites.c.name, joined.scalar_subquery()))
    return {
        name: [size for _, size in sorted(tuple(map(int, pair.split())) for pair in text.split(","))]
        for name, text in rows
        if text
    }


def course(db: Database, site: StoredSite, first: int, stretches: int) -> list[Check]:
    """The checks that shape a chart: its ends, its alerts, and each stretch's lowest and highest."""
    in_span = (_check.site_id == site.id, _check.number.between(first, site.last_check))
    stretch = _check.number // ((site.last_check - first) // stretches + 1)
    lowest = (_check.pages, _check.complete, _check.number)
    highest = (_check.pages.desc(), _check.number.desc())
    ranked = select(
        _check.number,
        func.row_number().over(partition_by=stretch, order_by=lowest).label("low"),
        func.row_number().over(partition_by=stretch, order_by=highest).label("high"),
    ).where(*in_span)
    ranks = ranked.subquery().c
    raised = select(_check.number).where(*in_span, _check.raised).order_by(_check.number.desc())
    shaping = or_(
        _check.number.in_(select(ranks.number).where((ranks.low == 1) | (ranks.high == 1))),
        _check.number.in_(raised.limit(_MOST_MARKS).correlate(None)),
        _check.number.in_((first, site.last_check)),
    )
    with db.read() as connection:
        return [*map(as_check, connection.execute(CHECKS.where(*in_span, shaping).order_by(_check.number)))]


def results(db: Database, site: StoredSite, upto: int, count: int, *, eventful: bool) -> list[Result]:
    """Checks without their changes, newest first. `eventful` leaves out those in which nothing happened."""
    query = CHECKS.add_columns(_check.report).where(_check.site_id == site.id, _check.number <= upto)
    if eventful:
        is_notable = _check.raised | _check.resolved | _check.edited
        query = query.where(or_(_check.counts.is_not(None), is_notable, _check.baseline, ~_check.complete))
    with db.read() as connection:
        rows = connection.execute(query.order_by(_check.number.desc()).limit(count)).all()
        told = alerts.of_checks(connection, site, [row.number for row in rows])
    return [as_result(site, as_check(row), as_report(row.report), told.get(row.number, ())) for row in rows]


def changed_checks(db: Database, site: StoredSite, after: int, upto: int) -> list[Check]:
    query = CHECKS.where(
        _check.site_id == site.id, _check.number.between(after + 1, upto), _check.counts.is_not(None)
    )
    with db.read() as connection:
        return [*map(as_check, connection.execute(query))]


def sections(db: Database, site: StoredSite, count: int) -> Sections:
    row = tallies.c
    of_site = (row.site_id == site.id, row.facet == SECTION)
    largest = select(row.name, row.pages).where(*of_site).order_by(row.pages.desc(), row.name).limit(count)
    with db.read() as connection:
        total = connection.execute(select(func.count()).where(*of_site)).scalar_one()
        return Sections(dict(bulk.tuples(connection, largest)), total)


def file_records(db: Database, site: StoredSite, start: int, count: int) -> tuple[list[FileRecord], int]:
    """Some of a site's files in the order they were found, and how many it has."""
    of_site = files.c.site_id == site.id
    query = select(files.c.record).where(of_site).order_by(files.c.number).offset(start).limit(count)
    with db.read() as connection:
        total = connection.execute(select(func.count()).where(of_site)).scalar_one()
        return [decode(FileRecord, text) for text in connection.scalars(query)], total


def _pages_of(site: StoredSite) -> Select[*tuple[Any, ...]]:
    columns = _page.lastmod, _page.details, _page.file, _page.ordinary, _page.dropped
    return select(_page.key, _page.id, PAGE_URL, *columns).where(_page.site_id == site.id)


def find_page(db: Database, site: StoredSite, key: str) -> StoredPage | None:
    with db.read() as connection:
        row = connection.execute(_pages_of(site).where(_page.key == key)).first()
    return StoredPage(*row) if row else None


def search_pages(db: Database, site: StoredSite, text: str, count: int) -> list[StoredPage]:
    """The first pages, listed now or once, whose key holds the text in any case."""
    query = _pages_of(site).where(_page.key.icontains(text, autoescape=True)).order_by(_page.key)
    with db.read() as connection:
        return [StoredPage(*row) for row in connection.execute(query.limit(count))]


def file_address(db: Database, site: StoredSite, number: int) -> str | None:
    query = select(files.c.url).where(files.c.site_id == site.id, files.c.number == number)
    with db.read() as connection:
        url: str | None = connection.scalar(query)
    return url


_earlier = checks.alias("earlier").c


def stored_statuses(db: Database, name: str | None = None) -> dict[str, SiteStatus]:
    """By name, without what only the config or the outbox knows."""
    wanted = true() if name is None else sites.c.name == name
    with db.read() as connection:
        changed = {
            row.name: as_check(row) for row in connection.execute(_last(_earlier.counts.is_not(None), wanted))
        }
        complete = {row.name: row.at for row in connection.execute(_last(_earlier.complete, wanted))}
        still_open = alerts.open_by_site(connection, wanted)
        last = connection.execute(
            _last(true(), wanted).add_columns(
                sites.c.id, sites.c.url, sites.c.problems, sites.c.visits_left, checks.c.report
            )
        )
        statuses = {
            row.name: SiteStatus(
                row.name,
                row.url,
                as_check(row),
                failing_files=() if row.complete else as_report(row.report).failed_files,
                alerts=tuple(still_open[row.id]),
                problems=row.problems,
                visits_left=row.visits_left,
            )
            for row in last
        }
    return {
        site: replace(status, last_change=changed.get(site), last_complete_at=complete.get(site))
        for site, status in statuses.items()
    }


def _last(condition: ColumnElement[bool], wanted: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Each wanted site's last check that meets the condition."""
    number = select(_earlier.number).where(_earlier.site_id == sites.c.id, condition)
    number = number.order_by(_earlier.number.desc()).limit(1).correlate(sites)
    is_last = (checks.c.site_id == sites.c.id) & (checks.c.number == number.scalar_subquery())
    return (
        CHECKS.add_columns(sites.c.name)
        .join_from(sites, checks, is_last)
        .where(wanted)
        .order_by(sites.c.name)
    )
