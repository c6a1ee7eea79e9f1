"""The parts of a page that change by themselves. Each page has marks for its own, stored as strings."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sitemon.diff.spans import differences
from sitemon.model.visit import Visit
from sitemon.parse.ages import without_ages

MAX_MARKS = 40
CHANGES_IN_A_ROW = 3  # leave a part out
SAME_IN_A_ROW = 5  # bring it back
PROSE_FIELDS = ("title", "description", "h1")

_EDGE = "-"  # in a place, the start or the end of the text

Marks = tuple[str, ...]


class _Mark(NamedTuple):
    """Its place is a field's name, the digest of a block without its numbers, or "before after count".

    The last means up to `count` blocks between the blocks with those two digests.
    """

    place: str
    changes: int = CHANGES_IN_A_ROW  # in a row
    seen: str = ""  # a digest of what was there at the last visit
    same: int = 0  # visits since that changed

    @property
    def is_left_out(self) -> bool:
        return self.changes >= CHANGES_IN_A_ROW


class _Change(NamedTuple):
    place: str
    old: Sequence[str]
    new: Sequence[str]


def left_out_places(marks: Marks) -> list[str]:
    return [mark.place for mark in map(_parsed, marks) if mark.is_left_out]


def has_just_changed(marks: Marks) -> bool:
    """Whether a part that is left out was different at the last visit than at the one before."""
    return any(mark.is_left_out and not mark.same for mark in map(_parsed, marks))


def stable_blocks(text: Sequence[str], order: Sequence[int], places: Collection[str]) -> list[str]:
    """The blocks that are not left out. In the page's order, if `order` is empty."""
    covered = {index for indexes in _covered(text, places).values() for index in indexes}
    return [text[index] for index in order or range(len(text)) if index not in covered]


def is_field_noise(name: str, old: str | None, new: str | None, places: Collection[str]) -> bool:
    """That a field comes or goes is never noise."""
    if name not in PROSE_FIELDS or not (old and new):
        return False
    return name in places or old == new or without_ages(old) == without_ages(new)


def before_visit(marks: Marks) -> Marks:
    """Without those of the parts that have come to rest."""
    return tuple(mark for mark in marks if _parsed(mark).same < SAME_IN_A_ROW)


def after_second_look(marks: Marks, first: Visit, second: Visit) -> Marks:
    """Also leaves out what differs between two visits that were moments apart."""
    new = [_Mark(change.place) for change in _changes(first, second, left_out_places(marks))]
    return _stored([*map(_parsed, marks), *new])


def after_visit(marks: Marks, last: Visit | None, visit: Visit) -> Marks:
    """Counts one more visit for each part. `last` is the visit before, if this one found an edit."""
    places, before = left_out_places(marks), [*map(_parsed, marks)]
    covered = _covered(visit.text, places)
    counted = []
    for mark in (mark for mark in before if mark.is_left_out):
        now = [visit.text[index] for index in covered.get(mark.place, ())]
        seen = _digest(getattr(visit, mark.place) or "") if mark.place in PROSE_FIELDS else _digest(*now)
        counted.append(mark._replace(seen=seen, same=mark.same + 1 if seen == mark.seen else 0))
    # A part has changed again if what the last change brought is replaced. An addition replaces nothing.
    runs = {_run(mark.place, mark.seen): mark.changes for mark in before if not mark.is_left_out}
    for place, old, new in _changes(last, visit, places) if last else ():
        if old and new:
            counted.append(_Mark(place, runs.get(_run(place, _digest(*old)), 0) + 1, _digest(*new)))
    return _stored(counted)


def _run(place: str, seen: str) -> tuple[str, str]:
    """A block is known by its words, since its neighbours may have been edited."""
    return place if place in PROSE_FIELDS else "", seen


def _parsed(stored: str) -> _Mark:
    if "|" not in stored:  # format 0004 stored only the place
        return _Mark(stored)
    place, changes, seen, same = stored.split("|")
    return _Mark(place, int(changes), seen, int(same))


def _stored(marks: Iterable[_Mark]) -> Marks:
    by_weight = sorted(dict.fromkeys(marks), key=lambda mark: (mark.is_left_out, mark.place in PROSE_FIELDS))
    return tuple("|".join(map(str, mark)) for mark in by_weight[-MAX_MARKS:])


def _changes(old: Visit, new: Visit, places: list[str]) -> Iterator[_Change]:
    for name in PROSE_FIELDS:
        before, after = getattr(old, name), getattr(new, name)
        if before and after and before != after and not is_field_noise(name, before, after, places):
            yield _Change(name, [before], [after])
    if old.text == new.text or old.has_main != new.has_main:
        return
    ticking = _ticking(stable_blocks(old.text, (), places), stable_blocks(new.text, (), places))
    yield from ticking
    places = [*places, *(change.place for change in ticking)]
    one, two = stable_blocks(old.text, (), places), stable_blocks(new.text, (), places)
    names, other_names = [*map(_digest, one)], [*map(_digest, two)]
    moved, edged = set(names) & set(other_names), [_EDGE, *names, _EDGE]
    is_shuffled = Counter(names) == Counter(other_names)
    for a, b, c, d in () if is_shuffled else differences(names, other_names):
        if (b > a and d > c) or not moved.issuperset((*names[a:b], *other_names[c:d])):
            yield _Change(f"{edged[a]} {edged[b + 1]} {max(b - a, d - c)}", one[a:b], two[c:d])


def _ticking(one: list[str], two: list[str]) -> list[_Change]:
    """The blocks in which only numbers differ, if their other words tell them from all others."""
    shapes = Counter(map(_shape, (*one, *two)))
    old, new = ({_shape(block): block for block in text} for text in (one, two))
    return [
        _Change(shape, [old[shape]], [new[shape]])
        for shape in old
        if shape in new and shapes[shape] == 2 and _digest(old[shape]) != _digest(new[shape])
    ]


def _digest(*blocks: str) -> str:
    return hashlib.blake2s(without_ages("\n".join(blocks)).encode(), digest_size=4).hexdigest()


def _shape(block: str) -> str:
    words = without_ages(block).split()
    return _digest(" ".join("#" if re.search(r"\d", word) else word for word in words))


def _covered(text: Sequence[str], places: Collection[str]) -> dict[str, list[int]]:
    """The indexes of the blocks in each place."""
    covered: dict[str, list[int]] = {place: [] for place in places if place not in PROSE_FIELDS}
    if not covered:
        return {}
    others: list[int] = []
    for index, block in enumerate(text):
        covered.get(_shape(block), others).append(index)
    names = [_EDGE, *(_digest(text[index]) for index in others), _EDGE]
    for place in covered:
        if " " in place:
            covered[place] = [others[n - 1] for n in _between(names, *place.split()) if 0 < n <= len(others)]
    return covered


def _between(names: list[str], before: str, after: str, count: str) -> range:
    """One neighbour is enough, so that an edit of the other shows alone."""
    most, last = int(count), len(names) - 1
    starts = [index + 1 for index, name in enumerate(names[:last]) if name == before]
    ends = [index for index, name in enumerate(names) if name == after and index]
    for start in starts:
        if after in (following := names[start : start + most + 1]):
            return range(start, start + following.index(after))
    if starts and not (ends and before == _EDGE):
        return range(starts[0], starts[0] + most)
    return range(ends[0] - most, ends[0]) if ends else range(0)
