"""Writing a file so that no reader ever sees half of it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A stream that becomes `path` once it is complete. Of two writers at once, the later one wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not tempfile: its files are private, and these are meant to be served and shared.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline="\n") as out:
            yield out
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
