"""Parse one root element strictly, a piece at a time, so that no whole tree is ever built."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from lxml import etree

from sitemon.parse.collector import Damaged
from sitemon.parse.outline import Root
from sitemon.parse.turns import one_parser

Element = etree._Element


PIECE_BYTES = 65_536
_MAX_ENTRY_BYTES = 9_000_000  # under libxml2's own limit for one text, whose message helps nobody
_LINE = re.compile(r"(?<=line )\d+")
_POSITION = re.compile(r",? line \d+, column \d+$")
_TAG_MISMATCH = re.compile(r"tag mismatch: (\S+) line (\d+) and (\S+)").search


def pieces_of(body: bytes, start: int, end: int) -> Iterator[bytes]:
    for position in range(start, end, PIECE_BYTES):
        yield body[position : min(position + PIECE_BYTES, end)]


@lru_cache(maxsize=256)
def split_tag(tag: str) -> tuple[str, str]:
    """The namespace and the name in lower case. An undeclared prefix stands in for its namespace."""
    namespace, _, name = tag.rpartition("}" if tag.startswith("{") else ":")
    return namespace.lstrip("{"), name.lower()


def name_of(element: Element) -> str:
    """Namespaces are wrong too often to go by."""
    return split_tag(str(element.tag))[1]


def text_of(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


class Stream:
    """Yields each child of the root, or of a feed's channel, once it is whole, and then drops it."""

    def __init__(self, root: Root, pieces: Iterable[bytes], encoding: str | None) -> None:
        self.root = root
        self.namespace = ""
        self.loose_text = ""  # what the root holds before its first child
        self._pieces = pieces
        self._encoding = encoding or root.encoding

    def line_of(self, element: Element) -> int:
        return self.root.line + (element.sourceline or 1) - 1

    def __iter__(self) -> Iterator[Element]:
        # The parser never sees the prolog, so there is no DTD and no entity to expand or fetch.
        parser = etree.XMLPullParser(
            events=("start",),
            tag="{*}" + self.root.tag.rpartition(":")[2],
            remove_comments=True,
            remove_pis=True,
            collect_ids=False,
            no_network=True,
        )
        parser.feed(f'<?xml version="1.0" encoding="{self._encoding or "utf-8"}"?>'.encode())
        top, unfinished_bytes = None, 0
        for piece in self._pieces:
            with one_parser:
                parser.feed(piece)
            for _, element in parser.read_events():
                top = element if top is None else top
            unfinished_bytes += len(piece)
            if top is not None:
                for element in _take_finished(top):
                    unfinished_bytes = 0
                    yield element
            if unfinished_bytes > _MAX_ENTRY_BYTES:
                line = self.line_of(top[-1]) if top is not None and len(top) else self.root.line
                raise Damaged(f"the entry at line {line} is over the limit of {_MAX_ENTRY_BYTES // 10**6} MB")
        top = parser.close()
        self.namespace = split_tag(str(top.tag))[0]
        self.loose_text = (top.text or "").strip()
        yield from top


def _take_finished(parent: Element) -> Iterator[Element]:
    """Only the last child can still be open."""
    if len(parent) > 1:
        yield from parent[:-1]
        del parent[:-1]
    if len(parent) and name_of(parent[0]) == "channel":
        yield from _take_finished(parent[0])


def explain(error: etree.XMLSyntaxError, root: Root, encoding: str | None) -> str:
    """The parser's complaint in a site owner's words, with the lines of the whole file."""
    line = root.line + max(error.lineno or 1, 1) - 1
    complaint = " ".join(_POSITION.sub("", error.msg).split())
    encoding = encoding or root.encoding or "UTF-8"
    if error.code == etree.ErrorTypes.ERR_UNSUPPORTED_ENCODING:
        return f"the file declares an unknown encoding, {encoding}; save and declare it as UTF-8"
    # A root that was found as ASCII bytes is in neither of the wide encodings.
    if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING or re.match(
        "(?i)utf-?(16|32)|ucs|unicode", encoding
    ):
        return (
            f"the text at line {line} is not in the file's encoding, {encoding}; save and declare it as UTF-8"
        )
    if mismatch := _TAG_MISMATCH(complaint):
        opened = root.line + int(mismatch[2]) - 1
        return (
            f"the XML is broken at line {line}: </{mismatch[3][:40]}> comes "
            f"while <{mismatch[1][:40]}> of line {opened} is still open"
        )
    complaint = _LINE.sub(lambda number: str(root.line + int(number[0]) - 1), complaint[:160])
    return f"the XML is broken at line {line} ({complaint})"
