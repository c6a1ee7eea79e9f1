"""A form that is sent twice, as by a double click, is carried out once."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from flask import redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.wrappers import Response

from sitemon.web.recent import Recent


@dataclass
class _Submission:
    lock: threading.Lock = field(default_factory=threading.Lock)
    location: str | None = None  # set once it has succeeded
    notices: tuple[object, ...] = ()


class Resubmissions:
    """A form's `once` field differs each time that it is shown, so doing something again is no repeat."""

    def __init__(self) -> None:
        self._submissions = Recent[_Submission](200)

    def answer(self, view: Callable[[], ResponseReturnValue]) -> ResponseReturnValue:
        """A repeat waits for the first, and gets its answer: the browser has dropped that one."""
        submission = self._submissions.setdefault(_fingerprint(), _Submission())
        with submission.lock:
            if submission.location:
                session["_flashes"] = list(submission.notices)
                return redirect(submission.location, 303)
            response = view()
            if isinstance(response, Response) and response.status_code == 303:
                submission.location = response.location
                submission.notices = tuple(session.get("_flashes", ()))
            return response


def _fingerprint() -> str:
    digest = hashlib.sha256(ascii((request.full_path, list(request.form.lists()))).encode())
    for file in request.files.values():
        digest.update(file.stream.read())
        file.stream.seek(0)
    return digest.hexdigest()
