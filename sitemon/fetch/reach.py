"""Which machines a request may go to: public ones, and the hosts that the user typed."""

import socket
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import ada_url

from sitemon.fetch.errors import OutOfReach
from sitemon.fetch.limits import Deadline
from sitemon.model.address import page_key, without_www

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_LOCAL_ENDINGS = (".localhost", ".local", ".internal", ".home.arpa")
_LOOKUP_SECONDS_BEHIND_PROXY = 3


@lru_cache(maxsize=256)
def host_and_port(url: str) -> tuple[str, int]:
    parts = ada_url.URL(url)
    return parts.hostname.strip("[]"), int(parts.port or (443 if parts.protocol == "https:" else 80))


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip.sixtofour or ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def look_up(host: str, deadline: Deadline) -> list[str]:
    """The addresses of a name. The system's resolver takes no timeout, so a thread waits for it."""
    found: Future[list[str]] = Future()

    def ask() -> None:
        try:
            answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result(list(dict.fromkeys(str(answer[4][0]) for answer in answers)))
        except UnicodeError:  # a label that is empty or too long
            found.set_exception(socket.gaierror(socket.EAI_NONAME, "not a valid name"))
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return found.result(deadline.left())


class Reach:
    def __init__(self, typed: Iterable[str]) -> None:
        self._typed = {
            (without_www(host), port)
            for host, own_port in map(host_and_port, filter(page_key, typed))
            for port in (own_port, 80, 443)
        }

    def addresses(self, host: str, port: int, deadline: Deadline) -> list[str]:
        """Where to connect. The caller uses these and not the name, whose next answer could differ."""
        found = look_up(host, deadline)
        allowed = found if self._is_typed(host, port) else list(filter(is_public, found))
        if not allowed:
            raise _refusal(host, port)
        return allowed

    def check_for_proxy(self, host: str, port: int, deadline: Deadline) -> None:
        """The proxy picks the address, so any private answer refuses the name."""
        if self._is_typed(host, port):
            return
        try:
            found = look_up(host, Deadline(min(deadline.left(), _LOOKUP_SECONDS_BEHIND_PROXY)))
        except (socket.gaierror, TimeoutError):
            # Often only the proxy can resolve public names. That leaves the name's form to judge by.
            name = host.rstrip(".")
            allowed = "." in name and not name.endswith(_LOCAL_ENDINGS)
        else:
            allowed = all(map(is_public, found))
        if not allowed:
            raise _refusal(host, port)

    def _is_typed(self, host: str, port: int) -> bool:
        return (without_www(host), port) in self._typed


def _refusal(host: str, port: int) -> OutOfReach:
    return OutOfReach(
        f"{host} (port {port}) is a private or local address, where a remote file may not send sitemon;"
        " if it is yours, add a sitemap on it to `sitemaps`"
    )
