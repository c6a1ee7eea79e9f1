"""A text sitemap: one address a line."""

import codecs
import re
from collections.abc import Iterator

from sitemon.model.file import Document, FileKind
from sitemon.parse.collector import Collector
from sitemon.parse.faults import Damaged, NotASitemap, line_at

_LINE = re.compile(rb"\S[^\r\n]*+").finditer
_HAS_ADDRESS_LINE = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?[ \t]*+https?://", re.IGNORECASE).search
_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?\s*+").fullmatch
_ESCAPED_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+&lt;\?xml").match
_SCRIPT_ERROR = re.compile(r"<(?!!--)|(?:PHP )?Fatal error:|Traceback \(most recent").match


def read_text(body: bytes, url: str) -> Document:
    if _ESCAPED_XML(body):
        raise Damaged("the XML is cut off, or its < and > are written as &lt; and &gt;")
    # Paths alone are not enough: an error message can be a list of them.
    if not _HAS_ADDRESS_LINE(body):
        is_blank = _BLANK(body)
        raise NotASitemap(
            "the file is empty" if is_blank else "the file is neither XML nor a list of addresses"
        )
    collector = Collector(url)
    for position, line in _lines(body):
        if line.startswith(("#", "<!--")):
            continue
        if _SCRIPT_ERROR(line):
            raise Damaged(
                f"the list of addresses breaks off at line {line_at(body, position)}, where other text starts"
            )
        if "\ufffd" in line or "\0" in line:
            raise Damaged(f"the text at line {line_at(body, position)} is not UTF-8; save the file as UTF-8")
        collector.add_page(line)
    return collector.document(FileKind.TEXT)


def _lines(body: bytes) -> Iterator[tuple[int, str]]:
    for found in _LINE(body):
        # Files that were joined end to end have a BOM at each seam.
        if line := found[0].removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip():
            yield found.start(), line
