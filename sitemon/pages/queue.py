"""The queue of visits as one round sees it: the stored rows, and those that it adds before it is stored."""

from collections.abc import Collection, Iterable

from sitemon.model.address import host_of
from sitemon.model.visit import PageToVisit, Reason
from sitemon.pages.listing import Listing
from sitemon.store import visit_queue

_LOADED = 2_000  # rows at a time


class VisitQueue:
    def __init__(self, listing: Listing, given_up: Collection[str]) -> None:
        """`given_up` are the hosts that get no more visits. It may grow."""
        self._listing, self._given_up = listing, given_up
        # By id, each with its place among those of its reason.
        self._waiting: dict[int, tuple[int, PageToVisit]] = {}
        self._unstored: set[int] = set()
        self._may_have_stored = True
        self.taken: set[int] = set()  # no page is visited twice in a round

    def may_visit(self, page: PageToVisit) -> bool:
        return page.id not in self.taken and host_of(page.key) not in self._given_up

    def add(self, pages: Iterable[PageToVisit], reason: Reason, sweep: str | None = None) -> None:
        """In their order, and in turn with others of the same reason."""
        for place, page in enumerate(pages):
            if self._put(page._replace(reason=reason, sweep=sweep, is_in_turn=False), place):
                self._unstored.add(page.id)

    def _put(self, page: PageToVisit, place: int) -> bool:
        queued = self._waiting.get(page.id)
        if page.id in self.taken or (queued and queued[1].reason <= page.reason):
            return False
        self._waiting[page.id] = place, page
        return True

    def take(self, reasons: Collection[Reason], most: int) -> list[PageToVisit]:
        def possible() -> list[tuple[int, PageToVisit]]:
            return [(n, p) for n, p in self._waiting.values() if p.reason in reasons and self.may_visit(p)]

        if self._may_have_stored or not possible():
            self._load(reasons)
        first = sorted(possible(), key=lambda queued: (queued[1].reason, queued[0]))[:most]
        return self.take_these(page for _, page in first)

    def take_these(self, pages: Iterable[PageToVisit]) -> list[PageToVisit]:
        taken = list(pages)
        for page in taken:
            self._waiting.pop(page.id, None)
            self.taken.add(page.id)
        return taken

    def put_back(self, pages: Iterable[PageToVisit]) -> None:
        for page in pages:
            self.taken.discard(page.id)
            self.add([page], page.reason, page.sweep)

    def _load(self, reasons: Collection[Reason]) -> None:
        with self._listing.db.read() as connection:
            stored = visit_queue.first(connection, self._listing.site, reasons, self._given_up, _LOADED)
        for place, page in enumerate(self._listing.unchanged(stored)):
            self._put(page, place)
        self._may_have_stored = False

    def sweeps(self) -> set[str | None]:
        """The sections that have visits waiting."""
        with self._listing.db.read() as connection:
            stored = visit_queue.sweeps(connection, self._listing.site)
        return {*stored, *(page.sweep for _, page in self._waiting.values())}

    def drop_sweep(self, section: str) -> None:
        self._waiting = {id: queued for id, queued in self._waiting.items() if queued[1].sweep != section}

    def hand_over(self) -> list[PageToVisit]:
        """What the database must learn. It queues the pages that left, and those of alerts, by itself."""
        added = (self._waiting[page][1] for page in self._unstored if page in self._waiting)
        pages = [page for page in added if page.sweep or (page.reason is Reason.ROUTINE and page.listed)]
        self._unstored.clear()
        return pages
