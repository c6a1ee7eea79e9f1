"""robots.txt: its rules and the sitemaps that it names."""

import math
import re

import webencodings
from protego import Protego

from sitemon.model.address import page_key, resolve

AGENT = "sitemon"
MAX_ROBOTS_BYTES = 512 * 1024  # RFC 9309 asks for at least 500 KiB, and Google reads no more

_WEB_PAGE = re.compile(
    r"\s*+(?:<[?!]-*+[^<>]*+>\s*+)*?<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE
).match
_SITEMAP_LINE = re.compile(r"\s*+site-?maps?\s*+:\s*+(\S.*)", re.IGNORECASE).match
_AGENT_LINE = re.compile(r"\s*+user[- ]?agent[\s:]++([\w-]++)", re.IGNORECASE).match
_NEXT_VALUE = re.compile(r"[\s,](?=https?://)", re.IGNORECASE).split


def robots_text(body: bytes) -> str:
    """The text of a robots.txt. A web page in its place has no rules."""
    text: str = webencodings.decode(body[:MAX_ROBOTS_BYTES], "utf-8")[0].replace("\0", "")
    if len(body) > MAX_ROBOTS_BYTES:
        text = text[: max(map(text.rfind, "\r\n")) + 1]  # half a rule would bar more than the whole one
    return "" if _WEB_PAGE(text) else text


class Robots:
    def __init__(self, text: str, url: str) -> None:
        self._rules = Protego.parse("\n".join(map(_with_whole_agent_name, text.splitlines())))
        self.sitemaps = _sitemaps(text, url)
        delay = self._rules.crawl_delay(f"{AGENT}/")
        self.crawl_delay = delay if delay is not None and 0 <= delay < math.inf else None

    def allows(self, url: str, agent: str = AGENT) -> bool:
        return self._rules.can_fetch(url, f"{agent}/")


def _with_whole_agent_name(line: str) -> str:
    """Protego matches by prefix: `Google` would bind Googlebot, and `Googlebot/2.1` would not."""
    named = _AGENT_LINE(line)
    return f"User-agent: {named[1]}/" if named else line


def _sitemaps(text: str, url: str) -> list[str]:
    addresses: dict[str, str] = {}
    for line in text.splitlines():
        named = _SITEMAP_LINE(line.partition("#")[0].lstrip("\ufeff"))
        for value in _NEXT_VALUE(named[1]) if named else ():
            written = value.strip().strip("\"'<>,")
            address = written if page_key(written) else resolve(url, written)
            if written and address and (key := page_key(address)):
                addresses.setdefault(key, address)
    return list(addresses.values())
