"""A fast path for the urlset that most big sites have: flawless, in UTF-8, and without extensions.

Building elements costs several times what matching the entries as text does. Whatever is not exactly of
this shape is left to the general path, which gives the same document for everything that is.
"""

import re
from functools import lru_cache

from lxml import etree

from sitemon.model.address import are_keys, page_key
from sitemon.model.file import Document, FileKind
from sitemon.parse.collector import Collector, plain_details
from sitemon.parse.urlset import remark_on_namespace

_BATCH_BYTES = 131_072
_MAX_FRAME_BYTES = 8_192
_HEAD = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:<\?xml version=["']1\.0["'](?: encoding=["'](?i:utf-8)["'])?"""
    rb"""(?: standalone=["']\w+["'])? ?\?>)?"""
    rb"""(?:\s++|<\?xml-stylesheet [^<>]*\?>|<!--[^<>]*-->)*+<urlset(?:\s[^<>]*+)?>"""
).match
_TAIL = re.compile(rb"\s*+</urlset>(?:\s++|<!--[^<>]*-->)*+").fullmatch
_SPACE = r"[ \n\t\r]*+"
# Anything but "<" is the quickest to match, so the values are vetted afterwards, a batch at a time.
_SPLIT_AT_ENTRIES = re.compile(
    rf"<url>{_SPACE}<loc>([^<]*+)</loc>{_SPACE}(?:<lastmod>([^<]++)</lastmod>{_SPACE}|)"
    rf"((?:<changefreq>[^<]++</changefreq>{_SPACE}|)(?:<priority>[^<]++</priority>{_SPACE}|))</url>{_SPACE}"
).split
_DATE_CHARACTERS = b"-0123456789:.+TZ"
_NOT_IN_AN_ADDRESS = re.compile(r"[\x00-\x1f>\ufffe\uffff]").search
_TAG_AND_VALUE = re.compile(r"<(\w+)>([^<]+)").findall
_IS_A_WORD = re.compile(r"[a-zA-Z0-9.]{1,20}").fullmatch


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
        if stop <= start:
            return None
        try:
            _read_batch(body[start:stop], collector)
        except ValueError:
            return None
        start = stop
    remark_on_namespace(etree.QName(frame).namespace or "", collector)
    return collector.document(FileKind.URLSET)


def _read_batch(batch: bytes, collector: Collector) -> None:
    """Raises ValueError if the batch is not plain."""
    if b"&" in batch:
        if batch.count(b"&") != batch.count(b"&amp;"):
            raise ValueError("an entity")
        batch = batch.replace(b"&amp;", b"&")
    pieces = _SPLIT_AT_ENTRIES(batch.decode().lstrip(" \n\t\r"))
    between, addresses, lastmods, rest = (pieces[start::4] for start in range(4))
    dates: dict[str | None, str | None] = {}
    lastmods = list(map(dates.setdefault, lastmods, lastmods))  # equal ones become one object
    if any(between) or "".join(filter(None, dates)).encode().translate(None, _DATE_CHARACTERS):
        raise ValueError("other markup, or an odd date")
    details = list(map(_details, rest))
    if are_keys(addresses):
        collector.add_pages(addresses, addresses, lastmods, details)
        return
    if _NOT_IN_AN_ADDRESS("".join(addresses)):
        raise ValueError("an odd address")
    addresses = list(map(str.strip, addresses))
    collector.add_pages([page_key(address) or "" for address in addresses], addresses, lastmods, details)


@lru_cache(maxsize=512)
def _details(markup: str) -> str | None:
    values = dict(_TAG_AND_VALUE(markup))
    if not all(map(_IS_A_WORD, values.values())):
        raise ValueError("an odd changefreq or priority")
    return plain_details(values.get("changefreq"), values.get("priority"))
