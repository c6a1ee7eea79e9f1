"""Read a flawless urlset without building an element for each tag, which costs several times as much.

A generator writes its entries in a few *layouts*: the same markup around other values. The XML parser reads
one sample of each, with numbers for values, and so tells what each value is. The entries are then matched as
text. Nothing here knows a field or an extension, and a file with any flaw is left to the XML parser whole.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress, repeat
from operator import itemgetter, not_

from sitemon.model.address import are_keys, page_key
from sitemon.model.entry import pack, unpack
from sitemon.model.file import Document, FileKind
from sitemon.parse.collector import Collector, Damaged, NotASitemap, plain_details

ReadXml = Callable[[bytes, str], Document]
Column = Sequence[str]

_BATCH_BYTES = 131_072
_MAX_FRAME_BYTES = 8_192
# Learning a layout costs as much as parsing a hundred such entries.
_MAX_SAMPLE = 16_000
_MAX_SAMPLES = 200_000  # characters a file
_MAX_TRIED = 30  # layouts on one entry

_END = "</url>"
_HEAD = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?:<\?xml version=["']1\.0["'](?: encoding=["'](?i:utf-8)["'])?"""
    rb"""(?: standalone=["']\w+["'])? ?\?>)?"""
    rb"""(?:\s++|<\?xml-stylesheet [^<>]*\?>|<!--[^<>]*-->)*+(<urlset(?:\s[^<>]*+)?>)"""
).match
_TAIL = re.compile(rb"\s*+</urlset>(?:\s++|<!--[^<>]*-->)*+").fullmatch
_NOT_CONTROL = bytes(range(32, 256)) + b"\t\n"
_ORDINARY = bytes(range(33, 128)).translate(None, b"&<]")

_ATTRIBUTE = re.compile(r"""(\s++([\w:.-]++)\s*+=\s*+)("[^"<]*+"|'[^'<]*+')""")
_TOKEN = re.compile(
    rf"(?P<tag></?[\w:.-]++(?:{_ATTRIBUTE.pattern})*+\s*+/?>)|<!\[CDATA\[(?P<cdata>.*?)]]>|(?P<text>[^<]++)",
    re.DOTALL,
)
_VARYING_ATTRIBUTES = ("href", "hreflang")  # any other is part of the layout
_VALUE = "http://value.invalid/"  # and a number
# What a value may be, by the character after it. Its space is stripped later.
_VALUE_BEFORE = {
    "<": r"[ \t\n]*+([^<]++)",
    "]": r"[ \t\n]*+((?:[^\]]++|](?!]>))++)",
    '"': r'([^"]++)',
    "'": r"([^']++)",
}
_SPLIT_AT_VALUES = re.compile(re.escape(_VALUE) + r"\d+").split
_REFERENCE = re.compile(r"&(?:(lt|gt|quot|apos|amp);|#([0-9]{1,7});|#x([0-9a-fA-F]{1,6});)?")
_ENTITIES = {"lt": "<", "gt": ">", "quot": '"', "apos": "'", "amp": "&"}
_IS_IN_XML = re.compile(r"[\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]").match


class _Irregular(ValueError):
    """The file is left to the XML parser."""


def read_by_layouts(body: bytes, url: str, read_xml: ReadXml) -> Document | None:
    """The same document as `read_xml` gives, or None."""
    head = _HEAD(body, 0, _MAX_FRAME_BYTES)
    end = body.rfind(_END.encode(), -_MAX_FRAME_BYTES) + len(_END)
    if not head or end <= head.end() or not _TAIL(body, end):
        return None
    collector = Collector(url)
    try:
        frame = _flawless(read_xml(head[0] + body[end:], url))
        layouts = _Layouts(head[1].decode(), read_xml, min(_MAX_SAMPLES, _MAX_SAMPLE + len(body) // 10))
        for text in _batches(body, head.end(), end):
            layouts.read(text, collector)
    except (ValueError, Damaged, NotASitemap):
        return None
    for remark in frame.remarks:
        collector.remark(*remark)
    return collector.document(FileKind.URLSET)


def _flawless(document: Document) -> Document:
    if any(remark.code != "wrong-namespace" for remark in document.remarks):
        raise _Irregular
    return document


def _batches(body: bytes, start: int, end: int) -> Iterator[str]:
    while start < end:
        stop = body.rfind(_END.encode(), start, min(end, start + _BATCH_BYTES)) + len(_END)
        if stop <= start:
            raise _Irregular
        text = body[start:stop].decode()
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        yield text
        start = stop


class _Layouts:
    def __init__(self, root: str, read_xml: ReadXml, budget: int) -> None:
        self._root = root
        self._read_xml = read_xml
        self._budget = budget
        self._known: defaultdict[int, list[_Layout]] = defaultdict(list)  # by the number of tags
        self._only: _Layout | None = None  # if all of the last batch had one

    def read(self, text: str, collector: Collector) -> None:
        places: list[Sequence[int]] = []
        urls: list[str] = []
        lastmods: list[str | None] = []
        details: list[str | None] = []
        for layout, own_places, values in self._match(text):
            own = layout.read(values)
            places.append(own_places)
            urls += own[0]
            lastmods += own[1]
            details += own[2]
            collector.news_entries += layout.is_news * len(own_places)
        if len(places) > 1:
            in_order = itemgetter(*sorted(range(len(urls)), key=[*chain(*places)].__getitem__))
            urls, lastmods, details = in_order(urls), in_order(lastmods), in_order(details)
        keys = urls if are_keys(urls) else [page_key(url) or "" for url in urls]
        collector.add_pages(keys, urls, lastmods, details)

    def _match(self, text: str) -> Iterator[tuple["_Layout", Sequence[int], list[Column]]]:
        """Each layout, with the places of its entries and a column for each of its values."""
        if self._only and (columns := self._only.match_all(text)):
            yield self._only, range(len(columns[0])), columns
            return
        entries, by_tags = text.split(_END)[:-1], defaultdict(list)
        for place, tags in enumerate(map(str.count, entries, repeat("<"))):
            by_tags[tags].append(place)
        for tags, places in by_tags.items():
            known = iter(self._known[tags][:])
            while places:
                layout = next(known, None) or self._learn(entries[places[0]], tags)
                matches = [*map(layout.match, map(entries.__getitem__, places))]
                if found := [*filter(None, matches)]:
                    self._only = layout if len(found) == len(entries) else None
                    yield (
                        layout,
                        [*compress(places, matches)],
                        [*zip(*map(re.Match.groups, found), strict=True)],
                    )
                places = [*compress(places, map(not_, matches))]

    def _learn(self, entry: str, tags: int) -> "_Layout":
        sample = _sample_of(entry)
        self._budget -= len(sample)
        if self._budget < 0 or len(sample) > _MAX_SAMPLE or len(self._known[tags]) >= _MAX_TRIED:
            raise _Irregular
        layout = _layout_of(self._root, sample, self._read_xml)
        if not layout.match(entry):
            raise _Irregular
        self._known[tags].append(layout)
        return layout


def _sample_of(entry: str) -> str:
    """The entry with a numbered stand-in for each value."""
    stand_ins = (f"{_VALUE}{number}" for number in range(len(entry)))

    def attribute(found: re.Match[str]) -> str:
        start, name, quoted = found.groups()
        varies = name in _VARYING_ATTRIBUTES and quoted[1:-1].strip()
        return start + quoted[0] + next(stand_ins) + quoted[0] if varies else found[0]

    pieces, position = [], 0
    while token := _TOKEN.match(entry, position):
        position = token.end()
        if token["tag"]:
            pieces.append(_ATTRIBUTE.sub(attribute, token[0]))
        elif (token["text"] or token["cdata"]).strip():
            pieces.append(next(stand_ins) if token["text"] else f"<![CDATA[{next(stand_ins)}]]>")
        else:
            pieces.append(token[0])
    if position < len(entry) or _VALUE in entry:
        raise _Irregular
    return "".join(pieces)


@lru_cache(maxsize=256)
def _layout_of(root: str, sample: str, read_xml: ReadXml) -> "_Layout":
    document = _flawless(read_xml(f"{root}{sample}{_END}</urlset>".encode(), _VALUE))
    if not document.entries == len(document.listings) == 1:
        raise _Irregular
    return _Layout(sample, document)


class _Layout:
    def __init__(self, sample: str, parsed: Document) -> None:
        first, *markup = _SPLIT_AT_VALUES(sample)
        self._ends = [piece[:1] for piece in markup]
        if not _VALUE_BEFORE.keys() >= set(self._ends):
            raise _Irregular
        pattern = "".join(_VALUE_BEFORE[piece[0]] + re.escape(piece) for piece in markup)
        self._pattern = re.compile(rf"{re.escape(first)}{pattern}(?:{_END}|\Z)")
        self.match = self._pattern.fullmatch
        _, self._url, self._lastmod, details = parsed.listings[0]
        self._details = unpack(details)
        self.is_news = parsed.news_entries

    def match_all(self, text: str) -> list[Column] | None:
        """Twice as quick as entry by entry."""
        pieces, step = self._pattern.split(text), 1 + len(self._ends)
        return None if any(pieces[::step]) else [pieces[start::step] for start in range(1, step)]

    def read(self, matched: list[Column]) -> tuple[Column, Column, Iterable[str | None]]:
        """The URLs, lastmods and details of these entries."""
        columns = [*map(_as_parsed, matched, self._ends)]

        def values(stand_in: str | None) -> Sequence[str]:
            if not stand_in:
                return [stand_in] * len(matched[0])  # type: ignore[list-item]
            # Text that is joined from several pieces is no number, which is a ValueError.
            return columns[int(stand_in.removeprefix(_VALUE))]

        def rows(parts: Iterable[Iterable[object]]) -> Iterable[tuple[object, ...]]:
            return zip(*parts, strict=True) if (parts := [*parts]) else repeat(())

        changefreq, priority, images, videos, hreflang = self._details
        details: Iterable[str | None] = map(plain_details, values(changefreq), values(priority))
        if images or videos or hreflang:
            extensions = (
                rows(map(values, images)),
                rows(rows(map(values, video)) for video in videos),
                rows(rows(map(values, link)) for link in hreflang),
            )
            details = map(pack, values(changefreq), values(priority), *extensions)  # type: ignore[arg-type]
        return values(self._url), values(self._lastmod), details


def _as_parsed(column: Column, end: str) -> Column:
    """Values as the XML parser gives them. `end` is the character after each."""
    text = "\0".join(column)
    special = text.encode().translate(None, _ORDINARY)
    if len(special) < len(column):  # only what joins them
        return column
    if len(special.translate(None, _NOT_CONTROL)) >= len(column) or "\ufffe" in text or "\uffff" in text:
        raise _Irregular
    if end in "\"'" and ("<" in text or "\n" in text or "\t" in text):
        raise _Irregular
    if end == "<" and b"]" in special and "]]>" in text:
        raise _Irregular
    if end != "]" and "&" in text:
        is_simple = text.count("&") == text.count("&amp;")
        column = (text.replace("&amp;", "&") if is_simple else _REFERENCE.sub(_character, text)).split("\0")
    column = [*map(str.strip, column)]
    if not all(column):
        raise _Irregular
    return column


def _character(reference: re.Match[str]) -> str:
    name, decimal, hexadecimal = reference.groups()
    character = _ENTITIES[name] if name else chr(int(decimal) if decimal else int(hexadecimal or "0", 16))
    if not _IS_IN_XML(character):
        raise _Irregular
    return character
