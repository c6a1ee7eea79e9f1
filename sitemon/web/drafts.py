"""What was typed into a form and not saved, kept across a redirect to the form's page."""

import secrets
import threading

from werkzeug.datastructures import MultiDict

Typed = MultiDict[str, str]

PARAMETER = "draft"
_KEPT = 100


class Drafts:
    """In memory, since a draft may hold a password and is too large for a cookie."""

    def __init__(self) -> None:
        self._drafts: dict[str, Typed] = {}
        self._lock = threading.Lock()

    def keep(self, typed: Typed, page: str) -> str:
        """The URL that shows `page` with the draft."""
        token = secrets.token_urlsafe(12)
        with self._lock:
            self._drafts[token] = typed
            if len(self._drafts) > _KEPT:
                del self._drafts[next(iter(self._drafts))]
        return f"{page}?{PARAMETER}={token}"

    def get(self, token: str) -> Typed:
        return self._drafts.get(token) or MultiDict()
