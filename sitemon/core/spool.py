"""Lists that move to a temporary file when they grow, so that memory does not follow the size of a site."""

import marshal
import pickle
import tempfile
import weakref
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, starmap
from operator import itemgetter
from typing import IO, Any, Generic, TypeVar

T = TypeVar("T")
K = TypeVar("K")

_BLOCK = 500  # items in one piece of the file; a merge holds one piece of each sorted run
_BLOCKS_IN_A_BATCH = 6  # at least, since a reader may spend a query on each batch
_USUAL_TEXT = 250  # characters in an item. A longer one counts as several
_WEIGH_EVERY = 100  # usual items


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    found: dict[K, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _text_in(item: object) -> int:
    if isinstance(item, tuple | list):
        return sum(map(_text_in, item))
    return len(item) if isinstance(item, str | bytes) else 0


def _pack(block: list[Any]) -> bytes:
    try:
        marshal.dumps(block[0])  # fails sooner than the whole block would
        return marshal.dumps(block)  # the fastest, but only for built-in types
    except ValueError:
        return pickle.dumps(_as_columns(block), pickle.HIGHEST_PROTOCOL)


def _unpack(piece: bytes) -> list[Any]:
    return list(_as_rows(*pickle.loads(piece))) if piece.startswith(pickle.PROTO) else marshal.loads(piece)


def _as_columns(items: Sequence[Any]) -> tuple[type | None, Sequence[Any]]:
    """Like tuples go by column: pickle takes several times as long over a named tuple for each row."""
    first = items[0]
    is_table = isinstance(first, tuple) and first and len({*map(type, items)}) == 1
    if is_table and len({*map(len, items)}) == 1:
        return type(first), [*map(_as_columns, zip(*items, strict=True))]
    return None, items


def _as_rows(row_type: type | None, packed: Sequence[Any]) -> Iterable[Any]:
    if row_type is None:
        return packed
    rows = zip(*starmap(_as_rows, packed), strict=True)
    return rows if row_type is tuple else map(tuple.__new__, repeat(row_type), rows)


class Spool(Generic[T]):
    """Items in the order they were added. It can be read any number of times, by one thread at a time."""

    capacity = 5_000

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._memory: list[T] = []
        self._runs: list[list[tuple[int, int]]] = []  # each run's blocks, as (offset, length)
        self._file: IO[bytes] | None = None
        self._spilled = 0
        self._load = 0  # the items in memory, with long ones counted as several
        self._weighed = 0
        self._weigh_at = 1
        self.extend(items)

    def append(self, item: T) -> None:
        self._memory.append(item)
        if len(self._memory) >= self._weigh_at:
            self._spill_if_full()

    def extend(self, items: Iterable[T]) -> None:
        runs = len(self._runs)
        for batch in batched(items, min(_WEIGH_EVERY * 5, self.capacity)):
            self._memory += batch
            self._spill_if_full()
        # The rest of a large lot goes too, since many sites' spools may wait side by side.
        if len(self._runs) > runs and self._load > self.capacity // 10:
            self._spill()

    def __len__(self) -> int:
        return self._spilled + len(self._memory)

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[T]]:
        for run in self._runs:
            yield from self._blocks(run)
        if self._memory:
            yield self._memory

    def _spill_if_full(self) -> None:
        """The newest item stands for all since the last look."""
        unweighed, self._weighed = len(self._memory) - self._weighed, len(self._memory)
        weight = max(_text_in(self._memory[-1]), _USUAL_TEXT)
        self._load += unweighed * weight // _USUAL_TEXT
        if self._load >= self.capacity:
            self._spill()
        self._weigh_at = min(self._weighed + _WEIGH_EVERY * _USUAL_TEXT // weight, self.capacity)

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset = self._file.seek(0, 2)
        run = []
        for piece in map(_pack, batched(self._memory, max(1, _BLOCK * self._weighed // self._load))):
            unwritten = memoryview(piece)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            run.append((offset, len(piece)))
            offset += len(piece)
        self._runs.append(run)
        self._spilled += len(self._memory)
        self._memory, self._load, self._weighed, self._weigh_at = [], 0, 0, 1

    def _blocks(self, run: list[tuple[int, int]]) -> Iterator[list[T]]:
        assert self._file is not None
        for offset, length in run:
            self._file.seek(offset)
            yield _unpack(self._file.read(length))


class SortedSpool(Spool[T]):
    """Items in the order of their key, by default their first field. Equal keys come in one batch."""

    capacity = 50_000

    def __init__(self, items: Iterable[T] = (), key: Callable[[Any], Any] = itemgetter(0)) -> None:
        self._key = key
        super().__init__(items)

    def batches(self) -> Iterator[list[T]]:
        self._memory.sort(key=self._key)
        runs = [*map(self._blocks, self._runs), batched(self._memory, _BLOCK)]
        heads = [(block, run) for run in runs if (block := next(run, []))]
        least = _BLOCKS_IN_A_BATCH * len(heads[0][0]) if heads else 0
        while heads:
            batch: list[T] = []
            while heads and len(batch) < least:
                # No run has anything smaller left beyond the least of the blocks' last keys.
                bound = min(self._key(block[-1]) for block, _ in heads)
                heads = [
                    (rest, run) for block, run in heads if (rest := self._take(block, run, bound, batch))
                ]
            batch.sort(key=self._key)
            yield batch

    def _take(self, block: list[T], run: Iterator[list[T]], bound: Any, batch: list[T]) -> list[T]:
        """Move a run's items up to `bound` into the batch, and return what is left of its current block."""
        while block and self._key(block[-1]) <= bound:
            batch += block
            block = next(run, [])
        if cut := bisect_right(block, bound, key=self._key):
            batch += block[:cut]
            del block[:cut]
        return block

    def _spill(self) -> None:
        self._memory.sort(key=self._key)
        super()._spill()


class CompactSet:
    """A set in eight bytes an item. It keeps only their hashes, which a million items all but never share."""

    def __init__(self, items: Iterable[Hashable]) -> None:
        self._hashes = array("q", sorted(map(hash, items)))

    def __contains__(self, item: Hashable) -> bool:
        place = bisect_left(self._hashes, wanted := hash(item))
        return place < len(self._hashes) and self._hashes[place] == wanted
