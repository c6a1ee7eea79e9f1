"""Finds many URLs that differ in one word."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from sitemon.model.topic import Pattern

FEWEST = 12
# A short list may be a menu, such as /services/*, or just the short names among a blog's posts.
_FEWEST_IN_DOUBT = 30

_SEPARATORS = "-/_.+?=&"
_WORD_AND_SEPARATOR = re.compile(f"[^{_SEPARATORS}]*+.").match
_LONGER_NAME = re.compile(r"[^-/_.+?=&]+(?:[-_+][^-/_.+?=&]+){1,3}").fullmatch  # stoke-on-trent
_LONGER_NAMES_SOUGHT = 20  # patterns with one start, the largest first: each needs a pass over its neighbours


def find_patterns(urls: Sequence[str]) -> list[Pattern]:
    """The largest first. The URLs must be distinct, and none is in two patterns."""
    found, taken = [], bytearray(len(urls))
    for pattern in sorted(_candidates(urls), key=lambda pattern: -len(pattern.members)):
        members = sorted(place for place in pattern.members if not taken[place])
        if len(members) >= _fewest(pattern.start, pattern.end):
            found.append(pattern._replace(members=members))
            for place in members:
                taken[place] = True
    return sorted(found, key=lambda pattern: -len(pattern.members))


def _candidates(urls: Sequence[str]) -> Iterator[Pattern]:
    """Goes word by word from the left, and follows only starts that enough URLs share."""
    order = sorted(range(len(urls)), key=urls.__getitem__)
    groups = [([urls[place] for place in order], order)] if len(order) >= FEWEST else []
    while groups:
        texts, places = groups.pop()
        shared = sum(takewhile(bool, map(str.__eq__, texts[0], texts[-1])))
        start = texts[0][: 1 + max(texts[0].rfind(separator, 0, shared) for separator in _SEPARATORS)]
        yield from _starting_with(start, texts, places)
        probe = FEWEST - 1  # a run of FEWEST or more cannot lie between two probes
        while probe < len(texts):
            if word := _WORD_AND_SEPARATOR(texts[probe], len(start)):
                longer = texts[probe][: word.end()]
                first, stop = bisect_left(texts, longer), bisect_left(texts, longer + "\U0010ffff")
                if stop - first >= FEWEST:
                    groups.append((texts[first:stop], places[first:stop]))
                probe = max(probe, stop - 1)
            probe += FEWEST


def _starting_with(start: str, texts: list[str], places: list[int]) -> Iterator[Pattern]:
    """The patterns whose word follows `start`, which all the texts have."""
    size = len(start)
    # One search of all is quicker than one for each. No URL holds a line break.
    ends = re.findall(f"(?m)^.{{{size}}}[^{_SEPARATORS}\n]*+(.*)", "\n".join(texts))
    counts = Counter(ends)
    if max(counts.values()) < FEWEST:
        return
    by_end = defaultdict(list)
    for place, text, end in zip(places, texts, ends, strict=True):
        if counts[end] >= FEWEST and len(text) > size + len(end):
            by_end[end].append(place)
    for rank, (end, members) in enumerate(sorted(by_end.items(), key=lambda item: -len(item[1]))):
        if len(members) < _fewest(start, end):
            continue
        with_end = (pair for pair in zip(places, texts, strict=True) if pair[1].endswith(end))
        found = (place for place, text in with_end if _LONGER_NAME(text, size, len(text) - len(end)))
        longer = list(islice(found, len(members))) if rank < _LONGER_NAMES_SOUGHT else []
        if 2 * len(longer) <= len(members):
            yield Pattern(start, end, members + longer)
        elif len(members) >= _FEWEST_IN_DOUBT and not _is_whole_step(start, end):
            yield Pattern(start, end, members)


def _is_whole_step(start: str, end: str) -> bool:
    return start.endswith("/") and end[:1] in "/."


def _fewest(start: str, end: str) -> int:
    return _FEWEST_IN_DOUBT if _is_whole_step(start, end) else FEWEST
