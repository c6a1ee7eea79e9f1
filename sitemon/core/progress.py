"""How long work tells whoever is watching what it is doing."""

from typing import Protocol

from sitemon.model.text import counted

_WATCHED_FOR_SECONDS = 3  # before a pace says anything


class Progress(Protocol):
    def __call__(self, doing: str, done: int = 0, total: int = 0) -> None:
        """May be called from any thread. A total of 0 means that it is not known."""


def no_progress(doing: str, done: int = 0, total: int = 0) -> None:
    pass


class Pace:
    """Estimates the time that is left, from how fast the present step has gone so far."""

    def __init__(self) -> None:
        self._start: tuple[str, int, float] | None = None

    def time_left(self, doing: str, done: int, total: int, seconds: float) -> str:
        """Such as `about 3 minutes left`, or empty. `seconds` is the time on a steady clock."""
        if self._start is None or self._start[0] != doing or done < self._start[1]:
            self._start = doing, done, seconds
        made, taken = done - self._start[1], seconds - self._start[2]
        if not made or done >= total or taken < _WATCHED_FOR_SECONDS:
            return ""
        left = (total - done) * taken / made
        if left < 55:
            return f"about {max(5, 5 * round(left / 5))} seconds left"
        amount, unit = (left / 60, "minute") if left < 2 * 3_600 else (left / 3_600, "hour")
        return f"about {counted(round(amount), unit)} left"
