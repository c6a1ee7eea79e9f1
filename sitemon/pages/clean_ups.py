"""Which pages did not belong in the sitemap, so that nothing is lost when they leave it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, partial

from sitemon.model.address import as_key
from sitemon.model.change import VisitSummary
from sitemon.model.problem import Origin, Presence
from sitemon.model.url_parts import loose_path
from sitemon.model.visit import PERMANENT_REDIRECTS, History
from sitemon.page_checks import CHECKS, REGRESSIONS, Page, summary_of
from sitemon.pages.novelty import BROKEN_TOGETHER, is_usual
from sitemon.pages.problems import Sighting, is_serious
from sitemon.store import problems, unlisted, visits
from sitemon.store.transaction import Transaction

# The share of known pages by which a page that was never visited is taken to be a clean-up too.
_OF_A_SECTION = 0.8
_OF_THOSE_THAT_LEFT = 0.95  # healthy pages that were deleted with the others would be missed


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
    """The faulty pages that left without a visit before, where the known pages were clean-ups."""
    always_had = cache(partial(_always_had, tx))
    left_with_clean_ups = cache(partial(_left_with_clean_ups, tx))
    for seen in sightings:
        left, key = seen.history.unlisted, seen.page.key
        if seen.history.visited_at or not left or left.presence not in (Presence.REMOVED, Presence.MOVED):
            continue
        as_listed = summary_of(Page(key, folder=tx.folder), seen.visit)
        kind = as_listed.problem
        if not (kind and _disqualifies(key, kind, as_listed)):
            continue
        if always_had(seen.section, kind) or left_with_clean_ups(seen.section, left.check, left.since):
            yield seen.id


def _always_had(tx: Transaction, section: str, kind: str) -> bool:
    always = problems.count_old(tx.connection, tx.stored, section, kind)
    if always < BROKEN_TOGETHER:
        return False
    return is_usual(always, visits.count_seen_listed(tx.connection, tx.stored, section), _OF_A_SECTION)


def _left_with_clean_ups(tx: Transaction, section: str, check: int, at: datetime) -> bool:
    cleaned_up, others = unlisted.count_known_departures(tx.connection, tx.stored, section, check, at)
    return cleaned_up >= BROKEN_TOGETHER and is_usual(cleaned_up, cleaned_up + others, _OF_THOSE_THAT_LEFT)


def _disqualifies(key: str, kind: str, seen: VisitSummary | None) -> bool:
    """Whether nothing is lost if a page with this problem leaves the sitemap and then stops answering."""
    if not CHECKS[kind].listed:
        return True
    if not (CHECKS[kind].points_elsewhere and seen and seen.target):
        return False
    has_moved = seen.hops and all(int(hop) in PERMANENT_REDIRECTS for hop in seen.hops.split())
    # A site that lists every page without its `www.` or trailing slash has real pages all the same.
    return not has_moved and loose_path(as_key(seen.target)) != loose_path(key)
