"""Keeps a site's problems in step with what happens, inside the caller's transaction.

`alerts/problems.py` has the rules. This reads the rows that they need, and writes the answers.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain

from sqlalchemy import Connection, select

from sitemon.alerts.page_rules import PEAK_LASTS
from sitemon.alerts.problems import (
    Departure,
    RuleContext,
    after_import,
    after_late_move,
    after_leaving,
    after_relisting,
    after_visit,
    late_moves,
    protection,
)
from sitemon.alerts.site_rules import own_hosts
from sitemon.config.settings import Site
from sitemon.diff.site import SiteDiff
from sitemon.model.address import as_key, host_of, section_of, without_www
from sitemon.model.alert import (
    Rule,
)
from sitemon.model.alert_memory import AlertMemory, CheckSincePeak
from sitemon.model.change import Change, Kind, Silent
from sitemon.model.memory import Scope
from sitemon.model.problem import Ending, Presence, Problem
from sitemon.model.visit import JudgedVisit, Sweep
from sitemon.spool import batched
from sitemon.store import alerts, changes, clicks, problems, schema, sites, visits
from sitemon.store.schema import decode
from sitemon.store.sites import StoredSite

LAPSES_AFTER = timedelta(days=90)
_CLOSED_ARE_KEPT = PEAK_LASTS + timedelta(days=1)
_TIDY_EVERY = timedelta(hours=23)
_DROPPED_FILES_KEPT = 50
_ROWS_AT_ONCE = 5_000

_row = schema.problems.c


class ProblemUpdater:
    def __init__(
        self,
        connection: Connection,
        stored: StoredSite,
        site: Site,
        folder: str | None,
        check: int,
        now: datetime,
    ) -> None:
        self.connection = connection
        self.stored = stored
        self.alerts = alerts.latest(connection, stored)
        self._open = {rule: alert for rule, alert in self.alerts.items() if alert.closed_at is None}
        numbers = {alert.number: rule for rule, alert in self._open.items()}
        self.context = RuleContext(site, folder, check, now, numbers, clicks.top_pages(connection, stored))
        self.touched: set[int] = set()  # the checks whose problems have changed
        self.settings_edited = False
        self._had_problems = problems.exist(connection, stored)
        columns = schema.sites.c.watch, schema.sites.c.clicks, schema.sites.c.clicks_at
        text, self.site_clicks, self.clicks_at = connection.execute(
            select(*columns).where(schema.sites.c.id == stored.id)
        ).one()
        self.alert_memory = decode(AlertMemory, text)

    def apply_changes(self, diff: SiteDiff, alert_memory: AlertMemory) -> None:
        """Follow a check's changes. Its pages and changes must be stored, and its tallies not yet."""
        connection, context = self.connection, self.context
        retired = _retired_files(diff, self.alert_memory)
        self.alert_memory = replace(
            alert_memory,
            since_peak=self.alert_memory.since_peak,
            came_since_told=self.alert_memory.came_since_told,
            dropped_files=_dropped_files(diff, alert_memory),
        )
        self._apply_settings(diff.scope)
        undone = self._undone_moves(diff)
        mended = self._apply_returns(diff)
        if Rule.REMOVALS in self._open:
            came = self.alert_memory.came_since_told + max(diff.came - mended, 0)
            self.alert_memory = replace(self.alert_memory, came_since_told=came)
        for batch in batched(self._departures(diff, undone), _ROWS_AT_ONCE):
            self._apply_departures(batch, diff, retired)
        if self._had_problems:
            held = {change.page for change in diff.held}
            back = (
                p for p in problems.where(connection, self.stored, problems.IS_HELD) if p.page not in held
            )
            problems.close(connection, (problem.page for problem in back), Ending.RELISTED, context.now)
            self._close(diff.changes.of_kind(Kind.EXPIRED), Ending.CLEANED_UP)
            self._close(diff.changes.of_kind(Silent.LEFT), Ending.IGNORED)
            self._tidy()
        if context.check in self.touched or (self.alert_memory.since_peak and diff.came):
            step = CheckSincePeak(context.check, context.now, diff.came)
            self.alert_memory = replace(self.alert_memory, since_peak=(*self.alert_memory.since_peak, step))
            self.touched.add(context.check)

    def apply_visits(self, judged_visits: Sequence[JudgedVisit], sweeps: Iterable[Sweep]) -> None:
        connection, context = self.connection, self.context
        visits.save(connection, self.stored, context.check, judged_visits)
        stored = problems.of_pages(connection, [seen.page.id for seen in judged_visits])
        told = {s: problems.told_of(connection, self.stored, s, context.open_alerts) for s in sweeps}
        sizes = Counter(
            sites.sizes_of(connection, self.stored, [*{section_of(s.page.key) for s in judged_visits}])
        )
        pairs, alerts_changed = [], set[int | None]()
        for seen in judged_visits:
            before, kind = stored.get(seen.page.id), seen.record and seen.record.problem
            section = section_of(seen.page.key)
            alike = (p for s, p in told.items() if p and s.kind is kind and s.covers(section, sizes[section]))
            after = after_visit(before, seen, context, next(alike, None))
            if after:
                pairs.append((before, after))
            if before:
                alerts_changed |= before.alerts_to_revisit(after)
        self._save(pairs)
        if numbers := [number for number in context.open_alerts if number in alerts_changed]:
            problems.mark_due(connection, self.stored, numbers, context.check)

    def apply_clicks(self, unlisted: Iterable[tuple[int, str]]) -> None:
        """Follow an import: the addresses with clicks that no sitemap lists are to be visited."""
        connection, context = self.connection, self.context
        earlier = problems.IS_OPEN, _row.presence == Presence.CLICKED.value, ~problems.HAS_CLICKS
        problems.close(
            connection,
            (p.page for p in problems.where(connection, self.stored, *earlier)),
            Ending.IGNORED,
            context.now,
        )
        for batch in batched(unlisted if context.site.probe else (), _ROWS_AT_ONCE):
            stored = problems.of_pages(connection, [page for page, _ in batch])
            self._save(
                (stored.get(page), after_import(page, key, stored.get(page), context)) for page, key in batch
            )

    def _apply_settings(self, scope: Scope) -> None:
        site, counts = self.context.site, scope.page_filter()
        settings = repr(
            (protection(site, scope.folder), scope.folder, site.ignore, site.max_removed, self.clicks_at)
        )
        self.settings_edited = self.alert_memory.settings not in ("", settings)
        if self._had_problems and self.alert_memory.settings != settings:
            is_protected = self.context.is_protected
            for batch in batched(
                problems.where(self.connection, self.stored, problems.IS_OPEN), _ROWS_AT_ONCE
            ):
                ordinary = [
                    p._replace(protected=False)
                    for p in batch
                    if p.protected and not is_protected(as_key(p.url))
                ]
                problems.save(self.connection, self.stored, ordinary)
                ignored = (problem.page for problem in batch if counts and not counts(as_key(problem.url)))
                problems.close(self.connection, ignored, Ending.IGNORED, self.context.now)
        self.alert_memory = replace(self.alert_memory, settings=settings)

    def _undone_moves(self, diff: SiteDiff) -> set[str | None]:
        """The addresses from which pages have gone back, after a move that never had working redirects."""
        undone = set()
        if self._had_problems and diff.found.relisted:
            for batch in batched(diff.changes.of_kind(Silent.ARRIVED), _ROWS_AT_ONCE):
                stored = problems.of_pages(self.connection, [change.page for change in batch])
                broken = {p.page for p in stored.values() if p.is_serious or (p.moved_to and not p.hops)}
                undone |= {change.target for change in batch if change.page in broken}
        return undone

    def _apply_returns(self, diff: SiteDiff) -> int:
        """Returns how many lost pages are back, under their own address or a new one."""
        connection, context = self.connection, self.context
        if not self._had_problems:
            return 0
        returned = set()  # a lost page that is back stands for itself alone
        for ids in batched(diff.found.relisted, _ROWS_AT_ONCE):
            stored = problems.of_pages(connection, ids)
            returned |= {problem.page for problem in stored.values() if problem.is_serious}
            self._save((before, after_relisting(before, context)) for before in stored.values())
        if not context.open_alerts or not (
            diff.changes.count(Kind.ADDED) or diff.changes.count(Kind.RESTORED)
        ):
            return len(returned)
        removed = (
            problems.IS_SERIOUS,
            _row.presence == Presence.REMOVED.value,
            problems.in_alerts(context.open_alerts),
        )
        new = chain(diff.changes.of_kind(Kind.ADDED), diff.changes.of_kind(Kind.RESTORED))
        moves = late_moves(
            problems.where(connection, self.stored, *removed), (c for c in new if c.page not in returned)
        )
        moved = 0
        for batch in batched(moves, _ROWS_AT_ONCE):
            moved += len(batch)
            stored = problems.of_pages(connection, [page for page, _, _ in batch])
            self._save(
                (stored[page], after_late_move(stored[page], to, rule, context)) for page, to, rule in batch
            )
        return len(returned) + moved

    def _departures(
        self, diff: SiteDiff, undone: set[str | None]
    ) -> Iterator[tuple[Change, Presence | None]]:
        """Each page that left, with no presence if that loses nothing whatever a visit finds."""
        site, alert = self.context.site, self._open.get(Rule.FOREIGN_HOST)
        own = own_hosts(site, self.alert_memory, diff.hosts_before, alert.tracked.names if alert else ())
        leaked = {host for host in (alert.tracked.names if alert else ()) if without_www(host) not in own}

        def is_leaked(change: Change) -> bool:
            return bool(leaked) and host_of(change.key) in leaked

        for change in diff.changes.of_kind(Kind.REMOVED):
            yield change, None if is_leaked(change) else Presence.REMOVED
        for change in diff.changes.of_kind(Kind.MOVED) if site.probe or self._had_problems else ():
            is_judged = site.probe and not is_leaked(change) and change.old_url not in undone
            yield change, Presence.MOVED if is_judged else None
        has_unread = any(status.record.content is None for status in diff.statuses.values())
        for change in diff.held:
            # A file that fails under a new name is `unreadable`: its pages are missing from no healthy one.
            file = diff.statuses[change.file]
            is_renamed = file.record.replaced_by or (file.outcome is None and has_unread)
            if change.kind is Kind.REMOVED and not is_leaked(change) and not is_renamed:
                yield change, Presence.HELD
        if leaked:
            leaving = filter(is_leaked, diff.changes.of_kind(Kind.REMOVED))
            for change in changes.stranded(
                self.connection, self.stored, leaving, lambda key: without_www(host_of(key)) in own
            ):
                yield change, Presence.REMOVED

    def _apply_departures(
        self, batch: list[tuple[Change, Presence | None]], diff: SiteDiff, retired: set[int]
    ) -> None:
        self._close((change for change, presence in batch if presence is None), Ending.CLEANED_UP)
        left = [(change, presence, section_of(change.key)) for change, presence in batch if presence]
        sizes = Counter(sites.sizes_of(self.connection, self.stored, [*{section for _, _, section in left}]))
        stored = (
            problems.of_pages(self.connection, [change.page for change, _, _ in left])
            if self._had_problems
            else {}
        )
        size, is_protected = sum(diff.hosts_before.values()), self.context.is_protected
        departures = (
            Departure(
                change,
                presence,
                section,
                sizes[section],
                size,
                is_protected(change.key),
                change.file in retired,
            )
            for change, presence, section in left
        )
        self._save(
            (before, after_leaving(before, departure, self.context))
            for departure in departures
            for before in [stored.get(departure.change.page)]
        )

    def _tidy(self) -> None:
        now, last = self.context.now, self.alert_memory.tidied_at
        if last is None or abs(now - last) >= _TIDY_EVERY:
            limits = now - LAPSES_AFTER, now - _CLOSED_ARE_KEPT
            problems.tidy(self.connection, self.stored, self.context.open_alerts, now, *limits)
            self.alert_memory = replace(self.alert_memory, tidied_at=now)

    def _close(self, left: Iterable[Change], ending: Ending) -> None:
        if self._had_problems:
            problems.close(self.connection, (change.page for change in left), ending, self.context.now)

    def _save(self, pairs: Iterable[tuple[Problem | None, Problem]]) -> None:
        changed = []
        for before, after in pairs:
            if after != before:
                changed.append(after)
                if before is None or _gist(before) != _gist(after):
                    self.touched.add(after.check)
        problems.save(self.connection, self.stored, changed)


def _gist(problem: Problem) -> Problem:
    """Without what changes at every visit."""
    return problem._replace(visited_at=problem.visited_at and problem.since, tried_in=0, inconclusive=None)


def _retired_files(diff: SiteDiff, alert_memory: AlertMemory) -> set[int]:
    """The acknowledged files, and those under them, that fail or are no longer named."""
    accepted = set(map(as_key, alert_memory.accepted_files))
    return {
        number
        for number, status in diff.statuses.items()
        if accepted and {status.record.place.key, status.record.place.parent} & accepted
        if status.outcome is None or status.outcome.error
    }


def _dropped_files(diff: SiteDiff, alert_memory: AlertMemory) -> dict[int, tuple[str, bool]]:
    """Their records are deleted, but an alert may have to name them."""
    places = {n: status.record.place for n, status in diff.statuses.items() if status.outcome is None}
    read = diff.statuses.keys() - places.keys()
    dropped = {number: file for number, file in alert_memory.dropped_files.items() if number not in read}
    dropped |= {
        n: (place.url, bool(place.parent)) for n, place in places.items() if n in diff.found.missing_from
    }
    return dict([*dropped.items()][-_DROPPED_FILES_KEPT:])
