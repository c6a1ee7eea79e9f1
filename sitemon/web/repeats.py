"""A form that is sent twice, as by a double click, is carried out once."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from flask import redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

_KEPT = 200


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    location: str | None = None  # set once it has succeeded
    notices: tuple[object, ...] = ()


class Repeats:
    """A form's `once` field differs each time that it is shown, so doing something again is no repeat."""

    def __init__(self) -> None:
        self._submissions: dict[bytes, _Submission] = {}
        self._lock = threading.Lock()

    def answer(self, view: Callable[[], ResponseReturnValue]) -> ResponseReturnValue:
        """A repeat waits for the first, and gets its answer: the browser has dropped that one."""
        submission = self._submission(_fingerprint())
        with submission.lock:
            if submission.location:
                session["_flashes"] = list(submission.notices)
                return redirect(submission.location, 303)
            response = view()
            if isinstance(response, Response) and response.status_code == 303:
                submission.location = response.location
                submission.notices = tuple(session.get("_flashes", ()))
            return response

    def _submission(self, fingerprint: bytes) -> _Submission:
        with self._lock:
            submission = self._submissions.setdefault(fingerprint, _Submission())
            if len(self._submissions) > _KEPT:
                del self._submissions[next(iter(self._submissions))]
            return submission


def _fingerprint() -> bytes:
    digest = hashlib.sha256(ascii((request.full_path, list(request.form.lists()))).encode())
    for file in request.files.values():
        digest.update(file.stream.read())
        file.stream.seek(0)
    return digest.digest()
