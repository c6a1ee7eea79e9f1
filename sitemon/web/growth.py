"""How many pages each section gained or lost over a span of checks."""

from collections import Counter
from functools import partial

from sitemon.core.progress import Progress
from sitemon.history.sites import SiteHistory
from sitemon.service.jobs import Job, Jobs

_MOST_NUMBERS_KEPT = 200_000


class Growth:
    """Each check's rows are read once, whatever the spans that it is part of."""

    def __init__(self) -> None:
        self._jobs = Jobs[Counter[str]](at_once=2, kept=64, patience=60)
        self._of_checks: dict[tuple[int, int, str | None], dict[str, int]] = {}
        self._numbers_kept = 0

    def since(self, site: SiteHistory, first: int, seconds: float) -> Counter[str] | Job[Counter[str]]:
        return self._jobs.result((site.id, first, site.checks.last), partial(self._sum, site, first), seconds)

    def _sum(self, site: SiteHistory, first: int, progress: Progress) -> Counter[str]:
        total, folder, changed = Counter[str](), site.folder(), site.changes.checks_since(first)
        for done, check in enumerate(changed):
            progress("counting growth", done, len(changed))
            key = site.id, check.number, folder
            if (found := self._of_checks.get(key)) is None:
                found = site.changes.growth(check, folder)
                self._keep(key, found)
            total.update(found)
        return total

    def _keep(self, key: tuple[int, int, str | None], growth: dict[str, int]) -> None:
        if self._numbers_kept > _MOST_NUMBERS_KEPT:
            self._of_checks, self._numbers_kept = {}, 0
        self._of_checks[key] = growth
        self._numbers_kept += len(growth) + 1
