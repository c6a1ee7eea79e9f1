"""One check of one site: read, compare, confirm, visit, judge, store. The rules are all in `compare`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice

from sitemon.alerts.problems import protection
from sitemon.clock import Clock
from sitemon.config.settings import Site
from sitemon.diff import files, pages
from sitemon.diff.changes import settle
from sitemon.diff.moves import Pairing
from sitemon.diff.outcome import Before, Outcome, conclude
from sitemon.diff.pages import RawDiff
from sitemon.diff.staging import Stage
from sitemon.earlier_losses import EarlierLosses
from sitemon.fetch.client import Client
from sitemon.fetch.discovery import discover, expected_scope, sources_of
from sitemon.fetch.reader import Reader
from sitemon.fetch.walk import Walk
from sitemon.model.change import Probe
from sitemon.model.errors import SitemonError
from sitemon.model.memory import Content, Roots, SiteMemory
from sitemon.model.message import Message
from sitemon.model.result import Result
from sitemon.progress import Progress, no_progress
from sitemon.store import checks, sites
from sitemon.store.commit import Overtaken, commit
from sitemon.store.database import Database
from sitemon.store.pages import StoredPages
from sitemon.visits.fetch import probe_pages
from sitemon.visits.plan import plan_probes

PROBE_TIME = timedelta(seconds=30)  # for all visits of one check, so that a slow site delays no alert
_ATTEMPTS = 10

Routing = Callable[[Result], list[Message]]


def check_site(
    db: Database, site: Site, clock: Clock, route: Routing, progress: Progress = no_progress
) -> Result:
    """Check a site, and store the result together with the messages that `route` makes of it."""
    for _ in range(_ATTEMPTS):
        state = sites.load_state(db, site.name, site.url)
        try:
            with Client(site, clock, state.memory.robots) as client:
                check = _Check(db, state, client, progress)
                outcome = check.run()
            result = check.result(outcome)
            progress("storing")
            commit(db, state, outcome, result, route(result))
        except (Overtaken, LookupError):
            # If another check committed meanwhile, this one saw half of each snapshot, perhaps a page of
            # a file that it does not know, and starts again. Otherwise the error is a bug.
            if sites.find_site(db, site.name) == state.site:
                raise
        except OSError as error:
            advice = "Free some space there, or set TMPDIR to another folder."
            raise SitemonError(f"Cannot write a temporary file: {error.strerror}. {advice}") from error
        else:
            return result
    raise SitemonError(f"Other checks of {site.name} kept finishing first. Run fewer of them at once.")


class _Check:
    def __init__(self, db: Database, state: sites.SiteState, client: Client, progress: Progress) -> None:
        self._db = db
        self._state = state
        self._client = client
        self._site = client.site
        self._progress = progress
        self._now = client.clock.now()
        self._snapshot = StoredPages(db, state.site, state.memory.pages_numbered)
        self._stage = Stage(self._snapshot, state.files, state.memory.files_numbered)

    def run(self) -> Outcome:
        statuses, found, roots = self._read_until_sure()
        state, is_protected = self._state, protection(self._site, self._stage.scope.folder)
        number, earlier = state.site.last_check + 1, EarlierLosses(self._db, state, self._snapshot)

        pairing = Pairing(found.missing, found.new).by_rules()
        planned = plan_probes(pairing, self._site.probe, is_protected, seed=number)
        moved_late = earlier.readdressed(pairing)
        # Old addresses decide whether an alert ends, so they get up to half of the visits.
        sample = list(islice(moved_late, self._site.probe // 2))
        planned = planned[: self._site.probe - len(sample)]
        revisits = earlier.due_for_a_visit(spare=self._site.probe - len(planned) - len(sample))
        visits = self._visit([*(page.url for page in planned), *(loss.url for loss in (*sample, *revisits))])

        probes = {page.key: visits[page.url] for page in planned if page.url in visits}
        settled = settle(found, pairing, probes, statuses)
        recovery = earlier.recovery(found, statuses, self._stage.scope)
        recovery.take_readdressed(moved_late, visits)
        recovery.take_revisits(revisits, visits)
        lost = earlier.new_losses(settled, found, recovery, is_protected)

        section_sizes = partial(sites.section_sizes, self._db, state.site)
        before = Before(number - 1, state.memory, state.watch, state.hosts, self._snapshot, section_sizes)
        memory = self._memory(roots, found)
        return conclude(self._site, self._now, before, memory, statuses, found, settled, lost, recovery)

    def result(self, outcome: Outcome) -> Result:
        stored = self._state.site
        earlier = checks.recent_checks(self._db, stored, stored.last_check, checks.TREND_LENGTH - 1)
        result = Result(
            self._site.name,
            self._site.url,
            stored.last_check + 1,
            self._now,
            outcome.pages,
            outcome.unknown,
            baseline=outcome.memory.has_baseline and not self._state.memory.has_baseline,
            summary=outcome.changes.summary(),
            changes=outcome.changes,
            files=outcome.file_outcomes,
            alerts=outcome.alerts,
            since=earlier[-1] if earlier else None,
        )
        return replace(result, trend=(*earlier, result.as_check()))

    def _read_until_sure(self) -> tuple[dict[int, files.FileStatus], RawDiff, Roots]:
        """Read the site, and once more if pages are missing."""
        remembered = self._state.memory.roots
        known = files.known_contents(self._state.files, expected_scope(self._site, remembered))
        first, roots = self._read(known, remembered, is_first=True)
        statuses, found = self._compare([first])
        if found.missing:
            self._progress(f"{len(found.missing):,} missing; waiting to read again")
            self._client.clock.sleep(self._site.confirm_after.total_seconds())
            self._client.forget_robots()
            known |= {key: read.content for key, read in first.items() if read.content}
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
        walk = Walk(reader, discovery.roots, self._stage.scope, doubtful_folder)
        for _, read, parsed, _ in walk:
            reading[read.place.key] = self._stage.add(read, parsed.document.listings) if parsed else read
            self._progress("reading" if is_first else "reading again", len(reading) - 1, walk.files_found)
        return reading, discovery.learnt

    def _compare(self, readings: list[files.Reading]) -> tuple[dict[int, files.FileStatus], RawDiff]:
        self._progress("comparing")
        site, memory = self._site, self._state.memory
        given = files.CheckContext(self._now, site.give_up_after, sources_of(site), memory.has_baseline)
        statuses = files.classify_files(self._state.files, readings, self._stage, given)
        first_id = self._state.site.page_ids[memory.pages_numbered]
        return statuses, pages.examine(self._stage, statuses, self._snapshot, first_id)

    def _visit(self, urls: list[str]) -> dict[str, Probe]:
        visited: list[None] = []

        def count_visit() -> None:
            visited.append(None)
            self._progress("visiting pages", len(visited), len(urls))

        return probe_pages(self._client, urls, budget=PROBE_TIME, progress=count_visit) if urls else {}

    def _memory(self, roots: Roots, found: RawDiff) -> SiteMemory:
        before = self._state.memory
        return replace(
            before,
            roots=roots,
            robots=before.robots | self._client.fetched_robots(),
            pages_numbered=before.pages_numbered + found.ids_used,
            files_numbered=self._stage.files_numbered,
        )
