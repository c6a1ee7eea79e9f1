"""The writes to a site, each whole or not at all: a check, a batch of visits, an acknowledgement, imports."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from sitemon.alerts import acknowledging
from sitemon.alerts.lifecycle import Assessment
from sitemon.alerts.updating import Alerts
from sitemon.config.settings import Site
from sitemon.diff.site import SiteDiff
from sitemon.insights.unusual import unexplained
from sitemon.model.address import language_section_of
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.alert_memory import AlertMemory
from sitemon.model.change import Kind
from sitemon.model.fix_list import Seen
from sitemon.model.memory import SiteMemory
from sitemon.model.message import Message
from sitemon.model.problem import Ending, Presence
from sitemon.model.result import Check, Result
from sitemon.model.visit import Occasion, Reason, VisitBatch
from sitemon.pages import crawl, departures, old_urls, reach
from sitemon.pages.recording import record
from sitemon.pages.routine import old_urls_to_visit, protected_globs
from sitemon.store import (
    alerts,
    changes,
    checks,
    clicks,
    crawls,
    outbox,
    problem_pages,
    problems,
    sites,
    tallies,
    visit_queue,
    visits,
)
from sitemon.store.database import Database
from sitemon.store.listing import save_listing
from sitemon.store.sites import SiteState, StoredSite
from sitemon.store.transaction import Overtaken, Transaction, writing

Routing = Callable[[Result], list[Message]]


@dataclass(frozen=True)
class CheckToStore:
    result: Result  # without its alerts
    diff: SiteDiff
    memory: SiteMemory
    remembered: Callable[[AlertMemory], AlertMemory]  # adds what the rules about the whole site have learnt
    assessments: Mapping[Rule, Assessment]  # of those rules
    batch: VisitBatch


def commit_check(
    db: Database, state: SiteState, site: Site, to_store: CheckToStore, route: Routing
) -> Result:
    """Returns the result with its alerts. The messages that `route` makes of that are stored with it."""
    result, diff = to_store.result, to_store.diff
    with writing(db, site, result.at) as tx:
        _begin_check(tx, state, diff, to_store.memory)
        retired = departures.retired_files(diff, tx.memory.accepted_files)
        tx.memory = to_store.remembered(tx.memory)
        settings_edited = _follow_settings(tx, diff)
        departures.follow_sitemap(tx, diff, retired)
        _save_tallies(tx, diff)
        if to_store.memory.has_baseline:
            old_urls.watch_twins(tx)
        record(tx, to_store.batch)
        old_urls.tidy(tx)
        updater = Alerts(tx, settings_edited=settings_edited, visits_go_on=_note_visits_left(tx))
        # These words go to the caller and to `route`. A message is worded anew when it is sent.
        worded = alerts.in_words(site.name, updater.assess(to_store.assessments))
        _count_problems(tx)
        result = replace(result, alerts=worded, unusual=unexplained(result.unusual, worded))
        result = replace(result, trend=(*result.trend, _with_health(tx, result.as_check())))
        checks.save(tx.connection, tx.stored, result)
        return _with_messages(tx, result, route)


def commit_import(
    db: Database, state: SiteState, site: Site, result: Result, diff: SiteDiff, memory: SiteMemory
) -> None:
    """A check that opens no problem and tells nobody. It ends the problems of pages that come or go."""
    with writing(db, site, result.at) as tx:
        _begin_check(tx, state, diff, memory)
        _save_tallies(tx, diff)
        departures.relist(tx, diff.found.relisted, can_visit=False)
        departures.stop_watching(tx, diff.leaving(), Ending.CLEANED_UP)
        _count_problems(tx)
        check = _with_health(tx, result.as_check())
        checks.save(tx.connection, tx.stored, replace(result, trend=(*result.trend, check)))


def begin_recheck(db: Database, site: Site, now: datetime, page: int | None = None) -> int:
    """Queues that page, or else all with a problem and some old URLs. Returns how many visits that is."""
    with writing(db, site, now) as tx:
        if page is None:
            visit_queue.add_problems(tx.connection, tx.stored, Reason.RECHECK)
            few, longest_waiting = old_urls_to_visit(tx.connection, tx.stored, min(site.probe, 1_000))
            old = [*dict.fromkeys(one.id for one in (*few, *longest_waiting))][: site.probe]
            visit_queue.add(tx.connection, tx.stored, () if site.is_competitor else old, Reason.RECHECK)
            if problems.pages_with(tx.connection, tx.stored, reach.ORPHAN):  # their fix is on other pages
                hubs = crawls.nearest_to_homepage(tx.connection, tx.stored, site.probe)
                visit_queue.add(tx.connection, tx.stored, hubs, Reason.RECHECK)
        else:
            visit_queue.add(tx.connection, tx.stored, [page], Reason.RECHECK)
        tx.columns["visits_left"] = True
        return visit_queue.count(tx.connection, tx.stored, Reason.RECHECK)


def begin_crawl(db: Database, site: Site, now: datetime, by_hand: bool) -> None:
    """Unless one is under way, or the site has no pages yet. By hand, failing hosts get another chance."""
    with writing(db, site, now) as tx:
        if by_hand:
            tx.crawl = replace(tx.crawl, waits_after=0)
        if not sites.size_of(tx.connection, tx.stored):
            tx.crawl = replace(tx.crawl, waits_after=tx.stored.last_check)
        elif not tx.crawl.is_running:
            crawl.begin(tx)


def commit_visits(
    db: Database,
    stored: StoredSite,
    site: Site,
    occasion: Occasion,
    batch: VisitBatch,
    now: datetime,
    route: Routing,
    is_crawl: bool = False,
) -> Result:
    """Store visits that came after the site's last check.

    This restarts a check that is under way only if the pages link to URLs that were not known.
    """
    with writing(db, site, now) as tx:
        found = checks.load(tx.connection, stored, occasion.check)
        if (tx.stored.id, tx.stored.last_check) != (stored.id, occasion.check) or not found:
            raise Overtaken
        # Its time tells this moment's events, and its messages, from all others.
        latest = max(found[0].at, alerts.last_event_at(tx.connection, stored) or found[0].at)
        tx.occasion, tx.now = occasion, max(now, latest + timedelta(microseconds=1))
        if not occasion.is_recheck:
            _add_verdicts(tx, batch)
        record(tx, batch)
        if is_crawl:
            tx.crawl = replace(tx.crawl, advanced_at=now)
        if is_crawl and tx.crawl.is_running and not batch.visits:
            crawl.go_on(tx)
        # A batch that saw nothing has found nothing left that it can visit.
        go_on = _note_visits_left(tx, may_go_on=bool(batch.visits) or occasion.is_recheck)
        worded = alerts.in_words(site.name, Alerts(tx, visits_go_on=go_on and bool(batch.visits)).assess())
        _count_problems(tx)
        if occasion.is_recheck:
            _count_health(tx)
        else:
            _complete_check(tx, batch, worded)
        pages, unknown = found[0].pages, found[0].unknown
        result = Result(
            site.name, site.url, occasion.check, tx.now, pages, unknown, alerts=worded, is_update=True
        )
        return _with_messages(tx, result, route)


def commit_acknowledgement(
    db: Database,
    site: Site,
    now: datetime,
    rules: Collection[Rule] = (),
    pages: Sequence[int | Seen] = (),
    undo: bool = False,
) -> tuple[tuple[Alert, ...], int]:
    """Returns the alerts that it concerns, and the number of pages. A check under way starts again."""
    with writing(db, site, now) as tx:
        _begin_by_hand(tx)
        events, number = (acknowledging.undo if undo else acknowledging.acknowledge)(tx, rules, pages)
        _count_problems(tx)
    return alerts.in_words(site.name, events), number


def commit_clicks(db: Database, site: Site, by_key: Mapping[str, int], now: datetime) -> tuple[int, int]:
    """Returns how many pages that protects, and how many are not listed. A check under way starts again."""
    with writing(db, site, now) as tx:
        _begin_by_hand(tx)
        clicks.save(tx.connection, tx.stored, by_key, now)
        old_urls.forget_unclicked(tx)
        unlisted = old_urls.watch(tx, dict.fromkeys(by_key), Presence.CLICKED)
        Alerts(tx).refresh()
        tx.memory = replace(tx.memory, rules_are_due=True)
        _count_problems(tx)
        return len(clicks.top_pages(tx.connection, tx.stored)) if site.protect != () else 0, unlisted


def commit_redirects(db: Database, site: Site, targets: Mapping[str, str | None], now: datetime) -> int:
    """Returns how many of the URLs are not listed, and so are watched as old ones."""
    with writing(db, site, now) as tx:
        _begin_by_hand(tx)
        return old_urls.watch(tx, targets, Presence.IMPORTED)


def _begin_check(tx: Transaction, state: SiteState, diff: SiteDiff, memory: SiteMemory) -> None:
    if tx.stored != state.site:
        raise Overtaken
    tx.occasion, tx.folder = Occasion(state.site.last_check + 1), diff.scope.folder
    save_listing(tx.connection, state, tx.site.url, diff, memory)


def _begin_by_hand(tx: Transaction) -> None:
    tx.restart_checks()
    tx.occasion, tx.problems_changed = tx.occasion._replace(is_recheck=True), True


def _follow_settings(tx: Transaction, diff: SiteDiff) -> bool:
    """Whether those that decide what raises an alert were edited."""
    site, before = tx.site, tx.memory.settings
    protect = protected_globs(site, tx.folder)
    settings = repr((protect, tx.folder, site.ignore, site.max_removed))
    tx.memory = replace(tx.memory, settings=settings, protect=protect)
    if settings != before:
        old_urls.forget_ignored(tx, diff.scope)
    return before not in ("", settings)


def _save_tallies(tx: Transaction, diff: SiteDiff) -> None:
    if tallies.save(tx.connection, tx.stored, diff):
        visits.rename_sections(tx.connection, tx.stored, partial(language_section_of, folder=tx.folder))


def _note_visits_left(tx: Transaction, may_go_on: bool = True) -> bool:
    state = tx.visiting
    reasons = state.reasons_allowed(tx.site.follow_up)
    may_sweep = bool(state.sweeps) and Reason.SWEEP in reasons
    is_left = bool(may_go_on and tx.site.probe) and (
        may_sweep or visit_queue.has_any(tx.connection, tx.stored, reasons, state.given_up)
    )
    tx.columns["visits_left"] = is_left
    return is_left and (Reason.ALERT in reasons or tx.occasion.is_recheck)


def _count_problems(tx: Transaction) -> None:
    if tx.problems_changed:
        tx.columns["problems"] = problem_pages.count_open(tx.connection, tx.stored)


def _count_health(tx: Transaction) -> tuple[int, int]:
    """The site keeps it too, since a recheck changes no check."""
    health = 0, 0
    if visits.exist(tx.connection, tx.stored):
        unhealthy = problem_pages.count_unhealthy(tx.connection, tx.stored)
        health = max(visits.count_known(tx.connection, tx.stored), unhealthy), unhealthy
    tx.visiting = replace(tx.visiting, health=health)
    return health


def _with_health(tx: Transaction, check: Check) -> Check:
    known, unhealthy = _count_health(tx)
    return replace(check, known=known, unsound=unhealthy)


def _with_messages(tx: Transaction, result: Result, route: Routing) -> Result:
    began = alerts.incidents_began(tx.connection, tx.stored, result.alerts)
    messages = route(replace(result, incidents_began=began))
    outbox.enqueue(tx.connection, tx.stored.id, messages)
    return replace(result, channels=frozenset(message.channel for message in messages))


def _add_verdicts(tx: Transaction, batch: VisitBatch) -> None:
    """What the first visit saw belongs to a page's change. What later ones see belongs to its problems."""
    conclusive = [seen for seen in batch.visits if not seen.visit.inconclusive]
    left = {seen.page.id: seen.summary for seen in conclusive if not seen.page.listed}
    listed = {seen.page.id: seen.summary for seen in conclusive if seen.page.listed}
    amended = changes.add_visits(tx.connection, left, (Kind.REMOVED, Kind.MOVED), tx.occasion.check)
    amended += changes.add_visits(tx.connection, listed, (Kind.ADDED, Kind.RESTORED), tx.occasion.check)
    checks.count_verdicts(tx.connection, tx.stored, amended)


def _complete_check(tx: Transaction, batch: VisitBatch, worded: Sequence[Alert]) -> None:
    """The visits that follow a check are part of it."""
    found = checks.load(tx.connection, tx.stored, tx.occasion.check)
    assert found is not None
    (check, report), states = found, {alert.state for alert in worded}
    totals = report.visits.including(batch.to_count)
    check = replace(
        _with_health(tx, check),
        raised=check.raised or AlertState.RAISED in states,
        resolved=check.resolved or AlertState.RESOLVED in states,
        edited=check.edited or totals.edited > 0,
    )
    checks.amend(tx.connection, tx.stored, check, replace(report, visits=totals))
