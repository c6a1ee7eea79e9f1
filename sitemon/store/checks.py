"""Stored checks."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select, update

from sitemon.model.alert import Alert
from sitemon.model.change import Change, Kind, Verdict, VisitSummary
from sitemon.model.errors import UsageError
from sitemon.model.file import FileOutcome
from sitemon.model.insight import Recent, Unusual
from sitemon.model.result import Check, Result, Summary
from sitemon.model.visit import VisitState, VisitTotals
from sitemon.store import alerts, tallies
from sitemon.store.changes import StoredChanges
from sitemon.store.database import Database
from sitemon.store.edits import StoredPageChanges
from sitemon.store.later_visits import LaterVisits
from sitemon.store.schema import checks, decode, encode, sites
from sitemon.store.sites import StoredSite

TREND_LENGTH = 120
_FAILED_FILES_KEPT = 500

_row = checks.c
CHECKS = select(*(_row[column.name] for column in fields(Check)))


@dataclass(frozen=True)
class Report:
    summary: Summary | None = None
    failed_files: tuple[FileOutcome, ...] = ()
    visits: VisitTotals = field(default_factory=VisitTotals)
    robots_changes: tuple[str, ...] = ()
    is_competitor: bool = False
    unusual: tuple[Unusual, ...] = ()
    recent: Recent | None = None


def save(connection: Connection, site: StoredSite, result: Result) -> None:
    check = result.trend[-1]
    failed = sorted(result.failed_files, key=lambda file: file.under is not None)[:_FAILED_FILES_KEPT]
    report = Report(
        result.summary if check.counts else None,
        tuple(failed),
        result.visits,
        result.robots_changes,
        result.is_competitor,
        result.unusual,
        result.recent,
    )
    texts = {
        "counts": json.dumps(check.counts) if check.counts else None,
        "report": None if report == Report() else encode(report),
    }
    connection.execute(insert(checks), vars(check) | texts | {"site_id": site.id})


def load(connection: Connection, site: StoredSite, number: int) -> tuple[Check, Report] | None:
    row = connection.execute(_of(site).add_columns(_row.report).where(_row.number == number)).first()
    return (as_check(row), as_report(row.report)) if row else None


def amend(connection: Connection, site: StoredSite, check: Check, report: Report) -> None:
    """Store what visits after a check have found out."""
    values = vars(check) | {"report": encode(report)}
    del values["counts"]
    connection.execute(
        update(checks).where(_row.site_id == site.id, _row.number == check.number).values(values)
    )


def with_health_now(connection: Connection, site: StoredSite, check: Check) -> Check:
    """The site's last check, with the health that rechecks have found since."""
    visiting = connection.execute(select(sites.c.visiting).where(sites.c.id == site.id)).scalar_one()
    known, unhealthy = decode(VisitState, visiting).health or (check.known, check.unsound)
    return replace(check, known=known, unsound=unhealthy)


def count_verdicts(
    connection: Connection, site: StoredSite, amended: Iterable[tuple[int, Change, VisitSummary]]
) -> None:
    """Bring summaries up to date with later visits. Each change is as it was before its visit."""
    by_check: dict[int, list[tuple[Change, VisitSummary]]] = {}
    for number, change, visit in amended:
        by_check.setdefault(number, []).append((change, visit))
    for number, found in by_check.items():
        if not (stored := load(connection, site, number)) or not (summary := stored[1].summary):
            continue
        verdicts = {
            kind: _recounted(summary.verdicts.get(kind, {}), (seen for seen in found if seen[0].kind is kind))
            for kind in Kind
        }
        rewrites = tuple(
            replace(rule, verdicts=_recounted(rule.verdicts, (s for s in found if s[0].rewrite == rule.rule)))
            for rule in summary.rewrites
        )
        summary = replace(summary, verdicts={k: v for k, v in verdicts.items() if v}, rewrites=rewrites)
        amend(connection, site, stored[0], replace(stored[1], summary=summary))


def _recounted(
    before: dict[Verdict, int], found: Iterable[tuple[Change, VisitSummary]]
) -> dict[Verdict, int]:
    counts: Counter[Verdict | None] = Counter({**before})
    for change, visit in found:
        counts[change.verdict] -= 1
        counts[visit.verdict] += 1
    return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}


def as_check(row: Any) -> Check:
    """A row that starts with the columns of CHECKS."""
    counts = {Kind(kind): count for kind, count in json.loads(row[6]).items()} if row[6] else {}
    values = dict(zip((column.name for column in fields(Check)), row, strict=False))
    return replace(Check(**values), counts=counts)


def as_result(site: StoredSite, check: Check, report: Report, its_alerts: tuple[Alert, ...]) -> Result:
    """Without its changes."""
    return Result(
        site.name,
        site.url,
        check.number,
        check.at,
        check.pages,
        check.unknown,
        check.baseline,
        report.summary or Summary(),
        files=report.failed_files,
        alerts=its_alerts,
        visits=report.visits,
        robots_changes=report.robots_changes,
        is_competitor=report.is_competitor,
        unusual=report.unusual,
        recent=report.recent,
    )


def as_report(text: str | None) -> Report:
    return decode(Report, text) if text else Report()


def _of(site: StoredSite) -> Select[*tuple[Any, ...]]:
    return CHECKS.where(_row.site_id == site.id)


def all_checks(db: Database, site: StoredSite) -> list[Check]:
    with db.read() as connection:
        return [*map(as_check, connection.execute(_of(site).order_by(_row.number)))]


def recent_checks(db: Database, site: StoredSite, upto: int, count: int = TREND_LENGTH) -> tuple[Check, ...]:
    """Oldest first."""
    if not upto:
        return ()
    query = _of(site).where(_row.number.between(upto - count + 1, upto)).order_by(_row.number)
    with db.read() as connection:
        return tuple(map(as_check, connection.execute(query)))


def reports_of(db: Database, site: StoredSite, first: int, last: int) -> list[Report]:
    """Of those of these checks that had changes or edits."""
    eventful = _row.counts.is_not(None) | _row.edited
    query = select(_row.report).where(_row.site_id == site.id, _row.number.between(first, last), eventful)
    with db.read() as connection:
        return [*map(as_report, connection.scalars(query))]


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
    """With all that later visits have found out before the next check."""
    trend = recent_checks(db, site, number)
    with db.read() as connection:
        if not trend or not (stored := load(connection, site, number)):
            raise UsageError(f"{site.name} has no check {number}.")
        its_alerts = alerts.of_checks(connection, site, [number]).get(number, ())
    check, report = stored
    return replace(
        as_result(site, check, report, its_alerts),
        summary=report.summary or Summary(folder=tallies.sections_folder(db, site)),
        changes=StoredChanges(db, site, number),
        later_visits=LaterVisits(db, site, number - 1, number),
        page_changes=StoredPageChanges(db, site, number - 1, number),
        since=trend[-2] if len(trend) > 1 else None,
        trend=trend,
    )


def with_edits(
    db: Database,
    site: StoredSite,
    result: Result,
    after: int,
    until_now: bool = False,
    late: datetime | None = None,
) -> Result:
    """A span's result with its visits and its net edits. `late`: also what check `after` has found since."""
    upto = result.check or 0
    query = select(_row.report).where(_row.site_id == site.id, _row.number.between(after + 1, upto))
    visited, shells, inconclusive, lines = 0, 0, Counter[str](), Counter[str]()
    unusual: list[Unusual] = []
    with db.read() as connection:
        for report in map(as_report, connection.scalars(query.order_by(_row.number))):
            unusual += report.unusual
            visited += report.visits.visited
            shells += report.visits.shells
            inconclusive.update(report.visits.inconclusive)
            for line in report.robots_changes:
                lines[line[2:]] += 1 if line.startswith("+") else -1
    edits = StoredPageChanges(db, site, after, upto, with_rechecks=True, until_now=until_now, since=late)
    totals = VisitTotals(
        visited, dict(inconclusive), edited=sum(bool(edit.fields) for edit in edits), shells=shells
    )
    robots = tuple(f"{'+' if net > 0 else '-'} {line}" for line, net in lines.items() if net)
    return replace(result, visits=totals, page_changes=edits, robots_changes=robots, unusual=tuple(unusual))
