"""Visits a sample of the pages, spread over the sections and through each of them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, count, groupby, islice
from operator import itemgetter

from sitemon import page_checks
from sitemon.audit import rules
from sitemon.audit.findings import MAX_EXAMPLES, Findings
from sitemon.audit.pages import Page
from sitemon.core.progress import Progress
from sitemon.core.spool import SortedSpool, Spool, batched
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key, origin_of, section_of
from sitemon.model.change import Verdict
from sitemon.model.finding import Inconclusive, Sample
from sitemon.model.visit import Visit
from sitemon.pages.plan import GOLDEN_RATIO
from sitemon.pages.visitor import Visitor
from sitemon.parse.robots import Robots
from sitemon.sitemaps.survey import STAND_IN_ORIGIN

_BATCH = 200
_MOST_CAUSES = 20
_NOT_TRIED = "not requested, since the host kept failing or asked for a pause"
_CODES = {
    Verdict.GONE: rules.PAGE_GONE,
    Verdict.ERROR: rules.PAGE_ERROR,
    Verdict.NOINDEX: rules.PAGE_NOINDEX,
    Verdict.CANONICALISED: rules.PAGE_CANONICALISED,
    Verdict.REDIRECTED: rules.PAGE_REDIRECTED,
}


def sample(
    pages: Iterable[Page], sections: Collection[str], size: int, folder: str | None = None
) -> tuple[int, Iterator[Page]]:
    """How many pages to visit, and which. `pages` is read twice; those outside `sections` form one group."""

    def grouped() -> Iterator[tuple[str, Page]]:
        for page in pages:
            if origin_of(page[0]) != STAND_IN_ORIGIN:
                section = section_of(page[0], folder)
                yield section if section in sections else "", page

    sizes = Counter(group for group, _ in grouped())
    shares = sizes if size >= sizes.total() else _shares(sizes, size)

    def chosen() -> Iterator[Page]:
        passed: Counter[str] = Counter()
        for group, page in grouped():
            if _is_chosen(passed[group], sizes[group], shares[group]):
                yield page
            passed[group] += 1

    return shares.total(), chosen()


def _is_chosen(place: int, size: int, share: int) -> bool:
    """True for one page in each of `share` even stretches, and in each at another point."""
    stretch = place * share // size
    first, end = (-(-number * size // max(share, 1)) for number in (stretch, stretch + 1))
    return share > 0 and place == first + int(stretch * GOLDEN_RATIO % 1 * (end - first))


def _shares(sizes: Counter[str], size: int) -> Counter[str]:
    """Up to half go one to a section, since a fault often hits one alone. The rest go by size."""
    shares = Counter(group for group, _ in sizes.most_common((size + 1) // 2))
    left, room = size - shares.total(), sizes - shares
    total, passed = room.total(), 0
    for group, pages in room.most_common():
        shares[group] += (passed + pages) * left // total - passed * left // total
        passed += pages
    return shares


class PageVisits:
    def __init__(self, client: Client, folder: str | None, findings: Findings, progress: Progress) -> None:
        self._client, self._folder, self._findings, self._progress = client, folder, findings, progress
        self._visitor = Visitor(client, f"{origin_of(as_key(client.site.url))}{folder or ''}/")
        self._robots = cache(lambda origin: Robots(client.robots(origin).text or "", origin))
        self._verdicts: Counter[Verdict] = Counter()
        self._causes: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._barred_by: str | None = None
        # Sorted by every field, since a spool keeps all items of one key in memory together.
        self._titles: SortedSpool[tuple[str, str, str]] = SortedSpool(key=tuple)

    def run(self, pages: Iterable[Page], total: int) -> Sample:
        failed: Spool[Page] = Spool()
        for page, visit in self._visit(pages, total):
            if not visit.inconclusive and not visit.is_gone and (visit.status or 0) >= 400:
                failed.append(page)
            else:
                self._judge(page, visit)
        if failed:  # one bad moment is no finding
            self._progress(f"{len(failed):,} failed; waiting to visit again")
            self._client.clock.sleep(self._client.site.confirm_after.total_seconds())
            for page, visit in self._visit(failed, len(failed), fresh=True):
                cause = visit.inconclusive and f"an error at first, and then: {visit.inconclusive}"
                self._judge(page, replace(visit, inconclusive=cause))
        self._find_duplicate_titles()
        causes = (
            Inconclusive(cause, n, (*self._examples[cause],)) for cause, n in self._causes.most_common()
        )
        return Sample(self._verdicts, tuple(causes), self._barred_by)

    def _visit(self, pages: Iterable[Page], total: int, fresh: bool = False) -> Iterator[tuple[Page, Visit]]:
        done = count(1)
        for batch in batched(pages, _BATCH):
            visits = self._visitor.visit(
                [url for _, url, _ in batch],
                Budget(self._client.clock),
                fresh=fresh,
                progress=lambda: self._progress("visiting pages", next(done), total),
            )
            yield from ((page, visits.get(page[1], Visit(inconclusive=_NOT_TRIED))) for page in batch)

    def _judge(self, page: Page, visit: Visit) -> None:
        key, url, file = page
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
            # A start page may redirect to a language's, and the title is then that page's.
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
    return f"it leads to {'the start page, ' * (kind == 'redirects-to-start')}{visit.target}"
