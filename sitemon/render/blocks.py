"""What every report consists of. A report chooses the words and their order; a renderer only draws them.

A plain string is a sentence of ours, in which `backticks` mark a command or a config key. It may quote a
stranger, so a renderer escapes every string and span for its format.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Tone(StrEnum):
    ALERT = "alert"
    WARNING = "warning"
    GOOD = "good"
    NEUTRAL = "neutral"


class Badge(NamedTuple):
    """A state in a word or two. The words say all that the tone's colour does."""

    tone: Tone
    label: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Quoted:
    """A stranger's text, such as a title, in which nothing is markup."""

    text: str


@dataclass(frozen=True)
class Link:
    url: str
    text: str = ""  # in place of the URL, where a format can link


Span = str | Strong | Quoted | Link | Badge
Text = Span | list[Span]


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 2
    aside: Text = ""  # such as a count


@dataclass(frozen=True)
class Sentence:
    text: Text
    is_aside: bool = False


@dataclass(frozen=True)
class FactTable:
    """A few labelled values."""

    rows: Sequence[tuple[str, Text]]


class Column(NamedTuple):
    title: str
    is_number: bool = False


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True)
class Item:
    text: Text
    details: Sequence[Text] = ()
    badge: Badge | None = None


@dataclass(frozen=True)
class Items:
    items: Iterable[Item]  # read once, since there may be a million
    more: str = ""  # what the list leaves out: "and 40 more pages"


@dataclass(frozen=True)
class Box:
    """Blocks that belong together, and that a reader must not miss."""

    tone: Tone
    blocks: Sequence["Block"]


Block = Heading | Sentence | FactTable | Table | Items | Box


@dataclass(frozen=True)
class Document:
    title: str  # of a browser's tab, or an email's subject
    blocks: Iterable[Block]
