"""Whether two answers say the same, apart from words with a digit, such as a request's id."""

import re
import zlib
from collections.abc import Collection
from urllib.parse import unquote

from sitemon.model.usual import Gist
from sitemon.model.visit import Visit

_OPENING = 500  # characters

# Some scripts have no spaces, so any other letter is a word by itself.
_WORDS = re.compile(r"[a-z0-9_][a-z0-9_-]*|\w").findall
_HAS_DIGIT = re.compile(r"\d").search


def is_same(one: Visit, other: Visit, quoted: Collection[str] = ()) -> bool:
    """In title and main text. The words of the `quoted` URLs do not count."""
    ignored = {word for url in quoted for word in _words(f"{url} {unquote(url)}")}
    if _words(one.title or "", ignored) != _words(other.title or "", ignored):
        return False
    return _words(text_of(one), ignored) == _words(text_of(other), ignored)


def has_words(visit: Visit) -> bool:
    return bool(_words(visit.title or "") or _words(text_of(visit)))


def text_of(visit: Visit) -> str:
    return "\n".join((visit.h1 or "", *visit.text))


def gist_of(visit: Visit) -> Gist:
    text = "" if visit.is_bare else _digest(text_of(visit))
    return Gist(visit.status, _digest(visit.title or ""), text, bool(visit.noindex))


def opening_of(visit: Visit) -> str:
    """A digest that is quick to make, and that pages with the same answer nearly always share."""
    return _digest(f"{visit.title or ''}\n{text_of(visit)[:_OPENING]}")


def _digest(text: str) -> str:
    words = _words(text)
    return f"{zlib.crc32(' '.join(words).encode()):08x}" if words else ""


def _words(text: str, ignored: Collection[str] = ()) -> list[str]:
    return [word for word in _WORDS(text.lower()) if word not in ignored and not _HAS_DIGIT(word)]
