"""Stored problems."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    case,
    cast,
    delete,
    exists,
    func,
    or_,
    select,
    true,
    update,
)

from sitemon.model.address import as_key
from sitemon.model.alert import AlertRecord, Example, Rule
from sitemon.model.change import Verdict, VisitSummary
from sitemon.model.problem import BY_IMPORTANCE, MINOR, Ending, Presence, Problem, ProblemGroup, ProblemKind
from sitemon.model.visit import SMALL_SECTIONS, Sweep
from sitemon.spool import batched
from sitemon.store import bulk, sites
from sitemon.store.database import Database
from sitemon.store.pages import PAGE_URL
from sitemon.store.schema import clicks, pages, problems
from sitemon.store.sites import StoredSite

Condition = ColumnElement[bool]

_row = problems.c
_COLUMNS = list(_row)[:-1]  # without site_id
_WITH_CLICKS = problems.outerjoin(clicks, clicks.c.page_id == _row.page_id)
_MOST_CLICKS_FIRST = func.coalesce(clicks.c.clicks, 0).desc()
PROBLEMS = select(*_COLUMNS, PAGE_URL, clicks.c.clicks).select_from(
    _WITH_CLICKS.join(pages, pages.c.id == _row.page_id)
)
IS_OPEN = _row.closed_at.is_(None)
HAS_LEFT = _row.presence != Presence.LISTED.value
IS_SERIOUS = IS_OPEN & _row.is_new & _row.kind.not_in(map(str, MINOR))
IS_UNACKNOWLEDGED = _row.acknowledged_at.is_(None)
IS_HELD = IS_OPEN & (_row.presence == Presence.HELD.value)
HAS_CLICKS = exists().where(clicks.c.page_id == _row.page_id).correlate(problems)
_SHUFFLED = _row.page_id % 65_521 * 40_503 % 65_521
_IDS_AT_ONCE = 5_000
_SMALLEST_NAMED_SECTION = 3  # a site with a folder for each page would have as many groups as problems
_EXAMPLES = 5


def of_site(site: StoredSite) -> Condition:
    return _row.page_id.between(site.page_ids[0], site.page_ids[-1])


def of_alert(alert: AlertRecord) -> Condition:
    """The problems that an alert concerns now."""
    if alert.rule is Rule.MISSING:
        return IS_HELD & ~_row.told & (_row.kind.is_(None) | _row.kind.in_(map(str, MINOR)))
    if alert.rule is Rule.PROTECTED:
        return IS_SERIOUS & _row.protected & (_row.protected_alert == alert.number)
    return IS_SERIOUS & (_row.alert == alert.number)


def as_problem(row: Any) -> Problem:
    found = Problem(*row)
    kind, ending = found.kind and ProblemKind(found.kind), found.ending and Ending(found.ending)
    return found._replace(presence=Presence(found.presence), kind=kind, ending=ending)


def of_pages(connection: Connection, ids: Sequence[int]) -> dict[int, Problem]:
    rows = connection.execute(PROBLEMS.where(bulk.among(connection, _row.page_id, ids))) if ids else ()
    return {row[0]: as_problem(row) for row in rows}


def where(connection: Connection, site: StoredSite, *conditions: Condition) -> Iterator[Problem]:
    """In pieces, so that the caller may write between them."""
    last = -1
    query = PROBLEMS.where(of_site(site), *conditions).order_by(_row.page_id).limit(_IDS_AT_ONCE)
    while rows := connection.execute(query.where(_row.page_id > last)).all():
        yield from map(as_problem, rows)
        last = rows[-1][0]


def exist(connection: Connection, site: StoredSite) -> bool:
    return connection.scalar(select(_row.page_id).where(of_site(site)).limit(1)) is not None


def save(connection: Connection, site: StoredSite, changed: Sequence[Problem]) -> None:
    if not changed:
        return
    connection.execute(
        delete(problems).where(bulk.among(connection, _row.page_id, [row.page for row in changed]))
    )
    rows = (
        (p.page, p.presence.value, p.kind and p.kind.value, *p[3:-3], p.ending and p.ending.value)
        for p in changed
    )
    names = [column.name for column in _COLUMNS]
    bulk.insert(connection, problems, names, bulk.converted(connection, _COLUMNS, rows), site_id=site.id)


def close(connection: Connection, ids: Iterable[int], ending: Ending, now: datetime) -> None:
    for batch in batched(ids, _IDS_AT_ONCE):
        these = bulk.among(connection, _row.page_id, batch)
        connection.execute(
            update(problems).where(these, IS_OPEN).values(closed_at=now, ending=ending.value, due=False)
        )


def groups(connection: Connection, site: StoredSite) -> list[ProblemGroup]:
    is_named = ~HAS_LEFT | (_row.section_size >= _SMALLEST_NAMED_SECTION)
    alike = (
        _row.presence,
        _row.kind,
        case((is_named, _row.section), else_="").label("named"),
        _row.check_number,
        _row.is_new,
        _row.came_with_page,
        _row.protected,
        _row.file,
        _row.rewrite,
        _row.detail,
        _row.visited_at.is_not(None).label("visited"),
        _row.due,
        _row.alert,
        _row.told,
        _row.protected_alert,
        _row.acknowledged_at.is_not(None).label("acknowledged"),
        _row.ending,
    )
    totals = func.count(), func.max(_row.since), func.max(_row.section_size), func.max(_row.site_size)
    at_risk = cast(func.coalesce(func.sum(clicks.c.clicks), 0), BigInteger)
    rows = connection.execute(
        select(*alike, *totals, at_risk).select_from(_WITH_CLICKS).where(of_site(site)).group_by(*alike)
    )
    found = [*map(ProblemGroup._make, rows)]
    listed = [*{group.section for group in found if group.presence == Presence.LISTED}]
    sizes, total = sites.sizes_of(connection, site, listed), sites.size_of(connection, site)
    for place, group in enumerate(found):
        kind, ending = group.kind and ProblemKind(group.kind), group.ending and Ending(group.ending)
        group = group._replace(presence=Presence(group.presence), kind=kind, ending=ending)
        is_listed = group.presence is Presence.LISTED
        found[place] = (
            group._replace(section_size=sizes.get(group.section, 0), site_size=total) if is_listed else group
        )
    return found


def claim(
    connection: Connection,
    site: StoredSite,
    alert: AlertRecord,
    checks: Sequence[int],
    estimated: Sequence[int],
    told: bool,
) -> None:
    """Make problems part of an alert: the serious ones of `checks`, and the unvisited ones of `estimated`."""
    these = update(problems).where(of_site(site), IS_UNACKNOWLEDGED)
    if alert.rule is Rule.PROTECTED:
        connection.execute(these.where(IS_SERIOUS, _row.protected).values(protected_alert=alert.number))
    elif checks:
        serious = IS_SERIOUS & _row.check_number.in_(checks)
        unvisited = (
            IS_OPEN & _row.is_new & _row.due & _row.visited_at.is_(None) & _row.check_number.in_(estimated)
        )
        own = HAS_LEFT if alert.rule is Rule.REMOVALS else ~HAS_LEFT
        connection.execute(
            these.where(own, ~_row.told, serious | unvisited).values(alert=alert.number, told=told)
        )


def mark_told(connection: Connection, site: StoredSite, alert: AlertRecord) -> None:
    """What remains of an alert that has closed raises no other."""
    these = of_site(site), _row.alert == alert.number, ~_row.told
    connection.execute(update(problems).where(*these).values(told=True))


def examples(connection: Connection, site: StoredSite, alert: AlertRecord) -> tuple[Example, ...]:
    """By their clicks, then protected pages, then those with the commonest problem and section."""
    counts = alert.facts.problems.counts
    is_typical = _row.kind == counts[0].kind.value if counts and counts[0].kind else true()
    main = [share.name for share in alert.facts.problems.sections[:1]]
    order = (
        _MOST_CLICKS_FIRST,
        _row.protected.desc(),
        _row.visited_at.is_(None),
        case((is_typical, 0), else_=1),
        case((_row.section.in_(main), 0), else_=1),
        _row.page_id,
    )
    # Once all are mended, it is they that the alert's last message names.
    these = of_alert(alert) if alert.facts.pages else _row.protected_alert == alert.number
    query = PROBLEMS.where(of_site(site), these, IS_UNACKNOWLEDGED).order_by(*order).limit(_EXAMPLES)
    return tuple(
        Example(p.url, p.presence, p.kind if p.visited_at else None, p.detail, p.target, p.moved_to)
        for p in map(as_problem, connection.execute(query))
    )


def told_of(
    connection: Connection, site: StoredSite, sweep: Sweep, open_alerts: Collection[int]
) -> Problem | None:
    """A problem that this sweep found, and that an open alert has told of or the user has accepted."""
    query = PROBLEMS.where(
        of_site(site),
        IS_OPEN,
        _row.told,
        true() if sweep.section == SMALL_SECTIONS else _row.section == sweep.section,
        _row.kind == sweep.kind.value,
        _row.check_number >= sweep.check,
        _row.alert.in_(open_alerts) == IS_UNACKNOWLEDGED,
    )
    row = connection.execute(query.limit(1)).first()
    return as_problem(row) if row else None


def held_and_gone(db: Database, site: StoredSite) -> dict[str, VisitSummary]:
    """By key. A visit after the last check has settled that these are removed."""
    with db.read() as connection:
        gone = where(connection, site, IS_HELD, _row.kind == ProblemKind.GONE.value)
        return {
            as_key(p.url): VisitSummary(Verdict.GONE, p.target, None, p.kind, p.status, p.hops) for p in gone
        }


def in_alerts(alerts: Collection[int]) -> Condition:
    return or_(_row.alert.in_(alerts), _row.protected_alert.in_(alerts))


def mark_due(connection: Connection, site: StoredSite, alerts: Collection[int], check: int) -> None:
    """The problems of these alerts that this check has not visited."""
    these = of_site(site), IS_SERIOUS, IS_UNACKNOWLEDGED, in_alerts(alerts), _row.tried_in < check
    connection.execute(update(problems).where(*these).values(due=True))


def mark_all_due(connection: Connection, site: StoredSite) -> None:
    connection.execute(update(problems).where(of_site(site), IS_OPEN).values(due=True, tried_in=0))


def is_due(check: int) -> Condition:
    return _row.due & (_row.tried_in < check)


def to_visit(db: Database, site: StoredSite, count: int, *conditions: Condition) -> list[Problem]:
    """Protected pages first, then the longest unvisited, in no order that follows their paths."""
    order = _row.protected.desc(), _row.tried_in, _MOST_CLICKS_FIRST, _SHUFFLED
    with db.read() as connection:
        query = PROBLEMS.where(of_site(site), IS_OPEN, *conditions).order_by(*order).limit(count)
        return [*map(as_problem, connection.execute(query))]


def listing(db: Database, site: StoredSite, *conditions: Condition) -> Iterator[Problem]:
    """The open problems, most important first. No transaction stays open while a slow reader takes them."""
    rank = case({kind.value: place for place, kind in enumerate(BY_IMPORTANCE)}, value=_row.kind)
    query = (
        select(_row.page_id)
        .select_from(_WITH_CLICKS)
        .where(of_site(site), IS_OPEN, _row.kind.is_not(None), *conditions)
    )
    with db.read() as connection:
        ids = connection.scalars(
            query.order_by(_MOST_CLICKS_FIRST, _row.protected.desc(), rank, _row.page_id)
        ).all()
    for batch in batched(ids, 1_000):
        with db.read() as connection:
            found = of_pages(connection, batch)
        yield from (found[page] for page in batch if page in found)


def count(connection: Connection, site: StoredSite, *conditions: Condition) -> int:
    return connection.execute(select(func.count()).where(of_site(site), IS_OPEN, *conditions)).scalar_one()


def acknowledge(connection: Connection, site: StoredSite, which: Condition, now: datetime) -> int:
    """Returns how many problems that was. Pages whose visit is still to come are covered too."""
    number = count(connection, site, which, IS_UNACKNOWLEDGED, _row.kind.is_not(None))
    connection.execute(
        update(problems).where(of_site(site), IS_OPEN, IS_UNACKNOWLEDGED, which).values(acknowledged_at=now)
    )
    return number


def tidy(
    connection: Connection,
    site: StoredSite,
    open_alerts: Collection[int],
    now: datetime,
    lapsed: datetime,
    forgotten: datetime,
) -> None:
    free = of_site(site) & ~func.coalesce(in_alerts(open_alerts), False)
    connection.execute(delete(problems).where(free, _row.closed_at < forgotten))
    old = update(problems).where(free, IS_OPEN, HAS_LEFT, ~IS_HELD, ~HAS_CLICKS, _row.since < lapsed)
    connection.execute(old.values(closed_at=now, ending=Ending.LAPSED.value, due=False))
