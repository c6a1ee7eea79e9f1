"""The URLs that a page names: its links, its assets, its canonical and its translations."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import islice

from sitemon.model.address import origin_of, page_key, resolve
from sitemon.model.text import one_line

MAX_LINKS = 5_000
MAX_ASSETS = 200

_MAX_HREFLANG = 500
_MAX_URL = 4_000
_MAX_HREF = 2_000
_NO_CANONICAL_HAS = ("hreflang", "lang", "media", "type")  # Google ignores one that has
_SAME_ON_EVERY_PAGE = ("/", "https://", "http://")
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_HEADER_LINKS = re.compile(rf'<([^<>]*+)>((?:[^,"<]|{_QUOTED})*+)').findall
_PARAMETERS = re.compile(rf";\s*+([\w*-]++)\s*+(?:=\s*+({_QUOTED}|[^;]*+))?").findall

Link = Mapping[str, str]  # the attributes of a tag, or the parameters of a Link header with its "href"


def relations(link: Link) -> list[str]:
    return link.get("rel", "").lower().replace(",", " ").split()


def is_canonical(link: Link) -> bool:
    return "canonical" in relations(link) and not any(name in link for name in _NO_CANONICAL_HAS)


def hreflang_of(links: Iterable[Link], absolute: Callable[[str], str | None]) -> tuple[tuple[str, str], ...]:
    """Each language in lower case with its URL, sorted."""
    alternates = (link for link in links if "hreflang" in link and "alternate" in relations(link))
    pairs = (
        (one_line(link["hreflang"], 35).lower(), absolute(link.get("href", "")))
        for link in islice(alternates, _MAX_HREFLANG)
    )
    return tuple(sorted({(language, url) for language, url in pairs if language and url}))


def header_links(header: str) -> list[Link]:
    """The parser of requests stops at a quoted `=` or `;`, and keeps the case of names."""
    links: list[Link] = []
    for url, parameters in _HEADER_LINKS(header):
        # Of a repeated parameter, the first counts.
        link = {name.lower(): value.strip("\"' \t") for name, value in reversed(_PARAMETERS(parameters))}
        links.append(link | {"href": url})
    return links


def absolute_url(base: str, href: str) -> str | None:
    url = resolve(base, href.strip()) if href.strip() else None
    return url if url and len(url) <= _MAX_URL and page_key(url) else None


def keys_of(hrefs: Iterable[str], base: str, most: int) -> tuple[str, ...]:
    """In their order, each once, and without fragments."""
    base_key = page_key(base)
    root = origin_of(base_key) if base_key else base
    keys: dict[str, None] = {}
    for href in hrefs:
        written = href.partition("#")[0].strip()
        if not 0 < len(written) <= _MAX_HREF:
            continue
        # A site's menus repeat, and with the root as their base the cache serves every page.
        if key := _key(root if written.startswith(_SAME_ON_EVERY_PAGE) else base, written):
            keys[key] = None
            if len(keys) == most:
                break
    return tuple(keys)


@lru_cache(maxsize=8192)
def _key(base: str, href: str) -> str | None:
    url = resolve(base, href)
    key = page_key(url) if url else None
    is_shortened = key and "#" in key  # such a key cannot be requested
    return None if is_shortened else key
