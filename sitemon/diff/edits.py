"""What kind of change a page has had, and which new dates a build made."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from functools import lru_cache

from sitemon.model.change import Change, Kind, Silent, details_differ
from sitemon.model.dates import moment_of, same_date
from sitemon.model.entry import Entry

PAGES_AT_ONE_TIME = 10
PAGES_OF_ONE_FILE = 5
WINDOW_MINUTES = 5

Stamp = int | date  # a minute since the epoch, or a bare date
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


@lru_cache(maxsize=4096)
def stamp_of(lastmod: str | None) -> Stamp | None:
    # Without its fraction a build's time repeats often enough for the cache of moment_of.
    moment = moment_of(_FRACTION.sub("", lastmod)) if lastmod else None
    if moment is None:
        return None
    return moment.local.date() if moment.is_date else int(moment.instant.timestamp()) // 60


class Restamps:
    """Count the new dates first; `find` then tells which of them a build made."""

    def __init__(self) -> None:
        self._by_file: defaultdict[int, Counter[Stamp | None]] = defaultdict(Counter)
        self._repeats: Counter[Stamp | None] = Counter()  # of pages that count in several files

    def count(self, new_dates: Iterable[tuple[int, str | None]]) -> None:
        """Each is a file's number and a page's new lastmod."""
        for (file, lastmod), pages in Counter(new_dates).items():
            self._by_file[file][stamp_of(lastmod)] += pages

    def count_page(self, files: Collection[int], lastmod: str | None) -> None:
        """One page's new date, which all these files give."""
        stamp = stamp_of(lastmod)
        for file in files:
            self._by_file[file][stamp] += 1
        if len(files) > 1:
            self._repeats[stamp] += len(files) - 1

    def update(self, other: "Restamps") -> None:
        for file, stamps in other._by_file.items():
            self._by_file[file].update(stamps)
        self._repeats.update(other._repeats)

    def __len__(self) -> int:
        """The number of (file, stamp) pairs."""
        return sum(map(len, self._by_file.values()))

    def find(self, dated: Mapping[int, int]) -> set[tuple[int, Stamp | None]]:
        """The (file, stamp) pairs of builds. `dated` counts each file's dated pages that are not new."""
        everywhere: Counter[Stamp | None] = Counter()
        for stamps in self._by_file.values():
            everywhere.update(stamps)
        everywhere.subtract(self._repeats)
        builds = _crowded_minutes(everywhere, PAGES_AT_ONE_TIME)
        found: set[tuple[int, Stamp | None]] = set()
        for file, stamps in self._by_file.items():
            nearly_all = max(PAGES_OF_ONE_FILE, dated[file] - max(1, dated[file] // 10))
            own = _crowded_minutes(stamps, nearly_all)
            found.update(
                (file, stamp)
                for stamp, pages in stamps.items()
                if stamp in builds or stamp in own or (stamp is not None and pages >= nearly_all)
            )
        return found


def _crowded_minutes(stamps: Mapping[Stamp | None, int], least: int) -> set[Stamp]:
    crowded: set[Stamp] = set()
    for start in stamps:
        if isinstance(start, int):
            window = range(start, start + WINDOW_MINUTES + 1)
            if sum(stamps.get(minute, 0) for minute in window) >= least:
                crowded.update(window)
    return crowded
