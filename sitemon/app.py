"""`Sitemon`: the one way in, for the commands, the dashboard, the scheduler, workers and Python.

Each method imports what it needs, so that `compare` loads no database and `status` no HTTP client.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Literal, Self

from sitemon.config.load import Config, LiveConfig, load_config
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.model.alert import Rule
from sitemon.model.entry import Entry
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.fix_list import Seen
from sitemon.model.result import Waiting
from sitemon.model.text import counted
from sitemon.model.trial import TriedSelectors
from sitemon.results import (
    Acknowledged,
    CheckResult,
    Crawled,
    DiffResult,
    GapsResult,
    Imported,
    ProblemResult,
    Rechecked,
    ReportResult,
    Round,
    StatusResult,
)

if TYPE_CHECKING:
    from sitemon.audit.kept import KeptAudits
    from sitemon.audit.report import AuditResult
    from sitemon.check.checking import Checking
    from sitemon.config.edit import Editor
    from sitemon.diff.selection import Words
    from sitemon.history.past import When
    from sitemon.history.sites import SiteHistory, StoredSites
    from sitemon.migration.gate import CompareResult
    from sitemon.migration.losses import Losses
    from sitemon.migration.proposals import RedirectsResult
    from sitemon.migration.reading import Visited
    from sitemon.migration.sides import Lookup
    from sitemon.migration.verification import VerifyResult
    from sitemon.model.problem import ImportedClicks, ImportedRedirects
    from sitemon.sites.sharing import NewLink, SharedSites
    from sitemon.store.database import Database
    from sitemon.store.sites import StoredSite

log = logging.getLogger(__name__)

# Otherwise a program that sets up no logging gets warnings on stderr.
logging.getLogger("sitemon").addHandler(logging.NullHandler())


class Sitemon:
    """A config and its database, which is opened on first use. Expected failures raise SitemonError."""

    def __init__(self, config: str | PathLike[str] | None = None, *, clock: Clock | None = None) -> None:
        self.live = LiveConfig(load_config(None if config is None else Path(config)))
        self.clock = clock or Clock()
        self.warn: Callable[[str], None] = partial(log.warning, "%s")  # of what is set aside or left out
        self._followed: Config | None = None
        self._visited_for_redirects: dict[int, Visited] = {}  # by site id

    @property
    def config(self) -> Config:
        return self.live.config

    @cached_property
    def db(self) -> "Database":
        from sitemon.store.database import open_database

        db = open_database(self.config.database)
        try:
            for note in self._follow_config(db):
                self.warn(note)
        except SitemonError as error:  # a database that can only be read is still of use
            log.error("%s", error)
        return db

    @cached_property
    def checking(self) -> "Checking":
        from sitemon.check.checking import Checking

        return Checking(self.db, self.live, self.clock)

    @cached_property
    def history(self) -> "StoredSites":
        """What is stored, to be shown."""
        from sitemon.history.sites import StoredSites

        return StoredSites(self.db)

    @property
    def audits(self) -> "KeptAudits":
        """Each site's last audit from the dashboard."""
        from sitemon.audit.kept import KeptAudits

        return KeptAudits(self.db)

    def close(self) -> None:
        vars(self).pop("checking", None)
        vars(self).pop("history", None)
        if db := vars(self).pop("db", None):
            db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Keeping the database in step with the config

    def follow_config(self) -> None:
        """Give each site its own history, and each client link its client, after an edit of the config."""
        if self._has_database():
            for note in self._follow_config(self.db):
                log.warning("%s", note)

    def refresh(self) -> None:
        """Pick up an edit that was made elsewhere."""
        self.live.refresh()
        if self._followed is not self.config:
            self.follow_config()

    @contextmanager
    def editing(self, version: str | None = None) -> Iterator["Editor"]:
        """Edit the config so that no new site or channel gets what is stored of another."""
        from sitemon.sites.renames import stored_urls
        from sitemon.store.outbox import forget_channel

        with self.live.editing(version) as editor:
            editor.stored_urls = stored_urls(self.db)
            yield editor
        added_or_removed = editor.before.channel_drafts.keys() ^ editor.validated().channel_drafts.keys()
        try:
            editor.notes += self._follow_config(self.db)
            for channel in added_or_removed:
                if dropped := forget_channel(self.db, channel):
                    editor.notes.append(f"Discarded {counted(dropped, 'undelivered message')} for {channel}.")
        except SitemonError as error:  # the edit is saved, and `refresh` makes the database follow later
            log.error("%s", error)

    def _follow_config(self, db: "Database") -> list[str]:
        from sitemon.sites.renames import follow_sites
        from sitemon.sites.sharing import follow_tags

        config, notes = self.config, follow_sites(db, self.live)
        if config.path:
            follow_tags(db, self.live.newest())
        self._followed = config
        return notes

    # Checking

    def check(self, site: str) -> CheckResult:
        """Check a site, given by name or URL: store, report and deliver what changed."""
        done = self.check_all([site])
        if not done.results:
            raise SitemonError(done.errors[0])
        undelivered = (f"{message.channel}: {message.error}" for message in done.waiting if message.error)
        return replace(done.results[0], errors=tuple(dict.fromkeys((*done.errors, *undelivered))))

    def check_all(
        self,
        sites: Sequence[str] = (),
        progress_of: Callable[[str], AbstractContextManager[Progress]] = lambda _: nullcontext(no_progress),
    ) -> Round:
        """Check these sites, or all, side by side. One site's failure does not stop the others."""
        chosen = self._sites_to_check(sites)  # first, so that a usage error creates no database
        return self.checking.check_all(chosen, progress_of)

    def recheck(self, site: str, progress: Progress = no_progress, *, read_sitemap: bool = True) -> Rechecked:
        """Visit all of a site's open problems now, after a check if the sitemap lists other pages."""
        return self._recheck(self.stored(site), None, progress, read_sitemap)

    def visit(self, site: str, url: str, progress: Progress = no_progress) -> Rechecked:
        """Visit one listed or watched page now, as a recheck would."""
        from sitemon.history.past import find_page

        stored = self.stored(site)
        page = find_page(self.db, stored, url)
        if not ((life := self.site(site).pages.life(page.key)) and life.is_watched):
            raise UsageError(f"{page.url} is not listed or watched, so it is not visited.")
        return self._recheck(stored, page.id, progress, read_sitemap=False)

    def crawl(self, site: str, progress: Progress = no_progress) -> Crawled:
        """Visit a site's listed pages and follow its links, or go on with the crawl that is under way."""
        stored = self.stored(site)
        settings = self._settings_for_visits(stored)
        if settings.is_competitor:
            raise UsageError(f"{stored.name} is a competitor, and only your own sites are crawled.")
        done = self.checking.crawl_to_the_end(settings, progress)
        self.deliver()
        if done.crawl.waits_after and not done.crawl.is_running:
            raise UsageError(f"{stored.name} lists no page. `sitemon audit --crawl` needs no sitemap.")
        # An alert may have grown since the visit that raised it.
        now = map(self.site(site).alerts.find, dict.fromkeys(alert.number for alert in done.alerts))
        return replace(done, alerts=tuple(stored.alert for stored in now if stored))

    def _recheck(
        self, stored: "StoredSite", page: int | None, progress: Progress, read_sitemap: bool
    ) -> Rechecked:
        settings = self._settings_for_visits(stored)
        done = self.checking.recheck(settings, progress, page, read_sitemap=read_sitemap)
        self.deliver()
        return done

    def _settings_for_visits(self, stored: "StoredSite") -> Site:
        settings = self.config.find_site(stored.name if stored.name in self.config.site_names else stored.url)
        if settings.name != stored.name:
            raise UsageError(f"{stored.name} is no longer in the config. Add it again to visit its pages.")
        if not settings.probe:
            raise UsageError(f"{stored.name} has `probe = 0`, so its pages are not visited.")
        return settings

    def protected_globs(self, site: str) -> tuple[str, ...]:
        """Those of the config, or else the homepage."""
        from sitemon.pages.routine import protected_globs

        return protected_globs(self._settings_of(self.stored(site)), self.site(site).folder())

    def protect(self, site: str, url: str) -> None:
        """Add a page to the site's `protect`, so that every check visits it."""
        from sitemon.history.past import find_page
        from sitemon.model.address import path_of
        from sitemon.pages.routine import protected_globs

        stored = self.stored(site)
        path = path_of(find_page(self.db, stored, url).key)
        if "*" in path:
            raise UsageError("This URL has a *, so in `protect` it would match other pages too.")
        with self.editing() as editor:
            globs = protected_globs(editor.before.site(editor.name_of(stored.name)), self.site(site).folder())
            editor.edit_site(stored.name, {"protect": [*dict.fromkeys((*globs, path))]})

    def try_selectors(
        self, site: str, page: str = "", expect: Mapping[str, str | Sequence[str]] | None = None
    ) -> TriedSelectors:
        """Request a page of the site, by default the first that `expect` covers, and store nothing."""
        from sitemon.pages.trial import first_expected_page, try_selectors, with_expectations

        settings = with_expectations(self.config.site(site), expect)
        return try_selectors(settings, page.strip() or first_expected_page(self.db, settings), self.clock)

    def deliver(
        self, channel: str | None = None, *, due_only: bool = False, stop: Event | None = None
    ) -> list[Waiting]:
        """Send the messages that wait, for one channel or all, and return those that still do."""
        return self.checking.deliver(channel, due_only=due_only, stop=stop)

    def discard(self, channel: str) -> int:
        """Give up on a channel's messages that have failed. Returns how many there were."""
        from sitemon.store import outbox

        return outbox.discard(self.db, channel)

    def failed_messages(self) -> Counter[str]:
        """How many each channel has, also one that has left the config."""
        from sitemon.store import outbox

        return Counter(message.channel for message in outbox.waiting(self.db) if message.error)

    def _sites_to_check(self, words: Sequence[str]) -> list[Site]:
        from sitemon.store.sites import all_sites

        config = self.config
        if not words and config.path is None and self._has_database():
            words = [site.url for site in all_sites(self.db)]
        sites = {site.name: site for site in map(config.find_site, words or config.scheduled_names)}
        if not sites and not config.site_names:
            where = f"{config.path} names no site" if config.path else "There is no sitemon.toml here"
            advice = "Try `sitemon check example.com`, or `sitemon init example.com` to keep watching."
            raise UsageError(f"{where}. {advice}")
        # An unset variable or an unusable database must show now, before anything is stored.
        for site in sites.values():
            site.require_secrets()
        _ = config.channels, config.zone, config.report_dir, config.heartbeat, self.db
        return list(sites.values())

    def import_clicks(self, site: str, file: str | PathLike[str] | bytes) -> "ImportedClicks":
        """Store the clicks of each page from a Search Console export, in place of the last import."""
        from sitemon.migration.imports import import_clicks

        settings = self._settings_of(self.stored(site))
        with _table(file) as table:
            return import_clicks(self.db, settings, table, self.clock.now())

    def import_redirects(self, site: str, file: str | PathLike[str] | bytes) -> "ImportedRedirects":
        """Watch a table's old URLs for good, each with its target if the table has one."""
        from sitemon.migration.imports import import_redirects

        settings = self._settings_of(self.stored(site))
        with _table(file) as table:
            return import_redirects(self.db, settings, table, self.clock.now())

    def import_sitemap(
        self,
        site: str,
        file: str | PathLike[str],
        *,
        at: "When | None" = None,
        git: bool = False,
        progress: Progress = no_progress,
    ) -> Imported:
        """Store an old sitemap as a check of the time `at`, or with `git` one for each of its commits."""
        from sitemon.migration.importing import Importer
        from sitemon.sites.renames import prepare_check

        if git == (at is not None):
            raise UsageError("Give either --at WHEN or --git.")
        settings, path = self.config.find_site(site), Path(file)
        if not (git or path.exists()):
            raise SitemonError(f"Cannot read {path}: there is no such file.")
        prepare_check(self.db, self.live, settings)
        importer = Importer(self.db, settings, self.clock, self.config.zone)
        checks = [*importer.from_git(path, progress)] if at is None else [importer.at(path, at)]
        return Imported(checks, importer.warnings)

    # What is stored

    def status(self, site: str | None = None) -> list[StatusResult]:
        """Where each site stands, or just the one of that name."""
        from sitemon.history.status import statuses

        return [*map(StatusResult, statuses(self.db, self.config, self.clock.now(), site))]

    def problems(self, site: str, *, all: bool = False, with_links: bool = True) -> Iterator[ProblemResult]:
        """A site's open problems, most important first. `all` adds the acknowledged ones.

        `linked_from` takes a pass over all of the site's links, and is empty without `with_links`.
        """
        from sitemon.store import problem_pages

        listing = problem_pages.listing_with_links if with_links else problem_pages.listing
        found = listing(self.db, self.stored(site), acknowledged=all)
        return (ProblemResult(*problem) for problem in found)

    def ack(
        self, site: str, *urls: str | Seen, rule: str | Sequence[str] | None = None, undo: bool = False
    ) -> Acknowledged:
        """Accept a site's problems and alerts as intended: all, or by rule, or by page. Or undo that."""
        from sitemon.check.commits import commit_acknowledgement
        from sitemon.history.past import find_page

        names = [rule] if isinstance(rule, str) else rule or ()
        if names and urls:
            raise UsageError("Name pages or a rule, not both.")
        for name in names:
            if name not in list(Rule):
                raise UsageError(f"There is no rule {name!r}. Rules: {', '.join(Rule)}")
        stored, rules = self.stored(site), [*map(Rule, names)]
        pages = [url if isinstance(url, Seen) else find_page(self.db, stored, url).id for url in urls]
        settings = self._settings_of(stored)
        return Acknowledged(*commit_acknowledgement(self.db, settings, self.clock.now(), rules, pages, undo))

    def diff(
        self,
        site: str,
        start: "When | None" = None,
        end: "When | None" = None,
        *,
        kind: "Words" = None,
        section: "Words" = None,
        glob: "Words" = None,
    ) -> DiffResult:
        """The net changes between two stored checks. By default, those of the last check."""
        from sitemon.diff.selection import selection
        from sitemon.history import past

        wanted, stored = selection(kind, section, glob), self.stored(site)
        first, last = past.span(self.db, stored, start, end, self.clock.now(), self.config.zone)
        until_now = bool(start) and past.runs_until(end, self.clock.now(), self.config.zone)
        return DiffResult(wanted.of(past.diff(self.db, stored, first, last, until_now=until_now)))

    def urls(
        self, site: str, at: "When | None" = None, *, section: "Words" = None, glob: "Words" = None
    ) -> Iterator[Entry]:
        """The pages that a site listed at some time, by default at its last check."""
        from sitemon.diff.selection import selection
        from sitemon.history import past
        from sitemon.store.changes import snapshot
        from sitemon.store.tallies import sections_folder

        stored = self.stored(site)
        wanted = selection(None, section, glob).within(sections_folder(self.db, stored))
        check = past.check_at(self.db, stored, at, self.clock.now(), self.config.zone)
        return (entry for entry in snapshot(self.db, stored, check) if wanted.has_page(entry.url))

    def report(
        self, start: "When", end: "When | None" = None, *, sites: Sequence[str] = (), tag: str | None = None
    ) -> ReportResult:
        """What happened in a period to these sites and those with the tag, or else to all."""
        from sitemon.history.period import period_of

        db, now = self.existing_db(), self.clock.now()
        return ReportResult(
            period_of(db, self.config, now, start, end, sites=sites, tag=tag), self.config.zone
        )

    def gaps(
        self, site: str, *rivals: str, start: "When" = "30d", limit: int = 50, only_new: bool = False
    ) -> GapsResult:
        """The topics that rivals cover and a site does not. Pages added since `start` are new."""
        from sitemon.history.period import gaps_of

        db, now = self.existing_db(), self.clock.now()
        found = gaps_of(db, self.config, now, site, rivals, start=start, limit=limit, only_new=only_new)
        return GapsResult(found)

    def rename_site(self, old: str, new: str, version: str | None = None) -> list[str]:
        """In the config, the database and the report folder. Returns notes for the user."""
        from sitemon.sites.renames import rename_site

        return rename_site(self.db if self._has_database() else None, self.live, old, new, version)

    def forget(self, name: str) -> Path | None:
        """Delete all that is stored of a site. Returns the folder that keeps its reports, if it has any."""
        from sitemon.sites.renames import forget_site
        from sitemon.store.sites import find_site

        db = self.existing_db()
        return forget_site(db, self.config, find_site(db, name) or self.stored(name))

    def stored(self, site: str) -> "StoredSite":
        """The site with this name or URL, which must have been checked."""
        from sitemon.history.past import stored_site

        return stored_site(self.existing_db(), self.config, site)

    def site(self, site: str) -> "SiteHistory":
        """A read-only view of the site with this name or URL, which must have been checked."""
        from sitemon.history.sites import SiteHistory

        return SiteHistory(self.existing_db(), self.stored(site))

    def last_role_and_tags(self, name: str) -> tuple[str | None, tuple[str, ...]]:
        """Of a site that has left the config, to watch it again as what it was."""
        from sitemon.store.sites import naming_of

        history = naming_of(self.db, name)
        return (history.entry.role, history.entry.tags) if history else (None, ())

    def _settings_of(self, stored: "StoredSite") -> Site:
        """The defaults, for a site that is not in the config."""
        is_configured = self.config.has_site(stored.name)
        return self.config.site(stored.name) if is_configured else Site(name=stored.name, url=stored.url)

    def existing_db(self) -> "Database":
        """For work that only looks back, and so must not create a database."""
        if not self._has_database():
            missing = self.config.database
            raise UsageError(f"Nothing is stored yet: {missing} does not exist. Run `sitemon check` first.")
        return self.db

    def _has_database(self) -> bool:
        return "db" in vars(self) or not isinstance(target := self.config.database, Path) or target.exists()

    # Client links

    def create_link(self, tag: str, dashboard_url: str) -> "NewLink":
        """The link starts with `base_url`, or without one with `dashboard_url`."""
        from sitemon.sites.sharing import create_link

        return create_link(self.db, self.config, tag, self.clock.now(), dashboard_url)

    def links(self) -> "list[SharedSites]":
        from sitemon.sites.sharing import all_links

        return all_links(self.existing_db(), self.config)

    def revoke_link(self, link: str) -> bool:
        """False if there is no link of that id."""
        from sitemon.store import client_links

        return link.isalnum() and client_links.revoke(self.existing_db(), link)

    def shared_by(self, token: str) -> "SharedSites | None":
        """What the link with this token shows now. None if there is no such link."""
        from sitemon.sites.sharing import SharedSites, shown_sites, tagged_sites
        from sitemon.store import client_links

        config, link = self.config, client_links.find(self.db, token)
        if link is None:
            return None
        if (names := shown_sites(self.db, config, link)) != tagged_sites(config, link):
            self.follow_config()
            names = shown_sites(self.db, config, link)
        return SharedSites(link, names)

    # Reading without storing

    def compare(
        self,
        old: str | PathLike[str],
        new: str | PathLike[str],
        *,
        ignore_host: bool = False,
        max_removed: int | None = None,
        allow_moves: bool = False,
        section: "Words" = None,
        glob: "Words" = None,
        progress: Progress = no_progress,
    ) -> "CompareResult":
        """The changes between two sitemap files, build folders, URLs or sites, and the gate's count."""
        from sitemon.diff.selection import selection
        from sitemon.migration.gate import CompareResult, run_gate

        wanted = selection(None, section, glob)
        result, gate = run_gate(
            *self._lookup().both(old, new),
            self.clock,
            max_removed,
            allow_moves=allow_moves,
            ignore_host=ignore_host,
            progress=progress,
            watched=wanted,
            warn=self.warn,
        )
        return CompareResult(wanted.of(result), gate)

    def redirects(
        self,
        old: str | PathLike[str],
        new: str | PathLike[str] | None = None,
        *,
        ignore_host: bool = False,
        map: str | PathLike[str] | bytes | None = None,
        probe: int | None = None,
        progress: Progress = no_progress,
    ) -> "RedirectsResult":
        """A target for each page that a site has lost, or that `old` lists and `new` does not.

        `map` is a table of choices, which a site alone keeps. `probe` limits the visits to each side.
        """
        from sitemon.migration.proposals import RedirectsResult

        with nullcontext() if map is None else _table(map) as table:
            if new is None:
                from sitemon.migration.losses import redirects_of_site

                losses = self.losses(str(old), probe=probe, progress=progress)
                found = redirects_of_site(self.db, self.stored(str(old)), losses, table, self.clock.now())
            else:
                from sitemon.migration.between import redirects_between

                found = redirects_between(
                    old,
                    new,
                    self._lookup(),
                    ignore_host=ignore_host,
                    table=table,
                    probe=probe,
                    progress=progress,
                    warn=self.warn,
                )
        return RedirectsResult(found)

    def losses(self, site: str, *, probe: int | None = None, progress: Progress = no_progress) -> "Losses":
        """The proposals for a site's lost pages, before the user's choices."""
        from sitemon.migration.losses import losses_of
        from sitemon.migration.reading import Reading, stored_source

        stored = self.stored(site)
        settings = self.config.site_stored_as(stored.name, stored.url)
        visited = self._visited_for_redirects.setdefault(stored.id, {})
        source = replace(stored_source(self.db, stored), site=settings, visited=visited)
        return losses_of(self.db, stored, Reading(source, source, self.clock, probe, progress))

    def choose_redirect(self, site: str, url: str, target: str | None) -> str | None:
        """Keep a lost page's target, or with None that it is to have none. Returns the target as listed."""
        from sitemon.history.past import find_page
        from sitemon.migration.losses import choose

        stored = self.stored(site)
        return choose(self.db, stored, find_page(self.db, stored, url).id, target, self.clock.now())

    def forget_redirect(self, site: str, url: str) -> bool:
        """Take the choice for a page back, so that it gets a proposal again. False if it had none."""
        from sitemon.history.past import find_page
        from sitemon.store import redirect_choices

        page = find_page(self.existing_db(), self.stored(site), url)
        return redirect_choices.forget(self.db, page.id)

    def verify(
        self,
        old: str | PathLike[str],
        new: str,
        *,
        map: str | PathLike[str] | None = None,
        previous: str | PathLike[str] | None = None,
        progress: Progress = no_progress,
    ) -> "VerifyResult":
        """Request every page of `old` from the site at `new`. `previous` is an earlier result as JSON."""
        from sitemon.migration.verification import VerifyResult
        from sitemon.migration.verify import verify

        return VerifyResult(verify(old, new, self._lookup(), map, previous, progress))

    def _lookup(self) -> "Lookup":
        from sitemon.migration.sides import Lookup

        return Lookup(self.config, self.clock, self._has_database, self.existing_db)

    def audit(
        self,
        target: str | PathLike[str],
        *,
        probe: int | Literal["all"] | None = None,
        skip: Iterable[str] = (),
        also: Iterable[str] = (),
        crawl: bool = False,
        progress: Progress = no_progress,
    ) -> "AuditResult":
        """What a search engine would object to. It visits `probe` pages: by default a site's, or none.

        If it visits any, it also requests those URLs in `also` that are listed or linked. With `crawl` it
        visits all pages and follows their links. Ctrl-C then ends the crawl, and the result is incomplete.
        """
        from sitemon.audit.report import AuditResult
        from sitemon.audit.rules import known_codes
        from sitemon.audit.run import audit_target

        codes, found = known_codes(skip), self.config.find_target(target)
        return AuditResult(
            audit_target(
                found, self.clock, probe=probe, skip=codes, also=also, crawl=crawl, progress=progress
            )
        )


def _table(file: str | PathLike[str] | bytes) -> AbstractContextManager[bytes]:
    """Bytes are the table itself, as an upload has it."""
    from sitemon.parse.sheets import reading

    return nullcontext(file) if isinstance(file, bytes) else reading(Path(file))
