"""Reading and writing single problems."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, or_, select, update

from sitemon.core.spool import batched
from sitemon.model.problem import UNLISTED, UNVISITED, Ending, Fault, Origin, Problem, Tally
from sitemon.model.visit import SMALL_SECTIONS, Among, Sweep
from sitemon.page_checks import CHECKS, REGRESSIONS
from sitemon.page_checks.base import Reads
from sitemon.store import bulk
from sitemon.store.schema import problems, unlisted
from sitemon.store.sites import StoredSite

Condition = ColumnElement[bool]

_row = problems.c
_COLUMNS = list(_row)[1:]
_WITHOUT_ID = [column for column in _COLUMNS if column is not _row.id]
_AT_ONCE = 5_000
_DOWN = [code for code, check in CHECKS.items() if check.means_down]
_OF_CONTENT = [code for code, check in CHECKS.items() if check.reads is Reads.CONTENT]
_JUDGED_WITHOUT_A_PAST = [code for code, check in REGRESSIONS.items() if not check.needs_past]

IS_OPEN = _row.ended_at.is_(None)
IS_ACKNOWLEDGED = _row.acknowledged_at.is_not(None)
IS_REGRESSION = _row.kind.in_(REGRESSIONS)
_ON_A_LISTED_PAGE = ~exists().where(unlisted.c.page_id == _row.page_id).correlate(problems)


def of_site(site: StoredSite) -> Condition:
    return _row.page_id.between(site.page_ids[0], site.page_ids[-1])


def in_alerts(numbers: Collection[int]) -> Condition:
    return or_(func.coalesce(_row.alert, 0).in_(numbers), func.coalesce(_row.protected_alert, 0).in_(numbers))


def exist(connection: Connection, site: StoredSite) -> bool:
    return connection.scalar(select(_row.page_id).where(of_site(site)).limit(1)) is not None


def open_of(connection: Connection, pages: Sequence[int]) -> defaultdict[int, list[Problem]]:
    found = defaultdict(list)
    query = select(*_COLUMNS).where(bulk.among(connection, _row.page_id, pages), IS_OPEN)
    for row in connection.execute(query.order_by(_row.id)) if pages else ():
        found[row.page_id].append(_as_problem(row))
    return found


def _as_problem(row: Any) -> Problem:
    return Problem(*row)._replace(origin=Origin(row.origin), ending=row.ending and Ending(row.ending))


def replace(
    connection: Connection, site: StoredSite, before: Iterable[Problem], after: Sequence[Problem]
) -> set[Problem]:
    """Store `after` in place of `before`. Returns those of either side that the other lacks."""
    stored = set(before)
    outdated = stored.difference(after)
    if outdated:
        ids = [problem.id for problem in outdated]
        connection.execute(delete(problems).where(bulk.among(connection, _row.id, ids)))
    changed = [problem for problem in after if problem not in stored]
    _insert(connection, site, _COLUMNS, (problem for problem in changed if problem.id))
    _insert(connection, site, _WITHOUT_ID, (problem for problem in changed if not problem.id))
    return outdated.union(changed)


def _insert(connection: Connection, site: StoredSite, columns: Sequence[Any], new: Iterable[Problem]) -> None:
    rows = (
        (p.page, p.kind, p.origin.value, *p[3:-3], p.ending and p.ending.value, *filter(None, [p.id]), p.had)
        for p in new
    )
    names = [column.name for column in columns]
    bulk.insert(connection, problems, names, bulk.converted(connection, columns, rows), site_id=site.id)


def end(connection: Connection, pages: Iterable[int], ending: Ending, now: datetime) -> int:
    """Ends all open problems of these pages, and returns how many they had."""
    ended = update(problems).where(IS_OPEN).values(ended_at=now, ending=ending.value)
    return sum(
        connection.execute(ended.where(bulk.among(connection, _row.page_id, batch))).rowcount
        for batch in batched(pages, _AT_ONCE)
    )


def end_where(
    connection: Connection, site: StoredSite, which: Condition, ending: Ending, now: datetime
) -> int:
    """Returns how many were open."""
    ended = update(problems).where(of_site(site), IS_OPEN, which).values(ended_at=now, ending=ending.value)
    return connection.execute(ended).rowcount


def pages_with(connection: Connection, site: StoredSite, kind: str) -> set[int]:
    """Those that have an open problem of this kind."""
    return {*connection.scalars(select(_row.page_id).where(of_site(site), IS_OPEN, _row.kind == kind))}


def of_kind_on(connection: Connection, kind: str, pages: Sequence[int]) -> Condition:
    return (_row.kind == kind) & bulk.among(connection, _row.page_id, pages)


def with_fault(fault: Fault) -> Condition:
    return (_row.section == fault.section) & (_row.kind == fault.kind) & (_row.subject == fault.subject)


def are_about(connection: Connection, subjects: Sequence[str]) -> Condition:
    return bulk.among(connection, _row.subject, subjects)


def are_long_lost(before: datetime, open_alerts: Collection[int]) -> Condition:
    """The regressions that began before then and are in no open alert. What their pages had is forgotten."""
    has_lost_something = IS_REGRESSION & _row.kind.not_in(_JUDGED_WITHOUT_A_PAST)
    return has_lost_something & (_row.since < before) & ~in_alerts(open_alerts)


def forget_ended(connection: Connection, site: StoredSite, before: datetime, keep: Collection[int]) -> None:
    """`keep` are the open alerts, which count their fixed pages too."""
    connection.execute(delete(problems).where(of_site(site), _row.ended_at < before, ~in_alerts(keep)))


def tallies(connection: Connection, site: StoredSite, kinds: Collection[str]) -> list[Tally]:
    accepted = IS_ACKNOWLEDGED.label("accepted")
    alike = _row.section, _row.kind, _row.subject, _row.origin, _row.check_number, accepted
    query = select(*alike, func.max(_row.since), func.count()).where(
        of_site(site), IS_OPEN, _ON_A_LISTED_PAGE, _row.kind.in_(kinds)
    )
    rows = map(Tally._make, connection.execute(query.group_by(*alike)))
    return [tally._replace(origin=Origin(tally.origin)) for tally in rows]


def set_origin(connection: Connection, site: StoredSite, chosen: Iterable[Tally], origin: Origin) -> None:
    sections = defaultdict(list)
    for tally in chosen:
        sections[tally.kind, tally.subject, tally.origin, tally.check].append(tally.section)
    for (kind, subject, before, check), names in sections.items():
        alike = (
            _row.kind == kind,
            _row.subject == subject,
            _row.origin == before.value,
            _row.check_number == check,
        )
        these = of_site(site), IS_OPEN, _ON_A_LISTED_PAGE, bulk.among(connection, _row.section, names), *alike
        connection.execute(update(problems).where(*these).values(origin=origin.value))


def count_old(connection: Connection, site: StoredSite, section: str, kind: str) -> int:
    """How many pages of a section always had this problem, also if they have been cleaned up since."""
    still_has_it = IS_OPEN & _ON_A_LISTED_PAGE & ((_row.origin == Origin.OLD.value) | IS_ACKNOWLEDGED)
    had_it = (_row.ending == Ending.CLEANED_UP.value) & (_row.origin == Origin.OLD.value)
    query = select(func.count(_row.page_id.distinct())).where(
        of_site(site), _row.section == section, _row.kind == kind, still_has_it | had_it
    )
    return connection.execute(query).scalar_one()


def pass_on_alerts(
    connection: Connection, site: StoredSite, numbers: Collection[int], since: datetime
) -> None:
    """A page's next problem is in the open alerts that hold one that is open, or has ended `since`.

    Regressions and other kinds do not share their alerts.
    Their readers know of it too if it is the same fault, or if the page was down and is not now gone.
    """
    earlier = problems.alias("earlier").c
    is_recent = earlier.ended_at.is_(None) | (earlier.ended_at >= since)
    same_page = (earlier.page_id == _row.page_id) & (earlier.id != _row.id) & is_recent
    is_known = or_(
        (earlier.kind == _row.kind) & (earlier.subject == _row.subject),
        (earlier.kind == UNVISITED) & ~IS_REGRESSION,
        (earlier.kind == UNLISTED) & (_row.kind == UNVISITED),
        earlier.kind.in_(_DOWN) & _row.kind.not_in(["gone", *_OF_CONTENT, *REGRESSIONS]),
    )

    def of_earlier(column: Any, *conditions: Condition) -> Any:
        return select(func.max(column)).where(same_page, column.in_(numbers), *conditions).scalar_subquery()

    alert = of_earlier(earlier.alert, earlier.kind.in_(REGRESSIONS) == IS_REGRESSION)
    protected = of_earlier(earlier.protected_alert, is_known)
    notified = of_earlier(earlier.alert, earlier.notified, is_known).is_not(None)
    these = update(problems).where(of_site(site), IS_OPEN, ~_row.hidden, _row.origin != Origin.OLD.value)
    connection.execute(
        these.where(_row.alert.is_(None), ~_row.notified, alert.is_not(None)).values(
            alert=alert, notified=notified
        )
    )
    connection.execute(
        these.where(_row.protected_alert.is_(None), protected.is_not(None)).values(protected_alert=protected)
    )


def share_fate(
    connection: Connection, site: StoredSite, accident: Condition, open_alerts: Collection[int]
) -> None:
    """An accident's later finds get the acknowledgement, or the open alert, that its first ones have."""
    is_settled = _row.notified & (_row.alert.in_(open_alerts) != IS_ACKNOWLEDGED)
    is_forgotten = IS_ACKNOWLEDGED & _row.ending.in_([Ending.LAPSED.value])
    settled = of_site(site), IS_OPEN | is_forgotten, accident, is_settled
    if first := connection.execute(select(_row.alert, _row.acknowledged_at).where(*settled).limit(1)).first():
        subjects = ["", *connection.scalars(select(_row.subject).where(*settled).distinct())]
        later = update(problems).where(of_site(site), IS_OPEN, accident, ~_row.notified, ~IS_ACKNOWLEDGED)
        later = later.where(bulk.among(connection, _row.subject, subjects))
        if not first.acknowledged_at:
            later = later.where(_row.origin != Origin.OLD.value)
        connection.execute(later.values(**first._asdict(), notified=True))


def of_accident(sweep: Sweep) -> Condition:
    """The problems like those that a sweep looks for, on the URLs that it looks at."""
    began_later = unlisted.c.worked | (unlisted.c.check_number < _row.check_number)
    broke_unlisted = exists().where(unlisted.c.page_id == _row.page_id, began_later).correlate(problems)
    came = _row.origin == Origin.CAME.value
    among = {
        Among.LISTED: _ON_A_LISTED_PAGE & ~came,
        Among.NEW_PAGES: _ON_A_LISTED_PAGE & came,
        Among.UNLISTED: broke_unlisted,
    }[sweep.among]
    alike = (_row.kind == sweep.kind) & (_row.check_number >= sweep.began.first_seen_by) & among
    return alike if sweep.section == SMALL_SECTIONS else alike & (_row.section == sweep.section)
