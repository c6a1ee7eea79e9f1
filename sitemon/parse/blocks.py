"""A page's text as it is stored: blocks without dates of builds, and their order with all lists sorted."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, groupby, takewhile
from typing import NamedTuple

from sitemon.model.visit import TEXT_CUT
from sitemon.parse.ages import AGE, without_ages
from sitemon.parse.html import one_line

MAX_TEXT_CHARACTERS = 100_000

# Pieces that are no text. The parser never passes a NUL on. BREAK and a tag's name begin an item of a list.
BREAK = "\0"
END_OF_ITEM = "\0/"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:(?:[a-z]{3,6}day,? )?(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"
    rf"|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}"
    r"|\d\d?(?:\.|st|nd|rd|th)? [^\W\d]{3,9}\.?,? \d{4})"
    r"(?:(?:,? at |,? |T)\d\d?:\d\d[\d:.+-]*(?: ?(?:[ap]m|UTC|GMT|Z)\b){0,2})?"
    rf"|{AGE})"
)
_HASH = r"(?=[a-f]*\d)[0-9a-f]{7,40}\b"
_STAMP = re.compile(
    r"\b(?:(?:last )?(?:updated?|modified|edited|reviewed|built|build(?: date)?|generated|revision|commit)"
    rf"|(?:zuletzt )?aktualisiert|mis à jour)(?: (?:on|at|from|am|le))?:? (?:{_DATE}|{_HASH})",
    re.IGNORECASE,
)
_ONLY_A_STAMP = re.compile(
    rf"(?:copyright )?©.*|\W*(?:{_DATE}|last (?:updated?|modified))?\W*", re.IGNORECASE
).fullmatch
_MAX_STAMP_BLOCK = 160
_SORTED_BY = 100  # characters of each block
_DIGITS = re.compile(r"\d+")


class Text(NamedTuple):
    """`Visit` describes these."""

    blocks: tuple[str, ...]
    order: tuple[int, ...]
    length: int


class _Part(NamedTuple):
    """An item of a list, or a single block."""

    tag: str  # empty for a block
    places: list[int]


def text_of(pieces: Iterable[str]) -> Text:
    blocks: list[str] = []
    words: list[str] = []
    open_items: list[tuple[str, list[_Part]]] = [("", [])]
    for piece in chain(pieces, [BREAK]):
        if not piece.startswith(BREAK):
            words.append(piece)
            continue
        if words and (block := _block("".join(words))):
            open_items[-1][1].append(_Part("", [len(blocks)]))
            blocks.append(block)
        words.clear()
        if piece == END_OF_ITEM:
            _end_item(open_items, blocks)
        elif piece != BREAK:
            open_items.append((piece, []))
    while len(open_items) > 1:
        _end_item(open_items, blocks)
    kept = _kept(blocks)
    order = [place for place in _sorted(open_items[0][1], blocks) if place < kept]
    if kept < len(blocks):
        order.append(kept)
    rest = [f"{TEXT_CUT} {checksum(blocks[kept:])}"] if kept < len(blocks) else []
    return Text(
        (*blocks[:kept], *rest), () if order == sorted(order) else tuple(order), len(" ".join(blocks))
    )


def checksum(blocks: Iterable[str]) -> int:
    """A sum, so that a text has the same one wherever it is cut."""
    digests = (hashlib.blake2s(without_ages(block).encode(), digest_size=6).digest() for block in blocks)
    return sum(map(int.from_bytes, digests))


def checksum_of_rest(text: Sequence[str]) -> int | None:
    """None if the text was not cut."""
    cut = re.fullmatch(rf"{TEXT_CUT} ([0-9]{{9,24}})", text[-1]) if text else None
    return int(cut[1]) if cut else None


def _block(raw: str) -> str:
    block = "" if raw.isspace() else one_line(raw, len(raw))
    if not block or len(block) > _MAX_STAMP_BLOCK:
        return block
    rest = _STAMP.sub("", block)
    return "" if _ONLY_A_STAMP(rest) else " ".join(rest.split())


def _kept(blocks: list[str]) -> int:
    ends = accumulate(len(block) + 1 for block in blocks)
    return sum(1 for _ in takewhile(lambda end: end <= MAX_TEXT_CHARACTERS, ends))


def _end_item(open_items: list[tuple[str, list[_Part]]], blocks: list[str]) -> None:
    if len(open_items) > 1:
        tag, parts = open_items.pop()
        if parts:
            open_items[-1][1].append(_Part(tag, _sorted(parts, blocks)))


def _sorted(parts: list[_Part], blocks: list[str]) -> list[int]:
    """The places of their blocks, with each run of items of one tag in alphabetical order."""

    def alphabetically(part: _Part) -> tuple[list[str], list[str]]:
        """Numbers count last, so that a count that ticks does not move its item."""
        starts = [blocks[place][:_SORTED_BY] for place in part.places[:10]]
        return [_DIGITS.sub("", start) for start in starts], starts

    places: list[int] = []
    for tag, same in groupby(parts, lambda part: part.tag):
        run = list(same)
        for part in sorted(run, key=alphabetically) if tag and len(run) > 1 else run:
            places += part.places
    return places
