"""How many pages each section and each host has."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from sitemon.model.address import MONTH_OR_DAY_FOLDER, TOP_LEVEL, YEAR_FOLDER, host_of, section_of
from sitemon.spool import batched

# As much of a key as decides its host and section. One search over many keys is far quicker than section_of.
_DECISIVE_START = re.compile(
    r"^https?://[^/]*+/++(?:[A-Za-z]{2}(?:[-_][A-Za-z0-9]{2,4})?/++(?=[^?\n]))?"
    rf"(?:{YEAR_FOLDER}/++(?=[^?\n])(?:{MONTH_OR_DAY_FOLDER}/++(?=[^?\n])){{0,2}})?"
    r"(?:[^/?\n]++/++(?=[^?\n]))?",
    re.MULTILINE,
)


class Tallies:
    def __init__(self) -> None:
        self.sections: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()

    def add(self, keys: Iterable[str], sign: int = 1) -> None:
        for batch in batched(keys, 4_000):
            for start, pages in _decisive_starts(sorted(batch)).items():
                self.sections[section_of(start + "page")] += sign * pages
                self.hosts[host_of(start)] += sign * pages


def _decisive_starts(keys: list[str]) -> dict[str, int]:
    """Of sorted keys. Most batches lie in one section as a whole, which their ends show."""
    (start,) = _DECISIVE_START.findall(keys[0])
    is_section = TOP_LEVEL != section_of(start + "page") == section_of(start + "a/b")
    if (
        is_section
        and keys[-1].startswith(start)
        and not any(_any_starts(keys, start + mark) for mark in "/?")
    ):
        return {start: len(keys)}
    return Counter(_DECISIVE_START.findall("\n".join(keys)))


def _any_starts(keys: list[str], start: str) -> bool:
    place = bisect_left(keys, start)
    return place < len(keys) and keys[place].startswith(start)
