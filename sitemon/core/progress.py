"""How long work tells whoever is watching what it is doing."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, doing: str, done: int = 0, total: int = 0) -> None:
        """May be called from any thread. A total of 0 means that it is not known."""


def no_progress(doing: str, done: int = 0, total: int = 0) -> None:
    pass
