"""A snapshot as a valid sitemap, so that it can be put back after an accident."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import chain, count, groupby
from operator import itemgetter
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from sitemon.model.address import resolve
from sitemon.model.dates import moment_of
from sitemon.model.entry import CHANGEFREQS, Entry, Video, priority_number, unpack
from sitemon.model.errors import UsageError
from sitemon.report.files import replacing
from sitemon.spool import Spool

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
_MAX_IMAGES = 1_000
_VALID_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-3]):[0-5]\d))?").fullmatch
_VALID_PRIORITY = re.compile(r"0(\.[0-9]+)?|1(\.0+)?").fullmatch
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DATE_LENGTH = len("2026-01-02")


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
            address = _address(f"{base_url.rstrip('/')}/{quote(child.name)}")
            out.write(f"<sitemap>{_element('loc', address)}</sitemap>\n")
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
    details = unpack(entry.details)
    changefreq = (details.changefreq or "").lower()
    parts = [
        _element("loc", _address(entry.url)),
        _element("lastmod", _lastmod(entry.lastmod)),
        _element("changefreq", changefreq if changefreq in CHANGEFREQS else ""),
        _element("priority", _priority(details.priority)),
    ]
    for language, url in details.hreflang:
        if language and (href := _link(entry.url, url)):
            parts.append(f'<xhtml:link rel="alternate" hreflang="{_text(language)}" href="{_text(href)}"/>')
    for image in details.images[:_MAX_IMAGES]:
        if location := _link(entry.url, image):
            parts.append(f"<image:image>{_element('image:loc', location)}</image:image>")
    parts += [_video_element(entry.url, video) for video in details.videos]
    return f"<url>{''.join(parts)}</url>\n"


def _video_element(page: str, video: Video) -> str:
    """Empty if a required part is missing."""
    required = {
        "thumbnail_loc": _link(page, video.thumbnail_loc),
        "title": video.title,
        "description": video.description,
    }
    either = {"content_loc": _link(page, video.content_loc), "player_loc": _link(page, video.player_loc)}
    if not all(required.values()) or not any(either.values()):
        return ""
    children = "".join(_element(f"video:{name}", text) for name, text in (required | either).items())
    return f"<video:video>{children}</video:video>"


def _element(name: str, text: str) -> str:
    return f"<{name}>{_text(text)}</{name}>" if text else ""


def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub("", text))


def _address(url: str) -> str:
    """As written, unless it has characters that the protocol wants escaped."""
    return url if url.isascii() and " " not in url else resolve(url, url) or url


def _link(page: str, reference: str) -> str:
    """An absolute http(s) address, or nothing."""
    if reference.startswith(("http://", "https://")):
        return _address(reference)
    absolute = (resolve(page, reference) if reference else None) or ""
    return absolute if absolute.startswith(("http://", "https://")) else ""


def _lastmod(text: str | None) -> str:
    moment = moment_of(text) if text else None
    if not text or not moment:
        return ""
    if _VALID_DATE(text):
        return text
    return moment.local.date().isoformat() if moment.precision <= _DATE_LENGTH else moment.instant.isoformat()


def _priority(text: str | None) -> str:
    if not text or _VALID_PRIORITY(text):
        return text or ""
    number = priority_number(text)
    return str(round(abs(number), 4)) if number is not None and 0 <= number <= 1 else ""
