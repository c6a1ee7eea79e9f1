"""No problem is believed after one bad moment. Checks, the audit and `verify` all confirm by this."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.visit import Visit
from sitemon.pages.visitor import Visitor

CONFIRMED_BY = 3  # pages with one cause. After them, one visit is enough
SECOND_VISIT_TIME = timedelta(seconds=20)
RESTART_TAKES = 12  # times `confirm_after`
UNSTEADY = "two visits got different answers"

# For a URL and its visit: what is in doubt, in a value that pages with one cause share. None if nothing is.
Doubt = Callable[[str, Visit], Hashable | None]


class Looks(NamedTuple):
    final: dict[str, Visit]  # without the pages whose second visit there was no time for
    second: dict[str, Visit]


class Confirmer:
    def __init__(self, client: Client, visitor: Visitor) -> None:
        self._client, self._visitor = client, visitor
        self._confirmed: Counter[Hashable] = Counter()
        self._errors_last = False

    def confirm(
        self, first: Mapping[str, Visit], doubt: Doubt, budget: Budget, also: Sequence[str] = ()
    ) -> Looks:
        """Visits the doubtful pages and those in `also` again, after `confirm_after`."""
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
            is_steady = doubt(url, second[url]) in (unsure[url], None)
            final[url] = second[url] if is_steady else replace(second[url], inconclusive=UNSTEADY)
        return Looks(final, second)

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

    def _wait(self, times: int) -> float:
        seconds = times * self._client.site.confirm_after.total_seconds()
        self._client.clock.sleep(seconds)
        return seconds

    def _overtime(self, urls: Mapping[str, Visit] | Sequence[str]) -> Budget:
        """However slow the host and however little is left of the budget, one cause can be confirmed."""
        delay = max(map(self._client.crawl_delay, urls))
        return Budget(self._client.clock, SECOND_VISIT_TIME + timedelta(seconds=CONFIRMED_BY * delay))


def is_server_error(visit: Visit) -> bool:
    return not visit.inconclusive and (visit.status or 0) >= 500
