"""What a comparison has found, before moves are paired and probes have spoken."""

from collections import Counter
from dataclasses import dataclass, field

from sitemon.compare.edits import Restamps
from sitemon.compare.tallies import Tallies
from sitemon.model.change import Change
from sitemon.model.dates import same_date
from sitemon.model.page import PageRow, Redate, SharedRow
from sitemon.spool import SortedSpool, Spool


@dataclass
class PageWrites:
    """The new state of every page that is listed afterwards and differs. Leaving pages are not here."""

    new: Spool[PageRow] = field(default_factory=Spool)
    rewritten: Spool[PageRow] = field(default_factory=Spool)
    unshared: Spool[int] = field(default_factory=Spool)  # pages whose stored shared listings are void
    shared: Spool[SharedRow] = field(default_factory=Spool)


@dataclass
class Findings:
    missing: Spool[Change] = field(default_factory=Spool)  # removed or expired, unless they moved or are held
    new: Spool[Change] = field(default_factory=Spool)  # added or restored, unless they moved
    # Modified, or lastmod unless a build made it. Each comes with the files that give its date.
    edited: Spool[tuple[Change, tuple[int, ...]]] = field(default_factory=Spool)
    redated: SortedSpool[Redate] = field(default_factory=SortedSpool)  # as `edited`, for the plain case
    silent: Spool[Change] = field(default_factory=Spool)
    restamps: Restamps = field(default_factory=Restamps)
    writes: PageWrites = field(default_factory=PageWrites)
    tallies: Tallies = field(default_factory=Tallies)  # of the pages that came
    relisted: Spool[int] = field(default_factory=Spool)
    newly_dated: Counter[int] = field(default_factory=Counter)  # by file: pages that came with a lastmod
    missing_from: set[int] = field(default_factory=set)  # files
    unknown: int = 0  # pages that only failed files list
    ids_used: int = 0

    def add_edit(self, change: Change, dated_by: tuple[int, ...]) -> None:
        self.edited.append((change, dated_by))
        if not same_date(change.old_lastmod, change.new_lastmod):
            self.restamps.count_page(dated_by, change.new_lastmod)
