"""Under which names the dashboard answers, with which password, and how often that may be guessed."""

import hashlib
import hmac
import ipaddress
import logging
import math
import secrets
import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from sitemon.config.config import Config
from sitemon.core.clock import Clock
from sitemon.model.address import is_loopback
from sitemon.model.errors import UsageError

log = logging.getLogger(__name__)

SET_A_PASSWORD = 'Set `password = "${DASHBOARD_PASSWORD}"` under `[dashboard]` in the config.'


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def host_name(authority: str) -> str:
    """`Host:port` or `[::1]:port` without the port. Empty if it is neither."""
    try:
        parts = urlsplit(f"//{authority}")
        is_bare = parts.netloc == authority and "@" not in authority
        return (parts.hostname or "").rstrip(".").encode("idna").decode() if is_bare else ""
    except ValueError:
        return ""


class SignIns:
    """Who is signed in with one password. A cookie is worth nothing once its token is not here."""

    def __init__(self) -> None:
        self._tokens: set[str] = set()

    def __contains__(self, token: object) -> bool:
        return token in self._tokens

    def begin(self) -> str:
        self._tokens.add(token := secrets.token_urlsafe(24))
        return token

    def end(self, token: str) -> None:
        self._tokens.discard(token)


@dataclass(frozen=True)
class Access:
    listens_on: str
    names: frozenset[str]  # from `hosts` and `base_url`
    base_url: str | None
    password: str | None = field(repr=False)
    sign_ins: SignIns = field(default_factory=SignIns, compare=False)

    @classmethod
    def of(cls, config: Config, listens_on: str) -> "Access":
        settings, base_url = config.dashboard, config.base_url
        names = [*settings.hosts, urlsplit(base_url).netloc] if base_url else settings.hosts
        password = settings.password.reveal() if settings.password else None
        return cls(listens_on.lower(), frozenset(map(host_name, names)) - {""}, base_url, password or None)

    @classmethod
    def at_start(cls, config: Config, listens_on: str) -> "Access":
        access = cls.of(config, listens_on)
        if access.password is None and not is_loopback(access.listens_on):
            raise UsageError(
                f"On {listens_on} other machines could reach the dashboard, so it needs a password. "
                f"{SET_A_PASSWORD} Or leave out --host."
            )
        return access

    def after_edit(self, config: Config) -> "Access":
        """An edit can change the password, but only a restart can do away with it."""
        try:
            edited = self.of(config, self.listens_on)
        except UsageError as error:
            log.error("The dashboard keeps its old settings. %s", error)
            return self
        if self.password and not edited.password:
            log.warning("The config has no dashboard password any more. The old one holds until a restart.")
            edited = replace(edited, password=self.password)
        return replace(edited, sign_ins=self.sign_ins) if edited.password == self.password else edited

    @property
    def prefix(self) -> str:
        return urlsplit(self.base_url).path if self.base_url else ""

    @property
    def is_https(self) -> bool:
        return bool(self.base_url and self.base_url.lower().startswith("https:"))

    @property
    def outside_names(self) -> list[str]:
        return sorted(name for name in self.names if not is_loopback(name))

    def knows(self, host: str) -> bool:
        # Only a name can be pointed at this machine by a stranger's web page, so any number will do.
        is_number = address_of(host) is not None and not is_loopback(self.listens_on)
        return is_number or is_loopback(host) or host in self.names or host == self.listens_on


WINDOW = timedelta(minutes=1)
GUESSES_EACH = 5
GUESSES_IN_ALL = 60
_MOST_KNOWN = 1_000


class TooManyGuesses(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {seconds} s.")
        self.seconds = seconds


class Throttle:
    """The limit on all clients together spares those that have given the right password before.

    The same wrong password counts once, or a feed reader with an old one would lock its owner out.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._wrong: dict[tuple[str, bytes], datetime] = {}  # by client and hash of the guess
        self._known: dict[str, None] = {}
        self._lock = threading.Lock()

    def is_right(self, client: str, given: str, password: str) -> bool:
        guess, right = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, password))
        with self._lock:
            now = self._clock.now()
            self._wrong = {key: at for key, at in self._wrong.items() if now - WINDOW < at <= now}
            limits = [([at for (who, _), at in self._wrong.items() if who == client], GUESSES_EACH)]
            if client not in self._known:
                distinct = {tried: at for (_, tried), at in self._wrong.items()}
                limits.append((sorted(distinct.values()), GUESSES_IN_ALL))
            for times, most in limits:
                if len(times) >= most:
                    raise TooManyGuesses(math.ceil((times[-most] + WINDOW - now).total_seconds()))
            if not hmac.compare_digest(guess, right):
                self._wrong.setdefault((client, guess), now)
                return False
            self._known[client] = None
            if len(self._known) > _MOST_KNOWN:
                del self._known[next(iter(self._known))]
            return True
