"""What kind of change a page has had, and which new dates a build made."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sitemon.core.spool import SortedSpool
from sitemon.model.change import Change, Kind, Silent, details_differ
from sitemon.model.dates import moment_of, same_date
from sitemon.model.entry import Entry

PAGES_AT_ONE_TIME = 10
PAGES_OF_ONE_FILE = 5
WINDOW_MINUTES = 5

Stamp = int  # the number of a minute or, for a bare date, minus the number of its day
NewDate = tuple[tuple[int, ...], str | None, int]  # the files that give it, the lastmod, and its pages

_FRACTION = re.compile(r"(?<=:\d\d)[.,]\d+")


def change_between(
    key: str, page: int, file: int, before: Entry | None, after: Entry | None, expires: bool = False
) -> Change | None:
    """One page's change, before moves are paired and builds are found. A page that `expires` is only news."""
    if before and after:
        kind = kind_of_edit(before, after)
        return Change(kind, key, page, file, *before, *after) if kind else None
    if before:
        return Change(Kind.EXPIRED if expires else Kind.REMOVED, key, page, file, *before)
    return Change(Kind.ADDED, key, page, file, None, None, None, *after) if after else None


def kind_of_edit(old: Entry, new: Entry) -> Kind | Silent | None:
    if old == new:
        return None
    if details_differ(old.details, new.details):
        return Kind.MODIFIED
    return Silent.RESPELLED if same_date(old.lastmod, new.lastmod) else Kind.LASTMOD


class Builds(NamedTuple):
    stamps: set[tuple[int, Stamp]]  # each with its file
    made_all: bool  # of the new dates

    def made(self, file: int, lastmod: str | None) -> bool:
        return (file, _stamp_of(lastmod)) in self.stamps


def count_dates(pages: Iterable[tuple[int, str | None]]) -> Iterator[NewDate]:
    """Each page is given as its file and its new lastmod."""
    return (((file,), lastmod, count) for (file, lastmod), count in Counter(pages).items())


def find_builds(new_dates: Iterable[NewDate], dated: Mapping[int, int]) -> Builds:
    """A build dates many pages within minutes, or nearly all of a file within minutes or on one day.

    `dated` counts each file's dated pages that are not new.
    """
    nearly_all = {file: max(PAGES_OF_ONE_FILE, pages - max(1, pages // 10)) for file, pages in dated.items()}
    in_order = SortedSpool((_stamp_of(lastmod), files, pages) for files, lastmod, pages in new_dates)
    builds: set[tuple[int, Stamp]] = set()
    window: deque[tuple[Stamp, int, Mapping[int, int]]] = deque()  # each with its pages: all, and by file
    stamps = 0
    for stamp, dates in groupby(in_order, itemgetter(0)):
        total, by_file = 0, defaultdict[int, int](int)
        for _, files, pages in dates:
            total += pages
            for file in files:
                by_file[file] += pages
        stamps += len(by_file)
        while window and window[0][0] < (stamp - WINDOW_MINUTES if stamp > 0 else stamp):
            window.popleft()
        window.append((stamp, total, by_file))
        together = sum(map(itemgetter(1), window))
        if stamp > 0 and together >= PAGES_AT_ONE_TIME:
            builds.update((file, earlier) for earlier, _, files in window for file in files)
        elif stamp and together >= PAGES_OF_ONE_FILE:
            for file in by_file:
                if sum(own.get(file, 0) for _, _, own in window) >= nearly_all[file]:
                    builds.update((file, earlier) for earlier, _, own in window if file in own)
    return Builds(builds, len(builds) == stamps)


@lru_cache(maxsize=4096)
def _stamp_of(lastmod: str | None) -> Stamp:
    """0 if it is no date."""
    # Without its fraction a build's time repeats often enough for the cache of moment_of.
    moment = moment_of(_FRACTION.sub("", lastmod)) if lastmod else None
    if moment is None:
        return 0
    if moment.is_date:
        return -moment.local.toordinal()
    return (moment.instant.toordinal() * 24 + moment.instant.hour) * 60 + moment.instant.minute
