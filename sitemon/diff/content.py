"""What differs between two visits to a page."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, zip_longest

from sitemon.diff.noise import Marks, is_field_noise, left_out_places, stable_blocks
from sitemon.diff.spans import Span, differences
from sitemon.insights.differences import UNSPACED, numbers_in, prices_in
from sitemon.model.text import shorten
from sitemon.model.visit import TEXT_CUT, PageEdits, Visit
from sitemon.parse.ages import without_ages
from sitemon.parse.checksum import checksum, checksum_of_rest

MAX_EDIT_CHARACTERS = 500

_FIELDS = ("robots", "canonical", "title", "description", "h1", "price", "availability")
_LISTS = ("schema", "analytics")
_READ_ALIKE_BY_0004 = ("robots", "title", "description", "h1")  # on a page in UTF-8
_CONTEXT_WORDS = 4
_LONG_PASSAGE = 30  # words
_GAP = " … "
_WORD = rf"[{UNSPACED}] ?|[^ {UNSPACED}]+ ?"

_Passage = tuple[list[str], list[str]]  # its old words and its new ones


def edits_between(old: Visit, new: Visit, left_out: Marks, *, whole: bool = False) -> PageEdits:
    """`whole`: no text edit is cut. One that lies past the text that is kept has no words on either side."""
    if old.inconclusive or new.inconclusive:
        return {}
    if not (is_plain(old) and is_plain(new)):
        before, after = _status(old), _status(new)
        return {} if before == after else {"status": (before, after)}
    places = left_out_places(left_out)
    edits = {
        name: (before, after)
        for name, before, after in _fields(old, new)
        if before != after and not is_field_noise(name, before, after, places)
    }
    if old.is_from_format_0004 != new.is_from_format_0004:
        # What else differs may only be read better now.
        alike = [name for name in _READ_ALIKE_BY_0004 if name != "h1" or old.h1]  # it read no logo as an h1
        return {} if new.charset else {name: edits[name] for name in alike if name in edits}
    # With and without <main>, the text is chosen by different rules, so the same page gives different texts.
    if old.text != new.text and old.has_main == new.has_main and (text := _texts(old, new, places, whole)):
        edits["text"] = text
    return edits


def is_plain(visit: Visit) -> bool:
    return visit.status == 200 and not (visit.hops or visit.soft_404 or visit.inconclusive)


def _status(visit: Visit) -> str:
    if visit.hops:
        return str(visit.hops[0])
    return "soft 404" if visit.soft_404 else str(visit.status)


def _fields(old: Visit, new: Visit) -> Iterator[tuple[str, str | None, str | None]]:
    """Each name with its two values. Of hreflang links, which may be hundreds, only those that differ."""
    for name in _FIELDS:
        yield name, getattr(old, name), getattr(new, name)
    for name in _LISTS:
        yield name, ", ".join(getattr(old, name) or ()) or None, ", ".join(getattr(new, name) or ()) or None
    before, after = set(old.hreflang or ()), set(new.hreflang or ())
    yield "hreflang", _listed(before - after), _listed(after - before)


def _listed(links: set[tuple[str, str]]) -> str | None:
    return shorten(", ".join(map(" ".join, sorted(links))), MAX_EDIT_CHARACTERS) or None


def _texts(
    old: Visit, new: Visit, places: Collection[str], whole: bool
) -> tuple[str | None, str | None] | None:
    """In the pages' own order, or with their lists sorted if they then differ less."""
    orders = [((), ()), (old.text_order, new.text_order)] if old.text_order or new.text_order else [((), ())]
    versions = [
        _with_same_ages(stable_blocks(old.text, one, places), stable_blocks(new.text, other, places))
        for one, other in orders
    ]
    before, after = min(versions, key=_blocks_that_differ)
    is_cut = checksum_of_rest(old.text) is not None or checksum_of_rest(new.text) is not None
    if is_cut and _checksum(before) == _checksum(after):
        return None
    went, came = _text_edit(_with_sign_of_cut(before, old), _with_sign_of_cut(after, new), whole)
    is_past_the_cut = checksum_of_rest(before) != checksum_of_rest(after)
    return (went or None, came or None) if went or came or is_past_the_cut else None


def _with_same_ages(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Blocks that differ only in their ages get one wording."""
    ageless = {block: without_ages(block) for block in (*old, *new)}
    wording = {plain: block for block, plain in ageless.items()}
    return [wording[ageless[block]] for block in old], [wording[ageless[block]] for block in new]


def _blocks_that_differ(texts: tuple[list[str], list[str]]) -> tuple[int, int]:
    """How many, and in how many places."""
    spans = differences(*texts)
    return sum(b - a + d - c for a, b, c, d in spans), len(spans)


def _checksum(blocks: list[str]) -> int:
    rest = checksum_of_rest(blocks)
    return checksum(blocks) if rest is None else checksum(blocks[:-1]) + rest


def _with_sign_of_cut(blocks: list[str], visit: Visit) -> list[str]:
    """Without the checksum, which is not for readers."""
    if checksum_of_rest(visit.text) is None:
        return blocks
    return [*(block for block in blocks if block != visit.text[-1]), TEXT_CUT]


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
    return re.findall(_WORD, "".join(f"{block} " for block in blocks))


def _word_differences(old: list[str], new: list[str]) -> Iterator[Span]:
    """Blocks are matched first, which is quick. Words in other blocks than before are no difference."""
    in_old, in_new = ([0, *accumulate(len(_words([block])) for block in text)] for text in (old, new))
    for start, end, other_start, other_end in differences(old, new):
        here, there = in_old[start], in_new[other_start]
        for a, b, c, d in differences(_words(old[start:end]), _words(new[other_start:other_end])):
            yield here + a, here + b, there + c, there + d


def _with_context(spans: list[Span]) -> list[Span]:
    """With a few words around each. Those that then touch become one."""
    joined: list[Span] = []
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
