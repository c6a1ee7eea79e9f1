"""Visits a sample of the pages, and turns what it sees into findings."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache
from itertools import chain, groupby, islice
from operator import itemgetter

from sitemon import page_checks
from sitemon.audit import rules
from sitemon.audit.findings import MAX_EXAMPLES, Findings
from sitemon.audit.pages import Page
from sitemon.core.progress import Progress
from sitemon.core.spool import SortedSpool, Spool, batched
from sitemon.fetch.client import Client
from sitemon.model.address import as_key, origin_of
from sitemon.model.change import Verdict
from sitemon.model.finding import Inconclusive, Sample
from sitemon.model.page import UrlBatch
from sitemon.model.visit import Visit
from sitemon.pages.confirm import Confirmer
from sitemon.pages.plan import spread
from sitemon.pages.visitor import Visitor
from sitemon.parse.robots import Robots
from sitemon.sitemaps.survey import STAND_IN_ORIGIN

_BATCH = 5_000
_MOST_CAUSES = 20
_CODES = {
    Verdict.GONE: rules.PAGE_GONE,
    Verdict.ERROR: rules.PAGE_ERROR,
    Verdict.NOINDEX: rules.PAGE_NOINDEX,
    Verdict.CANONICALISED: rules.PAGE_CANONICALISED,
    Verdict.REDIRECTED: rules.PAGE_REDIRECTED,
}


def choose(pages: Spool[Page], size: int, folder: str | None, also: Container[str] = ()) -> Spool[Page]:
    """The sample that a first check would visit, and the keys in `also`. A page needs a domain."""

    def possible() -> Iterator[Page]:
        return (page for page in pages if origin_of(page[0]) != STAND_IN_ORIGIN)

    def numbered() -> Iterator[UrlBatch]:
        for number, keys in enumerate(batched((key for key, _, _ in possible()), _BATCH)):
            yield range(number * _BATCH, number * _BATCH + len(keys)), keys, keys

    if size >= len(pages):
        return Spool(possible())
    chosen = {page.id for page in spread(numbered(), size, folder)}
    return Spool(page for number, page in enumerate(possible()) if number in chosen or page[0] in also)


class PageVisits:
    def __init__(self, client: Client, folder: str | None, findings: Findings, progress: Progress) -> None:
        self._folder, self._findings, self._progress = folder, findings, progress
        homepage = f"{origin_of(as_key(client.site.url))}{folder or ''}/"
        self._confirmer = Confirmer(client, Visitor(client, homepage))
        self._robots = cache(lambda origin: Robots(client.robots(origin).text or "", origin))
        self._verdicts: Counter[Verdict] = Counter()
        self._causes: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._barred_by: str | None = None
        self._shells = 0
        # Sorted by every field, since a spool keeps all items of one key in memory together.
        self._titles: SortedSpool[tuple[str, str, str]] = SortedSpool(key=tuple)

    def run(self, pages: Spool[Page]) -> Sample:
        for page, visit in self._confirmer.confirm_each(pages, itemgetter(1), _doubt, self._progress):
            self._judge(page, visit)
        self._find_duplicate_titles()
        causes = (
            Inconclusive(cause, n, (*self._examples[cause],)) for cause, n in self._causes.most_common()
        )
        return Sample(self._verdicts, tuple(causes), self._barred_by, self._shells)

    def _judge(self, page: Page, visit: Visit) -> None:
        key, url, file = page
        self._shells += visit.is_shell
        if visit.blocked:  # no finding: Googlebot's rules are judged without a visit
            self._verdicts[Verdict.BLOCKED] += 1
            self._barred_by = self._barred_by or self._robots(origin_of(key)).disallow_line(url)
        if visit.inconclusive:
            self._count_inconclusive(url, visit.inconclusive)
        elif (found := page_checks.problem_of(page_checks.Page(key, folder=self._folder), visit))[0]:
            verdict = page_checks.verdict_of(key, visit)
            self._verdicts[verdict] += 1
            self._findings.add(_CODES[verdict], url, _cause(*found, visit), file)
        else:
            self._verdicts[Verdict.LIVE] += 1
            # A homepage may redirect to a language's, and the title is then that page's.
            if visit.is_html and not visit.target:
                self._take_title(visit.title, url, file)

    def _count_inconclusive(self, url: str, cause: str) -> None:
        if cause not in self._causes and len(self._causes) >= _MOST_CAUSES:
            cause = "other causes"
        self._causes[cause] += 1
        if self._causes[cause] <= MAX_EXAMPLES:
            self._examples[cause].append(url)

    def _take_title(self, title: str | None, url: str, file: str) -> None:
        if title:
            self._titles.append((title, url, file))
        else:
            self._findings.add(rules.MISSING_TITLE, url, file=file)

    def _find_duplicate_titles(self) -> None:
        for title, pages in groupby(self._titles, itemgetter(0)):
            if len(first := [*islice(pages, 2)]) == 2:
                for _, url, file in chain(first, pages):
                    self._findings.add(rules.DUPLICATE_TITLE, url, f"“{title}”", file)


def _doubt(page: Page, visit: Visit) -> str | None:
    """Only an error is in doubt, so that an audit of a site without one never waits."""
    return "an error" if visit.fails and not visit.is_gone and not visit.inconclusive else None


def _cause(kind: str | None, detail: str | None, visit: Visit) -> str:
    if kind == "redirect-loop":
        return "its redirects never end"
    if kind == "canonicalised":
        return f"it names {visit.canonical}"
    if not visit.target:
        return detail or ""
    if visit.is_gone:
        return f"it redirects to {visit.target}, which does not exist"
    if kind == "redirects-to-broken":
        return f"it leads to {visit.target}, which gives {detail}"
    return f"it leads to {'the homepage, ' * (kind == 'redirects-to-start')}{visit.target}"
