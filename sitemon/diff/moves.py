"""Which missing and new addresses are one page, and by what rewrite.

Each pass sorts both sides by what a pair must share and looks only inside the groups, so the cost is that of
a sort.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, product
from operator import itemgetter
from typing import NamedTuple

from sitemon.diff.sessions import without_session_id
from sitemon.model.address import date_length, is_language
from sitemon.model.change import Change, Kind, Silent
from sitemon.spool import SortedSpool, Spool

REDIRECTED = "redirected to a new page"

_EXTENSIONS = (".html", ".htm")
_INDEX_PAGES = ("/index.html", "/index.htm")
_VERSION = re.compile(
    r"(?:v|[a-z]+[-_]v?)?(\d+(?:[._-](?:\d+|x))*(?:[._-]?(?:a|b|rc|alpha|beta|dev|pre|lts)[.-]?\d*)?)"
    r"|(latest|stable|current|next|nightly|dev|devel|main|master)"
).fullmatch
# Narrower than in a path, since `web-2` and `pr-12` name a server or a preview.
_HOST_VERSION = re.compile(r"(?:[a-z]+-)?v\d.*|\d+(?:-(?:\d+|x))*|latest|stable").fullmatch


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
    return Parts._make(_parts(key))


def _parts(key: str) -> tuple[str, str, str, str, str]:
    """Without names, which double the cost. Every move of a migration passes here four times."""
    address, mark, query = key.partition("?")
    scheme, _, host, path = address.split("/", 3)
    path = "/" + path
    stem, lower = path.rstrip("/"), path[-11:].lower()
    if lower.endswith(_EXTENSIONS):
        stem = path[: path.rindex("/" if lower.endswith(_INDEX_PAGES) else ".")]
    return scheme[:-1], host, stem, path[len(stem) :], mark + query


def loose_path(key: str) -> str:
    """What is left of an address without scheme, host, case, last slash and `.html`."""
    _, _, stem, _, query = _parts(key)
    return stem.lower() + query


class PrefixRule(NamedTuple):
    old: tuple[str, ...]
    new: tuple[str, ...]

    @classmethod
    def between(cls, old: list[str], new: list[str]) -> "PrefixRule":
        """What is left of two paths without the segments that they end in alike."""
        shared = 0
        while shared < min(len(old), len(new)) and old[-1 - shared] == new[-1 - shared]:
            shared += 1
        return _for_any_date(cls(tuple(old[: len(old) - shared]), tuple(new[: len(new) - shared])))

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


@lru_cache(maxsize=1024)
def _for_any_date(rule: PrefixRule) -> PrefixRule:
    """`/2019/05/ → /blog/` as `/YYYY/MM/ → /blog/`, unless the date itself changes."""
    (old, old_date), (new, new_date) = map(_without_date, rule)
    if rule.swaps_version or any(one != other for one, other in zip(old_date, new_date, strict=False)):
        return rule
    return PrefixRule(old, new)


def _without_date(folders: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """With placeholders for their first date, and that date."""
    for start in range(len(folders)):
        if length := date_length(folders[start:]):
            names = ("YYYY-MM-DD"[: len(folders[start])], "MM", "DD")[:length]
            return (*folders[:start], *names, *folders[start + length :]), folders[start : start + length]
    return folders, ()


def _host_swaps_edition(old: Change, new: Change) -> bool:
    return _subdomain_swaps_edition(old.key.split("/", 3)[2], new.key.split("/", 3)[2])


@lru_cache(maxsize=1024)
def _subdomain_swaps_edition(old: str, new: str) -> bool:
    """Whether one language or version replaces another, as in `v1.docs.example` and `v2.docs.example`."""
    hosts = [host.partition(":")[0].split(".") for host in (old, new)]
    if any(labels[-1].isdigit() for labels in hosts):  # an IP address
        return False
    subdomains = [tuple(labels[:-2]) for labels in hosts]
    versions = PrefixRule(*(tuple(filter(_HOST_VERSION, labels)) for labels in subdomains))
    return versions.swaps_version or PrefixRule(*subdomains).swaps_language


def describe(old: Change, new: Change, prefix: PrefixRule | None = None) -> str:
    schemes, hosts, stems, endings, _ = zip(_parts(old.key), _parts(new.key))  # noqa: B905
    recased = prefix is None and stems[0] != stems[1]
    return _describe(schemes, hosts, prefix, endings if all(stems) else ("", ""), recased)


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


PAIRS_FOR_A_RULE = 3

_MOST_COMBINATIONS = 100  # in a larger group, pages are paired in their sorted order

Pair = tuple[Change, Change, str]  # the missing page, the new one, and the rule
Group = tuple[list[Change], list[Change]]


@dataclass
class Pairing:
    missing: Spool[Change]
    new: Spool[Change]
    pairs: Spool[Pair] = field(default_factory=Spool)

    def by_rules(self) -> "Pairing":
        self._pair_respelled()
        self._pair_prefixes()
        return self.by_target(_without_session_id)

    def by_target(self, target_of: Callable[[Change], tuple[str, str] | None]) -> "Pairing":
        """Pair the missing pages whose new key is known. `target_of` gives that key and the rule's name."""
        if not self.new or not any(map(target_of, self.missing)):
            return self
        for missing, new in self._groups(lambda old: (target_of(old) or ("",))[0], lambda page: page.key):
            target = target_of(missing[0])
            assert target is not None
            self.pairs.append((missing[0], new[0], target[1]))
            self.missing.extend(missing[1:])
        return self

    def _groups(
        self, of_missing: Callable[[Change], str], of_new: Callable[[Change], str]
    ) -> Iterator[Group]:
        """Take out the pages whose signature occurs on both sides. The caller puts back what it leaves."""
        if not self.missing or not self.new:
            return
        signed: SortedSpool[tuple[str, bool, Change]] = SortedSpool()
        signed.extend((of_missing(page), False, page) for page in self.missing)
        signed.extend((of_new(page), True, page) for page in self.new)
        self.missing, self.new = Spool(), Spool()
        for signature, members in groupby(signed, itemgetter(0)):
            sides: Group = ([], [])
            for _, is_new, page in members:
                if signature == "":
                    (self.new if is_new else self.missing).append(page)
                else:
                    sides[is_new].append(page)
            if sides[0] and sides[1]:
                yield sides
            else:
                self._put_back(*sides)

    def _put_back(self, missing: list[Change], new: list[Change]) -> None:
        for page in missing:
            self.missing.append(page)
        for page in new:
            self.new.append(page)

    def _pair_respelled(self) -> None:
        for missing, new in self._groups(_loose_signature, _loose_signature):
            if len(missing) == len(new) == 1 and not _host_swaps_edition(missing[0], new[0]):
                pairs = [(missing[0], new[0])]
            else:
                pairs = _closest_pairs(missing, new)
                self._put_back(*_unpaired((missing, new), pairs))
            for old, page in pairs:
                self.pairs.append((old, page, describe(old, page)))

    def _pair_prefixes(self) -> None:
        groups = Spool(self._groups(_last_segment, _last_segment))
        votes = Counter(rule for group in groups for _, _, rule in _candidates(group))
        proposed: Spool[tuple[Change, Change, PrefixRule]] = Spool()
        used: Counter[PrefixRule] = Counter()
        for group in groups:
            chosen = _best_supported(group, votes)
            proposed.extend(chosen)
            used.update(rule for _, _, rule in chosen)
            self._put_back(*_unpaired(group, [(old, new) for old, new, _ in chosen]))
        rules = {rule for rule, pairs in used.items() if pairs >= PAIRS_FOR_A_RULE}
        for old, new, rule in proposed:
            if rule in rules:
                self.pairs.append((old, new, describe(old, new, rule)))
            else:
                self._put_back([old], [new])
        if rules:
            self._pair_followers(rules)

    def _pair_followers(self, rules: set[PrefixRule]) -> None:
        """Apply each rule to what is left: a folder's own page shares no last segment with its successor."""
        by_old = {rule.old: rule for rule in sorted(rules)}

        def rule_for(page: Change) -> tuple[PrefixRule | None, str]:
            parts = parts_of(page.key)
            segments = tuple(parts.segments)
            undated = _without_date(segments)[0]
            for length in range(len(segments), -1, -1):
                if rule := by_old.get(segments[:length]) or by_old.get(undated[:length]):
                    date = dict(zip(undated, segments, strict=True))
                    path = (*(date.get(folder, folder) for folder in rule.new), *segments[length:])
                    return rule, "/" + "".join(f"/{step}" for step in path) + parts.query
            return None, ""

        for group in self._groups(lambda page: rule_for(page)[1], _loose_signature):
            pairs = _closest_pairs(*group)
            self._put_back(*_unpaired(group, pairs))
            for old, new in pairs:
                self.pairs.append((old, new, describe(old, new, rule_for(old)[0])))


def _without_session_id(page: Change) -> tuple[str, str] | None:
    key = without_session_id(page.key)
    return None if key == page.key else (key, "session id dropped")


def _loose_signature(page: Change) -> str:
    return "/" + loose_path(page.key)


def _last_segment(page: Change) -> str:
    parts = parts_of(page.key)
    return parts.stem.lower().rpartition("/")[2] + parts.query


_LIKENESS: tuple[Callable[[Parts], object], ...] = (
    lambda parts: (parts.host, parts.stem, parts.ending),
    lambda parts: (parts.host, parts.stem),
    lambda parts: parts.host.removeprefix("www."),
    lambda parts: (parts.stem, parts.ending),
    lambda parts: None,
)


def _closest_pairs(missing: list[Change], new: list[Change]) -> list[tuple[Change, Change]]:
    pairs: list[tuple[Change, Change]] = []
    for shared in _LIKENESS:
        waiting = defaultdict(list)
        for page in sorted(new, key=_by_key, reverse=True):
            waiting[shared(parts_of(page.key))].append(page)
        for old in sorted(missing, key=_by_key):
            alike = waiting[shared(parts_of(old.key))]
            if alike and not _host_swaps_edition(old, alike[-1]):
                pairs.append((old, alike.pop()))
        missing, new = _unpaired((missing, new), pairs)
    return pairs


def _unpaired(group: Group, pairs: Iterable[tuple[Change, Change]]) -> Group:
    paired = {page.key for pair in pairs for page in pair}
    return [p for p in group[0] if p.key not in paired], [p for p in group[1] if p.key not in paired]


def _by_key(page: Change) -> str:
    return page.key


def _candidates(group: Group) -> Iterator[tuple[Change, Change, PrefixRule]]:
    """The pairs worth considering among pages with one last segment."""
    segments = {page.key: parts_of(page.key).segments for side in group for page in side}
    pending = [(group, 1)]
    while pending:
        (missing, new), depth = pending.pop()
        combinations: Iterable[tuple[Change, Change]] = product(missing, new)
        if len(missing) * len(new) > _MOST_COMBINATIONS:
            narrower, rest = _split((missing, new), segments, depth)
            pending += [(part, depth + 1) for part in narrower]
            combinations = zip(*(sorted(side, key=_by_key) for side in rest), strict=False)
        for old, page in combinations:
            rule = PrefixRule.between(segments[old.key], segments[page.key])
            if _is_a_move(rule, old.kind) and not _host_swaps_edition(old, page):
                yield old, page, rule


@lru_cache(maxsize=1024)
def _is_a_move(rule: PrefixRule, kind: Kind | Silent) -> bool:
    # A daily column has one slug under each day's folder.
    return not (rule.swaps_language or rule.swaps_version or (kind is Kind.EXPIRED and rule.swaps_date))


def _split(group: Group, segments: dict[str, list[str]], depth: int) -> tuple[list[Group], Group]:
    """Divide a group by one more segment from the end. The rest has no partner that shares it."""
    parts: defaultdict[str | None, Group] = defaultdict(lambda: ([], []))
    for side, pages in enumerate(group):
        for page in pages:
            path = segments[page.key]
            parts[path[-1 - depth] if depth < len(path) else None][side].append(page)
    narrower: list[Group] = []
    rest: Group = ([], [])
    for segment, part in parts.items():
        if segment is not None and part[0] and part[1]:
            narrower.append(part)
        else:
            rest[0].extend(part[0])
            rest[1].extend(part[1])
    return narrower, rest


def _best_supported(group: Group, votes: Counter[PrefixRule]) -> list[tuple[Change, Change, PrefixRule]]:
    supported = [candidate for candidate in _candidates(group) if votes[candidate[2]] >= PAIRS_FOR_A_RULE]
    if len(supported) > 1:
        supported.sort(key=lambda c: (-votes[c[2]], -c[2].likeness, c[0].key, c[1].key))
    taken: set[str] = set()
    chosen = []
    for old, new, rule in supported:
        if old.key not in taken and new.key not in taken:
            taken.update((old.key, new.key))
            chosen.append((old, new, rule))
    return chosen
