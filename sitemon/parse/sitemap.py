"""Read a sitemap of any format. The content alone tells which."""

import codecs

from lxml import etree

from sitemon.model.file import Document, Failure, FileKind
from sitemon.parse.collector import Collector, Damaged, NotASitemap
from sitemon.parse.feed import read_feed
from sitemon.parse.layouts import read_by_layouts
from sitemon.parse.outline import Outline, Root, outline_of
from sitemon.parse.repairs import Repairs
from sitemon.parse.stream import Stream, explain, pieces_of
from sitemon.parse.text import read_text
from sitemon.parse.urlset import read_entries, remark_on_namespace


def parse_sitemap(body: bytes, url: str) -> Document | Failure:
    """Read an unpacked file whole. `url` is its final URL, the base of relative entries."""
    try:
        return read_by_layouts(body, url, _read) or _read(body, url)
    except Damaged as damage:
        return Failure(str(damage))
    except NotASitemap as other:
        return Failure(str(other), not_a_sitemap=True)


def _read(body: bytes, url: str) -> Document:
    encoding = None  # as the file declares
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # Markup is located and repaired as ASCII bytes.
        body, encoding = _from_utf16(body), "utf-8"
    outline = outline_of(body)
    if outline is None:
        return read_text(body, url)
    try:
        return _read_xml(body, url, outline, encoding, repairs=None)
    except Damaged as damage:
        if not isinstance(damage.__cause__, etree.XMLSyntaxError):
            raise
    return _read_xml(body, url, outline, encoding, Repairs(body))


def _from_utf16(body: bytes) -> bytes:
    try:
        return body.decode("utf-16").encode()
    except UnicodeDecodeError:
        raise Damaged("the file is cut off, or is not valid UTF-16; save it as UTF-8") from None


def _read_xml(
    body: bytes, url: str, outline: Outline, encoding: str | None, repairs: Repairs | None
) -> Document:
    collector = Collector(url)
    for root in outline.roots:
        pieces = repairs.pieces_of(root) if repairs else pieces_of(body, root.start, root.end)
        stream = Stream(root, pieces, encoding)
        try:
            _read_root(root, stream, collector)
        except etree.XMLSyntaxError as error:
            raise Damaged(explain(error, root, encoding)) from error
    for fault in outline.faults + (repairs.faults() if repairs else []):
        collector.remark_on_file("malformed-xml", fault)
    return collector.document(outline.roots[0].kind)


def _read_root(root: Root, stream: Stream, collector: Collector) -> None:
    if root.kind is FileKind.FEED:
        read_feed(stream, collector)
    else:
        read_entries(stream, collector)
        remark_on_namespace(stream.namespace, collector)
