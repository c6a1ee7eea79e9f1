"""How many requests at once one client sends to each host."""

import threading
from collections.abc import Mapping

from sitemon.core.clock import Clock
from sitemon.fetch.limits import REQUESTS_PER_HOST
from sitemon.model.host import HostLimit


class HostLimits:
    """Safe to use from several threads."""

    def __init__(self, clock: Clock, stored: Mapping[str, HostLimit]) -> None:
        self._clock = clock
        self._limits = dict(stored)
        self._lock = threading.Lock()

    def current(self) -> dict[str, HostLimit]:
        """Only the hosts that get fewer than the usual number."""
        now = self._clock.now()
        with self._lock:
            self._limits = {
                host: eased
                for host, limit in self._limits.items()
                if (eased := limit.eased(now)).at_once < REQUESTS_PER_HOST
            }
            return dict(self._limits)

    def at_once(self, host: str) -> int:
        limit = self.current().get(host)
        return limit.at_once if limit else REQUESTS_PER_HOST

    def lower(self, host: str) -> None:
        lowered = HostLimit(max(self.at_once(host) - 1, 1), self._clock.now())
        with self._lock:
            self._limits[host] = lowered
