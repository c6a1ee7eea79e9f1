"""Whether sites can be reached at all: by the error of a check, or by asking for their robots.txt now."""

import math
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta

from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.model.address import as_key, origin_of
from sitemon.model.certificate import EXPIRED
from sitemon.model.errors import SitemonError
from sitemon.model.file import Failure

_TIMEOUT = timedelta(seconds=10)
_AT_ONCE = 100
# By the words of fetch/errors.py, which are all that a check stores. The site gave no HTTP answer.
_NETWORK_ERROR = re.compile(
    r"no whole answer|the (name|certificate|secure connection|connection to|proxy)|there is no network route"
    r"|\S+ (refused|closed) the connection"
)


def is_network_error(cause: str | None) -> bool:
    """A site with an expired certificate is not down, and its own message says what to do."""
    return bool(cause and _NETWORK_ERROR.match(cause) and not cause.startswith(EXPIRED))


class Reachability:
    """Asks each origin once."""

    def __init__(self, config: Config, clock: Clock) -> None:
        self._config, self._clock = config, clock
        self._errors: dict[str, str | None] = {}  # by origin

    def of(self, names: Iterable[str]) -> dict[str, str | None]:
        """Each site's network error, or None if it answers. Sites that cannot be asked are left out."""
        origins, new = dict[str, str](), dict[str, Site]()
        for name in filter(self._config.has_site, names):
            with suppress(SitemonError):  # an unset variable
                site = self._config.site(name)
                origins[name] = origin_of(as_key(site.url))
                if origins[name] not in self._errors:
                    new[origins[name]] = site
        pool = ThreadPoolExecutor(_AT_ONCE, "reach")
        asked = {origin: pool.submit(self._ask, site, origin) for origin, site in new.items()}
        # A request's own limit covers neither a look-up that hangs nor the wait for its host's turn.
        wait(asked.values(), (_TIMEOUT.total_seconds() + 2) * math.ceil(len(asked) / _AT_ONCE))
        for origin, answer in asked.items():
            with suppress(SitemonError):
                self._errors[origin] = answer.result() if answer.done() else "no answer in time"
        pool.shutdown(wait=False, cancel_futures=True)
        return {name: self._errors[origin] for name, origin in origins.items() if origin in self._errors}

    def _ask(self, site: Site, origin: str) -> str | None:
        from sitemon.fetch.client import Client  # slow to import

        once = site.model_copy(update={"retries": 0, "timeout": min(site.timeout, _TIMEOUT)})
        with Client(once, self._clock) as client:
            answer = client.download(f"{origin}/robots.txt", exempt=True)
        return answer.cause if isinstance(answer, Failure) and is_network_error(answer.cause) else None
