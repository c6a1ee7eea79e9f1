"""Follows the sitemap's changes: pages that leave are watched as unlisted, and those that return are not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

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
from sitemon.pages.problems import after_leaving, after_relisting, is_clean_up, is_serious
from sitemon.store import changes, problems, tallies, unlisted, visit_queue, visits
from sitemon.store.transaction import Transaction

_AT_ONCE = 5_000


def stop_watching(tx: Transaction, pages: Iterable[int], ending: Ending) -> None:
    """For pages that no sitemap lists."""
    for batch in batched(pages, _AT_ONCE):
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
    for batch in batched(_leaving(tx, diff, undone), _AT_ONCE):
        departures.record(batch)
    stop_watching(tx, diff.changes.pages(Kind.EXPIRED), Ending.CLEANED_UP)
    stop_watching(tx, diff.changes.pages(Silent.LEFT), Ending.IGNORED)
    if departures.count and tx.site.probe:
        visit_queue.add_unlisted_of(tx.connection, tx.stored, tx.occasion.check)
    came, memory = max(diff.came - recovered, 0), tx.memory
    if tx.open_alert(Rule.REMOVALS):
        tx.memory = replace(memory, added_since_alert=memory.added_since_alert + came)
    elif departures.count or (came and memory.steps):
        tx.memory = replace(memory, steps=(*memory.steps, SizeStep(tx.occasion.check, tx.now, came)))


def relist(tx: Transaction, pages: Iterable[int], can_visit: bool) -> set[int]:
    """Returns those of them that were lost."""
    connection, were_lost = tx.connection, set()
    for batch in batched(pages, _AT_ONCE):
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
    if not unlisted.exist(tx.connection, tx.stored):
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


def _undone_moves(tx: Transaction, diff: SiteDiff) -> set[str | None]:
    """The URLs from which pages have gone back, after a move that never had working redirects."""
    undone = set()
    if diff.found.relisted and unlisted.exist(tx.connection, tx.stored):
        for batch in batched(diff.changes.of_kind(Silent.ARRIVED), _AT_ONCE):
            watched = unlisted.of_pages(tx.connection, [change.page for change in batch])
            redirected = visits.redirecting(
                tx.connection, [page for page, url in watched.items() if url.worked]
            )
            left = {page for page, url in watched.items() if url.presence.has_left}
            undone |= {c.target for c in batch if c.page in left and c.page not in redirected}
    return undone


def _leaving(
    tx: Transaction, diff: SiteDiff, undone: set[str | None]
) -> Iterator[tuple[Change, Presence | None]]:
    """Each page that left, with no presence if that loses nothing whatever a visit finds."""
    alert = tx.open_alert(Rule.FOREIGN_HOST)
    foreign = alert.tracked.names if alert else ()
    own = own_hosts(tx.site.urls, tx.memory, diff.hosts_before, foreign)
    leaked = {host for host in foreign if without_www(host) not in own}

    def is_leaked(change: Change) -> bool:
        return bool(leaked) and host_of(change.key) in leaked

    for change in diff.changes.of_kind(Kind.REMOVED):
        yield change, None if is_leaked(change) else Presence.REMOVED
    is_watching = tx.site.probe or problems.exist(tx.connection, tx.stored)
    for change in diff.changes.of_kind(Kind.MOVED) if is_watching else ():
        is_judged = tx.site.probe and not is_leaked(change) and change.old_url not in undone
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
        stranded = changes.stranded(
            tx.connection, tx.stored, leaving, lambda k: without_www(host_of(k)) in own
        )
        yield from ((change, Presence.REMOVED) for change in stranded)


class _Departures:
    def __init__(self, tx: Transaction, diff: SiteDiff, retired_files: set[int]) -> None:
        self._tx, self._retired_files = tx, retired_files
        self._site_size = sum(diff.hosts_before.values())
        self._had_problems = problems.exist(tx.connection, tx.stored)
        self._had_unlisted = unlisted.exist(tx.connection, tx.stored)
        self.count = 0

    def record(self, batch: Sequence[tuple[Change, Presence | None]]) -> None:
        tx, connection, ids = self._tx, self._tx.connection, [change.page for change, _ in batch]
        held = unlisted.of_pages(connection, ids) if self._had_unlisted else {}
        histories = visits.histories(
            connection, [*problems.open_of(connection, ids)] if self._had_problems else []
        )
        left, harmless = list[tuple[Change, Presence]](), []
        for change, presence in batch:
            history = histories.get(change.page)
            if presence is Presence.HELD:
                left += [] if change.page in held else [(change, presence)]
            elif presence is None or (history and is_clean_up(change.key, history)):
                harmless.append(change.page)
            else:
                left.append((change, presence))
        stop_watching(tx, harmless, Ending.CLEANED_UP)
        urls = self._as_unlisted(left)
        unlisted.remove(connection, (url.page for url in urls if url.page in held))
        unlisted.insert(connection, tx.stored, urls)
        visit_queue.remove(connection, tx.stored, (url.page for url in urls))
        plain = {url.page for url in urls if url.file not in self._retired_files} - histories.keys()
        unlisted.await_visits(connection, sorted(plain), Origin.BROKE)
        before, after = list[Problem](), list[Problem]()
        for url in urls:
            if url.page not in plain:
                own = histories.get(url.page, History()).problems
                before += own
                after += after_leaving(own, self._unvisited(url), tx.now)
        problems.replace(connection, tx.stored, before, after)
        tx.problems_changed |= bool(urls)
        self.count += len(urls)

    def _as_unlisted(self, left: Sequence[tuple[Change, Presence]]) -> list[Unlisted]:
        tx = self._tx
        sections = [language_section_of(change.key, tx.folder) for change, _ in left]
        sizes, when = (
            tallies.language_sizes(tx.connection, tx.stored, {*sections}),
            (tx.now, tx.occasion.check),
        )
        return [
            Unlisted(
                c.page, presence, name, *when, sizes.get(name, 0), self._site_size, c.file, c.rewrite, c.to
            )
            for (c, presence), name in zip(left, sections, strict=True)
        ]

    def _unvisited(self, url: Unlisted) -> Problem:
        problem = Problem(url.page, UNVISITED, Origin.BROKE, url.section, url.since, url.check)
        return problem._replace(acknowledged_at=url.since) if url.file in self._retired_files else problem


def retired_files(diff: SiteDiff, accepted: Iterable[str]) -> set[int]:
    """The acknowledged files, and those under them, that fail or are no longer named."""
    keys = set(map(as_key, accepted))
    return {
        number
        for number, status in diff.statuses.items()
        if keys and {status.record.place.key, status.record.place.parent} & keys
        if status.outcome is None or status.outcome.error
    }
