"""A proposed target for each lost page.

A first pass finds the pages that kept their last segment, and learns from them which folders became which.
The second scores a few dozen candidates for each lost page.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sitemon.core.progress import Progress, no_progress
from sitemon.migration.sides import OldAndNew
from sitemon.migration.similarity import Index, Name, name_of, own_titles
from sitemon.model.address import as_key, host_of, path_of
from sitemon.model.memory import Scope
from sitemon.model.redirect import Confidence, Proposal, Redirects

ALTERNATIVES = 3

_OTHERS_FOR_A_MOVE = 2  # so many other pages show that a page's folder moved
_MAX_NAMESAKES = 100
_FOLDERS_TRIED = 20
# Scores. Without a bonus for the same slug, title or folder, the highest is 1.
_NEAR = 0.3  # the least of a proposal
_PARENT = 0.45
_LIKELY = 0.55
_CLEAR_LEAD = 0.12  # over the next candidate
_FIRST_PAGES = ("index", "home", "overview", "intro", "introduction", "readme")  # they stand for their folder

Folder = tuple[str, ...]  # the language, then the segments


class Page(NamedTuple):
    url: str
    title: str | None = None
    clicks: int | None = None  # of a lost page
    stayed: bool = False  # a listed page that was there beside the lost ones, so it succeeds none of them


class _Candidate(NamedTuple):
    score: float
    page: int
    is_same_page: bool  # by more than a resemblance


def propose(lost: Iterable[Page], listed: Iterable[Page], progress: Progress = no_progress) -> list[Proposal]:
    """One proposal for each lost page: those with most clicks first, and otherwise in the given order."""
    pages = sorted(lost, key=lambda page: -(page.clicks or 0))
    if not pages:
        return []
    progress("reading the listed pages")
    names, keys = _names(pages), {as_key(page.url) for page in pages}
    matcher = _Matcher([page for page in listed if as_key(page.url) not in keys], names)
    proposals = []
    for done, (page, name) in enumerate(zip(pages, names, strict=True)):
        progress("proposing redirects", done, len(pages))
        proposals.append(matcher.proposal(page, name))
    return proposals


def redirects_between(sides: OldAndNew, ignore_host: bool, progress: Progress = no_progress) -> Redirects:
    """For what NEW does not list. A page in a file that failed would seem lost, so both must be whole."""
    sides.old.require_whole()
    sides.new.require_whole()
    old = sides.old.by_file(Scope((sides.old.scope or Scope()).folder, sides.ignore).page_filter())
    listed = [listing[1] for listing in sides.new.listings]
    # An article that has left a feed is not lost.
    before = (listing[1] for listings, is_rolling in old if not is_rolling for listing in listings)
    return Redirects(sides.old.name, propose(*lost_and_listed(before, listed, ignore_host), progress), listed)


def lost_and_listed(
    old: Iterable[str], new: Iterable[str], ignore_host: bool = False
) -> tuple[list[Page], list[Page]]:
    """The arguments of `propose` for two lists of URLs."""
    before, after = ({as_key(url): url for url in side} for side in (old, new))
    paths = set(map(path_of, before))
    kept = set(map(path_of, after)) if ignore_host else set()
    lost = [Page(url) for key, url in before.items() if key not in after and path_of(key) not in kept]
    return lost, [Page(url, stayed=path_of(key) in paths) for key, url in after.items()]


def _names(pages: Sequence[Page]) -> list[Name]:
    titles = own_titles([page.title or "" for page in pages])
    return [name_of(as_key(page.url), title) for page, title in zip(pages, titles, strict=True)]


def _folder(name: Name) -> Folder:
    return (name.language, *name.segments[:-1])


def _ends(folder: Folder) -> range:
    return range(1, len(folder) + 1)


def _numbers(name: Name) -> set[str]:
    return {word.lstrip("0") for word in name.slug if word.isdigit()}


class _Matcher:
    def __init__(self, listed: list[Page], lost: list[Name]) -> None:
        # A redirect to a homepage fixes nothing.
        named = [pair for pair in zip(listed, _names(listed), strict=True) if pair[1].slug or pair[1].folders]
        named.sort(key=lambda pair: pair[0].url)
        self._pages = [page for page, _ in named]
        self._names = [name for _, name in named]
        self._index = Index(self._names)
        self._lost_slugs = Counter((name.language, name.segments[-1]) for name in lost)
        self._lost_titles = Counter(name.title for name in lost)
        self._titles = Counter(name.title for name in self._names)
        self._moves: defaultdict[Folder, Counter[Folder]] = defaultdict(Counter)
        for name in lost:
            for old, new in self._moves_of(name):
                self._moves[old][new] += 1

    def _moves_of(self, name: Name) -> Iterator[tuple[Folder, Folder]]:
        """The old and new folder of a page whose last segment only one listed page has."""
        namesakes = self._index.with_slug(name.segments[-1])
        others = [self._names[page] for page in namesakes] if len(namesakes) <= _MAX_NAMESAKES else []
        others = [other for other in others if other.language == name.language] or others
        if len(others) == 1:
            old, new = _folder(name), _folder(others[0])
            yield old, new
            # /blog/2020/ to /news/2020/ also speaks for /blog/ to /news/.
            while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
                old, new = old[:-1], new[:-1]
                yield old, new

    def proposal(self, page: Page, name: Name) -> Proposal:
        if not name.slug and not name.folders:
            return Proposal(page.url, None, Confidence.WEAK, (), page.clicks)
        near = self._candidates(page, name)
        if not near:
            return Proposal(page.url, None, Confidence.WEAK, (), page.clicks)
        best = near[0]
        lead = best.score - (near[1].score if len(near) > 1 else 0)
        if best.is_same_page and lead >= _CLEAR_LEAD:
            confidence = Confidence.SURE
        elif best.is_same_page or (best.score >= _LIKELY and lead >= _CLEAR_LEAD / 2):
            confidence = Confidence.LIKELY
        else:
            confidence = Confidence.WEAK
        to, *others = (self._pages[candidate.page].url for candidate in near[: ALTERNATIVES + 1])
        return Proposal(page.url, to, confidence, tuple(others), page.clicks)

    def _candidates(self, page: Page, name: Name) -> list[_Candidate]:
        """Best first."""
        if respelled := self._index.at(name.language, name.segments):
            return self._respellings(page, respelled)
        folders = dict(self._new_folders(name))
        slug = name.segments[-1]
        pages = self._index.search(name)
        pages.update(page for folder in folders for page in self._index.at(folder[0], (*folder[1:], slug)))
        scored = {page: self._score(name, page, folders) for page in pages}
        # With nothing better, the page above is the place to go: a product's category.
        for parent in self._parents(name, folders):
            own = scored.get(parent) or self._score(name, parent, folders)
            least = _LIKELY + _CLEAR_LEAD if slug in _FIRST_PAGES else _PARENT
            scored[parent] = own._replace(score=max(own.score, least))
        near = (candidate for candidate in scored.values() if candidate.score >= _NEAR)
        return sorted(near, key=lambda candidate: (-candidate.score, candidate.page))

    def _respellings(self, page: Page, found: list[int]) -> list[_Candidate]:
        """The path differs in case, separators or ending at most."""
        key = as_key(page.url)
        candidates = []
        for other in found:
            listed = as_key(self._pages[other].url)
            same_path = path_of(listed).rstrip("/").lower() == path_of(key).rstrip("/").lower()
            score = 1.0 + same_path + (host_of(listed) == host_of(key)) / 2
            # /c++ is not /c, if both were there.
            is_same_page = same_path or not self._pages[other].stayed
            candidates.append(_Candidate(score, other, is_same_page))
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.page))

    def _new_folders(self, name: Name) -> Iterator[tuple[Folder, tuple[int, float]]]:
        """Where the page's folder may have gone, with the number and share of the pages that went there."""
        folder = _folder(name)
        own = set(self._moves_of(name))  # only the other pages count
        for end in _ends(folder):
            if moves := self._moves.get(folder[:end]):
                total = moves.total()
                for new, pages in moves.most_common(_FOLDERS_TRIED):
                    if others := pages - ((folder[:end], new) in own):
                        yield new + folder[end:], (others, others / (total + 1))

    def _parents(self, name: Name, folders: dict[Folder, tuple[int, float]]) -> list[int]:
        moved = [folder for folder, (_, share) in folders.items() if share > 0.5]
        for folder in (_folder(name), *moved):
            for depth in range(len(folder), 1, -1):
                if pages := self._index.at(folder[0], folder[1:depth]):
                    return pages[:1]
        return []

    def _score(self, old: Name, page: int, folders: dict[Folder, tuple[int, float]]) -> _Candidate:
        new, stayed = self._names[page], self._pages[page].stayed
        like = self._index.likeness(old, new)
        *folder, slug = new.segments
        same_slug = slug == old.segments[-1]
        score = 0.5 * (1.0 if same_slug else like.slug) + 0.5 * like.path
        same_title = bool(old.title) and old.title == new.title
        is_only_title = same_title and self._titles[new.title] == self._lost_titles[old.title] == 1
        score = max(score, (score + 3 * like.title) / 4) + 0.15 * same_slug + 0.3 * is_only_title
        moved, share = folders.get((new.language, *folder), (0, 0.0))
        folders_kept = self._index.share_of(old.folders, new.words)
        score += 0.3 * max(math.sqrt(share), folders_kept)
        numbers, new_numbers = _numbers(old), _numbers(new)
        if not (numbers <= new_numbers or new_numbers <= numbers or same_title):
            score *= 0.7  # another model, year or issue
        is_translation = bool(old.language and new.language) and old.language[:2] != new.language[:2]
        if old.language != new.language:
            score *= 0.6 if is_translation else 0.85
        if stayed:
            score *= 0.9
        # /blog/page/2 is not /shop/2, and of two lost /about pages at most one is the listed one.
        is_unique = self._lost_slugs[old.language, slug] == 1 and not all(map(str.isdigit, old.slug))
        # One word may name unrelated pages, so it proves nothing if the page also left its folder's subject.
        is_specific = len(old.slug) > 1 or not old.folders or folders_kept > 0.5 or moved > 0
        slug_is_proof = is_unique and is_specific and not stayed
        follows_folder = moved >= _OTHERS_FOR_A_MOVE and (share > 0.5 or not stayed)
        is_same_page = (
            is_only_title
            or (same_slug and (slug_is_proof or follows_folder))
            or (slug_is_proof and like.slug >= 0.9 and numbers == new_numbers)
        )
        return _Candidate(score, page, is_same_page and not is_translation)
