"""Visits a sample of the pages, spread over the sections and through each of them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import count

from sitemon.audit import rules
from sitemon.audit.findings import Findings
from sitemon.audit.pages import Page
from sitemon.fetch.client import Client
from sitemon.fetch.survey import STAND_IN_ORIGIN
from sitemon.model.address import origin_of, section_of
from sitemon.model.change import Verdict
from sitemon.parse.robots import Robots
from sitemon.progress import Progress
from sitemon.spool import batched
from sitemon.visits.fetch import probe_pages

_BATCH = 1_000
# A page that robots.txt keeps from sitemon is no finding: Googlebot's rules are judged without a visit.
_FINDINGS = {
    Verdict.GONE: (rules.PAGE_GONE, "it redirects to {}, which does not exist"),
    Verdict.ERROR: (rules.PAGE_ERROR, ""),
    Verdict.NOINDEX: (rules.PAGE_NOINDEX, ""),
    Verdict.CANONICALISED: (rules.PAGE_CANONICALISED, "it names {}"),
    Verdict.REDIRECTED: (rules.PAGE_REDIRECTED, "it leads to {}"),
}


def sample(pages: Iterable[Page], sections: Collection[str], size: int | None) -> tuple[int, Iterator[Page]]:
    """How many pages to visit, and which. `pages` is read twice; those outside `sections` form one group."""

    def grouped() -> Iterator[tuple[str, Page]]:
        for page in pages:
            if origin_of(page[0]) != STAND_IN_ORIGIN:
                section = section_of(page[0])
                yield section if section in sections else "", page

    sizes = Counter(group for group, _ in grouped())
    shares = sizes if size is None or size >= sizes.total() else _shares(sizes, size)

    def chosen() -> Iterator[Page]:
        passed: Counter[str] = Counter()
        for group, page in grouped():
            # True for exactly `share` of a group's pages, at even steps from its first.
            if passed[group] * shares[group] % sizes[group] < shares[group]:
                yield page
            passed[group] += 1

    return shares.total(), chosen()


def _shares(sizes: Counter[str], size: int) -> Counter[str]:
    """Up to half go one to a section, since a fault often hits one alone. The rest go by size."""
    shares = Counter(group for group, _ in sizes.most_common((size + 1) // 2))
    left, room = size - shares.total(), sizes - shares
    total, passed = room.total(), 0
    for group, pages in room.most_common():
        shares[group] += (passed + pages) * left // total - passed * left // total
        passed += pages
    return shares


def visit(
    client: Client, pages: Iterable[Page], total: int, findings: Findings, progress: Progress
) -> tuple[Counter[Verdict], str | None]:
    """The verdicts, and the first Disallow line that kept sitemon from a page."""
    verdicts: Counter[Verdict] = Counter()
    barred_by = None
    rules_of = cache(lambda origin: Robots(client.robots(origin).text or "", origin))
    done = count(1)
    for batch in batched(pages, _BATCH):
        urls = [url for _, url, _ in batch]
        probes = probe_pages(
            client, urls, budget=None, progress=lambda: progress("visiting pages", next(done), total)
        )
        for key, url, file in batch:
            verdict, target, *_ = probes[url]
            verdicts[verdict] += 1
            if verdict is Verdict.BLOCKED and not barred_by:
                barred_by = rules_of(origin_of(key)).disallow_line(url)
            if verdict in _FINDINGS:
                code, detail = _FINDINGS[verdict]
                findings.add(code, url, detail.format(target) if target else "", file)
    return verdicts, barred_by
