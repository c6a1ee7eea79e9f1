"""No problem is believed after one bad moment. Checks, the audit and `verify` all confirm by this.

A page in doubt is visited again after `confirm_after`, on a new connection. That visit counts if the doubt is
gone, or has the same cause as before.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, count
from typing import Generic, NamedTuple, Protocol, TypeVar

from sitemon.core.progress import Progress, no_progress
from sitemon.core.spool import Spool, batched
from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.visit import Visit

CONFIRMED_BY = 3  # pages with one cause. After them, one visit is enough for a check
MOST_VISITS = 3  # to one page, where there is no time limit
SECOND_VISIT_TIME = timedelta(seconds=20)
RESTART_TAKES = 12  # times `confirm_after`
UNSTEADY = "two visits got different answers"
_NO_VISIT = Visit(inconclusive="not requested, since the host kept failing or asked for a pause")
_UNCONFIRMED = "no second visit confirmed its problem"
_BATCH = 200

T = TypeVar("T")

# For a page and its visit: what is in doubt, in a value that pages with one cause share. None if nothing is.
Doubt = Callable[[T, Visit], Hashable | None]


class Visits(Protocol):
    """What a Confirmer needs of a Visitor."""

    def visit(
        self, urls: Sequence[str], budget: Budget, *, fresh: bool, progress: Callable[[], None] = ...
    ) -> dict[str, Visit]: ...


class Looks(NamedTuple):
    final: dict[str, Visit]  # without the pages whose second visit there was no time for
    second: dict[str, Visit]


class _Pending(NamedTuple, Generic[T]):
    page: T
    url: str
    causes: tuple[Hashable, ...] = ()  # of the doubts so far
    last: Visit = _NO_VISIT  # the visit to report if no later one is made


class Confirmer:
    def __init__(self, client: Client, visitor: Visits, batch: int = _BATCH) -> None:
        self._client, self._visitor, self._batch = client, visitor, batch
        self._confirmed: Counter[Hashable] = Counter()
        self._errors_last = False

    def confirm(
        self, first: Mapping[str, Visit], doubt: Doubt[str], budget: Budget, also: Sequence[str] = ()
    ) -> Looks:
        """Within a budget, so a few pages stand for all with their cause. Also revisits those in `also`."""
        by_cause = defaultdict(list)
        for url, visit in first.items():
            if (cause := doubt(url, visit)) is not None and self._confirmed[cause] < CONFIRMED_BY:
                by_cause[cause].append(url)
        if not by_cause and not also:
            return Looks(dict(first), {})
        self._wait(1)
        overtime = self._overtime(first)
        samples = [url for urls in by_cause.values() for url in urls[:CONFIRMED_BY]]
        second = self.visit_again([*samples, *also], overtime, budget)
        unsure: dict[str, Hashable] = {}
        for cause, urls in by_cause.items():
            if all(url in second and doubt(url, second[url]) == cause for url in urls[:CONFIRMED_BY]):
                self._confirmed[cause] += len(urls[:CONFIRMED_BY])
            if self._confirmed[cause] < CONFIRMED_BY:
                unsure |= dict.fromkeys(urls, cause)
        second |= self.visit_again([url for url in unsure if url not in second], overtime, budget)
        final = {url: visit for url, visit in first.items() if url in second or url not in (*unsure, *also)}
        for url in unsure.keys() & second.keys():
            is_steady = _is_steady(doubt(url, second[url]), [unsure[url]])
            final[url] = second[url] if is_steady else replace(second[url], inconclusive=UNSTEADY)
        return Looks(final, second)

    def confirm_each(
        self,
        pages: Spool[T],
        url_of: Callable[[T], str],
        doubt: Doubt[T],
        progress: Progress = no_progress,
    ) -> Iterator[tuple[T, Visit]]:
        """Visits any number of pages, with no time limit. All that are in doubt share each wait."""
        pending = Spool(_Pending(page, url_of(page)) for page in pages)
        for number in range(MOST_VISITS):
            if number:
                progress(f"{len(pending):,} in doubt; waiting to visit again")
                self._wait(1)
            budget, has_answers = Budget(self._client.clock), False
            answered, unanswered = Spool[_Pending[T]](), Spool[_Pending[T]]()
            for (page, url, causes, _), visit in self._visit_all(pending, budget, number > 0, progress):
                has_answers |= not visit.inconclusive
                cause = doubt(page, visit)
                if cause and visit.inconclusive:
                    unanswered.append(_Pending(page, url, causes, visit))
                elif causes and visit.inconclusive:
                    yield (
                        page,
                        replace(visit, inconclusive=f"{causes[-1]} at first, and then: {visit.inconclusive}"),
                    )
                elif _is_steady(cause, causes):
                    yield page, visit
                else:
                    unconfirmed = replace(visit, text=(), inconclusive=_UNCONFIRMED)
                    answered.append(_Pending(page, url, (*causes, cause), unconfirmed))
            # The unanswered go last, since they may get their host given up.
            pending = Spool(chain(answered, unanswered))
            is_down = not has_answers and not budget.has_time()
            if is_down or not pending:
                break
        yield from ((page, last) for page, _, _, last in pending)

    def is_a_restart(self, failing: Sequence[str], budget: Budget) -> bool:
        """Waits as long as a server takes to restart, and asks whether some of these pages answer again."""
        if self._errors_last or not failing:
            return False
        budget.extend(self._wait(RESTART_TAKES))
        later = self.visit_again(failing[:CONFIRMED_BY], self._overtime(failing), budget)
        self._errors_last = 2 * sum(map(is_server_error, later.values())) > len(later)
        if not self._errors_last:
            self._confirmed.clear()
        return not self._errors_last

    def visit_again(self, urls: Sequence[str], *budgets: Budget) -> dict[str, Visit]:
        """On new connections, for as long as any of the budgets lasts."""
        visits: dict[str, Visit] = {}
        for budget in budgets:
            visits |= self._visitor.visit([url for url in urls if url not in visits], budget, fresh=True)
        return visits

    def _visit_all(
        self, pending: Spool[_Pending[T]], budget: Budget, fresh: bool, progress: Progress
    ) -> Iterator[tuple[_Pending[T], Visit]]:
        step, done = "visiting again" if fresh else "visiting pages", count(1)
        for batch in batched(pending, self._batch):
            urls = [one.url for one in batch]
            visits = self._visitor.visit(
                urls, budget, fresh=fresh, progress=lambda: progress(step, next(done), len(pending))
            )
            yield from ((one, visits.get(one.url, one.last)) for one in batch)

    def _wait(self, times: int) -> float:
        seconds = times * self._client.site.confirm_after.total_seconds()
        self._client.clock.sleep(seconds)
        return seconds

    def _overtime(self, urls: Mapping[str, Visit] | Sequence[str]) -> Budget:
        """However slow the host and however little is left of the budget, one cause can be confirmed."""
        delay = max(map(self._client.crawl_delay, urls))
        return Budget(self._client.clock, SECOND_VISIT_TIME + timedelta(seconds=CONFIRMED_BY * delay))


def _is_steady(cause: Hashable | None, earlier: Collection[Hashable]) -> bool:
    return cause is None or cause in earlier


def is_server_error(visit: Visit) -> bool:
    return not visit.inconclusive and (visit.status or 0) >= 500
