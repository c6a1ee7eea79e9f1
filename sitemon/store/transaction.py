"""One write to a site, and what its steps share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, bindparam, update

from sitemon.config.settings import Site
from sitemon.model.alert import AlertRecord, Rule
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.crawl import Crawl
from sitemon.model.memory import SiteMemory
from sitemon.model.visit import Occasion, VisitState
from sitemon.store import alerts
from sitemon.store.database import Database
from sitemon.store.schema import decode, encode, sites
from sitemon.store.sites import StoredSite, locked

_UPDATE = update(sites).where(sites.c.id == bindparam("site"))


class Overtaken(Exception):
    """Something else wrote to the site since this work read its state."""


@dataclass
class Transaction:
    connection: Connection
    stored: StoredSite  # as it was when the transaction began
    site: Site
    folder: str | None
    occasion: Occasion
    now: datetime
    memory: AlertMemory  # `finish` stores it
    visiting: VisitState
    crawl: Crawl
    alerts: dict[Rule, AlertRecord]  # each rule's latest, open or closed
    problems_changed: bool = False
    columns: dict[str, object] = field(default_factory=dict)  # of the site's row, which `finish` stores

    def open_alert(self, rule: Rule) -> AlertRecord | None:
        alert = self.alerts.get(rule)
        return alert if alert and alert.closed_at is None else None

    @property
    def open_alerts(self) -> dict[int, Rule]:
        return {alert.number: rule for rule, alert in self.alerts.items() if alert.closed_at is None}

    def restart_checks(self) -> None:
        """A check that is under way has read what this transaction changes."""
        self.columns["revision"] = self.stored.revision + 1

    def finish(self) -> None:
        state = {"watch": encode(self.memory), "visiting": encode(self.visiting), "crawl": encode(self.crawl)}
        self.connection.execute(_UPDATE, {"site": self.stored.id, **self.columns, **state})


@contextmanager
def writing(db: Database, site: Site, now: datetime) -> Iterator[Transaction]:
    """Holds the site's lock. The occasion is its last check."""
    with db.write() as connection:
        if (row := locked(connection, site.name)) is None:
            raise Overtaken
        stored = StoredSite.of(row)
        transaction = Transaction(
            connection,
            stored,
            site,
            decode(SiteMemory, row.memory).sections_folder,
            Occasion(stored.last_check),
            now,
            decode(AlertMemory, row.watch),
            decode(VisitState, row.visiting),
            decode(Crawl, row.crawl),
            alerts.latest(connection, stored),
        )
        yield transaction
        transaction.finish()
