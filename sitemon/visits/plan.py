"""Which pages are worth a visit: protected ones first, then spread over kinds and sections."""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, zip_longest

from sitemon.diff.moves import Pairing
from sitemon.model.address import section_of
from sitemon.model.change import Change, Kind

_MOST_GROUPS = 1_000  # a site with a folder for every page has no sections to speak of


def plan_probes(
    pairing: Pairing, budget: int, is_protected: Callable[[str], bool], seed: int
) -> list[Change]:
    """The pages in the order of their visits. Another `seed` picks others, so long outages see them all."""
    if budget == 0:
        return []
    protected, removed, moved, added = (_Sample(budget, seed) for _ in range(4))
    for page in pairing.missing:
        if page.kind is Kind.REMOVED:
            (protected if is_protected(page.key) else removed).offer(page, section_of(page.key))
    for page, _, rule in pairing.pairs:
        (protected if is_protected(page.key) else moved).offer(page, f"{rule} {section_of(page.key)}")
    for page in pairing.new:
        added.offer(page, section_of(page.key))
    # Removals take every other visit: theirs are the verdicts that decide what the reader must do.
    removals = iter(removed)
    return list(islice(chain(protected, _in_turn([removals, moved, removals, added])), budget))


class _Sample:
    """A random few from each group, in memory that does not grow with the number of pages."""

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._seed = seed
        self._groups: defaultdict[str, list[tuple[int, Change]]] = defaultdict(list)
        self._offered: defaultdict[str, int] = defaultdict(int)

    def offer(self, page: Change, group: str) -> None:
        if len(self._groups) >= _MOST_GROUPS and group not in self._groups:
            group = ""
        self._offered[group] += 1
        kept = self._groups[group]
        lot = (zlib.crc32(page.key.encode()) + self._seed) * 2_654_435_761 % 2**32
        if len(kept) < self._size:
            heapq.heappush(kept, (lot, page))
        elif lot > kept[0][0]:
            heapq.heapreplace(kept, (lot, page))

    def __iter__(self) -> Iterator[Change]:
        largest_first = sorted(self._groups, key=lambda group: (-self._offered[group], group))
        return _in_turn([page for _, page in sorted(self._groups[group])] for group in largest_first)


def _in_turn(groups: Iterable[Iterable[Change]]) -> Iterator[Change]:
    return (page for turn in zip_longest(*groups) for page in turn if page is not None)
