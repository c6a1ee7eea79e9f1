"""Lists that move to a temporary file when they grow, so that memory does not follow the size of a site."""

import marshal
import pickle
import tempfile
import weakref
from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat, starmap
from operator import itemgetter
from typing import IO, Any, Generic, TypeVar

T = TypeVar("T")
K = TypeVar("K")

_ITEMS_IN_A_BATCH = 3_000  # at least, since a reader may spend a query on each batch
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
    _block_items = 500  # in one piece of the file; a merge may hold one piece of each sorted run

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
            yield self._memory[:]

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
        run, size = [], self._block_size()
        self._spilled += len(self._memory)
        while self._memory:
            piece = _pack(self._memory[:size])
            del self._memory[:size]  # now, while the processor still has them in its cache
            unwritten = memoryview(piece)
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            run.append((offset, len(piece)))
            offset += len(piece)
        self._runs.append(run)
        self._load, self._weighed, self._weigh_at = 0, 0, 1

    def _block_size(self) -> int:
        return max(1, self._block_items * self._weighed // self._load) if self._load else self._block_items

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
        self._starts: list[list[Any]] = []  # by run: the first key of each block
        super().__init__(items)

    def batches(self) -> Iterator[list[T]]:
        """Blocks are read in the order of their first keys, so no unread block has a key before the next."""
        self._sort(self._memory)
        runs = [*map(self._blocks, self._runs), batched(self._memory, self._block_size())]
        starts = enumerate([*self._starts, self._starts_in_memory()])
        unread = sorted(((key, run) for run, keys in starts for key in keys), reverse=True)
        held: dict[int, list[T]] = {}  # by run
        while unread:
            # Each batch looks at every run that is held, so more runs take larger batches.
            blocks = max(_ITEMS_IN_A_BATCH // self._block_items, len(held) // 4)
            for _ in range(min(blocks, len(unread))):
                _, run = unread.pop()
                held.setdefault(run, []).extend(next(runs[run]))
            batch: list[T] = []
            for run, items in sorted(held.items()):
                cut = bisect_left(items, unread[-1][0], key=self._key) if unread else len(items)
                batch += items[:cut]
                del items[:cut]
                if not items:
                    del held[run]
            if batch:
                self._sort(batch)
                yield batch

    def _spill(self) -> None:
        self._sort(self._memory)
        self._starts.append(self._starts_in_memory())
        super()._spill()

    def _starts_in_memory(self) -> list[Any]:
        return [*map(self._key, self._memory[:: self._block_size()])]

    def _sort(self, items: list[T]) -> None:
        items.sort(key=self._key)


class SortedLines(SortedSpool[str]):
    """Lines of fields with NUL between them, in the order of the first."""

    capacity = 20_000  # these fit the processor's cache, where they sort and pack faster
    _block_items = 200

    def __init__(self) -> None:
        super().__init__(key=lambda line: line.partition("\0")[0])

    def _sort(self, items: list[str]) -> None:
        items.sort()  # NUL comes before any other character, so this sorts their keys too


class CompactSet:
    """A set in eight bytes an item. It keeps only their hashes, which a million items all but never share."""

    def __init__(self, items: Iterable[Hashable]) -> None:
        self._hashes = array("q", sorted(map(hash, items)))

    def __contains__(self, item: Hashable) -> bool:
        place = bisect_left(self._hashes, wanted := hash(item))
        return place < len(self._hashes) and self._hashes[place] == wanted
