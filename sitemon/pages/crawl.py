"""The crawl queues the listed pages, and then the URLs that they link to. Its visits are ordinary ones."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sitemon.model.address import host_of
from sitemon.model.crawl import Crawl
from sitemon.model.visit import Reason
from sitemon.pages import linking, reach
from sitemon.store import crawls, links, visit_queue
from sitemon.store.transaction import Transaction


def begin(tx: Transaction) -> None:
    limit, start = tx.site.crawl_limit, linking.homepage(tx)
    tx.crawl = Crawl(tx.crawl.number + 1, tx.now, tx.crawl.ended_at, is_running=True)
    listed = crawls.longest_unvisited(tx.connection, tx.stored, limit + 1)
    _take_on(tx, [*dict.fromkeys([linking.watch(tx, [start])[start], *listed])])


def follow_links(tx: Transaction, visited: Collection[int], targets: Sequence[int]) -> None:
    """`targets` were requested for the pages that link to them, and need no second visit."""
    _take_on(tx, _not_taken_on(tx, targets), are_visited=True)
    done = crawls.mark_crawled(tx.connection, [*visited, *targets], tx.crawl)
    found = links.of(tx.connection, done).values()
    is_cut = tx.crawl.is_cut or not all(own.is_whole for own in found)
    tx.crawl = replace(tx.crawl, visited=min(tx.crawl.visited + len(done), tx.crawl.urls), is_cut=is_cut)
    _take_on(tx, _not_taken_on(tx, {target for own in found for target in own.targets}))


def go_on(tx: Transaction) -> None:
    """Once the queue has nothing that can be visited: fill it again, wait for a check, or end the crawl."""
    given_up, left = tx.visiting.given_up, crawls.left_to_visit(tx.connection, tx.stored, tx.crawl)
    if host_of(linking.homepage(tx)) in given_up:
        tx.crawl = replace(tx.crawl, waits_after=tx.occasion.check)
    elif possible := [page for page, key in left.items() if host_of(key) not in given_up]:
        visit_queue.add(tx.connection, tx.stored, possible, Reason.CRAWL)
    elif not tx.crawl.has_revisited and (early := _read_too_early(tx)):
        tx.crawl = replace(tx.crawl, has_revisited=True, visited=tx.crawl.visited - len(early))
        crawls.take_on(tx.connection, tx.stored, early, tx.crawl)
        visit_queue.add(tx.connection, tx.stored, early, Reason.CRAWL)
    else:
        visit_queue.drop(tx.connection, tx.stored, Reason.CRAWL)
        is_cut = tx.crawl.is_cut or bool(left)
        tx.crawl = replace(
            tx.crawl, is_running=False, ended_at=tx.now, is_cut=is_cut, visited=tx.crawl.urls - len(left)
        )
        reach.judge(tx)


def _not_taken_on(tx: Transaction, ids: Collection[int]) -> list[int]:
    return sorted({*ids}.difference(crawls.taken_on(tx.connection, ids, tx.crawl))) if ids else []


def _take_on(tx: Transaction, ids: Sequence[int], are_visited: bool = False) -> None:
    fitting = ids[: max(tx.site.crawl_limit - tx.crawl.urls, 0)]
    is_cut = tx.crawl.is_cut or len(fitting) < len(ids)
    tx.crawl = replace(tx.crawl, urls=tx.crawl.urls + len(fitting), is_cut=is_cut)
    crawls.take_on(tx.connection, tx.stored, fitting, tx.crawl)
    if not are_visited:
        visit_queue.add(tx.connection, tx.stored, fitting, Reason.CRAWL)


def _read_too_early(tx: Transaction) -> list[int]:
    """A link is judged at a visit of its page, which may have come before its target was found broken."""
    if not (dead := crawls.found_dead(tx.connection, tx.stored, tx.crawl)):
        return []
    judged = crawls.open_subjects(tx.connection, tx.stored, [*dead.values()])
    early = [
        page
        for page, named in links.scan(tx.connection, tx.stored, crawls.IS_LISTED_AND_LIVE)
        if any((page, dead[target]) not in judged for target in dead.keys() & named)
    ]
    return crawls.taken_on(tx.connection, early, tx.crawl)
