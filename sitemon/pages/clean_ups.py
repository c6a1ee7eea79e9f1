"""Which pages did not belong in the sitemap, so that nothing is lost when they leave it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, partial

from sitemon.model.address import as_key
from sitemon.model.change import VisitSummary
from sitemon.model.problem import Fault, Origin, Presence
from sitemon.model.url_parts import loose_path
from sitemon.model.visit import PERMANENT_REDIRECTS, History
from sitemon.page_checks import CHECKS, REGRESSIONS, Page, summary_of
from sitemon.pages.novelty import BROKEN_TOGETHER, is_usual
from sitemon.pages.problems import Sighting, is_serious
from sitemon.store import problems, unlisted, visits
from sitemon.store.transaction import Transaction

_SHARE = 0.8  # of the pages that a never visited one is judged by


def is_clean_up(key: str, history: History) -> bool:
    """By what was known of a page when it left."""
    serious = [p for p in history.problems if is_serious(p) and p.kind not in REGRESSIONS]
    if any(p.origin in (Origin.BROKE, Origin.SPREAD) and not p.acknowledged_at for p in serious):
        return False
    return any(
        _disqualifies(key, problem.kind, history.summary)
        for problem in serious
        # A page that was accepted as gone stays watched, so that its acknowledgement lasts.
        if problem.origin in (Origin.OLD, Origin.CAME) or CHECKS[problem.kind].listed
    )


def late_clean_ups(tx: Transaction, sightings: Iterable[Sighting]) -> Iterator[int]:
    """The pages that left without ever having been visited, and that have what their like always had."""
    was_usual = cache(partial(_was_usual, tx))
    for seen in sightings:
        left, key = seen.history.unlisted, seen.page.key
        if seen.history.visited_at or not left or left.presence not in (Presence.REMOVED, Presence.MOVED):
            continue
        as_listed = summary_of(Page(key, folder=tx.folder), seen.visit)
        kind = as_listed.problem
        if not (kind and _disqualifies(key, kind, as_listed)):
            continue
        if was_usual(left.check, left.since, Fault(seen.section, kind, "")):
            yield seen.id


def _was_usual(tx: Transaction, check: int, at: datetime, fault: Fault) -> bool:
    """In the whole section, or among the known pages that left it in the same check."""
    connection, site = tx.connection, tx.stored
    always = problems.count_old(connection, site, fault.section, fault.kind)
    if always < BROKEN_TOGETHER:
        return False
    if is_usual(always, visits.count_seen_listed(connection, site, fault.section), _SHARE):
        return True
    cleaned_up, others = unlisted.count_known_departures(connection, site, check, at, fault)
    return cleaned_up >= BROKEN_TOGETHER and is_usual(cleaned_up, cleaned_up + others, _SHARE)


def _disqualifies(key: str, kind: str, seen: VisitSummary | None) -> bool:
    """Whether nothing is lost if a page with this problem leaves the sitemap and then stops answering."""
    if not CHECKS[kind].listed:
        return True
    if not (CHECKS[kind].points_elsewhere and seen and seen.target):
        return False
    has_moved = seen.hops and all(int(hop) in PERMANENT_REDIRECTS for hop in seen.hops.split())
    # A site that lists every page without its `www.` or trailing slash has real pages all the same.
    return not has_moved and loose_path(as_key(seen.target)) != loose_path(key)
