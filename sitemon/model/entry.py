"""What a sitemap says about one page."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import from_json, to_json

from sitemon.model.dates import moment_of

# (key, url, lastmod, details). A plain tuple, because every page of every changed file passes as one.
Listing = tuple[str, str, str | None, str | None]

CHANGEFREQS = ("never", "yearly", "monthly", "weekly", "daily", "hourly", "always")


class Video(NamedTuple):
    content_loc: str = ""
    player_loc: str = ""
    thumbnail_loc: str = ""
    title: str = ""
    description: str = ""


class Details(NamedTuple):
    """The fields besides the URL and lastmod, as written."""

    changefreq: str | None = None
    priority: str | None = None
    images: tuple[str, ...] = ()
    videos: tuple[Video, ...] = ()
    hreflang: tuple[tuple[str, str], ...] = ()  # (language, URL)

    def pack(self) -> str | None:
        return pack(*self)


def pack(
    changefreq: str | None,
    priority: str | None,
    images: Collection[str] = (),
    videos: Collection[tuple[str, ...]] = (),
    hreflang: Collection[tuple[str, str]] = (),
) -> str | None:
    """One JSON text that does not depend on the order of the extensions. None if there is nothing."""
    given: dict[str, object] = {}
    if changefreq:
        given["changefreq"] = changefreq
    if priority:
        given["priority"] = priority
    if images:
        given["images"] = sorted(set(images))
    if videos:
        given["videos"] = sorted(set(videos))
    if hreflang:
        given["hreflang"] = sorted(set(hreflang))
    return to_json(given).decode() if given else None  # as `json` writes it, in a fraction of the time


@lru_cache(maxsize=1024)
def unpack(details: str | None) -> Details:
    given = from_json(details) if details else {}
    return Details(
        given.get("changefreq"),
        given.get("priority"),
        tuple(given.get("images", ())),
        tuple(Video(*video) for video in given.get("videos", ())),
        tuple(map(tuple, given.get("hreflang", ()))),
    )


class Entry(NamedTuple):
    url: str  # as the site wrote it
    lastmod: str | None = None
    details: str | None = None  # see Details.pack


def priority_number(text: str | None) -> float | None:
    try:
        number = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return number if number == number else None


def merge(entries: Iterable[Entry]) -> Entry:
    """One entry for a page that is listed several times. The order of the listings does not matter."""
    distinct = set(entries)
    if len(distinct) == 1:
        return distinct.pop()
    details = [unpack(entry.details) for entry in distinct]
    merged = Details(
        max((d.changefreq for d in details if d.changefreq), key=_changefreq_rank, default=None),
        max((d.priority for d in details if d.priority), key=_priority_rank, default=None),
        tuple(image for d in details for image in d.images),
        tuple(video for d in details for video in d.videos),
        tuple(link for d in details for link in d.hreflang),
    )
    lastmod = max((entry.lastmod for entry in distinct if entry.lastmod), key=_date_rank, default=None)
    return Entry(min(entry.url for entry in distinct), lastmod, merged.pack())


def _changefreq_rank(text: str) -> tuple[int, str, str]:
    word = text.lower()
    return CHANGEFREQS.index(word) if word in CHANGEFREQS else -1, word, text


def _priority_rank(text: str) -> tuple[float, str]:
    number = priority_number(text)
    return float("-inf") if number is None else number, text


def _date_rank(text: str) -> tuple[datetime, str]:
    moment = moment_of(text)
    return moment.instant if moment else datetime.min.replace(tzinfo=UTC), text
