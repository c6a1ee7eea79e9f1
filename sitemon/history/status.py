"""Where the sites stand: what is stored, what the config plans, and what waits to be sent."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.config.timing import Schedule
from sitemon.core.spool import batched
from sitemon.model.address import as_key, glob_matcher
from sitemon.model.alert import Alert, Rule
from sitemon.model.result import Result, SiteStatus, Waiting
from sitemon.store import freshness, jobs, outbox
from sitemon.store.browse import stored_statuses
from sitemon.store.changes import snapshot
from sitemon.store.database import Database
from sitemon.store.sites import find_site

OVERDUE_AFTER = timedelta(minutes=15)
REPEAT_AFTER = timedelta(minutes=5)  # a check in which a file began to fail, or server errors raised an alert
_GIVEN_UP_AFTER = timedelta(days=7)  # a site that is checked by its URL, beside those of a config
_QUICKLY_SEARCHED = 50_000  # pages


def statuses(db: Database, config: Config, now: datetime, name: str | None = None) -> list[SiteStatus]:
    """The configured sites in their order, then those that are only stored. With `name`, just that one."""
    stored = stored_statuses(db, name)
    waiting: defaultdict[str | None, list[Waiting]] = defaultdict(list)
    for message in outbox.waiting(db):
        waiting[message.site].append(message)
    checked_at = {site: status.last_check.at for site, status in stored.items() if status.last_check}
    stale = defaultdict(dict, freshness.stale_by_site(db, checked_at))
    found = []
    for site in dict.fromkeys((*config.site_names, *stored)):
        if name not in (None, site):
            continue
        status = stored.get(site) or SiteStatus(site, config.url_of(site), None)
        digests = [digest for digest in waiting[None] if _covers(config, digest.channel, site)]
        status = replace(status, waiting=(*waiting[site], *digests), paused=config.is_paused(site))
        status = replace(status, tags=config.tags_of(site), role=config.role_of(site), stale=stale[site])
        status = replace(status, is_watched=_is_watched(config, status, now))
        if status.role == "competitor":  # its problems are not the user's to fix
            status = replace(status, problems=0)
        if schedule := config.schedule_of(site):
            due = next_due(schedule, status.last_check.at if status.last_check else None, now, config.zone)
            # A repeat that is long past will not come: only `run` makes one.
            repeat = repeat_at(status)
            planned = min(due, repeat) if repeat and now - repeat <= OVERDUE_AFTER else due
            status = replace(status, next_check=planned, overdue=now - due > OVERDUE_AFTER)
        found.append(status)
    return found


def missing_workers(db: Database) -> str | None:
    """What to tell the user if work waits in the queue and nobody takes it."""
    if waiting := jobs.unattended(db):
        work = "1 job waits" if waiting == 1 else f"{waiting:,} jobs wait"
        return f"{work} in the queue, and no worker is alive. Start one with `sitemon worker`."
    return None


def idle_protection(db: Database, site: Site, result: Result) -> str | None:
    """What to tell the user if a `protect` glob matches no page, since a typo there silences an alert."""
    # The search reads every page, so a large site has it only at its baseline.
    if not site.protect or not (result.baseline or 0 < result.pages <= _QUICKLY_SEARCHED):
        return None
    stored = find_site(db, site.name)
    if stored is None or any(alert.rule is Rule.PROTECTED for alert in result.alerts):
        return None
    idle = list(site.protect)
    for entries in batched(snapshot(db, stored, stored.last_check), 1_000):
        keys = [as_key(entry.url) for entry in entries]
        if not (idle := [glob for glob in idle if not any(map(glob_matcher((glob,)), keys))]):
            return None
    advice = "A glob matches the whole path as `sitemon urls` shows it, and only * is special."
    return f"{site.name}: no listed page matches {', '.join(map(repr, idle))} in `protect`. {advice}"


def next_due(schedule: Schedule, last: datetime | None, now: datetime, zone: tzinfo) -> datetime:
    """In the past if the check is late. A last check that lies in the future means the clock was set back."""
    return now if last is None or last > now else schedule.next_after(last, zone)


def repeat_at(status: SiteStatus) -> datetime | None:
    """When the last check is to be repeated, since what it found may pass by itself."""
    if not (last := status.last_check):
        return None
    began = [alert.opened_at for alert in status.alerts if _is_of_server_errors(alert)]
    if any(file.failing_since and file.failing_since >= last.at for file in status.failing_files):
        began.append(last.at)
    return max((at + REPEAT_AFTER for at in began if at + REPEAT_AFTER > last.at), default=None)


def _is_of_server_errors(alert: Alert) -> bool:
    return any((count.detail or "").startswith("HTTP 5") for count in alert.facts.problems.counts[:1])


def stored_repeat(db: Database, site: str) -> datetime | None:
    status = stored_statuses(db, site).get(site)
    return repeat_at(status) if status else None


def _is_watched(config: Config, status: SiteStatus, now: datetime) -> bool:
    # With no config file, `sitemon check` checks every stored site.
    if config.path is None or config.has_site(status.site):
        return True
    is_recent = status.last_check is not None and now - status.last_check.at < _GIVEN_UP_AFTER
    return is_recent and config.site_stored_as(status.site, status.url) is not None


def _covers(config: Config, channel: str, site: str) -> bool:
    return channel not in config.channels or config.channels[channel].covers(site)
