"""Which missing and new URLs are one page.

Each pass sorts both sides by what a pair must share and looks only inside the groups, so the cost is that of
a sort.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, groupby, product, repeat
from operator import itemgetter, not_
from typing import TypeVar

from sitemon.core.spool import SortedSpool, Spool
from sitemon.diff.raw import ChangeSpool
from sitemon.diff.rewrites import (
    PrefixRule,
    describe,
    describe_respelling,
    host_swaps_edition,
    rule_between,
    without_date,
)
from sitemon.diff.sessions import without_session_id
from sitemon.model.change import KEY, KIND, NEW, OLD, RULE, VISIT, Change, ChangeRow, Kind, Silent, change_of
from sitemon.model.url_parts import Parts, last_segment, loose_path, parts_of, segments_of

REDIRECTED = "redirected to a new page"
PAIRS_FOR_A_RULE = 3

_MOST_COMBINATIONS = 100  # in a larger group, pages are paired in their sorted order

Group = tuple[list[ChangeRow], list[ChangeRow]]  # missing pages and new ones
Candidate = tuple[int, int, PrefixRule]  # the places of two pages in their group, and the rule between them
_Paths = dict[str, list[str]]  # the segments of the pages of one side, by their keys

_Name = TypeVar("_Name", str, int)

_by_key = itemgetter(KEY)


class Pairs(Spool[tuple[ChangeRow, ChangeRow, str]]):
    """Each is a missing page, a new one, and the rule."""

    def moves(self) -> Iterator[ChangeRow]:
        kind = (Kind.MOVED.value,)
        return (kind + old[KEY:NEW] + new[NEW:RULE] + (rule,) + old[VISIT:] for old, new, rule in self)

    def arrivals(self) -> Iterator[ChangeRow]:
        """The new end of each move, with the old URL as its `target`."""
        kind = (Silent.ARRIVED.value,)
        return (kind + new[KEY:RULE] + (rule, None, old[OLD]) for old, new, rule in self)


@dataclass
class Pairing:
    missing: ChangeSpool
    new: ChangeSpool
    pairs: Pairs = field(default_factory=Pairs)  # taken out of the other two

    def by_rules(self) -> "Pairing":
        self._pair_respelled()
        self._pair_prefixes()
        return self.by_target(_without_session_id)

    def by_target(self, target_of: Callable[[Change], tuple[str, str] | None]) -> "Pairing":
        """Pair the missing pages whose new key is known. `target_of` gives that key and the rule's name."""
        if not self.new or not any(map(target_of, self.missing)):
            return self
        for _, (missing, new) in self._groups(lambda old: (target_of(change_of(old)) or ("",))[0], _by_key):
            target = target_of(change_of(missing[0]))
            assert target is not None
            self.pairs.append((missing[0], new[0], target[1]))
            self.missing.extend(missing[1:])
        return self

    def _groups(
        self, of_missing: Callable[[ChangeRow], str], of_new: Callable[[ChangeRow], str]
    ) -> Iterator[tuple[str, Group]]:
        """Take out the pages whose signature occurs on both sides. The caller puts back what it leaves."""
        if not self.missing or not self.new:
            return
        signed: SortedSpool[tuple[str, bool, ChangeRow]] = SortedSpool()
        self.missing = _sign(self.missing, of_missing, False, signed)
        self.new = _sign(self.new, of_new, True, signed)
        for signature, group in _grouped(signed):
            if all(group):
                yield signature, group
            else:
                self._put_back(*group)

    def _put_back(self, missing: list[ChangeRow], new: list[ChangeRow]) -> None:
        for page in missing:
            self.missing.append(page)
        for page in new:
            self.new.append(page)

    def _pair_respelled(self) -> None:
        for signature, (missing, new) in self._groups(_loose_signature, _loose_signature):
            old, page = missing[0], new[0]
            if len(missing) == len(new) == 1 and (
                rule := describe_respelling(old[KEY], page[KEY], signature[1:])
            ):
                self.pairs.append((old, page, rule))
                continue
            pairs = _closest_pairs(missing, new)
            self._put_back(*_unpaired((missing, new), pairs))
            for old, page in pairs:
                self.pairs.append((old, page, describe(old[KEY], page[KEY])))

    def _pair_prefixes(self) -> None:
        """Each possible pair votes for its rule. A rule holds if enough of the pairs then chosen have it."""
        pages: Spool[tuple[int, bool, ChangeRow]] = Spool()
        candidates: Spool[list[Candidate]] = Spool()  # of each group
        for number, (_, group) in enumerate(self._groups(_last_segment, _last_segment)):
            candidates.append(_candidates(group))
            for is_new in (False, True):
                for page in group[is_new]:
                    pages.append((number, is_new, page))
        votes = Counter(map(itemgetter(2), chain.from_iterable(candidates)))
        used = Counter(rule for own in candidates for _, _, rule in _best_supported(own, votes))
        rules = {rule for rule, pairs in used.items() if pairs >= PAIRS_FOR_A_RULE}
        unconfirmed: Spool[tuple[ChangeRow, ChangeRow]] = Spool()
        for (_, (missing, new)), own in zip(_grouped(pages), candidates, strict=True):
            pairs = []
            for old_place, new_place, rule in _best_supported(own, votes):
                old, page = missing[old_place], new[new_place]
                pairs.append((old, page))
                if rule in rules:
                    self.pairs.append((old, page, describe(old[KEY], page[KEY], rule)))
                else:
                    unconfirmed.append((old, page))
            if 2 * len(pairs) < len(missing) + len(new):
                self._put_back(*_unpaired((missing, new), pairs))
        for old, page in unconfirmed:
            self._put_back([old], [page])
        if rules:
            self._pair_followers(rules)

    def _pair_followers(self, rules: set[PrefixRule]) -> None:
        """Apply each rule to what is left: a folder's own page shares no last segment with its successor."""
        by_old = {rule.old: rule for rule in sorted(rules)}

        def rule_for(page: ChangeRow) -> tuple[PrefixRule | None, str]:
            segments = tuple(segments_of(page[KEY]))
            undated = without_date(segments)[0]
            for length in range(len(segments), -1, -1):
                if rule := by_old.get(segments[:length]) or by_old.get(undated[:length]):
                    date = dict(zip(undated, segments, strict=True))
                    path = (*(date.get(folder, folder) for folder in rule.new), *segments[length:])
                    return rule, "/" + "".join(f"/{step}" for step in path) + parts_of(page[KEY]).query
            return None, ""

        for _, group in self._groups(lambda page: rule_for(page)[1], _loose_signature):
            pairs = _closest_pairs(*group)
            self._put_back(*_unpaired(group, pairs))
            for old, new in pairs:
                self.pairs.append((old, new, describe(old[KEY], new[KEY], rule_for(old)[0])))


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


def _grouped(rows: Iterable[tuple[_Name, bool, ChangeRow]]) -> Iterator[tuple[_Name, Group]]:
    for name, members in groupby(rows, itemgetter(0)):
        sides: Group = ([], [])
        for _, is_new, page in members:
            sides[is_new].append(page)
        yield name, sides


def _without_session_id(page: Change) -> tuple[str, str] | None:
    key = without_session_id(page.key)
    return None if key == page.key else (key, "session id dropped")


def _loose_signature(page: ChangeRow) -> str:
    return "/" + loose_path(page[KEY])


def _last_segment(page: ChangeRow) -> str:
    return last_segment(page[KEY])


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
            if alike and not host_swaps_edition(old[KEY], alike[-1][KEY]):
                pairs.append((old, alike.pop()))
        missing, new = _unpaired((missing, new), pairs)
    return pairs


def _unpaired(group: Group, pairs: Iterable[tuple[ChangeRow, ChangeRow]]) -> Group:
    paired = {page[KEY] for pair in pairs for page in pair}
    return [p for p in group[0] if p[KEY] not in paired], [p for p in group[1] if p[KEY] not in paired]


def _candidates(group: Group) -> list[Candidate]:
    """The pairs worth considering among pages with one last segment, in the order of their keys."""
    missing, new = group
    if len(missing) == len(new) == 1:
        rule = rule_between(segments_of(missing[0][KEY]), segments_of(new[0][KEY]))
        return [(0, 0, rule)] if _is_a_move(missing[0], new[0][KEY], rule) else []
    old_paths, new_paths = ({page[KEY]: segments_of(page[KEY]) for page in side} for side in group)
    places = {page[KEY]: place for side in group for place, page in enumerate(side)}
    return [
        (places[old], places[page], rule)
        for old, page in sorted(_combinations(old_paths, new_paths))
        if _is_a_move(missing[places[old]], page, rule := rule_between(old_paths[old], new_paths[page]))
    ]


def _combinations(old: _Paths, new: _Paths) -> Iterator[tuple[str, str]]:
    """A large group is divided by one more segment from the end, and what shares none is paired in order."""
    pending = [(old, new, 1)]
    while pending:
        old, new, depth = pending.pop()
        if len(old) * len(new) <= _MOST_COMBINATIONS:
            yield from product(old, new)
            continue
        parts: defaultdict[str | None, tuple[_Paths, _Paths]] = defaultdict(lambda: ({}, {}))
        for side, paths in enumerate((old, new)):
            for key, path in paths.items():
                parts[path[-1 - depth] if depth < len(path) else None][side][key] = path
        rest: tuple[list[str], list[str]] = ([], [])
        for segment, (old_part, new_part) in parts.items():
            if segment is not None and old_part and new_part:
                pending.append((old_part, new_part, depth + 1))
            else:
                rest[0].extend(old_part)
                rest[1].extend(new_part)
        yield from zip(*map(sorted, rest), strict=False)


def _is_a_move(old: ChangeRow, new_key: str, rule: PrefixRule) -> bool:
    return not (_swaps_edition(rule, old[KIND]) or host_swaps_edition(old[KEY], new_key))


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
