"""Messages that wait for delivery, and where each channel's last digest ended."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, delete, func, insert, select, update

from sitemon.model.file import FileKind, FileOutcome, FileState
from sitemon.model.memory import SiteMemory
from sitemon.model.message import DigestPeriod, Message, Outage, Queued, Span
from sitemon.model.result import Waiting
from sitemon.store.database import Database
from sitemon.store.schema import checks, decode, digests, encode, outbox, sites

_WITH_SITE = outbox.outerjoin(sites, sites.c.id == outbox.c.site_id)


class Cursor(NamedTuple):
    """Where a channel's last digest ended."""

    at: datetime  # before the first digest: when the channel was first seen
    covered: dict[int, int] | None  # site id → last check; None before the first digest


class Extent(NamedTuple):
    """The stored checks of a site that a digest can compare."""

    site_id: int
    first: int
    last: int
    imported: int  # the checks up to this one are old sitemaps, and no news


@dataclass
class Edits:
    """Changes to a channel's messages, for one transaction. A held one is not sent until it is released."""

    added: list[tuple[Message, datetime | None]] = field(default_factory=list)
    changed: dict[int, dict[str, object]] = field(default_factory=dict)
    dropped: list[int] = field(default_factory=list)

    def add(self, message: Message, held_until: datetime | None = None) -> None:
        self.added.append((message, held_until))

    def hold(self, queued: Queued, until: datetime) -> None:
        values = {"payload": _payload(queued.message), "created_at": queued.message.created_at}
        self.changed[queued.number] = values | {"held": True, "next_try": until, "attempts": 0, "error": None}

    def release(self, queued: Queued, now: datetime) -> None:
        self.hold(queued, now)
        self.changed[queued.number]["held"] = False

    def postpone(self, queued: Queued, until: datetime) -> None:
        self.changed[queued.number] = {"next_try": until}

    def drop(self, queued: Queued) -> None:
        self.dropped.append(queued.number)


def edit(db: Database, edits: Edits) -> None:
    if edits == Edits():
        return
    with db.write() as connection:
        for message, until in edits.added:
            held = {"held": True, "next_try": until} if until else {}
            connection.execute(insert(outbox).values(_row(None, message) | held))
        for number, values in edits.changed.items():
            connection.execute(update(outbox).where(outbox.c.id == number).values(values))
        for number in edits.dropped:
            connection.execute(delete(outbox).where(outbox.c.id == number))


def enqueue(connection: Connection, site_id: int | None, messages: Iterable[Message]) -> None:
    """Store messages in the caller's transaction."""
    if rows := [_row(site_id, message) for message in messages]:
        connection.execute(insert(outbox), rows)


def _row(site_id: int | None, message: Message) -> dict[str, object]:
    return {
        "channel": message.channel,
        "site_id": site_id,
        "check_number": message.check,
        "message_id": message.id,
        "payload": _payload(message),
        "created_at": message.created_at,
        "attempts": 0,
        "next_try": message.created_at,
    }


def next_reviews(db: Database) -> dict[str, datetime]:
    """By channel, when `notify.outages` is to review its held messages."""
    query = (
        select(outbox.c.channel, func.min(outbox.c.next_try)).where(outbox.c.held).group_by(outbox.c.channel)
    )
    with db.read() as connection:
        return dict(connection.execute(query).all())


def waiting(db: Database) -> list[Waiting]:
    """Oldest first, without the held ones."""
    row = outbox.c
    columns = row.channel, sites.c.name, row.created_at, row.attempts, row.next_try, row.error
    with db.read() as connection:
        found = connection.execute(select(*columns).select_from(_WITH_SITE).where(~row.held).order_by(row.id))
        return [Waiting(*values) for values in found]


def queued(db: Database, channel: str, *, held: bool = False) -> list[Queued]:
    """A channel's messages, oldest first."""
    query = (
        select(outbox, sites.c.name)
        .select_from(_WITH_SITE)
        .where(outbox.c.channel == channel, outbox.c.held == held)
        .order_by(outbox.c.id)
    )
    with db.read() as connection:
        rows = connection.execute(query).all()
    return [Queued(row.id, row.name, _message(row), row.attempts, row.next_try) for row in rows]


def mark_delivered(db: Database, number: int) -> None:
    with db.write() as connection:
        connection.execute(delete(outbox).where(outbox.c.id == number))


def mark_failed(db: Database, failed: Queued, error: str, behind: Collection[int] = ()) -> None:
    """Record a try. The messages `behind` it wait for the same reason, and as long."""
    reason = {"error": error, "next_try": failed.next_try}
    with db.write() as connection:
        connection.execute(
            update(outbox)
            .where(outbox.c.id == failed.number)
            .values(payload=_payload(failed.message), attempts=failed.attempts, **reason)
        )
        for number in behind:
            connection.execute(update(outbox).where(outbox.c.id == number).values(**reason))


def discard(db: Database, channel: str) -> int:
    """Give up on a channel's messages that have failed. Returns how many there were."""
    with db.write() as connection:
        failed = delete(outbox).where(outbox.c.channel == channel, outbox.c.error.is_not(None))
        return connection.execute(failed).rowcount


def forget_channel(db: Database, channel: str) -> int:
    """Delete all its messages, and where its last digest ended. Returns how many messages there were."""
    with db.write() as connection:
        connection.execute(delete(digests).where(digests.c.channel == channel))
        return connection.execute(delete(outbox).where(outbox.c.channel == channel)).rowcount


def oldest_check_needed(db: Database, site_id: int, channels: Collection[str] | None = None) -> int | None:
    """The oldest check that a waiting message or a coming digest reads.

    With `channels`, the coming digests of all others do not count: those send none any more.
    """
    with db.read() as connection:
        first_waiting = connection.scalar(
            select(func.min(outbox.c.check_number)).where(outbox.c.site_id == site_id)
        )
        waiting_digests = connection.execute(select(outbox).where(outbox.c.site_id.is_(None))).all()
        cursors = connection.execute(select(digests)).all()
    needed = (
        [] if first_waiting is None else [max(first_waiting - 1, 1)]
    )  # a message compares with the check before
    for period in filter(None, (_message(row).period for row in waiting_digests)):
        needed += [max(span.alerts_after, 1) for span in period.spans if span.site_id == site_id]
    for row in cursors:
        covered = _cursor(row).covered or {}
        if site_id in covered and (channels is None or row.channel in channels):
            needed.append(covered[site_id])
    return min(needed, default=None)


def load_cursor(db: Database, channel: str) -> Cursor | None:
    with db.read() as connection:
        row = connection.execute(select(digests).where(digests.c.channel == channel)).first()
    return None if row is None else _cursor(row)


def save_cursor(db: Database, channel: str, cursor: Cursor, digest: Message | None = None) -> None:
    """Move a channel's cursor, and queue the digest that moved it, in one transaction."""
    with db.write() as connection:
        connection.execute(delete(digests).where(digests.c.channel == channel))
        connection.execute(
            insert(digests).values(channel=channel, at=cursor.at, covered=json.dumps(cursor.covered))
        )
        enqueue(connection, None, [digest] if digest else [])


def last_covered_at(db: Database, cursor: Cursor, now: datetime) -> datetime | None:
    """When the last check that the cursor covers was made, of those that do not lie in the future."""
    with db.read() as connection:
        times = [
            connection.scalar(
                select(func.max(checks.c.at)).where(
                    checks.c.site_id == site_id, checks.c.number <= number, checks.c.at <= now
                )
            )
            for site_id, number in (cursor.covered or {}).items()
        ]
    return max(filter(None, times), default=None)


def extents(db: Database) -> dict[str, Extent]:
    """By site name. Checks before a baseline saw no pages, so nothing is compared with them."""
    number = checks.c.number
    first = func.coalesce(func.min(case((checks.c.baseline, number))), func.min(number))
    query = (
        select(sites.c.name, sites.c.id, first, func.max(number), sites.c.memory)
        .join(checks, checks.c.site_id == sites.c.id)
        .group_by(sites.c.id)
    )
    with db.read() as connection:
        return {
            name: Extent(site_id, start, last, decode(SiteMemory, memory).imported)
            for name, site_id, start, last, memory in connection.execute(query)
        }


def _cursor(row: Any) -> Cursor:
    covered = json.loads(row.covered)
    return Cursor(row.at, covered and {int(site_id): number for site_id, number in covered.items()})


def _payload(message: Message) -> str:
    payload = {
        "period": message.period and asdict(message.period),
        "outage": message.outage and encode(message.outage),
        "site_is": message.site_is,
        "answered_at": message.answered_at,
        "files": [vars(file) for file in message.files],
        "after_check": message.after_check,
        "awaits_visits": message.awaits_visits,
        "follows": message.follows,
        "reached": message.reached,
        "set_aside": message.set_aside,
    }
    return json.dumps(payload, default=datetime.isoformat, separators=(",", ":"))


def _message(row: Any) -> Message:
    payload = json.loads(row.payload)
    return Message(
        row.channel,
        row.message_id,
        row.created_at,
        row.check_number,
        period=payload["period"] and _period(**payload["period"]),
        outage=decode(Outage, payload["outage"]) if payload.get("outage") else None,
        site_is=payload.get("site_is"),
        answered_at=_time(payload.get("answered_at")),
        files=tuple(_file(**file) for file in payload["files"]),
        after_check=payload.get("after_check", False),
        awaits_visits=payload.get("awaits_visits", False),
        follows=tuple(payload["follows"]),
        reached=tuple(payload["reached"]),
        set_aside=payload["set_aside"],
    )


def _period(start: str | None, spans: list[list[Any]], unchecked: list[str]) -> DigestPeriod:
    return DigestPeriod(_time(start), tuple(Span(*span) for span in spans), tuple(unchecked))


def _file(state: str, kind: str | None, failing_since: str | None, **rest: Any) -> FileOutcome:
    file_kind = FileKind(kind) if kind else None
    return FileOutcome(state=FileState(state), kind=file_kind, failing_since=_time(failing_since), **rest)


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
