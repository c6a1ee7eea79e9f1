"""How alike two pages are by their URLs and titles, and a quick search for the likest."""

import math
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from sys import intern
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from sitemon.model.address import is_language, path_of

_ENDING = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp|cfm|md)$", re.IGNORECASE)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORDS = re.compile(r"\d+|[^\x00-\x60\x7b-\x7f\s\d–—·|»«“”’、。]+").findall
_ACCENTS = re.compile("[\u0300-\u036f]")
_TITLE_PARTS = re.compile(r" [-–—·»|] ").split
_MAX_CHARACTERS = 300  # of a segment or title; the rest adds time and nothing else
_MAX_SEGMENTS = 20

_POSTINGS_READ = 2_500  # for one search, rarest terms first
_SHORTLIST = 600
_CANDIDATES = 15  # of each way to find them
_NAMESAKES = 40
_VECTORS_KEPT = 200_000

Words = tuple[str, ...]


class Name(NamedTuple):
    """A page's URL and title as words."""

    language: str  # its prefix, if it has one
    segments: Words  # without separators, so that `front_ends`, `FrontEnds` and `frontends` are the same
    folders: Words
    slug: Words  # the last segment, and the values of the query. Empty for a homepage
    title: Words

    @property
    def words(self) -> Words:
        return self.folders + self.slug


def name_of(key: str, title: str = "") -> Name:
    path, _, query = path_of(key).partition("?")
    segments = [segment for segment in _ENDING.sub("", path).split("/") if segment]
    language = segments.pop(0).lower() if segments and is_language(segments[0]) else ""
    slug = words_of(unquote(segments.pop())) if segments else ()
    if query:
        slug += words_of(" ".join(value or name for name, value in parse_qsl(query, keep_blank_values=True)))
    joined, folders = _folders(tuple(segments[-_MAX_SEGMENTS:]))
    return Name(language, (*joined, _joined(slug)), folders, slug, words_of(title) if title else ())


def words_of(text: str) -> Words:
    text = _CAMEL_CASE.sub(" ", text[:_MAX_CHARACTERS]).casefold()
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return tuple(map(intern, _WORDS(text)))


@lru_cache(maxsize=4096)
def _folders(segments: tuple[str, ...]) -> tuple[Words, Words]:
    """Each joined, and the words of all."""
    folders = [words_of(unquote(segment)) for segment in segments]
    return tuple(map(_joined, folders)), tuple(word for folder in folders for word in folder)


def _joined(words: Words) -> str:
    """Two numbers stay apart: 1-12 is not 11-2."""
    return "".join(f"{word}." if word.isdigit() else word for word in words)


def shared_parts(titles: Iterable[str | None]) -> set[str]:
    """The parts that many titles have, such as the site's name."""
    parts = [set(_TITLE_PARTS(title)) for title in titles if title]
    many = max(3, len(parts) // 5)
    return {part for part, number in Counter(chain.from_iterable(parts)).items() if number >= many}


def own_title(title: str, shared: set[str]) -> str:
    return " ".join(part for part in _TITLE_PARTS(title) if part not in shared)


@lru_cache(maxsize=65_536)
def _word_terms(word: str) -> Words:
    """A word, and its runs of three letters, which match its plural or abbreviation. A number has none."""
    padded = f" {word} "
    runs = () if word.isdigit() else (padded[start : start + 3] for start in range(len(word)))
    return (f"={word}", *runs)


def _terms(words: Words) -> set[str]:
    return set().union(*map(_word_terms, words))


# One lost page is compared with many candidates in a row.
_terms_of_lost_page = lru_cache(maxsize=16)(_terms)


class _Vector(NamedTuple):
    terms: Words  # a seventh of the size of a set, so that those of a whole site can be kept
    weight: float


class Likeness(NamedTuple):
    """Each from 0 to 1."""

    slug: float
    path: float
    title: float  # 0 if neither page has one


class Index:
    """Terms weigh more the fewer listed pages have them, as in TF-IDF."""

    def __init__(self, names: Sequence[Name]) -> None:
        self._words = [name.words + name.title for name in names]
        self._pages_with: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self._pages_ending: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        self._pages_at: defaultdict[str, list[int]] = defaultdict(list)
        self._pages_titled: defaultdict[Words, list[int]] = defaultdict(list)
        for page, name in enumerate(names):
            if name.title:
                self._pages_titled[name.title].append(page)
            for term in _terms(self._words[page]):
                self._pages_with[term].append(page)
            segments = name.segments
            for ending in {segments[-1:], segments[-2:]}:
                self._pages_ending[ending].append(page)
            self._pages_at[f"{name.language}/{''.join(segments)}"].append(page)
        self._weights: defaultdict[str, float] = defaultdict(lambda: math.log(len(names) + 2))
        for term, pages in self._pages_with.items():
            self._weights[term] = math.log((len(names) + 2) / len(pages))
        self._vector = lru_cache(maxsize=_VECTORS_KEPT)(self._new_vector)

    def at(self, language: str, segments: tuple[str, ...]) -> list[int]:
        """The pages at a path, whatever its case, separators and ending."""
        return self._pages_at.get(f"{language}/{''.join(segments)}", [])[:_CANDIDATES]

    def with_slug(self, slug: str) -> list[int]:
        return self._pages_ending.get((slug,), [])

    def with_title(self, title: Words) -> list[int]:
        return self._pages_titled.get(title, [])

    def search(self, name: Name) -> set[int]:
        """The pages that share most of its rarer terms, have its title, or end as it does."""
        terms = [term for term in _terms(name.words + name.title) if term in self._pages_with]
        of_slug = _terms(name.slug)
        shared: Counter[int] = Counter()
        budget = _POSTINGS_READ
        for term in sorted(terms, key=lambda term: (len(self._pages_with[term]), term)):
            pages = self._pages_with[term]
            if len(pages) > budget and shared:
                break
            shared.update(pages[:budget] * (2 if term in of_slug else 1))
            budget -= len(pages)
        shortlist = sorted(shared, key=shared.__getitem__, reverse=True)[:_SHORTLIST]
        # The common words, which were not read above, decide between pages with the same rare ones.
        words = set(name.words + name.title)
        by_words = sorted(shortlist, key=lambda page: -len(words.intersection(self._words[page])))
        found = {
            *shortlist[:_CANDIDATES],
            *by_words[:_CANDIDATES],
            *self.with_title(name.title)[:_CANDIDATES],
        }
        for ending in (name.segments[-1:], name.segments[-2:]):
            found.update(self._pages_ending.get(ending, [])[:_NAMESAKES])
        return found

    def likeness(self, old: Name, new: Name) -> Likeness:
        title = 0.0
        if old.title or new.title:
            title = self._cosine(old.title or old.slug, new.title or new.slug)
        return Likeness(self._cosine(old.slug, new.slug), self._cosine(old.words, new.words), title)

    def share_of(self, part: Words, whole: Words) -> float:
        """How much of `part` is in `whole`."""
        return self._shared_weight(part, self._vector(whole)) / self._vector(part).weight if part else 0.0

    def _cosine(self, old: Words, new: Words) -> float:
        other = self._vector(new)
        shared = self._shared_weight(old, other)
        return shared / math.sqrt(self._vector(old).weight * other.weight) if shared else 0.0

    def _shared_weight(self, old: Words, new: _Vector) -> float:
        return self._weight(_terms_of_lost_page(old).intersection(new.terms))

    def _new_vector(self, words: Words) -> _Vector:
        terms = _terms(words)
        return _Vector(tuple(terms), self._weight(terms))

    def _weight(self, terms: Iterable[str]) -> float:
        # fsum does not depend on the order of a set, so ties are broken alike in every run.
        return math.fsum(map(self._weights.__getitem__, terms))
