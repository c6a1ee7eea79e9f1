"""Text: the wording that alerts and reports share, a stranger's made safe, and the search for words."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

_MAX_TITLE = 300
# Control and direction characters, and halves of a pair that JSON can spell.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verb(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def shorten(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: width - 1] + "…"


def one_line(text: str, length: int = _MAX_TITLE) -> str:
    """A stranger's text, made safe to store and to show."""
    line = text.strip()
    if not line.isprintable() or "  " in line:  # most lines are clean, and asking is quicker than cleaning
        line = " ".join(_UNSAFE.sub("", line).split())
    return line[:length].rstrip()


def word_finder(words: str) -> Callable[[Iterable[str | None]], bool]:
    """Whether some texts hold all the words: in any case, and percent-encoded or not."""
    wanted = [(word.casefold(), unquote(word).casefold()) for word in words.split()]

    def has_words(texts: Iterable[str | None]) -> bool:
        text = " ".join(filter(None, texts))
        text = (f"{text} {unquote(text)}" if "%" in text else text).casefold()
        return all(typed in text or read in text for typed, read in wanted)

    return has_words
