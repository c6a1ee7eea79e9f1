"""Stores what a batch of visits says about links: the URLs that pages name, and which of those work."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, islice

from sitemon.model.address import homepage_of, language_section_of
from sitemon.model.crawl import PageLinks
from sitemon.model.memory import Scope
from sitemon.model.problem import Ending, Presence, Unlisted
from sitemon.model.visit import PageToVisit, Reason, Visit, Visited
from sitemon.page_checks import Page, summary_of
from sitemon.store import candidates, links, pages, problems, unlisted, visit_queue
from sitemon.store.transaction import Transaction
from sitemon.visiting.link_rules import (
    SiteLinks,
    fault_of,
    has_unread_links,
    is_dead_end,
    may_be_unlisted,
    shows_its_links,
)

MENU_PAGES = 30
_MENU_EVERY = timedelta(hours=23)


def homepage(tx: Transaction) -> str:
    return homepage_of(tx.site.url, tx.folder)


def site_links(tx: Transaction) -> SiteLinks:
    return SiteLinks(homepage(tx), Scope(tx.folder, tx.site.ignore))


def watch(tx: Transaction, keys: Sequence[str]) -> dict[str, int]:
    """Returns their ids. Those that are neither listed nor watched are watched as linked from now on."""
    known = pages.register(tx.connection, tx.stored, keys)
    outside = {page: key for key, (page, is_listed) in known.items() if not is_listed}
    watched = unlisted.of_pages(tx.connection, [*outside]) if outside else {}
    new = [
        Unlisted(page, Presence.LINKED, language_section_of(key, tx.folder), tx.now, tx.occasion.check)
        for page, key in outside.items()
        if page not in watched
    ]
    if new:
        unlisted.insert(tx.connection, tx.stored, new)
        tx.restart_checks()  # one that is under way would give its new pages the same ids
    return {key: page for key, (page, _) in known.items()}


def as_visited(tx: Transaction, targets: Mapping[str, Visit], visited: Collection[int]) -> list[Visited]:
    """The visits to targets that are only linked. All other URLs are judged by visits of their own."""
    ids = watch(tx, [*targets]) if targets else {}
    watched = unlisted.of_pages(tx.connection, [*ids.values()]) if ids else {}
    only_linked = {page for page, url in watched.items() if url.presence is Presence.LINKED}.difference(
        visited
    )
    return [
        Visited(
            PageToVisit(ids[key], key, key, False),
            tx.now,
            visit,
            summary_of(Page(key, Presence.LINKED), visit),
        )
        for key, visit in targets.items()
        if ids[key] in only_linked
    ]


def save_links(tx: Transaction, batch: Sequence[Visited]) -> Collection[int]:
    """Returns the URLs that they name. A page that cannot be read now keeps the links that it had."""
    rules = site_links(tx)
    read = [seen for seen in batch if shows_its_links(seen.visit)]
    linked = {seen.page.id: rules.ways_on(seen.page.key, seen.visit) for seen in read}
    loaded = {
        seen.page.id: rules.assets_of(seen.page.key, seen.visit) for seen in read if not seen.visit.target
    }
    ids, not_requested = _ids_of(tx, chain(*linked.values()), chain(*loaded.values()))

    def links_of(seen: Visited) -> PageLinks:
        targets, assets = (
            [key for key in linked[seen.page.id] if key not in not_requested],
            loaded.get(seen.page.id, []),
        )
        is_whole = all(key in ids for key in (*targets, *assets)) and not has_unread_links(seen.visit)
        known = ([ids[key] for key in keys if key in ids] for keys in (targets, assets))
        return PageLinks(next(known), next(known), is_whole, seen.visit.is_html)

    links.save(tx.connection, tx.stored, {seen.page.id: links_of(seen) for seen in read})
    dead_ends = [seen.page.id for seen in batch if is_dead_end(seen.visit) and seen.page.id not in linked]
    if dead_ends and tx.crawl.is_running:
        unread = {*dead_ends} - links.of(tx.connection, dead_ends).keys()
        links.save(tx.connection, tx.stored, dict.fromkeys(unread, PageLinks([], [])))
    return ids.values()


def _ids_of(tx: Transaction, linked: Iterable[str], loaded: Iterable[str]) -> tuple[dict[str, int], set[str]]:
    """Of the URLs that the site has room for. And the links that may not be requested."""
    targets, assets = dict.fromkeys(linked), dict.fromkeys(loaded)
    if not (keys := [*(assets | targets)]):
        return {}, set()
    stored = pages.registered(tx.connection, tx.stored, keys)
    listed = {key: page for key, (page, is_listed) in stored.items() if is_listed}
    not_requested = {key for key in targets if key not in listed and not may_be_unlisted(key)}
    others = [key for key in keys if key not in listed and (key in assets or key not in not_requested)]
    unknown = [key for key in others if key not in stored]
    room = tx.site.crawl_limit - unlisted.count_linked(tx.connection, tx.stored) if unknown else 0
    fitting = [*(key for key in others if key in stored), *unknown[: max(room, 0)]]
    return listed | (watch(tx, fitting) if fitting else {}), not_requested


def end_fixed_links(tx: Transaction, answers: Iterable[tuple[str, Visit]]) -> None:
    """A target that works again ends its problems on every page."""
    if working := [key for key, visit in answers if not visit.inconclusive and not fault_of(visit)]:
        which = problems.are_about(tx.connection, working)
        tx.problems_changed |= problems.end_where(tx.connection, tx.stored, which, Ending.HEALTHY, tx.now) > 0


def queue_menu(tx: Transaction, batch: Sequence[Visited]) -> None:
    """Once a day, the first pages that the homepage links to. They matter most on any site."""
    start, last = homepage(tx), tx.memory.menu_queued_at
    seen = next((seen for seen in batch if seen.page.key == start and seen.visit.links), None)
    if seen is None or tx.occasion.is_recheck or (last and abs(tx.now - last) < _MENU_EVERY):
        return
    keys = site_links(tx).links_of(start, seen.visit)
    listed = candidates.listed_among(tx.connection, tx.stored, keys)
    menu = [*islice((listed[key] for key in keys if key in listed), MENU_PAGES)]
    untried = candidates.untried(tx.connection, menu, tx.occasion)
    visit_queue.add(tx.connection, tx.stored, (page.id for page in untried), Reason.ROUTINE)
    tx.memory = replace(tx.memory, menu_queued_at=tx.now)
