"""What a visited page says about itself."""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from sitemon.model.address import page_key, resolve
from sitemon.parse.html import TITLE_PARTS, feed, one_line
from sitemon.parse.main_text import MainText

MAX_PAGE_BYTES = 3_000_000

# The parser's work for an end tag grows with the depth.
_MAX_DEPTH = 500
_MAX_ELEMENTS = 100_000
_MAX_DESCRIPTION = 1_000
_MAX_URL = 4_000
_MAX_DIRECTIVES = 30

_HEAD_TAGS = frozenset(("html", "head", "title", "meta", "link", "base", "script", "style", "noscript"))
_UNSEEN_TAGS = frozenset(("title", "script", "style", "noscript", "template", "svg"))
_DIRECTIVE = re.compile(
    r"unavailable_after\s*+:\s*+(?:[a-z]++,)?[^,]*+|[\w-]++(?:\s*+:\s*+[\w-]*+)?"
).findall  # "max-image-preview: none" is one
_REFRESH = re.compile(r"\s*+([\d.]++)[\s;,]++(?:url\s*+=\s*+)?['\"]?([^'\"]+)", re.IGNORECASE).match

# A page that stands in for the real one has little to say. Words that a real page may have as its title
# count only if it also has hardly a link.
_MAX_STAND_IN_CHARACTERS = 1_500
_MAX_BARE_CHARACTERS = 600
_MAX_BARE_LINKS = 2
_CHALLENGE_TITLE = re.compile(
    r"(?:just a moment|one moment,? please)(?:\.\.\.|…)|attention required!|pardon our interruption\W*"
    r"|checking your browser.*|verify(?:ing)? (?:that )?you are (?:a )?human\W*|(?:human|bot) verification"
    r"|robot (?:check|challenge screen)|vercel security checkpoint|ddos-guard|making sure you.re not a bot!",
    re.IGNORECASE,
).fullmatch
_MAINTENANCE_TITLE = re.compile(
    r"(?:(?:this |our |the )?(?:web)?site (?:is )?|we(?:.re| are) )?(?:(?:currently|temporarily) )?"
    r"(?:(?:under|undergoing|(?:down|closed|offline) for) (?:scheduled )?maintenance"
    r"|maintenance in progress)\W*|(?:we(?:.ll| will) )be (?:right back|back (?:soon|shortly))\W*"
    r"|(?:503 )?service (?:temporarily )?unavailable|wartungsmodus|site en maintenance",
    re.IGNORECASE,
).fullmatch
_BARE_CHALLENGE_TITLE = re.compile(
    r"\W*(?:just a moment|please wait|security check|captcha|are you (?:a )?(?:human|robot)"
    r"|request rejected|too many requests)\W*",
    re.IGNORECASE,
).fullmatch
_BARE_MAINTENANCE_TITLE = re.compile(
    r"\W*(?:(?:site |scheduled )?maintenance(?: mode)?|temporarily unavailable|wartungsarbeiten)\W*",
    re.IGNORECASE,
).fullmatch
_BARE_REFUSAL_TITLE = re.compile(r"\W*(?:access denied|(?:403 )?forbidden)\W*", re.IGNORECASE).fullmatch
_CHALLENGE_TEXT = re.compile(
    r"enable javascript and cookies to continue|(?:verify|confirm)(?:ing)? (?:that )?you are (?:a )?human"
    r"|checking (?:your browser|if the site connection is secure)|incapsula incident"
    r"|enable js and disable any ad blocker|you have been blocked",
    re.IGNORECASE,
).search
_MAINTENANCE_TEXT = re.compile(
    r"(?:down|unavailable|closed|offline) (?:for|due to) (?:\w+ )?maintenance"
    r"|(?:under|undergoing|performing) (?:\w+ )?maintenance",
    re.IGNORECASE,
).search
# Only on the challenge itself: these services add other scripts to ordinary pages.
_CHALLENGE_SCRIPT = re.compile(rb"_cf_chl_opt|captcha-delivery\.com|/sgcaptcha/|px-captcha|gokuProps").search

CHALLENGE, MAINTENANCE = "a challenge page", "a maintenance page"


class Refresh(NamedTuple):
    url: str
    is_instant: bool


class ParsedPage(NamedTuple):
    title: str | None = None
    description: str | None = None
    h1: str | None = None
    price: str | None = None
    text: tuple[str, ...] = ()
    has_main: bool = False
    directives: tuple[str, ...] = ()  # of the robots meta tags that bind Googlebot
    canonicals: tuple[str, ...] = ()
    refresh: Refresh | None = None
    elements: tuple[tuple[str, bool], ...] = ()  # as `find_elements` gives them
    stand_in: str | None = None  # CHALLENGE or MAINTENANCE


def parse_page(body: bytes, url: str, charset: str | None = None, status: int = 200) -> ParsedPage:
    """`charset` is that of the Content-Type header. What lies past the limits is not read."""
    body, tags = body[:MAX_PAGE_BYTES], _Tags()
    feed(tags, body, charset, lambda: tags.is_full)
    base = (tags.base and resolve(url, tags.base)) or url
    refresh = _REFRESH(tags.refresh)
    refresh_to = refresh and _url(base, refresh[2])
    page = ParsedPage(
        title=one_line(tags.title or "") or None,
        description=one_line(tags.description or "", _MAX_DESCRIPTION) or None,
        h1=tags.text.h1 or None,
        price=next(_prices(tags), None),
        text=tags.text.blocks(),
        has_main=tags.text.has_main,
        directives=directives_in(",".join(tags.robots)),
        canonicals=tuple(filter(None, (_url(base, link) for link in tags.canonicals[:10]))),
        refresh=Refresh(refresh_to, not refresh[1].strip("0.")) if refresh and refresh_to else None,
    )
    return page._replace(stand_in=_stand_in(page, body, tags.text.links, status))


def directives_in(rules: str) -> tuple[str, ...]:
    found = {one_line(re.sub(r"\s*+:\s*+", ":", rule), 60) for rule in _DIRECTIVE(rules[:10_000].lower())}
    return tuple(sorted(found, key=lambda rule: rule not in ("noindex", "none"))[:_MAX_DIRECTIVES])


def _url(base: str, link: str) -> str | None:
    url = resolve(base, link.strip()) if link.strip() else None
    return url if url and len(url) <= _MAX_URL and page_key(url) else None


class _Tags:
    """A parser target. A tree would take quadratic time for a tag with very many attributes."""

    def __init__(self) -> None:
        self.text = MainText()
        self.title: str | None = None
        self.description: str | None = None
        self.base: str | None = None
        self.refresh = self.currency = ""
        self.robots: list[str] = []
        self.canonicals: list[str] = []
        self.json_ld: list[str] = []
        self.is_full = False
        self._in_head = True
        self._depth = self._elements = 0
        self._unseen: list[str] = []  # the open elements from the first whose text no reader sees
        self._keeping = ""  # what the text that comes is for: "title", "json", "price" or "priceCurrency"
        self._keeping_depth = 0
        self._kept: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self._elements += 1
        if self._depth > _MAX_DEPTH or self._elements > _MAX_ELEMENTS:
            self.is_full = True
        unseen = self._unseen
        if tag in _HEAD_TAGS:
            if not unseen or unseen == ["noscript"]:
                self._head_tag(tag, attributes)
        elif not unseen and tag != "template":
            self._in_head = False  # as in a browser, whatever the page's own </head> says
        if unseen or tag in _UNSEEN_TAGS:
            unseen.append(tag)
            return
        self.text.start(tag, attributes)
        if attributes and (name := attributes.get("itemprop")) in ("price", "lowPrice", "priceCurrency"):
            self._keep(name)
            if "content" in attributes:
                self._kept.append(attributes["content"])
                self._store_kept()

    def data(self, text: str) -> None:
        if self._keeping:
            self._kept.append(text)
        if not self._unseen:
            self.text.data(text)

    def end(self, tag: str) -> None:
        if self._keeping and self._depth == self._keeping_depth:
            self._store_kept()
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
        elif tag == "link" and self._in_head and "canonical" in attributes.get("rel", "").lower().split():
            self.canonicals.append(attributes.get("href", ""))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "title" and self.title is None:
            self._keep("title")
        elif tag == "script" and "ld+json" in attributes.get("type", "").lower():
            self._keep("json")

    def _meta(self, attributes: Mapping[str, str]) -> None:
        name, content = attributes.get("name", "").strip().lower(), attributes.get("content", "")
        if name in ("robots", "googlebot"):
            self.robots.append(content[:1_000])
        elif name == "description" and self.description is None:
            self.description = content
        # Search engines run scripts, so they do not follow a refresh inside <noscript>.
        elif attributes.get("http-equiv", "").strip().lower() == "refresh" and not self._unseen:
            self.refresh = self.refresh or content

    def _keep(self, purpose: str) -> None:
        self._keeping, self._keeping_depth, self._kept = purpose, self._depth, []

    def _store_kept(self) -> None:
        purpose, text, self._keeping = self._keeping, "".join(self._kept), ""
        if purpose == "title":
            self.title = text
        elif purpose == "json":
            self.json_ld.append(text)
        elif purpose == "priceCurrency":
            self.currency = self.currency or text
        else:
            self.text.prices.append(text)


def _prices(tags: _Tags) -> Iterator[str]:
    for script in tags.json_ld:
        if "rice" in script:
            try:
                yield from _offered(json.loads(script, strict=False, parse_float=str, parse_int=str))
            except (ValueError, RecursionError):
                continue
    yield from filter(None, (_price(amount, tags.currency) for amount in tags.text.prices))


def _offered(node: object) -> Iterator[str]:
    """The prices of the page's own subject: lists and related products are not entered."""
    if isinstance(node, list):
        for item in node:
            yield from _offered(item)
    elif isinstance(node, dict):
        if price := _price(node.get("price") or node.get("lowPrice"), node.get("priceCurrency")):
            yield price
        for key in ("@graph", "mainEntity", "offers", "priceSpecification", "hasVariant"):
            yield from _offered(node.get(key))


def _price(amount: object, currency: object) -> str | None:
    number = one_line(amount, 30) if isinstance(amount, str) else ""
    if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]{1,2}0*)?", number):  # 49, "49.0" and "49.00" are one price
        number = f"{Decimal(number):.2f}".removesuffix(".00")
    unit = one_line(currency, 10) if isinstance(currency, str) else ""
    return f"{number} {unit}".strip() if number else None


def _stand_in(page: ParsedPage, body: bytes, links: int, status: int) -> str | None:
    size = sum(map(len, page.text))
    if size > _MAX_STAND_IN_CHARACTERS:
        return None
    headings = [part.strip() for heading in (page.title, page.h1) for part in TITLE_PARTS(heading or "")]
    if any(map(_CHALLENGE_TITLE, headings)):
        return CHALLENGE
    if any(map(_MAINTENANCE_TITLE, headings)):
        return MAINTENANCE
    if status == 200 and (size > _MAX_BARE_CHARACTERS or links > _MAX_BARE_LINKS):
        return None
    words = " ".join((*headings, *page.text))
    if any(map(_BARE_CHALLENGE_TITLE, headings)) or _CHALLENGE_TEXT(words) or _CHALLENGE_SCRIPT(body):
        return CHALLENGE
    if any(map(_BARE_MAINTENANCE_TITLE, headings)) or _MAINTENANCE_TEXT(words):
        return MAINTENANCE
    return CHALLENGE if status == 200 and any(map(_BARE_REFUSAL_TITLE, headings)) else None
