"""Tells a broken page from a host that fails under sitemon's own load, and lightens that load."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.address import as_key, host_of, section_of
from sitemon.model.visit import Visit
from sitemon.visiting.request import Answer, request_page

# After so many pages have failed alone too, the site is broken, and more tries would only add to its load.
FAILED_IN_A_SECTION = 3
FAILED_IN_A_ROW = 6  # for a site that is down and has many sections

# An overload is a 5xx of a page that then answers alone. One bad moment fails four requests at most,
# and a host that fails one request in a hundred at random hardly ever has five so close together.
OVERLOADS_TO_SLOW_DOWN = 5
RECENT_VISITS = 30


@dataclass
class _Host:
    """What the visits to one host have shown."""

    retrying: threading.Lock = field(default_factory=threading.Lock)
    visits: int = 0
    overloads: list[int] = field(default_factory=list)  # the numbers of those visits, since the last slowdown
    overloaded_until: int = 0  # the number of a visit
    failed_in_a_row: int = 0
    # The pages that failed alone too, by section and status.
    failed: defaultdict[tuple[str, int | None], set[str]] = field(default_factory=lambda: defaultdict(set))

    def deserves_retry(self, key: str, status: int | None) -> bool:
        if self.visits <= self.overloaded_until:
            return True  # a few broken pages must not get the others blamed for our load
        is_section_broken = len(self.failed[section_of(key), status]) >= FAILED_IN_A_SECTION
        return not is_section_broken and self.failed_in_a_row < FAILED_IN_A_ROW

    def note_failure(self, key: str, status: int | None) -> None:
        self.failed[section_of(key), status].add(key)
        self.failed_in_a_row += 1

    def note_overload(self) -> None:
        recent = [number for number in self.overloads if self.visits - number < RECENT_VISITS]
        self.overloads = [*recent, self.visits]
        self.overloaded_until = self.visits + RECENT_VISITS


class OverloadGuard:
    """One for each Visitor. Safe to use from several threads."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._counting = threading.Lock()

    def request_page(
        self,
        url: str,
        budget: Budget,
        known: Visit | None = None,
        *,
        fresh: bool = False,
        any_status: bool = False,
    ) -> Answer:
        """Request a page, and after a 5xx once more with no other request to its host under way."""
        request = partial(request_page, self._client, url, budget, known, fresh=fresh, any_status=any_status)
        answer = request()
        if answer.visit.status is None:
            return answer
        key = as_key(answer.visit.target or url)
        with self._counting:
            host = self._hosts[host_of(key)]
            host.visits += 1
        if _is_5xx(answer.visit):
            # One at a time, so that each knows how the retries before it ended.
            budget.acquire(host.retrying)
            try:
                if host.deserves_retry(key, answer.visit.status) and not self._client.is_paused(key):
                    answer = request(alone=True)
                    self._note_retry(host, key, answer.visit)
            finally:
                host.retrying.release()
        if _answers(answer.visit):
            host.failed_in_a_row = 0
        return answer

    def _note_retry(self, host: _Host, key: str, retry: Visit) -> None:
        if not _answers(retry):
            host.note_failure(key, retry.status)
            return
        host.note_overload()
        if len(host.overloads) >= OVERLOADS_TO_SLOW_DOWN:
            host.overloads.clear()
            self._client.lower_host_limit(key)


def _is_5xx(visit: Visit) -> bool:
    return visit.status is not None and 500 <= visit.status < 600


def _answers(visit: Visit) -> bool:
    return not visit.inconclusive and not _is_5xx(visit)
