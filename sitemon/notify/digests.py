"""When a digest is due, and which checks it covers."""

import secrets
from dataclasses import replace
from datetime import datetime, timedelta

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.core.clock import Clock
from sitemon.model.errors import UsageError
from sitemon.model.message import DigestPeriod, Message, Span
from sitemon.store import alerts, checks, outbox
from sitemon.store.database import Database
from sitemon.store.outbox import Cursor, Extent
from sitemon.store.sites import find_site

_CLOCK_DIFFERENCE = timedelta(minutes=10)  # less is no reason to make a digest again


def next_digest(db: Database, config: Config, channel: str, clock: Clock) -> datetime:
    """Now, if one was missed. The first call for a channel starts its schedule, so restarts do not."""
    settings = _digest_channel(config, channel)
    cursor = outbox.load_cursor(db, channel)
    if cursor is None or _is_ahead(cursor, clock):
        with db.exclusive(f"digest {channel}", wait=True):
            cursor = _cursor(db, channel, clock)
    return max(settings.schedule.next_after(cursor.at, config.zone), clock.now())


def queue_digest(
    db: Database, config: Config, channel: str, clock: Clock, *, only_if_due: bool = False
) -> bool:
    """Put a digest of everything since the last one in the outbox. Returns whether it did."""
    settings = _digest_channel(config, channel)
    with db.exclusive(f"digest {channel}", wait=True):
        cursor, now = _cursor(db, channel, clock), clock.now()
        if only_if_due and now < settings.schedule.next_after(cursor.at, config.zone):
            return False
        period, covered = _period(db, config.sites_of(settings), cursor)
        period = replace(period, unchecked=tuple(filter(config.is_scheduled, period.unchecked)))
        digest = Message(channel, secrets.token_hex(16), now, period=period)
        if not db.still_holds(f"digest {channel}"):  # another process may have queued this digest
            return False
        # With every site paused, "all quiet" would pass for a finding.
        has_sites = bool(period.spans or period.unchecked)
        outbox.save_cursor(db, channel, Cursor(now, covered), digest if has_sites else None)
    return has_sites


def _digest_channel(config: Config, name: str) -> Channel:
    channel = config.channel(name)
    if not channel.gets_digests:
        raise UsageError(
            f'The channel {name} gets no digests. Give it send = "digest" or "important", or name another.'
        )
    return channel


def _cursor(db: Database, channel: str, clock: Clock) -> Cursor:
    cursor = outbox.load_cursor(db, channel)
    if cursor is None:
        cursor = Cursor(clock.now(), covered=None)
        outbox.save_cursor(db, channel, cursor)
    elif _is_ahead(cursor, clock):
        now = clock.now()
        cursor = cursor._replace(at=outbox.last_covered_at(db, cursor, now) or now)
        outbox.save_cursor(db, channel, cursor)
    return cursor


def _is_ahead(cursor: Cursor, clock: Clock) -> bool:
    """Whether the last digest was made by a clock that ran far ahead. The next would wait for that date."""
    return cursor.at > clock.now() + _CLOCK_DIFFERENCE


def _period(db: Database, sites: tuple[str, ...], cursor: Cursor) -> tuple[DigestPeriod, dict[int, int]]:
    """With the last check of each of these sites. No other site's history need be kept for the channel."""
    extents = outbox.extents(db)
    spans, unchecked = [], []
    for site in dict.fromkeys(sites):
        extent = extents.get(site)
        notified = max(_last_notified(db, site, extent, cursor), extent.imported) if extent else 0
        is_checked = extent is not None and extent.last > notified
        if not is_checked:
            unchecked.append(site)
        # A recheck or an acknowledgement needs no check to be news.
        if extent and (is_checked or alerts.has_news_since(db, extent.site_id, cursor.at)):
            spans.append(Span(extent.site_id, site, notified, max(notified, extent.first), extent.last))
    covered = {extents[site].site_id: extents[site].last for site in sites if site in extents}
    start = None if cursor.covered is None else cursor.at
    return DigestPeriod(start, tuple(spans), tuple(unchecked)), covered


def _last_notified(db: Database, name: str, extent: Extent, cursor: Cursor) -> int:
    if cursor.covered is None:
        return 0
    if extent.site_id in cursor.covered:
        return cursor.covered[extent.site_id]
    # The site is new to the channel, and its earlier history belongs to no period.
    site = find_site(db, name)
    return (checks.last_check_by(db, site, cursor.at) if site else None) or 0
