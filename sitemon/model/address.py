"""When two URLs are one page, and the parts of a URL.

A *key* is the one spelling that all equal URLs share. It is ASCII and always has a path.
"""

import hashlib
import ipaddress
import re
import string
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from urllib.parse import quote, unquote

import ada_url

MAX_URL_LENGTH = 32_768
TOP_LEVEL = "/"
YEAR_FOLDER = r"(?:19|20)[0-9]{2}(?:-[01][0-9](?:-[0-3][0-9])?)?"
MONTH_OR_DAY_FOLDER = r"[0-3]?[0-9]"

# A key must fit a PostgreSQL B-tree entry, so the tail of a longer one is replaced by its hash.
_MAX_KEY_LENGTH = 2_000
_ALREADY_A_KEY = re.compile(
    r"https?://(?:(?:[a-z0-9-]++\.)*+[a-z][a-z0-9-]*+|127\.0\.0\.1)(?::[1-5][0-9]{3,4})?"
    r"(?:/(?!\.)[A-Za-z0-9._~,+=:@-]*+)++(?:\?[A-Za-z0-9._~,+=&:@/-]++)?"
).fullmatch
_IS_YEAR, _IS_MONTH_OR_DAY = re.compile(YEAR_FOLDER).fullmatch, re.compile(MONTH_OR_DAY_FOLDER).fullmatch
_HAS_DOT_SEGMENT = re.compile(r"/\.").search  # twice as quick as `in`
_HAS_SCHEME_AND_HOST = re.compile(r"https?://[^/\\]", re.IGNORECASE).match
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffd]").search
_ESCAPE_OR_LOOSE_CHARACTER = re.compile(r"%[0-9A-Fa-f]{2}|[%\[\]|^`{}\\]")
# Encoders disagree on whether to escape these, and no server gives the two spellings different pages.
_HARMLESS = frozenset("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~!*'(),:@")
_NEVER_RESPELLED = (string.ascii_letters + string.digits + "-._~,+=:@&/?\n").encode()
# Most keys: a first folder that can be neither a language nor a date. A migration asks for millions.
_PLAIN_SECTION = re.compile(r"https?://[^/]*+(/[a-z]{3}[^/?]*+)/[^/?]").match
_LANGUAGE_SHAPE = re.compile(r"([a-z]{2})(?:[-_](?:([a-z]{2})|[a-z]{4}|[0-9]{3}))?", re.IGNORECASE).fullmatch
_NON_ASCII_CHARACTER = re.compile(
    r"(?i:%[CD][0-9A-F]|%E[0-9A-F]%[89AB][0-9A-F]|%F[0-4](?:%[89AB][0-9A-F]){2})%[89ABab][0-9A-Fa-f]"
    r"|[^\x00-\x7f\ud800-\udfff]"
)
# Python calls these printable, but they show as nothing, as a blank or as a slash.
_MISLEADING = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2044\u2215\u2800\u29f8\u3164\ufe00-\ufe0f\uff0f\uffa0"
    r"\ufffc\ufffd\U0001d159\U000e0100-\U000e01ef]"
).search


def page_key(url: str) -> str | None:
    """The key of an absolute http(s) URL, or None if it is not one."""
    if _ALREADY_A_KEY(url) and len(url) <= _MAX_KEY_LENGTH:
        return url
    if len(url) > MAX_URL_LENGTH or not _HAS_SCHEME_AND_HOST(url) or _CONTROL(url):
        return None
    try:
        normal = ada_url.normalize_url(url)
    except ValueError:
        return None
    path_start = normal.index("/", 8)
    key = normal[:path_start] + _ESCAPE_OR_LOOSE_CHARACTER.sub(_one_spelling, normal[path_start:])
    if len(key) > _MAX_KEY_LENGTH:
        return _shortened(key)
    return key


def as_key(url: str) -> str:
    """For a URL that was accepted before. If it has no key after all, it stands for itself."""
    return page_key(url) or url


def are_keys(urls: Sequence[str]) -> bool:
    """True only if each URL is its own key. One look at all is quicker than `page_key` for each."""
    if not urls or not _ALREADY_A_KEY(urls[0]):
        return False
    text = "\n" + "\n".join(urls)
    return (
        text.count("\n") == text.count(f"\n{origin_of(urls[0])}/") == len(urls)
        and text.isascii()
        and not text.encode().translate(None, _NEVER_RESPELLED)
        and not _HAS_DOT_SEGMENT(text)
        and max(map(len, urls)) <= _MAX_KEY_LENGTH
    )


def _shortened(key: str) -> str:
    """Still a key: it is cut neither inside an escape nor after dots that would read as a step up."""
    tail = "/#" + hashlib.sha256(key.encode()).hexdigest()
    start = key[: _MAX_KEY_LENGTH - len(tail)]
    if "%" in start[-2:]:
        start = start[: start.rindex("%")]
    return start.rstrip(".") + tail


def _one_spelling(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) == 1:
        return f"%{ord(found):02X}"
    character = chr(int(found[1:], 16))
    return character if character in _HARMLESS else found.upper()


def decoded(text: str) -> str:
    """A URL or section, or a sentence with some, as people read it: `/k%C3%BCche` is `/küche`.

    It stays the same URL. Escapes of ASCII remain, and a character that cannot be seen is escaped.
    """
    if text.isascii() and "%" not in text:  # a list can have a million
        return text
    return _NON_ASCII_CHARACTER.sub(_if_visible, text)


def _if_visible(match: re.Match[str]) -> str:
    character = unquote(match[0])
    return character if character.isprintable() and not _MISLEADING(character) else quote(match[0], safe="%")


def resolve(base: str, reference: str) -> str | None:
    """The absolute form of a link found at `base`, or None if there is none."""
    try:
        return ada_url.join_url(base, reference)
    except ValueError:
        return None


def origin_of(key: str) -> str:
    return key[: key.index("/", 8)]


def host_of(key: str) -> str:
    """The host, with its port unless that is the default."""
    return key.split("/", 3)[2].rpartition("@")[2]


def path_of(key: str) -> str:
    """The path with its query."""
    return key[key.index("/", 8) :]


def homepage_of(url: str, folder: str | None) -> str:
    """Of the site at that URL."""
    key = as_key(url)
    return f"{key.partition('://')[0]}://{host_of(key)}{folder or ''}/"


def without_www(host: str) -> str:
    return host.removeprefix("www.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=4096)
def site_identity(url: str) -> str:
    """What the URLs of one site share: neither the scheme, `www.` nor a trailing slash tells sites apart."""
    key = page_key(url)
    return without_www(host_of(key)) + path_of(key).rstrip("/") if key else url


def section_of(key: str, folder: str | None = None) -> str:
    """The first folder after any language and date, such as `/products`. Pages in none share TOP_LEVEL.

    If the site's `url` is a `folder`, such as `/shop`, its sections lie below that: `/shop/tents`.
    """
    return section_names(key, folder)[0]


def language_section_of(key: str, folder: str | None = None) -> str:
    """The section with its language, such as `/de/journal` or `/shop/de/tents`. TOP_LEVEL has none."""
    return section_names(key, folder)[1]


def section_names(key: str, folder: str | None = None) -> tuple[str, str]:
    """The section, without and with its language."""
    if not folder and (plain := _PLAIN_SECTION(key)):
        return plain[1], plain[1]
    url, parent, language = key.partition("?")[0], "", ""
    segments = url.split("/")[3:]
    if folder and f"{path_of(url)}/".startswith(f"{folder}/"):
        parent = folder
        del segments[: folder.count("/")]
    if "" in segments:
        segments = [segment for segment in segments if segment]
    if len(segments) > 1 and is_language(segments[0]):
        language = segments.pop(0)
    if len(segments) > 1 and segments[0][0] in "12":
        del segments[: date_length(segments[:-1])]
    if len(segments) < 2:
        return TOP_LEVEL, TOP_LEVEL
    section = f"{parent}/{segments[0]}"
    return section, f"{parent}/{language}/{segments[0]}" if language else section


def without_language(name: str, folder: str | None = None) -> str:
    """The section that a name from `language_section_of` belongs to."""
    parent = folder if folder and name.startswith(f"{folder}/") else ""
    return f"{parent}/{name.rpartition('/')[2]}"


def language_in(name: str, folder: str | None = None) -> str:
    """The language folder in a name from `language_section_of`, such as `de`. Empty if it has none."""
    parent = folder if folder and name.startswith(f"{folder}/") else ""
    return name.removeprefix(parent).rpartition("/")[0].strip("/")


def date_length(folders: Sequence[str]) -> int:
    """How many of the first folders are a date: two of `2019/05/news`."""
    if not (folders and _IS_YEAR(folders[0])):
        return 0
    return 1 + len([*takewhile(_IS_MONTH_OR_DAY, folders[1:3])])


@lru_cache(maxsize=4096)
def is_language(segment: str) -> bool:
    """Whether a path segment is a language prefix: `de`, `pt-BR`, `zh_Hans` or `us-en`."""
    shape = _LANGUAGE_SHAPE(segment)
    if not shape:
        return False
    import pycountry  # slow to load, and most sites never need it

    return any(code and pycountry.languages.get(alpha_2=code) for code in shape.groups())


@cache
def glob_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test for keys. A glob matches the whole path and query, or the whole URL if it is one."""
    globs = [(is_whole_url_glob(glob), glob_pieces(glob)) for glob in patterns]
    literal = {pieces[0] for _, pieces in globs if len(pieces) == 1}  # a path and a URL are never equal
    starred = [(whole, pieces) for whole, pieces in globs if len(pieces) > 1]

    def matches(key: str) -> bool:
        path = path_of(key)
        if path in literal or key in literal:
            return True
        for whole, pieces in starred:  # noqa: SIM110  (twice as quick as `any`, and every page may come here)
            if fits_glob(key if whole else path, pieces):
                return True
        return False

    return matches


def is_whole_url_glob(glob: str) -> bool:
    return glob[:1] != "/" and "://" in glob.partition("?")[0]


def glob_pieces(pattern: str) -> list[str]:
    """The literal parts of a glob, spelled as in a key so that `/café/*` matches `/caf%C3%A9/a`."""
    if whole := page_key(pattern):
        return whole.split("*")
    spelled = page_key("http://host/" + pattern)
    return (path_of(spelled)[1:] if spelled else pattern).split("*")


def fits_glob(text: str, pieces: Sequence[str]) -> bool:
    """`pieces` are the literal parts between the stars."""
    # Not a regular expression: one with several stars can take for ever on a long URL.
    if len(pieces) == 1:
        return text == pieces[0]
    if not text.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text.endswith(pieces[-1], position)
