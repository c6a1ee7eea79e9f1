"""How a page's problem follows from what the sitemap says about the page and what a visit saw."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sitemon.config.settings import Site
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import ChangeSpool
from sitemon.diff.rewrites import loose_path
from sitemon.model.address import as_key, glob_matcher, section_of
from sitemon.model.alert import Rule
from sitemon.model.change import NEW, PAGE, Change, Kind
from sitemon.model.problem import ONLY_WHEN_LISTED, Ending, Presence, Problem, ProblemKind
from sitemon.model.visit import JudgedVisit
from sitemon.visits.verdict import PageContext, detail_of, problem_of, target_of


def protection(site: Site, folder: str | None) -> tuple[str, ...]:
    """The globs of the protected pages. Unless the config names any, that is the start page."""
    if site.protect is not None:
        return site.protect
    return (f"{folder}/", folder) if folder else ("/",)


@dataclass(frozen=True)
class RuleContext:
    """A check, a batch of follow-up visits or an acknowledgement."""

    site: Site
    folder: str | None
    check: int
    now: datetime
    open_alerts: Mapping[int, Rule]
    top_pages: Collection[str] = ()  # the keys of those that bring half of all clicks

    @cached_property
    def is_protected(self) -> Callable[[str], bool]:
        matches, top_pages = glob_matcher(protection(self.site, self.folder)), self.top_pages
        return (
            (lambda key: key in top_pages or matches(key))
            if top_pages and self.site.protect != ()
            else matches
        )


class Departure(NamedTuple):
    change: Change
    presence: Presence
    section: str
    section_size: int
    site_size: int
    protected: bool
    accepted: bool = False  # its file was acknowledged as retired


def after_leaving(before: Problem | None, left: Departure, context: RuleContext) -> Problem:
    change, visits = left.change, context.site.probe > 0
    fresh = Problem(
        change.page,
        left.presence,
        ProblemKind.UNLISTED if left.presence is Presence.REMOVED else None,
        left.section,
        context.now,
        context.check,
        True,
        False,
        left.protected,
        left.section_size,
        left.site_size,
        change.file,
        change.rewrite,
        change.to,
        due=visits,
        acknowledged_at=context.now if left.accepted else None,
    )
    if before is None or not before.is_open:
        return _following(before, fresh, context)
    if left.presence is Presence.HELD:
        return before
    if before.presence is Presence.LISTED and _is_clean_up(before, change.key):
        return closed(before, Ending.CLEANED_UP, context)
    # It stays in its alert, and keeps what was seen of it until the next visit.
    kept = fresh._replace(
        alert=before.alert,
        told=before.told,
        protected_alert=before.protected_alert,
        acknowledged_at=before.acknowledged_at or fresh.acknowledged_at,
    )
    if before.kind is None or before.kind in ONLY_WHEN_LISTED:
        return kept
    seen = {
        name: getattr(before, name) for name in ("kind", "visited_at", "status", "hops", "target", "detail")
    }
    return kept._replace(since=before.since, check=before.check if before.told else kept.check, **seen)


def after_relisting(before: Problem, context: RuleContext) -> Problem:
    if not before.is_open or before.presence is Presence.LISTED:
        return before
    was_broken = context.open_alerts.get(before.alert or 0) is Rule.BROKEN_PAGES
    if was_broken and before.is_serious and before.kind is not ProblemKind.UNLISTED:
        return before._replace(presence=Presence.LISTED, rewrite=None, moved_to=None, file=0, due=True)
    return closed(before, Ending.RELISTED, context)


def after_late_move(before: Problem, to: str, rewrite: str, context: RuleContext) -> Problem:
    """The new address of a removed page has come in a later check."""
    moved = before._replace(presence=Presence.MOVED, moved_to=to, rewrite=rewrite, due=context.site.probe > 0)
    if before.kind is not ProblemKind.UNLISTED:
        return moved
    return moved._replace(kind=None) if moved.due else closed(moved, Ending.RELISTED, context)


def after_import(page: int, key: str, before: Problem | None, context: RuleContext) -> Problem:
    """For an address with clicks that no sitemap lists."""
    if before and (before.is_open or before.alert in context.open_alerts):
        return before
    return Problem(page, Presence.CLICKED, None, section_of(key), context.now, context.check, False, due=True)


def late_moves(lost: Iterable[Problem], new: Iterable[Change]) -> Iterator[tuple[int, str, str]]:
    """The removed pages that pair with new ones, each with its new address and the rewrite."""
    missing = ChangeSpool(Change(Kind.REMOVED, as_key(problem.url), problem.page) for problem in lost)
    if missing:
        for old, page, rewrite in Pairing(missing, ChangeSpool(new)).by_rules().pairs:
            yield old[PAGE], page[NEW], rewrite


def after_visit(
    before: Problem | None, seen: JudgedVisit, context: RuleContext, like: Problem | None = None
) -> Problem | None:
    """`like` is a problem of the same cause whose alert has estimated this one, or was acknowledged."""
    is_open = before is not None and before.is_open
    if before and is_open and seen.page.listed != (before.presence is Presence.LISTED):
        return before
    if before and before.visited_at and before.visited_at > seen.at:
        return before
    if seen.visit.inconclusive:
        if before is None or not is_open:
            return before
        try_again = before.due and not before.tried_in and not seen.visit.blocked
        return before._replace(inconclusive=seen.visit.inconclusive, tried_in=context.check, due=try_again)
    if seen.page.listed:
        return _of_listed(before, seen, context, like)
    return _of_left(before, seen, context) if before and is_open else before


def closed(before: Problem, ending: Ending, context: RuleContext) -> Problem:
    return before._replace(closed_at=context.now, ending=ending, due=False)


def _of_left(before: Problem, seen: JudgedVisit, context: RuleContext) -> Problem:
    page = PageContext(
        seen.page.key, before.presence, before.moved_to, False, seen.target_is_listed, context.folder
    )
    after = _with_visit(before, problem_of(page, seen.visit), seen, context)
    if after.is_serious and seen.is_usual and not before.visited_at:
        return closed(after._replace(alert=None), Ending.CLEANED_UP, context)
    if after.is_serious and before.visited_at and not before.is_serious:
        accepted = before.acknowledged_at if before.presence is Presence.HELD else None
        lost = after._replace(since=context.now, check=context.check, acknowledged_at=accepted)
        return _following(before, lost, context)
    if before.kind is None and not before.visited_at and not after.is_serious:
        after = after._replace(alert=None, told=False)  # an alert only estimated it
    if after.kind is not None or before.presence is Presence.HELD:
        return after
    return closed(after, Ending.REDIRECTED if seen.visit.target else Ending.SOUND, context)


def _of_listed(
    before: Problem | None, seen: JudgedVisit, context: RuleContext, like: Problem | None
) -> Problem | None:
    assert seen.record is not None
    kind, key = seen.record.problem, seen.page.key
    if before and before.is_open:
        after = _with_visit(before, kind, seen, context)
        if kind is None:
            return closed(after, Ending.SOUND, context)
        # One new problem in place of another is the same incident.
        if kind is before.kind or (before.is_new and seen.is_new and not before.acknowledged_at):
            return after
    if kind is None:
        return before
    fresh = Problem(seen.page.id, Presence.LISTED, kind, section_of(key), context.now, context.check)
    # A lost page that is listed again and still broken was a real one: taking it out mends nothing.
    was_lost = (
        before is not None and before.ending is Ending.RELISTED and before.is_new and before.kind is kind
    )
    fresh = _with_visit(fresh, kind, seen, context)._replace(
        is_new=seen.is_new,
        came_with_page=seen.came_with_page and not was_lost,
        protected=context.is_protected(key),
    )
    if like and (seen.is_new or like.acknowledged_at):
        return fresh._replace(alert=like.alert, told=True, acknowledged_at=like.acknowledged_at)
    return _following(before, fresh, context)


def _with_visit(
    before: Problem, kind: ProblemKind | None, seen: JudgedVisit, context: RuleContext
) -> Problem:
    key, visit = seen.page.key, seen.visit
    return before._replace(
        kind=kind,
        visited_at=seen.at,
        status=visit.status,
        hops=" ".join(map(str, visit.hops)) or None,
        target=target_of(key, visit),
        detail=detail_of(key, kind, visit),
        inconclusive=None,
        tried_in=context.check,
        due=False,
    )


def _following(before: Problem | None, fresh: Problem, context: RuleContext) -> Problem:
    """A page's next problem remembers its alerts: an open one counts it once, and a closed one may flap."""
    if before is None:
        return fresh
    rule = context.open_alerts.get(before.alert or 0)
    own_rule = Rule.BROKEN_PAGES if fresh.presence is Presence.LISTED else Rule.REMOVALS
    return fresh._replace(
        alert=before.alert if rule in (None, own_rule) else None,
        told=before.told and rule is own_rule and not before.acknowledged_at,
        protected_alert=before.protected_alert,
    )


def _is_clean_up(problem: Problem, key: str) -> bool:
    """Whether a page with this problem did not belong in the sitemap."""
    if problem.is_new and not problem.came_with_page:
        return False
    return not points_to_itself(key, problem.kind, problem.target)


def points_to_itself(key: str, kind: ProblemKind | None, target: str | None) -> bool:
    """A site that lists every page without its `www.` or last slash has real pages all the same."""
    return kind in ONLY_WHEN_LISTED and target is not None and loose_path(as_key(target)) == loose_path(key)
