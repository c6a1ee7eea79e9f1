"""The stored losses of a site, fetched for the rules in `compare` as one check needs them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from sitemon.alerts.problems import Lost, Recovery, find_lost, readdressed, stranded
from sitemon.diff.changes import Settled
from sitemon.diff.files import FileStatus
from sitemon.diff.moves import Pairing
from sitemon.diff.pages import RawDiff
from sitemon.model.address import host_of
from sitemon.model.alert import Rule
from sitemon.model.change import Change, Kind
from sitemon.model.memory import Scope
from sitemon.model.page import Snapshot
from sitemon.model.watch import Loss
from sitemon.spool import Spool, batched
from sitemon.store import changes, losses
from sitemon.store.database import Database
from sitemon.store.sites import SiteState


class EarlierLosses:
    def __init__(self, db: Database, state: SiteState, snapshot: Snapshot) -> None:
        self._db = db
        self._site = state.site
        self._watch = state.watch
        self._hosts = state.hosts
        self._snapshot = snapshot

    def due_for_a_visit(self, spare: int) -> list[Loss]:
        since = self._watch.first_check_of_alerts
        return losses.due_for_a_visit(self._db, self._site, since, spare) if since and spare else []

    def readdressed(self, pairing: Pairing) -> Spool[Loss]:
        since = self._watch.first_check_of_alerts
        if since is None or not pairing.new:
            return Spool()
        return readdressed(losses.with_addresses(self._db, self._site, since), pairing.new)

    def recovery(self, found: RawDiff, statuses: Mapping[int, FileStatus], scope: Scope) -> Recovery:
        since = self._watch.first_check_needed
        if since is None:
            return Recovery(Counter())
        recovery = Recovery(losses.outstanding(self._db, self._site, since))
        recovery.take_relisted(losses.among_pages(self._db, found.relisted, since))
        counts = scope.page_filter()
        if counts and any(status.earlier_scopes for status in statuses.values()):
            recovery.take_ignored(losses.with_addresses(self._db, self._site, since), counts)
        return recovery

    def new_losses(
        self, settled: Settled, found: RawDiff, recovery: Recovery, is_protected: Callable[[str], bool]
    ) -> Lost:
        """This check's own, which depend on what is counted as lost already."""
        watch, number = self._watch, self._site.last_check + 1
        originals = self._stranded(settled, found) if watch.leaked_hosts else []
        lost = find_lost(settled.changes, number, is_protected, recovery, watch.leaked_hosts, originals)
        if incident := watch.incident(Rule.REMOVALS):
            pages = (loss.page for loss in lost.pages)
            lost.again = changes.count_dropped(self._db, pages, incident.trouble.since)
        return lost

    def _stranded(self, settled: Settled, found: RawDiff) -> Iterator[Change]:
        """Without the pages that have just come back, or that count as lost already."""
        leaked, relisted = set(self._watch.leaked_hosts), set(found.relisted)
        own_hosts = {*self._watch.former_hosts, *self._hosts} - leaked
        leaving = (c for c in settled.changes.rows(Kind.REMOVED) if host_of(c.key) in leaked)
        originals = stranded(leaving, own_hosts, self._snapshot, partial(changes.moved_from, self._db))
        for batch in batched(originals, 5_000):
            counted = {loss.page for loss in losses.among_pages(self._db, (c.page for c in batch), since=0)}
            yield from (c for c in batch if c.page not in relisted and c.page not in counted)
