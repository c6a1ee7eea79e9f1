"""The main text of a page: what is left without menus, banners, related pages and build dates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sitemon.model.visit import TEXT_CUT
from sitemon.parse.html import one_line
from sitemon.parse.structured import Property

MAX_TEXT_CHARACTERS = 20_000

_BREAK = "\0"  # between blocks. The parser never passes one on
_HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd mark q s samp small span strike"  # noqa: SIM905
    " strong sub sup time tt u var wbr".split()
)
_FRAME_TAGS = frozenset(
    "nav aside footer dialog button select textarea iframe object video audio canvas".split()  # noqa: SIM905
)
_FRAME_ROLES = frozenset(
    "navigation banner contentinfo complementary dialog alertdialog search menu menubar".split()  # noqa: SIM905
)
_RELATED_NAMES = (
    r"related|recommend(?:ed|ations?)|up-?sells?|cross-?sells?|recently-?viewed|also-(?:bought|like)|similar"
)
_FRAME_NAMES = (
    r"cookies?|consent|gdpr|breadcrumbs?|sidebar|navbar|pagination|pager|toc|share|sharing|newsletter|modal"
    r"|popup|comments|headerlink|hash-link|anchor-?link|sr-only|visually-?hidden|screen-reader-text|skip"
    r"|linenos?|last-?(?:updated?|modified)|source-file|post-meta"
)
# Inside the main element these may be the content: a restaurant's menu, or the header of a card.
_OUTER_NAMES = r"nav|navigation|menu|header|masthead|footer|topbar|banner|announcement|copyright|onetrust"
# Names such as `has-sidebar` and `tag-cookies` describe the content that they hold.
_DESCRIBING_NAME = re.compile(r"(?<!\S)(?:(?:has|with|no|tag|category|language)[-_]|[^\s\[]*+\[)\S*")
_RELATED_HEADING = re.compile(
    r"\W*(?:(?:related|similar|recommended|popular|recent|latest) (?:products|items|posts|articles|stories)"
    r"|related|you (?:may|might) also (?:like|enjoy)|customers (?:who .* )?also \w+|recommended for you"
    r"|frequently bought together|recently viewed(?: \w+)?|ähnliche (?:produkte|artikel)"
    r"|produits similaires|productos relacionados)\W*",
    re.IGNORECASE,
).fullmatch

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:(?:[a-z]{3,6}day,? )?(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"
    rf"|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}"
    r"|\d\d?(?:\.|st|nd|rd|th)? [^\W\d]{3,9}\.?,? \d{4})"
    r"(?:(?:,? at |,? |T)\d\d?:\d\d[\d:.+-]*(?: ?(?:[ap]m|UTC|GMT|Z)\b){0,2})?"
    r"|(?:\d{1,3}|an?) (?:second|minute|hour|day|week|month|year)s? ago)"
)
_HASH = r"(?=[a-f]*\d)[0-9a-f]{7,40}\b"
_STAMP = re.compile(
    r"\b(?:(?:last )?(?:updated?|modified|edited|reviewed|built|build(?: date)?|generated|revision|commit)"
    rf"|(?:zuletzt )?aktualisiert|mis à jour)(?: (?:on|at|from|am|le))?:? (?:{_DATE}|{_HASH})",
    re.IGNORECASE,
)
_ONLY_A_STAMP = re.compile(
    rf"(?:copyright )?©.*|\W*(?:{_DATE}|last (?:updated?|modified))?\W*", re.IGNORECASE
).fullmatch
_MAX_STAMP_BLOCK = 160
_MAX_CARD_CHARACTERS = 200
_CARDS_IN_A_ROW = 3
_MAX_ROW_HEADING = 60


class Text(NamedTuple):
    blocks: tuple[str, ...] = ()  # the last is TEXT_CUT if there was more than can be kept
    length: int = 0  # of all, in characters


@dataclass(slots=True)
class _Open:
    """An element that has not ended, and how much had been read when it began."""

    tag: str
    kind: str  # "", "main", "frame", "named frame" or "related"
    pieces: list[str]
    start: int
    characters: int
    link_characters: int
    links: int
    linked_images: int
    properties: int
    had_h1: bool
    cards: int = 0  # children that are a linked picture with a few words
    card_characters: int = 0
    related: "_Open | None" = None  # a child heading that announces related pages


class MainText:
    """Takes a parser's events. An element that proves to be no content is taken back at its end."""

    def __init__(self) -> None:
        self.h1: str | None = None  # the first
        self.properties: list[Property] = []  # of microdata, without those of related products
        self.links = 0
        self._outer: list[str] = []
        self._main: list[str] | None = None
        self._pieces = self._outer
        self._open: list[_Open] = []
        self._characters = self._link_characters = self._linked_images = 0
        self._open_links = self._open_articles = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        pieces = self._pieces
        if tag in _HEADINGS and self._open:
            self._end_related(self._open[-1], tag)
        kind = self._kind(tag, attributes)
        self._open.append(
            _Open(
                tag,
                kind,
                pieces,
                len(pieces),
                self._characters,
                self._link_characters,
                self.links,
                self._linked_images,
                len(self.properties),
                self.h1 is not None,
            )
        )
        if kind == "main":
            self._pieces = self._main = self._main or []
        if tag == "a":
            self.links += 1
            self._open_links += 1
        elif tag == "img" and self._open_links:
            self._linked_images += 1
        elif tag not in _INLINE:
            self._pieces.append(_BREAK)
            self._open_articles += tag == "article"

    def data(self, text: str) -> None:
        self._pieces.append(text)
        size = len(text.strip(" \t\r\n|·•/"))
        self._characters += size
        if self._open_links:
            self._link_characters += size

    def end(self) -> None:
        element = self._open.pop()
        tag, self._pieces = element.tag, element.pieces
        if element.related:
            self._end_related(element)
        if tag == "a":
            self._open_links -= 1
        elif tag == "article":
            self._open_articles -= 1
        elif tag in _HEADINGS:
            self._end_heading(element)
        characters = self._characters - element.characters
        if self._linked_images > element.linked_images and characters <= _MAX_CARD_CHARACTERS and self._open:
            self._open[-1].cards += 1
            self._open[-1].card_characters += characters
        if element.kind or element.cards or self.links > element.links:
            self._judge(element, characters)
        if tag not in _INLINE:
            self._pieces.append(_BREAK)

    @property
    def has_main(self) -> bool:
        return self._main is not None

    def read(self) -> Text:
        raws = "".join(self._outer if self._main is None else self._main).split(_BREAK)
        cleaned = (_without_stamps(one_line(raw, len(raw))) for raw in raws if raw.strip())
        blocks = [block for block in cleaned if block]
        return Text(self._cut(blocks), len(" ".join(blocks)))

    def _cut(self, blocks: list[str]) -> tuple[str, ...]:
        kept: list[str] = []
        room = MAX_TEXT_CHARACTERS
        for block in blocks:
            if len(block) > room:
                return (*kept, *filter(None, [block[:room].rstrip()]), TEXT_CUT)
            kept.append(block)
            room = max(room - len(block) - 1, 0)
        return tuple(kept)

    def _kind(self, tag: str, attributes: Mapping[str, str]) -> str:
        is_outer = self._pieces is self._outer
        if tag in _FRAME_TAGS or (tag == "header" and is_outer and not self._open_articles):
            return "frame"
        if not attributes:
            return "main" if tag == "main" else ""
        role = attributes.get("role")
        if role in _FRAME_ROLES or "hidden" in attributes or attributes.get("aria-hidden") == "true":
            return "frame"
        if tag == "main" or role == "main":
            return "main"
        if tag in ("html", "body"):
            return ""
        names = attributes.get("class", "")
        if tag == "div" and is_outer:  # elsewhere an id is often made from a heading's words
            names += " " + attributes.get("id", "")
        return _kind_by_name(names[:300], is_outer)

    def _judge(self, element: _Open, characters: int) -> None:
        if element.kind == "frame":
            self._take_back(element)
        elif element.kind == "main" or (self.h1 is not None and not element.had_h1):
            pass  # whatever its name, what holds the page's heading is content
        elif element.kind == "related" or (
            element.cards >= _CARDS_IN_A_ROW and characters - element.card_characters <= _MAX_ROW_HEADING
        ):
            self._take_back(element)
            del self.properties[element.properties :]
        elif element.kind or self._is_menu(element, characters):
            self._take_back(element)

    def _is_menu(self, element: _Open, characters: int) -> bool:
        """Only links, on a page that does not say where its content is."""
        return (
            element.pieces is self._outer
            and not self._open_articles
            and element.tag not in _INLINE
            and characters == self._link_characters - element.link_characters
        )

    def _end_heading(self, heading: _Open) -> None:
        is_first_h1 = heading.tag == "h1" and self.h1 is None
        if not is_first_h1 and self._characters - heading.characters > _MAX_ROW_HEADING:
            return
        text = one_line("".join(heading.pieces[heading.start : heading.start + 200]).replace(_BREAK, " "))
        if is_first_h1:
            self.h1 = text
            self._take_back(heading)  # it is a field of its own
        elif self._open and _RELATED_HEADING(text):
            self._open[-1].related = self._open[-1].related or heading

    def _end_related(self, parent: _Open, next_heading: str = "h1") -> None:
        """Related pages reach from their heading to the next of its rank, or to the end of its parent."""
        heading = parent.related
        if heading and next_heading <= heading.tag:
            self._take_back(heading)
            del self.properties[heading.properties :]
            parent.related = None

    def _take_back(self, element: _Open) -> None:
        del element.pieces[element.start :]
        self._characters, self._link_characters = element.characters, element.link_characters


def _names(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{alternatives})(?![a-z])")


_RELATED, _FRAME, _OUTER = _names(_RELATED_NAMES), _names(_FRAME_NAMES), _names(_OUTER_NAMES)


@lru_cache(maxsize=4096)
def _kind_by_name(names: str, is_outer: bool) -> str:
    words = _DESCRIBING_NAME.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower())
    if _RELATED.search(words):
        return "related"
    return "named frame" if _FRAME.search(words) or (is_outer and _OUTER.search(words)) else ""


def _without_stamps(block: str) -> str:
    if len(block) > _MAX_STAMP_BLOCK:
        return block
    rest = _STAMP.sub("", block)
    return "" if _ONLY_A_STAMP(rest) else " ".join(rest.split())
