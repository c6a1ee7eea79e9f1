"""What every report consists of. A report chooses the words and their order; a renderer only draws them.

A plain string is a sentence of ours, in which `backticks` mark a command or a config key. It may quote a
stranger, so a renderer decodes, shortens and escapes every string and span for its format.

What a long list is made of has slots, which are the quickest to fill.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

_ONE_LINE = 60  # characters of an old and a new value together


class Tone(StrEnum):
    ALERT = "alert"
    WARNING = "warning"
    GOOD = "good"
    NEUTRAL = "neutral"


class Badge(NamedTuple):
    """A state in a word or two. The words say all that the tone's colour does."""

    tone: Tone
    label: str


class Strong(NamedTuple):
    text: str


@dataclass(slots=True)
class Quoted:
    """A stranger's text, such as a title, in which nothing is markup."""

    text: str


@dataclass(slots=True)
class Link:
    """A stranger's URL. Only a whole http(s) one is linked."""

    url: str
    text: str = ""  # shown in its place, such as its path
    origin: str = ""  # a start that the reader knows, which a narrow format leaves out

    @property
    def known_start(self) -> str:
        has_path = self.origin and self.url.startswith(f"{self.origin}/") and self.url != f"{self.origin}/"
        return self.origin if has_path and not self.text else ""


class OwnLink(NamedTuple):
    """A link of ours: to a dashboard, a file, or a heading's `#anchor`. Plain text spells out a web URL."""

    url: str
    text: str


class Bar(NamedTuple):
    """A share, drawn in a table of an HTML page."""

    percent: float
    is_faint: bool = False


Span = str | Strong | Quoted | Link | OwnLink | Badge | Bar
Text = Span | list[Span]  # the spans of a list bring their own spaces


def spans_of(text: Text) -> list[Span]:
    return text if isinstance(text, list) else [text]


class Title(NamedTuple):
    """The start of a report. A document may hold several."""

    text: str
    line: str = ""  # for the formats without a masthead: the title with its subject and state
    badge: Badge | None = None
    subject: Text = ""  # at the left of the masthead, such as a site
    kind: str = ""  # at its right, such as "Sitemap audit"
    logo: str | None = None  # a data: URL


class Heading(NamedTuple):
    """One with a badge alone repeats the title's, so only the formats without a masthead draw it."""

    text: Text
    level: int = 2  # 1 is a chapter of a long report
    aside: Text = ""  # such as a count
    badge: Badge | None = None
    meaning: str = ""  # explains the heading, in HTML and email
    anchor: str = ""


class Sentence(NamedTuple):
    text: Text
    is_aside: bool = False  # in small print, and left out of a chat message


class Foreword(NamedTuple):
    """The sender's own paragraphs. They are trusted, and may be Markdown."""

    paragraphs: Sequence[str]


class FactTable(NamedTuple):
    """A few labelled values."""

    rows: Sequence[tuple[Text, Text]]


class Column(NamedTuple):
    title: str
    is_number: bool = False


class Table(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Sequence[Text]]


class Diff(NamedTuple):
    """A field's two values, each in pieces. Every second piece is one that the other value lacks."""

    name: str
    old: tuple[str, ...]
    new: tuple[str, ...]
    is_neutral: bool = False  # what went is no loss, so it is not red

    @property
    def values(self) -> tuple[str, str]:
        return "".join(self.old), "".join(self.new)

    @property
    def is_short(self) -> bool:
        return sum(map(len, self.values)) <= _ONE_LINE


@dataclass(slots=True)
class Item:
    """One line of plain text, but for its diffs. Elsewhere its title and each detail have a line."""

    text: Text
    details: Sequence[Text] = ()
    badge: Badge | None = None
    title: str | None = None  # a stranger's text
    diffs: Sequence[Diff] = ()


class Items(NamedTuple):
    """With a `total`, a format shows the first that it has room for, and says how many more there are.

    An HTML page then pages through the others. Without one, only a size limit cuts the list.
    """

    items: Iterable[Item]  # read once, since there may be a million
    more: str = ""  # what the list leaves out: "and 40 more pages"
    total: int | None = None


class Fold(NamedTuple):
    """One line for many items. An HTML page unfolds them, and other formats show the example."""

    summary: Item
    example: Item
    items: Items


class IfCut(NamedTuple):
    """How to get the rest. It is shown if a list since the last title has left something out."""

    text: str


class Filter(NamedTuple):
    """A search field for the lists with a total, up to the next title. Only an HTML page has it."""

    hint: str


class Box(NamedTuple):
    """Blocks that belong together, and that a reader must not miss."""

    tone: Tone
    blocks: Sequence["Block"]


class Figure(NamedTuple):
    label: str
    value: str
    note: str = ""
    tone: Tone | None = None
    anchor: str = ""  # of the heading that it sums up


class Figures(NamedTuple):
    figures: Sequence[Figure]


class Mark(NamedTuple):
    x: float
    y: float
    kind: str  # "alert", "incomplete" or "latest"
    label: str


class Chart(NamedTuple):
    """Only an HTML page draws it. Positions are percentages, from the top left."""

    line: str  # an SVG path
    grid: tuple[tuple[float, str], ...]
    marks: tuple[Mark, ...]
    start: str
    end: str
    description: str


class Panels(NamedTuple):
    """Tables and charts with their titles, side by side where there is room."""

    panels: Sequence[tuple[str, Table | Chart]]


class OnPage(NamedTuple):
    """What only an HTML page has room for, such as a table of contents."""

    blocks: Iterable["Block"]
    otherwise: Sequence["Block"] = ()


Block = (
    Title
    | Heading
    | Sentence
    | Foreword
    | FactTable
    | Table
    | Items
    | Fold
    | IfCut
    | Filter
    | Box
    | Figures
    | Panels
    | OnPage
)


class Document(NamedTuple):
    title: str  # of a browser's tab, or an email's subject
    blocks: Iterable[Block]
    footer: str = ""  # of an HTML page or an email
    is_whole: bool = False  # the lists are its purpose, so text and HTML do not stop at their first items
