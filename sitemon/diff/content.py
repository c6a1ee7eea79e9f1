"""What differs between two visits to a page."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, zip_longest

from sitemon.insights.differences import numbers_in, prices_in
from sitemon.model.text import shorten
from sitemon.model.visit import TEXT_CUT, PageEdits, Visit

MAX_MARKS = 40
MAX_EDIT_CHARACTERS = 500

_FIELDS = ("robots", "canonical", "title", "description", "h1", "price")
_CONTEXT_WORDS = 4
_LONG_PASSAGE = 30  # words
_GAP = " … "
_MAX_COMPARISONS = 50_000_000  # beyond this, all from the first difference to the last counts as one
# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
_WORDS = re.compile(r"[\u0e00-\u0e7f\u3000-\u9fff] ?|[^ \u0e00-\u0e7f\u3000-\u9fff]+ ?").findall
_EDGE = "-"  # in a mark, the start or the end of the text

_Span = tuple[int, int, int, int]  # from and to in the old sequence, then in the new
_Passage = tuple[list[str], list[str]]  # its old words and its new ones


def edits_between(old: Visit, new: Visit, left_out: tuple[str, ...], *, whole: bool = False) -> PageEdits:
    """`left_out` holds the marks that `unstable_blocks` gave for this page. `whole`: no text edit is cut."""
    if old.inconclusive or new.inconclusive:
        return {}
    if not (_is_plain(old) and _is_plain(new)):
        before, after = _status(old), _status(new)
        return {} if before == after else {"status": (before, after)}
    values = {name: (getattr(old, name), getattr(new, name)) for name in _FIELDS}
    edits: PageEdits = {name: pair for name, pair in values.items() if pair[0] != pair[1]}
    # With and without <main>, the text is chosen by different rules, so the same page gives different texts.
    if old.text != new.text and old.has_main == new.has_main:
        went, came = _text_edit(_stable(old.text, left_out), _stable(new.text, left_out), whole)
        if went or came:
            edits["text"] = (went or None, came or None)
    return edits


def unstable_blocks(first: Visit, second: Visit, left_out: tuple[str, ...]) -> tuple[str, ...]:
    """`left_out` with marks for the blocks that differ between two visits that were moments apart.

    A block in which only numbers change is marked by its other words. Any other is marked by its
    neighbours, as "before after count".
    """
    if not (_is_plain(first) and _is_plain(second)):
        return left_out
    one, two = _stable(first.text, left_out), _stable(second.text, left_out)
    shapes = Counter(map(_shape, (*one, *two)))
    differing = {_shape(block) for block in set(one) - set(two)}
    ticking = differing & {_shape(block) for block in set(two) - set(one)}
    marks = (*left_out, *sorted(shape for shape in ticking if shapes[shape] == 2))
    one, two = _stable(first.text, marks), _stable(second.text, marks)
    names = [_EDGE, *map(_digest, one), _EDGE]
    places = [
        f"{names[start]} {names[end + 1]} {max(end - start, other_end - other_start)}"
        for start, end, other_start, other_end in _differences(one, two)
    ]
    return tuple(dict.fromkeys((*marks, *places)))[-MAX_MARKS:]


def _is_plain(visit: Visit) -> bool:
    return visit.status == 200 and not (visit.hops or visit.soft_404 or visit.inconclusive)


def _status(visit: Visit) -> str:
    if visit.hops:
        return str(visit.hops[0])
    return "soft 404" if visit.soft_404 else str(visit.status)


def _digest(block: str) -> str:
    return hashlib.blake2s(block.encode(), digest_size=4).hexdigest()


def _shape(block: str) -> str:
    return _digest(" ".join("#" if re.search(r"\d", word) else word for word in block.split()))


def _stable(text: Sequence[str], marks: tuple[str, ...]) -> list[str]:
    if not marks:
        return list(text)
    blocks = [block for block in text if _shape(block) not in marks]
    names = [_EDGE, *map(_digest, blocks), _EDGE]
    unstable = {index for mark in marks if " " in mark for index in _marked(names, *mark.split())}
    return [block for index, block in enumerate(blocks, 1) if index not in unstable]


def _marked(names: list[str], before: str, after: str, count: str) -> range:
    """Where a mark's blocks are. One neighbour is enough, so that an edit of the other shows alone."""
    most, last = int(count), len(names) - 1
    starts = [index + 1 for index, name in enumerate(names[:last]) if name == before]
    ends = [index for index, name in enumerate(names) if name == after and index]
    for start in starts:
        if after in (following := names[start : start + most + 1]):
            return range(start, start + following.index(after))
    if starts and not (ends and before == _EDGE):
        return range(starts[0], starts[0] + most)
    return range(ends[0] - most, ends[0]) if ends else range(0)


def _text_edit(old: list[str], new: list[str], whole: bool) -> tuple[str, str]:
    """The words that went and those that came, each with a few around them. Prices and numbers lead."""
    before, after = _words(old), _words(new)
    spans = list(_word_differences(old, new))
    # An edit moves the place where a long text is cut, which is no edit of its end.
    if spans and (_is_only_the_cut(before, spans[-1][0]) or _is_only_the_cut(after, spans[-1][2])):
        spans.pop()
    passages = [(before[a:b], after[c:d]) for a, b, c, d in _with_context(spans)]
    went, came = _quoted(sorted(passages, key=_rank))
    if went == came:
        return "", ""
    if whole or max(len(went), len(came)) <= MAX_EDIT_CHARACTERS:
        return went, came
    # The numbers of a long passage may lie beyond the cut, so they are quoted ahead of it.
    short, long = list[_Passage](), list[_Passage]()
    for one, other in passages:
        is_long = max(len(one), len(other)) > _LONG_PASSAGE
        (long if is_long else short).append((one, other))
        if is_long:
            short += zip_longest(_around_numbers(one, other), _around_numbers(other, one), fillvalue=[])
    went, came = _quoted([*sorted(short, key=_rank), *long])
    return shorten(went, MAX_EDIT_CHARACTERS), shorten(came, MAX_EDIT_CHARACTERS)


def _is_only_the_cut(words: list[str], start: int) -> bool:
    """Whether nothing follows but the sign of the cut, and perhaps a part of a word."""
    return words[-1:] == [f"{TEXT_CUT} "] and start >= len(words) - 2


def _words(blocks: Sequence[str]) -> list[str]:
    return _WORDS("".join(f"{block} " for block in blocks))


def _word_differences(old: list[str], new: list[str]) -> Iterator[_Span]:
    """Blocks are matched first, which is quick. Words in other blocks than before are no difference."""
    in_old, in_new = ([0, *accumulate(len(_words([block])) for block in text)] for text in (old, new))
    for start, end, other_start, other_end in _differences(old, new):
        here, there = in_old[start], in_new[other_start]
        for a, b, c, d in _differences(_words(old[start:end]), _words(new[other_start:other_end])):
            yield here + a, here + b, there + c, there + d


def _differences(old: list[str], new: list[str]) -> list[_Span]:
    shorter = min(len(old), len(new))
    start = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    tail = next((index for index in range(shorter - start) if old[~index] != new[~index]), shorter - start)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    counts = Counter(new)
    if sum(counts[item] for item in old) * shorter > _MAX_COMPARISONS:
        return [(start, start + len(old), start, start + len(new))]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(start + a, start + b, start + c, start + d) for step, a, b, c, d in steps if step != "equal"]


def _with_context(spans: list[_Span]) -> list[_Span]:
    """With a few words around each. Those that then touch become one."""
    joined: list[_Span] = []
    for a, b, c, d in spans:
        start, other_start = max(a - _CONTEXT_WORDS, 0), max(c - _CONTEXT_WORDS, 0)
        if joined and start <= joined[-1][1]:
            start, _, other_start, _ = joined.pop()
        joined.append((start, b + _CONTEXT_WORDS, other_start, d + _CONTEXT_WORDS))
    return joined


def _rank(passage: _Passage) -> tuple[bool, bool]:
    old, new = map("".join, passage)
    return prices_in(old) == prices_in(new), numbers_in(old) == numbers_in(new)


def _around_numbers(words: list[str], others: list[str]) -> list[list[str]]:
    """The numbers that the other words lack, each with a few words around it. Prices first."""
    known = set(numbers_in("".join(others)))
    places = [place for place, word in enumerate(words) if not known.issuperset(numbers_in(word))]
    found: list[list[str]] = []
    end = 0
    for place in places:
        if place >= end:
            start, end = max(place - _CONTEXT_WORDS, end), place + 1 + _CONTEXT_WORDS
            found.append(words[start:end])
    return sorted(found, key=lambda excerpt: not prices_in("".join(excerpt)))


def _quoted(passages: list[_Passage]) -> tuple[str, str]:
    went, came = (_GAP.join("".join(p[side]).strip() for p in passages if p[side]) for side in (0, 1))
    return went, came
