"""Each origin's robots.txt: fetched when first needed, with the stored copy used while it is unreachable."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.fetch.body import unpacked
from sitemon.fetch.errors import Blocked, EndlessRedirects, FetchError, OutOfReach
from sitemon.fetch.limits import Budget, status_error, with_retries
from sitemon.fetch.requester import Requester
from sitemon.model.address import origin_of
from sitemon.model.file import Failure
from sitemon.model.text import shorten
from sitemon.parse.robots import MAX_ROBOTS_BYTES, Robots, robots_text


@dataclass(frozen=True)
class RobotsFile:
    url: str  # after redirects
    text: str | None  # "" means no rules. After a failure it is the stored copy, if there is one
    failure: Failure | None = None


class _Known(NamedTuple):
    file: RobotsFile
    rules: Robots | None
    out_of_reach: bool


class RobotsCache:
    def __init__(self, site: Site, clock: Clock, requester: Requester, stored: Mapping[str, str]) -> None:
        self._site = site
        self._clock = clock
        self._requester = requester
        self._stored = dict(stored)
        self._known: dict[str, _Known] = {}
        self._locks: dict[str, threading.Lock] = {}
        self.fetched: dict[str, str] = {}

    def file(self, origin: str) -> RobotsFile:
        return self._learn(origin, Budget(self._clock), self._site.retries).file

    def forget(self) -> None:
        self._known = {}

    def admit(self, url: str, budget: Budget, retries: int) -> None:
        """Raise a FetchError unless robots.txt lets sitemon ask for this URL."""
        origin = origin_of(url)
        if not self._site.obeys_robots_of(origin):
            return
        file, rules, out_of_reach = self._learn(origin, budget, retries)
        if rules is not None and (line := rules.disallow_line(url)):
            cause = f"{origin}/robots.txt blocks it with `{shorten(line, 100)}`"
            error = Blocked(f"{cause}; allow sitemon there, or set `obey_robots = false`")
            error.failure = replace(error.failure, barred=url)
            raise error
        if rules is None and file.failure:
            cause = file.failure.cause
            raise OutOfReach(cause) if out_of_reach else FetchError(f"{file.url} could not be read: {cause}")

    def _learn(self, origin: str, budget: Budget, retries: int) -> _Known:
        lock = self._locks.setdefault(origin, threading.Lock())
        budget.acquire(lock)
        try:
            known = self._known.get(origin) or self._fetch(origin, budget, retries)
            self._known[origin] = known
            return known
        finally:
            lock.release()

    def _fetch(self, origin: str, budget: Budget, retries: int) -> _Known:
        url = f"{origin}/robots.txt"
        out_of_reach = False
        try:
            url, text = with_retries(lambda: self._read(url, budget), retries, self._clock)
        except FetchError as error:
            file = RobotsFile(url, self.fetched.get(origin, self._stored.get(origin)), error.failure)
            out_of_reach = isinstance(error, OutOfReach) and not error.redirected_to
        else:
            file = RobotsFile(url, text)
            self.fetched[origin] = text
        rules = None if file.text is None else Robots(file.text, url)
        if rules is not None and self._site.obeys_robots_of(origin):
            self._requester.crawl_delays[origin] = rules.crawl_delay or 0
        return _Known(file, rules, out_of_reach)

    def _read(self, url: str, budget: Budget) -> tuple[str, str]:
        try:
            with self._requester.follow(url, budget, self._site.timeout.total_seconds()) as reply:
                if 400 <= reply.status < 500 and reply.status != 429:
                    return reply.url, ""
                if not reply.is_success:
                    raise status_error(reply.status, reply.headers.get("Retry-After"), self._clock.now())
                body = bytearray()
                for chunk in unpacked(reply.chunks()):
                    body += chunk
                    if len(body) > MAX_ROBOTS_BYTES:
                        break
                return reply.url, robots_text(bytes(body))
        except EndlessRedirects:  # RFC 9309 counts this as having no robots.txt
            return url, ""
