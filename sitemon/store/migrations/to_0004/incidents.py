"""The alerts that one check, or two in a row, raised become an incident."""

from typing import Any

from sitemon.store.migrations.to_0004.site import Site

_ALERTS = "SELECT number, opened_in, opened_at, closed_at FROM alerts WHERE site_id = :site ORDER BY number"
_SET_INCIDENT = "UPDATE alerts SET incident = :incident WHERE site_id = :site AND number = :number"


def convert(site: Site) -> None:
    first = None  # of the latest incident
    for alert in site.run(_ALERTS).all():
        if first is None or not _belongs_with(alert, first):
            first = alert
        site.run(_SET_INCIDENT, incident=first.number, number=alert.number)


def _belongs_with(alert: Any, first: Any) -> bool:
    if alert.closed_at is None:
        # An incident has one thread, and an open alert must end in that of the message that raised it.
        return bool(alert.opened_at == first.opened_at)
    was_open = first.closed_at is None or first.closed_at > alert.opened_at
    return bool(was_open and first.opened_in >= alert.opened_in - 1)
