"""The few tags of a web page that sitemon looks at."""

from collections.abc import Mapping
from email.message import Message

import webencodings
from lxml import etree

_MAX_HEADING = 10_000


class Tags:
    """A parser target. No tree is built, so neither size nor unclosed tags can lose a link."""

    def __init__(self) -> None:
        self.links: dict[str, None] = {}  # each distinct href of an <a> or <area>, in order
        self.metas: list[dict[str, str]] = []
        self.headings: dict[str, str] = {}  # the text of the first "title" and the first "h1"
        self.base: str | None = None
        self.canonical: str | None = None
        self.asks_for_password = False
        self._open_heading: str | None = None
        self._svg_depth = 0  # a drawing has titles of its own

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in ("a", "area") and "href" in attributes:
            self.links[attributes["href"].strip()] = None
        elif tag == "meta":
            self.metas.append(dict(attributes))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "link" and "canonical" in attributes.get("rel", "").lower().split():
            self.canonical = self.canonical or attributes.get("href", "").strip()
        elif tag == "input" and attributes.get("type", "").lower() == "password":
            self.asks_for_password = True
        elif tag == "svg":
            self._svg_depth += 1
        elif tag in ("title", "h1") and tag not in self.headings and not self._svg_depth:
            self.headings[tag], self._open_heading = "", tag

    def end(self, tag: str) -> None:
        if tag == self._open_heading:
            self._open_heading = None
        elif tag == "svg":
            self._svg_depth -= 1

    def data(self, text: str) -> None:
        if self._open_heading and len(self.headings[self._open_heading]) < _MAX_HEADING:
            self.headings[self._open_heading] += text[:_MAX_HEADING]

    def close(self) -> None:
        self._open_heading = None

    def meta(self, attribute: str, *names: str) -> list[str]:
        """The contents of the meta tags that go by one of these names."""
        return [m.get("content", "") for m in self.metas if m.get(attribute, "").strip().lower() in names]


def tags_of(body: bytes, charset: str | None = None) -> Tags:
    """As in a browser, a BOM counts before the header's charset, and that before the page's own."""
    given = _encoding(charset)
    tags = _parse(body, given or "utf-8")
    declared = None if given else _declared_encoding(tags)
    # A meta tag that could be read as ASCII is wrong about UTF-16.
    return _parse(body, declared) if declared and not declared.startswith("utf-") else tags


def _encoding(label: str | None) -> str | None:
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    return encoding.name if encoding else None


def _declared_encoding(tags: Tags) -> str | None:
    header = Message()
    header["Content-Type"] = next(iter(tags.meta("http-equiv", "content-type")), "")[:200]
    labels = [meta.get("charset") for meta in tags.metas] + [header.get_content_charset()]
    return next(filter(None, map(_encoding, labels)), None)


def _parse(body: bytes, encoding: str) -> Tags:
    text, _ = webencodings.decode(body, encoding)
    tags = Tags()
    parser = etree.HTMLParser(target=tags, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(text.replace("\0", "").encode() or b" ", parser)
    return tags
