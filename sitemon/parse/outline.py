"""Where the sitemap lies in a file: its root elements, and the junk before and after them."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from sitemon.model.file import FileKind
from sitemon.parse.collector import Damaged, NotASitemap, line_at

_KINDS = {
    "urlset": FileKind.URLSET,
    "sitemapindex": FileKind.INDEX,
    "rss": FileKind.FEED,
    "rdf": FileKind.FEED,
    "feed": FileKind.FEED,
}
_MAX_ROOTS = 1_000
_MAX_TAGS_OUTSIDE = 200_000
# After one of these, a sitemap is only something that a web page shows.
_PAGE_TAGS = frozenset({"html", "head", "body", "title", "pre", "code", "textarea", "xmp"})
# What PHP wraps a notice in. Other tags pass as junk only if an XML declaration follows them.
_NOTICE_TAGS = frozenset({"br", "b", "font"})
_HTML_TAGS = _PAGE_TAGS | _NOTICE_TAGS | {"div", "p", "h1", "a", "script", "meta", "link", "style", "center"}

_STARTS_WITH_URL = re.compile(rb"\s*+https?://", re.IGNORECASE).match
_RICH_TEXT = re.compile(rb"\s*+\{\\rtf").match
_JSON = re.compile(rb'\s*+[\[{]\s*+["{]').match
_MARKUP = re.compile(
    rb"<(?=[!?\w])"
    rb"(?:(?P<comment>!--)|(?P<entity>!ENTITY)|(?P<page>!DOCTYPE\s{1,9}html)|(?P<declaration>\?xml\s)"
    rb"|(?P<tag>(?:[\w.-]{1,64}+:)?(?P<name>[a-z][\w.-]{0,63}+)))",
    re.IGNORECASE,
).search
_ENCODING = re.compile(rb"""[^>]{0,100}?encoding\s{0,9}=\s{0,9}["']([A-Za-z][\w.-]{0,39})["']""").match
_REST_OF_TAG = re.compile(rb"[^<>]*+>").match
_UNFINISHED_TAG = re.compile(rb"<(?:[!?][^>]*+)?").fullmatch
_MISC = rb"(?:\s++|<!--.*?-->|<\?(?!xml\s)[^<>]*+>)*+"
_PROPER_PROLOG = re.compile(
    rb"""(?:<\?xml\s++version\s*+=\s*+["']1\.\d["'][^<>]*\?>)?%s(?:<!DOCTYPE[^<>]*+>%s)?""" % (_MISC, _MISC),
    re.DOTALL,
).fullmatch
_SKIP_MISC = re.compile(_MISC, re.DOTALL).match
_ENTRY = re.compile(rb"<(?:[\w.-]{1,64}:)?(?:url|sitemap|item|entry)[\s>]", re.IGNORECASE).match


@dataclass(frozen=True)
class Root:
    tag: str  # as written, with its prefix
    start: int
    content: int  # just after the start tag
    end: int  # just after the end tag
    line: int
    encoding: str | None  # as declared

    @property
    def name(self) -> str:
        return self.tag.rpartition(":")[2].lower()

    @property
    def kind(self) -> FileKind:
        return _KINDS[self.name]


@dataclass
class Outline:
    roots: list[Root]
    faults: list[str] = field(default_factory=list)  # what had to be skipped, for the audit


def outline_of(body: bytes) -> Outline | None:
    """None if the file is not markup, so that it may be a text sitemap."""
    start = len(codecs.BOM_UTF8) if body.startswith(codecs.BOM_UTF8) else 0
    if _RICH_TEXT(body, start):
        raise Damaged("the file was saved as rich text (RTF); save it as plain text")
    if _JSON(body, start):
        raise NotASitemap("the file is JSON, not a sitemap")
    if _STARTS_WITH_URL(body, start) or b"<" not in body:
        return None
    markup = _Markup(body)
    outline = Outline([_first_root(body, start, markup)])
    if not _PROPER_PROLOG(body, start, outline.roots[0].start):
        outline.faults.append(
            f"something other than a correct XML declaration starts the file, before <{outline.roots[0].tag}>"
        )
    while root := _next_root(body, outline.roots[-1], markup):
        outline.roots.append(root)
        if len(outline.roots) > _MAX_ROOTS:
            raise Damaged(f"the file holds more than {_MAX_ROOTS:,} XML documents, one after another")
    if len(outline.roots) > 1:
        outline.faults.append(f"a second XML document starts at line {outline.roots[1].line}")
    last = outline.roots[-1]
    if (junk := _after_misc(body, last.end)) < len(body):
        outline.faults.append(f"text follows </{last.tag}> at line {line_at(body, junk)}")
    return outline


class _Markup:
    """Walks what lies outside the roots, and remembers the last XML declaration."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._seen = 0
        self._counted = (0, 1)  # a position and its line, so that no line is counted twice
        self._encoding: str | None = None
        self.declared = False  # a declaration has come, and its root has not

    def tags_from(self, position: int) -> Iterator[tuple[str, re.Match[bytes]]]:
        while found := _MARKUP(self._body, position):
            self._seen += 1
            if self._seen > _MAX_TAGS_OUTSIDE:
                raise Damaged(f"the file has more than {_MAX_TAGS_OUTSIDE:,} tags outside of any sitemap")
            position = found.end()
            if found["entity"]:
                line = line_at(self._body, position)
                raise Damaged(f"the file declares XML entities at line {line}, which is refused as unsafe")
            if found["comment"]:
                position = self._body.find(b"-->", position)
                if position < 0:
                    raise _cut_off(self._body, "inside a comment")
            elif found["declaration"]:
                encoding = _ENCODING(self._body, position)
                self._encoding = encoding[1].decode() if encoding else None
                self.declared = True
            else:
                yield "html" if found["page"] else found["name"].decode().lower(), found

    def root_at(self, found: re.Match[bytes]) -> Root:
        body, tag = self._body, found["tag"].decode()
        line = self._counted[1] + body.count(b"\n", self._counted[0], found.start())
        self._counted, self.declared = (found.start(), line), False
        start_tag = _REST_OF_TAG(body, found.end())
        if not start_tag:
            raise Damaged(f"the <{tag}> tag at line {line} is cut off before its >")
        content = start_tag.end()
        whole = start_tag if body.endswith(b"/>", 0, content) else _up_to_end_tag(tag).match(body, content)
        if not whole:
            raise _cut_off(body, f"before the closing </{tag}>")
        return Root(tag, found.start(), content, whole.end(), line, self._encoding)


@lru_cache(maxsize=16)
def _up_to_end_tag(tag: str) -> re.Pattern[bytes]:
    end_tag = rb"/%s\s*+>" % re.escape(tag.encode())
    skipped = rb"[^<]*+<(?:(?!!--|!\[CDATA\[|%s)|!--.*?-->|!\[CDATA\[.*?\]\]>)" % end_tag
    return re.compile(rb"(?:%s)*+[^<]*+<%s" % (skipped, end_tag), re.DOTALL)


def _first_root(body: bytes, start: int, markup: _Markup) -> Root:
    stranger = None
    for name, found in markup.tags_from(start):
        if name in _KINDS and (stranger is None or _declared_since(body, stranger, found.start())):
            return markup.root_at(found)
        if name in _PAGE_TAGS:
            raise NotASitemap("the file is an HTML page, not a sitemap")
        if name not in _NOTICE_TAGS and stranger is None:
            stranger = found
        if name in _KINDS or (stranger and markup.declared):
            break
    if stranger:
        raise _other_document(body, stranger)
    if markup.declared or _UNFINISHED_TAG(body, body.rfind(b"<")):
        raise _cut_off(body, "before its first entry")
    if b"\0" in body:
        raise NotASitemap("the file is binary, or text in an encoding that is not UTF-8")
    raise NotASitemap("the file is an HTML page or an error message, not a sitemap")


def _declared_since(body: bytes, stranger: re.Match[bytes], end: int) -> bool:
    return body.find(b"<?xml", stranger.end(), end) >= 0


def _other_document(body: bytes, first_tag: re.Match[bytes]) -> Exception:
    name = first_tag["name"].decode()
    if first_tag.end() == len(body):
        return _cut_off(body, "before its first entry")
    if _ENTRY(body, first_tag.start()):
        return Damaged(
            f"the <{name}> entry at line {line_at(body, first_tag.start())} has no <urlset> around it"
        )
    if name.lower() in _HTML_TAGS:
        return NotASitemap("the file is an HTML page, not a sitemap")
    return NotASitemap(f"the file is a document that starts with <{name}>, not a sitemap")


def _next_root(body: bytes, previous: Root, markup: _Markup) -> Root | None:
    junk = _after_misc(body, previous.end)
    if _ENTRY(body, junk):
        # The remains of an older file start anywhere. Whole entries were more likely meant to count.
        raise Damaged(f"entries follow the closing </{previous.tag}> at line {line_at(body, junk)}")
    for name, found in markup.tags_from(junk):
        if name in _KINDS:
            return markup.root_at(found)
    last_tag = body.rfind(b"<", junk)
    if markup.declared or (last_tag >= 0 and body.find(b">", last_tag) < 0):
        raise _cut_off(body, f"in what follows </{previous.tag}>")
    return None


def _after_misc(body: bytes, position: int) -> int:
    skipped = _SKIP_MISC(body, position)
    return skipped.end() if skipped else position


def _cut_off(body: bytes, where: str) -> Damaged:
    return Damaged(f"the XML is cut off at line {line_at(body, len(body) - 1)}, {where}")
