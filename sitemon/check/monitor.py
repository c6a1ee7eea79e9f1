"""One check of one site. The rules are in `diff`, `pages` and `alerts`."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta

from sitemon.alerts.site_rules import SiteRules, robots_changes
from sitemon.check.commits import CheckToStore, Routing, commit_check
from sitemon.check.comparison import Comparison, edits_of
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.diff import files
from sitemon.diff.changes import settle
from sitemon.diff.moves import Pairing
from sitemon.diff.raw import RawDiff
from sitemon.diff.recent import recent_pages
from sitemon.diff.site import SiteDiff
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.insights.unusual import EarlierChecks, find_unusual, may_be_unusual
from sitemon.model.address import as_key, origin_of, without_www
from sitemon.model.alert import AlertRecord, Rule
from sitemon.model.alert_memory import own_hosts
from sitemon.model.errors import SitemonError
from sitemon.model.memory import Content, Roots, SiteMemory
from sitemon.model.result import Result, Summary
from sitemon.model.visit import Occasion, VisitBatch, VisitTotals
from sitemon.pages.listing import Listing, PendingCheck
from sitemon.sitemaps.discovery import discover, expected_scope
from sitemon.sitemaps.reader import Reader
from sitemon.sitemaps.walk import Walk
from sitemon.store import alerts, checks, clicks, sites, visits
from sitemon.store.database import Database
from sitemon.store.edits import StoredPageChanges
from sitemon.store.transaction import Overtaken

VISIT_TIME = timedelta(seconds=30)  # before a check is stored, so that a slow site delays no alert
_ATTEMPTS = 10


def check_site(
    db: Database, site: Site, clock: Clock, route: Routing, progress: Progress = no_progress
) -> Result:
    """Check a site, and store the result together with the messages that `route` makes of it."""
    with ExitStack() as held:
        is_holding = False
        for attempt in range(_ATTEMPTS):
            if attempt and not is_holding:  # to the end, or a batch would slip in before each attempt
                is_holding = held.enter_context(holding_new_urls(db, site, wait=False))
            with _unless_overtaken(db, site) as state:
                with client_for(site, clock, state) as client:
                    to_store = _Check(db, state, client, progress).run()
                progress("storing")
                return commit_check(db, state, site, to_store, route)
    raise SitemonError(f"Other checks of {site.name} kept finishing first. Run fewer of them at once.")


def unstored_changes(db: Database, site: Site, clock: Clock, progress: Progress) -> RawDiff:
    """How the sitemap differs from the last check's, by one read.

    Empty if a check comes between, or if a file with pages fails, which extra checks would make `unreadable`.
    """
    found = RawDiff()
    with _unless_overtaken(db, site) as state, client_for(site, clock, state) as client:
        _, _, found, _ = _Check(db, state, client, progress).read_once()
    return RawDiff() if found.unknown else found


@contextmanager
def _unless_overtaken(db: Database, site: Site) -> Iterator[sites.SiteState]:
    """The block ends early, with no error, if another writer has changed the site meanwhile."""
    state = sites.load_state(db, site.name, site.url)
    try:
        yield state
    except (Overtaken, LookupError):
        # A reader that was overtaken saw half of each snapshot, perhaps a page of a file that it does not
        # know. Otherwise the error is a bug.
        if sites.find_site(db, site.name) == state.site:
            raise
    except OSError as error:
        advice = "Free some space there, or set TMPDIR to another folder."
        if error.errno in (errno.EMFILE, errno.ENFILE):
            advice = "Lower `parallel_checks`, or raise the limit on open files (ulimit -n)."
        raise SitemonError(f"Cannot write a temporary file: {error.strerror}. {advice}") from error


def holding_new_urls(db: Database, site: Site, wait: bool) -> AbstractContextManager[bool]:
    """Visits wait for this before they store links, so that a crawl cannot keep restarting a check."""
    return db.exclusive(f"new URLs {site.name}", wait)


def client_for(site: Site, clock: Clock, state: sites.SiteState) -> Client:
    return Client(site, clock, state.memory.robots, host_limits=state.visiting.host_limits)


def open_numbers(latest: Mapping[Rule, AlertRecord]) -> list[int]:
    return [alert.number for alert in latest.values() if alert.closed_at is None]


def leaked_hosts(latest: Mapping[Rule, AlertRecord]) -> tuple[str, ...]:
    alert = latest.get(Rule.FOREIGN_HOST)
    return alert.tracked.names if alert and alert.closed_at is None else ()


class _Check:
    def __init__(self, db: Database, state: sites.SiteState, client: Client, progress: Progress) -> None:
        self._db = db
        self._state = state
        self._client = client
        self._site = client.site
        self._progress = progress
        self._now = client.clock.now()
        self._comparison = Comparison(db, state, client.site, self._now)
        self._stage = self._comparison.stage
        self._known = files.known_contents(state.files, expected_scope(client.site, state.memory.roots))

    def run(self) -> CheckToStore:
        db, state, site = self._db, self._state, self._site
        statuses, found, roots = self._read_until_sure()
        pairing = Pairing(found.missing, found.new).by_rules()
        changes = edits_of(found, statuses)

        latest, scope = alerts.latest_of(db, state.site), self._stage.scope
        at_risk = clicks.of_pages(db, state.site, found.missing) if found.missing else {}
        pending = PendingCheck(found, pairing, changes, at_risk)
        is_down = all(status.outcome.error for status in statuses.values() if status.outcome)
        batch = self._visit(pending, latest, is_down)
        summaries = visits.held_and_gone(db, state.site) if found.missing else {}
        summaries |= {seen.page.key: seen.summary for seen in batch.visits}
        held = settle(changes, found, pairing, summaries, pending.clicks, statuses)

        diff = SiteDiff(found, changes, held, statuses, scope, state.hosts)
        memory = diff.remembered(self._memory(roots, found))
        origin = origin_of(as_key(site.url))
        # An imported sitemap may be one of several, so the first reading shows the site's own hosts.
        alert_memory = (
            state.alert_memory
            if state.memory.roots.source
            else replace(state.alert_memory, former_hosts=(*diff.hosts,))
        )
        site_rules = SiteRules(
            site=site,
            now=self._now,
            memory=alert_memory,
            alerts=latest,
            diff=diff,
            visits=VisitTotals().including(batch.to_count),
            robots_before=state.memory.robots.get(origin) if state.memory.has_baseline else None,
            robots_now=memory.robots.get(origin),
            certificates=self._client.certificates(),
            listed_keys=diff.listed_keys(self._comparison.snapshot),
        )
        result = self._result(diff, memory, site_rules)
        if result.baseline and site.is_competitor:
            result = replace(result, recent=recent_pages(found, summaries, self._now))
        if may_be_unusual(result):
            result = replace(result, unusual=find_unusual(result, batch.visits, self._earlier_checks(result)))
        return CheckToStore(result, diff, memory, site_rules.remembered, site_rules.assess(), batch)

    def _visit(self, pending: PendingCheck, latest: Mapping[Rule, AlertRecord], is_down: bool) -> VisitBatch:
        state, site = self._state, self._site
        # `foreign_host` tells of pages on other hosts, and sitemon has no business there.
        leaked = leaked_hosts(latest)
        own = own_hosts(site.urls, state.alert_memory, state.hosts, leaked)
        new = pending.found.tallies.hosts if state.memory.has_baseline and pending.found.new else ()
        foreign = tuple(host for host in (*leaked, *new) if without_www(host) not in own)
        visiting = replace(state.visiting, follow_ups=0, given_up=foreign)
        if not site.probe:
            return VisitBatch(replace(visiting, sweeps=()))
        if is_down:  # that is one cause, and `unreadable` tells of it if it lasts. Every page would fail too
            return VisitBatch(replace(visiting, follow_ups=site.follow_up, given_up=(*foreign, *state.hosts)))
        from sitemon.pages.round import Round  # the parsers of pages are slow to load

        state, occasion = replace(state, visiting=visiting), Occasion(state.site.last_check + 1)
        listing = Listing(self._db, state, self._stage.scope.folder, pending)
        made = Round(self._client, state, listing, occasion, open_numbers(latest), self._progress)
        return made.during_check(pending, Budget(self._client.clock, VISIT_TIME))

    def _result(self, diff: SiteDiff, memory: SiteMemory, site_rules: SiteRules) -> Result:
        stored = self._state.site
        return replace(
            self._comparison.result(diff, memory),
            visits=site_rules.visits,
            page_changes=StoredPageChanges(self._db, stored, stored.last_check, stored.last_check + 1),
            robots_changes=robots_changes(site_rules.robots_before, site_rules.robots_now),
            is_competitor=self._site.is_competitor,
        )

    def _earlier_checks(self, result: Result) -> EarlierChecks:
        db, stored = self._db, self._state.site
        reports = checks.reports_of(db, stored, result.trend[0].number, stored.last_check)
        return EarlierChecks(
            sum(check.pages > 0 for check in result.trend),
            [report.summary or Summary() for report in reports],
            [report.unusual for report in reports],
            *self._comparison.sections_before([*result.summary.sections]),
        )

    def read_once(self) -> tuple[files.Reading, dict[int, files.FileStatus], RawDiff, Roots]:
        first, roots = self._read(self._known, self._state.memory.roots, is_first=True)
        return first, *self._compare([first]), roots

    def _read_until_sure(self) -> tuple[dict[int, files.FileStatus], RawDiff, Roots]:
        """Read the site, and once more if pages are missing."""
        remembered = self._state.memory.roots
        first, statuses, found, roots = self.read_once()
        if found.needs_second_read:
            self._progress(f"{len(found.missing):,} no longer listed; waiting to read again")
            self._client.clock.sleep(self._site.confirm_after.total_seconds())
            self._client.start_afresh()
            known = self._known | {key: read.content for key, read in first.items() if read.content}
            if remembered.source != roots.source:
                remembered = roots
            second, roots = self._read(known, remembered, is_first=False)
            if not files.agree(first, second):
                statuses, found = self._compare([first, second])
        return statuses, found, roots

    def _read(
        self, known: Mapping[str, Content], remembered: Roots, is_first: bool
    ) -> tuple[files.Reading, Roots]:
        # The second read asks for every byte: a false 304 must not confirm a removal.
        reader = Reader(self._client, self._now, known, conditional=is_first)
        self._progress("finding sitemaps")
        discovery = discover(self._site, self._client, reader, remembered)
        if is_first:
            self._stage.limit_to(discovery.scope)
        reading = {discovery.robots.place.key: discovery.robots}
        doubtful_folder = None if self._state.memory.has_baseline else discovery.folder
        timed_out_at = {
            key: file.timed_out_at for key, file in self._state.files.items() if file.timed_out_at
        }
        walk = Walk(reader, discovery.roots, self._stage.scope, doubtful_folder, timed_out_at)
        for _, read, parsed, _ in walk:
            reading[read.place.key] = self._stage.add(read, parsed.document.listings) if parsed else read
            self._progress("reading" if is_first else "reading again", len(reading) - 1, walk.files_found)
        return reading, discovery.learnt

    def _compare(self, readings: list[files.Reading]) -> tuple[dict[int, files.FileStatus], RawDiff]:
        self._progress("comparing")
        return self._comparison.compare(readings)

    def _memory(self, roots: Roots, found: RawDiff) -> SiteMemory:
        memory = self._comparison.memory_after(found)
        return replace(memory, roots=roots, robots=memory.robots | self._client.fetched_robots())
