"""Raises, updates and closes a site's alerts once its problems are up to date, in the same transaction.

`alerts/` has the rules. This reads the rows that they need, and writes the answers.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select, true, update

from sitemon.alerts import lifecycle
from sitemon.alerts.lifecycle import Assessment
from sitemon.alerts.page_rules import PageRules
from sitemon.model.alert import (
    PROBLEM_RULES,
    Affected,
    AlertEvent,
    AlertRecord,
    AlertState,
    EventKind,
    Facts,
    Rule,
)
from sitemon.model.memory import FileRecord
from sitemon.model.problem import ProblemGroup
from sitemon.model.visit import VisitsLeft
from sitemon.store import alerts, bulk, problems, schema, sites, visits
from sitemon.store.problem_updates import ProblemUpdater
from sitemon.store.schema import decode, encode

_row = schema.problems.c


class AlertUpdater:
    def __init__(self, updated: ProblemUpdater) -> None:
        self._connection, self._stored, self._context = updated.connection, updated.stored, updated.context
        self._touched, self._settings_edited = updated.touched, updated.settings_edited
        self._site_clicks, self._clicks_at = updated.site_clicks, updated.clicks_at
        self._alerts, self._memory = updated.alerts, updated.alert_memory

    def assess(
        self, visiting: VisitsLeft, of_site: Mapping[Rule, Assessment] | None = None
    ) -> list[AlertEvent]:
        """Raise, follow and resolve alerts. Only a check has assessments of the site as a whole."""
        events: list[AlertEvent] = []
        by_check = of_site is not None
        has_held = by_check and problems.count(self._connection, self._stored, problems.IS_HELD)
        if self._touched or has_held or (by_check and any(map(self._open, PROBLEM_RULES))):
            rules = self._rules(visiting)
            for rule in PROBLEM_RULES:
                if alert := self._open(rule):
                    events += self._update(alert, rules.assess(rule, alert, None), by_check)
                if not self._open(rule):
                    if alert:  # closing it has marked its problems as told
                        rules = self._rules(visiting)
                    events += self._raise(rule, rules.assess(rule, None, self._alerts.get(rule)))
            # An alert about removals covers every loss up to its end, so the peak starts afresh.
            has_alert = self._open(Rule.REMOVALS) or any(
                event.alert.rule is Rule.REMOVALS for event in events
            )
            self._memory = replace(self._memory, since_peak=() if has_alert else rules.steps_since_peak())
        for rule, assessment in (of_site or {}).items():
            alert = self._open(rule)
            events += self._update(alert, assessment, by_check) if alert else self._raise(rule, assessment)
        if not (self._open(Rule.FOREIGN_HOST) or self._open(Rule.REMOVALS)):
            self._memory = replace(self._memory, former_hosts=())
        return events

    def acknowledge(self, rules: Collection[Rule], pages: Sequence[int]) -> tuple[list[AlertEvent], int]:
        """Accept these rules' alerts, or these pages' problems, or with neither everything.

        Returns the events and the number of problems.
        """
        connection, now = self._connection, self._context.now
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
        accepts_robots = any(alert.rule is Rule.ROBOTS for alert in chosen)
        if accepts_robots and unreadable and {*unreadable.tracked.names} <= {*self._memory.accepted_files}:
            events.append(self._accept(unreadable))
        for alert, facts in self._current_facts():
            if facts.pages < alert.facts.pages:
                partly = lifecycle.event(alert, EventKind.PAGES_ACKNOWLEDGED, facts, self._context)
                events.append(self._store(partly) if facts.pages else self._accept(alert))
        return events, number

    def refresh(self) -> None:
        """Bring what the open alerts say up to date, and raise or close none."""
        for alert, facts in self._current_facts():
            self._store(lifecycle.event(alert, EventKind.OPEN, facts, self._context))

    def finish(self, **columns: object) -> None:
        """Store what the rules remember, with these columns of the site's row."""
        wrong = _row.kind.is_not(None), problems.IS_UNACKNOWLEDGED
        values = {
            "watch": encode(self._memory),
            "problems": problems.count(self._connection, self._stored, *wrong),
        }
        self._connection.execute(
            update(schema.sites).where(schema.sites.c.id == self._stored.id).values(values | columns)
        )

    def _current_facts(self) -> list[tuple[AlertRecord, Facts]]:
        still_open = [alert for alert in map(self._open, PROBLEM_RULES) if alert and not alert.facts.is_clear]
        if not still_open:
            return []
        rules = self._rules(VisitsLeft())
        return [(alert, rules.assess(alert.rule, alert, None).facts) for alert in still_open]

    def _open(self, rule: Rule) -> AlertRecord | None:
        alert = self._alerts.get(rule)
        return alert if alert and alert.closed_at is None else None

    def _rules(self, visiting: VisitsLeft) -> PageRules:
        site, sweeps = self._context.site, visiting.sweeps
        may_visit = site.probe > 0 and visiting.follow_ups < site.follow_up and not visiting.given_up
        due = problems.is_due(self._context.check), problems.in_alerts(self._context.open_alerts)
        groups = problems.groups(self._connection, self._stored)
        large = visits.large_sections(self._connection, self._stored) if sweeps else {}
        small = sites.size_of(self._connection, self._stored) - sum(large.values())
        return PageRules(
            context=self._context,
            groups=groups,
            touched=self._touched,
            memory=self._memory,
            sweeps=sweeps,
            in_small_sections=small,
            files=self._files(groups),
            settings_edited=self._settings_edited,
            visits_go_on=may_visit and problems.count(self._connection, self._stored, *due) > 0,
        )

    def _files(self, groups: list[ProblemGroup]) -> dict[int, Affected]:
        found = {
            number: Affected(url, 0, fate="not in its index" if had_index else "not in robots.txt")
            for number, (url, had_index) in self._memory.dropped_files.items()
        }
        row, numbers = schema.files.c, [*{group.file for group in groups if group.counts}]
        query = select(row.record).where(
            row.site_id == self._stored.id, bulk.among(self._connection, row.number, numbers)
        )
        for record in (decode(FileRecord, text) for text in self._connection.scalars(query)):
            is_empty = record.content is not None and not record.content.pages
            fate = "failing" if record.failures else "empty" if is_empty else None
            found.setdefault(record.number, Affected(record.place.url, 0, fate=fate))
        return found

    def _raise(self, rule: Rule, found: Assessment) -> list[AlertEvent]:
        if not found.raises or self._is_muted(rule):
            return []
        number = 1 + max((alert.number for alert in self._alerts.values()), default=0)
        event = lifecycle.raised(rule, found, self._alerts.get(rule), number, self._context)
        return [self._store(event, found)]

    def _update(self, alert: AlertRecord, found: Assessment, by_check: bool) -> list[AlertEvent]:
        if self._is_muted(alert.rule):
            found = Assessment(Facts(by_config=True), is_over=True)
        return [self._store(lifecycle.updated(alert, found, self._context, by_check), found)]

    def _is_muted(self, rule: Rule) -> bool:
        """What happens to a competitor's pages is news, and no cause for alarm."""
        return self._context.site.is_competitor and rule is not Rule.UNREADABLE

    def _accept(self, alert: AlertRecord) -> AlertEvent:
        """Also remembers what was accepted, so that it raises no further alert."""
        memory, rule = self._memory, alert.rule
        if rule is Rule.REMOVALS:
            memory = replace(memory, since_peak=())
        if rule in (Rule.UNREADABLE, Rule.ROBOTS):
            files = alert.tracked.names if rule is Rule.UNREADABLE else memory.barred_files
            memory = replace(memory, accepted_files=(*memory.accepted_files, *files))
        if rule is Rule.ROBOTS or alert.tracked.visits:
            memory = replace(memory, visits_worked=False, inconclusive_checks=0)
        self._memory = memory
        return self._store(lifecycle.acknowledged(alert, self._context))

    def _store(self, event: AlertEvent, found: Assessment | None = None) -> AlertEvent:
        connection, site, alert = self._connection, self._stored, event.alert
        facts = replace(event.facts, is_competitor=self._context.site.is_competitor)
        if facts.clicks:
            facts = replace(facts, site_clicks=self._site_clicks, clicks_at=self._clicks_at)
        if alert.rule in PROBLEM_RULES:
            is_raised = event.kind.state is AlertState.RAISED
            if found:
                problems.claim(connection, site, alert, *found.joining, told=is_raised)
            if alert.rule is Rule.REMOVALS and is_raised:
                self._memory = replace(self._memory, came_since_told=0)
            if alert.closed_at:
                problems.mark_told(connection, site, alert)
            if event.kind is not EventKind.ACKNOWLEDGED and (facts.pages or alert.rule is Rule.PROTECTED):
                examples = problems.examples(connection, site, alert)
                facts = replace(facts, problems=replace(facts.problems, examples=examples))
        event = event._replace(alert=replace(alert, facts=facts), facts=facts)
        alerts.save(connection, site, event)
        self._alerts[alert.rule] = event.alert
        return event
