"""The main text of a page: what is left without menus, banners and related pages."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sitemon.model.text import one_line
from sitemon.parse.blocks import BREAK, END_OF_ITEM, START_OF_ITEM, Text, text_of, unmarked
from sitemon.parse.structured import Property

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
_OUTER_NAMES = r"nav|navigation|menu|header|masthead|footer|topbar|banner|announcement|copyright"
# These are no content, however much they say.
_COMMENTS = re.compile(
    r"(?<!\S)(?:wp-block-)?(?:(?:post|entry|article|blog)[-_])?"
    r"(?:comments(?:[-_](?:area|section|list|query-loop))?|comment[-_]?(?:list|respond))(?!\S)"
).search
_CONSENT_NAMES = r"cookies?|consent|gdpr|onetrust"
# Names such as `has-sidebar` and `tag-cookies` describe the content that they hold.
_DESCRIBING_NAME = re.compile(r"(?<!\S)(?:(?:has|with|no|tag|category|language)[-_]|[^\s\[]*+\[)\S*")
_RELATED_HEADING = re.compile(
    r"\W*(?:(?:related|similar|recommended|popular|recent|latest) (?:products|items|posts|articles|stories)"
    r"|related|you (?:may|might) also (?:like|enjoy)|customers (?:who .* )?also \w+|recommended for you"
    r"|frequently bought together|recently viewed(?: \w+)?|ähnliche (?:produkte|artikel)"
    r"|produits similaires|productos relacionados)\W*",
    re.IGNORECASE,
).fullmatch

_MAX_CARD_CHARACTERS = 200
_CARDS_IN_A_ROW = 3
_MAX_ROW_HEADING = 60
_LEAST_CONTENT = 200  # characters outside links
_MAX_NESTED_GUESSES = 10


class Reading(NamedTuple):
    """`Visit` describes the lengths."""

    text: Text
    restored_length: int
    aside_length: int


class _Dropped(NamedTuple):
    """An element that was taken for no content. It comes back if it proves to be most of the text."""

    pieces: "_Pieces"
    weight: int  # its characters outside links


_Pieces = list[str | _Dropped]


@dataclass(slots=True, init=False)
class _Open:
    """An element that has not ended, and how much had been read when it began.

    `MainText._start` sets the fields, in half the time that a constructor takes.
    """

    tag: str
    kind: str  # "", "main", "frame", "named frame", "never content" or "related"
    pieces: _Pieces
    start: int
    dropped: int
    characters: int
    link_characters: int
    links: int
    linked_images: int
    properties: int
    had_h1: bool
    cards: int  # children that are a linked picture with a few words
    card_characters: int
    related: "_Open | None"  # a child heading that announces related pages


@dataclass(slots=True)
class _Postponed:
    """The inside of an open frame, such as a menu. It is read only if it proves to matter outside."""

    events: list[tuple[str, Mapping[str, str]] | str | None] = field(default_factory=list)  # None is an end
    depth: int = 0
    links: int = 0


class MainText:
    """Takes a parser's events. An element that proves to be no content is taken back at its end."""

    def __init__(self) -> None:
        self._h1: str | None = None
        self._h1_words: list[str] = []  # all words inside any h1, such as the `alt` of a logo
        self.properties: list[Property] = []  # of microdata, without those of related products
        self.links = 0
        self._outer: _Pieces = []
        self._main: _Pieces | None = None
        self._pieces = self._outer
        self._open: list[_Open] = []
        self._postponed: _Postponed | None = None
        self._characters = self._link_characters = self._linked_images = 0
        self._dropped = 0  # the weight of all that may come back
        self._open_links = self._open_articles = self._open_h1s = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if postponed := self._postponed:
            if not _matters_outside(tag, attributes):
                postponed.events.append((tag, attributes))
                postponed.depth += 1
                postponed.links += tag == "a"
                return
            self._catch_up(postponed)
        if self._start(tag, attributes).kind == "frame":
            are_words_needed = self._open_h1s or tag in _HEADINGS or "itemprop" in attributes
            self._postponed = None if are_words_needed else _Postponed()

    def data(self, text: str) -> None:
        if self._postponed:
            self._postponed.events.append(text)
            return
        self._pieces.append(text)
        if self._open_h1s:
            self._h1_words.append(text)
        size = len(text.strip(" \t\r\n|·•/"))
        self._characters += size
        if self._open_links:
            self._link_characters += size

    def end(self) -> None:
        if postponed := self._postponed:
            if postponed.depth:
                postponed.events.append(None)
                postponed.depth -= 1
                return
            self.links += postponed.links
            self._postponed = None
        self._end()

    @property
    def has_main(self) -> bool:
        return self._main is not None

    @property
    def h1(self) -> str | None:
        """The first with words that a reader sees, or else what a screen reader says of them all."""
        return self._h1 or one_line("".join(self._h1_words)) or None

    def read(self) -> Reading:
        if self._postponed:  # the page was cut inside a frame
            self._catch_up(self._postponed)
        pieces = self._outer if self._main is None else self._main
        text = certain = text_of(_marked(pieces))
        if any(dropped.weight > certain.length for dropped in _dropped_in(pieces)):
            pieces = _restored(pieces)
            text = text_of(_marked(pieces))
        return Reading(
            text,
            restored_length=max(text.length - certain.length, 0),
            aside_length=sum(_length(dropped.pieces) for dropped in _dropped_in(pieces)),
        )

    def _catch_up(self, postponed: _Postponed) -> None:
        self._postponed = None
        for event in postponed.events:
            if event is None:
                self._end()
            elif isinstance(event, str):
                self.data(event)
            else:
                self._start(*event)

    def _start(self, tag: str, attributes: Mapping[str, str]) -> _Open:
        if tag in _HEADINGS and self._open:
            self._end_related(self._open[-1], tag)
        element = _Open()
        element.tag = tag
        element.kind = kind = self._kind(tag, attributes)
        element.pieces = self._pieces
        element.start = len(self._pieces)
        element.dropped = self._dropped
        element.characters = self._characters
        element.link_characters = self._link_characters
        element.links = self.links
        element.linked_images = self._linked_images
        element.properties = len(self.properties)
        element.had_h1 = self._h1 is not None
        element.cards = element.card_characters = 0
        element.related = None
        self._open.append(element)
        if kind == "main":
            self._pieces = self._main = self._main or []
        if tag == "a":
            self.links += 1
            self._open_links += 1
        elif tag not in _INLINE:
            self._pieces.append(BREAK if kind == "main" else START_OF_ITEM.get(tag, BREAK))
            if tag == "article":
                self._open_articles += 1
            elif tag == "h1":
                self._open_h1s += 1
        elif tag == "img" and self._open_links:
            self._linked_images += 1
        if self._open_h1s:
            self._h1_words.append(f" {attributes.get('alt') or attributes.get('aria-label', '')} ")
        return element

    def _end(self) -> None:
        element = self._open.pop()
        tag, self._pieces = element.tag, element.pieces
        if element.related:
            self._end_related(element)
        if tag == "a":
            self._open_links -= 1
        elif tag == "article":
            self._open_articles -= 1
        elif tag in _HEADINGS:
            self._open_h1s -= tag == "h1"
            self._end_heading(element)
        characters = self._characters - element.characters
        if self._linked_images > element.linked_images and characters <= _MAX_CARD_CHARACTERS and self._open:
            self._open[-1].cards += 1
            self._open[-1].card_characters += characters
        if tag in START_OF_ITEM and element.kind != "main":
            self._pieces.append(END_OF_ITEM)
        if element.kind or element.cards or self.links > element.links:
            self._judge(element, characters)
        if tag not in _INLINE:
            self._pieces.append(BREAK)

    def _kind(self, tag: str, attributes: Mapping[str, str]) -> str:
        is_outer = self._pieces is self._outer
        if tag in _FRAME_TAGS or (tag == "header" and is_outer and not self._open_articles):
            return "frame"
        if not attributes:
            return "main" if tag == "main" else ""
        if "role" in attributes or "hidden" in attributes or "aria-hidden" in attributes:
            role = attributes.get("role")
            is_hidden = attributes.get("hidden") not in (None, "until-found")
            if role in _FRAME_ROLES or is_hidden or attributes.get("aria-hidden") == "true":
                return "frame"
            if role == "main":
                return "main"
        if tag == "main":
            return "main"
        names = attributes.get("class", "")
        if tag == "div" and is_outer:  # elsewhere an id is often made from a heading's words
            names += " " + attributes.get("id", "")
        return _kind_by_name(names[:300], is_outer) if names and tag not in ("html", "body") else ""

    def _judge(self, element: _Open, characters: int) -> None:
        has_heading = self._h1 is not None and not element.had_h1
        if element.kind == "frame" and has_heading:  # it may be unclosed, or hidden behind a dialog
            self._drop(element, _LEAST_CONTENT)
        elif element.kind == "frame":
            self._take_back(element)
        elif element.kind == "main" or has_heading:
            pass  # whatever its name, what holds the page's heading is content
        elif element.kind == "related" or (
            element.cards >= _CARDS_IN_A_ROW and characters - element.card_characters <= _MAX_ROW_HEADING
        ):
            self._drop(element, _LEAST_CONTENT)
            del self.properties[element.properties :]
        elif element.kind == "never content":
            self._take_back(element)
        elif element.kind or self._is_menu(element, characters):
            self._drop(element)

    def _is_menu(self, element: _Open, characters: int) -> bool:
        """Only links, on a page that does not say where its content is."""
        return (
            element.pieces is self._outer
            and not self._open_articles
            and element.tag not in _INLINE
            and characters == self._link_characters - element.link_characters
        )

    def _end_heading(self, heading: _Open) -> None:
        is_first_h1 = heading.tag == "h1" and self._h1 is None
        if not is_first_h1 and self._characters - heading.characters > _MAX_ROW_HEADING:
            return
        text = one_line(unmarked(_marked(heading.pieces[heading.start : heading.start + 200])))
        if is_first_h1:
            self._h1 = text or None
            self._take_back(heading)  # it is a field of its own
        elif self._open and _RELATED_HEADING(text):
            self._open[-1].related = self._open[-1].related or heading

    def _end_related(self, parent: _Open, next_heading: str = "h1") -> None:
        """Related pages reach from their heading to the next of its rank, or to the end of its parent."""
        heading = parent.related
        if heading and next_heading <= heading.tag:
            self._drop(heading, _LEAST_CONTENT)
            del self.properties[heading.properties :]
            parent.related = None

    def _drop(self, element: _Open, least: int = 1) -> None:
        """Takes it back on a guess. With less weight than `least`, it stays away."""
        in_links = self._link_characters - element.link_characters
        weight = self._characters - element.characters - in_links + self._dropped - element.dropped
        pieces = element.pieces[element.start :]
        self._take_back(element)
        if weight >= least:
            element.pieces.append(_Dropped(pieces, weight))
            self._dropped += weight

    def _take_back(self, element: _Open) -> None:
        del element.pieces[element.start :]
        self._characters, self._link_characters = element.characters, element.link_characters
        self._dropped = element.dropped


def _matters_outside(tag: str, attributes: Mapping[str, str]) -> bool:
    """Whether it outlasts its frame: as the page's heading or content, a card's picture, or a price."""
    is_main = "role" in attributes and attributes["role"] == "main"  # `get` is slow on lxml's empty mapping
    return is_main or tag in ("h1", "main", "img") or "itemprop" in attributes


def _marked(pieces: _Pieces) -> str:
    return "".join([piece for piece in pieces if isinstance(piece, str)])


def _length(pieces: _Pieces) -> int:
    return len(" ".join(unmarked(_marked(pieces)).split()))


def _dropped_in(pieces: _Pieces) -> list[_Dropped]:
    return [piece for piece in pieces if not isinstance(piece, str)]


def _restored(pieces: _Pieces) -> _Pieces:
    for _ in range(_MAX_NESTED_GUESSES):
        restored = [*_with_heavier(pieces, _length(pieces))]
        if restored == pieces:
            break
        pieces = restored
    return pieces


def _with_heavier(pieces: _Pieces, weight: int) -> Iterator[str | _Dropped]:
    for piece in pieces:
        if isinstance(piece, _Dropped) and piece.weight > weight:
            yield from piece.pieces
        else:
            yield piece


def _names(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{alternatives})(?![a-z])")


_RELATED, _FRAME, _OUTER = _names(_RELATED_NAMES), _names(_FRAME_NAMES), _names(_OUTER_NAMES)
_CONSENT = _names(_CONSENT_NAMES)


@lru_cache(maxsize=4096)
def _kind_by_name(names: str, is_outer: bool) -> str:
    words = _DESCRIBING_NAME.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower())
    if _RELATED.search(words):
        return "related"
    if _COMMENTS(words) or (is_outer and _CONSENT.search(words)):
        return "never content"
    return "named frame" if _FRAME.search(words) or (is_outer and _OUTER.search(words)) else ""
