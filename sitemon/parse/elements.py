"""Whether a page has the elements that some CSS selectors name."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from lxml import etree

from sitemon.parse.html import MAX_DEPTH, MAX_ELEMENTS
from sitemon.parse.streamed import feed_in_place

_MAX_ATTRIBUTES = 100  # of one element. Each takes longer to add than the one before

# A tree takes fewer names and characters than a page may have.
_NAME = re.compile(r"[a-z_][a-z0-9_.:-]*").fullmatch
_SPACE = re.compile(r"[\s\x00-\x1f\ufffe\uffff]+")


def find_elements(
    body: bytes, charset: str | None, selectors: Sequence[str], *, is_whole: bool = True
) -> tuple[tuple[str, bool], ...]:
    """Each selector, and whether it matches. One that may match in a part that was not read is left out."""
    if not selectors:
        return ()
    from sitemon.core.selectors import as_xpath  # most sites expect no element

    tree = _Tree()
    feed_in_place(tree, body, charset, lambda: tree.is_full)
    root, found = tree.root(), {}
    for selector in selectors:
        with suppress(etree.XPathError):
            found[selector] = bool(root.xpath(as_xpath(selector)))
    is_all_read = is_whole and not tree.is_full
    return tuple((selector, is_there) for selector, is_there in found.items() if is_there or is_all_read)


class _Tree:
    """A parser target. The outermost element stays open, since browsers show what follows </html> too."""

    def __init__(self) -> None:
        self.is_full = False
        self._builder = etree.TreeBuilder(parser=etree.HTMLParser())
        self._open: list[str] = []
        self._text: list[str] = []
        self._elements = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._elements += 1
        self.is_full |= len(self._open) >= MAX_DEPTH or self._elements > MAX_ELEMENTS
        if not self.is_full:
            self._add_text()
            self._open.append(tag if _NAME(tag) else "unknown")
            usable = islice(filter(_NAME, attributes), _MAX_ATTRIBUTES)
            self._builder.start(self._open[-1], {name: _SPACE.sub(" ", attributes[name]) for name in usable})

    def data(self, text: str) -> None:
        if self._open and not self.is_full:
            self._text.append(text)

    def end(self, tag: str) -> None:
        if len(self._open) > 1 and not self.is_full:
            self._end_element()

    def close(self) -> None:
        pass

    def root(self) -> etree._Element:
        if not self._open:
            return etree.Element("html")
        while self._open:
            self._end_element()
        return self._builder.close()

    def _end_element(self) -> None:
        self._add_text()
        self._builder.end(self._open.pop())

    def _add_text(self) -> None:
        """With spaces as a reader sees them, so that `:contains()` finds words across a line break."""
        if self._text:
            self._builder.data(_SPACE.sub(" ", "".join(self._text)))
            self._text.clear()
