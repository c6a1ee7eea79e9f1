"""What ends a request early, in words that a site owner understands.

The text of a library's error is never passed on: it can hold a header's value or a proxy's password.
"""

import errno
import http.client
import re
import socket
import ssl
from dataclasses import replace

import requests
import urllib3

from sitemon.model.certificate import EXPIRED
from sitemon.model.errors import SitemonError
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
        self.hops: tuple[int, ...] = ()  # the status of each redirect before it


class OutOfReach(FetchError):
    """The address is a private one that the user did not type."""


class Blocked(FetchError):
    """A rule of robots.txt forbids the request."""


class CertificateExpired(FetchError):
    """The site's, and not a proxy's."""


class EndlessRedirects(FetchError):
    """The redirects go round in a loop or pass the limit."""


class TimedOut(FetchError):
    """No whole answer came within the site's `timeout`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no whole answer within {seconds:g} s (timeout)", transient=True)
        self.failure = replace(self.failure, timed_out=True)


class OutOfTime(Exception):
    """The caller's budget ran out, which says nothing about the site."""


# requests' errors are OSErrors. A ValueError is http.client's refusal of a header or a URL.
NETWORK_ERRORS = (OSError, ValueError, http.client.HTTPException, urllib3.exceptions.HTTPError)

_LOCAL_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS)
_HANG_UPS = (ConnectionResetError, ConnectionAbortedError, BrokenPipeError, ssl.SSLEOFError)
_TUNNEL_REFUSAL = re.compile(r"Tunnel connection failed: (\d{3})").match
_HAS_EXPIRED = 10
# By OpenSSL's verification code.
_CERTIFICATE_FAULTS = {
    9: "is not valid yet",
    18: "is self-signed",
    19: "comes from an unknown authority",
    20: "comes from an unknown authority, or its chain is incomplete",
    62: "is for another name",
    64: "is for another name",
}


def is_hang_up(error: BaseException) -> bool:
    return any(isinstance(link, _HANG_UPS) for link in _chain(error))


def explain(error: BaseException, host: str, timeout: float, *, proxied: bool) -> Exception:
    """The error to raise in its place: a FetchError, or a SitemonError if the fault is this machine's."""
    chain = _chain(error)
    at_proxy = proxied and any(isinstance(link, urllib3.exceptions.ProxyError) for link in chain)
    for link in reversed(chain):
        if isinstance(link, OSError) and link.errno in _LOCAL_SHORTAGES:
            return SitemonError(
                f"This machine has run out of sockets: {link.strerror}. "
                "Raise the limit on open files (ulimit -n), or check fewer sites at once."
            )
        if isinstance(link, TimeoutError | urllib3.exceptions.ReadTimeoutError):
            return TimedOut(timeout)
        if known := (
            _of_lookup(link, "of the proxy" if proxied else host)
            or _of_tls(link, "the proxy" if at_proxy else host)
            or _of_answer(link)
            or _of_connection(link, "the proxy" if at_proxy else host)
        ):
            return known
    return _of_request(error, proxied) or FetchError(f"the connection to {host} failed", transient=True)


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that it wraps, outermost first."""
    chain = [error]
    while True:
        last = chain[-1]
        wrapped = (last.__cause__, *last.args, last.__context__)
        inner = next((link for link in wrapped if isinstance(link, BaseException)), None)
        if inner is None or inner in chain:
            return chain
        chain.append(inner)


def _of_lookup(error: BaseException, name: str) -> FetchError | None:
    if not isinstance(error, socket.gaierror):
        return None
    if error.errno == socket.EAI_AGAIN:
        return FetchError(f"the name {name} could not be looked up (no answer from DNS)", transient=True)
    return FetchError(f"the name {name} was not found")


def _of_tls(error: BaseException, peer: str) -> FetchError | None:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code == _HAS_EXPIRED:
            is_proxy = peer == "the proxy"
            return (
                FetchError("the proxy's certificate has expired") if is_proxy else CertificateExpired(EXPIRED)
            )
        fault = _CERTIFICATE_FAULTS.get(error.verify_code, f"is not trusted: {error.verify_message}")
        return FetchError(f"the certificate {fault}")
    if isinstance(error, ssl.SSLError):
        return FetchError(f"the secure connection (TLS) to {peer} failed", transient=True)
    return None


def _of_answer(error: BaseException) -> FetchError | None:
    if isinstance(error, http.client.IncompleteRead):
        return FetchError("the answer was cut off", transient=True)
    if isinstance(error, http.client.HTTPException | urllib3.exceptions.InvalidHeader) and not is_hang_up(
        error
    ):
        return FetchError("the answer is not valid HTTP", transient=True)
    return None


def _of_connection(error: BaseException, peer: str) -> FetchError | None:
    if isinstance(error, ConnectionRefusedError):
        return FetchError(f"{peer} refused the connection", transient=True)
    if isinstance(error, _HANG_UPS):
        return FetchError(f"{peer} closed the connection before the answer was whole", transient=True)
    if isinstance(error, OSError) and error.errno in (errno.ENETUNREACH, errno.EHOSTUNREACH):
        return FetchError(f"there is no network route to {peer}", transient=True)
    if isinstance(error, OSError) and (refusal := _TUNNEL_REFUSAL(str(error))):
        return FetchError(f"the proxy answered HTTP {refusal[1]}", transient=int(refusal[1]) >= 500)
    return None


def _of_request(error: BaseException, proxied: bool) -> FetchError | None:
    if isinstance(error, requests.exceptions.InvalidSchema):
        return FetchError("a SOCKS proxy needs the package PySocks")
    if proxied and isinstance(error, requests.exceptions.InvalidURL | urllib3.exceptions.LocationValueError):
        return FetchError("the proxy's URL is not valid; check http_proxy and https_proxy")
    if isinstance(error, ValueError):
        return FetchError("the request cannot be sent: its URL or a header holds a forbidden character")
    return None
