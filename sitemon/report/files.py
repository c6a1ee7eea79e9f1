"""Writing a file so that no reader ever sees half of it."""

import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

_IS_PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial").fullmatch
_ABANDONED_AFTER_SECONDS = 600  # without a write


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A stream that becomes `path` once it is complete. Of two writers at once, the later one wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # a folder may be writable and yet not readable
        remove_leftovers(path.parent, (file.name for file in path.parent.glob(".*.partial")))
    # Not tempfile: its files are private, and these are meant to be served and shared.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline="\n") as out:
            yield out
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_leftovers(folder: Path, names: Iterable[str]) -> None:
    """Delete those of a folder's files that a killed writer left unfinished."""
    for name in filter(_IS_PARTIAL, names):
        with suppress(OSError):  # its writer or another sweep was quicker
            if time.time() - (folder / name).stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                (folder / name).unlink()
