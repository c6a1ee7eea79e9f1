"""A snapshot as a valid sitemap, so that it can be put back after an accident."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, count, groupby
from operator import itemgetter
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from sitemon.core.spool import Spool
from sitemon.model.entry import Entry
from sitemon.model.errors import UsageError
from sitemon.model.valid import valid_details, valid_lastmod, valid_url
from sitemon.report.files import replacing

MAX_PAGES = 50_000
MAX_BYTES = 50_000_000

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_START = (
    f'{_DECLARATION}<urlset xmlns="{_NAMESPACE}"'
    ' xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"'
    ' xmlns:video="http://www.google.com/schemas/sitemap-video/1.1"'
    ' xmlns:xhtml="http://www.w3.org/1999/xhtml">\n'
)
_END = "</urlset>\n"
_VIDEO_ELEMENTS = (
    "thumbnail_loc",
    "title",
    "description",
    "content_loc",
    "player_loc",
)  # in the schema's order


def write_sitemap(entries: Iterable[Entry], out: TextIO) -> None:
    """Write one file. If the pages need several, nothing is written."""
    elements = _numbered_elements(entries)
    first, overflow = _first_file(elements)
    if overflow:
        raise UsageError(
            f"These pages do not fit one sitemap ({MAX_PAGES:,} pages or {MAX_BYTES // 1_000_000} MB). "
            "Add --output FILE to get an index with its files."
        )
    _write_urlset(first, out)


def save_sitemap(entries: Iterable[Entry], path: Path, base_url: str) -> list[Path]:
    """Write one file, or an index that lists numbered siblings under `base_url`. Returns all it wrote."""
    elements = _numbered_elements(entries)
    first, overflow = _first_file(elements)
    if not overflow:
        with replacing(path) as out:
            _write_urlset(first, out)
        return [path]
    later = (map(itemgetter(1), group) for _, group in groupby(chain([overflow], elements), itemgetter(0)))
    children = []
    for number, content in zip(count(1), chain([iter(first)], later)):
        children.append(path.with_name(f"{path.stem}-{number}{path.suffix}"))
        with replacing(children[-1]) as out:
            _write_urlset(content, out)
    with replacing(path) as out:
        out.write(f'{_DECLARATION}<sitemapindex xmlns="{_NAMESPACE}">\n')
        for child in children:
            url = valid_url(f"{base_url.rstrip('/')}/{quote(child.name)}")
            out.write(f"<sitemap>{_element('loc', url)}</sitemap>\n")
        out.write("</sitemapindex>\n")
    return [path, *children]


def _write_urlset(elements: Iterable[str], out: TextIO) -> None:
    out.writelines(chain([_START], elements, [_END]))


def _numbered_elements(entries: Iterable[Entry]) -> Iterator[tuple[int, str]]:
    """Each page's element, with the number of the file that has room for it."""
    file = pages = size = 0
    for element in map(_url_element, entries):
        length = len(element.encode())
        if pages and (pages == MAX_PAGES or size + length > MAX_BYTES - len(_START) - len(_END)):
            file, pages, size = file + 1, 0, 0
        pages, size = pages + 1, size + length
        yield file, element


def _first_file(elements: Iterator[tuple[int, str]]) -> tuple[Spool[str], tuple[int, str] | None]:
    """The first file's elements, and the first element that it had no room for."""
    first: Spool[str] = Spool()
    for file, element in elements:
        if file:
            return first, (file, element)
        first.append(element)
    return first, None


def _url_element(entry: Entry) -> str:
    details = valid_details(entry)
    parts = [
        _element("loc", valid_url(entry.url)),
        _element("lastmod", valid_lastmod(entry.lastmod)),
        _element("changefreq", details.changefreq),
        _element("priority", details.priority),
    ]
    for language, url in details.hreflang:
        parts.append(f'<xhtml:link rel="alternate" hreflang="{escape(language)}" href="{escape(url)}"/>')
    parts += [f"<image:image>{_element('image:loc', image)}</image:image>" for image in details.images]
    for video in details.videos:
        children = "".join(_element(f"video:{name}", getattr(video, name)) for name in _VIDEO_ELEMENTS)
        parts.append(f"<video:video>{children}</video:video>")
    return f"<url>{''.join(parts)}</url>\n"


def _element(name: str, text: str | None) -> str:
    return f"<{name}>{escape(text)}</{name}>" if text else ""
