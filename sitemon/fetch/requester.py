"""Follows a URL through its redirects, deciding afresh at each hop what may be sent there."""

import string
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import ada_url
from requests import PreparedRequest
from requests.cookies import RequestsCookieJar

from sitemon import __version__
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.fetch.errors import EndlessRedirects, FetchError
from sitemon.fetch.host_limits import HostLimits
from sitemon.fetch.limits import MAX_CRAWL_DELAY, Budget, Deadline, Pauses
from sitemon.fetch.reach import Reach
from sitemon.fetch.traffic import paced, slot
from sitemon.fetch.transport import Reply, Transport, get_request
from sitemon.model.address import host_of, origin_of, page_key, path_of, resolve, site_identity, without_www
from sitemon.model.file import Validators

USER_AGENT = f"sitemon/{__version__} (sitemap monitor)"
MAX_REDIRECTS = 10

_REDIRECTS = (301, 302, 303, 307, 308)
_NO_CACHE = {"Cache-Control": "no-cache", "Pragma": "no-cache"}


def request_url(url: str) -> str | None:
    """The URL as it is sent: without its fragment, and without a login that a stranger wrote into it."""
    if not (key := page_key(url)):
        return None
    if key == url and "@" not in url and "#" not in url:
        return url
    parts = ada_url.URL(url)
    parts.username = parts.password = parts.hash = ""
    return parts.href


def at_alias(url: str, aliases: Mapping[str, str]) -> str:
    """The URL at the origin that stands in for its host, if one does."""
    address = request_url(url) if aliases else None
    origin = address and aliases.get(without_www(host_of(address)))
    return origin + path_of(address) if address and origin else url


class Requester:
    def __init__(self, site: Site, clock: Clock, aliases: Mapping[str, str], host_limits: HostLimits) -> None:
        self._host_limits = host_limits
        self._aliases = aliases
        self._site = site
        self._clock = clock
        own = request_url(site.url)
        self._own_origin = own and origin_of(own)
        self._transport = Transport(Reach((site.url, *site.sitemaps, *site.html_sitemaps)))
        self.certificates = self._transport.certificates
        self.rate_delay = 1 / site.rate if site.rate else 0
        self.crawl_delays: dict[str, float] = {}  # by origin
        self.fresh = False  # whether every request asks caches for a fresh copy
        self.pauses = Pauses(clock)

    def close(self) -> None:
        self._transport.close()

    def crawl_delay(self, origin: str) -> float:
        return min(self.crawl_delays.get(origin, 0), MAX_CRAWL_DELAY)

    @contextmanager
    def follow(
        self,
        url: str,
        budget: Budget,
        timeout: float,
        admit: Callable[[str], None] = lambda hop: None,
        validators: Validators | None = None,
        *,
        fresh: bool = False,
        alone: bool = False,
        accept: str = "*/*",
    ) -> Iterator[Reply]:
        """The first answer that is no redirect. `admit` sees each hop first, and raises to refuse it.

        `timeout` covers all hops and the reading of the body, but not the waits for a turn.
        With `alone`, no other request of the process is under way to a hop's host.
        """
        hop = request_url(at_alias(url, self._aliases))
        if hop is None:
            raise FetchError("the URL is not a valid http or https URL")
        cookies = RequestsCookieJar()
        asked: set[tuple[str, object]] = set()
        seconds_left = timeout
        hops: tuple[int, ...] = ()
        try:
            while len(hops) <= MAX_REDIRECTS:
                headers = _condition(validators, redirected=bool(hops))
                headers |= _NO_CACHE if fresh or self.fresh else {}
                request = self._request(hop, cookies, accept, headers)
                visit = hop, request.headers.get("Cookie")  # coming back with a new cookie is no loop
                if visit in asked:
                    raise EndlessRedirects("the redirects go round in a loop")
                asked.add(visit)
                admit(hop)
                at_once = 1 if alone else self._host_limits.at_once(host_of(hop))
                with self._turn(hop, at_once, budget):
                    started = time.monotonic()
                    deadline = Deadline(min(seconds_left, budget.left()))
                    with self._transport.send(request, deadline, timeout) as reply:
                        self.pauses.note(hop, reply.status, reply.headers.get("Retry-After"))
                        if reply.status not in _REDIRECTS or not reply.headers.get("Location"):
                            reply.hops = hops
                            yield reply
                            return
                    seconds_left -= time.monotonic() - started
                cookies.update(reply.cookies)
                hop = at_alias(_redirect_target(reply), self._aliases)
                hops += (reply.status,)
            raise EndlessRedirects(f"more than {MAX_REDIRECTS} redirects")
        except FetchError as error:
            budget.left()  # if it was the budget that ended the request, the site is not to blame
            error.hops = hops
            error.redirected_to = hop if hops and not isinstance(error, EndlessRedirects) else None
            raise

    @contextmanager
    def _turn(self, url: str, at_once: int, budget: Budget) -> Iterator[None]:
        """Wait until a request may start, and hold one of its host's slots."""
        origin = origin_of(url)
        with ExitStack() as held:
            with (
                paced(f"origin {origin}", self.crawl_delay(origin), self._clock, budget),
                paced(f"site {site_identity(self._site.url)}", self.rate_delay, self._clock, budget),
            ):
                held.enter_context(slot(host_of(url), at_once, budget))
                self.pauses.wait(url, budget)  # only now, since one may begin during the other waits
            yield

    def _request(
        self, url: str, cookies: RequestsCookieJar, accept: str, extra: dict[str, str]
    ) -> PreparedRequest:
        site, origin = self._site, origin_of(url)
        headers = {"User-Agent": site.user_agent or USER_AGENT, "Accept": accept, "Accept-Encoding": "gzip"}
        if origin == self._own_origin:
            headers |= {name: value.reveal() for name, value in site.headers.items()}
        if login := site.logins.get(origin):
            headers["Authorization"] = login.reveal()
        return get_request(url, headers | extra, cookies)


def _condition(validators: Validators | None, *, redirected: bool) -> dict[str, str]:
    # Never both: many servers' dates do not move when a page is deleted.
    if validators and validators.etag:
        return {"If-None-Match": validators.etag}
    # A redirect may now lead to another file, which can be older and still differ.
    if validators and validators.last_modified and not redirected:
        return {"If-Modified-Since": validators.last_modified}
    return {}


def header_url(base: str, reference: str) -> str | None:
    """The http(s) URL that a header names. http.client read its bytes as Latin-1."""
    absolute = resolve(base, quote(reference.strip(" \t"), safe=string.punctuation, encoding="latin-1"))
    return request_url(absolute) if absolute else None


def _redirect_target(reply: Reply) -> str:
    target = header_url(reply.url, reply.headers.getlist("Location")[0])
    if target is None:
        raise FetchError("it redirects to something that is not a valid http or https URL")
    return target
