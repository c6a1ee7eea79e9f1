"""Slips in a newly typed URL or name. A config that has one already still loads."""

import re
from urllib.parse import urlsplit

from sitemon.config.addresses import typed_url
from sitemon.config.config import is_pattern
from sitemon.config.secret import literal
from sitemon.config.validate import check_name
from sitemon.model.address import as_key

_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*\.?|[0-9a-f:.]*:[0-9a-f:.]*").fullmatch
_SECOND_SCHEME = re.compile(r"^\w+://([^/?]*https?:/|https?/)|[\s,;]https?://", re.IGNORECASE).search


def new_url(text: str, base: str | None = None) -> str:
    """Absolute, and without its login. Raises ValueError."""
    url = typed_url(literal(text), base).url
    check_host(url)
    return url


def check_host(url: str) -> None:
    """Raises ValueError, which quotes no more than the host: the rest may be a secret."""
    if _SECOND_SCHEME(url):
        raise ValueError("this has http:// or https:// twice; give one URL")
    host = urlsplit(as_key(url)).hostname or ""
    if not _HOST_NAME(host):
        raise ValueError(f"{host!r} is not a host name, which has only letters, digits, hyphens and dots")


def new_name(text: str) -> str:
    """Of a site or a channel. Raises ValueError."""
    name = text.strip()
    check_name(name)
    if is_pattern(name):
        raise ValueError(f"The name {name!r} would be read as a glob or a tag. Choose another")
    if {".", ".."} & set(name.split("/")):
        raise ValueError(f"A browser cannot open a page with the name {name!r}. Choose another")
    return name
