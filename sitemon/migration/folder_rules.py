"""One rule for a renamed folder in place of a rule for each page, and its exceptions."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from sitemon.migration.servers import RedirectRule, Server, Source

PAGES_FOR_A_FOLDER_RULE = 10
# If more than one URL in so many stays, the folder is still in use, and its rule would catch new pages.
_MOVED_FOR_EACH_THAT_STAYS = 20


class Url(NamedTuple):
    """One of all that are known of the site."""

    path: str  # decoded, and for Netlify in lower case and with a trailing slash
    rule: RedirectRule | None
    is_in_use: bool = False  # it has no rule, and answers with a page or a redirect
    source: Callable[[], Source | None] = lambda: None  # for an exception, if the server can match it


def fold(urls: Sequence[Url], server: Server) -> tuple[list[RedirectRule], list[Source], list[RedirectRule]]:
    """The rules for pages that are still needed, the exceptions, and the rules for folders."""
    rules = [url.rule for url in urls if url.rule]
    tree = _Tree(urls, server)
    exceptions, folders, covered = list[Source](), list[RedirectRule](), set[RedirectRule]()
    for old, new in _renamed_folders(rules):
        below = tree.below(old)
        following = [url.rule for url in below if url.rule and _follows(url.rule, old, new, server)]
        in_use = sum(url.is_in_use for url in below)
        is_renamed = (
            len(following) >= PAGES_FOR_A_FOLDER_RULE
            and 2 * len(following) > len(below)
            and in_use * _MOVED_FOR_EACH_THAT_STAYS <= len(following)
        )
        if is_renamed and (own := tree.exceptions(below)) is not None:
            folders.append(RedirectRule(Source(old, is_folder=True), new, pages=len(following)))
            exceptions += own
            covered.update(following)
            tree.remove(old)
    return [rule for rule in rules if rule not in covered], exceptions, folders


class _Tree:
    def __init__(self, urls: Sequence[Url], server: Server) -> None:
        self._is_netlify = server is Server.NETLIFY
        self._urls = sorted(urls, key=lambda url: url.path)
        self._paths = [url.path for url in self._urls]

    def _span(self, folder: str) -> slice:
        """A folder's own page is not below it, but for Netlify, whose `*` also matches nothing."""
        start = unquote(folder.lower() if self._is_netlify else folder, "latin-1")
        first = bisect_left(self._paths, start if self._is_netlify else start + "\0")
        return slice(first, bisect_left(self._paths, start + "\uffff"))

    def below(self, folder: str) -> list[Url]:
        return self._urls[self._span(folder)]

    def remove(self, folder: str) -> None:
        span = self._span(folder)
        del self._urls[span], self._paths[span]

    def exceptions(self, urls: Sequence[Url]) -> list[Source] | None:
        """For those without a rule. None if one of them cannot be left alone."""
        found = []
        for url in (url for url in urls if not url.rule):
            source = url.source()
            # Netlify cannot skip a rule. All that an exception can do there is to answer 404.
            if source is None or (url.is_in_use and self._is_netlify):
                return None
            found.append(source)
            # A page that stays may have its images below its own URL.
            folder = source.path.rstrip("/") + "/"
            if url.is_in_use and not any(other.rule for other in self.below(folder)):
                found.append(Source(folder, is_folder=True))
        return found


def _renamed_folders(rules: Sequence[RedirectRule]) -> list[tuple[str, str]]:
    """Each old folder with the new one that most of its pages went to. One inside another comes before it."""
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for rule in rules:
        if folders := _folders_of(rule):
            votes[folders[0]][folders[1]] += 1
    return [
        (old, new)
        for old in sorted(votes, key=lambda folder: (-folder.count("/"), folder))
        for new, pages in votes[old].most_common(1)
        if pages >= PAGES_FOR_A_FOLDER_RULE
    ]


def _folders_of(rule: RedirectRule) -> tuple[str, str] | None:
    """What is left of both sides without the segments that they end in alike. The old folder is never `/`."""
    old, new = rule.source.path.split("/"), rule.target.partition("?")[0].split("/")
    shared = 0
    while shared < min(len(old) - 2, len(new) - 1) and old[-1 - shared] == new[-1 - shared]:
        shared += 1
    if not rule.target.startswith("/") or not shared or not old[-shared]:
        return None
    return "/".join(old[:-shared]) + "/", "/".join(new[:-shared]) + "/"


def _follows(rule: RedirectRule, old: str, new: str, server: Server) -> bool:
    """Whether the folder's rule does what this one does."""
    path, pairs = rule.source.path, rule.source.pairs
    # On Netlify, a rule for the same path with a shorter query would catch the URL first.
    if rule.is_temporary or not path.startswith(old) or (pairs and server is Server.NETLIFY):
        return False
    rest = path.removeprefix(old)
    query = "?" + "&".join(pairs) if pairs else ""
    return rest[:1] not in ("", "/") and rule.target == new + rest + query
