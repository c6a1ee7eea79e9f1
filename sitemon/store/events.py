"""Stored checks without their changes, chosen by what happened in them. Always the newest first."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, or_, select

from sitemon.model.change import Kind, Silent
from sitemon.model.result import Check, Result
from sitemon.store import alerts, bulk
from sitemon.store.checks import CHECKS, as_check, as_report, as_result
from sitemon.store.database import Database
from sitemon.store.schema import changes, checks
from sitemon.store.sites import StoredSite

_check, _earlier, _change = checks.c, checks.alias("earlier").c, changes.c
_IS_NOTABLE = _check.raised | _check.resolved | _check.edited | _check.baseline
_PAGES_BEFORE = (
    select(_earlier.pages)
    .where(_earlier.site_id == _check.site_id, _earlier.number == _check.number - 1)
    .scalar_subquery()
)
_SIGNS = {Kind.ADDED: 1, Kind.RESTORED: 1, Kind.REMOVED: -1, Kind.EXPIRED: -1}


class Unreported(NamedTuple):
    """Pages that came or went through a config edit, or with a file that was read at last."""

    joined: int
    left: int


def latest(db: Database, site: StoredSite, upto: int, count: int) -> list[Result]:
    return _results(db, site, _check.number <= upto, count)


def numbered(db: Database, site: StoredSite, numbers: Collection[int]) -> list[Result]:
    return _results(db, site, _check.number.in_(numbers), len(numbers))


def eventful(db: Database, site: StoredSite, count: int) -> list[Result]:
    """A file that could not be read is no event."""
    jumped = _check.pages != _PAGES_BEFORE
    return _results(db, site, or_(_check.counts.is_not(None), _IS_NOTABLE, jumped), count)


def with_news(db: Database, site: StoredSite, kinds: Iterable[Kind], count: int) -> list[Result]:
    """Of changes, only these kinds are news."""
    return _results(db, site, or_(_IS_NOTABLE, *(_check.counts.contains(f'"{k}"') for k in kinds)), count)


def _results(db: Database, site: StoredSite, condition: ColumnElement[bool], count: int) -> list[Result]:
    query = CHECKS.add_columns(_check.report).where(_check.site_id == site.id, condition)
    with db.read() as connection:
        rows = connection.execute(query.order_by(_check.number.desc()).limit(count)).all()
        of_checks = alerts.of_checks(connection, site, [row.number for row in rows])
    return [
        as_result(site, as_check(row), as_report(row.report), of_checks.get(row.number, ())) for row in rows
    ]


def incomplete_between(
    db: Database, site: StoredSite, bounds: Sequence[int]
) -> dict[int, tuple[int, datetime]]:
    """For each two neighbours of these falling numbers: by the last such check, how many and since when."""
    query = select(func.max(_check.number), func.count(), func.min(_check.at))
    query = query.where(_check.site_id == site.id, ~_check.complete)
    with db.read() as connection:
        rows = [
            connection.execute(query.where(_check.number > low, _check.number < high)).one()
            for high, low in pairwise(bounds)
        ]
    return {last: (count, since) for last, count, since in rows if count}


def unreported(db: Database, site: StoredSite, numbers: Sequence[int]) -> dict[int, Unreported]:
    """By check, for those whose number of pages is not what their changes make it."""
    query = CHECKS.add_columns(_PAGES_BEFORE.label("before")).where(
        _check.site_id == site.id, ~_check.baseline
    )
    with db.read() as connection:
        rows = connection.execute(query.where(bulk.among(connection, _check.number, [*numbers]))).all()
        surplus = {
            row.number: row.pages - row.before - _growth(as_check(row))
            for row in rows
            if row.before is not None
        }
        return {check: _unreported(connection, site, check, net) for check, net in surplus.items() if net}


def _growth(check: Check) -> int:
    return sum(sign * check.counts.get(kind, 0) for kind, sign in _SIGNS.items())


def _unreported(connection: Connection, site: StoredSite, check: int, net: int) -> Unreported:
    """A page that was never listed before joins without a row, so only those that left can be counted."""
    its_rows = _change.site_id == site.id, _change.check_number == check, _change.kind == Silent.LEFT.value
    left = connection.execute(select(func.count()).where(*its_rows)).scalar_one()
    return Unreported(max(net + left, 0), left)
