"""Keeps someone who reaches the dashboard from elsewhere from aiming sitemon at its own network."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sitemon.config.addresses import typed_address
from sitemon.config.secret import expand
from sitemon.config.validate import ADDRESS_KEYS
from sitemon.fetch.errors import OutOfReach
from sitemon.fetch.limits import Deadline
from sitemon.fetch.reach import Reach, host_and_port
from sitemon.model.errors import UsageError

_LOOKUPS_AT_ONCE = 32
_LOOKUP_SECONDS = 5
_HOW_TO_ALLOW = (
    "A dashboard that can be reached from elsewhere adds it only if the config file has "
    "`allow_private = true` under `[dashboard]`."
)
# Apprise's schemes that always go to their service, and those that go to the host in the address.
# Others can name a host in an option, or act on this machine.
_OWN_HOST = {"slack", "discord", "tgram", "gchat", "pover"}
_NAMED_HOST = {"https", "workflows", "ntfys", "mmosts", "rockets", "gotifys", "jsons"}


class Destination(NamedTuple):
    kind: str  # "site", or the key that names it
    written: str  # as in the file. For a site only the origin: one that is watched may get more sitemaps
    port: str = ""


def destinations(data: Mapping[str, Any]) -> set[Destination]:
    """From the file's text and not from the Config, which leaves out a table with an unset variable."""
    found = {Destination("site", origin) for site in data.get("sites", {}).values() for origin in _of(site)}
    smtp = data.get("smtp", {})
    for table in (smtp, *data.get("channels", {}).values()):
        found |= {Destination(key, table[key]) for key in ("webhook", "apprise", "token_url") if key in table}
    if "host" in smtp:
        found.add(Destination("host", smtp["host"], str(smtp.get("port", smtp.get("security")))))
    return found


def _of(site: Mapping[str, Any]) -> Iterator[str]:
    base = None
    for key in ADDRESS_KEYS:
        value = site.get(key, [])
        for written in [value] if isinstance(value, str) else value:
            try:
                address = typed_address(written, base)
            except ValueError:
                yield written
            else:
                base = base or address.url
                yield address.origin


def require_public(added: Collection[Destination]) -> None:
    hosts = sorted({host for destination in added for host in _hosts(destination)})
    with ThreadPoolExecutor(_LOOKUPS_AT_ONCE) as pool:
        refused = [
            host for host, is_public in zip(hosts, pool.map(_is_public, hosts), strict=True) if not is_public
        ]
    if refused:
        raise UsageError(f"{refused[0]} is a private or local address. {_HOW_TO_ALLOW}")


def _hosts(destination: Destination) -> set[str]:
    try:
        address = expand(destination.written).strip()
        if destination.kind == "host":
            return {address}
        if destination.kind == "apprise":
            scheme, _, rest = address.partition("://")
            # Apprise takes several addresses in one text, and reads a `template` from any file or host.
            is_plain = "://" not in unquote(rest) and "template" not in unquote(rest).lower()
            if not is_plain or scheme.lower() not in _OWN_HOST | _NAMED_HOST:
                raise ValueError
            if scheme.lower() in _OWN_HOST:
                return set()
            address = f"https://{rest}"
        # Parsers differ on odd addresses, so each one's host must pass.
        return {host_and_port(address)[0], urlsplit(address).hostname or ""}
    except ValueError:
        raise UsageError(f"It is unclear which machine this address leads to. {_HOW_TO_ALLOW}") from None


def _is_public(host: str) -> bool:
    try:
        Reach(()).check_for_proxy(host, 0, Deadline(_LOOKUP_SECONDS))  # refuses any private answer
    except OutOfReach:
        return False
    return True
