"""One request and its answer: no redirects, no retries, no rate limit."""

import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from requests import PreparedRequest, Response
from requests.cookies import RequestsCookieJar
from requests.structures import CaseInsensitiveDict
from requests.utils import get_environ_proxies, select_proxy

from sitemon.fetch.body import CHUNK_BYTES
from sitemon.fetch.connections import Exchange, GuardedAdapter
from sitemon.fetch.errors import NETWORK_ERRORS, CertificateExpired, FetchError, explain, is_hang_up
from sitemon.fetch.limits import REQUESTS_PER_HOST, Deadline
from sitemon.fetch.reach import Reach, host_and_port
from sitemon.model.address import host_of, origin_of
from sitemon.model.certificate import Certificate

_CONDITIONS = ("If-None-Match", "If-Modified-Since")
_UNKNOWN_PACKINGS = {"br", "zstd", "deflate", "compress"}
# Reading an unwanted rest keeps the connection, but is worth no more than a new one costs.
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.1


class Reply:
    """An answer whose body has not been read yet."""

    def __init__(self, url: str, response: Response, explain: Callable[[BaseException], Exception]) -> None:
        self.url = url
        self.status = response.status_code
        self.is_success = 200 <= self.status < 300 and self.status != 206  # 206 is only a part
        self.was_conditional = any(name in response.request.headers for name in _CONDITIONS)
        self.headers = response.raw.headers
        self.cookies = response.cookies
        self.hops: tuple[int, ...] = ()  # the status of each redirect that led here
        # Without a length or chunks, a body that was cut off looks whole.
        self.ends_by_hanging_up = response.raw.length_remaining is None and not response.raw.chunked
        self._raw = response.raw
        self._explain = explain

    def chunks(self) -> Iterator[bytes]:
        """The body, still packed: urllib3 would take gzip that is cut off for whole."""
        packing = self.headers.get("Content-Encoding", "").strip().lower()
        if packing in _UNKNOWN_PACKINGS:
            raise FetchError(f"the server packed the answer with {packing}, although only gzip was offered")
        try:
            while chunk := self._raw.read1(CHUNK_BYTES, decode_content=False):
                yield chunk
        except NETWORK_ERRORS as error:
            raise self._explain(error) from None


class Transport:
    """Keeps connections alive. Safe to use from several threads."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._adapter = GuardedAdapter()
        self._proxies: dict[str, str | None] = {}  # by origin
        self._cleared_for_proxy: set[tuple[str, int]] = set()
        self.certificates: dict[str, Certificate] = {}  # by host, from its last handshake

    def close(self) -> None:
        """Drop the idle connections. Later requests make new ones."""
        self._adapter.close()

    @contextmanager
    def send(self, request: PreparedRequest, deadline: Deadline, timeout: float) -> Iterator[Reply]:
        """`timeout` is the limit that a failure names, of which `deadline` is what is left."""
        url = str(request.url)
        proxy = self._proxy_for(url)
        host, port = host_and_port(origin_of(url))

        def explained(error: BaseException) -> Exception:
            return explain(error, host, timeout, proxied=bool(proxy))

        try:
            if proxy and (host, port) not in self._cleared_for_proxy:
                self._reach.check_for_proxy(host, port, deadline)
                self._cleared_for_proxy.add((host, port))
            response = self._exchange(request, proxy, deadline)
        except NETWORK_ERRORS as error:
            failure = explained(error)
            if isinstance(failure, CertificateExpired):
                self.certificates[host_of(url)] = Certificate(host_of(url), has_expired=True)
            raise failure from None
        with response:
            yield Reply(url, response, explained)
            deadline.shorten(_DRAIN_SECONDS)
            if (response.raw.length_remaining or 0) <= _DRAIN_BYTES:
                with suppress(*NETWORK_ERRORS):
                    response.raw.read(_DRAIN_BYTES, decode_content=False)

    def _exchange(self, request: PreparedRequest, proxy: str | None, deadline: Deadline) -> Response:
        # A server may close an idle connection just as it is used again, which is no failure of the file.
        for _ in range(REQUESTS_PER_HOST):
            exchange = Exchange(self._reach, deadline)
            try:
                return self._try(request, proxy, exchange)
            except NETWORK_ERRORS as error:
                if exchange.connected or exchange.answered or not is_hang_up(error):
                    raise
        return self._try(request, proxy, Exchange(self._reach, deadline))

    def _try(self, request: PreparedRequest, proxy: str | None, exchange: Exchange) -> Response:
        response, url = self._adapter.exchange(request, proxy, exchange), str(request.url)
        if exchange.validity and url.startswith("https:"):  # for http, it is the proxy's
            self.certificates[host_of(url)] = Certificate(host_of(url), *exchange.validity)
        return response

    def _proxy_for(self, url: str) -> str | None:
        origin = origin_of(url)
        if origin not in self._proxies:
            self._proxies[origin] = select_proxy(url, get_environ_proxies(url))
        return self._proxies[origin]


def get_request(url: str, headers: Mapping[str, str], cookies: RequestsCookieJar) -> PreparedRequest:
    request = PreparedRequest()
    request.method, request.url = "GET", url  # as it is: `prepare` would respell the URL
    request.headers = CaseInsensitiveDict(headers)
    if cookies:
        carrier = urllib.request.Request(url)  # the only kind of request that a cookie jar fills in
        cookies.add_cookie_header(carrier)
        if from_jar := carrier.get_header("Cookie"):
            own = request.headers.get("Cookie")
            request.headers["Cookie"] = f"{own!s}; {from_jar}" if own else from_jar
    return request
