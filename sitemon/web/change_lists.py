"""The changes that a request asks for. Spans and searches are worked out in the background."""

from dataclasses import replace
from functools import partial

from sitemon.core.progress import Progress
from sitemon.history.changes import ChangeList, Query
from sitemon.history.sites import SiteHistory
from sitemon.service.jobs import Job, Jobs

_PATIENCE_SECONDS = 60
_PROGRAM_WAIT_SECONDS = 2
_ONE_CHECK_WAIT_SECONDS = 1  # few are so large that a link from an alert should lead to a progress bar


class ChangeLists:
    """What was worked out is kept until the site is next checked or visited."""

    def __init__(self) -> None:
        self._jobs = Jobs[ChangeList](at_once=3, kept=16, patience=_PATIENCE_SECONDS)

    def find(self, site: SiteHistory, query: Query) -> ChangeList | Job[ChangeList]:
        """For a program or a download, which would rather wait a little than ask again."""
        whole = self.whole(site, query, _PROGRAM_WAIT_SECONDS)
        return whole if isinstance(whole, Job) else self.narrowed(site, query, whole, _PROGRAM_WAIT_SECONDS)

    def whole(self, site: SiteHistory, query: Query, seconds: float) -> ChangeList | Job[ChangeList]:
        """Without the query's filters. The job instead, if it takes longer than `seconds`."""
        version, unfiltered = site.version(), replace(query, section="", text="")

        def completed(found: ChangeList) -> ChangeList:
            return replace(found, version=version, unreported=site.checks.unreported(query.first, query.last))

        if not query.is_span:
            stored = site.changes.of_check(query.last)
            if not (query.for_people and stored.result.later_visits):
                return completed(stored)
            seconds = max(seconds, _ONE_CHECK_WAIT_SECONDS)

        def work(progress: Progress) -> ChangeList:
            return completed(site.changes.whole(unfiltered, progress))

        return self._jobs.result((site.id, unfiltered), work, seconds, version)

    def narrowed(
        self, site: SiteHistory, query: Query, whole: ChangeList, seconds: float
    ) -> ChangeList | Job[ChangeList]:
        if not query.section and not query.text:
            return whole
        work = partial(site.changes.narrowed, whole, query)
        return self._jobs.result((site.id, query), work, seconds, whole.version)
