"""The one way to the network for a check."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

from sitemon.config.settings import Site
from sitemon.config.tokens import Tokens
from sitemon.core.clock import Clock
from sitemon.fetch.body import Body, unpacked
from sitemon.fetch.errors import FetchError, OutOfTime, TimedOut
from sitemon.fetch.host_limits import HostLimits
from sitemon.fetch.limits import Budget, status_error, with_retries
from sitemon.fetch.requester import Requester
from sitemon.fetch.robots import RobotsCache, RobotsFile
from sitemon.fetch.transport import Reply
from sitemon.model.address import host_of, origin_of, page_key
from sitemon.model.certificate import Certificate
from sitemon.model.file import Failure, Validators
from sitemon.model.host import HostLimit

__all__ = ["Client", "Download", "NotModified", "RobotsFile"]

# Each file that arrives adds to the time, so that only a site that is slow runs out of it, not a large one.
READING_TIME = timedelta(minutes=10)
_SECONDS_PER_FILE = 5
MAX_TIMEOUTS_IN_A_ROW = 6  # files. More than are requested at once, so that a few that hang hide no others

_MAX_PAGE_SECONDS = 20  # a few stalled pages must not use up the budget of all visits
_MAX_VALIDATOR_LENGTH = 1000
_HTML_FIRST = "text/html,application/xhtml+xml,*/*;q=0.8"  # some servers answer 404 to a mere */*


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    status: int  # 2xx, or 404: WordPress sends whole sitemaps with it
    body: Body
    validators: Validators
    tokens: Tokens = field(default_factory=Tokens)  # to hide in the URLs of the files that it lists


@dataclass(frozen=True)
class NotModified:
    """The server says that the file is as it was."""


class Client:
    """One per check. Safe to use from several threads."""

    def __init__(
        self,
        site: Site,
        clock: Clock,
        stored_robots: Mapping[str, str] = {},
        *,
        aliases: Mapping[str, str] = {},
        host_limits: Mapping[str, HostLimit] = {},
    ) -> None:
        """`aliases` has the origin to ask in place of a host, which is given without `www.`."""
        self.site = site
        self.clock = clock
        self._host_limits = HostLimits(clock, host_limits)
        self._requester = Requester(site, clock, aliases, self._host_limits)
        self._robots = RobotsCache(site, clock, self._requester, stored_robots)
        self._start_reading()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._requester.close()

    def download(
        self, url: str, validators: Validators | None = None, *, exempt: bool = False
    ) -> Download | NotModified | Failure:
        """A whole file. robots.txt does not bind an `exempt` request or its redirects."""
        try:
            outcome = with_retries(lambda: self._try(url, validators, exempt), self.site.retries, self.clock)
        except FetchError as error:
            failure, hide = error.failure.after_redirect(error.redirected_to), self.site.tokens.hide
            return replace(failure, cause=hide(failure.cause), barred=failure.barred and hide(failure.barred))
        except OutOfTime:
            return Failure("not read: the check ran out of time, since the site answers too slowly")
        self._reading_time.extend(_SECONDS_PER_FILE + self.crawl_delay(url))
        return outcome

    def visit(
        self,
        url: str,
        budget: Budget,
        validators: Validators | None = None,
        *,
        fresh: bool = False,
        alone: bool = False,
        on_hop: Callable[[str], None] = lambda hop: None,
    ) -> AbstractContextManager[Reply]:
        """One try at a page. Raises FetchError or OutOfTime."""
        timeout = min(self.site.timeout.total_seconds(), _MAX_PAGE_SECONDS)

        def admit(hop: str) -> None:
            on_hop(hop)
            self._robots.admit(hop, budget, 0)

        return self._requester.follow(
            url, budget, timeout, admit, validators, fresh=fresh, alone=alone, accept=_HTML_FIRST
        )

    def pause_left(self, url: str) -> float:
        """The seconds that remain of a pause that the host has asked for."""
        key = page_key(url)
        return self._requester.pauses.left(key) if key else 0

    def is_paused(self, url: str) -> bool:
        return self.pause_left(url) > 0

    def crawl_delay(self, url: str) -> float:
        """The seconds between requests, by `rate` and by robots.txt as far as that has been read."""
        key = page_key(url)
        by_robots = self._requester.crawl_delay(origin_of(key)) if key else 0
        return max(by_robots, self._requester.rate_delay)

    def lower_host_limit(self, url: str) -> None:
        """From now on the host gets one request fewer at once."""
        if key := page_key(url):
            self._host_limits.lower(host_of(key))

    def host_limits(self) -> dict[str, HostLimit]:
        """By host, for those that are limited: what to store, and to give to the site's next client."""
        return self._host_limits.current()

    def certificates(self) -> list[Certificate]:
        """The last that each host has shown."""
        return [*self._requester.certificates.values()]

    def robots(self, origin: str) -> RobotsFile:
        return self._robots.file(origin)

    def fetched_robots(self) -> dict[str, str]:
        """The latest text that each origin gave this client: the copies to store."""
        return dict(self._robots.fetched)

    def drop_connections(self) -> None:
        """A balancer may lead new ones to another server."""
        self._requester.close()

    def start_afresh(self) -> None:
        """Begin another reading, which relies on no earlier robots.txt, connection or cached copy."""
        self._robots.forget()
        self.drop_connections()
        self._requester.fresh = True
        self._start_reading()

    def _start_reading(self) -> None:
        self._reading_time = Budget(self.clock, READING_TIME + self.site.timeout)
        self._timed_out: dict[str, set[str]] = {}  # by host, the files since its last answer

    def _try(self, url: str, validators: Validators | None, exempt: bool) -> Download | NotModified:
        key = page_key(url)
        timed_out = self._timed_out.setdefault(host_of(key) if key else "", set())
        if len(timed_out) >= MAX_TIMEOUTS_IN_A_ROW and url not in timed_out:
            raise FetchError(f"not requested: {MAX_TIMEOUTS_IN_A_ROW} files in a row got no answer (timeout)")
        try:
            outcome = self._get(url, validators, exempt)
        except TimedOut as error:
            timed_out.add(url)
            error.transient = len(timed_out) < MAX_TIMEOUTS_IN_A_ROW
            raise
        except FetchError as error:
            if error.failure.status:
                timed_out.clear()
            raise
        timed_out.clear()
        return outcome

    def _get(self, url: str, validators: Validators | None, exempt: bool) -> Download | NotModified:
        budget, tokens = self._reading_time, self.site.tokens

        def admit(hop: str) -> None:
            if not exempt:
                self._robots.admit(hop, budget, self.site.retries)

        with self._requester.follow(
            tokens.reveal(url), budget, self.site.timeout.total_seconds(), admit, validators
        ) as reply:
            if reply.status == 304 and reply.was_conditional:
                return NotModified()
            if not reply.is_success and reply.status != 404:
                raise status_error(reply.status, reply.headers.get("Retry-After"), self.clock.now())
            try:
                body = Body(unpacked(reply.chunks()))
            except FetchError as error:
                if reply.status == 404:
                    raise FetchError("HTTP 404", status=404, transient=error.transient) from None
                raise
            return Download(tokens.hide(reply.url), reply.status, body, validators_of(reply), tokens)


def validators_of(reply: Reply) -> Validators:
    etag, last_modified = (
        _fit_to_send_back(reply.headers.get(name, "")) for name in ("ETag", "Last-Modified")
    )
    # A file that changed in this very second can change again and keep its date.
    return Validators(etag, None if last_modified == reply.headers.get("Date") else last_modified)


def _fit_to_send_back(value: str) -> str | None:
    return value if 0 < len(value) <= _MAX_VALIDATOR_LENGTH and value.isprintable() else None
