"""The listings of a site's first check, when there is nothing to compare them with.

Each is one line of text until it is sorted, and then they go by column. Tuples sort and spool slower.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat, starmap
from typing import NamedTuple

from sitemon.core.spool import SortedLines
from sitemon.model.entry import Listing


class NewListings(NamedTuple):
    """By column."""

    keys: Sequence[str]
    written: Sequence[str]  # the URL, or empty if that is the key
    lastmods: Sequence[str | None]
    details: Sequence[str | None]
    versions: Sequence[int]

    def urls(self) -> Iterator[str]:
        return (written or key for key, written in zip(self.keys, self.written, strict=True))


class FirstListings:
    def __init__(self) -> None:
        self._lines = SortedLines()
        self._versions: dict[str, int] = {}  # quicker than `int`

    def add(self, listings: list[Listing], version: int) -> None:
        """Empties the list, so that no page is in memory twice. No parser lets a NUL into a value."""
        self._versions[number := str(version)] = version
        self._lines.extend(
            f"{key}\0{'' if url == key else url}\0{lastmod or ''}\0{details or ''}\0{number}"
            for key, url, lastmod, details in starmap(listings.pop, repeat((), len(listings)))
        )

    def batches(self) -> Iterator[NewListings]:
        """Sorted by key. All listings of one page are in one batch."""
        width = len(NewListings._fields)
        for lines in self._lines.batches():
            values = "\0".join(lines).split("\0")
            keys, written, lastmods, details, numbers = (values[place::width] for place in range(width))
            versions = [*map(self._versions.__getitem__, numbers)]
            yield NewListings(keys, written, or_none(lastmods), or_none(details), versions)


def or_none(texts: Sequence[str]) -> Sequence[str | None]:
    return texts if all(texts) else [text or None for text in texts]
