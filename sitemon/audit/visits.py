"""Visits pages, and turns what it sees into findings."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cache
from operator import itemgetter

from sitemon import page_checks
from sitemon.audit import rules
from sitemon.audit.content import PageContents
from sitemon.audit.findings import MAX_EXAMPLES, Findings
from sitemon.audit.links import Links, MostLinked
from sitemon.audit.pages import ListedPage
from sitemon.audit.result import Inconclusive, Sample
from sitemon.core.progress import Progress
from sitemon.core.spool import CompactSet, Spool, batched
from sitemon.fetch.client import Client
from sitemon.model.address import homepage_of, origin_of
from sitemon.model.change import Verdict
from sitemon.model.memory import Scope
from sitemon.model.page import UrlBatch
from sitemon.model.visit import Visit
from sitemon.pages.plan import spread
from sitemon.parse.robots import Robots
from sitemon.sitemaps.survey import STAND_IN_ORIGIN
from sitemon.visiting.confirm import Confirmer
from sitemon.visiting.link_rules import SiteLinks, has_page_number
from sitemon.visiting.visitor import Visitor

_BATCH = 5_000
_MOST_CAUSES = 20
_CODES = {
    Verdict.GONE: rules.PAGE_GONE,
    Verdict.ERROR: rules.PAGE_ERROR,
    Verdict.NOINDEX: rules.PAGE_NOINDEX,
    Verdict.CANONICALISED: rules.PAGE_CANONICALISED,
    Verdict.REDIRECTED: rules.PAGE_REDIRECTED,
}


def choose(
    pages: Spool[ListedPage], size: int, folder: str | None, also: Container[str] = ()
) -> Spool[ListedPage]:
    """The sample that a first check would visit, and the keys in `also`. A page needs a domain."""

    def possible() -> Iterator[ListedPage]:
        return (page for page in pages if origin_of(page[0]) != STAND_IN_ORIGIN)

    def numbered() -> Iterator[UrlBatch]:
        for number, keys in enumerate(batched((page[0] for page in possible()), _BATCH)):
            yield range(number * _BATCH, number * _BATCH + len(keys)), keys, keys

    if size >= len(pages):
        return Spool(possible())
    chosen = {page.id for page in spread(numbered(), size, folder)}
    return Spool(page for number, page in enumerate(possible()) if number in chosen or page[0] in also)


class PageVisits:
    def __init__(self, client: Client, scope: Scope, listed: Spool[ListedPage], findings: Findings) -> None:
        self._client, self._folder, self._findings = client, scope.folder, findings
        self.homepage = homepage_of(client.site.url, scope.folder)
        self.listed = CompactSet(page[0] for page in listed)
        self.visitor, self.site_links = Visitor(client, self.homepage), SiteLinks(self.homepage, scope)
        self.links = Links(client, self.visitor, self.site_links)
        self._content = PageContents(findings)
        self._robots = cache(lambda origin: Robots(client.robots(origin).text or "", origin))
        self._verdicts: Counter[Verdict] = Counter()
        self._causes: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._blocked_by: str | None = None
        self._shells = 0

    def run(
        self, pages: Spool[ListedPage], most_links: int, also: Container[str], progress: Progress
    ) -> list[str]:
        """Visits the pages, and requests their assets and some of their links. Returns the caveats."""
        most_linked = MostLinked(self.listed, self._client.site.crawl_limit)
        confirmer = Confirmer(self._client, self.visitor)
        for page, visit in confirmer.confirm_each(pages, itemgetter(1), doubt, progress):
            most_linked.add(*self.judge(page, visit))
        if self._client.site.is_competitor:
            return ["A competitor is not crawled, and its links and assets are not requested."]
        most_linked.request(self.links, most_links, also, progress)
        return [*most_linked.caveats()]

    def judge(self, page: ListedPage, visit: Visit) -> tuple[list[str], list[str]]:
        """Returns the keys of the page's links and of its assets."""
        key, url = page[:2]
        is_listed = key in self.listed
        self._shells += visit.is_shell
        if is_listed:
            self._judge_listed(page, visit)
        # The later pages of a list repeat the title and the tags of its first.
        if is_indexable(key, visit) and (is_listed or not has_page_number(key)):
            self._content.add(page, visit)
        links, assets = self.links.add(key, url, visit)
        # Judged as an asset, a page would count as broken, and so would every link to it.
        return links, [asset for asset in assets if asset not in self.listed and asset != self.homepage]

    def finish(self, is_a_sample: bool) -> Sample:
        self._content.judge_together()
        self.links.report(self._findings, "visited page" if is_a_sample else "page")
        causes = (
            Inconclusive(cause, n, (*self._examples[cause],)) for cause, n in self._causes.most_common()
        )
        return Sample(self._verdicts, tuple(causes), self._blocked_by, self._shells, self.links.requested)

    def _judge_listed(self, page: ListedPage, visit: Visit) -> None:
        key, url, file, _ = page
        if visit.blocked:  # no finding: Googlebot's rules are judged without a visit
            self._verdicts[Verdict.BLOCKED] += 1
            self._blocked_by = self._blocked_by or self._robots(origin_of(key)).disallow_line(url)
        if visit.inconclusive:
            self._count_inconclusive(url, visit.inconclusive)
        elif (found := page_checks.problem_of(page_checks.Page(key, folder=self._folder), visit))[0]:
            verdict = page_checks.verdict_of(key, visit)
            self._verdicts[verdict] += 1
            self._findings.add(_CODES[verdict], url, _cause(*found, visit), file)
        else:
            self._verdicts[Verdict.LIVE] += 1

    def _count_inconclusive(self, url: str, cause: str) -> None:
        if cause not in self._causes and len(self._causes) >= _MOST_CAUSES:
            cause = "other causes"
        self._causes[cause] += 1
        if self._causes[cause] <= MAX_EXAMPLES:
            self._examples[cause].append(url)


def is_indexable(key: str, visit: Visit) -> bool:
    return visit.is_html and page_checks.verdict_of(key, visit) is Verdict.LIVE


def doubt(page: ListedPage, visit: Visit) -> str | None:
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
