"""The URLs that are watched without having left in a check, and the end of all watching."""

import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from sitemon.core.spool import batched
from sitemon.model.address import homepage_of, host_of, language_section_of, without_www
from sitemon.model.memory import Scope
from sitemon.model.problem import Ending, Origin, Presence, Unlisted
from sitemon.model.visit import Reason
from sitemon.pages.departures import stop_watching
from sitemon.store import pages, problems, unlisted, visit_queue
from sitemon.store.transaction import Transaction

LOST_LAPSE_AFTER = timedelta(days=90)
WATCHED_FOR = timedelta(days=365)
_ENDED_ARE_KEPT = timedelta(days=8)  # so that a fault that comes back is known
_TIDY_EVERY = timedelta(hours=23)


def watch(tx: Transaction, urls: Mapping[str, str | None], presence: Presence) -> int:
    """Watch these keys, each perhaps with the target of its redirect. Returns how many are not listed."""
    connection, site, total = tx.connection, tx.stored, 0
    is_imported = presence is Presence.IMPORTED
    for keys in batched(urls, 5_000):
        ids = {
            page: key
            for key, (page, is_listed) in pages.register(connection, site, keys).items()
            if not is_listed
        }
        watched = unlisted.of_pages(connection, [*ids])
        known = {page: url for page, url in watched.items() if url.presence is not Presence.LINKED}
        new = [
            Unlisted(page, presence, language_section_of(key, tx.folder), tx.now, tx.occasion.check)
            for page, key in ids.items()
            if page not in known
        ]
        changed = new
        if is_imported:
            all_urls = (*known.values(), *new)
            changed = [
                u._replace(is_imported=True, moved_to=urls[ids[u.page]] or u.moved_to) for u in all_urls
            ]
        unlisted.save(connection, site, changed)
        if presence is not Presence.TWIN:  # many do not exist, which is nothing to list
            unlisted.await_visits(connection, [url.page for url in new], Origin.OLD)
        if tx.site.probe:
            visit_queue.add(connection, site, (url.page for url in changed), Reason.UNLISTED)
        total += len(ids)
    return total


def twins_of(homepage: str) -> list[str]:
    """With and without `www.`, and by http too. None for an IP address, a local name or an unusual port."""
    host = host_of(homepage)
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return []
    if ":" in host or "." not in host:
        return []
    scheme, _, rest = homepage.partition("://")
    hosts = without_www(host), f"www.{without_www(host)}"
    urls = (f"{start}://{name}{rest.removeprefix(host)}" for start in {scheme, "http"} for name in hosts)
    return sorted(urls)


def watch_twins(tx: Transaction) -> None:
    """The site's own URL is among them if the sitemap does not list it."""
    homepage = homepage_of(tx.site.url, tx.folder)
    if not tx.site.probe or tx.site.is_competitor or not twins_of(homepage):
        homepage = ""
    if homepage != tx.memory.twins_of:
        stop_watching(
            tx,
            [page for page, _ in unlisted.keys(tx.connection, tx.stored, unlisted.IS_TWIN)],
            Ending.IGNORED,
        )
        watch(tx, dict.fromkeys(twins_of(homepage) if homepage else ()), Presence.TWIN)
        tx.memory = replace(tx.memory, twins_of=homepage)


def forget_unclicked(tx: Transaction) -> None:
    earlier = unlisted.keys(tx.connection, tx.stored, unlisted.HAD_ONLY_CLICKS)
    stop_watching(tx, (page for page, _ in earlier), Ending.IGNORED)


def forget_ignored(tx: Transaction, scope: Scope) -> None:
    """An imported URL may lie outside the site's folder."""
    for which, counts in ((~unlisted.IS_IMPORTED, scope), (unlisted.IS_IMPORTED, Scope(ignore=scope.ignore))):
        if is_wanted := counts.page_filter():
            watched = unlisted.keys(tx.connection, tx.stored, which)
            stop_watching(tx, (page for page, key in watched if not is_wanted(key)), Ending.IGNORED)


def tidy(tx: Transaction) -> None:
    now, last = tx.now, tx.memory.tidied_at
    if last is None and not tx.stored.last_check:  # nothing is old in a first check
        tx.memory = replace(tx.memory, tidied_at=now)
    elif last is None or abs(now - last) >= _TIDY_EVERY:
        limits = now - LOST_LAPSE_AFTER, now - WATCHED_FOR
        expired = unlisted.expired(tx.connection, tx.stored, tx.memory.protect, tx.open_alerts, *limits)
        stop_watching(tx, expired, Ending.LAPSED)
        long_lost = problems.are_long_lost(now - LOST_LAPSE_AFTER, tx.open_alerts)
        tx.problems_changed |= problems.end_where(tx.connection, tx.stored, long_lost, Ending.LAPSED, now) > 0
        problems.forget_ended(tx.connection, tx.stored, now - _ENDED_ARE_KEPT, tx.open_alerts)
        tx.memory = replace(tx.memory, tidied_at=now)
