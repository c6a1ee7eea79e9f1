"""Why a delivery failed, in words that hold no secret."""

import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from enum import Enum, auto

from sitemon.model.errors import SitemonError

_TIMEOUTS_PER_EXCHANGE = 4


class Blame(Enum):
    CHANNEL = auto()  # any message would fail now
    UNCLEAR = auto()  # the receiver answered with an error that usually passes
    MESSAGE = auto()  # other messages may well get through


class DeliveryError(SitemonError):
    def __init__(
        self, cause: str, blame: Blame, reached: tuple[str, ...] = (), put_off: tuple[str, ...] = ()
    ) -> None:
        super().__init__(cause)
        self.blame = blame
        self.reached = reached  # the recipients that got the message all the same
        self.put_off = put_off  # those refused only for now. Their later mail must wait too


def blame_for_status(status: int) -> Blame:
    if status in (408, 429):
        return Blame.CHANNEL
    return Blame.UNCLEAR if status >= 500 else Blame.MESSAGE


def network_cause(error: BaseException) -> str:
    """Never the error's own text: libraries quote the URL there, and that may hold a token."""
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            reason = cause.verify_message.partition(",")[0]  # a host name follows the comma
            return f"its certificate is not trusted ({reason})"
        if isinstance(cause, ssl.SSLError):
            return f"TLS failed ({cause.reason})"
        if isinstance(cause, TimeoutError):
            return "no answer in time"
        if isinstance(cause, OSError) and isinstance(cause.strerror, str):
            return cause.strerror.lower()
    return f"the connection failed ({type(error).__name__})"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def run_bounded(exchange: Callable[[], None], timeout: float) -> None:
    """Give up on a whole exchange: a socket's timeout ends neither a dripping answer nor a stuck look-up."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            exchange()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], timeout * _TIMEOUTS_PER_EXCHANGE).done:
        raise DeliveryError("the receiver gave no whole answer in time", Blame.CHANNEL)
    outcome.result()
