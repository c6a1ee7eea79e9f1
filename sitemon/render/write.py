"""The one way to write a document as a file or to a terminal."""

import os
from collections.abc import Iterator
from typing import TextIO

from sitemon.render import markdown, text
from sitemon.render.blocks import Document


def write(document: Document, format: str, out: TextIO) -> None:
    """As text, markdown or html. Text for a terminal has colour, unless NO_COLOR is set."""
    out.writelines(pieces_of(document, format, out.isatty() and not os.environ.get("NO_COLOR")))


def pieces_of(document: Document, format: str, has_colour: bool = False) -> Iterator[str]:
    match format:
        case "text":
            return (f"{line}\n" for line in text.lines_of(document, has_colour))
        case "markdown":
            return iter([markdown.comment_of(document)])
        case "html":
            from sitemon.render.html import page_of  # Jinja is slow to load

            return page_of(document)
    raise ValueError(f"a document has no format {format!r}")
