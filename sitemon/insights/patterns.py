"""Finds many addresses that differ in one word."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from sitemon.model.topic import Pattern

FEWEST = 12
# Where the word is a whole step of the path, a short list is more likely a menu, such as /services/*.
FEWEST_WHOLE_STEPS = 30

_SEPARATORS = "-/_.+?=&"
_NEXT_SEPARATOR = re.compile(f"[{_SEPARATORS}]|$").search
_UP_TO_LAST_SEPARATOR = re.compile(f"(?s:.*[{_SEPARATORS}])?").match
_LONGER_NAME = re.compile(r"[^-/_.+?=&]+(?:[-_+][^-/_.+?=&]+){1,3}").fullmatch  # stoke-on-trent
_LONGER_NAMES_SOUGHT = 20  # patterns with one start, the largest first: each needs a pass over its neighbours


def find_patterns(addresses: Sequence[str]) -> list[Pattern]:
    """The largest first. The addresses must be distinct, and none is in two patterns."""
    found, taken = [], bytearray(len(addresses))
    for pattern in sorted(_candidates(addresses), key=lambda pattern: -len(pattern.members)):
        members = sorted(place for place in pattern.members if not taken[place])
        if len(members) >= _fewest(pattern.start, pattern.end):
            found.append(pattern._replace(members=members))
            for place in members:
                taken[place] = True
    return sorted(found, key=lambda pattern: -len(pattern.members))


def _candidates(addresses: Sequence[str]) -> Iterator[Pattern]:
    """Goes word by word from the left, and follows only starts that enough addresses share."""
    groups: list[Sequence[int]] = [range(len(addresses))] if len(addresses) >= FEWEST else []
    while groups:
        places = groups.pop()
        texts = [addresses[place] for place in places]
        first = min(texts)
        shared = _UP_TO_LAST_SEPARATOR(first, 0, sum(takewhile(bool, map(str.__eq__, first, max(texts)))))
        start = shared[0] if shared else ""
        size = len(start)
        by_end: defaultdict[str, list[int]] = defaultdict(list)
        by_word: defaultdict[str, list[int]] = defaultdict(list)
        for place, text in zip(places, texts, strict=True):
            cut = _NEXT_SEPARATOR(text, size).start()  # type: ignore[union-attr]
            if cut > size:
                by_end[text[cut:]].append(place)
            if cut < len(text):
                by_word[text[size : cut + 1]].append(place)
        groups += (group for group in by_word.values() if len(group) >= FEWEST)
        ends = [end for end, members in by_end.items() if len(members) >= _fewest(start, end)]
        for rank, end in enumerate(sorted(ends, key=lambda end: -len(by_end[end]))):
            members, longer = by_end[end], []
            if rank < _LONGER_NAMES_SOUGHT:
                longer = [
                    place
                    for place, text in zip(places, texts, strict=True)
                    if text.endswith(end) and _LONGER_NAME(text, size, len(text) - len(end))
                ]
            if 2 * len(longer) <= len(members):
                yield Pattern(start, end, members + longer)
            elif not _is_whole_step(start, end):  # or they are just the short names among a blog's posts
                yield Pattern(start, end, members)


def _is_whole_step(start: str, end: str) -> bool:
    return start.endswith("/") and end[:1] in "/."


def _fewest(start: str, end: str) -> int:
    return FEWEST_WHOLE_STEPS if _is_whole_step(start, end) else FEWEST
