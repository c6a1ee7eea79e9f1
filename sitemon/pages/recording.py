"""Stores a batch of visits: their facts, the problems that follow from them, and what is left to visit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import chain

from sitemon.core.spool import grouped
from sitemon.diff import noise
from sitemon.diff.content import edits_between
from sitemon.model.address import language_section_of
from sitemon.model.problem import UNVISITED, Ending, Origin, Presence, Problem, Tally
from sitemon.model.visit import (
    LEAST_SECTION,
    SMALL_SECTIONS,
    Among,
    History,
    Reason,
    Sweep,
    Visit,
    VisitBatch,
    Visited,
)
from sitemon.page_checks import MINOR, Page, problem_of
from sitemon.pages import crawl, linking, novelty, reach
from sitemon.pages.clean_ups import late_clean_ups
from sitemon.pages.departures import stop_watching
from sitemon.pages.problems import Sighting, after_visit, with_history
from sitemon.store import candidates, problems, tallies, unlisted, visit_queue, visits
from sitemon.store.transaction import Transaction
from sitemon.store.visits import LastTry, NewFacts

_FACTS = {fact.name for fact in fields(Visit) if fact.compare}
_NEVER_OLD_URLS = (Presence.LISTED, Presence.LINKED)


def record(tx: Transaction, batch: VisitBatch) -> None:
    targets = linking.as_visited(tx, batch.targets, [seen.page.id for seen in batch.visits])
    made = [*batch.visits, *targets]
    histories = visits.histories(tx.connection, [seen.page.id for seen in made])
    if made:
        # A page that was cleaned up is not watched, and another round may have seen a page since.
        current = [seen for seen in made if _is_current(seen, histories[seen.page.id])]
        _record_facts(tx, current, histories)
        begun = _record_problems(tx, [*_sightings(tx, current, histories, batch.state.sweeps)])
        _judge_novelty(tx, begun, batch.state.sweeps)
        _record_links(tx, current, histories, batch)
    _record_queue(tx, batch)
    again = {
        seen.page.id for seen in batch.visits if _deserves_another_try(seen, histories[seen.page.id], batch)
    }
    if tx.crawl.is_running:
        done = [seen.page.id for seen in batch.visits if seen.page.id not in again]
        crawl.follow_links(tx, done, [seen.page.id for seen in targets if seen.page.key not in batch.assets])
        # The crawl comes back to its own at its end.
        again -= {seen.page.id for seen in batch.visits if seen.page.reason is Reason.CRAWL}
    visit_queue.add(tx.connection, tx.stored, again, Reason.ROUTINE)
    going = tuple(sweep for sweep in batch.state.sweeps if not sweep.finished)
    tx.visiting = replace(batch.state, sweeps=going, batches=tx.visiting.batches + 1)


def _record_links(
    tx: Transaction, current: Sequence[Visited], histories: dict[int, History], batch: VisitBatch
) -> None:
    linking.queue_menu(tx, current)
    if tx.site.is_competitor:
        return
    linked = linking.save_links(tx, current)
    may_be_fixed = ((s.page.key, s.visit) for s in current if _has_another_answer(s, histories[s.page.id]))
    linking.end_fixed_links(tx, chain(batch.targets.items(), may_be_fixed))
    if tx.crawl.ended_at and not tx.crawl.is_running:
        reach.end_orphans(tx, linked)


def _has_another_answer(seen: Visited, history: History) -> bool:
    before, now = history.summary, seen.summary
    return before is not None and (before.verdict, before.status) != (now.verdict, now.status)


def _is_current(seen: Visited, history: History) -> bool:
    stored_at = history.visited_at
    is_overtaken = stored_at is not None and stored_at != seen.previous_at and stored_at > seen.at
    return seen.page.listed == (history.unlisted is None) and not is_overtaken


def _deserves_another_try(seen: Visited, history: History, batch: VisitBatch) -> bool:
    """One, for a page that is needed to count an accident."""
    is_needed = seen.page.reason is not Reason.ROUTINE or bool(batch.state.sweeps)
    has_failed_once = bool(seen.visit.inconclusive) and not (seen.visit.blocked or history.inconclusive)
    return is_needed and has_failed_once and _is_current(seen, history)


def _record_facts(tx: Transaction, batch: Sequence[Visited], histories: dict[int, History]) -> None:
    tries, new = [], []
    for seen in batch:
        page, history = seen.page, histories[seen.page.id]
        if not seen.visit.inconclusive:
            seen = _with_late_edits(_with_same_login(seen, history), history)
            kept = _worth_keeping(seen.visit) if page.listed else None
            is_new = kept and (seen.edits or _has_new_facts(kept, history.last, seen.left_out))
            content, summary = kept if is_new else None, seen.summary._replace(problem=None)
            if not is_new and history.last and summary.title:  # its title may be one that changes by itself
                summary = summary._replace(title=history.last.title)
            if content or summary != history.summary or seen.edits is not None:
                history = history._replace(facts=history.facts + 1)
                new.append(NewFacts(page.id, history.facts, seen.at, summary, content, seen.edits))
            history = history._replace(
                visited_at=seen.at,
                seen_listed=history.seen_listed or page.listed,
                validators=seen.visit.validators if page.listed else None,
                left_out=seen.left_out,
            )
        history = history._replace(inconclusive=seen.visit.inconclusive)
        tries.append(LastTry(page.id, language_section_of(page.key, tx.folder), history))
    visits.save_facts(tx.connection, tx.stored, tx.occasion, new)
    visits.save_tries(tx.connection, tx.stored, tx.occasion, tries)


def _has_new_facts(visit: Visit, last: Visit | None, left_out: noise.Marks) -> bool:
    """Apart from its text, which counts only if it is an edit, and from noise in its other fields."""
    if last is None or last.is_from_format_0004:
        return True
    places = noise.left_out_places(left_out)
    ignored = {"text", "text_length", "validators"} | {
        name
        for name in noise.PROSE_FIELDS
        if noise.is_field_noise(name, getattr(last, name), getattr(visit, name), places)
    }
    return any(getattr(visit, name) != getattr(last, name) for name in _FACTS - ignored)


def _with_late_edits(seen: Visited, history: History) -> Visited:
    """A crawl may have stored a page's first facts while a check was visiting it."""
    if seen.previous_at or not (seen.page.listed and history.last):
        return seen
    return seen._replace(edits=edits_between(history.last, seen.visit, seen.left_out) or None)


def _with_same_login(seen: Visited, history: History) -> Visited:
    """A redirect to a login has another query each time, which is no new fact."""
    before, now = history.summary and history.summary.target, seen.visit.target
    if not (before and now and seen.visit.is_temporary) or before.partition("?")[0] != now.partition("?")[0]:
        return seen
    return seen._replace(
        visit=replace(seen.visit, target=before), summary=seen.summary._replace(target=before)
    )


def _worth_keeping(visit: Visit) -> Visit:
    """The text at the end of a redirect is another page's."""
    return replace(visit, validators=None, links=None, assets=(), text=() if visit.target else visit.text)


def _sightings(
    tx: Transaction, batch: Sequence[Visited], histories: dict[int, History], sweeps: Sequence[Sweep]
) -> Iterator[Sighting]:
    """Judged anew, since the check, an acknowledgement or another visit may have changed a page's history."""
    conclusive = [seen for seen in batch if not seen.visit.inconclusive]
    sections = [language_section_of(seen.page.key, tx.folder) for seen in conclusive]
    spreading = [sweep for sweep in sweeps if sweep.broke >= novelty.BROKEN_TOGETHER]
    sizes = tallies.language_sizes(tx.connection, tx.stored, {*sections}) if spreading else {}
    of_site = Page("", folder=tx.folder, is_own=not tx.site.is_competitor)
    for seen, section in zip(conclusive, sections, strict=True):
        history = histories[seen.page.id]
        kinds = {sweep.kind for sweep in spreading if sweep.covers(section, sizes.get(section, 0))}
        page = of_site._replace(key=seen.page.key, target_is_listed=seen.target_is_listed, around=seen.around)
        page = with_history(page, history, kinds)
        yield Sighting(seen.page.id, page, seen.visit, history, section, seen.just_came)


def _record_problems(tx: Transaction, sightings: Sequence[Sighting]) -> list[Problem]:
    """Returns those that begin on listed pages."""
    cleaned_up = {*late_clean_ups(tx, sightings)}
    judged = [seen for seen in sightings if seen.id not in cleaned_up]
    after = {seen.id: after_visit(seen, tx.now, tx.occasion.first_seen_by, tx.open_alerts) for seen in judged}
    before = chain.from_iterable(seen.history.problems for seen in judged)
    changed = problems.replace(tx.connection, tx.stored, before, [*chain.from_iterable(after.values())])
    moved = {seen.id for seen in judged if seen.page.presence is Presence.MOVED}
    tx.problems_changed |= any(problem.kind != UNVISITED or problem.page not in moved for problem in changed)
    healthy = (seen for seen in judged if seen.page.presence not in _NEVER_OLD_URLS and _is_healthy(seen))
    unlisted.mark_working(tx.connection, [seen.id for seen in healthy])
    stop_watching(tx, [*cleaned_up], Ending.CLEANED_UP)
    return [problem for seen in judged if seen.page.is_listed for problem in after[seen.id] if not problem.id]


def _is_healthy(seen: Sighting) -> bool:
    return problem_of(seen.page, seen.visit)[0] in (None, *MINOR)


def _judge_novelty(tx: Transaction, begun: Sequence[Problem], sweeps: Sequence[Sweep]) -> None:
    """What one page cannot tell of its own problem, the rest of its section can."""
    connection, site = tx.connection, tx.stored

    def spread(own: Sequence[Tally], section: str, kind: str) -> None:
        counting = [s for s in sweeps if (s.section, s.kind, s.among) == (section, kind, Among.LISTED)]
        for subject, same in grouped(own, lambda tally: tally.subject).items():
            # A sweep for one broken link says nothing about the others that it comes across.
            is_sought = not subject or any(tally.origin is Origin.BROKE for tally in same)
            new = novelty.spread_to(same, tx.now, counting if is_sought else ())
            problems.set_origin(connection, site, new, Origin.SPREAD)

    alike = defaultdict[tuple[str, str], list[Tally]](list)
    for tally in problems.tallies(connection, site, {problem.kind for problem in begun}) if begun else ():
        alike[tally.section, tally.kind].append(tally)
    for section, kind in {(problem.section, problem.kind) for problem in begun}:
        visited = partial(visits.count_seen_listed, connection, site, section)
        usual = novelty.came_as_usual(alike[section, kind], tx.occasion.first_seen_by, visited)
        problems.set_origin(connection, site, usual, Origin.OLD)
        spread(alike[section, kind], section, kind)
    for kind in {sweep.kind for sweep in sweeps if sweep.section == SMALL_SECTIONS}:
        own = [tally for (_, other), same in alike.items() if other == kind for tally in same]
        sizes = tallies.language_sizes(connection, site, {tally.section for tally in own})
        small = [tally for tally in own if sizes.get(tally.section, 0) < LEAST_SECTION]
        spread(small, SMALL_SECTIONS, kind)
    for sweep in sweeps if tx.problems_changed else ():
        problems.share_fate(connection, site, problems.of_accident(sweep), tx.open_alerts)


def _record_queue(tx: Transaction, batch: VisitBatch) -> None:
    connection, site = tx.connection, tx.stored
    visit_queue.remove(connection, site, (seen.page.id for seen in batch.visits))
    going = {sweep.section for sweep in batch.state.sweeps if not sweep.finished}
    if tx.visiting.sweeps:
        visit_queue.keep_sweeps(connection, site, going)
    alike = defaultdict(list)
    for page in batch.queued:
        if page.sweep is None or page.sweep in going:
            alike[page.reason, page.sweep].append(page.id)
    for (reason, sweep), ids in alike.items():
        visit_queue.add(connection, site, ids, reason, sweep)
    if batch.changed_alerts or batch.fixed_faults:
        alike_ones = candidates.may_have_changed(batch.changed_alerts, batch.fixed_faults, tx.occasion)
        visit_queue.add_problems(connection, site, Reason.ALERT, alike_ones)
    if batch.turns_owed:
        visit_queue.add_turns(connection, site, tx.occasion, batch.turns_owed)
