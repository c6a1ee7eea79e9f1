"""Which links and assets belong to a site and may be requested, and which answers break them. No I/O."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat

from sitemon.model.address import as_key, decoded, host_of, path_of, without_www
from sitemon.model.memory import Scope
from sitemon.model.problem import Finding
from sitemon.model.url_parts import without_tracking
from sitemon.model.visit import Visit
from sitemon.parse.links import MAX_LINKS

# A request to these could sign a user out, and Cloudflare answers a crawler's with 404.
_IS_NEVER_REQUESTED = re.compile(
    r"/cdn-cgi/|(?<![a-z])(?:(?:log|sign)[-_]?o(?:ut|ff)|abmelden|ausloggen|deconnexion)(?![a-z])",
    re.IGNORECASE,
).search
_PAGE_NUMBER = r"(?:page|paged|pg|p|seite|pagina|start|offset|[\w-]+[-_]page)=\d+"
_IS_ONLY_A_PAGE_NUMBER = re.compile(_PAGE_NUMBER, re.IGNORECASE).fullmatch
_HAS_PAGE_NUMBER = re.compile(
    rf"\?{_PAGE_NUMBER}$|/(?:page|seite|pagina)[/-]?\d+(?:/|\.html)?$", re.IGNORECASE
).search
_REMEMBERED = 30_000  # menus repeat


class SiteLinks:
    def __init__(self, homepage: str, scope: Scope) -> None:
        self._host = without_www(host_of(homepage))
        self._is_in_scope, self._is_not_ignored = (
            scope.page_filter(),
            Scope(ignore=scope.ignore).page_filter(),
        )
        self._own = lru_cache(_REMEMBERED)(self._if_own)

    def links_of(self, page: str, visit: Visit) -> list[str]:
        """Keys. One with a query may be requested only if it is listed or `may_be_unlisted`."""
        return self._of_site(page, visit.links or (), is_asset=False)

    def assets_of(self, page: str, visit: Visit) -> list[str]:
        return self._of_site(page, visit.assets, is_asset=True)

    def ways_on(self, page: str, visit: Visit) -> list[str]:
        """Where a crawler gets to from a page: its redirect's end, or else its links and its canonical."""
        if visit.target:
            return self._of_site(page, [as_key(visit.target)], is_asset=False)
        canonical = [as_key(visit.canonical)] if visit.canonical else []
        return self._of_site(page, [*(visit.links or ()), *canonical], is_asset=False)

    def _of_site(self, page: str, keys: Iterable[str], is_asset: bool) -> list[str]:
        host = without_www(host_of(page))
        own = dict.fromkeys(map(self._own, repeat(host), keys, repeat(is_asset)))
        return [key for key in own if key and key != page]

    def _if_own(self, host: str, key: str, is_asset: bool) -> str | None:
        counts = self._is_not_ignored if is_asset else self._is_in_scope
        if without_www(host_of(key)) not in (host, self._host) or _IS_NEVER_REQUESTED(path_of(key)):
            return None
        return without_tracking(key) if not counts or counts(key) else None


def may_be_unlisted(key: str) -> bool:
    """Other queries put things into carts, and filter a list in endless ways."""
    return "?" not in key or bool(_IS_ONLY_A_PAGE_NUMBER(key.partition("?")[2]))


def has_page_number(key: str) -> bool:
    return bool(_HAS_PAGE_NUMBER(key))


def fault_of(visit: Visit) -> str | None:
    """Why a URL with this conclusive visit breaks the links to it."""
    if visit.loops:
        return "a redirect loop"
    if visit.soft_404:
        return "a not-found page sent with 200"
    return f"HTTP {visit.status}" if visit.is_gone or (visit.status or 0) >= 500 else None


def shows_its_links(visit: Visit) -> bool:
    is_file = visit.is_readable and not visit.is_html
    return (
        (visit.is_readable and visit.links is not None) or is_file or bool(visit.target and not visit.loops)
    )


def is_dead_end(visit: Visit) -> bool:
    """For a search engine too, and not just now."""
    return visit.blocked or (not visit.inconclusive and (visit.status or 0) < 500 and not visit.is_readable)


def has_unread_links(visit: Visit) -> bool:
    return visit.is_cut or len(visit.links or ()) >= MAX_LINKS


def as_asset(visit: Visit) -> Visit:
    """A single-page app answers a missing file with its own page. A file without a type is no page."""
    is_a_page = visit.status == 200 and visit.is_html and bool(visit.title or visit.links or visit.assets)
    return Visit(
        visit.status, visit.hops, visit.target, visit.loops, visit.inconclusive, visit.blocked, is_a_page
    )


def finding_of(key: str, fault: str, is_new: bool = True) -> Finding:
    return Finding(f"{decoded(path_of(key))}: {fault}", key, is_new)
