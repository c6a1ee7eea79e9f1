"""robots.txt: its rules, judged as Google's matcher does, and the sitemaps that it names."""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import webencodings

from sitemon.model.address import fits_glob, page_key, resolve

AGENT = "sitemon"
GOOGLEBOT = "Googlebot"
MAX_ROBOTS_BYTES = 512 * 1024  # RFC 9309 asks for at least 500 KiB, and Google reads no more

_ANY_AGENT = "*"
_MAX_LINE = 16_663  # Google ignores the rest of a line
_BLANKS = " \t\v\f"

_WEB_PAGE = re.compile(
    r"\s*+(?:<[?!]-*+[^<>]*+>\s*+)*?<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE
).match
_LINES = re.compile(r"[\r\n]+").split
# Google goes by the start of a field's name, and forgives these misspellings.
_FIELD = re.compile(
    r"(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]?delay)|(?P<sitemap>site-?map)",
    re.IGNORECASE | re.ASCII,
).match
_AGENT_NAME = re.compile(r"\*(?=\s|$)|[A-Za-z_-]+").match
_SITEMAP_LINE = re.compile(r"\s*+site-?maps?\s*+:\s*+(\S.*)", re.IGNORECASE).match
_NEXT_VALUE = re.compile(r"[\s,](?=https?://)", re.IGNORECASE).split
_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.IGNORECASE)
_PATH_AND_QUERY = re.compile(r"[^/]*+//[^/?#]*+/?([^#]*)").match


def robots_text(body: bytes) -> str:
    """The text of a robots.txt. Of a web page in its place, only the rules in it: Google obeys those."""
    text: str = webencodings.decode(body[:MAX_ROBOTS_BYTES], "utf-8")[0].replace("\0", "")
    if len(body) > MAX_ROBOTS_BYTES:
        text = text[: max(map(text.rfind, "\r\n")) + 1]  # half a rule would block more than the whole one
    if not _WEB_PAGE(text):
        return text
    lines = list(_read_lines(text))
    has_group = any(line.field == "agent" for line in lines)
    return "".join(f"{line.text}\n" for line in lines) if has_group else ""


class Robots:
    def __init__(self, text: str, url: str) -> None:
        self.sitemaps = _sitemaps(text, url)
        self._lines = list(_read_lines(text))
        self._rules: dict[str, _Rules] = {}  # by agent
        self.crawl_delay = _crawl_delay(self._lines, self._group_name(AGENT))

    def allows(self, url: str, agent: str = AGENT) -> bool:
        return self.disallow_line(url, agent) is None

    def disallow_line(self, url: str, agent: str = AGENT) -> str | None:
        """The line that blocks the agent from this URL, as written and without its comment."""
        if agent not in self._rules:
            self._rules[agent] = _Rules(_rule_lines(self._lines, self._group_name(agent)))
        address = _PATH_AND_QUERY(url)
        rule = self._rules[agent].deciding(_escaped("/" + address[1] if address else url))
        return rule.line if rule and not rule.allows else None

    def _group_name(self, agent: str) -> str:
        """An agent that is named anywhere ignores the groups for all."""
        name = agent.lower()
        return name if any(line.agent == name for line in self._lines) else _ANY_AGENT


class _Line(NamedTuple):
    field: str | None  # the name of a group in _FIELD
    value: str
    text: str

    @property
    def agent(self) -> str | None:
        name = _AGENT_NAME(self.value) if self.field == "agent" else None
        return name[0].lower() if name else None


def _read_lines(text: str) -> Iterator[_Line]:
    for whole in _LINES(text.removeprefix("\ufeff")):
        line = whole[:_MAX_LINE].partition("#")[0].strip(_BLANKS)
        # Two words with no colon between them count too.
        parts = line.split(":", 1) if ":" in line else re.split(r"[ \t]+", line)
        if len(parts) == 2 and (field := _FIELD(parts[0])):
            yield _Line(field.lastgroup, parts[1].strip(_BLANKS), line)


def _in_groups_of(name: str, lines: Iterable[_Line]) -> Iterator[_Line]:
    """A group is a run of User-agent lines and the other lines after it."""
    applies, previous = False, None
    for line in lines:
        if line.field == "agent":
            applies = line.agent == name or (applies and previous == "agent")
        elif applies:
            yield line
        previous = line.field


def _rule_lines(lines: list[_Line], name: str) -> Iterator[_Line]:
    """For rules, a Crawl-delay or Sitemap line does not end a run of User-agent lines."""
    return _in_groups_of(name, (line for line in lines if line.field in ("agent", "allow", "disallow")))


def _crawl_delay(lines: list[_Line], name: str) -> float | None:
    for line in _in_groups_of(name, lines):
        with suppress(ValueError):
            if line.field == "delay" and 0 <= float(line.value) < math.inf:
                return float(line.value)
    return None


class _Rule(NamedTuple):
    """The greatest that matches decides: the longest, and Allow on a tie."""

    length: int
    allows: bool
    line: str
    pieces: list[str]  # between the stars


class _Rules:
    """Indexed by what comes before the first star, so that a URL is tried against few of them."""

    def __init__(self, lines: Iterable[_Line]) -> None:
        rules = (_rule(pattern, line) for line in lines for pattern in _patterns(line))
        self._by_start: defaultdict[str, list[tuple[str, _Rule]]] = defaultdict(list)
        for rule in sorted(rules, reverse=True):
            self._by_start[rule.pieces[0]].append((max(rule.pieces[1:], key=len, default=""), rule))
        self._start_lengths = sorted(set(map(len, self._by_start)))

    def deciding(self, path: str) -> _Rule | None:
        best = None
        for length in self._start_lengths:
            if length > len(path):
                break
            for longest_piece, rule in self._by_start.get(path[:length], ()):
                if longest_piece in path and fits_glob(path, rule.pieces):
                    best = max(best or rule, rule)
                    break
        return best


def _patterns(line: _Line) -> Iterator[str]:
    if pattern := _escaped(line.value):
        yield pattern
    folder, slash, name = pattern.rpartition("/")
    if line.field == "allow" and slash and name.startswith("index.htm"):
        yield folder + "/$"  # Google takes this to allow the folder's own URL too


def _rule(pattern: str, line: _Line) -> _Rule:
    glob = pattern[:-1] if pattern.endswith("$") else pattern + "*"
    return _Rule(len(pattern), line.field == "allow", line.text, glob.split("*"))


def _escaped(text: str) -> str:
    """Escapes what is not ASCII, and nothing else: `%3F` is not `?`."""
    if not text.isascii():
        text = quote(text, safe=string.punctuation + _BLANKS, errors="replace")
    return _ESCAPE.sub(lambda escape: escape[0].upper(), text) if "%" in text else text


def _sitemaps(text: str, url: str) -> list[str]:
    urls: dict[str, str] = {}
    for line in text.splitlines():
        named = _SITEMAP_LINE(line.partition("#")[0].lstrip("\ufeff"))
        for value in _NEXT_VALUE(named[1]) if named else ():
            written = value.strip().strip("\"'<>,")
            address = written if page_key(written) else resolve(url, written)
            if written and address and (key := page_key(address)):
                urls.setdefault(key, address)
    return list(urls.values())
