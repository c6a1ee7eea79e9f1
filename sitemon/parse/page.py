"""What a visited page says about itself, gathered in one pass over its tags."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from sitemon.model.address import resolve
from sitemon.model.text import one_line
from sitemon.model.visit import Visit
from sitemon.parse.analytics import Script, analytics_in
from sitemon.parse.directives import NOINDEX, Refresh, directives_in, refresh_in
from sitemon.parse.html import MAX_DEPTH, MAX_ELEMENTS
from sitemon.parse.links import (
    MAX_ASSETS,
    MAX_LINKS,
    Link,
    absolute_url,
    hreflang_of,
    is_canonical,
    keys_of,
    relations,
)
from sitemon.parse.main_text import MainText
from sitemon.parse.stand_in import stand_in
from sitemon.parse.streamed import feed_in_place
from sitemon.parse.structured import Microdata, Property, structured_data

MAX_PAGE_BYTES = 3_000_000

_MAX_DESCRIPTION = 1_000

_HEAD_TAGS = frozenset(("html", "head", "title", "meta", "link", "base", "script", "style", "noscript"))
_UNSEEN_TAGS = frozenset(("title", "script", "style", "noscript", "template", "svg"))
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "link": "href"}  # in microdata
_RUNS = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script").fullmatch


class ParsedPage(NamedTuple):
    facts: Visit  # those that the HTML shows. A challenge or maintenance page is inconclusive
    canonicals: tuple[str, ...] = ()
    refresh: Refresh | None = None


def parse_page(body: bytes, url: str, charset: str | None = None, status: int = 200) -> ParsedPage:
    """`charset` is that of the Content-Type header. What lies past the limits is not read."""
    body, tags = body[:MAX_PAGE_BYTES], _Tags()
    encoding = feed_in_place(tags, body, charset, lambda: tags.is_full)
    base = (tags.base and resolve(url, tags.base)) or url
    absolute = partial(absolute_url, base)
    title, h1 = one_line(tags.title or "") or None, tags.text.h1
    text, restored_length, aside_length = tags.text.read()
    data = structured_data(tags.json_ld, tags.microdata.types, tags.text.properties)
    canonicals = [link.get("href", "") for link in tags.head_links if is_canonical(link)]
    directives = directives_in(",".join(tags.robots))
    facts = Visit(
        status,
        inconclusive=stand_in((title, h1), text.blocks, body, tags.text.links, status),
        is_html=True,
        noindex="meta tag" if NOINDEX.intersection(directives) else None,
        robots=", ".join(sorted(directives)) or None,
        title=title,
        description=one_line(tags.description or "", _MAX_DESCRIPTION) or None,
        h1=h1,
        price=data.price,
        text=text.blocks,
        has_main=tags.text.has_main,
        text_length=text.length,
        restored_length=restored_length,
        aside_length=aside_length,
        text_order=text.order,
        charset=None if encoding == "utf-8" else encoding,
        availability=data.availability,
        schema=data.types,
        has_invalid_schema=data.is_invalid,
        analytics=analytics_in(tags.scripts),
        hreflang=hreflang_of(tags.head_links, absolute),
        outside_head=tuple(sorted(tags.outside_head)),
        links=keys_of(tags.links, base, MAX_LINKS),
        assets=keys_of(tags.assets, base, MAX_ASSETS),
        has_scripts=b"<script" in body,
        is_cut=tags.is_full or len(body) == MAX_PAGE_BYTES,
    )
    page = ParsedPage(
        facts, tuple(filter(None, map(absolute, canonicals[:10]))), refresh_in(tags.refresh, absolute)
    )
    vars(tags).clear()  # lxml holds its target in a cycle, and hundreds of pages may pass between collections
    return page


class _Tags:
    """A parser target. A tree would take quadratic time for a tag with very many attributes."""

    def __init__(self) -> None:
        self.text = MainText()
        self.microdata = Microdata()
        self.title: str | None = None
        self.description: str | None = None
        self.base: str | None = None
        self.refresh = ""
        self.robots: list[str] = []
        self.head_links: list[Link] = []
        self.outside_head: set[str] = set()
        self.links: list[str] = []
        self.assets: list[str] = []
        self.json_ld: list[str] = []
        self.scripts: list[Script] = []
        self.is_full = False
        self._in_head = True
        self._depth = self._elements = 0
        self._unseen: list[str] = []  # the open elements from the first whose text no reader sees
        self._receiver: Callable[[str], None] | None = None  # of the text of an open element
        self._receiver_depth = 0
        self._kept: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self._elements += 1
        if self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS:
            self.is_full = True
        unseen = self._unseen
        if tag in _HEAD_TAGS:
            if not unseen or unseen == ["noscript"]:
                self._head_tag(tag, attributes)
            elif tag == "script" and unseen[0] == "template":  # where some consent tools keep it
                self._keep_script(attributes)
        elif not unseen and tag != "template":
            self._in_head = False  # as in a browser, whatever the page's own </head> says
        is_link = tag == "a" and "href" in attributes and "template" not in unseen
        if is_link and ("rel" not in attributes or "nofollow" not in relations(attributes)):
            self.links.append(attributes["href"])
        if unseen or tag in _UNSEEN_TAGS:
            unseen.append(tag)
            return
        self.text.start(tag, attributes)
        if "itemprop" in attributes or "itemscope" in attributes:
            self._microdata(tag, attributes)

    def data(self, text: str) -> None:
        if self._receiver:
            self._kept.append(text)
        if not self._unseen:
            self.text.data(text)

    def end(self, tag: str) -> None:
        if self._receiver and self._depth == self._receiver_depth:
            self._receiver("".join(self._kept))
            self._receiver = None
        if self._depth == self.microdata.item.depth > 0:
            self.microdata.end()
        self._depth -= 1
        if self._unseen:
            self._unseen.pop()
        elif self._depth >= 0:
            self.text.end()

    def close(self) -> None:
        pass

    def _head_tag(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "meta":
            self._meta(attributes)
        elif tag == "link":
            self._link(attributes)
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "title" and self.title is None:
            self._keep(partial(setattr, self, "title"))
        elif tag == "script":
            self._script(attributes)

    def _meta(self, attributes: Mapping[str, str]) -> None:
        name, content = attributes.get("name", "").strip().lower(), attributes.get("content", "")
        if name in ("robots", "googlebot"):
            self.robots.append(content[:1_000])
        elif name == "description" and self.description is None:
            self.description = content
        # Search engines run scripts, so they do not follow a refresh inside <noscript>.
        elif attributes.get("http-equiv", "").strip().lower() == "refresh" and not self._unseen:
            self.refresh = self.refresh or content

    def _link(self, attributes: Link) -> None:
        rel = relations(attributes)
        if "stylesheet" in rel:
            self.assets.append(attributes.get("href", ""))
        elif "preload" in rel and attributes.get("as") == "script":  # Next.js adds the script itself later
            self.scripts.append(Script(attributes))
        elif self._in_head:
            self.head_links.append(attributes)
        elif is_canonical(attributes):
            self.outside_head.add("canonical")
        elif "alternate" in rel and "hreflang" in attributes:
            self.outside_head.add("hreflang")

    def _script(self, attributes: Mapping[str, str]) -> None:
        kind = attributes.get("type", "").partition(";")[0].strip().lower()
        if "ld+json" in kind:
            self._keep(self.json_ld.append)
        elif "json" not in kind and not self._unseen:
            self._keep_script(attributes)
            if "src" in attributes and _RUNS(kind):
                self.assets.append(attributes["src"])

    def _keep_script(self, attributes: Mapping[str, str]) -> None:
        self._keep(lambda code: self.scripts.append(Script(attributes, code)))

    def _microdata(self, tag: str, attributes: Mapping[str, str]) -> None:
        if not (name := self.microdata.start(attributes, self._depth)):
            return
        item = self.microdata.item

        def add(value: str) -> None:
            self.text.properties.append(Property(item, name, value))

        value = attributes.get("content", attributes.get(_VALUE_ATTRIBUTES.get(tag, "content")))
        if value is None:
            self._keep(add)
        else:
            add(value)

    def _keep(self, receiver: Callable[[str], None]) -> None:
        """Hands over the text of the element that has just begun, at its end."""
        self._receiver, self._receiver_depth, self._kept = receiver, self._depth, []
