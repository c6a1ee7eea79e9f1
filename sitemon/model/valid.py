"""An entry as a valid sitemap has it: invalid values are fixed or left out."""

import re

from sitemon.model.address import resolve
from sitemon.model.dates import moment_of
from sitemon.model.entry import CHANGEFREQS, Details, Entry, Video, priority_number, unpack

_MAX_IMAGES = 1_000
_VALID_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-3]):[0-5]\d))?").fullmatch
_VALID_PRIORITY = re.compile(r"0(\.[0-9]+)?|1(\.0+)?").fullmatch
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_DATE_LENGTH = len("2026-01-02")


def valid_entry(entry: Entry) -> Entry:
    return Entry(valid_url(entry.url), valid_lastmod(entry.lastmod), valid_details(entry).pack())


def valid_url(url: str) -> str:
    """As written, unless it has characters that the protocol wants escaped."""
    return _text(url if url.isascii() and " " not in url else resolve(url, url) or url)


def valid_lastmod(text: str | None) -> str | None:
    moment = moment_of(text) if text else None
    if not text or not moment:
        return None
    if _VALID_DATE(text):
        return text
    return moment.local.date().isoformat() if moment.precision <= _DATE_LENGTH else moment.instant.isoformat()


def valid_details(entry: Entry) -> Details:
    details = unpack(entry.details)
    if entry.details is None:
        return details
    changefreq = (details.changefreq or "").lower()
    alternates = ((_text(language), _link(entry.url, url)) for language, url in details.hreflang)
    return Details(
        changefreq if changefreq in CHANGEFREQS else None,
        _priority(details.priority),
        tuple(filter(None, (_link(entry.url, image) for image in details.images[:_MAX_IMAGES]))),
        tuple(filter(None, (_video(entry.url, video) for video in details.videos))),
        tuple(filter(all, alternates)),
    )


def _video(page: str, video: Video) -> Video | None:
    """None if a required part is missing."""
    content, player, thumbnail = (
        _link(page, link) for link in (video.content_loc, video.player_loc, video.thumbnail_loc)
    )
    title, description = _text(video.title), _text(video.description)
    is_whole = (content or player) and thumbnail and title and description
    return Video(content, player, thumbnail, title, description) if is_whole else None


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def _link(page: str, reference: str) -> str:
    """An absolute http(s) URL, or nothing."""
    if reference.startswith(("http://", "https://")):
        return valid_url(reference)
    absolute = (resolve(page, reference) if reference else None) or ""
    return absolute if absolute.startswith(("http://", "https://")) else ""


def _priority(text: str | None) -> str | None:
    if not text or _VALID_PRIORITY(text):
        return text or None
    number = priority_number(text)
    return str(round(abs(number), 4)) if number is not None and 0 <= number <= 1 else None
