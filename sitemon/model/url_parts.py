"""A URL without the parts that sites often respell: its scheme, host and ending."""

import re
from typing import NamedTuple

_EXTENSIONS = (".html", ".htm")
_INDEX_PAGES = ("/index.html", "/index.htm")
_TRACKING = re.compile(r"(utm_\w+|\w*clid|[gw]braid|srsltid|mc_[ce]id|_ga|_gl)=", re.IGNORECASE)


class Parts(NamedTuple):
    origin: str
    stem: str  # the path without its ending
    ending: str  # a trailing slash, `.html` or `/index.html`
    query: str

    @property
    def host(self) -> str:
        return self.origin.partition("://")[2]


def parts_of(key: str) -> Parts:
    return Parts._make(plain_parts(key))


def plain_parts(key: str) -> tuple[str, str, str, str]:
    """Without names, which double the cost. Every move of a migration passes here four times."""
    query = ""
    if "?" in key:
        key, mark, query = key.partition("?")
        query = mark + query
    start = key.index("/", 8)
    stem = key.rstrip("/")
    if key[-1] in "lmLM" and (lower := key[start:].lower()).endswith(_EXTENSIONS):
        stem = key[: key.rindex("/" if lower.endswith(_INDEX_PAGES) else ".")]
    return key[:start], stem[start:], key[len(stem) :], query


def loose_path(key: str) -> str:
    """What is left of a URL without scheme, host, case, trailing slash and `.html`."""
    _, stem, _, query = plain_parts(key)
    return stem.lower() + query


def last_segment(key: str) -> str:
    _, stem, _, query = plain_parts(key)
    return stem.rpartition("/")[2].lower() + query


def segments_of(key: str) -> list[str]:
    return plain_parts(key)[1].lower().split("/")[1:]


def is_tracking(pair: str) -> bool:
    """Whether a pair of a query only says where the visitor came from."""
    return bool(_TRACKING.match(pair))


def without_tracking(url: str) -> str:
    """As the site would list a URL that was copied from a browser or a campaign."""
    path, _, query = url.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not is_tracking(pair)]
    if kept == pairs:
        return url
    return f"{path}?{'&'.join(kept)}" if kept else path
