"""A sitemap is a stranger's text. These keep it text in a terminal, a spreadsheet, a page or a comment."""

import re

# Controls, line separators, the marks that reorder text, and what no encoder accepts.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_WHOLE_WEB_URL = re.compile("https?://[^…\ufffd]+", re.IGNORECASE).fullmatch
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]").match
# No Markdown flavour makes markup, a link or a mention of such a word.
_ORDINARY_WORD = re.compile(
    r"[(“]?(?:[^\W\d_]+(?:[-'’][^\W\d_]+)*|\d[\d,.:]*%?|[→·–…])?[)”]?[.,;:]?"
).fullmatch
_WORD_AND_PUNCTUATION = re.compile(r"(\(?)(.+?)(\)?[.,;:]?)").fullmatch


def plain(text: str) -> str:
    """One line that cannot drive a terminal or turn its neighbours around."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: " " if found[0] in "\t\n\r" else "\ufffd", text)


def is_link(url: str) -> bool:
    """Only http(s) is linked, and only if `shorten` and `plain` left it whole."""
    return bool(_WHOLE_WEB_URL(url))


def cell(value: object) -> str:
    """A CSV cell that a spreadsheet does not run."""
    if value is None:
        return ""
    text = plain(str(value))
    return "'" + text if _FORMULA(text) else text


def code_span(text: str) -> str:
    """Markdown code, inside which nothing is markup, a link or a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{plain(text)}{padding}{fence}"


def code_pieces(prose: str) -> list[tuple[str, bool]]:
    """A sentence cut at its `backticks`, each piece with whether it is code."""
    pieces = re.split("`([^`]+)`", prose)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def markdown_prose(prose: str) -> str:
    """A sentence of ours that may quote a stranger. Every word that is not an ordinary one becomes code."""
    return re.sub(r"`[^`]+`[.,;:]?(?!\S)|\S+", lambda found: _markdown_word(found[0]), plain(prose))


def markdown_literal(text: str) -> str:
    """A stranger's text, as code unless all its words are ordinary."""
    return plain(text) if all(map(_ORDINARY_WORD, text.split())) else code_span(text)


def _markdown_word(word: str) -> str:
    parts = _WORD_AND_PUNCTUATION(word)
    if not parts or _ORDINARY_WORD(word):
        return word
    quoted = re.fullmatch("`([^`]+)`", parts[2])
    return parts[1] + code_span(quoted[1] if quoted else parts[2]) + parts[3]
