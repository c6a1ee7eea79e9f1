"""Web and mail addresses as people type them. No error here quotes a password."""

import base64
import re
from email.utils import getaddresses
from typing import NamedTuple
from urllib.parse import unquote

from sitemon.config.secret import Secret, between_variables, expand, literal, quoted
from sitemon.model.address import as_key, origin_of, page_key, resolve
from sitemon.model.errors import UsageError

_LOGIN = re.compile(r"((?:[A-Za-z]+://)?)([^/?#]*)@")
_BARE_HOST = re.compile(r"(?:localhost|[\w-]+(?:\.[\w-]+)+|\[[0-9A-Fa-f:]+\]|[\w-]+(?=:))(?::\d+)?(?:[/?]|$)")
_FILE_NAME = re.compile(r"[^/]*\.(?:xml|gz|txt|html?|toml|db|csv|json)(?:\?.*)?", re.IGNORECASE)
_MAILBOX = re.compile(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[\w-]+(?:\.[\w-]+)*")


class TypedUrl(NamedTuple):
    url: str  # absolute, without the login
    login: str | None  # "user:password", with its variables unexpanded

    @property
    def origin(self) -> str:
        return origin_of(as_key(self.url))

    def authorization(self, key: str) -> dict[str, Secret]:
        return {self.origin: Secret(self.login, key, basic_auth).checked()} if self.login else {}


def typed_url(text: str, base: str | None = None) -> TypedUrl:
    """A URL, a bare domain (which means https), or a path on `base`. Raises ValueError."""
    url, login = _split_login(text.strip())
    url, login_in_variable = _split_login(expand(url).strip())
    url = url.partition("#")[0]
    if base and url.startswith("/"):
        url = resolve(base, url) or url
    elif _BARE_HOST.match(url) and not _FILE_NAME.fullmatch(url):
        url = f"https://{url}"
    if page_key(url) is None:
        hint = "; in a password, write / as %2F, ? as %3F and # as %23" if re.search(":.*@", text) else ""
        raise ValueError(f'{quoted(text)} is not an http(s) URL such as "https://shop.example"{hint}')
    login = between_variables(login, unquote) or literal(unquote(login_in_variable))
    return TypedUrl(url, login or None)


def literal_url(text: str) -> TypedUrl:
    """One from the command line or a form, which never names a variable. Raises UsageError."""
    try:
        return typed_url(literal(text))
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def _split_login(address: str) -> tuple[str, str]:
    found = _LOGIN.match(address)
    # Without a scheme or a password, name@host is a mail address.
    if not found or not (found[1] or ":" in found[2]):
        return address, ""
    return found[1] + address[found.end() :], found[2]


def without_login(url: str) -> str:
    """Of a URL as the file has it."""
    rest, login = _split_login(url.strip())
    return rest if login else url


def with_login(url: str, other: str) -> str:
    """An absolute URL, with the login that is written in another."""
    return url.replace("://", f"://{_split_login(other.strip())[1]}@", 1)


def basic_auth(login: str) -> str:
    user, _, password = login.partition(":")
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def secret_url(text: str) -> str:
    if page_key(text.strip()) is None:
        raise ValueError("this is not a whole URL that starts with https:// or http://")
    return text.strip()


def apprise_url(text: str) -> str:
    if not re.match(r"[A-Za-z0-9]+://\S", text.strip()):
        raise ValueError('this is not an Apprise URL such as "slack://…" or "ntfy://…"')
    return text.strip()


class Mailbox(NamedTuple):
    name: str
    address: str  # ASCII


def mailboxes(text: str) -> list[Mailbox]:
    """Read `a@example.com, Name <b@example.com>`. Raises ValueError."""
    found = getaddresses([" ".join(text.replace(";", ",").split()).strip(", ")])
    whole = sum("@" in name for name, _ in found) + len(found) == text.count("@")
    if (
        "://" in text
        or not found
        or not whole
        or not all(_MAILBOX.fullmatch(address) for _, address in found)
    ):
        raise ValueError(f'{quoted(text)} is not a mail address such as "seo@example.com"')
    return [Mailbox(name, _with_ascii_domain(address)) for name, address in found]


def _with_ascii_domain(address: str) -> str:
    user, _, domain = address.rpartition("@")
    if domain.isascii():
        return address
    key = page_key(f"http://{domain}")
    if key is None:
        raise ValueError(f"{domain!r} is not a domain")
    return f"{user}@{key.split('/')[2]}"
