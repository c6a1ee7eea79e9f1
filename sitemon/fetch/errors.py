"""What ends a request early. These stay inside this package: callers get a Failure or a Probe."""

from sitemon.model.file import Failure


class FetchError(Exception):
    def __init__(
        self, cause: str, *, status: int | None = None, transient: bool = False, retry_after: float = 0
    ) -> None:
        super().__init__(cause)
        self.failure = Failure(cause, status)
        self.transient = transient  # another try may succeed
        self.retry_after = retry_after
        self.redirected_to: str | None = None  # set if it was a later hop that failed


class OutOfReach(FetchError):
    """The address is a private one that the user did not type."""


class Barred(FetchError):
    """A rule of robots.txt forbids the request."""


class EndlessRedirects(FetchError):
    """The redirects go round in a loop or pass the limit."""


class OutOfTime(Exception):
    """The caller's budget ran out, which says nothing about the site."""
