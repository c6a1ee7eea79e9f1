"""Where every site stands, in a few queries however many sites there are."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Select, select, true

from sitemon.model.status import SiteStatus
from sitemon.model.watch import Watch
from sitemon.store.checks import CHECKS, as_check, as_report
from sitemon.store.codec import decode
from sitemon.store.database import Database
from sitemon.store.schema import checks, sites

_earlier = checks.alias("earlier").c


def stored_statuses(db: Database, name: str | None = None) -> dict[str, SiteStatus]:
    """By name, without what only the config or the outbox knows."""
    wanted = true() if name is None else sites.c.name == name
    with db.read() as connection:
        changed = {
            row.name: as_check(row) for row in connection.execute(_last(_earlier.counts.is_not(None), wanted))
        }
        complete = {row.name: row.at for row in connection.execute(_last(_earlier.complete, wanted))}
        last = connection.execute(
            _last(true(), wanted).add_columns(sites.c.url, sites.c.watch, checks.c.report)
        )
        statuses = {
            row.name: SiteStatus(
                row.name,
                row.url,
                as_check(row),
                failing_files=() if row.complete else as_report(row.report).failed_files,
                alerts=tuple(incident.as_alert() for incident in decode(Watch, row.watch).incidents),
            )
            for row in last
        }
    return {
        site: replace(status, last_change=changed.get(site), last_complete_at=complete.get(site))
        for site, status in statuses.items()
    }


def _last(condition: ColumnElement[bool], wanted: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Each wanted site's last check that meets the condition."""
    number = select(_earlier.number).where(_earlier.site_id == sites.c.id, condition)
    number = number.order_by(_earlier.number.desc()).limit(1).correlate(sites)
    is_last = (checks.c.site_id == sites.c.id) & (checks.c.number == number.scalar_subquery())
    return (
        CHECKS.add_columns(sites.c.name)
        .join_from(sites, checks, is_last)
        .where(wanted)
        .order_by(sites.c.name)
    )
