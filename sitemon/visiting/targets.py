"""Requests the URLs that pages link to and load, each once, and confirms those that are broken."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from itertools import chain

from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.visit import Visit
from sitemon.visiting.confirm import Confirmer, is_server_error
from sitemon.visiting.link_rules import as_asset, fault_of
from sitemon.visiting.visitor import Visitor

_OVERTIME = timedelta(seconds=20)  # a slow site's pages must not leave its assets unseen


class Targets:
    def __init__(self, client: Client, visitor: Visitor) -> None:
        self._clock, self._visitor, self._confirmer = client.clock, visitor, Confirmer(client, visitor)
        self.tried: set[str] = set()
        self.faults: dict[str, str | None] = {}  # of those with a conclusive visit
        self.has_faults = False

    def note(self, key: str, visit: Visit) -> None:
        """A confirmed visit that was made for another reason."""
        self.tried.add(key)
        if not visit.inconclusive:
            self.faults[key] = fault_of(visit)
            self.has_faults |= bool(self.faults[key])

    def request(
        self,
        assets: Sequence[str],
        links: Sequence[str],
        budget: Budget,
        per_second: float | None = None,
        have_worked: Collection[str] = (),
    ) -> dict[str, Visit]:
        """Returns the visits that were made. A server error of a URL that has worked may be a restart."""
        wanted, are_assets = [key for key in chain(assets, links) if key not in self.tried], {*assets}

        def as_wanted(key: str, visit: Visit) -> Visit:
            return as_asset(visit) if key in are_assets else visit

        def doubt(key: str, visit: Visit) -> str | None:
            return None if visit.inconclusive else fault_of(as_wanted(key, visit))

        first: dict[str, Visit] = {}
        for time in (budget, Budget(self._clock, _OVERTIME)) if wanted else ():
            first |= self._visitor.visit(
                [key for key in wanted if key not in first], time, per_second=per_second
            )
        final = self._confirmer.confirm(first, doubt, budget).final
        failing = [key for key, visit in final.items() if is_server_error(visit) and key in have_worked]
        if self._confirmer.is_a_restart(failing, budget):
            final = {key: visit for key, visit in final.items() if not is_server_error(visit)}
        final = {key: as_wanted(key, visit) for key, visit in final.items()}
        for key, visit in final.items():
            self.note(key, visit)
        return final
