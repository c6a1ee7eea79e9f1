"""Raises, updates and resolves a site's alerts once its problems are up to date, in the same transaction."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from sitemon.alerts import lifecycle
from sitemon.alerts.estimates import with_estimates
from sitemon.alerts.facts import facts_of
from sitemon.alerts.lifecycle import Assessment
from sitemon.alerts.page_rules import WEEK, Decision, Situation, decide
from sitemon.core.spool import grouped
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
from sitemon.model.problem import Presence
from sitemon.model.problem_group import Healthy, ProblemGroup, State
from sitemon.model.visit import Occasion
from sitemon.store import alert_problems, alerts, clicks, problems, sites, tallies, unlisted, visits
from sitemon.store.transaction import Transaction

_NAMED_SUBJECTS = 8


class Alerts:
    def __init__(self, tx: Transaction, *, settings_edited: bool = False, visits_go_on: bool = False) -> None:
        self._tx, self._settings_edited, self._visits_go_on = tx, settings_edited, visits_go_on

    def assess(self, of_site: Mapping[Rule, Assessment] | None = None) -> list[AlertEvent]:
        """Only a check has assessments of the site as a whole."""
        tx, by_check = self._tx, of_site is not None
        events = self._assess_pages(by_check) if self._must_look_at_pages(by_check) else []
        for rule, found in (of_site or {}).items():
            if alert := tx.open_alert(rule):
                events.append(self.store(*self._updated(alert, found, by_check)))
            elif found.raises and not self._is_muted(rule):
                events.append(self.store(*self._raised(rule, found)))
        steps = tuple(step for step in tx.memory.steps if tx.now - step.at <= WEEK)
        tx.memory = replace(tx.memory, steps=steps, rules_are_due=False)
        if not (tx.open_alert(Rule.FOREIGN_HOST) or tx.open_alert(Rule.REMOVALS)):
            tx.memory = replace(tx.memory, former_hosts=())
        return events

    def facts_now(self, alert: AlertRecord) -> Facts:
        """Of the problems that it holds, with none joining."""
        holder = "protected_alert" if alert.rule is Rule.PROTECTED else "alert"
        members = [group for group in self._situation.groups if getattr(group, holder) == alert.number]
        return self._facts(alert.rule, Decision(members))

    def refresh(self) -> None:
        """Bring what the open alerts say up to date, and raise or close none."""
        for alert in filter(None, map(self._tx.open_alert, PROBLEM_RULES)):
            if not alert.facts.is_clear:
                self.store(replace(alert, facts=self.facts_now(alert)), EventKind.OPEN)

    def store(self, alert: AlertRecord, kind: EventKind) -> AlertEvent:
        tx = self._tx
        facts = replace(alert.facts, is_competitor=tx.site.is_competitor)
        if facts.clicks:
            total, imported_at = clicks.of_site(tx.connection, tx.stored)
            facts = replace(facts, site_clicks=total, clicks_at=imported_at)
        if alert.rule in PROBLEM_RULES:
            facts = self._with_lookups(alert, facts) if kind is not EventKind.ACKNOWLEDGED else facts
            if kind.state is AlertState.RAISED or alert.closed_at:  # what remains of it raises no other
                alert_problems.mark_notified(tx.connection, tx.stored, alert)
            if alert.closed_at:
                alert_problems.release_invisible(tx.connection, tx.stored, alert)
        if alert.rule is Rule.REMOVALS:  # it covers every loss up to its end, so the peak starts afresh
            added = 0 if kind.state is AlertState.RAISED else tx.memory.added_since_alert
            tx.memory = replace(tx.memory, steps=(), added_since_alert=added)
        tx.alerts[alert.rule] = alert = replace(alert, facts=facts)
        event = AlertEvent(alert, kind, tx.now, tx.occasion.check, facts, by_recheck=tx.occasion.is_recheck)
        alerts.save(tx.connection, tx.stored, event)
        return event

    def _must_look_at_pages(self, by_check: bool) -> bool:
        tx = self._tx
        if any(map(tx.open_alert, PROBLEM_RULES)):
            return True
        has_news = tx.problems_changed or tx.memory.rules_are_due or self._settings_edited
        if tx.site.is_competitor or not (has_news or (by_check and self._has_held_pages())):
            return False
        return alert_problems.may_raise(tx.connection, tx.stored)

    def _has_held_pages(self) -> bool:
        tx = self._tx
        return bool(tx.stored.last_check) and unlisted.exist(tx.connection, tx.stored, unlisted.IS_HELD)

    def _assess_pages(self, by_check: bool) -> list[AlertEvent]:
        tx, events = self._tx, []
        # A held-back page that turns out to be lost belongs to `removals`.
        heirs = [number for number, rule in tx.open_alerts.items() if rule is not Rule.MISSING]
        if heirs and tx.problems_changed:
            problems.pass_on_alerts(tx.connection, tx.stored, heirs, tx.now - lifecycle.FLAPS_WITHIN)
        if regressions := tx.open_alert(Rule.REGRESSIONS):
            ended = alert_problems.end_presumed(tx.connection, tx.stored, regressions, tx.now)
            tx.problems_changed |= ended > 0
        if self._settings_edited and tx.open_alert(Rule.PROTECTED):
            alert_problems.release_unprotected(tx.connection, tx.stored, tx.memory.protect)
        for rule in PROBLEM_RULES:
            if alert := tx.open_alert(rule):
                decision = decide(rule, alert, self._situation)
                step = self._updated(alert, self._assessment(rule, decision), by_check)
                events.append(self._store_with_members(step, decision))
            if not tx.open_alert(rule) and not self._is_muted(rule):
                decision = decide(rule, None, self._situation)
                if decision.raises:
                    found = self._assessment(rule, decision)._replace(
                        is_repeat=self._is_repeat(rule, decision)
                    )
                    events.append(self._store_with_members(self._raised(rule, found), decision))
        return events

    def _assessment(self, rule: Rule, decision: Decision) -> Assessment:
        return Assessment(self._facts(rule, decision), decision.raises, decision.is_over, decision.size)

    def _is_repeat(self, rule: Rule, decision: Decision) -> bool:
        tx = self._tx
        if not lifecycle.may_flap(tx.alerts.get(rule), tx.now):
            return False
        return (
            2 * alert_problems.count_repeats(tx.connection, tx.stored, decision.joining, tx.alerts[rule])
            >= decision.size
        )

    def _store_with_members(self, step: lifecycle.Step, decision: Decision) -> AlertEvent:
        tx, (alert, kind) = self._tx, step
        if decision.joining and not alert.closed_at:
            notified = kind.state is AlertState.RAISED
            alert_problems.claim(
                tx.connection, tx.stored, alert, decision.joining, tx.memory.protect, notified
            )
        return self.store(alert, kind)

    def _raised(self, rule: Rule, found: Assessment) -> lifecycle.Step:
        return lifecycle.raised(rule, found, self._tx.alerts.values(), self._tx.now, self._tx.occasion.check)

    def _updated(self, alert: AlertRecord, found: Assessment, by_check: bool) -> lifecycle.Step:
        if self._is_muted(alert.rule):
            found = Assessment(Facts(by_config=True), is_over=True)
        return lifecycle.updated(alert, found, self._tx.now, by_check)

    def _is_muted(self, rule: Rule) -> bool:
        """What happens to a competitor's pages is news, and no cause for alarm."""
        return self._tx.site.is_competitor and rule is not Rule.UNREADABLE

    def _with_lookups(self, alert: AlertRecord, facts: Facts) -> Facts:
        """Adds what the groups do not show, such as examples."""
        tx = self._tx
        if alert.rule is Rule.REGRESSIONS:
            found = alert_problems.subjects(tx.connection, tx.stored, alert)
            named, others = tuple(found[:_NAMED_SUBJECTS]), len(found[_NAMED_SUBJECTS:])
            facts = replace(facts, problems=replace(facts.problems, subjects=named, other_subjects=others))
            if facts.problems.ended:
                fixed = alert_problems.subjects(tx.connection, tx.stored, alert, fixed=True)[:_NAMED_SUBJECTS]
                facts = replace(facts, problems=replace(facts.problems, ended_counts=tuple(fixed)))
        if alert.rule is Rule.REMOVALS and facts.pages and not facts.problems.is_partly_over:
            others = alert_problems.count_faulty_before(tx.connection, tx.stored, alert)
            facts = replace(facts, problems=replace(facts.problems, faulty_before=others))
        if facts.pages:
            globs = tx.memory.protect if any(group.protected for group in self._groups) else None
            examples = alert_problems.examples(tx.connection, tx.stored, alert, globs)
        elif alert.rule is Rule.PROTECTED:
            examples = alert_problems.fixed_examples(tx.connection, tx.stored, alert)
        else:
            return facts
        homepage = Presence.TWIN, tx.memory.twins_of
        examples = tuple(
            replace(one, is_unlisted_homepage=(one.presence, one.url) == homepage) for one in examples
        )
        return replace(facts, problems=replace(facts.problems, examples=examples))

    def _facts(self, rule: Rule, decision: Decision) -> Facts:
        return facts_of(rule, decision, self._healthy, self._files)

    @cached_property
    def _situation(self) -> Situation:
        """As it was before any alert of this transaction took problems. No two rules take the same."""
        tx, removals = self._tx, self._tx.open_alert(Rule.REMOVALS)
        groups = with_estimates(
            self._groups, self._healthy, tx.visiting.sweeps, removals.number if removals else 0
        )
        edited, go_on = self._settings_edited, self._visits_go_on
        return Situation(groups, tx.site.max_removed, tx.now, tx.occasion.check, tx.memory, edited, go_on)

    @cached_property
    def _groups(self) -> list[ProblemGroup]:
        """Each with the sizes that it is measured against."""
        connection, site = self._tx.connection, self._tx.stored
        groups = alert_problems.groups(connection, site, self._tx.open_alerts, self._tx.memory.protect)
        listed = tallies.language_sizes(connection, site, {group.section for group in groups})
        old = unlisted.old_urls_by_section(connection, site) if any(g.is_old_url for g in groups) else None
        size, removals = sites.size_of(connection, site), self._tx.open_alert(Rule.REMOVALS)

        def with_sizes(group: ProblemGroup) -> ProblemGroup:
            if group.presence is Presence.LISTED:
                return group._replace(section_size=listed.get(group.section, 0), site_size=size)
            if old and group.is_old_url and not (removals and group.alert == removals.number):
                return group._replace(section_size=old[group.section], site_size=old.total())
            return group

        groups = [*map(with_sizes, groups)]
        return groups if self._tx.site.follow_up else self._as_samples(groups)

    def _as_samples(self, groups: list[ProblemGroup]) -> list[ProblemGroup]:
        """Without follow-up visits no sweep counts a section, so later checks may find more in it."""
        tx, growing = self._tx, set[ProblemGroup]()
        found = (
            g for g in groups if g.state is State.COUNTS and (g.presence is Presence.LISTED or g.is_old_url)
        )
        for (section, is_old), own in grouped(found, lambda group: (group.section, group.is_old_url)).items():
            since = Occasion(min(group.check for group in own) - 1, is_recheck=True)
            if visits.count_tried(tx.connection, tx.stored, section, since, is_old) < own[0].section_size:
                growing.update(own)
        return [group._replace(may_grow=group in growing) for group in groups]

    @cached_property
    def _healthy(self) -> list[Healthy]:
        checks = {group.check for group in self._groups if group.presence.has_left and not group.is_old_url}
        return alert_problems.healthy(self._tx.connection, self._tx.stored, checks)

    @cached_property
    def _files(self) -> dict[int, Affected]:
        """Those that lost pages were in, by number."""
        tx, found = self._tx, {}
        for record in sites.file_records(tx.connection, tx.stored, {group.file for group in self._groups}):
            is_empty = record.content is not None and not record.content.pages
            fate = "failing" if record.failures else "empty" if is_empty else None
            found[record.number] = Affected(record.place.url, 0, fate=fate)
        for number, (url, had_index) in tx.memory.dropped_files.items():
            found[number] = Affected(url, 0, fate="not in its index" if had_index else "not in robots.txt")
        return found
