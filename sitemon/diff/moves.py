"""Which missing and new addresses are one page, and by what rewrite.

Each pass sorts both sides by what a pair must share and looks only inside the groups, so the cost is that of
a sort.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, groupby, product, repeat
from operator import itemgetter, not_
from typing import NamedTuple

from sitemon.diff.raw import ChangeSpool
from sitemon.diff.sessions import without_session_id
from sitemon.model.address import date_length, is_language
from sitemon.model.change import KEY, KIND, NEW, OLD, RULE, VISIT, Change, ChangeRow, Kind, Silent, change_of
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
    origin: str
    stem: str  # the path without its ending
    ending: str  # a last slash, `.html` or `/index.html`
    query: str

    @property
    def host(self) -> str:
        return self.origin.partition("://")[2]


def parts_of(key: str) -> Parts:
    return Parts._make(_parts(key))


def _parts(key: str) -> tuple[str, str, str, str]:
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
    """What is left of an address without scheme, host, case, last slash and `.html`."""
    _, stem, _, query = _parts(key)
    return stem.lower() + query


def _segments(key: str) -> list[str]:
    return _parts(key)[1].lower().split("/")[1:]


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


def _rule_between(old: list[str], new: list[str]) -> PrefixRule:
    """What is left of two paths without the segments that they end in alike."""
    old_end, new_end = len(old), len(new)
    while old_end and new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    return _for_any_date(tuple(old[:old_end]), tuple(new[:new_end]))


@lru_cache(maxsize=1024)
def _for_any_date(old: tuple[str, ...], new: tuple[str, ...]) -> PrefixRule:
    """`/2019/05/ → /blog/` as `/YYYY/MM/ → /blog/`, unless the date itself changes."""
    rule = PrefixRule(old, new)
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


def _host_swaps_edition(old: ChangeRow, new: ChangeRow) -> bool:
    return _subdomain_swaps_edition(old[KEY].split("/", 3)[2], new[KEY].split("/", 3)[2])


@lru_cache(maxsize=1024)
def _subdomain_swaps_edition(old: str, new: str) -> bool:
    """Whether one language or version replaces another, as in `v1.docs.example` and `v2.docs.example`."""
    hosts = [host.partition(":")[0].split(".") for host in (old, new)]
    if any(labels[-1].isdigit() for labels in hosts):  # an IP address
        return False
    subdomains = [tuple(labels[:-2]) for labels in hosts]
    versions = PrefixRule(*(tuple(filter(_HOST_VERSION, labels)) for labels in subdomains))
    return versions.swaps_version or PrefixRule(*subdomains).swaps_language


def describe(old: ChangeRow, new: ChangeRow, prefix: PrefixRule | None = None) -> str:
    """The rule's name. Empty if their hosts show that the two are different pages."""
    (old_origin, old_stem, old_ending, _), (origin, stem, ending, _) = _parts(old[KEY]), _parts(new[KEY])
    endings = (old_ending, ending) if old_stem and stem else ("", "")
    return _describe(old_origin, origin, prefix, endings, prefix is None and old_stem != stem)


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


PAIRS_FOR_A_RULE = 3

_MOST_COMBINATIONS = 100  # in a larger group, pages are paired in their sorted order

Group = tuple[list[ChangeRow], list[ChangeRow]]  # missing pages and new ones
Candidate = tuple[int, int, PrefixRule]  # the places of two pages in their group, and the rule between them
_Paths = dict[int, list[str]]  # the segments of the pages of one side, by their places

_by_key = itemgetter(KEY)


@dataclass
class Pairing:
    missing: ChangeSpool
    new: ChangeSpool
    # Each is a page taken from `missing`, one from `new`, and the rule.
    pairs: Spool[tuple[ChangeRow, ChangeRow, str]] = field(default_factory=Spool)

    def moves(self) -> Iterator[ChangeRow]:
        kind = (Kind.MOVED.value,)
        return (kind + old[KEY:NEW] + new[NEW:RULE] + (rule,) + old[VISIT:] for old, new, rule in self.pairs)

    def arrivals(self) -> Iterator[ChangeRow]:
        """The new end of each move, with the old address as its `target`."""
        kind = (Silent.ARRIVED.value,)
        return (kind + new[KEY:RULE] + (rule, None, old[OLD]) for old, new, rule in self.pairs)

    def by_rules(self) -> "Pairing":
        self._pair_respelled()
        self._pair_prefixes()
        return self.by_target(_without_session_id)

    def by_target(self, target_of: Callable[[Change], tuple[str, str] | None]) -> "Pairing":
        """Pair the missing pages whose new key is known. `target_of` gives that key and the rule's name."""
        if not self.new or not any(map(target_of, self.missing)):
            return self
        for missing, new in self._groups(lambda old: (target_of(change_of(old)) or ("",))[0], _by_key):
            target = target_of(change_of(missing[0]))
            assert target is not None
            self.pairs.append((missing[0], new[0], target[1]))
            self.missing.extend(missing[1:])
        return self

    def _groups(
        self, of_missing: Callable[[ChangeRow], str], of_new: Callable[[ChangeRow], str]
    ) -> Iterator[Group]:
        """Take out the pages whose signature occurs on both sides. The caller puts back what it leaves."""
        if not self.missing or not self.new:
            return
        signed: SortedSpool[tuple[str, bool, ChangeRow]] = SortedSpool()
        self.missing = _sign(self.missing, of_missing, False, signed)
        self.new = _sign(self.new, of_new, True, signed)
        for missing, new in _grouped(signed):
            if missing and new:
                yield missing, new
            else:
                self._put_back(missing, new)

    def _put_back(self, missing: list[ChangeRow], new: list[ChangeRow]) -> None:
        for page in missing:
            self.missing.append(page)
        for page in new:
            self.new.append(page)

    def _pair_respelled(self) -> None:
        for missing, new in self._groups(_loose_signature, _loose_signature):
            if len(missing) == len(new) == 1 and (rule := describe(missing[0], new[0])):
                self.pairs.append((missing[0], new[0], rule))
                continue
            pairs = _closest_pairs(missing, new)
            self._put_back(*_unpaired((missing, new), pairs))
            for old, page in pairs:
                self.pairs.append((old, page, describe(old, page)))

    def _pair_prefixes(self) -> None:
        """Each possible pair votes for its rule. A rule holds if enough of the pairs then chosen have it."""
        pages: Spool[tuple[int, bool, ChangeRow]] = Spool()
        candidates: Spool[list[Candidate]] = Spool()  # of each group
        for number, group in enumerate(self._groups(_last_segment, _last_segment)):
            candidates.append(_candidates(group))
            for is_new in (False, True):
                for page in group[is_new]:
                    pages.append((number, is_new, page))
        votes = Counter(map(itemgetter(2), chain.from_iterable(candidates)))
        used = Counter(rule for own in candidates for _, _, rule in _best_supported(own, votes))
        rules = {rule for rule, pairs in used.items() if pairs >= PAIRS_FOR_A_RULE}
        for (missing, new), own in zip(_grouped(pages), candidates, strict=True):
            pairs = []
            for old_place, new_place, rule in _best_supported(own, votes):
                if rule in rules:
                    old, page = missing[old_place], new[new_place]
                    pairs.append((old, page))
                    self.pairs.append((old, page, describe(old, page, rule)))
            if 2 * len(pairs) < len(missing) + len(new):
                self._put_back(*_unpaired((missing, new), pairs))
        if rules:
            self._pair_followers(rules)

    def _pair_followers(self, rules: set[PrefixRule]) -> None:
        """Apply each rule to what is left: a folder's own page shares no last segment with its successor."""
        by_old = {rule.old: rule for rule in sorted(rules)}

        def rule_for(page: ChangeRow) -> tuple[PrefixRule | None, str]:
            segments = tuple(_segments(page[KEY]))
            undated = _without_date(segments)[0]
            for length in range(len(segments), -1, -1):
                if rule := by_old.get(segments[:length]) or by_old.get(undated[:length]):
                    date = dict(zip(undated, segments, strict=True))
                    path = (*(date.get(folder, folder) for folder in rule.new), *segments[length:])
                    return rule, "/" + "".join(f"/{step}" for step in path) + parts_of(page[KEY]).query
            return None, ""

        for group in self._groups(lambda page: rule_for(page)[1], _loose_signature):
            pairs = _closest_pairs(*group)
            self._put_back(*_unpaired(group, pairs))
            for old, new in pairs:
                self.pairs.append((old, new, describe(old, new, rule_for(old)[0])))


def _sign(
    pages: ChangeSpool,
    signature_of: Callable[[ChangeRow], str],
    is_new: bool,
    signed: SortedSpool[tuple[str, bool, ChangeRow]],
) -> ChangeSpool:
    """Add the pages to `signed`. Returns those that have no signature."""
    unsigned = ChangeSpool()

    def batches() -> Iterator[Iterable[tuple[str, bool, ChangeRow]]]:
        for batch in pages.batches():
            signatures = [*map(signature_of, batch)]
            unsigned.extend(compress(batch, map(not_, signatures)))
            yield compress(zip(signatures, repeat(is_new), batch), signatures)

    signed.extend(chain.from_iterable(batches()))
    return unsigned


def _grouped(rows: Iterable[tuple[object, bool, ChangeRow]]) -> Iterator[Group]:
    for _, members in groupby(rows, itemgetter(0)):
        sides: Group = ([], [])
        for _, is_new, page in members:
            sides[is_new].append(page)
        yield sides


def _without_session_id(page: Change) -> tuple[str, str] | None:
    key = without_session_id(page.key)
    return None if key == page.key else (key, "session id dropped")


def _loose_signature(page: ChangeRow) -> str:
    _, stem, _, query = _parts(page[KEY])
    return f"/{stem.lower()}{query}"


def _last_segment(page: ChangeRow) -> str:
    _, stem, _, query = _parts(page[KEY])
    return stem.rpartition("/")[2].lower() + query


_LIKENESS: tuple[Callable[[Parts], object], ...] = (
    lambda parts: (parts.host, parts.stem, parts.ending),
    lambda parts: (parts.host, parts.stem),
    lambda parts: parts.host.removeprefix("www."),
    lambda parts: (parts.stem, parts.ending),
    lambda parts: None,
)


def _closest_pairs(missing: list[ChangeRow], new: list[ChangeRow]) -> list[tuple[ChangeRow, ChangeRow]]:
    pairs: list[tuple[ChangeRow, ChangeRow]] = []
    for shared in _LIKENESS:
        waiting = defaultdict(list)
        for page in sorted(new, key=_by_key, reverse=True):
            waiting[shared(parts_of(page[KEY]))].append(page)
        for old in sorted(missing, key=_by_key):
            alike = waiting[shared(parts_of(old[KEY]))]
            if alike and not _host_swaps_edition(old, alike[-1]):
                pairs.append((old, alike.pop()))
        missing, new = _unpaired((missing, new), pairs)
    return pairs


def _unpaired(group: Group, pairs: Iterable[tuple[ChangeRow, ChangeRow]]) -> Group:
    paired = {page[KEY] for pair in pairs for page in pair}
    return [p for p in group[0] if p[KEY] not in paired], [p for p in group[1] if p[KEY] not in paired]


def _candidates(group: Group) -> list[Candidate]:
    """The pairs worth considering among pages with one last segment. It sorts both sides by key."""
    missing, new = group
    if len(missing) == len(new) == 1:
        rule = _rule_between(_segments(missing[0][KEY]), _segments(new[0][KEY]))
        return [(0, 0, rule)] if _is_a_move(missing[0], new[0], rule) else []
    for side in group:
        side.sort(key=_by_key)
    old_paths, new_paths = (
        {place: _segments(page[KEY]) for place, page in enumerate(side)} for side in group
    )
    return [
        (old, page, rule)
        for old, page in sorted(_combinations(old_paths, new_paths))
        if _is_a_move(missing[old], new[page], rule := _rule_between(old_paths[old], new_paths[page]))
    ]


def _combinations(old: _Paths, new: _Paths) -> Iterator[tuple[int, int]]:
    """A large group is divided by one more segment from the end, and what shares none is paired in order."""
    pending = [(old, new, 1)]
    while pending:
        old, new, depth = pending.pop()
        if len(old) * len(new) <= _MOST_COMBINATIONS:
            yield from product(old, new)
            continue
        parts: defaultdict[str | None, tuple[_Paths, _Paths]] = defaultdict(lambda: ({}, {}))
        for side, paths in enumerate((old, new)):
            for place, path in paths.items():
                parts[path[-1 - depth] if depth < len(path) else None][side][place] = path
        rest: tuple[list[int], list[int]] = ([], [])
        for segment, (old_part, new_part) in parts.items():
            if segment is not None and old_part and new_part:
                pending.append((old_part, new_part, depth + 1))
            else:
                rest[0].extend(old_part)
                rest[1].extend(new_part)
        yield from zip(*map(sorted, rest), strict=False)


def _is_a_move(old: ChangeRow, new: ChangeRow, rule: PrefixRule) -> bool:
    return not (_swaps_edition(rule, old[KIND]) or _host_swaps_edition(old, new))


@lru_cache(maxsize=1024)
def _swaps_edition(rule: PrefixRule, kind: str) -> bool:
    # A daily column has one slug under each day's folder.
    return rule.swaps_language or rule.swaps_version or (kind == Kind.EXPIRED and rule.swaps_date)


def _best_supported(candidates: list[Candidate], votes: Counter[PrefixRule]) -> list[Candidate]:
    supported = [candidate for candidate in candidates if votes[candidate[2]] >= PAIRS_FOR_A_RULE]
    if len(supported) <= 1:
        return supported
    taken_old, taken_new, chosen = set(), set(), []
    for old, new, rule in sorted(supported, key=lambda c: (-votes[c[2]], -c[2].likeness)):
        if old not in taken_old and new not in taken_new:
            taken_old.add(old)
            taken_new.add(new)
            chosen.append((old, new, rule))
    return chosen
