"""requests' adapter, with sockets that keep to the reach rule and to a deadline.

The timeout of requests is per read, so a server that drips could hold a request for ever. Here each
read gets only the time that is left.
"""

import http.client
import io
import os
import socket
import ssl
import threading
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import DEFAULT_POOLSIZE, HTTPAdapter
from requests.exceptions import InvalidProxyURL
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, PoolManager
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util import create_urllib3_context

from sitemon.fetch.limits import Deadline
from sitemon.fetch.reach import Reach, look_up
from sitemon.model.address import origin_of
from sitemon.model.errors import SitemonError

_CONNECT_SECONDS_BEFORE_NEXT_ADDRESS = 5
_UNGUARDED = (
    "With the installed urllib3, sitemon cannot keep requests away from private addresses. "
    "Install sitemon again, so that it gets a version that it supports."
)


@dataclass
class Exchange:
    """One request and its answer, as the connection that carries them sees it."""

    reach: Reach
    deadline: Deadline
    connected: bool = False  # it needed a new connection
    answered: bool = False  # at least one byte came back
    validity: tuple[datetime, datetime] | None = None  # of the certificate, if it made a TLS handshake


# urllib3 makes the connections, and has no way to hand them anything per request.
_exchange: ContextVar[Exchange] = ContextVar("exchange")


class _TimedReader(io.RawIOBase):
    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._file = sock.makefile("rb", buffering=0)
        self._exchange = _exchange.get()
        self.ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._socket.settimeout(self._exchange.deadline.left())
        count = self._file.readinto(buffer)
        if count:
            self._exchange.answered = True
        else:
            self.ended = True
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


class _TimedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self._reader = _TimedReader(sock)
        self.fp.close()
        self.fp = io.BufferedReader(self._reader)

    def begin(self) -> None:
        super().begin()
        while self.status < 200:  # http.client takes 103 Early Hints for the answer, and leaves that unread
            self.headers = None  # type: ignore[assignment]
            super().begin()
        if self._reader.ended:  # http.client takes headers that were cut off for a whole, empty answer
            raise http.client.IncompleteRead(b"")


class _GuardedConnection(HTTPConnection):
    response_class = _TimedResponse

    def connect(self) -> None:
        super().connect()
        if not _exchange.get().connected:  # `_new_conn` is private to urllib3, which may stop calling it
            self.close()
            raise SitemonError(_UNGUARDED)

    def _new_conn(self) -> socket.socket:
        exchange = _exchange.get()
        exchange.connected = True
        deadline = exchange.deadline
        if self.proxy:  # the user chose it, and the target was judged before
            *others, last = look_up(self._dns_host.strip("[]"), deadline)
        else:
            *others, last = exchange.reach.addresses(self._dns_host, self.port, deadline)
        for address in others:
            with suppress(OSError):
                return self._connect(address, deadline, _CONNECT_SECONDS_BEFORE_NEXT_ADDRESS)
        return self._connect(last, deadline, deadline.left())

    def _connect(self, address: str, deadline: Deadline, seconds: float) -> socket.socket:
        sock = socket.create_connection((address, self.port), min(seconds, deadline.left()))
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(deadline.left())  # bounds the whole TLS handshake
        except OSError:
            sock.close()
            raise
        return sock


class _GuardedTlsConnection(_GuardedConnection, HTTPSConnection):
    def connect(self) -> None:
        super().connect()
        sock: Any = self.sock  # an SSLSocket, or urllib3's stand-in inside a proxy's TLS
        if certificate := sock.getpeercert():
            _exchange.get().validity = _moment(certificate["notBefore"]), _moment(certificate["notAfter"])


def _moment(written: str) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=ssl.cert_time_to_seconds(written))


class _Pool(HTTPConnectionPool):
    ConnectionCls = _GuardedConnection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _GuardedTlsConnection


class GuardedAdapter(HTTPAdapter):
    """Used without a Session, which is not thread-safe, reads .netrc and swallows a redirect's body."""

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._pools: dict[str, Any] = {}  # by origin, which also decides the proxy
        _guard(self.poolmanager)

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        """Finding the pool anew would be a sixth of a request's work."""
        origin, pools = origin_of(str(request.url)), self._pools
        if (pool := pools.get(origin)) is None:
            if len(pools) >= DEFAULT_POOLSIZE:  # as many as urllib3 keeps open
                pools.clear()
            pool = pools[origin] = super().get_connection_with_tls_context(request, verify, proxies, cert)
        return pool

    def close(self) -> None:
        self._pools = {}
        super().close()

    def exchange(self, request: PreparedRequest, proxy: str | None, exchange: Exchange) -> Response:
        if proxy and proxy.rstrip("/").endswith("@"):  # a login without a host: requests raises TypeError
            raise InvalidProxyURL
        token = _exchange.set(exchange)
        try:
            proxies = {"all": proxy} if proxy else {}
            response = self.send(request, stream=True, timeout=exchange.deadline.left(), proxies=proxies)
        finally:
            _exchange.reset(token)
        if not exchange.answered and not (proxy and _is_socks(proxy)):  # not one of our connections
            response.close()
            raise SitemonError(_UNGUARDED)
        return response

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.lower().startswith("https:"):
            options["proxy_ssl_context"] = _tls_context()
        with self._lock:
            manager = super().proxy_manager_for(proxy, **options)
            if not _is_socks(proxy):
                _guard(manager)
        return manager

    def build_connection_pool_key_attributes(
        self, request: PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, options = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] == "https":
            return host, {**options, "ssl_context": _tls_context()}
        return host, options

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """The shared context verifies. requests would have each connection load the CA bundle again."""


def _is_socks(proxy: str) -> bool:
    """SOCKS needs its own kind of connection."""
    return proxy.lower().startswith("socks")


def _guard(manager: PoolManager) -> None:
    manager.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}


def _tls_context() -> ssl.SSLContext:
    chosen = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    return _context_trusting(Path(chosen or DEFAULT_CA_BUNDLE_PATH))


@cache
def _context_trusting(bundle: Path) -> ssl.SSLContext:
    context = create_urllib3_context()
    try:
        if bundle.is_dir():
            context.load_verify_locations(capath=bundle)
        else:
            context.load_verify_locations(cafile=bundle)
    except OSError as error:
        raise SitemonError(
            f"The CA certificates in {bundle} cannot be read. Correct REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE."
        ) from error
    return context
