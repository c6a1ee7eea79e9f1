"""An incident as its box says it: a headline, a small table of facts, and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from sitemon.model.alert import Alert, AlertState
from sitemon.render.blocks import Badge
from sitemon.render.cutting import WHOLE, Limits
from sitemon.report import words
from sitemon.report.alerts import CLICKS
from sitemon.report.incidents import further_rows, incidents_of
from sitemon.report.phrases import Row
from sitemon.report.words import capitalised, day, day_and_time


@dataclass(frozen=True)
class AlertView:
    """One box: an incident, or a single alert of one."""

    badge: Badge
    headline: str
    table: tuple[Row, ...]
    advice: str
    remedy: str  # the advice without its commands
    alerts: tuple[Alert, ...]  # the main one first
    leads: bool  # the report's headline has already said its headline


def incident_views(
    alerts: Iterable[Alert], zone: tzinfo, limits: Limits = WHOLE, *, may_lead: bool = False
) -> tuple[AlertView, ...]:
    """A box for each incident of one site, the most urgent first. `may_lead`: a title says the news."""
    incidents = incidents_of(alerts)
    is_alone = may_lead and len(incidents) == 1
    return tuple(alert_view(one, zone, limits, leads=is_alone and one.is_news) for one in incidents)


def alert_view(alert: Alert, zone: tzinfo, limits: Limits = WHOLE, *, leads: bool = False) -> AlertView:
    alerts = alert, *alert.others
    opened = day_and_time(min(one.opened_at for one in alerts), zone)
    since = "" if alert.state is AlertState.RAISED else opened
    imported = max(filter(None, (one.clicks_at for one in alerts)), default=None)
    source = f", from the import of {day(imported, zone)}" if imported else ""
    rows = [*alert.table, *further_rows(alert), ("First raised" if alert.is_open else "Began", since)]
    table = tuple(
        (label, limits.fit_prose(value + source if label == CLICKS else value))
        for label, value in rows
        if value
    )
    return AlertView(
        words.alert_badge(alert),
        limits.fit(capitalised(alert.headline)),
        table,
        limits.fit_prose(alert.advice),
        limits.fit_prose(alert.remedy),
        alerts,
        leads,
    )
