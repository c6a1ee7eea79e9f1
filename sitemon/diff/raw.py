"""The differences between two lists of pages, before moves are paired and builds are found."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import ne
from typing import Any

from sitemon.core.spool import SortedSpool, Spool
from sitemon.diff.edits import NewDate
from sitemon.diff.first import or_none
from sitemon.diff.tallies import Tallies
from sitemon.model.change import Change, ChangeRow, Kind, Silent, change_of
from sitemon.model.page import PageRow, Redate, SharedRow, UrlBatch


class ChangeSpool(Spool[ChangeRow]):
    """It takes changes or their rows. Iterating gives changes, and `batches` the rows."""

    def __iter__(self) -> Iterator[Change]:
        return map(change_of, self.rows())

    def rows(self) -> Iterator[ChangeRow]:
        return super().__iter__()


class NewPages:
    """The rows of pages that were never stored. They go by column, which spools in half the time."""

    def __init__(self) -> None:
        self._batches: Spool[tuple[str, str, str, str, bytes]] = Spool()
        self.scattered = 0  # rows that another file lists than the row before

    def add(self, *columns: Any) -> None:
        """The columns of some PageRows. No text holds a NUL."""
        ids, keys, written, lastmods, details, files, ordinary = columns
        self.scattered += sum(map(ne, files, files[1:]))
        numbers = pickle.dumps((ids, files, ordinary))
        self._batches.append((_joined(keys), _joined(written), _joined(lastmods), _joined(details), numbers))

    def urls(self) -> Iterator[UrlBatch]:
        for keys, written, _, _, numbers in self._batches:
            yield pickle.loads(numbers)[0], keys.split("\0"), written.split("\0")

    def batches(self) -> Iterator[Iterator[PageRow]]:
        for *texts, numbers in self._batches:
            keys, written, lastmods, details = (text.split("\0") for text in texts)
            ids, files, ordinary = pickle.loads(numbers)
            yield zip(ids, keys, written, or_none(lastmods), or_none(details), files, ordinary, strict=True)

    def __iter__(self) -> Iterator[PageRow]:
        return chain.from_iterable(self.batches())


def _joined(texts: Sequence[Any]) -> str:
    try:
        return "\0".join(texts)
    except TypeError:  # some are None
        return "\0".join([text or "" for text in texts])


@dataclass
class PageWrites:
    """The new state of every page that is listed afterwards and differs. Leaving pages are not here."""

    new: NewPages = field(default_factory=NewPages)
    rewritten: Spool[PageRow] = field(default_factory=Spool)
    unshared: Spool[int] = field(default_factory=Spool)  # pages whose stored shared listings are void
    shared: Spool[SharedRow] = field(default_factory=Spool)


@dataclass
class RawDiff:
    missing: ChangeSpool = field(default_factory=ChangeSpool)  # removed or expired, unless moved or held
    new: ChangeSpool = field(default_factory=ChangeSpool)  # added or restored, unless they moved
    # Modified, or lastmod unless a build made it. Each comes with the files that give its date.
    edited: Spool[tuple[Change, tuple[int, ...]]] = field(default_factory=Spool)
    redated: SortedSpool[Redate] = field(default_factory=SortedSpool)  # as `edited`, for the plain case
    redated_to: Spool[NewDate] = field(default_factory=Spool)
    silent: Spool[Change] = field(default_factory=Spool)
    writes: PageWrites = field(default_factory=PageWrites)
    tallies: Tallies = field(default_factory=Tallies)  # of the pages that came
    relisted: Spool[int] = field(default_factory=Spool)
    newly_dated: Counter[int] = field(default_factory=Counter)  # by file: pages that came with a lastmod
    missing_from: set[int] = field(default_factory=set)  # files
    unknown: int = 0  # pages that only failed files list
    ids_used: int = 0

    @property
    def needs_second_read(self) -> bool:
        """News that expires is no loss, and is too frequent to download the whole site again for."""
        return any(page.kind is Kind.REMOVED for page in self.missing)

    def add(self, change: Change, dated_by: tuple[int, ...] = ()) -> None:
        """`dated_by` are the files that give an edited page its date, if a build may have made that."""
        if isinstance(change.kind, Silent):
            self.silent.append(change)
        elif change.old_url is None:
            self.new.append(change)
        elif change.kind in (Kind.REMOVED, Kind.EXPIRED):
            self.missing.append(change)
        else:
            self.edited.append((change, dated_by))
