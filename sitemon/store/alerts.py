"""Stored alerts and their events. They are put into words as they are read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select

from sitemon.model.alert import Alert, AlertEvent, AlertRecord, AlertState, EventKind, Facts, Rule, Tracked
from sitemon.report.alerts import describe
from sitemon.store import bulk
from sitemon.store.database import Database
from sitemon.store.schema import alert_events, alerts, decode, encode, sites
from sitemon.store.sites import StoredSite

_alert, _event = alerts.c, alert_events.c
_PLAIN = [field.name for field in fields(AlertRecord) if field.name not in ("rule", "tracked", "facts")]


def _record(row: Any) -> AlertRecord:
    plain = {name: getattr(row, name) for name in _PLAIN}
    return AlertRecord(
        rule=Rule(row.rule), tracked=decode(Tracked, row.subjects), facts=decode(Facts, row.facts), **plain
    )


_OF_SITE = _alert.site_id == bindparam("site")
_LAST_NUMBERS = select(func.max(_alert.number)).where(_OF_SITE).group_by(_alert.rule)
_LATEST = select(alerts).where(_OF_SITE, _alert.number.in_(_LAST_NUMBERS))


def latest(connection: Connection, site: StoredSite) -> dict[Rule, AlertRecord]:
    """Each rule's last alert. Only that one can be open."""
    rows = connection.execute(_LATEST, {"site": site.id}) if site.last_check else ()
    return {record.rule: record for record in map(_record, rows)}


def latest_of(db: Database, site: StoredSite) -> dict[Rule, AlertRecord]:
    with db.read() as connection:
        return latest(connection, site)


def find(db: Database, site: StoredSite, number: int) -> AlertRecord | None:
    with db.read() as connection:
        row = connection.execute(
            select(alerts).where(_alert.site_id == site.id, _alert.number == number)
        ).first()
    return _record(row) if row else None


def last_event_at(connection: Connection, site: StoredSite) -> datetime | None:
    query = select(_event.at).where(_event.site_id == site.id).order_by(_event.number.desc()).limit(1)
    at: datetime | None = connection.scalar(query)
    return at


def incidents_began(
    connection: Connection, site: StoredSite, shown: Iterable[Alert]
) -> dict[int, tuple[int, datetime]]:
    """The check and time of the first alert of each of their incidents."""
    if not (numbers := {alert.incident for alert in shown if alert.incident}):
        return {}
    query = select(_alert.incident, _alert.opened_in, _alert.opened_at).order_by(_alert.number.desc())
    rows = connection.execute(query.where(_alert.site_id == site.id, _alert.incident.in_(numbers)))
    return {incident: (check, at) for incident, check, at in rows}


def save(connection: Connection, site: StoredSite, event: AlertEvent) -> None:
    record = event.alert
    connection.execute(delete(alerts).where(_alert.site_id == site.id, _alert.number == record.number))
    texts = {"rule": record.rule.value, "subjects": encode(record.tracked), "facts": encode(record.facts)}
    plain = {name: getattr(record, name) for name in _PLAIN}
    connection.execute(insert(alerts).values(site_id=site.id, **plain, **texts))
    of_site = _event.site_id == site.id
    number = connection.scalar(select(func.max(_event.number)).where(of_site)) or 0
    last = select(alert_events).where(of_site, _event.alert == record.number).order_by(_event.number.desc())
    if (before := connection.execute(last.limit(1)).first()) and _replaces(event, before):
        connection.execute(delete(alert_events).where(of_site, _event.number == before.number))
    values = site.id, number + 1, record.number, event.kind.value, event.at, event.check, encode(event.facts)
    connection.execute(insert(alert_events).values((*values, event.by_recheck)))


def _replaces(event: AlertEvent, before: Any) -> bool:
    """Batch after batch of visits would each leave an event. What an earlier recheck ended with is kept."""
    is_same_occasion = (before.check_number, before.by_recheck) == (event.check, event.by_recheck)
    if not (is_same_occasion and event.kind is EventKind(before.kind) is EventKind.OPEN):
        return False
    facts = decode(Facts, before.facts)
    is_unfinished = facts.problems.due > 0 or facts.problems.more_expected
    return not event.by_recheck or is_unfinished


def _events(connection: Connection, site: StoredSite, *conditions: ColumnElement[bool]) -> list[AlertEvent]:
    """Oldest first."""
    query = select(alert_events).where(_event.site_id == site.id, *conditions).order_by(_event.number)
    if not (rows := connection.execute(query).all()):
        return []
    these = bulk.among(connection, _alert.number, [*{row.alert for row in rows}])
    records = {
        row.number: _record(row)
        for row in connection.execute(select(alerts).where(_alert.site_id == site.id, these))
    }
    facts = {text: decode(Facts, text) for text in {row.facts for row in rows}}
    return [
        AlertEvent(
            records[row.alert],
            EventKind(row.kind),
            row.at,
            row.check_number,
            facts[row.facts],
            row.number,
            row.by_recheck,
        )
        for row in rows
    ]


def in_words(site: str, events: Iterable[AlertEvent]) -> tuple[Alert, ...]:
    """Each alert once: in the state of its last event that was news, with the facts of its very last."""
    latest: dict[int, AlertEvent] = {}
    for event in events:
        earlier = latest.get(event.alert.number)
        if earlier is None or event.kind not in (EventKind.OPEN, EventKind.PAGES_ACKNOWLEDGED):
            latest[event.alert.number] = event
        elif earlier.kind.state.is_open:
            latest[event.alert.number] = earlier._replace(facts=event.facts)
    return tuple(describe(site, event.alert, event.kind, event.facts) for event in latest.values())


def of_checks(
    connection: Connection, site: StoredSite, numbers: Sequence[int]
) -> dict[int, tuple[Alert, ...]]:
    """As each check and its follow-up visits left them. An acknowledgement or a recheck is no part of it."""
    by_check = defaultdict(list)
    for event in _events(connection, site, bulk.among(connection, _event.check_number, numbers)):
        if not (event.kind.is_by_hand or event.by_recheck):
            by_check[event.check].append(event)
    return {check: in_words(site.name, events) for check, events in by_check.items()}


def since_check(db: Database, site: StoredSite, number: int) -> tuple[Alert, ...]:
    """As a check and the rechecks after it left them."""
    with db.read() as connection:
        events = _events(connection, site, _event.check_number == number)
    return in_words(site.name, (event for event in events if not event.kind.is_by_hand))


def has_news_since(db: Database, site_id: int, at: datetime) -> bool:
    is_news = _event.kind.not_in((EventKind.OPEN.value, EventKind.PAGES_ACKNOWLEDGED.value))
    query = select(_event.number).where(_event.site_id == site_id, _event.at > at, is_news)
    with db.read() as connection:
        return connection.scalar(query.limit(1)) is not None


def of_message(db: Database, site: StoredSite, check: int, at: datetime) -> tuple[Alert, ...]:
    """What happened at that moment, and what was open beside it.

    An alert that is still open has the facts of now, and says so if a later check has changed them.
    """
    with db.read() as connection:
        events = _events(connection, site, _event.check_number == check)
    described = []
    for own in by_alert(events):
        record = own[0].alert
        news = [event for event in own if event.at == at and not event.kind.is_by_hand]
        was_open = record.opened_at <= at and (record.closed_at is None or at < record.closed_at)
        if not (news or was_open):
            continue
        kind, facts = (news[-1].kind, news[-1].facts) if news else (EventKind.OPEN, own[0].facts)
        is_current = record.closed_at is None and kind is not EventKind.RESOLVED
        is_late = is_current and site.last_check > check and record.facts.size != facts.size
        delay = (check, site.last_check) if is_late else None
        described.append(describe(site.name, record, kind, record.facts if is_current else facts, delay))
    return tuple(described)


def by_alert(events: Iterable[AlertEvent]) -> list[list[AlertEvent]]:
    found = defaultdict(list)
    for event in events:
        found[event.alert.number].append(event)
    return [*found.values()]


def of_period(db: Database, site: StoredSite, after: int, upto: int, start: datetime | None) -> list[Alert]:
    """For a digest: how each alert began if that was in the period, and where it stands now."""
    in_period: ColumnElement[bool] = _event.check_number.between(after + 1, upto)
    if start:
        in_period |= (_event.check_number == after) & (_event.at > start)
    with db.read() as connection:
        events = _events(connection, site, in_period)
    described = []
    for own in by_alert(events):
        record = own[0].alert
        raised = [event.kind for event in own if event.kind.state is AlertState.RAISED]
        if raised:
            facts = most_pages(own) if record.closed_at else record.facts
            described.append(describe(site.name, record, raised[-1], facts))
        if record.closed_at or not raised:
            described.append(as_it_stands(site.name, record))
    return described


def most_pages(events: Sequence[AlertEvent]) -> Facts:
    """What one alert is remembered by. Of equal counts the last is the most exact, until a fix begins."""
    while_open = [event.facts for event in events if event.kind.state.is_open and not event.facts.is_clear]
    return max(reversed(while_open or [events[0].facts]), key=lambda f: (f.size, not f.problems.due))


def at_its_worst(db: Database, site: StoredSite, record: AlertRecord) -> Alert:
    """As it would have been raised with the most pages that it had."""
    events = history(db, site, record.number)
    return describe(site.name, record, EventKind.RAISED, most_pages(events) if events else record.facts)


def as_it_stands(site: str, record: AlertRecord) -> Alert:
    closing = EventKind.ACKNOWLEDGED if record.acknowledged else EventKind.RESOLVED
    return describe(site, record, closing if record.closed_at else EventKind.OPEN, record.facts)


def open_by_site(connection: Connection, wanted: ColumnElement[bool]) -> defaultdict[int, list[Alert]]:
    query = select(alerts, sites.c.name).join_from(alerts, sites, sites.c.id == _alert.site_id)
    found = defaultdict(list)
    rows = connection.execute(query.where(wanted, _alert.closed_at.is_(None)))
    for row in sorted(rows, key=lambda row: list(Rule).index(row.rule)):
        found[row.site_id].append(as_it_stands(row.name, _record(row)))
    return found


def history(db: Database, site: StoredSite, alert: int | None = None) -> list[AlertEvent]:
    """Every event of one alert, or of all. Oldest first."""
    with db.read() as connection:
        return _events(connection, site, *([] if alert is None else [_event.alert == alert]))


def timeline(
    db: Database, site: StoredSite, *, alert: int | None = None, after: int = 0
) -> list[tuple[AlertEvent, Alert]]:
    """What happened to one alert, or to all since check `after`, each as it was then. Oldest first.

    An OPEN event is a further loss or a partial fix: its count differs from that of the event before.
    """
    steps, sizes = [], dict[int, tuple[int, ...]]()
    for event in history(db, site, alert):
        size, size_before = event.facts.size, sizes.get(event.alert.number)
        sizes[event.alert.number] = size
        if event.kind not in (EventKind.OPEN, EventKind.REMINDER):
            steps.append(event)
        elif size_before not in (None, size):
            steps.append(event._replace(kind=EventKind.OPEN))
    return [(e, describe(site.name, e.alert, e.kind, e.facts)) for e in steps if e.check >= after]
