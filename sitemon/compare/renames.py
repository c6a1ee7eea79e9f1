"""Which file took the place of which, on a site that gives its shards a new name with every build."""

import re
from collections.abc import Iterable

from sitemon.model.memory import Place

_BUILD_MARK = re.compile(r"[0-9a-f]{8,}|\d{4,}")  # a hash or a time, unlike the number of a shard
_NUMBER = re.compile(r"\d+")


class Lookalikes:
    """Finds the key of the file that is most like another. Of equally like ones, the first counts."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._by_pattern: dict[tuple[str, str], str] = {}
        self._by_index: dict[tuple[str, str | None], str] = {}
        for place in places:
            self._by_index.setdefault((place.source, place.parent), place.key)
            for pattern in _patterns(place):
                self._by_pattern.setdefault(pattern, place.key)

    def namesake(self, place: Place) -> str | None:
        return next(filter(None, map(self._by_pattern.get, _patterns(place))), None)

    def namesake_or_sibling(self, place: Place) -> str | None:
        return self.namesake(place) or self._by_index.get((place.source, place.parent))


def _patterns(place: Place) -> list[tuple[str, str]]:
    """The closer one first."""
    path, mark, query = _BUILD_MARK.sub("#", place.key).partition("?")
    close = path + mark + _NUMBER.sub("#", query)
    return [(place.source, close), (place.source, _NUMBER.sub("#", close))]
