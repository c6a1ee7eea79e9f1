"""Which listed page says what a lost page said.

Texts are compared by a sample of their phrases of three words, without those that many pages have.
"""

import math
import re
import zlib
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse
from typing import NamedTuple

from sitemon.migration.similarity import Words

_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff"  # Thai, Chinese and Japanese: each character counts as a word
_WORDS = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]").findall

_SAMPLE = 64  # phrases of each text
_PAGES_SEARCHED = 300  # of each side, for boilerplate in their whole text
_THIN = 20  # a text with fewer phrases proves nothing
_MOST_PAGES = 5  # a phrase that more pages have is boilerplate
_NEAR = 0.1
_MOST_MATCHES = 15
_LIGHTLY_EDITED = 0.4  # about one word in four may differ
_CLEAR_LEAD = 0.25


class Text(NamedTuple):
    digest: int
    phrases: Sequence[int]  # their hashes


class Content(NamedTuple):
    title: Words  # without the site's name
    text: Text | None


class TextMatch(NamedTuple):
    page: int
    likeness: float  # from 0 to 1
    is_identical: bool
    has_title: bool

    @property
    def score(self) -> float:
        return self.likeness + self.is_identical / 2 + self.has_title / 2


def text_of(blocks: Iterable[str]) -> Text | None:
    """None for a thin one."""
    # The hash of a string differs from run to run, and that of a tuple of numbers does not.
    words = [zlib.crc32(word.encode()) for word in _WORDS(" ".join(blocks).casefold())]
    phrases = set(map(hash, zip(words, words[1:], words[2:], strict=False)))
    return Text(hash(tuple(words)), array("q", phrases)) if len(phrases) >= _THIN else None


class TextMatches:
    """Pages are known by their places in the two lists."""

    def __init__(self, lost: Sequence[Content], listed: Sequence[Content]) -> None:
        self._matches = {old: _ranked(found) for old, found in _compare(lost, listed)}
        self._scores: defaultdict[int, dict[int, float]] = defaultdict(dict)  # by listed page, then lost
        for old, matches in self._matches.items():
            for match in matches:
                self._scores[match.page][old] = match.score

    def of(self, old: int) -> list[TextMatch]:
        """Best first."""
        return self._matches.get(old, [])

    def same_page(self, old: int) -> TextMatch | None:
        """The page with its title and text, unless either of the two has a near-duplicate."""
        if not self.of(old):
            return None
        best, *others = self.of(old)
        rivals = [other.score for other in others]
        if not best.is_identical:  # two URLs of one page may well lead to the same place
            rivals += (score for other, score in self._scores[best.page].items() if other != old)
        leads = best.score - max(rivals, default=0) >= _CLEAR_LEAD
        return best if leads and best.has_title and best.likeness >= _LIGHTLY_EDITED else None


class _Sample(NamedTuple):
    digest: int | None  # None if many pages have the whole text
    phrases: Sequence[int]  # the lowest hashes, in order, so that equal texts keep the same ones
    ceiling: float  # it has every phrase up to this hash

    @property
    def marks(self) -> Iterable[int]:
        return self.phrases if self.digest is None else (self.digest, *self.phrases)


def _compare(lost: Sequence[Content], listed: Sequence[Content]) -> Iterator[tuple[int, list[TextMatch]]]:
    sides = [
        {page: content.text for page, content in enumerate(side) if content.text} for side in (lost, listed)
    ]
    if not all(sides):
        return
    old_own, new_own = _samples(sides)
    pages_with: dict[int, tuple[int, ...]] = {}
    for page, own in new_own.items():
        for mark in own.marks:
            pages_with[mark] = (*pages_with.get(mark, ()), page)
    for old, own in old_own.items():
        shared = Counter(chain.from_iterable(pages_with.get(mark, ()) for mark in own.marks))
        matches = []
        for page, number in shared.items():
            is_identical = own.digest is not None and own.digest == new_own[page].digest
            likeness = 1.0 if is_identical else _likeness(own, new_own[page], number)
            has_title = _is_same_title(lost[old].title, listed[page].title, is_identical)
            matches.append(TextMatch(page, likeness, is_identical, has_title))
        yield old, matches


def _samples(sides: Sequence[dict[int, Text]]) -> list[dict[int, _Sample]]:
    """Some whole texts show a template's boilerplate. All the samples then show that of a few pages."""
    boilerplate: set[int] = set()
    for texts in sides:
        spread = [*texts.values()][:: math.ceil(len(texts) / _PAGES_SEARCHED)]
        boilerplate |= _common(text.phrases for text in spread)
    samples = [{page: _sample(text, boilerplate) for page, text in texts.items()} for texts in sides]
    for side in samples:
        boilerplate |= _common(sample.marks for sample in side.values())
    return [{page: _without(sample, boilerplate) for page, sample in side.items()} for side in samples]


def _common(pages: Iterable[Iterable[int]]) -> set[int]:
    return {mark for mark, number in Counter(chain.from_iterable(pages)).items() if number > _MOST_PAGES}


def _sample(text: Text, boilerplate: set[int]) -> _Sample:
    lowest = array("q", sorted(filterfalse(boilerplate.__contains__, text.phrases))[:_SAMPLE])
    return _Sample(text.digest, lowest, lowest[-1] if len(lowest) == _SAMPLE else math.inf)


def _without(sample: _Sample, boilerplate: set[int]) -> _Sample:
    phrases = array("q", filterfalse(boilerplate.__contains__, sample.phrases))
    return _Sample(None if sample.digest in boilerplate else sample.digest, phrases, sample.ceiling)


def _likeness(old: _Sample, new: _Sample, shared: int) -> float:
    """Within the hashes that both samples cover. A few phrases in common are never much."""
    ceiling = min(old.ceiling, new.ceiling)
    old_size, new_size = (max(bisect_right(part.phrases, ceiling), _THIN) for part in (old, new))
    return shared / math.sqrt(old_size * new_size)


def _is_same_title(old: Words, new: Words, has_identical_text: bool) -> bool:
    """With identical text, one title may have more words, such as a former name of the site."""
    if has_identical_text:
        return set(old) <= set(new) or set(new) <= set(old)
    return bool(old) and old == new


def _ranked(matches: Iterable[TextMatch]) -> list[TextMatch]:
    near = (match for match in matches if match.likeness >= _NEAR)
    return sorted(near, key=lambda match: (-match.score, match.page))[:_MOST_MATCHES]
