"""The pages of an RSS, RDF or Atom feed."""

from datetime import datetime
from email.utils import parsedate_to_datetime

from sitemon.model.address import page_key, resolve
from sitemon.parse.collector import Collector, NotASitemap
from sitemon.parse.stream import Element, Stream, name_of, text_of

_DATE_TAGS = ("updated", "modified", "pubdate", "date", "published", "issued")  # the best first


def read_feed(stream: Stream, collector: Collector) -> None:
    is_feed = False
    for element in stream:
        is_channel = name_of(element) == "channel"
        is_feed |= is_channel
        for item in element if is_channel else [element]:
            if name_of(item) in ("item", "entry"):
                is_feed = True
                _read_item(item, collector)
    if not is_feed and "atom" not in stream.namespace.lower():
        raise NotASitemap(f"the file is a <{stream.root.tag}> document, but neither an RSS nor an Atom feed")


def _read_item(item: Element, collector: Collector) -> None:
    texts: dict[str, str] = {}
    alternate = ""
    for part in item:
        name = name_of(part)
        if name == "link" and part.get("href"):
            if part.get("rel", "alternate") == "alternate":
                alternate = alternate or _href_of(part, collector.url)
        elif name in ("link", "guid", "id", *_DATE_TAGS) and (text := text_of(part)):
            texts.setdefault(name, text)
    identifier = texts.get("guid") or texts.get("id") or ""
    url = texts.get("link") or alternate or (identifier if page_key(identifier) else "")
    date = next((texts[name] for name in _DATE_TAGS if name in texts), None)
    collector.add_page(url, date and _as_iso(date))


def _href_of(link: Element, url: str) -> str:
    """Atom allows any relative link, and an xml:base for it."""
    href = link.get("href", "").strip()
    if not href or page_key(href):
        return href
    return resolve(resolve(url, link.base or "") or url, href) or href


def _as_iso(date: str) -> str:
    """A text that is no RFC 822 date stays as it is: it is ISO already, or the audit names it."""
    try:
        moment: datetime = parsedate_to_datetime(date[:100])
    except (ValueError, OverflowError, IndexError):
        return date
    return moment.isoformat() + ("" if moment.tzinfo else "+00:00")
