"""Sends the outbox: under which lock, in what order, and when a failed message is tried again."""

import secrets
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile
from threading import Event

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.core.clock import Clock
from sitemon.model.errors import UsageError
from sitemon.model.message import Message, Queued
from sitemon.model.result import Waiting
from sitemon.notify.failure import Blame, DeliveryError
from sitemon.notify.outages import OutageReview
from sitemon.store import outbox
from sitemon.store.database import Database
from sitemon.store.sites import has_visits_left

FIRST_PAUSE = timedelta(seconds=5)
LONGEST_PAUSE = timedelta(hours=1)
LONGEST_WAIT_FOR_VISITS = timedelta(minutes=10)
# After so many errors of unclear cause, the message itself may be at fault, so later ones go first.
TRIES_BEFORE_SETTING_ASIDE = 10
_LONGEST_ERROR = 500


def deliver(
    db: Database,
    config: Config,
    clock: Clock,
    *,
    due_only: bool = False,
    channels: Collection[str] | None = None,
    stop: Event | None = None,
) -> list[Waiting]:
    """Send what waits, and return what still does.

    With `due_only`, pauses are kept, and a channel that is being served elsewhere is not waited for.
    Once `stop` is set, no further message is begun.
    """

    def waiting() -> list[Waiting]:
        return [message for message in outbox.waiting(db) if channels is None or message.channel in channels]

    before, now = waiting(), clock.now()
    names = {message.channel for message in before if not due_only or is_due(message.next_try, now)}
    names |= {name for name in _due_for_review(db, now) if channels is None or name in channels}
    if not names:
        return before
    sender = _Sender(db, config, clock, due_only, stop or Event())
    with ThreadPoolExecutor(len(names), "deliver") as pool:
        try:
            list(pool.map(sender.serve, names))
        except KeyboardInterrupt:
            sender.stop.set()
            raise
    return waiting()


def send_test(config: Config, clock: Clock, channels: Collection[str] | None = None) -> dict[str, str | None]:
    """Send each channel a test message, which is not stored. Returns each channel's error, or None."""
    from sitemon.notify import dispatch

    def try_one(channel: Channel) -> str | None:
        try:
            dispatch.send_test(config, channel, Message(channel.name, secrets.token_hex(16), clock.now()))
        except DeliveryError as failure:
            return _one_line(failure)
        return None

    chosen = {name: config.channel(name) for name in (config.channels if channels is None else channels)}
    with ThreadPoolExecutor(max(len(chosen), 1), "deliver") as pool:
        return dict(zip(chosen, pool.map(try_one, chosen.values()), strict=True))


def channels_due(db: Database, now: datetime) -> set[str]:
    due = {message.channel for message in outbox.waiting(db) if is_due(message.next_try, now)}
    return due | _due_for_review(db, now)


def _due_for_review(db: Database, now: datetime) -> set[str]:
    return {channel for channel, at in outbox.next_reviews(db).items() if is_due(at, now)}


def is_due(next_try: datetime, now: datetime) -> bool:
    # No pause is as long as that, so the clock has been set back.
    return not now < next_try <= now + LONGEST_PAUSE


def _lock_of(channel: str) -> str:
    return f"deliver {channel}"


def _one_line(failure: DeliveryError) -> str:
    visible = "".join(character if character.isprintable() else " " for character in str(failure))
    return " ".join(visible.split())[:_LONGEST_ERROR]


@dataclass(frozen=True)
class _Sender:
    db: Database
    config: Config
    clock: Clock
    due_only: bool
    stop: Event

    def serve(self, channel: str) -> None:
        seen: set[int] = set()
        while not self.stop.is_set():
            with self.db.exclusive(_lock_of(channel), wait=not self.due_only) as held:
                if not held:
                    return
                queue = self._reviewed_queue(channel)
                ready = self._without_awaiting_visits(queue) if self.due_only else queue
                self._send_in_order(self._due(ready) if self.due_only or seen else ready)
            # Whoever queued a message meanwhile may have found the lock taken, and left it to its holder.
            seen.update(queued.number for queued in queue)
            if all(queued.number in seen for queued in outbox.queued(self.db, channel)):
                return

    def _reviewed_queue(self, name: str) -> list[Queued]:
        """The messages to send, after those of an outage have been merged."""
        queue, held = outbox.queued(self.db, name), outbox.queued(self.db, name, held=True)
        if not held and not any(queued.message.site_is == "down" for queued in queue):
            return queue
        now = self.clock.now()
        try:
            channel = self.config.channel(name)
        except UsageError:  # they wait like any other message whose channel has left the config
            edits = outbox.Edits()
            for queued in held:
                edits.release(queued, now)
                if queued.message.outage:
                    edits.drop(queued)
            outbox.edit(self.db, edits)
            return outbox.queued(self.db, name)
        review = OutageReview(self.db, self.config, self.clock, channel)
        review.run(is_time_to_ask=any(is_due(queued.next_try, now) for queued in held))
        if not self.db.still_holds(_lock_of(name)):
            return []
        outbox.edit(self.db, review.edits)
        # One that has come since needs a review of its own, and must not be overtaken.
        queue = outbox.queued(self.db, name)
        return [*takewhile(lambda queued: queued.number in review.seen or not queued.message.site_is, queue)]

    def _without_awaiting_visits(self, queue: list[Queued]) -> list[Queued]:
        """Puts off a site's newest message if it awaits visits. Its older ones wait no longer."""
        now, edits = self.clock.now(), outbox.Edits()
        for site, queued in {queued.site: queued for queued in queue if queued.site}.items():
            is_recent = timedelta(0) <= now - queued.message.created_at < LONGEST_WAIT_FOR_VISITS
            if queued.message.awaits_visits and is_recent and has_visits_left(self.db, site):
                edits.postpone(queued, now + FIRST_PAUSE)
        outbox.edit(self.db, edits)
        return [queued for queued in queue if queued.number not in edits.changed]

    def _due(self, queue: list[Queued]) -> list[Queued]:
        """Once one is due, all are sent, to keep the order. One that is set aside waits for its own time."""
        now = self.clock.now()
        due = {queued.number for queued in queue if is_due(queued.next_try, now)}
        return [queued for queued in queue if due and (queued.number in due or not queued.message.set_aside)]

    def _send_in_order(self, queue: list[Queued]) -> None:
        put_off: dict[str, str] = {}  # recipients that still lack an earlier message, and why
        for position, queued in enumerate(queue):
            # Whoever had the lock in between may have sent the rest.
            if self.stop.is_set() or not self.db.still_holds(_lock_of(queued.message.channel)):
                return
            try:
                self._send_except_to(put_off, queued)
            except DeliveryError as failure:
                put_off |= {address: str(failure) for address in failure.put_off}
                failed = self._as_failed(failure, queued)
                behind = [] if failed.message.set_aside or failure.put_off else queue[position + 1 :]
                numbers = [other.number for other in behind]
                self.db.write_with_retries(
                    partial(outbox.mark_failed, self.db, failed, _one_line(failure), numbers)
                )
                if behind:
                    return
            else:
                self.db.write_with_retries(partial(outbox.mark_delivered, self.db, queued.number))

    def _send_except_to(self, put_off: dict[str, str], queued: Queued) -> None:
        """Leaves out those who lack an earlier message. So each gets mail in order, and holds up no other."""
        message = queued.message
        left_out = tuple(address for address in put_off if address not in message.reached)
        self._send(queued._replace(message=replace(message, reached=message.reached + left_out)))
        if left_out:
            recipients = self.config.channel(message.channel).recipients()
            reached = {box.address for box in recipients}.difference(message.reached, left_out)
            raise DeliveryError(put_off[left_out[0]], Blame.MESSAGE, tuple(reached), left_out)

    def _send(self, queued: Queued) -> None:
        from sitemon.notify import dispatch

        name = queued.message.channel
        try:
            channel = self.config.channels.get(name)
        except UsageError as error:
            raise DeliveryError(str(error), Blame.CHANNEL) from None
        if channel is None:
            raise DeliveryError(f"the channel {name} is no longer in the config", Blame.CHANNEL)
        if queued.site is not None and not channel.covers(queued.site):
            raise DeliveryError(f"{queued.site} is no longer among the sites of {name}", Blame.MESSAGE)
        dispatch.send_queued(self.db, self.config, channel, queued)

    def _as_failed(self, failure: DeliveryError, queued: Queued) -> Queued:
        attempts = queued.attempts + 1
        pause = min(FIRST_PAUSE * 2 ** min(queued.attempts, 20), LONGEST_PAUSE)
        suspect = failure.blame is Blame.UNCLEAR and attempts >= TRIES_BEFORE_SETTING_ASIDE
        message = replace(
            queued.message,
            reached=queued.message.reached + failure.reached,
            set_aside=suspect or (failure.blame is Blame.MESSAGE and not failure.put_off),
        )
        return queued._replace(message=message, attempts=attempts, next_try=self.clock.now() + pause)
