"""A fast path for the urlset that most big sites have: flawless, in UTF-8, and without extensions.

Building elements costs several times what matching the entries as text does. Whatever is not exactly of
this shape is left to the general path, which gives the same document for everything that is.
"""

import re
from functools import lru_cache

from lxml import etree

from sitemon.model.file import Document, FileKind
from sitemon.parse.collector import Collector, plain_details
from sitemon.parse.urlset import remark_on_namespace

_BATCH_BYTES = 131_072
_MAX_FRAME_BYTES = 8_192
_HEAD = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:<\?xml version=["']1\.0["'](?: encoding=["'](?i:utf-8)["'])?"""
    rb"""(?: standalone=["']\w+["'])? ?\?>)?"""
    rb"""(?:\s++|<\?xml-stylesheet [^<>]*+>|<!--[^<>]*+>)*+<urlset(?:\s[^<>]*+)?>"""
).match
_TAIL = re.compile(rb"\s*+</urlset>(?:\s++|<!--[^<>]*+>)*+").fullmatch
_SPACE = r"[ \n\t\r]*+"
_VALUE = r"[^\x00-\x1f<>\ufffe\uffff]*+"
_WORD = r"[a-zA-Z0-9.]{1,20}+"
# The last alternative takes all that is left once anything else turns up, and has no groups.
_ENTRIES = re.compile(
    rf"{_SPACE}<url>{_SPACE}<loc>({_VALUE})</loc>{_SPACE}(?:<lastmod>([-0-9:.+TZ]++)</lastmod>{_SPACE})?+"
    rf"((?:<changefreq>{_WORD}</changefreq>{_SPACE})?+(?:<priority>{_WORD}</priority>{_SPACE})?+)</url>|(?s:.+)"
).findall
_TAG_AND_VALUE = re.compile(r"<(\w+)>([^<]+)").findall


def read_plain_urlset(body: bytes, url: str) -> Document | None:
    """None if the file is not of the plain shape."""
    head = _HEAD(body, 0, _MAX_FRAME_BYTES)
    end = body.rfind(b"</url>", -_MAX_FRAME_BYTES) + len(b"</url>")
    if not head or end <= head.end() or not _TAIL(body, end):
        return None
    try:
        frame = etree.fromstring(head[0] + body[end:], etree.XMLParser(remove_comments=True))
    except etree.XMLSyntaxError:
        return None
    collector = Collector(url)
    start = head.end()
    while start < end:
        stop = body.rfind(b"</url>", start, start + _BATCH_BYTES) + len(b"</url>")
        if stop <= start or not _read_batch(body[start:stop], collector):
            return None
        start = stop
    remark_on_namespace(etree.QName(frame).namespace or "", collector)
    return collector.document(FileKind.URLSET)


def _read_batch(batch: bytes, collector: Collector) -> bool:
    if b"&" in batch:
        if batch.count(b"&") != batch.count(b"&amp;"):
            return False
        batch = batch.replace(b"&amp;", b"&")
    try:
        addresses, lastmods, rest = zip(*_ENTRIES(batch.decode()), strict=True)
    except UnicodeDecodeError:
        return False
    if not addresses[-1]:
        return False
    shared: dict[str, str | None] = {"": None}  # equal lastmods become one object
    collector.add_pages(
        list(map(str.strip, addresses)),
        list(map(shared.setdefault, lastmods, lastmods)),
        list(map(_details, rest)),
    )
    return True


@lru_cache(maxsize=512)
def _details(markup: str) -> str | None:
    values = dict(_TAG_AND_VALUE(markup))
    return plain_details(values.get("changefreq"), values.get("priority"))
