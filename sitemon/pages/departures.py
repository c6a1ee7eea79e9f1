"""Follows the sitemap's changes: pages that leave are watched as unlisted, and those that return are not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, partial
from itertools import chain, filterfalse

from sitemon.core.spool import batched
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import ChangeSpool
from sitemon.diff.site import SiteDiff
from sitemon.model.address import as_key, host_of, language_section_of, without_www
from sitemon.model.alert import Rule
from sitemon.model.alert_memory import SizeStep, own_hosts
from sitemon.model.change import NEW, PAGE, Change, Kind, Silent
from sitemon.model.problem import UNVISITED, Ending, Origin, Presence, Problem, Unlisted
from sitemon.model.visit import History, Reason
from sitemon.pages.clean_ups import is_clean_up
from sitemon.pages.problems import after_leaving, after_relisting, is_serious
from sitemon.store import changes, crawls, pages, problems, tallies, unlisted, visit_queue, visits
from sitemon.store.transaction import Transaction

_AT_ONCE = 5_000
_ROLLBACK_WITHIN = timedelta(days=7)


def stop_watching(tx: Transaction, ids: Iterable[int], ending: Ending) -> None:
    """For pages that no sitemap lists."""
    for batch in batched(ids, _AT_ONCE):
        tx.problems_changed |= problems.end(tx.connection, batch, ending, tx.now) > 0
        unlisted.remove(tx.connection, batch)
        visit_queue.remove(tx.connection, tx.stored, batch)


def follow_sitemap(tx: Transaction, diff: SiteDiff, retired_files: set[int]) -> None:
    """The check's pages and changes must be stored, and its tallies not yet.

    The pages of `retired_files` leave with an acknowledgement.
    """
    undone = _undone_moves(tx, diff)
    recovered = _follow_returns(tx, diff)
    departures = _Departures(tx, diff, retired_files)
    for presence, leaving in _leaving(tx, diff, undone):
        for batch in batched(leaving, _AT_ONCE):
            departures.record(presence, batch)
    stop_watching(tx, diff.changes.pages(Kind.EXPIRED), Ending.CLEANED_UP)
    stop_watching(tx, diff.changes.pages(Silent.LEFT), Ending.IGNORED)
    if departures.count and tx.site.probe:
        visit_queue.add_unlisted_of(tx.connection, tx.stored, tx.occasion.check)
    came, memory = max(diff.came - recovered, 0), tx.memory
    if tx.open_alert(Rule.REMOVALS):
        tx.memory = replace(memory, added_since_alert=memory.added_since_alert + came)
    elif departures.count or (came and memory.steps):
        tx.memory = replace(memory, steps=(*memory.steps, SizeStep(tx.occasion.check, tx.now, came)))


def relist(tx: Transaction, ids: Iterable[int], can_visit: bool) -> set[int]:
    """Returns those of them that were lost."""
    connection, were_lost = tx.connection, set()
    for batch in batched(ids, _AT_ONCE):
        watched = unlisted.of_pages(connection, batch)
        before = problems.open_of(connection, [*watched])
        were_lost |= {page for page, url in watched.items() if url.presence.has_left and not url.worked}
        unlisted.remove(connection, watched)
        visit_queue.remove(connection, tx.stored, watched)
        open_before = [*chain.from_iterable(before.values())]
        problems.replace(
            connection, tx.stored, open_before, [*after_relisting(open_before, can_visit, tx.now)]
        )
        tx.problems_changed |= bool(before)
        in_doubt = (
            page for page, own in before.items() if not watched[page].worked or any(map(is_serious, own))
        )
        visit_queue.add(connection, tx.stored, in_doubt if can_visit else (), Reason.ALERT)
    return were_lost


def _follow_returns(tx: Transaction, diff: SiteDiff) -> int:
    """Returns how many lost pages are back, under their own URL or a new one."""
    if not (tx.stored.last_check and unlisted.exist(tx.connection, tx.stored)):
        return 0
    returned = relist(tx, diff.found.relisted, tx.site.probe > 0)
    if held := {page for page, _ in unlisted.keys(tx.connection, tx.stored, unlisted.IS_HELD)}:
        held.difference_update(diff.leaving(), (change.page for change in diff.held))
        relist(tx, held, tx.site.probe > 0)
    if not tx.open_alerts or not (diff.changes.count(Kind.ADDED) or diff.changes.count(Kind.RESTORED)):
        return len(returned)
    new = chain(diff.changes.of_kind(Kind.ADDED), diff.changes.of_kind(Kind.RESTORED))
    # A lost page that is back stands for itself alone.
    return len(returned) + _follow_late_moves(tx, (change for change in new if change.page not in returned))


def _follow_late_moves(tx: Transaction, new: Iterable[Change]) -> int:
    """The new URL of a removed page may come a check later. Returns for how many it has."""
    lost = unlisted.keys(tx.connection, tx.stored, unlisted.is_removed_in(tx.open_alerts))
    if not (missing := ChangeSpool(Change(Kind.REMOVED, key, page) for page, key in lost)):
        return 0
    pairs = Pairing(missing, ChangeSpool(new)).by_rules().pairs
    for batch in batched(pairs, _AT_ONCE):
        moves = {old[PAGE]: (page[NEW], rewrite) for old, page, rewrite in batch}
        if not tx.site.probe:
            stop_watching(tx, moves, Ending.RELISTED)
            continue
        moved = [
            url._replace(presence=Presence.MOVED, moved_to=moves[page][0], rewrite=moves[page][1])
            for page, url in unlisted.of_pages(tx.connection, [*moves]).items()
        ]
        unlisted.save(tx.connection, tx.stored, moved)
        visit_queue.add(tx.connection, tx.stored, moves, Reason.ALERT)
        tx.problems_changed = True
    return len(pairs)


def _undone_moves(tx: Transaction, diff: SiteDiff) -> set[str]:
    """The keys of new URLs whose pages have gone back within days, from a move that was an accident."""
    connection, undone = tx.connection, set[str]()
    if not (diff.found.relisted and unlisted.exist(connection, tx.stored)):
        return undone
    for batch in batched(diff.changes.of_kind(Silent.ARRIVED), _AT_ONCE):
        watched = unlisted.of_pages(connection, [change.page for change in batch]).values()
        lately = [url for url in watched if url.presence.has_left and tx.now - url.since <= _ROLLBACK_WITHIN]
        redirected = visits.redirecting(connection, [url.page for url in lately if url.worked])
        own = chain.from_iterable(problems.open_of(connection, [url.page for url in lately]).values())
        acknowledged = {problem.page for problem in own if problem.acknowledged_at}
        returned = {url.page for url in lately} - redirected - acknowledged
        moves = {as_key(change.target or ""): change.key for change in batch if change.page in returned}
        # The older URL has the links and rankings, so its loss is never a rollback.
        first = pages.first_checks(connection, tx.stored, [*moves, *moves.values()])
        undone |= {left for left, back in moves.items() if first[left] > first[back]}
    return undone


def _leaving(
    tx: Transaction, diff: SiteDiff, undone: set[str]
) -> Iterator[tuple[Presence | None, Iterable[Change]]]:
    """The pages that left, by their presence. They have none if nothing is lost whatever a visit finds."""
    alert = tx.open_alert(Rule.FOREIGN_HOST)
    foreign = alert.tracked.names if alert else ()
    own = own_hosts(tx.site.urls, tx.memory, diff.hosts_before, foreign)
    leaked = {host for host in foreign if without_www(host) not in own}
    removed, moved = (partial(diff.changes.of_kind, kind) for kind in (Kind.REMOVED, Kind.MOVED))

    def is_leaked(change: Change) -> bool:
        return host_of(change.key) in leaked

    def is_harmless_move(change: Change) -> bool:
        return change.key in undone or is_leaked(change)

    if leaked:
        yield None, filter(is_leaked, removed())
    yield Presence.REMOVED, filterfalse(is_leaked, removed()) if leaked else removed()
    if not tx.site.probe:
        has_problems = diff.changes.count(Kind.MOVED) and problems.exist(tx.connection, tx.stored)
        yield None, moved() if has_problems else ()
    elif leaked or undone:
        yield None, filter(is_harmless_move, moved())
        yield Presence.MOVED, filterfalse(is_harmless_move, moved())
    else:
        yield Presence.MOVED, moved()
    yield Presence.HELD, filterfalse(is_leaked, _held_back(diff))
    if leaked:
        stranded = changes.stranded(
            tx.connection, tx.stored, filter(is_leaked, removed()), lambda k: without_www(host_of(k)) in own
        )
        yield Presence.REMOVED, stranded


def _held_back(diff: SiteDiff) -> Iterator[Change]:
    """A file that fails under a new name is `unreadable`: its pages are missing from no healthy one."""
    has_unread = any(status.record.content is None for status in diff.statuses.values())
    for change in diff.held:
        file = diff.statuses[change.file]
        is_renamed = file.record.replaced_by or (file.outcome is None and has_unread)
        if change.kind is Kind.REMOVED and not is_renamed:
            yield change


class _Departures:
    def __init__(self, tx: Transaction, diff: SiteDiff, retired_files: set[int]) -> None:
        self._tx, self._retired_files = tx, retired_files
        self._site_size = sum(diff.hosts_before.values())
        self.count = 0

    def record(self, presence: Presence | None, batch: Sequence[Change]) -> None:
        tx, connection, ids = self._tx, self._tx.connection, [change.page for change in batch]
        if presence is None:
            stop_watching(tx, ids, Ending.CLEANED_UP)
            return
        held, histories = dict[int, Unlisted](), dict[int, History]()
        if self._had_problems_or_unlisted:
            if tx.crawl.is_running:  # it may have met these pages only after the deploy that removed them
                crawls.count_unconfirmed_as_new(connection, tx.stored, ids, tx.now)
            held = unlisted.of_pages(connection, ids)
            histories = visits.histories(connection, [*problems.open_of(connection, ids)])
        if presence is Presence.HELD:
            skipped = {*held}
        else:
            known = (change for change in batch if change.page in histories)
            skipped = {change.page for change in known if is_clean_up(change.key, histories[change.page])}
            stop_watching(tx, skipped, Ending.CLEANED_UP)
            unlisted.remove(connection, held)
        if left := [change for change in batch if change.page not in skipped]:
            self._watch(presence, left)
            self._await_visits(left, histories)
            tx.problems_changed, self.count = True, self.count + len(left)

    @cached_property
    def _had_problems_or_unlisted(self) -> bool:
        """As before the first page was recorded. If not, no page needs looking up."""
        connection, site = self._tx.connection, self._tx.stored
        return problems.exist(connection, site) or unlisted.exist(connection, site)

    def _watch(self, presence: Presence, left: Sequence[Change]) -> None:
        tx = self._tx
        sections = [language_section_of(change.key, tx.folder) for change in left]
        sizes = tallies.language_sizes(tx.connection, tx.stored, {*sections})
        shared = Unlisted(0, presence, "", tx.now, tx.occasion.check, site_size=self._site_size)
        unlisted.insert_departed(tx.connection, tx.stored, shared, left, sections, sizes)
        visit_queue.remove(tx.connection, tx.stored, (change.page for change in left))

    def _await_visits(self, left: Sequence[Change], histories: Mapping[int, History]) -> None:
        tx, plain, before, after = self._tx, list[int](), list[Problem](), list[Problem]()
        for change in left:
            is_accepted = change.file in self._retired_files
            if not (is_accepted or change.page in histories):
                plain.append(change.page)
                continue
            section = language_section_of(change.key, tx.folder)
            unvisited = Problem(change.page, UNVISITED, Origin.BROKE, section, tx.now, tx.occasion.check)
            own = histories.get(change.page, History()).problems
            before += own
            after += after_leaving(
                own, unvisited._replace(acknowledged_at=tx.now if is_accepted else None), tx.now
            )
        unlisted.await_visits(tx.connection, sorted(plain), Origin.BROKE)
        problems.replace(tx.connection, tx.stored, before, after)


def retired_files(diff: SiteDiff, accepted: Iterable[str]) -> set[int]:
    """The acknowledged files, and those under them, that fail or are no longer named."""
    keys = set(map(as_key, accepted))
    return {
        number
        for number, status in diff.statuses.items()
        if keys and {status.record.place.key, status.record.place.parent} & keys
        if status.outcome is None or status.outcome.error
    }
