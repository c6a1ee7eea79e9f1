"""`import sitemap`: an old sitemap becomes a check of its time, with no visit, problem, alert or message."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from sitemon.check.commits import commit_import
from sitemon.check.comparison import Comparison, edits_of
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.diff import files
from sitemon.diff.changes import settle
from sitemon.diff.moves import Pairing
from sitemon.diff.site import SiteDiff
from sitemon.diff.staging import Stage
from sitemon.history.past import When, time_of
from sitemon.migration import git
from sitemon.model.address import host_of, site_identity, without_www
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.memory import Scope
from sitemon.model.result import Result
from sitemon.report.words import day_and_time
from sitemon.sitemaps.discovery import expected_scope
from sitemon.sitemaps.survey import origin_for, survey
from sitemon.store import checks, sites
from sitemon.store.database import Database
from sitemon.store.transaction import Overtaken


class Unreadable(SitemonError):
    """The sitemap, or a file that it lists, cannot be read whole."""


class Importer:
    def __init__(self, db: Database, site: Site, clock: Clock, zone: tzinfo) -> None:
        self._db, self._site, self._clock, self._zone = db, site, clock, zone
        self.warnings: list[str] = []

    def at(self, file: Path, when: When) -> Result:
        now = self._clock.now()
        at = time_of(str(when), now, self._zone)
        if at.astimezone(self._zone).date() > now.astimezone(self._zone).date():
            raise UsageError(f"{when} is in the future. Give the time at which the sitemap was published.")
        at = min(at, now)  # a date means its end
        if (last := self._last_check_at()) and at < last:
            raise self._too_early(str(when), last)
        return self._store(file, at)

    def from_git(self, file: Path, progress: Progress = no_progress) -> Iterator[Result]:
        """Commits up to the site's last check are passed over, so that an import can be continued."""
        commits, last = git.commits_of(file), self._last_check_at()
        wanted = [commit for commit in commits if last is None or commit.at > last]
        if last and not wanted:
            raise self._too_early(f"The newest commit of {file}", last)
        if len(wanted) < len(commits):
            self.warnings.append(f"Commits not later than the last check: {len(commits) - len(wanted):,}.")
        stored = 0
        for done, commit in enumerate(wanted):
            progress("importing commits", done, len(wanted))
            with git.checked_out(file, commit) as copy:
                try:
                    yield self._store(copy, min(commit.at, self._clock.now()))
                    stored += 1
                except Unreadable as error:
                    cause = str(error).replace(str(copy.parent), str(file.parent))
                    self.warnings.append(f"Commit {commit.hash[:10]} is left out. {cause}")
        if not stored:
            raise Unreadable(f"No commit could be imported. {self.warnings[-1]}")

    def _last_check_at(self) -> datetime | None:
        stored = sites.find_site(self._db, self._site.name)
        last = checks.recent_checks(self._db, stored, stored.last_check, 1) if stored else ()
        return last[0].at if last else None

    def _too_early(self, what: str, last: datetime) -> UsageError:
        return UsageError(
            f"{what} is no later than {self._site.name}'s last check, of {day_and_time(last, self._zone)}. "
            "History is imported oldest first, and before the first `sitemon check`."
        )

    def _store(self, file: Path, at: datetime) -> Result:
        db, site = self._db, self._site
        state = sites.load_state(db, site.name, site.url)
        comparison = Comparison(db, state, site, at)
        stage, roots = comparison.stage, state.memory.roots
        stage.limit_to(expected_scope(site, roots) or Scope(None, site.ignore, site.ignore_sitemaps))
        statuses, found = comparison.compare([self._read(file, stage)])
        changes = edits_of(found, statuses)
        held = settle(changes, found, Pairing(found.missing, found.new).by_rules(), {}, {}, statuses)
        diff = SiteDiff(found, changes, held, statuses, stage.scope, state.hosts)
        memory = diff.remembered(comparison.memory_after(found))
        if memory.imported == state.site.last_check:
            memory = replace(memory, imported=memory.imported + 1)
        result = comparison.result(diff, memory)
        try:
            if result.since and at < result.since.at:
                raise Overtaken
            commit_import(db, state, site, result, diff, memory)
        except Overtaken:
            raise SitemonError(f"{site.name} was checked during the import, which stops here.") from None
        self._warn_of_hosts(diff)
        # Not the changes in hand, since each import would keep their temporary files open.
        return checks.load_result(db, state.site, state.site.last_check + 1)

    def _read(self, file: Path, stage: Stage) -> files.Reading:
        site, reading = self._site, {}
        with survey(file, self._clock, origin_for(site)) as found:
            for _, read, parsed, _ in found.walk:
                if read.failure or not parsed:
                    name, cause = found.name_of(read.place.url), read.failure and read.failure.cause
                    raise Unreadable(f"Cannot read {name}: {cause}.")
                self.warnings += parsed.document.notes
                # As files of the site's `url`, they give way to the real ones as any renamed file does.
                read = replace(read, place=replace(read.place, source=site_identity(site.url)))
                reading[read.place.key] = stage.add(read, parsed.document.listings)
        return reading

    def _warn_of_hosts(self, diff: SiteDiff) -> None:
        own = host_of(origin_for(self._site) or "")
        if diff.hosts and without_www(own) not in map(without_www, diff.hosts):
            warning = f"The imported pages are at {diff.hosts.most_common(1)[0][0]}, and none is at {own}."
            self.warnings += [warning] * (warning not in self.warnings)
