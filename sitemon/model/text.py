"""Wording that alerts and reports share, and the search for words."""

from collections.abc import Callable, Iterable
from urllib.parse import unquote


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verb(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def shorten(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else text[: width - 1] + "…"


def word_finder(words: str) -> Callable[[Iterable[str | None]], bool]:
    """Whether some texts hold all the words: in any case, and percent-encoded or not."""
    wanted = [(word.casefold(), unquote(word).casefold()) for word in words.split()]

    def has_words(texts: Iterable[str | None]) -> bool:
        text = " ".join(filter(None, texts))
        text = (f"{text} {unquote(text)}" if "%" in text else text).casefold()
        return all(typed in text or read in text for typed, read in wanted)

    return has_words
