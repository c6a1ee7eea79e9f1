"""Stored alerts and their events. They are put into words as they are read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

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


def latest(connection: Connection, site: StoredSite) -> dict[Rule, AlertRecord]:
    """Each rule's last alert. Only that one can be open."""
    numbers = select(func.max(_alert.number)).where(_alert.site_id == site.id).group_by(_alert.rule)
    rows = connection.execute(select(alerts).where(_alert.site_id == site.id, _alert.number.in_(numbers)))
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


def save(connection: Connection, site: StoredSite, event: AlertEvent) -> None:
    record = event.alert
    connection.execute(delete(alerts).where(_alert.site_id == site.id, _alert.number == record.number))
    texts = {"rule": record.rule.value, "subjects": encode(record.tracked), "facts": encode(record.facts)}
    plain = {name: getattr(record, name) for name in _PLAIN}
    connection.execute(insert(alerts).values(site_id=site.id, **plain, **texts))
    of_site = _event.site_id == site.id
    number = connection.scalar(select(func.max(_event.number)).where(of_site)) or 0
    if event.kind is EventKind.OPEN:  # batch after batch of visits would each leave one
        same = (
            _event.check_number == event.check,
            _event.alert == record.number,
            _event.kind == event.kind.value,
            _event.by_recheck == event.by_recheck,
        )
        connection.execute(delete(alert_events).where(of_site, *same))
    values = site.id, number + 1, record.number, event.kind.value, event.at, event.check, encode(event.facts)
    connection.execute(insert(alert_events).values((*values, event.by_recheck)))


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
    return [
        AlertEvent(
            records[row.alert],
            EventKind(row.kind),
            row.at,
            row.check_number,
            decode(Facts, row.facts),
            row.number,
            row.by_recheck,
        )
        for row in rows
    ]


def in_words(site: str, events: Iterable[AlertEvent]) -> tuple[Alert, ...]:
    """Each alert once: in the state of its last event that was news, with the facts of its very last."""
    told: dict[int, AlertEvent] = {}
    for event in events:
        earlier = told.get(event.alert.number)
        is_news = event.kind not in (EventKind.OPEN, EventKind.PAGES_ACKNOWLEDGED)
        told[event.alert.number] = (
            event if earlier is None or is_news else earlier._replace(facts=event.facts)
        )
    return tuple(describe(site, event.alert, event.kind, event.facts) for event in told.values())


def of_checks(
    connection: Connection, site: StoredSite, numbers: Sequence[int]
) -> dict[int, tuple[Alert, ...]]:
    """As each check and its follow-up visits left them. An acknowledgement or a recheck is no part of it."""
    by_check = defaultdict(list)
    for event in _events(connection, site, bulk.among(connection, _event.check_number, numbers)):
        if not (event.kind.is_by_hand or event.by_recheck):
            by_check[event.check].append(event)
    return {check: in_words(site.name, events) for check, events in by_check.items()}


def of_message(db: Database, site: StoredSite, check: int, at: datetime) -> tuple[Alert, ...]:
    """What happened at that moment. An alert that is still open has the facts of now: mail can be late."""
    with db.read() as connection:
        events = _events(connection, site, _event.check_number == check)
    own = [
        event._replace(facts=event.alert.facts) if _is_current(event) else event
        for event in events
        if event.kind is EventKind.OPEN or (event.at == at and not event.kind.is_by_hand)
    ]
    return in_words(site.name, own)


def _is_current(event: AlertEvent) -> bool:
    return event.alert.closed_at is None and event.kind is not EventKind.RESOLVED


def of_period(db: Database, site: StoredSite, after: int, upto: int, start: datetime | None) -> list[Alert]:
    """For a digest: how each alert began if that was in the period, and where it stands now."""
    in_period: ColumnElement[bool] = _event.check_number.between(after + 1, upto)
    if start:
        in_period |= (_event.check_number == after) & (_event.at > start)
    with db.read() as connection:
        events = _events(connection, site, in_period)
    raised = {event.alert.number: event for event in events if event.kind.state is AlertState.RAISED}
    told = []
    for number, record in {event.alert.number: event.alert for event in events}.items():
        if number in raised:
            facts = raised[number].facts if record.closed_at else record.facts
            told.append(describe(site.name, record, raised[number].kind, facts))
        if record.closed_at or number not in raised:
            told.append(as_it_stands(site.name, record))
    return told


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


def timeline(
    db: Database, site: StoredSite, *, alert: int | None = None, after: int = 0
) -> list[tuple[AlertEvent, Alert]]:
    """What happened to one alert, or to all since check `after`, each as it was then. Oldest first."""
    conditions = [
        _event.kind.not_in((EventKind.OPEN.value, EventKind.REMINDER.value)),
        _event.check_number >= after,
    ]
    with db.read() as connection:
        events = _events(connection, site, *conditions, *([] if alert is None else [_event.alert == alert]))
    return [(event, describe(site.name, event.alert, event.kind, event.facts)) for event in events]
