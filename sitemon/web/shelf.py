"""Changes that were worked out once, kept in a temporary file for any number of readers."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator

from sitemon.model.change import Change, Changes, Kind
from sitemon.progress import Progress
from sitemon.spool import batched

_BLOCK = 500


class Shelf:
    """Unlike a Spool, it can be read from any position and by several threads."""

    def __init__(self, changes: Changes, total: int, progress: Progress) -> None:
        self._file = tempfile.SpooledTemporaryFile(max_size=1_000_000)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets: dict[Kind, list[int]] = {kind: [] for kind in Kind}
        done = 0
        for kind in Kind:
            for block in batched(changes.of_kind(kind), _BLOCK):
                self._offsets[kind].append(self._file.tell())
                pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
                done += len(block)
                progress("listing changes", done, total)

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        for offset in self._offsets[kind]:
            yield from self._block(offset)

    def slice(self, kind: Kind, start: int, stop: int) -> list[Change]:
        offsets = self._offsets[kind][start // _BLOCK : (stop - 1) // _BLOCK + 1]
        found = [change for offset in offsets for change in self._block(offset)]
        return found[start % _BLOCK :][: stop - start]

    def _block(self, offset: int) -> list[Change]:
        with self._lock:
            self._file.seek(offset)
            block: list[Change] = pickle.load(self._file)
        return block
