"""One site's alerts, open and closed, in words."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sitemon.model.alert import PROBLEM_RULES, Alert, AlertEvent, AlertRecord, AlertState, Rule
from sitemon.report.incidents import as_one
from sitemon.store import alerts, browse
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite


class StoredAlert(NamedTuple):
    alert: Alert
    closed_at: datetime | None


class ClosedIncident(NamedTuple):
    worst: Alert  # its closed alerts as one, each with the most pages that it had
    ending: StoredAlert  # of the main one


class SiteAlerts:
    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site

    def find(self, number: int) -> StoredAlert | None:
        record = alerts.find(self._db, self._site, number)
        return self._in_words(record) if record else None

    def closed(self, count: int) -> list[ClosedIncident]:
        """Those of the last alerts to have been acknowledged or resolved, newest first."""
        by_incident: dict[int, list[AlertRecord]] = {}
        for record in browse.closed_alerts(self._db, self._site, len(Rule) * count):
            by_incident.setdefault(record.incident or record.number, []).append(record)
        return [*map(self._as_closed, islice(by_incident.values(), count))]

    def timeline(self, number: int) -> list[tuple[AlertEvent, Alert]]:
        """Oldest first, each event with the alert as it was then."""
        return alerts.timeline(self._db, self._site, alert=number)

    def news_of_rechecks(self, after: int) -> list[tuple[AlertEvent, Alert]]:
        """What rechecks since that check raised or resolved. No check tells of it."""
        return [
            (event, alert)
            for event, alert in alerts.timeline(self._db, self._site, after=after)
            if event.by_recheck and event.kind.state in (AlertState.RAISED, AlertState.RESOLVED)
        ]

    def last_event(self) -> int:
        """The number of the last thing that happened to any of them."""
        return browse.last_alert_event(self._db, self._site)

    def raised_after(self, event: int) -> set[int]:
        """The numbers of those that were raised since, for the first time or again."""
        return browse.alerts_raised_after(self._db, self._site, event)

    def closed_with(self, chosen: Sequence[Alert]) -> list[Alert]:
        """The other open alerts that have no page left once these are acknowledged."""
        numbers = [alert.number for alert in chosen]
        others = (
            record
            for record in alerts.latest_of(self._db, self._site).values()
            if record.rule in PROBLEM_RULES and not record.closed_at and record.number not in numbers
        )
        return [
            self._in_words(record).alert
            for record in others
            if record.facts.pages and not browse.has_problems_outside(self._db, self._site, record, numbers)
        ]

    def can_undo(self, alert: Alert) -> bool:
        """Only a rule's last alert can open again."""
        last = alerts.latest_of(self._db, self._site).get(alert.rule)
        return last is not None and last.number == alert.number and last.acknowledged

    def _as_closed(self, records: Sequence[AlertRecord]) -> ClosedIncident:
        worst = as_one(alerts.at_its_worst(self._db, self._site, record) for record in records)
        main = next(record for record in records if record.number == worst.number)
        return ClosedIncident(worst, self._in_words(main))

    def _in_words(self, record: AlertRecord) -> StoredAlert:
        return StoredAlert(alerts.as_it_stands(self._site.name, record), record.closed_at)
