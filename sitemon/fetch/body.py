"""A file's bytes, unpacked as they arrive and kept out of memory."""

import hashlib
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from tempfile import SpooledTemporaryFile

from sitemon.fetch.errors import FetchError
from sitemon.model.file import MAX_FILE_BYTES, Failure

CHUNK_BYTES = 256 * 1024

_GZIP_START = b"\x1f\x8b"
_GZIP_MEMBER_START = _GZIP_START + b"\x08"
_MAX_LAYERS = 8
_MAX_MEMBERS = 100_000  # empty members unpack to nothing, so the size limit alone would not stop them
_IN_MEMORY_BYTES = 256 * 1024
_LARGE_BYTES = 1_000_000

_one_large_file = threading.Lock()


class Body:
    """The caller closes it."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        digest = hashlib.sha256()  # the fastest of hashlib's wherever the processor has SHA instructions
        try:
            for chunk in chunks:
                digest.update(chunk)
                self._file.write(chunk)
        except BaseException:
            self.close()
            raise
        self.digest = digest.hexdigest()
        self.size = self._file.tell()

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    @contextmanager
    def for_parsing(self) -> Iterator[bytes]:
        """Large files of all sites take turns: side by side they need more memory, and no less time."""
        with _one_large_file if self.size > _LARGE_BYTES else nullcontext():
            yield self.read()

    def close(self) -> None:
        self._file.close()


def receive(chunks: Iterable[bytes]) -> Body | Failure:
    try:
        return Body(unpacked(chunks))
    except FetchError as error:
        return error.failure


def unpacked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The bytes inside all layers of gzip. Raises FetchError if a layer is broken or too large."""
    stream = iter(chunks)
    for _ in range(_MAX_LAYERS + 1):
        stream = _within_limit(stream)
        start = _topped_up(b"", stream)
        if not start.startswith(_GZIP_START):
            yield start
            yield from stream
            return
        stream = _inflated(start, stream)
    raise FetchError(f"the file is packed in more than {_MAX_LAYERS} layers of gzip")


def _within_limit(stream: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in stream:
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise FetchError(f"the file is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
        if chunk:
            yield chunk


def _topped_up(data: bytes, stream: Iterator[bytes]) -> bytes:
    """Enough bytes to tell whether gzip starts here, unless the stream ends first."""
    while len(data) < len(_GZIP_START) and (more := next(stream, b"")):
        data += more
    return data


def _inflated(data: bytes, stream: Iterator[bytes]) -> Iterator[bytes]:
    for _ in range(_MAX_MEMBERS):
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        while not member.eof:
            data = data or next(stream, b"")
            try:
                piece = member.decompress(data, CHUNK_BYTES)
            except zlib.error:
                raise FetchError("the gzip data is damaged", transient=True) from None
            if not (piece or data or member.eof):
                raise FetchError("the gzip data is cut off", transient=True)
            yield piece
            data = member.unconsumed_tail
        data = _topped_up(member.unused_data, stream)
        if not data or not _GZIP_START.startswith(data[:2]):
            _skip_trailer(chain([data], stream))
            return
    raise FetchError(f"the gzip data has more than {_MAX_MEMBERS:,} parts")


def _skip_trailer(trailer: Iterator[bytes]) -> None:
    """Caching plug-ins append a comment. It is read to its end, since a further member would be lost."""
    edge = b""
    for chunk in trailer:
        if _GZIP_MEMBER_START in edge + chunk:
            raise FetchError("the gzip data is damaged: other bytes stand between its parts")
        edge = (edge + chunk)[-2:]
