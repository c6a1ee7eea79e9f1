"""Stored checks."""

import json
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select

from sitemon.model.alert import Alert
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.file import FileOutcome
from sitemon.model.result import Check, Result, Summary
from sitemon.store.changes import StoredChanges
from sitemon.store.database import Database
from sitemon.store.schema import checks, decode, encode
from sitemon.store.sites import StoredSite

TREND_LENGTH = 120
_FAILED_FILES_KEPT = 500

_row = checks.c
CHECKS = select(*(_row[field.name] for field in fields(Check)))


@dataclass(frozen=True)
class Report:
    summary: Summary | None = None
    failed_files: tuple[FileOutcome, ...] = ()
    alerts: tuple[Alert, ...] = ()


def save(connection: Connection, site: StoredSite, result: Result) -> None:
    check = result.as_check()
    failed = sorted(result.failed_files, key=lambda file: file.under is not None)[:_FAILED_FILES_KEPT]
    report = Report(result.summary if check.counts else None, tuple(failed), result.alerts)
    texts = {
        "counts": json.dumps(check.counts) if check.counts else None,
        "report": None if report == Report() else encode(report),
    }
    connection.execute(insert(checks).values(vars(check) | texts | {"site_id": site.id}))


def as_check(row: Any) -> Check:
    """A row that starts with the columns of CHECKS."""
    counts = {Kind(kind): count for kind, count in json.loads(row[6]).items()} if row[6] else {}
    return Check(row[0], row[1], row[2], row[3], row[4], row[5], counts, row[7], row[8])


def as_report(text: str | None) -> Report:
    return decode(Report, text) if text else Report()


def _of(site: StoredSite) -> Select[*tuple[Any, ...]]:
    return CHECKS.where(_row.site_id == site.id)


def all_checks(db: Database, site: StoredSite) -> list[Check]:
    with db.read() as connection:
        return [*map(as_check, connection.execute(_of(site).order_by(_row.number)))]


def recent_checks(db: Database, site: StoredSite, upto: int, count: int = TREND_LENGTH) -> tuple[Check, ...]:
    """Oldest first."""
    query = _of(site).where(_row.number.between(upto - count + 1, upto)).order_by(_row.number)
    with db.read() as connection:
        return tuple(map(as_check, connection.execute(query)))


def first_check(db: Database, site: StoredSite) -> int:
    """Not 1, once history has been pruned. 0 if there is none."""
    with db.read() as connection:
        return connection.scalar(select(func.min(_row.number)).where(_row.site_id == site.id)) or 0


def last_check_by(db: Database, site: StoredSite, time: datetime) -> int | None:
    with db.read() as connection:
        query = select(func.max(_row.number)).where(_row.site_id == site.id, _row.at <= time)
        number: int | None = connection.scalar(query)
    return number


def load_result(db: Database, site: StoredSite, number: int) -> Result:
    trend = recent_checks(db, site, number)
    if not trend or trend[-1].number != number:
        raise UsageError(f"{site.name} has no check {number}.")
    with db.read() as connection:
        report = as_report(
            connection.scalar(select(_row.report).where(_row.site_id == site.id, _row.number == number))
        )
    check = trend[-1]
    return Result(
        site.name,
        site.url,
        number,
        check.at,
        check.pages,
        check.unknown,
        check.baseline,
        report.summary or Summary(),
        StoredChanges(db, site, number),
        report.failed_files,
        report.alerts,
        since=trend[-2] if len(trend) > 1 else None,
        trend=trend,
    )


def alerts_between(db: Database, site: StoredSite, after: int, upto: int) -> list[Alert]:
    """Each alert as every check in the span saw it, oldest first."""
    query = select(_row.report).where(
        _row.site_id == site.id, _row.number.between(after + 1, upto), _row.report.is_not(None)
    )
    with db.read() as connection:
        texts = connection.scalars(query.order_by(_row.number))
        return [alert for text in texts for alert in as_report(text).alerts]
