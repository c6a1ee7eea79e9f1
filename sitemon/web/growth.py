"""How many pages each section gained or lost over a span of checks."""

from collections import Counter
from functools import partial

from sitemon.core.progress import Progress
from sitemon.diff.tallies import Tallies
from sitemon.model.change import Kind, Silent
from sitemon.model.result import Check
from sitemon.store import browse, changes
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite
from sitemon.store.tallies import sections_folder
from sitemon.web.jobs import Job, Jobs

# (the stored rows, the count that says how many there are, the sign). Config edits are no growth.
_STEPS: tuple[tuple[Kind | Silent, Kind, int], ...] = (
    (Kind.ADDED, Kind.ADDED, 1),
    (Kind.RESTORED, Kind.RESTORED, 1),
    (Silent.ARRIVED, Kind.MOVED, 1),
    (Kind.MOVED, Kind.MOVED, -1),
    (Kind.REMOVED, Kind.REMOVED, -1),
    (Kind.EXPIRED, Kind.EXPIRED, -1),
)
_MOST_NUMBERS_KEPT = 200_000


class Growth:
    """A check's summary names neither where its moves went nor its small sections, so the rows are read."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._jobs = Jobs[Counter[str]](at_once=2, kept=64, patience=60)
        self._of_checks: dict[tuple[int, int, str | None], dict[str, int]] = {}
        self._numbers_kept = 0

    def since(self, site: StoredSite, first: int, seconds: float) -> Counter[str] | Job[Counter[str]]:
        return self._jobs.result((site.id, first, site.last_check), partial(self._sum, site, first), seconds)

    def _sum(self, site: StoredSite, first: int, progress: Progress) -> Counter[str]:
        total: Counter[str] = Counter()
        folder = sections_folder(self._db, site)
        changed = browse.changed_checks(self._db, site, first, site.last_check)
        for done, check in enumerate(changed):
            progress("counting growth", done, len(changed))
            known = self._of_checks.get((site.id, check.number, folder))
            total.update(self._count(site, check, folder) if known is None else known)
        return total

    def _count(self, site: StoredSite, check: Check, folder: str | None) -> dict[str, int]:
        tallies = Tallies(folder)
        for rows, kind, sign in _STEPS:
            if count := check.counts.get(kind):
                for keys in changes.keys(self._db, site, check.number, rows, count):
                    tallies.add(keys, sign)
        found = {section: change for section, change in tallies.sections.items() if change}
        if self._numbers_kept > _MOST_NUMBERS_KEPT:
            self._of_checks, self._numbers_kept = {}, 0
        self._of_checks[site.id, check.number, folder] = found
        self._numbers_kept += len(found) + 1
        return found
