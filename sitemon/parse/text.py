"""A text sitemap: one URL a line."""

import codecs
import re
from collections.abc import Iterator

from sitemon.model.file import Document, FileKind
from sitemon.parse.collector import Collector, Damaged, NotASitemap, line_at

_OPENING_BYTES = 100_000
_MAX_LINE_BYTES = 1_000_000
_LINE = re.compile(rb"\s*+(\S[^\r\n]*+)").match
_BLANK = re.compile(rb"(?:\xef\xbb\xbf)?\s*+").fullmatch
_ESCAPED_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*+&lt;\?xml").match
_HAS_URL_LINE = re.compile(rb"""(?:\A|[\r\n])(?:\xef\xbb\xbf)?[ \t"]*+https?://""", re.IGNORECASE).search
_SCRIPT_ERROR = re.compile(r"<|(?:PHP )?Fatal error:|Traceback \(most recent").match
_SECOND_URL = re.compile(r"\shttps?://", re.IGNORECASE).search


def read_text(body: bytes, url: str) -> Document:
    if _BLANK(body):
        raise NotASitemap("the file is empty")
    if _ESCAPED_XML(body):
        raise Damaged("the XML is cut off, or its < and > are written as &lt; and &gt;")
    # Paths alone are not enough: an error message can be a list of them.
    if not _HAS_URL_LINE(body, 0, _OPENING_BYTES):
        raise NotASitemap("the file is neither XML nor a list of URLs")
    collector = Collector(url)
    starts_with_prose = False
    for position, line in _lines(body):
        if fault := _fault_of(line):
            raise Damaged(f"line {line_at(body, position)} {fault}")
        # A spreadsheet quotes a cell that has a comma.
        collector.add_page(line[1:-1] if line[0] == line[-1] == '"' and line.count('"') == 2 else line)
        starts_with_prose |= collector.entries == collector.unusable
    if starts_with_prose and collector.unusable * 2 >= collector.entries:
        raise NotASitemap("the file is a text that mentions URLs, not a list of them")
    return collector.document(FileKind.TEXT)


def _lines(body: bytes) -> Iterator[tuple[int, str]]:
    position = 0
    while found := _LINE(body, position):
        position = found.end()
        if position - found.start(1) > _MAX_LINE_BYTES:
            raise Damaged(
                f"line {line_at(body, position)} is over the limit of {_MAX_LINE_BYTES // 10**6} MB"
            )
        # Files that were joined end to end have a BOM at each seam.
        line = found[1].removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip()
        if line and not line.startswith(("#", "<!--")):
            yield found.start(1), line


def _fault_of(line: str) -> str | None:
    if _SCRIPT_ERROR(line):
        return "starts other text, so the list of URLs may have broken off there"
    if "\ufffd" in line or "\0" in line:
        return "is not UTF-8 text; save the file as UTF-8"
    if " " in line and line.startswith("http") and _SECOND_URL(line):
        return "has more than one URL; give each a line of its own"
    return None
