"""How many pages each section, each language of a section and each host has."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from sitemon.core.spool import batched
from sitemon.model.address import (
    MONTH_OR_DAY_FOLDER,
    TOP_LEVEL,
    YEAR_FOLDER,
    host_of,
    origin_of,
    path_of,
    section_names,
    section_of,
)


class Tallies:
    def __init__(self, folder: str | None = None) -> None:
        """`folder` is the site's, below which its sections lie."""
        self.folder = folder
        self.sections: Counter[str] = Counter()
        self.language_sections: Counter[str] = Counter()
        self.hosts: Counter[str] = Counter()

    def add(self, keys: Iterable[str], sign: int = 1) -> None:
        folder, sections, language_sections = self.folder, self.sections, self.language_sections
        for batch in map(sorted, batched(keys, 4_000)):
            starts = _decisive_starts(batch, folder)
            for start, pages in starts.items():
                section, with_language = section_names(start + "/page", folder)
                # Quicker than `+=`, which calls Counter.__missing__, where each page has its own folder.
                sections[section] = sections.get(section, 0) + sign * pages
                language_sections[with_language] = language_sections.get(with_language, 0) + sign * pages
            is_one_host = origin_of(batch[0]) == origin_of(batch[-1])
            for start, pages in ({batch[0]: len(batch)} if is_one_host else starts).items():
                self.hosts[host_of(start)] += sign * pages

    def minus(self, others: Iterable["Tallies"]) -> "Tallies":
        left = Tallies(self.folder)
        left.sections, left.language_sections = self.sections.copy(), self.language_sections.copy()
        left.hosts = self.hosts.copy()
        for other in others:
            left.sections.subtract(other.sections)
            left.language_sections.subtract(other.language_sections)
            left.hosts.subtract(other.hosts)
        return left


def _decisive_start(folder: str | None) -> re.Pattern[str]:
    """As much of a key as decides its host and section. One search of many keys beats section_of."""
    site_folder = rf"(?:{re.escape(folder)}(?![^/?\n]))?" if folder else ""
    return re.compile(
        rf"^https?://[^/]*+{site_folder}/*+(?:[A-Za-z]{{2}}(?:[-_][A-Za-z0-9]{{2,4}})?/++(?=[^?\n]))?"
        rf"(?:{YEAR_FOLDER}/++(?=[^?\n])(?:{MONTH_OR_DAY_FOLDER}/++(?=[^?\n])){{0,2}})?"
        r"(?:[^/?\n]++/++(?=[^?\n]))?",
        re.MULTILINE,
    )


def _decisive_starts(keys: list[str], folder: str | None) -> dict[str, int]:
    """Of sorted keys. Most batches lie in one section as a whole, which their ends show."""
    find_starts = _decisive_start(folder).findall
    (start,) = find_starts(keys[0])
    is_section = TOP_LEVEL != section_of(start + "/page", folder) == section_of(start + "/a/b", folder)
    holds_folder = folder is not None and folder.startswith(path_of(start))
    if (
        is_section
        and not holds_folder
        and keys[-1].startswith(start)
        and not any(_any_starts(keys, start + mark) for mark in "/?")
    ):
        return {start: len(keys)}
    return Counter(find_starts("\n".join(keys)))


def _any_starts(keys: list[str], start: str) -> bool:
    place = bisect_left(keys, start)
    return place < len(keys) and keys[place].startswith(start)
