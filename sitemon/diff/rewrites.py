"""How one URL can be rewritten into another, and what such a rule is called."""

import re
from functools import lru_cache
from typing import NamedTuple

from sitemon.model.address import date_length, is_language
from sitemon.model.url_parts import plain_parts

_VERSION = re.compile(
    r"(?:v|[a-z]+[-_]v?)?(\d+(?:[._-](?:\d+|x))*(?:[._-]?(?:a|b|rc|alpha|beta|dev|pre|lts)[.-]?\d*)?)"
    r"|(latest|stable|current|next|nightly|dev|devel|main|master)"
).fullmatch
# Narrower than in a path, since `web-2` and `pr-12` name a server or a preview.
_HOST_VERSION = re.compile(r"(?:[a-z]+-)?v\d.*|\d+(?:-(?:\d+|x))*|latest|stable").fullmatch


class PrefixRule(NamedTuple):
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def swaps_language(self) -> bool:
        """Then the two pages are translations, and one was dropped while the other was launched."""
        for old, new in zip(self.old, self.new, strict=False):
            if old != new:
                return is_language(old) and is_language(new)
        return False

    @property
    def swaps_version(self) -> bool:
        """Then the two pages describe different releases, and one was retired while the other came out."""
        old, new = ({found[1] or found[2] for found in map(_VERSION, side) if found} for side in self)
        return bool(old - new and new - old)

    @property
    def swaps_date(self) -> bool:
        return all(any(map(str.isdigit, "".join(side))) for side in self)

    @property
    def likeness(self) -> int:
        return len(set(self.old) & set(self.new))


def rule_between(old: list[str], new: list[str]) -> PrefixRule:
    """What is left of two paths without the segments that they end in alike."""
    old_end, new_end = len(old), len(new)
    while old_end and new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return _for_any_date(tuple(old[:old_end]), tuple(new[:new_end]))


@lru_cache(maxsize=1024)
def _for_any_date(old: tuple[str, ...], new: tuple[str, ...]) -> PrefixRule:
    """`/2019/05/ → /blog/` as `/YYYY/MM/ → /blog/`, unless the date itself changes."""
    rule = PrefixRule(old, new)
    (old, old_date), (new, new_date) = map(without_date, rule)
    if rule.swaps_version or any(one != other for one, other in zip(old_date, new_date, strict=False)):
        return rule
    return PrefixRule(old, new)


def without_date(folders: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """With placeholders for their first date, and that date."""
    for start in range(len(folders)):
        if length := date_length(folders[start:]):
            names = ("YYYY-MM-DD"[: len(folders[start])], "MM", "DD")[:length]
            return (*folders[:start], *names, *folders[start + length :]), folders[start : start + length]
    return folders, ()


def host_swaps_edition(old: str, new: str) -> bool:
    return _subdomain_swaps_edition(old.split("/", 3)[2], new.split("/", 3)[2])


@lru_cache(maxsize=1024)
def _subdomain_swaps_edition(old: str, new: str) -> bool:
    """Whether one language or version replaces another, as in `v1.docs.example` and `v2.docs.example`."""
    hosts = [host.partition(":")[0].split(".") for host in (old, new)]
    if any(labels[-1].isdigit() for labels in hosts):  # an IP address
        return False
    subdomains = [tuple(labels[:-2]) for labels in hosts]
    versions = PrefixRule(*(tuple(filter(_HOST_VERSION, labels)) for labels in subdomains))
    return versions.swaps_version or PrefixRule(*subdomains).swaps_language


def describe(old: str, new: str, prefix: PrefixRule | None = None) -> str:
    """The rule's name. Empty if their hosts show that the two are different pages."""
    (old_origin, old_stem, old_ending, _), (origin, stem, ending, _) = plain_parts(old), plain_parts(new)
    endings = (old_ending, ending) if old_stem and stem else ("", "")
    return _describe(old_origin, origin, prefix, endings, prefix is None and old_stem != stem)


def describe_respelling(old: str, new: str, path: str) -> str:
    """As `describe`, in a third of the time, for two URLs that have this loose path."""
    (old_start, _, old_end), (new_start, _, new_end) = old.partition(path or "/"), new.partition(path or "/")
    return _describe_around(old_start, old_end, new_start, new_end) or describe(old, new)


@lru_cache(maxsize=1024)
def _describe_around(old_start: str, old_end: str, new_start: str, new_end: str) -> str | None:
    """By what stands before and after a path that two URLs share. None unless that is a whole path."""
    if old_start.count("/") == new_start.count("/") == 2:
        return describe(f"{old_start}/page{old_end}", f"{new_start}/page{new_end}")
    return None


@lru_cache(maxsize=1024)
def _describe(
    old_origin: str, new_origin: str, prefix: PrefixRule | None, endings: tuple[str, str], recased: bool
) -> str:
    schemes, hosts = zip(old_origin.split("://"), new_origin.split("://"), strict=True)
    if _subdomain_swaps_edition(*hosts):
        return ""
    steps = [f"{old} → {new}" for old, new in (schemes, hosts) if old != new]
    if prefix:
        steps.append(" → ".join("/" + "".join(f"{segment}/" for segment in side) for side in prefix))
    if endings[0] != endings[1]:
        old, new = ("trailing slash" if ending == "/" else ending for ending in endings)
        steps.append(f"{old} → {new}" if old and new else f"{old} dropped" if old else f"{new} added")
    if recased:
        steps.append("letter case changed")
    return ", ".join(steps) or "address respelled"
