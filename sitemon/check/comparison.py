"""Compares the files that were read with the stored site. A check and an import share these steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from sitemon.config.settings import Site
from sitemon.diff import files, pages
from sitemon.diff.changes import ChangeSet, add_edits
from sitemon.diff.raw import RawDiff
from sitemon.diff.site import SiteDiff
from sitemon.diff.staging import Stage
from sitemon.diff.tallies import Tallies
from sitemon.insights.unusual import MANY_SECTIONS
from sitemon.model.memory import SiteMemory
from sitemon.model.result import Result
from sitemon.sitemaps.discovery import sources_of
from sitemon.store import browse, checks
from sitemon.store.database import Database
from sitemon.store.pages import StoredPages
from sitemon.store.sites import SiteState, section_sizes


class Comparison:
    def __init__(self, db: Database, state: SiteState, site: Site, at: datetime) -> None:
        self._db, self._state, self._site, self._at = db, state, site, at
        self.snapshot = StoredPages(db, state.site, state.memory.pages_numbered)
        self.stage = Stage(self.snapshot, state.files, state.memory.files_numbered)

    def compare(self, readings: list[files.Reading]) -> tuple[dict[int, files.FileStatus], RawDiff]:
        """The files of the readings must have been added to `stage`."""
        site, memory = self._site, self._state.memory
        context = files.CheckContext(self._at, site.give_up_after, sources_of(site), memory.has_baseline)
        statuses = files.classify_files(self._state.files, readings, self.stage, context)
        first_id = self._state.site.page_ids[memory.pages_numbered]
        return statuses, pages.examine(self.stage, statuses, self.snapshot, first_id)

    def memory_after(self, found: RawDiff) -> SiteMemory:
        before = self._state.memory
        numbered = before.pages_numbered + found.ids_used
        return replace(before, pages_numbered=numbered, files_numbered=self.stage.files_numbered)

    def sections_before(self, names: Sequence[str]) -> tuple[Mapping[str, int], bool]:
        """The sizes of these sections before the check, and whether the site had many sections."""
        db, stored, folder = self._db, self._state.site, self.stage.scope.folder
        if folder == self._state.memory.sections_folder:
            return section_sizes(db, stored, names), browse.sections(db, stored, 0).total > MANY_SECTIONS
        counted = Tallies(folder)  # the stored sizes have the names of another folder
        counted.add(key for _, key in self.snapshot.listed_keys())
        return counted.sections, len(counted.sections) > MANY_SECTIONS

    def result(self, diff: SiteDiff, memory: SiteMemory) -> Result:
        stored = self._state.site
        earlier = checks.recent_checks(self._db, stored, stored.last_check, checks.TREND_LENGTH - 1)
        return Result(
            site=self._site.name,
            url=self._site.url,
            check=stored.last_check + 1,
            at=self._at,
            pages=diff.hosts.total(),
            unknown=diff.unknown,
            baseline=memory.has_baseline and not self._state.memory.has_baseline,
            summary=diff.changes.summary(),
            changes=diff.changes,
            files=diff.files,
            since=earlier[-1] if earlier else None,
            trend=earlier,
        )


def edits_of(found: RawDiff, statuses: Mapping[int, files.FileStatus]) -> ChangeSet:
    """The changes of the pages that stayed."""
    changes = ChangeSet(found.tallies.folder)
    contents = {number: status.record.content for number, status in statuses.items()}
    add_edits(changes, found, {number: content.dated for number, content in contents.items() if content})
    return changes
