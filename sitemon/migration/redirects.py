"""A proposed target for each lost page.

A first pass finds the pages that kept their text or their last segment, and learns from them which folders
became which. The second scores a few dozen candidates for each other lost page.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sitemon.core.progress import Progress, no_progress
from sitemon.migration.proposals import Confidence, Proposal
from sitemon.migration.similarity import Index, Name, name_of, own_title, shared_parts
from sitemon.migration.texts import Content, Text, TextMatches
from sitemon.model.address import as_key, host_of, path_of

ALTERNATIVES = 3

_OTHERS_FOR_A_MOVE = 2  # so many other pages show that a page's folder moved
_MAX_NAMESAKES = 100
_FOLDERS_TRIED = 20
# Scores. Without a bonus for the same slug, title or folder, the highest is 1.
_NEAR = 0.3  # the least of a proposal
_PARENT = 0.45
_LIKELY = 0.55
_CLEAR_LEAD = 0.12  # over the next candidate
_ANOTHER_PAGE = 0.6  # the factor for one whose title or text shows that
_FIRST_PAGES = ("index", "home", "overview", "intro", "introduction", "readme")  # they stand for their folder

Folder = tuple[str, ...]  # the language, then the segments


class Page(NamedTuple):
    url: str
    title: str | None = None
    clicks: int | None = None  # of a lost page
    # When a lost page left, or a listed one came. One that came earlier stood beside it, so is no successor.
    check: int = 0
    text: Text | None = None
    is_read: bool = False  # if it still has no text, it is thin
    may_answer: bool = True  # a lost page is not known to be gone


class _Candidate(NamedTuple):
    score: float
    page: int
    is_same_page: bool  # by more than a resemblance


def propose(
    lost: Iterable[Page],
    listed: Iterable[Page],
    progress: Progress = no_progress,
    moves: Mapping[str, str] = {},
) -> list[Proposal]:
    """One proposal for each lost page: those with most clicks first, and otherwise in the given order.

    `moves` has the targets that are known already, by URL.
    """
    pages = sorted(lost, key=lambda page: -(page.clicks or 0))
    if not pages:
        return []
    progress("reading the listed pages")
    keys = {as_key(page.url) for page in pages}
    matcher = _Matcher(pages, [page for page in listed if as_key(page.url) not in keys])
    proposals = []
    for place, page in enumerate(pages):
        progress("proposing redirects", place, len(pages))
        if page.url in moves:
            proposals.append(Proposal(page.url, moves[page.url], Confidence.SURE, (), page.clicks))
        else:
            proposals.append(matcher.proposal(place))
    return proposals


def lost_and_listed(
    old: Iterable[str], new: Iterable[str], ignore_host: bool = False
) -> tuple[list[Page], list[Page]]:
    """The arguments of `propose` for two lists of URLs."""
    before, after = ({as_key(url): url for url in side} for side in (old, new))
    paths = set(map(path_of, before))
    kept = set(map(path_of, after)) if ignore_host else set()
    lost = [
        Page(url, check=1) for key, url in before.items() if key not in after and path_of(key) not in kept
    ]
    return lost, [Page(url, check=0 if path_of(key) in paths else 1) for key, url in after.items()]


def _names(pages: Sequence[Page], site_names: set[str]) -> list[Name]:
    return [name_of(as_key(page.url), own_title(page.title or "", site_names)) for page in pages]


def _contents(pages: Sequence[Page], names: Sequence[Name]) -> list[Content]:
    return [Content(name.title, page.text) for page, name in zip(pages, names, strict=True)]


def _is_translation(old: Name, new: Name) -> bool:
    return bool(old.language and new.language) and old.language[:2] != new.language[:2]


def _folder_moves(old: Folder, new: Folder) -> Iterator[tuple[Folder, Folder]]:
    yield old, new
    # /blog/2020/ to /news/2020/ also speaks for /blog/ to /news/.
    while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
        yield old, new


def _folder(name: Name) -> Folder:
    return (name.language, *name.segments[:-1])


def _ends(folder: Folder) -> range:
    return range(1, len(folder) + 1)


def _numbers(name: Name) -> set[str]:
    return {word.lstrip("0") for word in name.slug if word.isdigit()}


class _Matcher:
    """A lost page is known by its `place` in the list."""

    def __init__(self, lost: list[Page], listed: list[Page]) -> None:
        site_names = shared_parts(page.title for page in lost) | shared_parts(page.title for page in listed)
        self._lost, self._lost_names = lost, _names(lost, site_names)
        # A redirect to a homepage fixes nothing.
        all_named = zip(listed, _names(listed, site_names), strict=True)
        named = [(page, name) for page, name in all_named if name.slug or name.folders]
        named.sort(key=lambda pair: pair[0].url)
        self._pages = [page for page, _ in named]
        self._names = [name for _, name in named]
        self._index = Index(self._names)
        self._texts = TextMatches(_contents(lost, self._lost_names), _contents(self._pages, self._names))
        self._by_text = [*map(self._successor_by_text, range(len(lost)))]
        self._taken = set(self._by_text)
        self._lost_slugs = Counter((name.language, name.segments[-1]) for name in self._lost_names)
        self._lost_titles = Counter(name.title for name in self._lost_names)
        self._moves: defaultdict[Folder, Counter[Folder]] = defaultdict(Counter)
        for place in range(len(lost)):
            for old, new in self._moves_of(place):
                self._moves[old][new] += 1
        folders = Counter(map(_folder, (*self._lost_names, *self._names)))
        self._pages_below = Counter[Folder]()
        for folder, pages in folders.items():
            self._pages_below.update({folder[:end]: pages for end in _ends(folder)})

    def _successor_by_text(self, place: int) -> int | None:
        match = self._texts.same_page(place)
        if match is None or _is_translation(self._lost_names[place], self._names[match.page]):
            return None
        stayed = self._pages[match.page].check < self._lost[place].check
        return match.page if match.is_identical or not stayed else None

    def _moves_of(self, place: int) -> Iterator[tuple[Folder, Folder]]:
        """The old and new folder of a page whose text or last segment only one listed page has."""
        name, by_text = self._lost_names[place], self._by_text[place]
        namesakes = self._index.with_slug(name.segments[-1]) if by_text is None else [by_text]
        others = [self._names[page] for page in namesakes] if len(namesakes) <= _MAX_NAMESAKES else []
        others = [other for other in others if other.language == name.language] or others
        if len(others) == 1:
            yield from _folder_moves(_folder(name), _folder(others[0]))

    def proposal(self, place: int) -> Proposal:
        page, name = self._lost[place], self._lost_names[place]
        near = self._candidates(place) if name.slug or name.folders else []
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

    def _candidates(self, place: int) -> list[_Candidate]:
        """Best first."""
        name = self._lost_names[place]
        if respelled := self._index.at(name.language, name.segments):
            return self._respellings(self._lost[place], respelled)
        for successor in (self._by_text[place], self._page_of_new_folder(name)):
            if successor is not None:
                return [_Candidate(1.0, successor, True)]
        folders = dict(self._new_folders(place))
        slug = name.segments[-1]
        by_text = {match.page: match.score for match in self._texts.of(place)}
        pages = self._index.search(name) | by_text.keys()
        pages.update(page for folder in folders for page in self._index.at(folder[0], (*folder[1:], slug)))
        scored = {page: self._score(place, page, folders, by_text.get(page, 0.0)) for page in pages}
        # With nothing better, the page above is the place to go: a product's category.
        for parent in self._parents(name, folders):
            own = scored.get(parent) or self._score(place, parent, folders, 0.0)
            least = _LIKELY + _CLEAR_LEAD if slug in _FIRST_PAGES else _PARENT
            scored[parent] = own._replace(score=max(own.score, least))
        near = (candidate for candidate in scored.values() if candidate.score >= _NEAR)
        return sorted(near, key=lambda candidate: (-candidate.score, candidate.page))

    def _page_of_new_folder(self, name: Name) -> int | None:
        """For a folder's own page: that of the folder to which most pages below it have moved."""
        folder = (name.language, *name.segments)
        for new, pages in self._moves.get(folder, Counter()).most_common(1):
            if pages >= _OTHERS_FOR_A_MOVE and pages > self._pages_below[folder] / 2:
                found = self._index.at(new[0], new[1:])
                return found[0] if len(found) == 1 else None
        return None

    def _respellings(self, page: Page, found: list[int]) -> list[_Candidate]:
        """The path differs in case, separators or ending at most."""
        key = as_key(page.url)
        candidates = []
        for other in found:
            listed = as_key(self._pages[other].url)
            same_path = path_of(listed).rstrip("/").lower() == path_of(key).rstrip("/").lower()
            score = 1.0 + same_path + (host_of(listed) == host_of(key)) / 2
            # /c++ is not /c, if both were there.
            is_same_page = same_path or self._pages[other].check >= page.check
            candidates.append(_Candidate(score, other, is_same_page))
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.page))

    def _new_folders(self, place: int) -> Iterator[tuple[Folder, tuple[int, float]]]:
        """Where the page's folder may have gone, with the number and share of the pages that went there."""
        folder = _folder(self._lost_names[place])
        own = set(self._moves_of(place))  # only the other pages count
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

    def _score(
        self, place: int, page: int, folders: dict[Folder, tuple[int, float]], by_text: float
    ) -> _Candidate:
        old, new = self._lost_names[place], self._names[page]
        stayed = self._pages[page].check < self._lost[place].check
        like = self._index.likeness(old, new)
        *folder, slug = new.segments
        same_slug = slug == old.segments[-1]
        score = 0.5 * (1.0 if same_slug else like.slug) + 0.5 * like.path
        same_title = bool(old.title) and old.title == new.title
        is_only_title = (
            same_title and len(self._index.with_title(new.title)) == self._lost_titles[old.title] == 1
        )
        score = max(score, (score + 3 * like.title) / 4) + 0.15 * same_slug + 0.3 * is_only_title
        moved, share = folders.get((new.language, *folder), (0, 0.0))
        folders_kept = self._index.share_of(old.folders, new.words)
        score += 0.3 * max(math.sqrt(share), folders_kept)
        numbers, new_numbers = _numbers(old), _numbers(new)
        if not (numbers <= new_numbers or new_numbers <= numbers or same_title):
            score *= 0.7  # another model, year or issue
        score += by_text
        is_taken = page in self._taken
        has_other_title = bool(old.title and new.title) and not same_title
        if is_taken or (has_other_title and (stayed or not (by_text or same_slug))):
            score *= _ANOTHER_PAGE
        is_translation = _is_translation(old, new)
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
        is_same_page = (same_slug and (slug_is_proof or follows_folder)) or (
            slug_is_proof and like.slug >= 0.9 and numbers == new_numbers
        )
        return _Candidate(score, page, is_same_page and not is_translation and not is_taken)
