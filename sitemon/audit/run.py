"""One audit, from the first file to the last visit. Memory holds one file at a time."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Literal

from sitemon.audit.crawl import Crawler
from sitemon.audit.entries import Entries
from sitemon.audit.files import Files, Location
from sitemon.audit.findings import Findings
from sitemon.audit.pages import Pages
from sitemon.audit.result import Age, Audit, CrawlTotals, Sample
from sitemon.audit.visits import PageVisits, choose
from sitemon.config.settings import EVERY_PAGE, Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.fetch.client import Client
from sitemon.model.address import as_key
from sitemon.model.errors import UsageError
from sitemon.model.file import Failure
from sitemon.model.memory import Content, Place
from sitemon.sitemaps.discovery import NO_SITEMAP
from sitemon.sitemaps.reader import Parsed
from sitemon.sitemaps.survey import STAND_IN_ORIGIN, Survey, Target, origin_for, survey

_SECTIONS_KEPT = 100


def audit_target(
    target: Target,
    clock: Clock,
    *,
    probe: int | Literal["all"] | None = None,
    skip: Collection[str] = (),
    also: Iterable[str] = (),
    crawl: bool = False,
    progress: Progress = no_progress,
) -> Audit:
    """`probe` is how many pages to visit, besides the URLs in `also`. `skip` has the codes to leave out."""
    if crawl and probe is not None:
        raise UsageError("A crawl visits every page, up to `crawl_limit`. Leave out `--probe` or `--crawl`.")
    # A competitor is not crawled, and gets the usual sample.
    crawl = crawl and not (isinstance(target, Site) and target.is_competitor)
    if crawl:
        probe = "all"
    elif probe is None:
        probe = target.probe if isinstance(target, Site) else 0
    with survey(target, clock) as found:
        run = _Run(target, found, clock, skip, crawl, progress)
        return run.audit(EVERY_PAGE if probe == "all" else probe, {*map(as_key, also)})


class _Run:
    def __init__(
        self,
        target: Target,
        found: Survey,
        clock: Clock,
        skip: Collection[str],
        crawls: bool,
        progress: Progress,
    ) -> None:
        self._target = target
        self._survey = found
        self._clock = clock
        self._skip = tuple(dict.fromkeys(skip))
        self._crawls = crawls
        self._progress = progress
        self._findings = Findings(skip)
        self._location = Location(found, origin_for(target))
        self._files = Files(self._findings, self._location)
        self._pages = Pages(self._findings, self._location, found.scope.folder)
        self._contents: dict[str, Content] = {}  # by key
        self._caveats: list[str] = []

    def audit(self, probe: int, also: Collection[str]) -> Audit:
        target, pages, started = self._target, self._pages, self._clock.now()
        is_whole = self._read_files()
        if not is_whole and pages.has_language_links:
            self._caveats.append("Return links were not checked, since an unread file may hold them.")
        origin = self._settle_origin(is_needed=probe != 0)
        self._files.judge_freshness(self._contents, started)
        self._files.judge_with_robots()
        pages.judge(self._progress, return_links=is_whole, keep_pages=probe != 0)
        sections = tuple(pages.sections.most_common(_SECTIONS_KEPT))
        visits, crawl = self._visit(origin, probe, also) if probe else (Sample(), None)
        return Audit(
            site=target.name if isinstance(target, Site) else str(target),
            url=target.url if isinstance(target, Site) else None,
            at=started,
            pages=pages.total,
            files=tuple(self._files.outcomes),
            findings=self._findings.worst_first(),
            sections=sections,
            ages={age: pages.ages[age] for age in Age},
            sample=visits,
            skipped=self._skip,
            caveats=tuple(self._caveats),
            crawl=crawl,
        )

    def _read_files(self) -> bool:
        """Returns whether every sitemap was read."""
        found, failures = self._survey, []
        if (robots := found.robots_read) and robots.failure:
            self._files.add_failed(robots.place, robots.place.url, robots.failure)
            self._caveats.append("Nothing was checked against robots.txt, since it could not be read.")
        for done, (task, read, parsed, _) in enumerate(found.walk, 1):
            if task.is_html or (self._crawls and read.failure == NO_SITEMAP):
                continue
            if read.failure:
                failures.append((task.place, read.failure))
            elif parsed and read.content and not self._files.is_repeat(parsed):
                self._read_file(task.place, parsed, read.content)
            self._progress("reading sitemaps", done, found.walk.files_found)
        self._note_failures(failures)
        self._note_what_is_left_out()
        return not failures

    def _read_file(self, place: Place, parsed: Parsed, content: Content) -> None:
        name = self._survey.name_of(place.url)
        entries = Entries(parsed, name, self._survey.scope.page_filter(), self._findings, self._clock.now())
        scope_test = self._location.scope_test(parsed.url, self._files.root_url(place, parsed))
        self._pages.add(entries.page_entries(len(self._pages.files), scope_test))
        self._pages.files.append((name, entries.purpose()))
        self._files.add(place, name, parsed, len(entries.listings), entries.file_faults)
        self._contents[place.key] = replace(content, dated=sum(bool(entry[2]) for entry in entries.listings))

    def _note_failures(self, failures: list[tuple[Place, Failure]]) -> None:
        name_of = self._survey.name_of
        # An index that was saved on its own says nothing about the files that it lists.
        is_lone_index = (
            isinstance(self._target, Path)
            and not self._target.is_dir()
            and len(self._files.outcomes) == 1
            and all(name_of(place.url) == place.url for place, _ in failures)
        )
        for place, failure in failures:
            self._files.add_failed(place, name_of(place.url), failure, is_finding=not is_lone_index)
        if failures and is_lone_index:
            self._caveats.append(
                "None of the sitemaps that this index lists is in its folder, so only the index was checked. "
                "Put them beside it, or audit the site by its URL."
            )

    def _note_what_is_left_out(self) -> None:
        site, scope = self._target, self._survey.scope
        if not isinstance(site, Site):
            return
        if scope.folder:
            self._caveats.append(f"Only the pages under `{scope.folder}/` were checked.")
        if scope.ignore or scope.ignore_sitemaps:
            self._caveats.append("Pages and files that the config ignores were left out.")
        if site.html_sitemaps:
            self._caveats.append("HTML sitemaps were left out: to a search engine they are ordinary pages.")
            if not self._files.outcomes and not self._crawls:
                failure = Failure(
                    "no sitemap was found that a search engine reads. `sitemon audit --crawl` needs none"
                )
                self._files.add_failed(Place(site.url, site.url, site.url), site.url, failure)

    def _settle_origin(self, is_needed: bool) -> str | None:
        """The site's origin. For a local target, that of most pages, if they have one and it is needed."""
        if isinstance(self._target, Site):
            return origin_for(self._target)
        has_robots = self._survey.robots is not None
        unknown = "which pages they may list" if has_robots else "robots.txt, and which pages they may list"
        self._caveats.append(f"What depends on where the files are published was not checked: {unknown}.")
        origin = self._pages.usual_origin() if has_robots or is_needed else None
        if origin:
            self._location.adopt(origin)
        return origin

    def _visit(
        self, origin: str | None, size: int, also: Collection[str]
    ) -> tuple[Sample, CrawlTotals | None]:
        if origin in (None, STAND_IN_ORIGIN):
            if self._pages.total:
                self._caveats.append("Pages cannot be visited while their URLs have no domain.")
            return Sample(), None
        scope, shared, listed = self._survey.scope, self._survey.client, self._pages.distinct
        with (
            nullcontext(shared) if shared else Client(Site(name="", url=f"{origin}/"), self._clock) as client
        ):
            visits, totals = PageVisits(client, scope, listed, self._findings), None
            chosen = choose(listed, client.site.crawl_limit if self._crawls else size, scope.folder, also)
            if self._crawls:
                crawler = Crawler(client, visits, chosen, self._progress)
                totals = crawler.run(self._findings, self._knows_every_listed_page())
                self._caveats += crawler.caveats
                is_a_sample = totals.is_cut or totals.was_interrupted
            else:
                self._caveats += visits.run(chosen, size, also, self._progress)
                is_a_sample = len(chosen) < len(listed)
            self._caveats += visits.links.caveats()
            return visits.finish(is_a_sample), totals

    def _knows_every_listed_page(self) -> bool:
        return not (self._survey.scope.ignore_sitemaps or any(file.error for file in self._files.outcomes))
