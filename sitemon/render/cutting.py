"""A document cut down to what a format other than an HTML page has room for."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sitemon.model.address import decoded
from sitemon.model.text import shorten
from sitemon.render.blocks import Block, Box, Document, Fold, IfCut, Items, OnPage, Title
from sitemon.render.escaping import plain

_FEWEST = 3  # of a list without a total
_NEEDS_NO_CHANGE = re.compile("[ -$&-~→]*").fullmatch  # printable ASCII but %, and the arrow of an edit


def _readable(text: str, width: int | None) -> str:
    if width is None and _NEEDS_NO_CHANGE(text):  # a list can have a million
        return text
    return plain(shorten(decoded(text), width))


class Limits(NamedTuple):
    rows: int | None  # in each list; None leaves them whole
    width: int | None = None  # of a URL or title; None leaves them whole

    def fit(self, text: str) -> str:
        return _readable(text, self.width)

    def fit_prose(self, text: str) -> str:
        return _readable(text, self.width and self.width * 4)


WHOLE = Limits(rows=None)


def ever_shorter(versions: Iterable[Document], sizes: Iterable[Limits]) -> Iterator[tuple[Document, Limits]]:
    """Each size with the next version of a document, or with the last one."""
    later, document = iter(versions), Document("", ())
    for limits in sizes:
        document = next(later, document)
        document = document._replace(blocks=[*cut(document.blocks, limits.rows, cuts_all=True)])
        yield document, limits


def cut(blocks: Iterable[Block], rows: int | None, cuts_all: bool = False) -> Iterator[Block]:
    """`cuts_all` includes the lists without a total. The result can be cut again."""
    folds = 0  # in a row
    for block in blocks:
        folds = folds + 1 if isinstance(block, Fold) else 0
        match block:
            case Fold() if cuts_all and rows is not None and folds > max(rows, 1):
                continue  # the heading has their count
            case OnPage():
                yield from cut(block.otherwise, rows, cuts_all)
            case Box():
                yield block._replace(blocks=[*cut(block.blocks, rows, cuts_all)])
            case Items(total=None) if cuts_all and rows is not None:
                items = iter(block.items)
                first = [*islice(items, max(rows, _FEWEST))]
                rest = sum(1 for _ in items)
                yield block._replace(items=first, total=len(first) + rest if rest else None)
            case Items(total=int()) if rows is not None:
                yield block._replace(items=[*islice(block.items, rows)])
            case _:
                yield block


def left_out(block: Items) -> list[str]:
    """The last lines of a list that has been through `cut`."""
    number = _number_left_out(block)
    counts = [f"and {number:,} more"] if number and block.items else []
    return [*counts, *filter(None, [block.more])]


def with_due_hints(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without each IfCut that follows whole lists."""
    is_cut = False
    for block in blocks:
        if isinstance(block, Title):
            is_cut = False
        elif isinstance(block, Fold) or (isinstance(block, Items) and _number_left_out(block)):
            is_cut = True
        if is_cut or not isinstance(block, IfCut):
            yield block


def _number_left_out(block: Items) -> int:
    return block.total - len(block.items) if block.total and isinstance(block.items, list) else 0
