"""The writes to a site, each whole or not at all: a check, a batch of visits, an acknowledgement, imports."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, select, update

from sitemon.alerts.lifecycle import Assessment
from sitemon.config.settings import Site
from sitemon.diff.changes import DROPPED
from sitemon.diff.site import SiteDiff
from sitemon.insights.unusual import unexplained
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.change import Kind, Silent, VisitSummary
from sitemon.model.memory import FileRecord, SiteMemory
from sitemon.model.message import Message
from sitemon.model.problem import Ending
from sitemon.model.result import Check, Result
from sitemon.model.visit import JudgedVisit, VisitsLeft
from sitemon.spool import batched
from sitemon.store import alerts, bulk, changes, checks, clicks, outbox, problems, restamps, tallies, visits
from sitemon.store.alert_updates import AlertUpdater
from sitemon.store.database import Database
from sitemon.store.problem_updates import ProblemUpdater
from sitemon.store.schema import encode, files, pages, shared_listings, sites
from sitemon.store.sites import SiteState, StoredSite, locked

_IDS_AT_ONCE = 5_000

Routing = Callable[[Result], list[Message]]


class Overtaken(Exception):
    """Something else wrote to the site since this work read its state."""


@dataclass(frozen=True)
class VisitBatch:
    """What a round of visits has seen, and what it leaves to the next."""

    visits: Sequence[JudgedVisit]
    summaries: Mapping[str, VisitSummary]  # by key
    visiting: VisitsLeft
    has_more: bool  # apart from problems that are due


@dataclass(frozen=True)
class CheckToStore:
    result: Result  # without its alerts
    diff: SiteDiff
    memory: SiteMemory
    alert_memory: AlertMemory
    assessments: Mapping[Rule, Assessment]  # of the rules that need no problems
    batch: VisitBatch


def commit_check(
    db: Database, state: SiteState, site: Site, to_store: CheckToStore, route: Routing
) -> Result:
    """Returns the result with its alerts. The messages that `route` makes of that are stored with it."""
    stored, check, diff = state.site, state.site.last_check + 1, to_store.diff
    with db.write() as connection:
        _save_listing(connection, state, site, diff, to_store.memory)
        updater = ProblemUpdater(connection, stored, site, diff.scope.folder, check, to_store.result.at)
        updater.apply_changes(diff, to_store.alert_memory)
        tallies.save(connection, stored, diff)
        visiting = to_store.batch.visiting
        updater.apply_visits(to_store.batch.visits, visiting.sweeps)
        alert_updater = AlertUpdater(updater)
        # These words go to the caller and to `route`. A message is worded anew when it is sent.
        worded = alerts.in_words(site.name, alert_updater.assess(visiting, to_store.assessments))
        _finish(connection, stored, site, check, alert_updater, to_store.batch)
        result = replace(to_store.result, alerts=worded, unusual=unexplained(to_store.result.unusual, worded))
        result = replace(result, trend=(*result.trend, _with_health(connection, stored, result.as_check())))
        checks.save(connection, stored, result)
        return _with_messages(connection, stored, result, route)


def commit_import(
    db: Database, state: SiteState, site: Site, result: Result, diff: SiteDiff, memory: SiteMemory
) -> None:
    """A check that opens no problem and tells nobody. It ends the problems of pages that come or go."""
    stored = state.site
    with db.write() as connection:
        _save_listing(connection, state, site, diff, memory)
        tallies.save(connection, stored, diff)
        problems.close(connection, diff.found.relisted, Ending.RELISTED, result.at)
        problems.close(connection, diff.leaving(), Ending.CLEANED_UP, result.at)
        updater = ProblemUpdater(
            connection, stored, site, diff.scope.folder, stored.last_check + 1, result.at
        )
        AlertUpdater(updater).finish()
        check = _with_health(connection, stored, result.as_check())
        checks.save(connection, stored, replace(result, trend=(*result.trend, check)))


def commit_visits(
    db: Database,
    stored: StoredSite,
    site: Site,
    folder: str | None,
    batch: VisitBatch,
    now: datetime,
    route: Routing,
    is_recheck: bool = False,
) -> Result:
    """Store visits that came after the site's last check. This restarts no check that is under way."""
    with db.write() as connection:
        current, number = locked(connection, stored.name), stored.last_check
        found = checks.load(connection, stored, number)
        if current is None or (current.id, current.last_check) != (stored.id, number) or not found:
            raise Overtaken
        # Its time tells this moment's events, and its messages, from all others.
        latest = max(found[0].at, alerts.last_event_at(connection, stored) or found[0].at)
        now = max(now, latest + timedelta(microseconds=1))
        _add_visits_to_changes(connection, stored, batch)
        updater = ProblemUpdater(connection, stored, site, folder, number, now)
        updater.apply_visits(batch.visits, batch.visiting.sweeps)
        alert_updater = AlertUpdater(updater)
        worded = alerts.in_words(site.name, alert_updater.assess(batch.visiting))
        _finish(connection, stored, site, number, alert_updater, batch, is_recheck)
        check, report = checks.load(connection, stored, number) or found
        totals = report.visits.including(batch.visits)
        # A recheck sees the same pages again, which would count them twice.
        report = replace(
            report, visits=replace(report.visits, edited=totals.edited) if is_recheck else totals
        )
        states = {alert.state for alert in worded}
        check = replace(
            _with_health(connection, stored, check),
            raised=check.raised or AlertState.RAISED in states,
            resolved=check.resolved or AlertState.RESOLVED in states,
            edited=check.edited or totals.edited > 0,
        )
        checks.amend(connection, stored, check, report)
        result = Result(
            site.name, site.url, number, now, check.pages, check.unknown, alerts=worded, is_update=True
        )
        return _with_messages(connection, stored, result, route)


def begin_recheck(db: Database, site: StoredSite) -> None:
    with db.write() as connection:
        locked(connection, site.name)
        problems.mark_all_due(connection, site)
        connection.execute(update(sites).where(sites.c.id == site.id).values(visits_left=True))


def commit_acknowledgement(
    db: Database, site: Site, now: datetime, rules: Collection[Rule] = (), pages: Sequence[int] = ()
) -> tuple[tuple[Alert, ...], int]:
    """Returns the alerts that it concerns, and the number of problems. A check under way starts again."""
    with db.write() as connection:
        if (stored := locked(connection, site.name)) is None:
            return (), 0
        alert_updater = AlertUpdater(ProblemUpdater(connection, stored, site, None, stored.last_check, now))
        events, number = alert_updater.acknowledge(rules, pages)
        alert_updater.finish(revision=stored.revision + 1)
    return alerts.in_words(site.name, events), number


def commit_clicks(db: Database, site: Site, by_key: Mapping[str, int], now: datetime) -> tuple[int, int]:
    """Returns how many pages that protects, and how many are not listed. A check under way starts again."""
    with db.write() as connection:
        if (stored := locked(connection, site.name)) is None:
            raise Overtaken
        unlisted = clicks.save(connection, stored, by_key, now)
        updater = ProblemUpdater(connection, stored, site, None, stored.last_check, now)
        updater.apply_clicks(unlisted)
        alert_updater = AlertUpdater(updater)
        alert_updater.refresh()
        alert_updater.finish(revision=stored.revision + 1)
        return len(clicks.top_pages(connection, stored)) if site.protect != () else 0, len(unlisted)


def _finish(
    connection: Connection,
    stored: StoredSite,
    site: Site,
    check: int,
    alert_updater: AlertUpdater,
    batch: VisitBatch,
    is_recheck: bool = False,
) -> None:
    visiting = replace(batch.visiting, sweeps=tuple(s for s in batch.visiting.sweeps if not s.finished))
    # A batch that saw nothing has found nothing left that it can visit.
    may_go_on = (is_recheck or visiting.follow_ups < site.follow_up) and (
        check > stored.last_check or batch.visits
    )
    is_due = site.probe and may_go_on and problems.count(connection, stored, problems.is_due(check))
    alert_updater.finish(visiting=encode(visiting), visits_left=bool(batch.has_more or is_due))


def _with_messages(connection: Connection, site: StoredSite, result: Result, route: Routing) -> Result:
    messages = route(result)
    outbox.enqueue(connection, site.id, messages)
    return replace(result, channels=frozenset(message.channel for message in messages))


def _with_health(connection: Connection, site: StoredSite, check: Check) -> Check:
    unsound = problems.count(connection, site, ~problems.HAS_LEFT)
    return replace(check, known=max(visits.count_known(connection, site), unsound), unsound=unsound)


def _add_visits_to_changes(connection: Connection, site: StoredSite, batch: VisitBatch) -> None:
    conclusive = [seen.page for seen in batch.visits if not seen.visit.inconclusive]
    left = {page.id: batch.summaries[page.key] for page in conclusive if not page.listed}
    # What a first visit saw belongs to the removal. What later ones see belongs to the problem.
    left = {
        page: left[page]
        for page, problem in problems.of_pages(connection, [*left]).items()
        if not problem.visited_at
    }
    listed = {page.id: batch.summaries[page.key] for page in conclusive if page.listed}
    amended = changes.add_visits(connection, left, (Kind.REMOVED, Kind.MOVED), 0)
    amended += changes.add_visits(connection, listed, (Kind.ADDED, Kind.RESTORED), site.last_check)
    checks.count_verdicts(connection, site, amended)


def _save_listing(
    connection: Connection, state: SiteState, site: Site, diff: SiteDiff, memory: SiteMemory
) -> None:
    stored, check = state.site, state.site.last_check + 1
    row = {"url": site.url, "memory": encode(memory), "revision": stored.revision + 1}
    untouched = (sites.c.id == stored.id, sites.c.revision == stored.revision)
    if not connection.execute(update(sites).where(*untouched).values(row)).rowcount:
        raise Overtaken
    _save_files(connection, stored, state.files.values(), diff.records)
    _save_pages(connection, stored, check, diff)
    _save_changes(connection, stored, check, diff)


def _save_files(
    connection: Connection, site: StoredSite, before: Iterable[FileRecord], after: Mapping[int, FileRecord]
) -> None:
    stored = {record.number: record for record in before}
    if outdated := [number for number, record in stored.items() if after.get(number) != record]:
        numbers = bulk.among(connection, files.c.number, outdated)
        connection.execute(delete(files).where(files.c.site_id == site.id, numbers))
    rows = (
        (site.id, n, record.place.url, encode(record))
        for n, record in after.items()
        if stored.get(n) != record
    )
    bulk.insert(connection, files, ("site_id", "number", "url", "record"), rows)


def _save_pages(connection: Connection, site: StoredSite, check: int, diff: SiteDiff) -> None:
    writes, values = diff.found.writes, ("written", "lastmod", "details", "file", "ordinary")
    bulk.insert(connection, pages, ("id", "key", *values), writes.new, site_id=site.id, first_check=check)
    rewritten = ((page, *rest, False) for page, _, *rest in writes.rewritten)
    bulk.update(connection, pages, (*values, "dropped"), rewritten)
    edited = ((change.page, change.new_lastmod) for change in diff.changes.of_kind(Kind.LASTMOD))
    bulk.update(connection, pages, ["lastmod"], edited)
    _unshare(connection, site, writes.unshared)
    columns = ("page_id", "file", "url", "lastmod", "details")
    bulk.insert(connection, shared_listings, columns, writes.shared, site_id=site.id)
    unlisted = ((page, None, True) for page in diff.changes.pages(*DROPPED))
    bulk.update(connection, pages, ("file", "dropped"), unlisted)
    left_out = ((page, None, False) for page in diff.changes.pages(Silent.LEFT))
    bulk.update(connection, pages, ("file", "dropped"), left_out)
    _unshare(connection, site, diff.leaving())
    visits.mark_listed(connection, site, diff.leaving(), False)
    visits.mark_listed(connection, site, diff.found.relisted, True)


def _unshare(connection: Connection, site: StoredSite, ids: Iterable[int]) -> None:
    shared = shared_listings.c
    if connection.scalar(select(shared.page_id).where(shared.site_id == site.id).limit(1)):
        for batch in batched(ids, _IDS_AT_ONCE):
            connection.execute(delete(shared_listings).where(bulk.among(connection, shared.page_id, batch)))


def _save_changes(connection: Connection, site: StoredSite, check: int, diff: SiteDiff) -> None:
    kinds: list[Kind | Silent] = [*Kind, *Silent]
    for kind in filter(diff.changes.count, kinds):
        changes.save(connection, site, check, kind, diff.changes.rows(kind))
    restamps.save(connection, check, diff.changes.restamped)
