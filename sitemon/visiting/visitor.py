"""Visits many pages, and finds what no single answer shows: a firewall, a host in trouble."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import islice

from sitemon.fetch.client import Client
from sitemon.fetch.errors import OutOfTime
from sitemon.fetch.limits import REQUESTS_PER_HOST, Budget
from sitemon.model.address import host_of, origin_of, page_key
from sitemon.model.usual import Usual
from sitemon.model.visit import BLOCKED, Visit
from sitemon.visiting.made_up import MadeUpUrls
from sitemon.visiting.overload import OverloadGuard
from sitemon.visiting.request import OUT_OF_REACH, is_refusal

MAX_INCONCLUSIVE_IN_A_ROW = 10
_ORIGINS_REMEMBERED = 20
_URLS_IN_HAND = 1_024


@dataclass
class _Batch:
    """One call of `visit`."""

    budget: Budget
    known: Mapping[str, Visit]
    fresh: bool
    progress: Callable[[], None]
    visits: dict[str, Visit] = field(default_factory=dict)
    read: dict[str, Visit] = field(default_factory=dict)  # those of them that sent HTML with 200
    refused: dict[str, Visit] = field(default_factory=dict)  # until `_settle_refusals` has tried another page


class Visitor:
    """One for each check, or round of follow-up visits."""

    def __init__(
        self,
        client: Client,
        homepage: str,
        given_up: Collection[str] = (),
        usual: Mapping[str, Usual] = {},
        *,
        is_strict: bool = False,
    ) -> None:
        """`usual` is that of the last round. For `is_strict`, see MadeUpUrls."""
        self.given_up = set(given_up)  # hosts that get no more visits
        self._client = client
        self._guard = OverloadGuard(client)
        self._homepage = homepage
        self._usual, self._is_strict = usual, is_strict
        self._made_up: dict[str, MadeUpUrls] = {}  # by origin
        self._answered: dict[str, str] = {}  # by origin, the last page that gave 200
        self._inconclusive: Counter[str] = Counter()  # by host, in a row
        self._last_start: datetime | None = None
        self._recording = threading.Lock()

    @property
    def usual(self) -> dict[str, Usual]:
        """By origin: what to store, and to give to the site's next Visitor."""
        learnt = {origin: made_up.usual for origin, made_up in self._made_up.items()}
        latest_first = learnt | {origin: old for origin, old in self._usual.items() if origin not in learnt}
        own_first = sorted(latest_first.items(), key=lambda item: item[0] != _origin(self._homepage))
        return dict(islice(own_first, _ORIGINS_REMEMBERED))

    def visit(
        self,
        urls: Sequence[str],
        budget: Budget,
        *,
        known: Mapping[str, Visit] = {},
        fresh: bool = False,
        per_second: float | None = None,
        progress: Callable[[], None] = lambda: None,
    ) -> dict[str, Visit]:
        """Visits start in the given order. Pages that the budget or their host did not allow are left out.

        A page in `known` is requested conditionally. `fresh` takes new connections and bypasses caches.
        """
        if fresh and urls:
            self._client.drop_connections()
        batch = _Batch(budget.part(), known, fresh, progress)
        waiting, taking = iter(dict.fromkeys(urls)), threading.Lock()

        def next_to_visit_in_parallel() -> str | None:
            with taking:
                for url in waiting:
                    if self._is_given_up(url):
                        continue
                    self._keep_pace(per_second, batch.budget)
                    if not self._client.crawl_delay(url):
                        return url
                    self._visit(url, batch)  # if workers raced for the few turns, the first pages could lose
            return None

        def work() -> None:
            with suppress(OutOfTime):
                for url in iter(next_to_visit_in_parallel, None):
                    self._visit(url, batch)

        with ThreadPoolExecutor(REQUESTS_PER_HOST, "visit") as pool:
            try:
                at_once = 1 if self._client.site.is_competitor else REQUESTS_PER_HOST
                workers = [pool.submit(work) for _ in urls[:at_once]]
                for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                    worker.result()
                with suppress(OutOfTime):
                    self._settle_refusals(batch)
                self._judge_by_made_up_urls(batch)
            finally:
                batch.budget.cancel()  # after Ctrl-C or an error, the other workers start no further page
        return {url: batch.visits[url] for url in urls if url in batch.visits}

    def _is_given_up(self, url: str) -> bool:
        with self._recording:  # which also waits while `_settle_refusals` tries another page
            if self._client.is_paused(url):
                self.given_up.add(_host(url))
            return _host(url) in self.given_up

    def _keep_pace(self, per_second: float | None, budget: Budget) -> None:
        clock = self._client.clock
        if per_second and self._last_start:
            passed = max((clock.now() - self._last_start).total_seconds(), 0)  # the clock may be set back
            if passed < 1 / per_second:
                budget.sleep(1 / per_second - passed)
        self._last_start = clock.now()

    def _visit(self, url: str, batch: _Batch) -> None:
        known = batch.known.get(url)
        visit, is_unchanged = self._guard.request_page(url, batch.budget, known, fresh=batch.fresh)
        address = visit.target or url
        if _is_200(visit):
            self._answered[_origin(address)] = address
            if visit.is_html and not is_unchanged:
                batch.read[url] = (
                    replace(visit, is_shell=True) if visit.has_scripts and visit.is_bare else visit
                )
        with self._recording:
            self._record(url, visit, batch)
            batch.progress()

    def _record(self, url: str, visit: Visit, batch: _Batch) -> None:
        host, is_refused = _host(url), is_refusal(visit.status) and not visit.inconclusive
        (batch.refused if is_refused else batch.visits)[url] = visit
        if not visit.inconclusive and not is_refused:
            self._inconclusive[host] = 0
        elif host and visit.inconclusive not in (BLOCKED, OUT_OF_REACH):
            self._inconclusive[host] += 1
        if self._inconclusive[host] >= MAX_INCONCLUSIVE_IN_A_ROW:
            self._settle_refusals(batch)
        if self._inconclusive[host] >= MAX_INCONCLUSIVE_IN_A_ROW or self._client.is_paused(url):
            self.given_up.add(host)

    def _settle_refusals(self, batch: _Batch) -> None:
        """A refusal is the page's own only if another page answers after it."""
        refused = {page_key(visit.target or url) for url, visit in batch.refused.items()}
        answers: dict[str, bool] = {}
        for url, visit in list(batch.refused.items()):
            origin = _origin(visit.target or url)
            if origin not in answers:
                answers[origin] = self._still_answers(origin, refused, batch)
            if answers[origin]:
                self._inconclusive[_host(url)] = 0
            else:
                visit = replace(visit, inconclusive=f"HTTP {visit.status}, and no other page answers")
            batch.visits[url] = visit
            del batch.refused[url]

    def _still_answers(self, origin: str, refused: Collection[str | None], batch: _Batch) -> bool:
        if _host(origin) in self.given_up:
            return False
        # An ordinary page comes first, since firewalls and caches often let the homepage through.
        earlier = (url for url, visit in batch.known.items() if _is_200(visit) and not visit.hops)
        for url in (self._answered.get(origin), self._start_of(origin), *earlier):
            if url and _origin(url) == origin and page_key(url) not in refused:
                return _is_200(self._guard.request_page(url, batch.budget, fresh=True).visit)
        return False

    def _start_of(self, url: str) -> str:
        origin = _origin(url)
        return self._homepage if _origin(self._homepage) == origin else f"{origin}/"

    def _judge_by_made_up_urls(self, batch: _Batch) -> None:
        by_origin = defaultdict[str, dict[str, Visit]](dict)
        for url, visit in batch.read.items():
            by_origin[_origin(visit.target or url)][url] = visit
            del batch.visits[url]
        for origin, pages in by_origin.items():
            if origin not in self._made_up:
                usual = self._usual.get(origin, Usual())
                self._made_up[origin] = MadeUpUrls(
                    self._client, self._guard, self._start_of(origin), usual, self._is_strict
                )
            judged = self._made_up[origin].judge(pages, batch.known, batch.budget, batch.fresh)
            batch.visits |= judged
            walled = sum(bool(visit.inconclusive) for visit in judged.values())
            if walled >= MAX_INCONCLUSIVE_IN_A_ROW and 2 * walled > len(pages):
                self.given_up.add(_host(origin))


def _is_200(visit: Visit) -> bool:
    return visit.status == 200 and not visit.inconclusive


@lru_cache(_URLS_IN_HAND)
def _host(url: str) -> str:
    key = page_key(url)
    return host_of(key) if key else ""


@lru_cache(_URLS_IN_HAND)
def _origin(url: str) -> str:
    key = page_key(url)
    return origin_of(key) if key else ""
