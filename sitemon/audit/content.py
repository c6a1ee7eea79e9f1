"""What the visited pages that can be indexed say: titles, headings, structured data and language links."""

from itertools import chain, groupby, islice
from operator import itemgetter

from sitemon import page_checks
from sitemon.audit import rules
from sitemon.audit.findings import Findings
from sitemon.audit.pages import ListedPage, leaves_itself_out, read_links
from sitemon.core.spool import CompactSet, SortedSpool, Spool
from sitemon.model.visit import Visit

_MOST_TRANSLATIONS = 500  # of one page
_HREFLANG_CODES = (rules.HREFLANG_INVALID, rules.HREFLANG_NO_RETURN, rules.HREFLANG_NO_SELF)


class PageContents:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        # Sorted by every field, since a spool keeps all items of one key in memory together.
        self._titles: SortedSpool[tuple[str, str, str, str]] = SortedSpool(key=tuple)
        self._pages: Spool[tuple[ListedPage, tuple[str, ...]]] = (
            Spool()
        )  # each with the keys of its own links
        # A page counts once for a code, also if both its sitemap entry and its own links have the fault.
        self._known = CompactSet((code, url) for code in _HREFLANG_CODES for url in findings.urls_with(code))

    def add(self, page: ListedPage, visit: Visit) -> None:
        key, url, file, in_sitemap = page
        if visit.title:
            self._titles.append((visit.title, url, key, file))
        else:
            self._findings.add(rules.MISSING_TITLE, url, file=file)
        if visit.has_invalid_schema:
            self._findings.add(rules.INVALID_SCHEMA, url, file=file)
        if _lacks(rules.MISSING_DESCRIPTION, key, visit):
            self._findings.add(rules.MISSING_DESCRIPTION, url, file=file)
        if _lacks(rules.MISSING_H1, key, visit) and not visit.is_shell:
            self._findings.add(rules.MISSING_H1, url, file=file)
        own, faults = read_links(visit.hreflang or ())
        if own and leaves_itself_out(key, (*own, *in_sitemap), faults):
            faults.append((rules.HREFLANG_NO_SELF, ""))
        self._findings.add_all((fault for fault in faults if (fault[0], url) not in self._known), url, file)
        self._pages.append((page, own))

    def judge_together(self) -> None:
        """A language link counts whether the page itself has it or its entry in the sitemap."""
        language_links = CompactSet(
            (key, target) for (key, _, _, in_sitemap), own in self._pages for target in (*own, *in_sitemap)
        )
        self._find_unreturned(language_links)
        self._find_duplicate_titles(language_links)

    def _find_unreturned(self, language_links: CompactSet) -> None:
        visited = CompactSet(page[0] for page, _ in self._pages)
        for (key, url, file, _), own in self._pages:
            if own and (rules.HREFLANG_NO_RETURN, url) not in self._known:
                faults = [
                    (rules.HREFLANG_NO_RETURN, f"{other} does not link back")
                    for other in own
                    if other in visited and (other, key) not in language_links
                ]
                self._findings.add_all(faults, url, file)

    def _find_duplicate_titles(self, language_links: CompactSet) -> None:
        def is_duplicate(key: str, other: str) -> bool:
            return key != other and not ((key, other) in language_links and (other, key) in language_links)

        for title, pages in groupby(self._titles, itemgetter(0)):
            first = [*islice(pages, _MOST_TRANSLATIONS + 2)]  # enough to have a duplicate of any page
            for _, url, key, file in chain(first, pages):
                if any(is_duplicate(key, other) for _, _, other, _ in first):
                    self._findings.add(rules.DUPLICATE_TITLE, url, f"“{title}”", file)


def _lacks(code: str, key: str, visit: Visit) -> bool:
    """An audit knows no past, and expects of every page what the check looks for."""
    return any(page_checks.CHECKS[code].find(page_checks.Page(key, lost=(code,)), visit))
