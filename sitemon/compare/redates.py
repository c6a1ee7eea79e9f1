"""Pages of which a file changed nothing but the date.

A build can do that to every page of a site, so they bypass the sort by key and the look-up of each page.
"""

from collections.abc import Callable, Iterator
from operator import itemgetter

from sitemon.compare.edits import Restamps
from sitemon.model.page import Redate
from sitemon.spool import SortedSpool


class Redates:
    def __init__(self) -> None:
        self.by_id: SortedSpool[Redate] = SortedSpool()
        self.stamps = Restamps()

    def extend(self, redates: list[Redate]) -> None:
        self.by_id.extend(redates)
        self.stamps.count(map(itemgetter(1, 4), redates))

    def take_out(self, is_wanted: Callable[[Redate], bool]) -> Iterator[Redate]:
        everything, self.by_id, self.stamps = self.by_id, SortedSpool(), Restamps()
        for batch in everything.batches():
            self.extend([redate for redate in batch if not is_wanted(redate)])
            yield from filter(is_wanted, batch)
