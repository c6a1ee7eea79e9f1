"""The one way to write a document as a file or to a terminal."""

import os
from typing import TextIO

from sitemon.render import markdown, text
from sitemon.render.blocks import Document


def write(document: Document, format: str, out: TextIO) -> None:
    """As text, markdown or html. Text for a terminal has colour, unless NO_COLOR is set."""
    match format:
        case "text":
            has_colour = out.isatty() and not os.environ.get("NO_COLOR")
            out.writelines(f"{line}\n" for line in text.lines_of(document, has_colour))
        case "markdown":
            out.write(markdown.comment_of(document))
        case "html":
            from sitemon.render.html import page_of  # Jinja is slow to load

            out.writelines(page_of(document))
        case _:
            raise ValueError(f"a document has no format {format!r}")
