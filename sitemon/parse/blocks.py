"""A page's text as it is stored: blocks without dates of builds, and their order with all lists sorted."""

import re
from bisect import bisect_right
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

from sitemon.model.text import one_line
from sitemon.model.visit import TEXT_CUT
from sitemon.parse.ages import AGE
from sitemon.parse.checksum import checksum

MAX_TEXT_CHARACTERS = 100_000

# Marked text has its marks between two NULs, which the parser never passes on.
BREAK = "\0\0"
START_OF_ITEM = {tag: f"\0{tag}\0" for tag in ("li", "tr", "div", "article", "section", "figure")}
END_OF_ITEM = "\0/\0"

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
    r"(?i)\b(?=[abceglmruz])"  # the first letters of the words below, which halves the time
    r"(?:(?:last )?(?:updated?|modified|edited|reviewed|built|build(?: date)?|generated|revision|commit)"
    rf"|(?:zuletzt )?aktualisiert|mis à jour)(?: (?:on|at|from|am|le))?:? (?:{_DATE}|{_HASH})"
)
_ONLY_A_STAMP = re.compile(rf"(?i)(?:copyright )?©.*|\W*+(?:{_DATE}|last (?:updated?|modified))?\W*")
_MAX_STAMP_BLOCK = 160
_SORTED_BY = 100  # characters of each block
_DIGITS = re.compile(r"\d+")


class Text(NamedTuple):
    """`Visit` describes these."""

    blocks: tuple[str, ...]
    order: tuple[int, ...]
    length: int


_Part = tuple[str, list[int]]  # an item's tag, or "" for a single block, and the places of its blocks


def unmarked(marked: str) -> str:
    return " ".join(marked.split("\0")[::2])


def text_of(marked: str) -> Text:
    """A run of items of one tag is a list."""
    blocks: list[str] = []
    open_items: list[tuple[str, list[_Part]]] = [("", [])]
    pieces = (marked + BREAK).split("\0")
    for words, mark in zip(pieces[::2], pieces[1::2], strict=False):
        if words and not words.isspace() and (block := _block(words)):
            open_items[-1][1].append(("", [len(blocks)]))
            blocks.append(block)
        if mark == "/":
            _end_item(open_items, blocks)
        elif mark:
            open_items.append((mark, []))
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


def _block(raw: str) -> str:
    block = one_line(raw, len(raw))
    if not block or len(block) > _MAX_STAMP_BLOCK:
        return block
    rest = _STAMP.sub("", block)
    return "" if _ONLY_A_STAMP.fullmatch(rest) else " ".join(rest.split())


def _kept(blocks: list[str]) -> int:
    return bisect_right([*accumulate(len(block) + 1 for block in blocks)], MAX_TEXT_CHARACTERS)


def _end_item(open_items: list[tuple[str, list[_Part]]], blocks: list[str]) -> None:
    if len(open_items) > 1:
        tag, parts = open_items.pop()
        if parts:
            open_items[-1][1].append((tag, _sorted(parts, blocks)))


def _sorted(parts: list[_Part], blocks: list[str]) -> list[int]:
    """The places of their blocks, with each run of items of one tag in alphabetical order."""

    def alphabetically(part: _Part) -> tuple[list[str], list[str]]:
        """Numbers count last, so that a count that ticks does not move its item."""
        starts = [blocks[place][:_SORTED_BY] for place in part[1][:10]]
        return [_DIGITS.sub("", start) for start in starts], starts

    places: list[int] = []
    for tag, same in groupby(parts, itemgetter(0)):
        run = list(same)
        if tag and len(run) > 1:
            run.sort(key=alphabetically)
        for _, own in run:
            places += own
    return places
