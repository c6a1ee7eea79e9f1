"""How a page's problems follow from a visit, and from its leaving the sitemap. No I/O."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sitemon.model.alert import Rule
from sitemon.model.change import Verdict
from sitemon.model.problem import UNVISITED, Ending, Fault, Finding, Origin, Presence, Problem
from sitemon.model.visit import History, Visit
from sitemon.page_checks import CHECKS, MINOR, REGRESSIONS, Page, findings_of
from sitemon.page_checks.base import Reads, what_it_shows
from sitemon.pages.novelty import BROKEN_TOGETHER


class Sighting(NamedTuple):
    """A conclusive visit, with all that is known of its page."""

    id: int
    page: Page
    visit: Visit
    history: History
    section: str
    just_came: bool = False


class Judged(NamedTuple):
    """A visit, and the problems that its page would have if it were stored now."""

    seen: Sighting
    after: list[Problem]  # as `after_visit` gives them

    @property
    def begun(self) -> list[Problem]:
        return [problem for problem in self.after if not problem.id and is_serious(problem)]

    @property
    def worst_regression(self) -> str | None:
        kinds = {problem.kind for problem in self.after if is_serious(problem)}
        return next((kind for kind in REGRESSIONS if kind in kinds), None)

    @property
    def changed_alerts(self) -> set[int]:
        """Those that hold a problem of the page which has ended, or beside which another has begun."""
        as_before = () if self.begun else {problem.id for problem in self.after if is_serious(problem)}
        changed = (p for p in self.seen.history.problems if is_serious(p) and p.id not in as_before)
        return {number for p in changed for number in (p.alert, p.protected_alert) if number}


def mostly_fixed(found: Sequence[Judged]) -> set[Fault]:
    """The faults that have ended on a few pages, and on half of the visited ones that had them."""
    had = Counter(problem.fault for judged in found for problem in judged.seen.history.problems)
    no_worse = (judged for judged in found if not judged.begun)
    fixed = Counter(problem.fault for judged in no_worse for problem in judged.after if problem.ended_at)
    return {fault for fault, pages in fixed.items() if pages >= max(BROKEN_TOGETHER, had[fault] / 2)}


def with_history(page: Page, history: History, spreading: set[str]) -> Page:
    """A page with nothing to compare with is taken to have had what the rest of its section has just lost."""
    own = {problem.kind for problem in history.problems}
    presumed = {kind for kind in spreading if not (history.healthy if kind in REGRESSIONS else history.had)}
    # What a page had before an acknowledged regression is forgotten.
    regressions = (p for p in reversed(history.problems) if p.kind in REGRESSIONS and not p.acknowledged_at)
    return page._replace(
        presence=history.unlisted.presence if history.unlisted else Presence.LISTED,
        moved_to=history.expected_target,
        had=history.had,
        lost=own | presumed,
        healthy=history.by_number.get(history.healthy or 0),
        before={problem.kind: history.by_number.get(problem.had or 0) for problem in regressions},
    )


def after_visit(
    seen: Sighting, now: datetime, check: int, open_alerts: Mapping[int, Rule] = {}
) -> list[Problem]:
    """The problems that were open, as they are now, and then the ones that begin. Those have no id."""
    found = {(kind, finding.subject): finding for kind, finding in findings_of(seen.page, seen.visit)}
    faults = {kind for kind, _ in found if kind not in REGRESSIONS}
    is_healthy = faults <= MINOR
    ending = Ending.REDIRECTED if seen.visit.target else Ending.HEALTHY
    if any(CHECKS[kind].means_down for kind, _ in found):
        ending = Ending.STILL_DOWN
    unvisited = next((problem for problem in seen.history.problems if problem.kind == UNVISITED), None)
    after = []
    for problem in seen.history.problems:
        if problem is unvisited:
            continue
        if finding := found.pop((problem.kind, problem.subject), None):
            if problem.was_called_fixed:
                problem = problem._replace(since=now, check=check, notified=False)
            after.append(problem._replace(detail=finding.detail, hidden=False))
        elif not _is_judged(problem.kind, seen, has_fault=bool(faults)):
            after.append(problem._replace(hidden=True))
        else:
            may_be_forgotten = problem.kind in REGRESSIONS and problem.acknowledged_at
            after.append(ended(problem, Ending.LAPSED if may_be_forgotten else ending, now))
    if unvisited and seen.page.presence is Presence.HELD:
        # Whether it is missing is still in doubt. Whether it is lost is not.
        is_estimated = open_alerts.get(unvisited.alert or 0) is Rule.REMOVALS
        released = unvisited._replace(alert=None, notified=False)
        if is_healthy:
            after.append(released if is_estimated else unvisited)
        unvisited = unvisited if is_estimated and not is_healthy else released
    for (kind, subject), finding in found.items():
        origin = _origin(seen, kind, finding)
        had = seen.history.healthy if kind in REGRESSIONS else None
        # What the first visit finds, the page has had since it left.
        begun = (kind in faults and unvisited) or Problem(seen.id, kind, origin, seen.section, now, check)
        after.append(begun._replace(id=None, kind=kind, subject=subject, detail=finding.detail, had=had))
    return after


def _is_judged(kind: str, seen: Sighting, has_fault: bool) -> bool:
    check = CHECKS[kind]
    is_shown = check.reads in what_it_shows(seen.visit) and check.is_for(seen.page.presence)
    return is_shown and not (check.is_regression and has_fault)


def ended(problem: Problem, ending: Ending, now: datetime) -> Problem:
    return problem._replace(ended_at=now, ending=ending)


def _origin(seen: Sighting, kind: str, finding: Finding) -> Origin:
    history, reads = seen.history, CHECKS[kind].reads
    if kind in REGRESSIONS:  # only a page that was seen healthy can have lost something
        return Origin.BROKE if history.healthy and finding.is_new else Origin.OLD
    if reads is not Reads.CONTENT and (down := next(filter(is_down, history.problems), None)):
        # It was down already. If that was accepted, a server's bad day is no news of this page.
        is_accepted = down.acknowledged_at and reads is Reads.STATUS
        # A page that was first seen in an outage may always have been like this.
        is_unknown = down.origin is Origin.SPREAD and CHECKS[down.kind].reads is Reads.STATUS
        return Origin.OLD if is_accepted or is_unknown else down.origin
    if unlisted := history.unlisted:
        return Origin.BROKE if unlisted.presence.has_left or unlisted.worked else Origin.OLD
    if not history.seen_listed:
        return Origin.CAME if seen.just_came else Origin.OLD
    return Origin.BROKE if reads is not Reads.CONTENT or _was_read(history) else Origin.OLD


def _was_read(history: History) -> bool:
    """Of a visit that format 0002 has pruned, only the verdict is left."""
    return bool(history.had or (history.summary and history.summary.verdict is Verdict.LIVE))


def is_down(problem: Problem) -> bool:
    return is_serious(problem) and CHECKS[problem.kind].means_down


def is_serious(problem: Problem) -> bool:
    return problem.kind not in (UNVISITED, *MINOR) and not (problem.hidden or problem.ended_at)


def after_leaving(problems: Sequence[Problem], unvisited: Problem, now: datetime) -> Iterator[Problem]:
    """A page that is known to be broken stays so. Any other awaits a visit."""
    for problem in problems:
        if problem.kind == UNVISITED:  # it was held back
            yield ended(problem, Ending.CLEANED_UP, now)
            unvisited = unvisited._replace(
                acknowledged_at=problem.acknowledged_at or unvisited.acknowledged_at
            )
        else:
            yield problem
    if not any(is_serious(problem) and not CHECKS[problem.kind].listed for problem in problems):
        yield unvisited


def after_relisting(problems: Iterable[Problem], can_visit: bool, now: datetime) -> Iterator[Problem]:
    """Listing a page again fixes only what its absence caused. The rest is for a visit to judge."""
    for problem in problems:
        was_its_absence = problem.kind == UNVISITED or CHECKS[problem.kind].listed is False
        yield ended(problem, Ending.RELISTED, now) if was_its_absence or not can_visit else problem
