"""A document as a chat message: a title, and a few lines of plain text."""

from collections.abc import Iterable

from sitemon.model.text import shorten
from sitemon.render.blocks import Block, Document, Figures, IfCut, Panels, Sentence, Table, Title
from sitemon.render.cutting import Limits, ever_shorter
from sitemon.render.text import PlainText

MAX_CHARACTERS = 1_790  # for title and body together; Discord takes 2,000
_SIZES = (Limits(5, 200), Limits(3, 200), Limits(2, 150), Limits(0, 100), Limits(0, 50))
_TITLE = Limits(0, 160)


def chat_of(versions: Iterable[Document], link: str | None = None) -> tuple[str, str]:
    """A title and a body, from the first of a document's ever shorter versions that fits."""
    ending = f"\n{link}" if link and len(link) < MAX_CHARACTERS // 2 else ""
    for document, limits in ever_shorter(versions, _SIZES):
        title = _TITLE.fit(document.title)
        room = MAX_CHARACTERS - len(title) - len(ending)
        body = "\n".join(filter(None, PlainText(limits).lines(filter(_suits_a_chat, document.blocks))))
        if len(body) <= room:
            break
    return title, shorten(body, room) + ending


def _suits_a_chat(block: Block) -> bool:
    """Columns do not line up there."""
    is_aside = isinstance(block, Sentence) and block.is_aside
    return not (is_aside or isinstance(block, Title | Table | Panels | Figures | IfCut))
