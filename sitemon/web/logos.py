"""Logos that were uploaded for reports. A browser cannot fill a file field in again, so a link names one."""

import secrets
import threading

_KEPT = 10


class Logos:
    def __init__(self) -> None:
        self._urls: dict[str, str] = {}
        self._lock = threading.Lock()

    def keep(self, url: str) -> str:
        """Returns its token."""
        token = secrets.token_urlsafe(12)
        with self._lock:
            self._urls[token] = url
            if len(self._urls) > _KEPT:
                del self._urls[next(iter(self._urls))]
        return token

    def get(self, token: str) -> str | None:
        return self._urls.get(token)
