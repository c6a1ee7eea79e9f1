"""Which pages get a visit, so that no group starves another and every page gets its turn."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from sitemon.diff.tallies import Tallies
from sitemon.model.address import language_section_of
from sitemon.model.page import UrlBatch
from sitemon.model.visit import PageToVisit

# Steps of this share fall in with no pattern, such as each product being followed by its reviews.
GOLDEN_RATIO = 0.6180339887
PER_SECTION = 3  # pages that were visited before
_MOST_GROUPS = 1_000  # a site with a folder for every page has no sections to speak of
_MOST_OFFERED = 50_000  # of a check's changes of one kind


def _lot(number: int) -> float:
    """The numbers with the highest lots lie evenly among the others."""
    return number * GOLDEN_RATIO % 1


def thinning(total: int) -> Callable[[int], bool]:
    """A test for page ids that lets all of them through, or of very many an evenly spread part."""
    share = _MOST_OFFERED / max(total, 1)
    return lambda page: _lot(page) < share


class Sample:
    """A few from each group, spread evenly through it, in memory that does not grow with the site."""

    def __init__(self, size: int, seed: int) -> None:
        """Another `seed` picks others."""
        self._size = size
        self._seed = seed
        self._groups: defaultdict[str, list[tuple[float, PageToVisit]]] = defaultdict(list)
        self._offered: Counter[str] = Counter()

    def offer(self, page: PageToVisit, group: str = "") -> None:
        if len(self._groups) >= _MOST_GROUPS and group not in self._groups:
            group = ""
        self._offered[group] += 1
        kept = self._groups[group]
        lot = _lot(page.id + self._seed)
        if len(kept) < self._size:
            heapq.heappush(kept, (lot, page))
        elif lot > kept[0][0]:
            heapq.heapreplace(kept, (lot, page))

    def offered(self, group: str) -> int:
        return self._offered[group]

    def of(self, group: str) -> list[PageToVisit]:
        return [page for _, page in sorted(self._groups.get(group, ()), reverse=True)]

    def __iter__(self) -> Iterator[PageToVisit]:
        """One from each group in turn, the largest first."""
        return in_turn(self.of(group) for group, _ in self._offered.most_common())


class Groups(NamedTuple):
    """The pages that a check may visit as a routine, each group in its own order."""

    protected: Sequence[PageToVisit]
    left: Iterable[PageToVisit]  # removed, moved and held back
    came: Iterable[PageToVisit]
    redated: Iterable[PageToVisit]
    in_alerts: Iterable[PageToVisit]
    other_problems: Iterable[PageToVisit]
    inconclusive: Iterable[PageToVisit]  # at their last visit
    by_section: Iterable[PageToVisit]  # visited before, or the first of their section
    in_order: Iterable[PageToVisit]
    old_urls_by_section: Iterable[PageToVisit] = ()
    old_urls: Iterable[PageToVisit] = ()


def routine(groups: Groups, budget: int, check: int) -> list[PageToVisit]:
    """In the order of their visits."""
    first, protected = groups.protected[: (budget + 1) // 2], groups.protected[(budget + 1) // 2 :]
    # These two get more turns: they decide in this check whether pages left or broke.
    left, by_section = iter(groups.left), iter(groups.by_section)
    # These never run out, so they take turns to go first: a small budget reaches only one of them.
    lasting = deque(
        [groups.in_alerts, protected, groups.inconclusive, groups.other_problems, groups.in_order]
    )
    lasting.rotate(check)
    first_turns = left, by_section, groups.came, left, by_section, lasting.popleft()
    later_turns = groups.old_urls_by_section, groups.redated, by_section, *lasting, groups.old_urls
    rest = in_turn([*first_turns, *later_turns])
    return list(islice(distinct(chain(first, rest)), budget))


def sections_to_visit(largest_first: Sequence[str], budget: int, check: int) -> list[str]:
    """All, if half the budget covers them. Otherwise the largest, and the others by turns."""
    room = max(budget // 2, 1)
    always, others = largest_first[: room // 2], largest_first[room // 2 :]
    turns = min(room - len(always), len(others))
    start = (check - 2) * turns  # the second check begins with those that the first has sampled
    return [*always, *(others[(start + place) % len(others)] for place in range(turns))]


def spread(batches: Iterable[UrlBatch], count: int, folder: str | None) -> list[PageToVisit]:
    """The sample of a first check or an audit: a few of each section, and the rest from the whole site."""
    by_section, whole_site, sizes = Sample(PER_SECTION, 0), Sample(count, 0), Counter[str]()
    for ids, keys, written in batches:
        tallies = Tallies(folder)
        tallies.add(keys)
        sections = tallies.language_sections
        places: Iterable[int] = range(len(keys))
        if len(sections) == 1:  # as in most batches. Then only its highest lots can be chosen
            places = heapq.nlargest(count, places, key=[*map(_lot, ids)].__getitem__)
        for place in places:
            key = keys[place]
            page = PageToVisit(ids[place], key, written[place] or key)
            by_section.offer(page, language_section_of(key, folder))
            whole_site.offer(page)
        sizes.update({section: size for section, size in sections.items() if by_section.offered(section)})
    largest_first = (by_section.of(section) for section, _ in sizes.most_common())
    few = islice(in_turn(largest_first), count * 3 // 4)
    return list(islice(distinct(chain(few, whole_site)), count))


def turn_order(ids: range, start: int, count: int) -> list[tuple[int, int]]:
    """From place `start` on, in an endless order that has every id once in each cycle and is spread evenly.

    Each is an id and the place after it.
    """
    cycle = 1 << max(len(ids) - 1, 1).bit_length()
    step = round(cycle * GOLDEN_RATIO) | 1  # odd, so that it reaches every place
    indexes = ((place * step % cycle, place + 1) for place in range(start, start + min(count, cycle)))
    return [(ids[index], after) for index, after in indexes if index < len(ids)]


def in_turn(groups: Iterable[Iterable[PageToVisit]]) -> Iterator[PageToVisit]:
    return (page for turn in zip_longest(*groups) for page in turn if page is not None)


def distinct(pages: Iterable[PageToVisit]) -> Iterator[PageToVisit]:
    seen = set()
    for page in pages:
        if page.id not in seen:
            seen.add(page.id)
            yield page
