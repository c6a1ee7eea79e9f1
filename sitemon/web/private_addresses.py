"""Keeps someone who reaches the dashboard from elsewhere from aiming sitemon at its own network."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sitemon.config.addresses import typed_url
from sitemon.config.secret import expand
from sitemon.config.validate import URL_KEYS
from sitemon.config.values import nearest
from sitemon.fetch.errors import OutOfReach
from sitemon.fetch.limits import Deadline
from sitemon.fetch.reach import Reach, host_and_port

_LOOKUPS_AT_ONCE = 32
_LOOKUP_SECONDS = 5
_HOW_TO_ALLOW = (
    "A dashboard that can be reached from elsewhere adds it only if the config file has "
    "`allow_private = true` under `[dashboard]`."
)
# Apprise's schemes that always go to their service, and those that go to the host in the URL.
# Others can name a host in an option, or act on this machine.
_OWN_HOST = {"slack", "discord", "tgram", "gchat", "pover"}
_NAMED_HOST = {"https", "workflows", "ntfys", "mmosts", "rockets", "gotifys", "jsons"}


class Destination(NamedTuple):
    kind: str  # "site", or the key that names it
    written: str  # as in the file. For a site only the origin: one that is watched may get more sitemaps
    port: str = ""


def destinations(data: Mapping[str, Any]) -> dict[Destination, str]:
    """Each with its key. From the file's text, since the Config leaves out a table with an unset variable."""
    sites, smtp = data.get("sites", {}).values(), data.get("smtp", {})
    found = {Destination("site", origin): key for site in sites for key, origin in _origins_of(site)}
    for table in (smtp, *data.get("channels", {}).values()):
        found |= {
            Destination(key, table[key]): key for key in ("webhook", "apprise", "token_url") if key in table
        }
    if "host" in smtp:
        found[Destination("host", smtp["host"], str(smtp.get("port", smtp.get("security"))))] = "host"
    return found


def _origins_of(site: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    base, origin = None, None
    for key in URL_KEYS:
        value = site.get(key, [])
        for written in [value] if isinstance(value, str) else value:
            try:
                typed = typed_url(written, base)
            except ValueError:
                yield key, written
                continue
            if typed.origin != origin:  # a path on the site's URL is no destination of its own
                yield key, typed.origin
            base, origin = base or typed.url, origin or typed.origin


def refusals(added: Mapping[Destination, str]) -> Iterator[tuple[str, str]]:
    """The key and the cause for each destination that is not clearly public."""
    keys: dict[str, str] = {}  # by host
    for destination, key in added.items():
        try:
            keys |= dict.fromkeys(sorted(_hosts(destination)), key)
        except ValueError:
            yield (
                key,
                f"It is unclear which machine this URL leads to. {_guess(destination)}{_HOW_TO_ALLOW}",
            )
    with ThreadPoolExecutor(_LOOKUPS_AT_ONCE) as pool:
        are_public = list(pool.map(_is_public, keys))
    for (host, key), is_public in zip(keys.items(), are_public, strict=True):
        if not is_public:
            yield key, f"{host} is a private or local address. {_HOW_TO_ALLOW}"


def _guess(destination: Destination) -> str:
    scheme = destination.written.partition("://")[0].lower()
    close = nearest(scheme, _OWN_HOST) if destination.kind == "apprise" else None
    return f"Did you mean {close}://? " if close not in (None, scheme) else ""


def _hosts(destination: Destination) -> set[str]:
    """Raises ValueError if they are unclear."""
    url = expand(destination.written).strip()
    if destination.kind == "host":
        return {url}
    if destination.kind == "apprise":
        scheme, _, rest = url.partition("://")
        # Apprise takes several URLs in one text, and reads a `template` from any file or host.
        is_plain = "://" not in unquote(rest) and "template" not in unquote(rest).lower()
        if not is_plain or scheme.lower() not in _OWN_HOST | _NAMED_HOST:
            raise ValueError
        if scheme.lower() in _OWN_HOST:
            return set()
        url = f"https://{rest}"
    # Parsers differ on odd URLs, so each one's host must pass.
    return {host_and_port(url)[0], urlsplit(url).hostname or ""}


def _is_public(host: str) -> bool:
    try:
        Reach(()).check_for_proxy(host, 0, Deadline(_LOOKUP_SECONDS))  # refuses any private answer
    except OutOfReach:
        return False
    return True
