"""What one request leaves for a later one. In memory, since it may hold a password or outgrow a cookie."""

import secrets
import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The last `kept` values."""

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._values: dict[str, T] = {}
        self._lock = threading.Lock()

    def keep(self, value: T) -> str:
        """Returns a key that cannot be guessed."""
        self.setdefault(key := secrets.token_urlsafe(12), value)
        return key

    def setdefault(self, key: str, value: T) -> T:
        with self._lock:
            value = self._values.setdefault(key, value)
            if len(self._values) > self._kept:
                del self._values[next(iter(self._values))]
            return value

    def get(self, key: str) -> T | None:
        return self._values.get(key)
