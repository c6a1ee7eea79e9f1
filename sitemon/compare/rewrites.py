"""How one address turns into another, in words that name the rule and not the page."""

from functools import lru_cache
from typing import NamedTuple

from sitemon.model.address import is_language

REDIRECTED = "redirected to a new page"

_EXTENSIONS = (".html", ".htm")
_INDEX_PAGES = ("/index.html", "/index.htm")


class Parts(NamedTuple):
    scheme: str
    host: str
    stem: str  # the path without its ending
    ending: str  # a last slash, `.html` or `/index.html`
    query: str

    @property
    def segments(self) -> list[str]:
        return self.stem.lower().split("/")[1:]


def parts_of(key: str) -> Parts:
    address, mark, query = key.partition("?")
    scheme, _, host, path = address.split("/", 3)
    path = "/" + path
    lower = path.lower()
    if lower.endswith(_INDEX_PAGES):
        cut = path.rindex("/")
    elif lower.endswith(_EXTENSIONS):
        cut = path.rindex(".")
    else:
        cut = len(path.rstrip("/"))
    return Parts(scheme[:-1], host, path[:cut], path[cut:], mark + query)


def loose_path(key: str) -> str:
    """What is left of an address without scheme, host, case, last slash and `.html`."""
    parts = parts_of(key)
    return parts.stem.lower() + parts.query


class PrefixRule(NamedTuple):
    old: tuple[str, ...]
    new: tuple[str, ...]

    @classmethod
    def between(cls, old: list[str], new: list[str]) -> "PrefixRule":
        """What is left of two paths without the segments that they end in alike."""
        shared = 0
        while shared < min(len(old), len(new)) and old[-1 - shared] == new[-1 - shared]:
            shared += 1
        return cls(tuple(old[: len(old) - shared]), tuple(new[: len(new) - shared]))

    @property
    def swaps_language(self) -> bool:
        """Then the two pages are translations, and one was dropped while the other was launched."""
        for old, new in zip(self.old, self.new, strict=False):
            if old != new:
                return is_language(old) and is_language(new)
        return False

    @property
    def swaps_date(self) -> bool:
        return all(any(map(str.isdigit, "".join(side))) for side in self)

    @property
    def likeness(self) -> int:
        return len(set(self.old) & set(self.new))


def describe(old: Parts, new: Parts, prefix: PrefixRule | None = None) -> str:
    endings = (old.ending, new.ending) if old.stem and new.stem else ("", "")
    recased = prefix is None and old.stem != new.stem
    return _describe((old.scheme, new.scheme), (old.host, new.host), prefix, endings, recased)


@lru_cache(maxsize=1024)
def _describe(
    schemes: tuple[str, str],
    hosts: tuple[str, str],
    prefix: PrefixRule | None,
    endings: tuple[str, str],
    recased: bool,
) -> str:
    steps = [f"{old} → {new}" for old, new in (schemes, hosts) if old != new]
    if prefix:
        steps.append(" → ".join("/" + "".join(f"{segment}/" for segment in side) for side in prefix))
    if endings[0] != endings[1]:
        old, new = ("trailing slash" if ending == "/" else ending for ending in endings)
        steps.append(f"{old} → {new}" if old and new else f"{old} dropped" if old else f"{new} added")
    if recased:
        steps.append("letter case changed")
    return ", ".join(steps) or "address respelled"
