"""How the number of pages in each section and on each host changes."""

import re
from collections import Counter
from collections.abc import Iterable

from sitemon.model.address import TOP_LEVEL, host_of, section_of
from sitemon.spool import batched

# As much of a key as decides its host and section. One search over many keys is far quicker than section_of.
_DECISIVE_START = re.compile(
    r"^https?://[^/]*+/++(?:[A-Za-z]{2}(?:[-_][A-Za-z0-9]{2,4})?/++(?=[^?\n]))?(?:[^/?\n]++/++(?=[^?\n]))?",
    re.MULTILINE,
)


class Tallies:
    def __init__(self) -> None:
        self.sections: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()

    def add(self, keys: Iterable[str], sign: int = 1) -> None:
        for batch in batched(keys, 1_000):
            for start, pages in _decisive_starts(batch).items():
                self.sections[section_of(start + "page")] += sign * pages
                self.hosts[host_of(start)] += sign * pages


def _decisive_starts(keys: list[str]) -> dict[str, int]:
    text = "\n" + "\n".join(keys)
    # Keys come sorted, so most batches lie in one section as a whole.
    (start,) = _DECISIVE_START.findall(keys[0])
    if section_of(start + "page") != TOP_LEVEL and section_of(start + "a/b") == section_of(start + "page"):
        line = "\n" + start
        if text.count(line) == len(keys) and not re.search(re.escape(line) + r"(?:[/?\n]|$)", text):
            return {start: len(keys)}
    return Counter(_DECISIVE_START.findall(text))
