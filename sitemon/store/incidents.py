"""Keeps a site's problems and alerts in step with what happens, inside the caller's transaction.

What follows from what is decided in `alerts/`. This reads the rows that it needs, and writes the answers.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain

from sqlalchemy import Connection, select, true, update

from sitemon.alerts import lifecycle
from sitemon.alerts.lifecycle import Assessment
from sitemon.alerts.page_rules import PEAK_LASTS, Problems
from sitemon.alerts.problems import (
    Departure,
    Occasion,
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
from sitemon.diff.outcome import Outcome
from sitemon.model.address import as_key, host_of, section_of, without_www
from sitemon.model.alert import (
    PROBLEM_RULES,
    AlertEvent,
    AlertRecord,
    AlertState,
    EventKind,
    Facts,
    Rule,
    Share,
)
from sitemon.model.change import Change, Kind, Silent
from sitemon.model.memory import FileRecord, Scope
from sitemon.model.observation import Observation, Sweep, Visiting
from sitemon.model.problem import Ending, Presence, Problem, ProblemGroup
from sitemon.model.watch import Step, Watch
from sitemon.spool import batched
from sitemon.store import alerts, bulk, changes, clicks, problems, schema, sites, visits
from sitemon.store.schema import decode, encode
from sitemon.store.sites import StoredSite

LAPSES_AFTER = timedelta(days=90)
_CLOSED_ARE_KEPT = PEAK_LASTS + timedelta(days=1)
_TIDY_EVERY = timedelta(hours=23)
_DROPPED_FILES_KEPT = 50
_ROWS_AT_ONCE = 5_000

_row = schema.problems.c


class Incidents:
    def __init__(
        self,
        connection: Connection,
        stored: StoredSite,
        site: Site,
        folder: str | None,
        check: int,
        now: datetime,
    ) -> None:
        self._connection = connection
        self._stored = stored
        self._alerts = alerts.latest(connection, stored)
        numbers = {alert.number: rule for rule, alert in self._alerts.items() if alert.closed_at is None}
        self._occasion = Occasion(site, folder, check, now, numbers, clicks.top_pages(connection, stored))
        self._touched: set[int] = set()  # the checks whose problems have changed
        self._settings_edited = False
        self._had_problems = problems.exist(connection, stored)
        columns = schema.sites.c.watch, schema.sites.c.clicks, schema.sites.c.clicks_at
        text, *self._clicks = connection.execute(select(*columns).where(schema.sites.c.id == stored.id)).one()
        self.watch = decode(Watch, text)

    def take_listing(self, outcome: Outcome, watch: Watch) -> None:
        """Follow a check's changes. Its pages and changes must be stored, and its tallies not yet."""
        connection, occasion = self._connection, self._occasion
        retired = _retired_files(outcome, self.watch)
        self.watch = replace(
            watch,
            since_peak=self.watch.since_peak,
            came_since_told=self.watch.came_since_told,
            dropped_files=_dropped_files(outcome, watch),
        )
        self._take_settings(outcome.scope)
        undone = self._undone_moves(outcome)
        mended = self._take_returns(outcome)
        if self._open(Rule.REMOVALS):
            came = self.watch.came_since_told + max(outcome.came - mended, 0)
            self.watch = replace(self.watch, came_since_told=came)
        for batch in batched(self._departures(outcome, undone), _ROWS_AT_ONCE):
            self._take_departures(batch, outcome, retired)
        if self._had_problems:
            held = {change.page for change in outcome.held}
            back = (
                p for p in problems.where(connection, self._stored, problems.IS_HELD) if p.page not in held
            )
            problems.close(connection, (problem.page for problem in back), Ending.RELISTED, occasion.now)
            self._close(outcome.changes.rows(Kind.EXPIRED), Ending.CLEANED_UP)
            self._close(outcome.changes.rows(Silent.LEFT), Ending.IGNORED)
            self._tidy()
        if occasion.check in self._touched or (self.watch.since_peak and outcome.came):
            step = Step(occasion.check, occasion.now, outcome.came)
            self.watch = replace(self.watch, since_peak=(*self.watch.since_peak, step))
            self._touched.add(occasion.check)

    def take_visits(self, observations: Sequence[Observation], sweeps: Iterable[Sweep]) -> None:
        connection, occasion = self._connection, self._occasion
        visits.save(connection, self._stored, occasion.check, observations)
        stored = problems.of_pages(connection, [seen.page.id for seen in observations])
        told = {s: problems.told_of(connection, self._stored, s, occasion.open_alerts) for s in sweeps}
        sizes = Counter(
            sites.sizes_of(connection, self._stored, [*{section_of(s.page.key) for s in observations}])
        )
        pairs, alerts_changed = [], set[int | None]()
        for seen in observations:
            before, kind = stored.get(seen.page.id), seen.record and seen.record.problem
            section = section_of(seen.page.key)
            alike = (p for s, p in told.items() if p and s.kind is kind and s.covers(section, sizes[section]))
            after = after_visit(before, seen, occasion, next(alike, None))
            if after:
                pairs.append((before, after))
            if before:
                alerts_changed |= before.alerts_to_revisit(after)
        self._save(pairs)
        if numbers := [number for number in occasion.open_alerts if number in alerts_changed]:
            problems.mark_due(connection, self._stored, numbers, occasion.check)

    def assess(
        self, visiting: Visiting, of_site: Mapping[Rule, Assessment] | None = None
    ) -> list[AlertEvent]:
        """Raise, follow and resolve alerts. Only a check has assessments of the site as a whole."""
        events: list[AlertEvent] = []
        by_check = of_site is not None
        has_held = by_check and problems.count(self._connection, self._stored, problems.IS_HELD)
        if self._touched or has_held or (by_check and any(map(self._open, PROBLEM_RULES))):
            found = self._problems(visiting)
            for rule in PROBLEM_RULES:
                if alert := self._open(rule):
                    events += self._follow(alert, found.assess(rule, alert, None), by_check)
                if not self._open(rule):
                    found = self._problems(visiting) if alert else found
                    events += self._raise(rule, found.assess(rule, None, self._alerts.get(rule)))
            # An alert about removals answers for every loss up to its end, so the peak starts afresh.
            has_alert = self._open(Rule.REMOVALS) or any(
                event.alert.rule is Rule.REMOVALS for event in events
            )
            self.watch = replace(self.watch, since_peak=() if has_alert else found.steps_since_peak())
        for rule, assessment in (of_site or {}).items():
            alert = self._open(rule)
            events += self._follow(alert, assessment, True) if alert else self._raise(rule, assessment)
        if not (self._open(Rule.FOREIGN_HOST) or self._open(Rule.REMOVALS)):
            self.watch = replace(self.watch, former_hosts=())
        return events

    def acknowledge(self, rules: Collection[Rule], pages: Sequence[int]) -> tuple[list[AlertEvent], int]:
        """Accept these rules' alerts, or these pages' problems, or with neither everything.

        Returns the events and the number of problems.
        """
        connection, now = self._connection, self._occasion.now
        chosen = [] if pages else [*filter(None, map(self._open, rules or Rule))]
        conditions: list[problems.Condition]
        if rules:
            conditions = [
                problems.of_alert(a) | (_row.alert == a.number) for a in chosen if a.rule in PROBLEM_RULES
            ]
        else:
            conditions = [bulk.among(connection, _row.page_id, pages) if pages else true()]
        number = sum(problems.acknowledge(connection, self._stored, which, now) for which in conditions)
        visits.accept_problems(connection, self._stored)
        events = [self._accept(alert) for alert in chosen]
        unreadable = self._open(Rule.UNREADABLE)
        follows_from_robots = any(alert.rule is Rule.ROBOTS for alert in chosen)
        if (
            unreadable
            and follows_from_robots
            and set(unreadable.subjects.names) <= set(self.watch.accepted_files)
        ):
            events.append(self._accept(unreadable))
        for alert, facts in self._current_facts():
            if facts.pages < alert.facts.pages:
                partly = lifecycle.event(alert, EventKind.PAGES_ACKNOWLEDGED, facts, self._occasion)
                events.append(self._store(partly) if facts.pages else self._accept(alert))
        return events, number

    def take_clicks(self, unlisted: Iterable[tuple[int, str]]) -> None:
        """Follow an import. It changes what the open alerts say, and raises or closes none."""
        connection, occasion = self._connection, self._occasion
        earlier = problems.IS_OPEN, _row.presence == Presence.CLICKED.value, ~problems.HAS_CLICKS
        problems.close(
            connection,
            (p.page for p in problems.where(connection, self._stored, *earlier)),
            Ending.IGNORED,
            occasion.now,
        )
        for batch in batched(unlisted if occasion.site.probe else (), _ROWS_AT_ONCE):
            stored = problems.of_pages(connection, [page for page, _ in batch])
            self._save(
                (stored.get(page), after_import(page, key, stored.get(page), occasion)) for page, key in batch
            )
        for alert, facts in self._current_facts():
            self._store(lifecycle.event(alert, EventKind.OPEN, facts, occasion))

    def finish(self, **columns: object) -> None:
        """Store what the rules remember, with these columns of the site's row."""
        wrong = _row.kind.is_not(None), problems.IS_UNACKNOWLEDGED
        values = {
            "watch": encode(self.watch),
            "problems": problems.count(self._connection, self._stored, *wrong),
        }
        self._connection.execute(
            update(schema.sites).where(schema.sites.c.id == self._stored.id).values(values | columns)
        )

    def _current_facts(self) -> list[tuple[AlertRecord, Facts]]:
        still_open = [alert for alert in map(self._open, PROBLEM_RULES) if alert and not alert.facts.is_clear]
        found = self._problems(Visiting()) if still_open else None
        return [(alert, found.assess(alert.rule, alert, None).facts) for alert in still_open if found]

    def _take_settings(self, scope: Scope) -> None:
        site, counts = self._occasion.site, scope.page_filter()
        settings = repr(
            (protection(site, scope.folder), scope.folder, site.ignore, site.max_removed, self._clicks[1])
        )
        self._settings_edited = self.watch.settings not in ("", settings)
        if self._had_problems and self.watch.settings != settings:
            is_protected = self._occasion.is_protected
            for batch in batched(
                problems.where(self._connection, self._stored, problems.IS_OPEN), _ROWS_AT_ONCE
            ):
                ordinary = [
                    p._replace(protected=False)
                    for p in batch
                    if p.protected and not is_protected(as_key(p.url))
                ]
                problems.save(self._connection, self._stored, ordinary)
                ignored = (problem.page for problem in batch if counts and not counts(as_key(problem.url)))
                problems.close(self._connection, ignored, Ending.IGNORED, self._occasion.now)
        self.watch = replace(self.watch, settings=settings)

    def _undone_moves(self, outcome: Outcome) -> set[str | None]:
        """The addresses from which pages have gone back, after a move that never had working redirects."""
        undone = set()
        if self._had_problems and outcome.found.relisted:
            for batch in batched(outcome.changes.rows(Silent.ARRIVED), _ROWS_AT_ONCE):
                stored = problems.of_pages(self._connection, [change.page for change in batch])
                broken = {p.page for p in stored.values() if p.is_serious or (p.moved_to and not p.hops)}
                undone |= {change.target for change in batch if change.page in broken}
        return undone

    def _take_returns(self, outcome: Outcome) -> int:
        """Returns how many lost pages are back, under their own address or a new one."""
        connection, occasion = self._connection, self._occasion
        if not self._had_problems:
            return 0
        returned = set()  # a lost page that is back stands for itself alone
        for ids in batched(outcome.found.relisted, _ROWS_AT_ONCE):
            stored = problems.of_pages(connection, ids)
            returned |= {problem.page for problem in stored.values() if problem.is_serious}
            self._save((before, after_relisting(before, occasion)) for before in stored.values())
        if not occasion.open_alerts or not (
            outcome.changes.count(Kind.ADDED) or outcome.changes.count(Kind.RESTORED)
        ):
            return len(returned)
        removed = (
            problems.IS_SERIOUS,
            _row.presence == Presence.REMOVED.value,
            problems.in_alerts(occasion.open_alerts),
        )
        new = chain(outcome.changes.rows(Kind.ADDED), outcome.changes.rows(Kind.RESTORED))
        moves = late_moves(
            problems.where(connection, self._stored, *removed), (c for c in new if c.page not in returned)
        )
        moved = 0
        for batch in batched(moves, _ROWS_AT_ONCE):
            moved += len(batch)
            stored = problems.of_pages(connection, [page for page, _, _ in batch])
            self._save(
                (stored[page], after_late_move(stored[page], to, rule, occasion)) for page, to, rule in batch
            )
        return len(returned) + moved

    def _departures(
        self, outcome: Outcome, undone: set[str | None]
    ) -> Iterator[tuple[Change, Presence | None]]:
        """Each page that left, with no presence if that loses nothing whatever a visit finds."""
        site, alert = self._occasion.site, self._open(Rule.FOREIGN_HOST)
        own = own_hosts(site, self.watch, outcome.hosts_before, alert.subjects.names if alert else ())
        leaked = {host for host in (alert.subjects.names if alert else ()) if without_www(host) not in own}

        def is_leaked(change: Change) -> bool:
            return bool(leaked) and host_of(change.key) in leaked

        for change in outcome.changes.rows(Kind.REMOVED):
            yield change, None if is_leaked(change) else Presence.REMOVED
        for change in outcome.changes.rows(Kind.MOVED) if site.probe or self._had_problems else ():
            is_judged = site.probe and not is_leaked(change) and change.old_url not in undone
            yield change, Presence.MOVED if is_judged else None
        has_unread = any(status.record.content is None for status in outcome.statuses.values())
        for change in outcome.held:
            # A file that fails under a new name is `unreadable`: its pages are missing from no healthy one.
            file = outcome.statuses[change.file]
            is_renamed = file.record.replaced_by or (file.outcome is None and has_unread)
            if change.kind is Kind.REMOVED and not is_leaked(change) and not is_renamed:
                yield change, Presence.HELD
        if leaked:
            leaving = filter(is_leaked, outcome.changes.rows(Kind.REMOVED))
            for change in changes.stranded(
                self._connection, self._stored, leaving, lambda key: without_www(host_of(key)) in own
            ):
                yield change, Presence.REMOVED

    def _take_departures(
        self, batch: list[tuple[Change, Presence | None]], outcome: Outcome, retired: set[int]
    ) -> None:
        self._close((change for change, presence in batch if presence is None), Ending.CLEANED_UP)
        left = [(change, presence, section_of(change.key)) for change, presence in batch if presence]
        sizes = Counter(
            sites.sizes_of(self._connection, self._stored, [*{section for _, _, section in left}])
        )
        stored = (
            problems.of_pages(self._connection, [change.page for change, _, _ in left])
            if self._had_problems
            else {}
        )
        size, is_protected = sum(outcome.hosts_before.values()), self._occasion.is_protected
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
            (before, after_leaving(before, departure, self._occasion))
            for departure in departures
            for before in [stored.get(departure.change.page)]
        )

    def _tidy(self) -> None:
        now, last = self._occasion.now, self.watch.tidied_at
        if last is None or abs(now - last) >= _TIDY_EVERY:
            limits = now - LAPSES_AFTER, now - _CLOSED_ARE_KEPT
            problems.tidy(self._connection, self._stored, self._occasion.open_alerts, now, *limits)
            self.watch = replace(self.watch, tidied_at=now)

    def _close(self, left: Iterable[Change], ending: Ending) -> None:
        if self._had_problems:
            problems.close(self._connection, (change.page for change in left), ending, self._occasion.now)

    def _save(self, pairs: Iterable[tuple[Problem | None, Problem]]) -> None:
        changed = []
        for before, after in pairs:
            if after != before:
                changed.append(after)
                if before is None or _gist(before) != _gist(after):
                    self._touched.add(after.check)
        problems.save(self._connection, self._stored, changed)

    def _open(self, rule: Rule) -> AlertRecord | None:
        alert = self._alerts.get(rule)
        return alert if alert and alert.closed_at is None else None

    def _problems(self, visiting: Visiting) -> Problems:
        site, sweeps = self._occasion.site, visiting.sweeps
        may_visit = site.probe > 0 and visiting.follow_ups < site.follow_up and not visiting.given_up
        due = problems.is_due(self._occasion.check), problems.in_alerts(self._occasion.open_alerts)
        groups = problems.groups(self._connection, self._stored)
        files = self._files(groups)
        large = visits.large_sections(self._connection, self._stored) if sweeps else {}
        small = sites.size_of(self._connection, self._stored) - sum(large.values())
        return Problems(
            self._occasion,
            groups,
            self._touched,
            self.watch,
            sweeps,
            small,
            files,
            self._settings_edited,
            visits_go_on=may_visit and problems.count(self._connection, self._stored, *due) > 0,
        )

    def _files(self, groups: list[ProblemGroup]) -> dict[int, Share]:
        found = {
            number: Share(url, 0, fate="not in its index" if had_index else "not in robots.txt")
            for number, (url, had_index) in self.watch.dropped_files.items()
        }
        row, numbers = schema.files.c, [*{group.file for group in groups if group.counts}]
        query = select(row.record).where(
            row.site_id == self._stored.id, bulk.among(self._connection, row.number, numbers)
        )
        for record in (decode(FileRecord, text) for text in self._connection.scalars(query)):
            is_empty = record.content is not None and not record.content.pages
            fate = "failing" if record.failures else "empty" if is_empty else None
            found.setdefault(record.number, Share(record.place.url, 0, fate=fate))
        return found

    def _raise(self, rule: Rule, found: Assessment) -> list[AlertEvent]:
        if not found.raises or self._is_muted(rule):
            return []
        number = 1 + max((alert.number for alert in self._alerts.values()), default=0)
        return [
            self._store(lifecycle.raised(rule, found, self._alerts.get(rule), number, self._occasion), found)
        ]

    def _follow(self, alert: AlertRecord, found: Assessment, by_check: bool) -> list[AlertEvent]:
        if self._is_muted(alert.rule):
            found = Assessment(Facts(by_config=True), is_over=True)
        return [self._store(lifecycle.followed(alert, found, self._occasion, by_check), found)]

    def _is_muted(self, rule: Rule) -> bool:
        """What happens to a competitor's pages is news, and no cause for alarm."""
        return self._occasion.site.is_competitor and rule is not Rule.UNREADABLE

    def _accept(self, alert: AlertRecord) -> AlertEvent:
        """One acknowledgement covers its consequences."""
        watch, rule = self.watch, alert.rule
        if rule is Rule.REMOVALS:
            watch = replace(watch, since_peak=())
        if rule in (Rule.UNREADABLE, Rule.ROBOTS):
            files = alert.subjects.names if rule is Rule.UNREADABLE else watch.barred_files
            watch = replace(watch, accepted_files=(*watch.accepted_files, *files))
        if rule is Rule.ROBOTS or alert.subjects.visits:
            watch = replace(watch, visits_worked=False, inconclusive_checks=0)
        self.watch = watch
        return self._store(lifecycle.acknowledged(alert, self._occasion))

    def _store(self, event: AlertEvent, found: Assessment | None = None) -> AlertEvent:
        connection, site, alert = self._connection, self._stored, event.alert
        facts = replace(event.facts, is_competitor=self._occasion.site.is_competitor)
        if facts.clicks:
            facts = replace(facts, site_clicks=self._clicks[0], clicks_at=self._clicks[1])
        if alert.rule in PROBLEM_RULES:
            if found:
                problems.claim(
                    connection, site, alert, *found.claim, told=event.kind.state is AlertState.RAISED
                )
            if alert.rule is Rule.REMOVALS and event.kind.state is AlertState.RAISED:
                self.watch = replace(self.watch, came_since_told=0)
            if alert.closed_at:
                problems.mark_told(connection, site, alert)
            if event.kind is not EventKind.ACKNOWLEDGED and (facts.pages or alert.rule is Rule.PROTECTED):
                facts = replace(
                    facts,
                    problems=replace(facts.problems, examples=problems.examples(connection, site, alert)),
                )
        event = event._replace(alert=replace(alert, facts=facts), facts=facts)
        alerts.save(connection, site, event)
        self._alerts[alert.rule] = event.alert
        return event


def _gist(problem: Problem) -> Problem:
    """Without what changes at every visit."""
    return problem._replace(visited_at=problem.visited_at and problem.since, tried_in=0, inconclusive=None)


def _retired_files(outcome: Outcome, watch: Watch) -> set[int]:
    """The acknowledged files, and those under them, that fail or are no longer named."""
    accepted = set(map(as_key, watch.accepted_files))
    return {
        number
        for number, status in outcome.statuses.items()
        if accepted and {status.record.place.key, status.record.place.parent} & accepted
        if status.outcome is None or status.outcome.error
    }


def _dropped_files(outcome: Outcome, watch: Watch) -> dict[int, tuple[str, bool]]:
    """Their records are deleted, but an alert may have to name them."""
    places = {n: status.record.place for n, status in outcome.statuses.items() if status.outcome is None}
    read = outcome.statuses.keys() - places.keys()
    dropped = {number: file for number, file in watch.dropped_files.items() if number not in read}
    dropped |= {
        n: (place.url, bool(place.parent)) for n, place in places.items() if n in outcome.found.missing_from
    }
    return dict([*dropped.items()][-_DROPPED_FILES_KEPT:])
