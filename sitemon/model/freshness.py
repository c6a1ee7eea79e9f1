"""Whether a sitemap has stopped updating, judged by its own pace."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from sitemon.model.dates import moment_of
from sitemon.model.entry import Listing
from sitemon.model.memory import Content, FileRecord

_DAYS_KEPT = 20
_FEWEST_DAYS = 10
_FEWEST_PAGES = 20
# A silence is unusual only if it passes all three.
_LEAST_SILENCE = timedelta(days=30)
_USUAL_GAPS = 10
_LONGEST_GAPS = 2

_SHARD_NUMBER = re.compile(r"[-_./]?\d+|\?.*\d.*")


class Stale(NamedTuple):
    since: date  # the newest lastmod
    usual_gap: timedelta  # between the days that had a new lastmod until then; a day or more


def recent_days(listings: list[Listing], now: datetime) -> tuple[date, ...]:
    """The latest days that some lastmod names, newest first. Future ones say nothing about updates."""
    texts = set(map(itemgetter(slice(10)), filter(None, map(itemgetter(2), listings))))
    days = {moment.local.date() for moment in map(moment_of, texts) if moment}
    tomorrow = now.date() + timedelta(days=1)
    return tuple(sorted((day for day in days if day <= tomorrow), reverse=True)[:_DAYS_KEPT])


def staleness(content: Content, now: datetime) -> Stale | None:
    """Of one file alone. An archive's shard is stale by this measure, so prefer `stale_files`."""
    days = content.recent_days or ()
    if content.dated < _FEWEST_PAGES or len(days) < _FEWEST_DAYS:
        return None
    gaps = sorted(newer - older for newer, older in pairwise(days))
    usual = gaps[len(gaps) // 2]
    # Not the very longest gap, which one stray old date would make.
    bearable = max(_LEAST_SILENCE, _USUAL_GAPS * usual, _LONGEST_GAPS * gaps[-2])
    return Stale(days[0], usual) if now.date() - days[0] > bearable else None


def stale_contents(contents: Mapping[str, Content], now: datetime) -> dict[str, Stale]:
    """By URL. Of files that differ only in a number, the older ones are full, so the newest is judged."""
    newest: dict[str, tuple[tuple[date, ...], str]] = {}
    for url, content in contents.items():
        _, _, host, path = f"{url}/".split("/", 3)
        series, candidate = f"{host}/{_SHARD_NUMBER.sub('', path)}", (content.recent_days or (), url)
        newest[series] = max(newest.get(series, candidate), candidate)
    return {url: stale for _, url in newest.values() if (stale := staleness(contents[url], now))}


def stale_files(records: Iterable[FileRecord], now: datetime) -> dict[str, Stale]:
    """A site's stale files, by URL. A failing file may have newer dates than are known."""
    listed = {record.place.url: record for record in records if record.replaced_by is None}
    found = stale_contents({url: record.content for url, record in listed.items() if record.content}, now)
    return {url: stale for url, stale in found.items() if not listed[url].failures}
