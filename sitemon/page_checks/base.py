"""What a page check consists of, and what the checks share."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from sitemon.model.address import as_key, host_of, is_language
from sitemon.model.problem import Around, Finding, Presence
from sitemon.model.url_parts import loose_path, parts_of
from sitemon.model.visit import Visit


class Page(NamedTuple):
    """What is known of a page apart from its visit."""

    key: str
    presence: Presence = Presence.LISTED
    moved_to: str | None = None
    folder: str | None = None  # where the site's homepage is, if not at the top
    target_is_listed: bool = False
    had: Visit | None = None  # its last readable facts
    lost: Collection[
        str
    ] = ()  # the kinds of its open problems and, if it was never read, its section's new ones
    # For regressions, in place of `had`: its last healthy facts, or those before an open problem of the kind.
    healthy: Visit | None = None
    before: Mapping[str, Visit | None] = {}
    around: Around = Around()
    is_own: bool = True  # a competitor's pages have no regressions

    @property
    def is_listed(self) -> bool:
        return self.presence is Presence.LISTED


class Reads(IntEnum):
    """What a check needs of a visit. Without it, the check's problems are hidden and stay as they were."""

    STATUS = auto()
    ROUTE = auto()  # where the URL leads, which a server error does not show
    CONTENT = auto()
    HEALTHY_PAGE = auto()  # whole HTML, in which no other check finds a fault. Its problems are regressions


_OF_ANY_FILE = Reads.STATUS, Reads.ROUTE, Reads.CONTENT


class Advice(NamedTuple):
    cause: str
    remedy: str


BRING_BACK = "Bring the pages back, or redirect each to its nearest replacement."


@dataclass(frozen=True)
class PageCheck:
    code: str
    rank: int  # the worst kind has the lowest
    reads: Reads
    find: Callable[[Page, Visit], Iterable[Finding]]
    # Of one page, of several, and of either in the past: ("is {}gone", "are {}gone", "{was} gone").
    # A word such as "now" goes in place of the empty braces.
    says: tuple[str, str, str]
    advice: Advice
    advice_if_unlisted: Advice | None = None
    remedy_if_old: str | None = None  # in place of one that looks for a recent change
    listed: bool | None = None  # the pages that it is for, if not all
    is_minor: bool = False  # the page still counts as healthy
    risks_clicks: bool = True  # the page may lose clicks from search by it
    points_elsewhere: bool = False  # another URL stands for the page
    raises_protected: bool = False  # for a regression. The other kinds all do
    needs_past: bool = True  # a regression that only what the page had can show. That is forgotten in time
    needs_half_a_section: bool = False  # to count for an alert

    @property
    def is_regression(self) -> bool:
        return self.reads is Reads.HEALTHY_PAGE

    @property
    def means_down(self) -> bool:
        """Visitors get no page, whether it is listed or not."""
        return self.reads in (Reads.STATUS, Reads.ROUTE) and self.listed is None

    def is_for(self, presence: Presence) -> bool:
        """A fault of a URL that is only linked is a problem of the pages that link to it."""
        if presence is Presence.LINKED and not self.is_regression:
            return False
        return self.listed in (None, presence is Presence.LISTED)


def what_it_shows(visit: Visit) -> tuple[Reads, ...]:
    """Whether its HTML is healthy is for the other checks to say."""
    if visit.inconclusive:
        return ()
    if visit.is_readable:
        return (*_OF_ANY_FILE, Reads.HEALTHY_PAGE) if visit.is_html and not visit.is_cut else _OF_ANY_FILE
    return (Reads.STATUS,) if is_error(visit) else (Reads.STATUS, Reads.ROUTE)


def has_lost(check: PageCheck, page: Page, visit: Visit, fact: Callable[[Visit], object]) -> bool:
    had_it = fact(page.had) if page.had else check.code in page.lost
    return bool(had_it) and not fact(visit)


def is_error(visit: Visit) -> bool:
    return visit.fails and not visit.is_gone and not visit.target


def status_of(visit: Visit) -> str:
    return "a not-found page sent with 200" if visit.soft_404 else f"HTTP {visit.status}"


def other_host(page: Page, url: str) -> str | None:
    host = host_of(as_key(url))
    return host if host != host_of(page.key) else None


def names_another_canonical(key: str, visit: Visit) -> bool:
    return visit.canonical is not None and as_key(visit.canonical).partition("#")[0] != key.partition("#")[0]


def folders_of(page: Page, key: str) -> list[str]:
    """The segments of a path below the site's folder."""
    stem = parts_of(key).stem
    if page.folder and f"{stem}/".startswith(f"{page.folder}/"):
        stem = stem.removeprefix(page.folder)
    return stem.split("/")[1:]


def is_homepage(page: Page) -> bool:
    return not folders_of(page, page.key) and "?" not in page.key


def ends_at_a_homepage(page: Page, target: str) -> bool:
    """The site's or a language's."""
    if "?" in target and page.target_is_listed:  # on some sites a query tells pages apart, as in /?p=12
        return False
    folders = folders_of(page, target)
    return not folders or (len(folders) == 1 and is_language(folders[0]))


def is_sent_home(page: Page, visit: Visit) -> bool:
    if not visit.target or is_homepage(page):
        return False
    target = as_key(visit.target)
    return ends_at_a_homepage(page, target) and loose_path(target) != loose_path(page.key)


def dead_end(page: Page, visit: Visit) -> str | None:
    """Why the page's redirects save nothing."""
    if not visit.target:
        return None
    if visit.is_gone or visit.fails:
        return status_of(visit)
    if visit.noindex:
        return "noindex"
    # This is how a login looks. A twin often leads to the homepage by a 302.
    if visit.is_temporary and not (
        page.presence in (Presence.LISTED, Presence.TWIN) or page.target_is_listed
    ):
        return "a temporary redirect to an unlisted page"
    return None


def has_working_redirect(page: Page, visit: Visit) -> bool:
    return bool(visit.target) and not is_sent_home(page, visit) and not dead_end(page, visit)
