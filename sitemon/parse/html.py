"""HTML: how its bytes are read, and a page that serves as a sitemap."""

import codecs
import re
from collections.abc import Callable, Mapping

import webencodings
from lxml import etree

from sitemon.model.address import host_of, page_key, path_of, resolve, without_www
from sitemon.model.entry import Listing
from sitemon.model.file import Document, Failure, FileKind
from sitemon.model.text import one_line
from sitemon.parse.turns import one_parser

MAX_DEPTH = 500  # the parser's work for an end tag grows with the depth
MAX_ELEMENTS = 100_000

_MAX_HEADING = 10_000
_FEED_BYTES = 16 * 1024
_CHARSET_WITHIN = 256 * 1024  # bytes
_COMMENT_OR_CHARSET = re.compile(
    rb"""<(?:!--.*?(?:-->|\Z)"""
    rb"""|(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,40}?encoding)\s*+=[\s"']*+([\w:.-]++))""",
    re.IGNORECASE | re.DOTALL,
).finditer
_END_OF_HEAD = re.compile(rb"</head\s*+>", re.IGNORECASE).search
_END_OF_PAGE = re.compile(rb"</(?:body|html)\s*+>", re.IGNORECASE).search

TITLE_PARTS = re.compile(r" [-–—·»] |[|:]").split


def feed(target: object, body: bytes, charset: str | None, is_done: Callable[[], bool] = bool) -> str:
    """Parse once, for a target. `charset` is the header's. Returns the name of the one that was used."""
    # libxml2 would take a label literally, and stop at the first byte that its charset lacks.
    text, encoding = webencodings.decode(body, _known(charset) or _own_charset(body))
    body = text.encode()
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    for start in range(0, len(body) or 1, _FEED_BYTES):
        with one_parser:
            parser.feed(body[start : start + _FEED_BYTES].replace(b"\0", b"") or b" ")
        if is_done():
            break
    parser.close()
    return str(encoding.name)


def _known(label: str | None) -> str | None:
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    return encoding.name if encoding else None


def _own_charset(body: bytes) -> str:
    """No other charset gives valid UTF-8 by chance, so that counts before a tag that was left behind."""
    is_ascii = body.isascii()
    if not is_ascii and _is_utf8(body):
        return "utf-8"
    for match in _COMMENT_OR_CHARSET(body, 0, _CHARSET_WITHIN):
        if match[1] and (name := _known(match[1].decode())):
            return "utf-8" if name.startswith("utf-16") else name  # the tag itself was not in UTF-16
    return "utf-8" if is_ascii else "windows-1252"


def _is_utf8(body: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(body)  # a cut may fall inside a character
    except UnicodeDecodeError:
        return False
    return True


def is_cut_off(body: bytes) -> bool:
    """End tags are optional, but a page that writes that of its head also writes the others."""
    head = _END_OF_HEAD(body)
    return bool(head and not _END_OF_PAGE(body, head.end()))


class _Tags:
    """A parser target. No tree is built, so neither size nor unclosed tags can lose a link."""

    def __init__(self) -> None:
        self.links: dict[str, None] = {}  # each distinct href of an <a> or <area>, in order
        self.metas: list[dict[str, str]] = []
        self.headings: dict[str, str] = {}  # the text of the first "title" and the first "h1"
        self.base: str | None = None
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


_FEW_LINKS = 5
_GUARD_PATHS = ("/cdn-cgi/", "/_Incapsula_Resource", "/.well-known/", "/.within.website/")
# The whole of a heading, or of one part of it, on a page that stands in for the real one.
_STAND_IN = re.compile(
    r"\W*(?:(?:http |error )*[45]\d\d\W*)?(?:just a moment|one moment,? please|attention required"
    r"|access denied|forbidden|(?:oops\W+)?(?:page |file )?not found|(?:internal )?server error"
    r"|bad gateway|too many requests"
    r"|service (?:temporarily )?unavailable|(?:site |under |down for )+maintenance|maintenance mode"
    r"|something went wrong|(?:database )?error|pardon our interruption|checking your browser.*"
    r"|(?:are you|verify(?:ing)? (?:that )?you are) (?:a )?(?:human|robot).*|(?:human|bot) verification"
    r"|robot check|(?:error )?(?:40[0-9]|429|50[0-4]))\W*",
    re.IGNORECASE,
).fullmatch
# Enough to doubt a page that has hardly any links. A real site may have such a word in its name.
_SUSPECT = re.compile(
    r"\b(?:error|denied|blocked|captcha|challenge|verif\w+|security check|maintenance|unavailable|not found"
    r"|suspended|coming soon|redirecting|log ?in|sign ?in|please wait|[45]0\d)\b",
    re.IGNORECASE,
).search
_CALLS_ITSELF_A_SITEMAP = re.compile(r"site ?map", re.IGNORECASE).search


def parse_html_sitemap(body: bytes, url: str) -> Document | Failure:
    """The pages of its own site that a page links to."""
    if not body:
        return Failure("the page is empty", not_a_sitemap=True)
    tags = _Tags()
    feed(tags, body, None)
    listings = _same_site_links(tags, url)
    others = len(listings.keys() - {page_key(url)})
    if reason := _stand_in_reason(tags, others):
        return Failure(f"another page came in place of the sitemap: {reason}", not_a_sitemap=True)
    if not others:
        return Failure("the page has no links to other pages of its site", not_a_sitemap=True)
    if is_cut_off(body):
        return Failure("the page is cut off before its closing </html>")
    return Document(FileKind.HTML, list(listings.values()), entries=len(listings))


def _same_site_links(tags: _Tags, url: str) -> dict[str, Listing]:
    own_key = page_key(url)
    site, base = own_key and without_www(host_of(own_key)), _base_of(tags, url)
    listings: dict[str, Listing] = {}
    for link in tags.links:
        written = link.partition("#")[0]
        if not written or "\ufffd" in written:
            continue
        address = written if page_key(written) else resolve(base, written) or ""
        key = page_key(address)
        if key and without_www(host_of(key)) == site and not path_of(key).startswith(_GUARD_PATHS):
            listings[key] = min(listing := (key, address, None, None), listings.get(key, listing))
    return listings


def _stand_in_reason(tags: _Tags, links: int) -> str | None:
    """Why this looks like a challenge, login or error page, whose few links must not pass as the list."""
    for heading in (one_line(tags.headings.get(name, "")) for name in ("title", "h1")):
        if _CALLS_ITSELF_A_SITEMAP(heading) and not _SUSPECT(heading):
            return None
        if any(map(_STAND_IN, TITLE_PARTS(heading))) or (links <= _FEW_LINKS and _SUSPECT(heading)):
            return f'it says "{heading[:80]}"'
    if links <= _FEW_LINKS and tags.asks_for_password:
        return "it asks for a password"
    if links <= _FEW_LINKS and tags.meta("http-equiv", "refresh"):
        return "it only sends the browser on"
    return None


def _base_of(tags: _Tags, url: str) -> str:
    return (tags.base and resolve(url, tags.base)) or url
