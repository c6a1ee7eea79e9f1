"""Visits many pages, and finds what no single answer shows: a firewall, a soft 404, a host in trouble."""

import re
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import unquote

from sitemon.fetch.client import Client
from sitemon.fetch.errors import OutOfTime
from sitemon.fetch.limits import REQUESTS_PER_HOST, Budget
from sitemon.model.address import host_of, origin_of, page_key, path_of
from sitemon.model.visit import BLOCKED, Visit
from sitemon.pages.overload import OverloadGuard
from sitemon.pages.request import OUT_OF_REACH, is_refusal, same_page

MAX_INCONCLUSIVE_IN_A_ROW = 10


@dataclass
class _Batch:
    """One call of `visit`."""

    budget: Budget
    known: Mapping[str, Visit]
    fresh: bool
    progress: Callable[[], None]
    visits: dict[str, Visit] = field(default_factory=dict)
    refused: dict[str, Visit] = field(default_factory=dict)  # until `_settle_refusals` has tried another page


class Visitor:
    """One for each check, or round of follow-up visits."""

    def __init__(self, client: Client, homepage: str, given_up: Collection[str] = ()) -> None:
        self.given_up = set(given_up)  # hosts that get no more visits
        self._client = client
        self._guard = OverloadGuard(client)
        self._homepage = homepage
        self._made_up_name = f"sitemon-no-such-page-{secrets.token_hex(6)}"
        self._references: dict[str, Visit] = {}  # what made-up URLs and homepages gave
        self._answered: dict[str, str] = {}  # by origin, the last page that gave 200
        self._inconclusive: Counter[str] = Counter()  # by host, in a row
        self._last_start: datetime | None = None
        self._recording = threading.Lock()
        self._reference_locks: dict[str, threading.Lock] = {}  # by URL, so that each is requested once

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
        known, start = batch.known.get(url), self._start_of(url)
        is_start = same_page(url, start)
        with self._reference_locks.setdefault(start, threading.Lock()) if is_start else nullcontext():
            visit, is_unchanged = self._guard.request_page(url, batch.budget, known, fresh=batch.fresh)
            if is_start and _is_200(visit):
                self._references[start] = visit
        address = visit.target or url
        if _is_200(visit):
            self._answered[_origin(address)] = address
            if visit.is_html and not is_start and not is_unchanged:
                visit = self._with_soft_404(address, visit, batch.budget, known)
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

    def _with_soft_404(self, url: str, visit: Visit, budget: Budget, known: Visit | None) -> Visit:
        made_up = self._reference(f"{_origin(url)}/{self._made_up_name}", budget)
        if not made_up.inconclusive:
            if made_up.hops or not self._looks_like(made_up, url, visit):
                return visit
            start = self._reference(self._start_of(url), budget)
            if not start.inconclusive:
                start_url = start.target or self._start_of(url)
                return replace(visit, soft_404=not self._looks_like(made_up, start_url, start))
        # It cannot be judged now. So it stays what it was, and its next visit reads it whole again.
        was_soft = bool(known and known.soft_404 and _text_of(known) == _text_of(visit))
        return visit if made_up.blocked else replace(visit, soft_404=was_soft, validators=None)

    def _reference(self, url: str, budget: Budget) -> Visit:
        if url not in self._references:
            with self._reference_locks.setdefault(url, threading.Lock()):
                if url not in self._references:
                    self._references[url] = self._guard.request_page(url, budget, any_status=True).visit
        return self._references[url]

    def _looks_like(self, made_up: Visit, url: str, visit: Visit) -> bool:
        """Whether a page says what the made-up URL does, apart from quoting its own path."""
        pieces, said = _text_of(made_up).split(self._made_up_name), _text_of(visit)
        if not said.strip() or not said.startswith(pieces[0]) or not said.endswith(pieces[-1]):
            return False
        own_path = "(?:" + "|".join(map(re.escape, _spellings(url))) + ")"
        return bool(re.fullmatch(own_path.join(map(re.escape, pieces)), said))


def _is_200(visit: Visit) -> bool:
    return visit.status == 200 and not visit.inconclusive


def _text_of(visit: Visit) -> str:
    return "\n".join((visit.title or "", visit.h1 or "", *visit.text))


def _spellings(url: str) -> Iterable[str]:
    """How a not-found page may quote a URL, after its origin and first slash."""
    whole = path_of(page_key(url) or url)[1:]
    path = whole.partition("?")[0]
    forms = (whole, path, path.rstrip("/"), path.rstrip("/").rpartition("/")[2])
    return {spelling for form in forms for spelling in (form, unquote(form))}


def _host(url: str) -> str:
    key = page_key(url)
    return host_of(key) if key else ""


def _origin(url: str) -> str:
    key = page_key(url)
    return origin_of(key) if key else ""
