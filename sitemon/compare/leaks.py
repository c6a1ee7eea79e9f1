"""Which of the site's own pages are lost when addresses on a leaked host leave the sitemap."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from sitemon.model.address import as_key, host_of
from sitemon.model.change import Change
from sitemon.model.page import Snapshot, StoredPage
from sitemon.spool import batched

_MOST_HOPS = 20  # each preview build may bring a host of its own

MovedFrom = Callable[
    [list[int]], Mapping[int, str]
]  # by id: the old address of each page that a move brought


def stranded(
    leaving: Iterable[Change], own_hosts: Collection[str], snapshot: Snapshot, moved_from: MovedFrom
) -> Iterator[Change]:
    """The removals of those that stood in for an unlisted page, told under that page's own address."""
    told: set[int] = set()  # a page may have leaked to several hosts
    for batch in batched(leaving, 5_000):
        trails = {change.page: change for change in batch}
        for _ in range(_MOST_HOPS):
            sources = {as_key(url): trails[page] for page, url in moved_from([*trails]).items()}
            trails = {}
            for page in (StoredPage(*row) for row in snapshot.find([*sources])):
                change = sources[page.key]
                if host_of(page.key) not in own_hosts:
                    trails[page.id] = change
                elif page.file is None and page.id not in told:
                    told.add(page.id)
                    yield Change(change.kind, page.key, page.id, change.file, *page.entry)
            if not trails:
                break
