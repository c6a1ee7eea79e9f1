"""One message for many sites that cannot be reached at once, and one when that is over.

Sites are checked at different moments, so the others are asked when one is reported down. Each site's own
message is held in the outbox meanwhile: it is sent if the site stays down, and dropped once its alert closes.
The message that ends the outage is held too, and is the only record that one is going on.
"""

import random
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.core.clock import Clock
from sitemon.model.alert import Alert, Rule
from sitemon.model.file import FileOutcome
from sitemon.model.message import Message, Outage, Queued
from sitemon.notify.reachability import Reachability, is_network_error
from sitemon.store import outbox
from sitemon.store.browse import stored_statuses
from sitemon.store.database import Database

LEAST_SITES = 5
REVIEW_EVERY = timedelta(minutes=2)
_FIRST_ASKED, _MOST_ASKED = 10, 100


class OutageReview:
    """One pass over a channel's messages. The caller holds the channel's lock, and stores `edits`."""

    def __init__(self, db: Database, config: Config, clock: Clock, channel: Channel) -> None:
        self._config, self._channel, self._now = config, channel, clock.now()
        self._reach = Reachability(config, clock)
        # In this order, so that the message of each check in the statuses is in the queue.
        self._statuses = stored_statuses(db)
        self._queue = outbox.queued(db, channel.name)
        held = outbox.queued(db, channel.name, held=True)
        self._held = {queued.site: queued for queued in held if queued.site}
        self._ending = next((queued for queued in held if queued.message.outage), None)
        self._back_messages = {
            queued.site: queued
            for queued in self._queue
            if queued.message.site_is == "back" and queued.site in self._held
            if queued.number > self._held[queued.site].number
        }
        self.seen = {queued.number for queued in self._queue + held}
        self.edits = outbox.Edits()

    def run(self, is_time_to_ask: bool) -> None:
        outage = self._ending.message.outage if self._ending else None
        if self._ending and outage and (is_time_to_ask or self._back_messages):
            outage = self._follow(outage, self._ending.message.created_at)
        has_ended = outage is not None and outage.ended is not None
        released = self._settle_held(is_over=has_ended or not outage, renew=has_ended or is_time_to_ask)
        down_messages = self._hold_late_messages(self._new_down_messages())
        if self._ending and outage:
            if outage.ended is None:
                outage = self._include(outage, down_messages)
            created_at = outage.ended or self._ending.message.created_at
            message = replace(self._ending.message, outage=outage, created_at=created_at)
            ending = self._ending._replace(message=message)
            if outage.ended:
                self.edits.release(ending, self._now)
            else:
                self.edits.hold(ending, self._now + REVIEW_EVERY if is_time_to_ask else ending.next_try)
        elif down_messages := released + down_messages:
            self._begin_if_shared(down_messages)

    def _follow(self, outage: Outage, notified_at: datetime) -> Outage:
        """It is over once half of its sites are back."""
        errors = self._errors_now(_sample_of(outage.sites, _MOST_ASKED), notified_at)
        if 2 * len(_failing(errors)) > len(errors):
            return replace(outage, spared=tuple({*outage.spared, *errors.keys() - _failing(errors)}))
        errors = self._errors_now(outage.sites, notified_at)
        for site, queued in self._held.items():
            if site in errors and not errors[site]:
                self._held[site] = queued._replace(message=replace(queued.message, answered_at=self._now))
        return replace(outage, sites=tuple(sorted(errors)), still_down=_failing(errors), ended=self._now)

    def _errors_now(self, sites: Collection[str], since: datetime) -> dict[str, str | None]:
        """A site's own check counts for more than one request."""
        read = [site for site in sites if self._was_read(site, since)]
        return self._reach.of({*sites}.difference(read)) | dict.fromkeys(read)

    def _was_read(self, site: str, since: datetime) -> bool:
        last = self._statuses[site].last_check if site in self._statuses else None
        return site in self._back_messages or (last is not None and last.complete and last.at > since)

    def _settle_held(self, is_over: bool, renew: bool) -> list[Queued]:
        """Returns those that are released. Writing the others at each new message would take too long."""
        released = []
        for site, queued in self._held.items():
            if self._has_closed(queued):
                self.edits.drop(queued)
                if site in self._back_messages and (is_over or queued.message.answered_at):
                    self.edits.drop(self._back_messages[site])
            elif is_over and not self._awaits_check(site, queued.message):
                released.append(queued._replace(message=replace(queued.message, answered_at=None)))
                self.edits.release(released[-1], self._now)
            elif renew:
                self.edits.hold(queued, self._now + REVIEW_EVERY)
        return released

    def _awaits_check(self, site: str, message: Message) -> bool:
        """Whether the site was reported as back, and no check has said otherwise."""
        status, alert = self._statuses.get(site), self._alert_of(site)
        if message.answered_at is None or not self._config.has_site(site):
            return False
        is_checked = status and status.last_check and status.last_check.at > message.answered_at
        return message.answered_at <= self._now + REVIEW_EVERY and (
            not is_checked or (alert is not None and alert.facts.is_clear)
        )

    def _new_down_messages(self) -> list[Queued]:
        return [
            queued
            for queued in self._queue
            if queued.message.site_is == "down" and queued.site and self._channel.covers(queued.site)
            if not queued.message.reached and not self._has_closed(queued)
        ]

    def _hold_late_messages(self, down_messages: list[Queued]) -> list[Queued]:
        """Returns the others. A late one is a reminder, or comes from a check that outlasted the outage."""
        ends = (queued.message.answered_at for queued in self._held.values())
        ended, others = max(filter(None, ends), default=None), []
        for queued in down_messages:
            earlier = self._held.get(queued.site or "")
            if earlier and not self._has_closed(earlier):
                self.edits.drop(queued)
            elif ended and queued.message.created_at < ended and self._answers(queued):
                message = replace(queued.message, answered_at=ended)
                self.edits.hold(queued._replace(message=message), self._now + REVIEW_EVERY)
            else:
                others.append(queued)
        return others

    def _answers(self, queued: Queued) -> bool:
        return None in self._reach.of([queued.site or ""]).values()

    def _include(self, outage: Outage, down_messages: list[Queued]) -> Outage:
        """A site that was seen to answer during the outage has a failure of its own."""
        spared, sites = {*outage.spared, *self._back_messages}, {*outage.sites}
        for queued in down_messages:
            if queued.site and queued.site not in spared:
                sites.add(queued.site)
                self.edits.hold(queued, self._now + REVIEW_EVERY)
        return replace(outage, sites=tuple(sorted(sites)), spared=tuple(sorted(spared)))

    def _begin_if_shared(self, down_messages: list[Queued]) -> None:
        reported = {queued.site for queued in down_messages if queued.site}
        # Sites that the channel already knows to be down say nothing of what is new.
        notified = {site for site in self._statuses if self._channel.covers(site) and self._is_down(site)}
        watched = {*self._config.scheduled_names} - notified | reported
        own = {*filter(self._channel.covers, watched)}
        if len(own) < 2 or not self._do_most_fail(watched, reported):
            return
        errors = {site: file.error for site in own if (file := self._robots_failure(site))}
        errors |= self._reach.of(_sample_of(own - reported, _MOST_ASKED))
        sites = {*reported, *_failing(errors)}
        if len(sites) < 2:
            return
        outage = Outage(
            min(self._now, *(self._down_since(queued) for queued in down_messages)),
            tuple(sorted(sites)),
            is_sample=bool(own - sites - errors.keys()),
            spared=tuple(sorted(errors.keys() - sites)),
        )
        first = Message(self._channel.name, secrets.token_hex(16), self._now, outage=outage)
        self.edits.add(first)
        self.edits.add(
            replace(first, id=secrets.token_hex(16), follows=(first.id,)), self._now + REVIEW_EVERY
        )
        for queued in down_messages:
            self.edits.hold(queued, self._now + REVIEW_EVERY)

    def _do_most_fail(self, watched: set[str], reported: set[str]) -> bool:
        """Five or more, and nine in ten. A few are asked first, which is enough to tell a single outage."""
        if len(watched) < LEAST_SITES:
            return False
        sample = _sample_of(watched, _MOST_ASKED)
        first = self._reach.of(site for site in sample[:_FIRST_ASKED] if site not in reported)
        if 2 * (len(first) - len(_failing(first))) > _FIRST_ASKED:
            return False
        errors = self._reach.of(site for site in sample if site not in reported)
        known = len(reported.intersection(sample))
        failing = known + len(_failing(errors))
        return failing >= LEAST_SITES and 10 * failing >= 9 * (known + len(errors))

    def _has_closed(self, down: Queued) -> bool:
        """Whether the alert that this message tells of is resolved or acknowledged."""
        site = down.site or ""
        if site in self._back_messages and self._back_messages[site].number > down.number:
            return True
        last = self._statuses[site].last_check if site in self._statuses else None
        return last is not None and last.number >= (down.message.check or 0) and not self._alert_of(site)

    def _alert_of(self, site: str) -> Alert | None:
        alerts = self._statuses[site].alerts if site in self._statuses else ()
        return next((alert for alert in alerts if alert.rule is Rule.UNREADABLE), None)

    def _is_down(self, site: str) -> bool:
        alert = self._alert_of(site)
        return alert is not None and alert.facts.files.is_down and not alert.facts.is_clear

    def _robots_failure(self, site: str) -> FileOutcome | None:
        files = self._statuses[site].failing_files if site in self._statuses else ()
        return next((f for f in files if f.url.endswith("/robots.txt") and is_network_error(f.error)), None)

    def _down_since(self, down: Queued) -> datetime:
        file = self._robots_failure(down.site or "")
        return (file and file.failing_since) or down.message.created_at


def _failing(errors: Mapping[str, str | None]) -> tuple[str, ...]:
    return tuple(sorted(site for site, error in errors.items() if error))


def _sample_of(sites: Iterable[str], most: int) -> list[str]:
    choice = list(sites)
    return random.sample(choice, min(len(choice), most))
