"""What a made-up URL tells of the pages that get the same answer.

That answer is one of three things:

- a wall, such as a firewall's or a waiting room's page, if it is new and no ordinary page gets past it;
- a single-page app's shell, if the homepage has it too or it has next to no text;
- else a not-found page.

Made-up URLs are requested after the pages, so that a wall which went up among those is seen.
"""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from sitemon.fetch.client import Client
from sitemon.fetch.errors import OutOfTime
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key, origin_of, path_of
from sitemon.model.text import shorten
from sitemon.model.usual import Gist, Usual
from sitemon.model.visit import WALL, Visit
from sitemon.visiting.overload import OverloadGuard
from sitemon.visiting.request import same_page
from sitemon.visiting.sameness import gist_of, has_words, is_same, opening_of, text_of

FOLDERS_FOR_NEW_PAGES = 10  # that are asked in one round though nothing speaks for a not-found page
MOST_FOLDERS = 30
_OVERTIME_SECONDS = 25  # more than one page may take
_LONGEST_WALL = 1_500  # characters
# Behind an id or a date, many sites send the page whatever follows.
_FOLDER = re.compile(r"(?:/(?![^/]*\d{3})[^/]+(?=/.))+").match


class MadeUpUrls:
    """For one origin, in one round of visits."""

    def __init__(
        self, client: Client, guard: OverloadGuard, homepage: str, usual: Usual, is_strict: bool
    ) -> None:
        """With `is_strict`, no page counts whose answer both the homepage and a made-up URL have."""
        self.usual = usual
        self._client, self._guard, self._is_strict = client, guard, is_strict
        self._homepage, self._root = homepage, origin_of(as_key(homepage))
        self._name = f"sitemon-no-such-page-0{secrets.token_hex(6)}"  # with a digit, so it is no word
        self._made_up: dict[str, Visit] = {}  # by the URL of the folder
        self._at_homepage: Visit | None = None
        self._paths: defaultdict[str, set[str]] = defaultdict(set)  # two pages of each folder
        self._common: set[str] = set()  # the openings that several pages had in an earlier batch

    def judge(
        self, pages: Mapping[str, Visit], known: Mapping[str, Visit], budget: Budget, fresh: bool
    ) -> dict[str, Visit]:
        """`pages` are HTML with status 200. If there is no time, those that are in doubt are left out."""
        doubtful = self._doubtful(pages, known)
        seconds = _OVERTIME_SECONDS + 3 * self._client.crawl_delay(self._homepage)
        overtime = Budget(self._client.clock, timedelta(seconds=seconds))
        try:
            if fresh or doubtful or self._root not in self._made_up:
                self._ask_root(overtime, fresh)
            made_up = self._made_up[self._root]
            if made_up.inconclusive:
                return {url: _unjudged(visit, known.get(url), made_up) for url, visit in pages.items()}
            self._note_homepage(pages, known)
            alike = {url for url, visit in pages.items() if self._is_like(made_up, url, visit)}
            own = {url: visit for url, visit in pages.items() if url not in alike}
            self._ask_folders(own, known, doubtful, overtime if doubtful else budget)
            judged = {
                url: self._by_folders(url, visit, known.get(url), overtime) for url, visit in own.items()
            }
            has_ordinary_page = self._note_ordinary_page(judged)
            if alike:
                return judged | self._by_root({url: pages[url] for url in alike}, known, overtime)
        except OutOfTime:
            return {url: _unjudged(pages[url], known.get(url)) for url in pages.keys() - doubtful}
        if has_ordinary_page or made_up.status != 200:  # else it may be a wall that lets the homepage through
            self._learn()
        return judged

    def _doubtful(self, pages: Mapping[str, Visit], known: Mapping[str, Visit]) -> set[str]:
        """Those that seem fixed or have another title, and those that have begun to share an answer."""
        changed = {url: visit for url, visit in pages.items() if not _is_as_before(visit, known.get(url))}
        openings = {url: opening_of(visit) for url, visit in changed.items()}
        common = {opening for opening, count in Counter(openings.values()).items() if count > 1}
        newly_common, self._common = common - self._common, self._common | common
        return {
            url
            for url, visit in changed.items()
            if openings[url] in newly_common
            or (url in known and (known[url].status, known[url].title) != (200, visit.title))
        }

    # The made-up URL at the root

    def _ask_root(self, budget: Budget, fresh: bool) -> None:
        before = self._made_up.get(self._root)
        if before and before.status is None:  # it may have taken long to fail
            return
        now = self._ask(self._root, budget, fresh)
        if before and not is_same(before, now):
            self._made_up, self._at_homepage = {self._root: now}, None

    def _by_root(
        self, alike: Mapping[str, Visit], known: Mapping[str, Visit], budget: Budget
    ) -> dict[str, Visit]:
        made_up, homepage = self._made_up[self._root], self._homepage_answer(budget)
        is_shared = self._is_like(made_up, self._homepage, homepage)
        if made_up.status == 200 and self._is_wall(made_up, is_shared, budget):
            return {url: _behind_a_wall(visit, made_up) for url, visit in alike.items()}
        if homepage.inconclusive:
            return {url: _unjudged(visit, known.get(url)) for url, visit in alike.items()}
        self._learn()
        if not is_shared:
            return {url: _not_found(visit) for url, visit in alike.items()}
        # Some hosts send the homepage for any URL that they do not have. That is no app.
        others = [url for url in alike if not same_page(url, self._homepage)]
        unproven = others if self.usual.ordinary_page or not others else alike
        if self._is_strict and made_up.status == 200:
            return {url: _behind_a_wall(v, made_up) if url in unproven else v for url, v in alike.items()}
        return {url: _as_shell(visit) if url in unproven else visit for url, visit in alike.items()}

    def _is_wall(self, made_up: Visit, is_shared: bool, budget: Budget) -> bool:
        usual, gist = self.usual, gist_of(made_up)
        homepage_before = usual.homepage if is_shared else None
        if homepage_before and not gist.replaces(homepage_before):
            return False
        if homepage_before and usual.is_shared is False and len(text_of(made_up)) <= _LONGEST_WALL:
            return True  # also if a cache still has some pages
        if usual.made_up and not gist.replaces(usual.made_up):
            return False
        if usual.ordinary_page:
            visit = self._guard.request_page(usual.ordinary_page, budget, fresh=True).visit
            return bool(visit.inconclusive) or self._is_like(made_up, usual.ordinary_page, visit)
        return bool(usual.made_up or homepage_before)

    # Those in folders

    def _ask_folders(
        self, pages: Mapping[str, Visit], known: Mapping[str, Visit], doubtful: set[str], budget: Budget
    ) -> None:
        """First the folders of the pages in doubt, and then a few of those that were never visited."""
        folders = {url: self._folder_of(visit.target or url) for url, visit in pages.items()}
        for url, folder in folders.items():
            if len(self._paths[folder]) < 2:
                self._paths[folder].add(_path(pages[url].target or url).rstrip("/"))
        urgent = (f for url, f in folders.items() if url in doubtful or f in self.usual.folders)
        new = (folder for url, folder in folders.items() if url not in known)
        with suppress(OutOfTime):
            for wanted, most in ((urgent, MOST_FOLDERS), (new, FOLDERS_FOR_NEW_PAGES)):
                for folder, _ in Counter(wanted).most_common():
                    # A folder with one page may be that page, whatever follows it in the URL.
                    is_a_section = len(self._paths[folder]) > 1 or folder in self.usual.folders
                    if is_a_section and folder not in self._made_up and len(self._made_up) <= most:
                        self._ask(folder, budget)

    def _by_folders(self, url: str, visit: Visit, known: Visit | None, budget: Budget) -> Visit:
        address = visit.target or url
        folder = self._folder_of(address)
        made_up = self._made_up.get(folder)
        if made_up and self._is_like(made_up, url, visit):
            is_its_alias = made_up.canonical and same_page(made_up.canonical, address)
            if not is_its_alias and not self._is_like(made_up, self._homepage, self._homepage_answer(budget)):
                folders = (*(other for other in self.usual.folders if other != folder), folder)
                self.usual = replace(self.usual, folders=folders[-MOST_FOLDERS:])
                return _not_found(visit)
        return replace(visit, soft_404=True) if _is_still_not_found(visit, known) else visit

    def _folder_of(self, url: str) -> str:
        folder = _FOLDER(_path(url))
        return self._root + (folder[0] if folder else "")

    # What both need

    def _ask(self, folder: str, budget: Budget, fresh: bool = False) -> Visit:
        visit = self._guard.request_page(f"{folder}/{self._name}", budget, fresh=fresh, any_status=True).visit
        # A redirect that only adds a slash or a language still ends at the made-up page.
        if visit.target and self._name not in _path(visit.target) and not visit.inconclusive:
            visit = Visit(visit.hops[0])
        self._made_up[folder] = visit
        return visit

    def _is_like(self, made_up: Visit, url: str, visit: Visit) -> bool:
        if not (made_up.is_html and visit.is_html):
            return False
        quotes_its_url = self._name in f"{made_up.title} {text_of(made_up)}"
        return is_same(made_up, visit, [visit.target or url] if quotes_its_url else ())

    def _homepage_answer(self, budget: Budget) -> Visit:
        if self._at_homepage is None:
            self._at_homepage = self._guard.request_page(self._homepage, budget, any_status=True).visit
        return self._at_homepage

    def _note_homepage(self, pages: Mapping[str, Visit], known: Mapping[str, Visit]) -> None:
        for url in pages:
            if same_page(url, self._homepage):
                self._at_homepage = pages[url]
                if self.usual.homepage is None and url in known and known[url].is_readable:
                    self.usual = replace(self.usual, homepage=gist_of(known[url]))

    def _note_ordinary_page(self, judged: Mapping[str, Visit]) -> bool:
        """The last, since a cache is less likely to have it than the most important ones."""
        for url in reversed([*judged]):
            if judged[url].is_readable and not same_page(url, self._homepage):
                self.usual = replace(self.usual, ordinary_page=url)
                return True
        return False

    def _learn(self) -> None:
        made_up, homepage = self._made_up[self._root], self._at_homepage
        self.usual = replace(
            self.usual, made_up=gist_of(made_up) if made_up.is_html else Gist(made_up.status)
        )
        if homepage and homepage.status == 200 and not homepage.inconclusive:
            is_shared = self._is_like(made_up, self._homepage, homepage)
            self.usual = replace(self.usual, homepage=gist_of(homepage), is_shared=is_shared)


def _path(url: str) -> str:
    return path_of(as_key(url)).partition("?")[0]


def _is_as_before(visit: Visit, known: Visit | None) -> bool:
    return known is not None and (known.status, known.title, known.text) == (200, visit.title, visit.text)


def _is_still_not_found(visit: Visit, known: Visit | None) -> bool:
    return known is not None and known.soft_404 and is_same(known, visit)


def _unjudged(visit: Visit, known: Visit | None, made_up: Visit | None = None) -> Visit:
    """It stays what it was, and its next visit reads it whole again."""
    if made_up and made_up.blocked:
        return visit
    return replace(visit, soft_404=_is_still_not_found(visit, known), validators=None)


def _not_found(visit: Visit) -> Visit:
    """An app's shell is the same for a page that exists and for one that does not."""
    return replace(visit, soft_404=has_words(visit) and not visit.is_shell)


def _as_shell(visit: Visit) -> Visit:
    return replace(visit, is_shell=visit.has_scripts)


def _behind_a_wall(visit: Visit, made_up: Visit) -> Visit:
    said = made_up.title or made_up.h1 or next(iter(made_up.text), "")
    cause = f"{WALL} (“{shorten(said, 40)}”)" if said else f"{WALL} (an empty page)"
    return Visit(visit.status, visit.hops, visit.target, inconclusive=cause, via=visit.via)
