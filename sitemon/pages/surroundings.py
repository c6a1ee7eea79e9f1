"""What the rest of a site says about the pages in hand: their links, their assets and their titles."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from sitemon.fetch.client import Client
from sitemon.fetch.limits import Budget
from sitemon.model.crawl import PageLinks, Target
from sitemon.model.problem import Around, Finding
from sitemon.model.visit import Visit
from sitemon.pages.listing import Listing
from sitemon.pages.problems import Sighting
from sitemon.store import links, visits
from sitemon.visiting.link_rules import SiteLinks, finding_of, may_be_unlisted
from sitemon.visiting.targets import Targets
from sitemon.visiting.visitor import Visitor

_MOST_AT_ONCE = 500  # assets, and links that are known to be broken
_MOST_FINDINGS = 50  # of one kind on one page


class Surroundings:
    """One for each round."""

    def __init__(self, client: Client, visitor: Visitor, listing: Listing, site_links: SiteLinks) -> None:
        self._listing, self._site_links, self._targets = listing, site_links, Targets(client, visitor)
        self._stored: dict[str, Target] = {}  # of the URLs that the pages in hand name
        self._had: dict[int, PageLinks] = {}
        self._in_hand: set[int] = set()
        self._new_titles: dict[int, str | None] = {}  # of the whole round, which may not be stored yet
        self._title_counts, self._old_title_counts = Counter[str](), Counter[str]()
        self.room = client.site.probe  # for further requests to unlisted link targets
        self.repeats = False  # whether what is left of that goes to targets that worked
        self._visits: dict[str, Visit] = {}
        self._assets: set[str] = set()

    def look(self, sightings: Sequence[Sighting], budget: Budget, per_second: float | None) -> None:
        """At pages whose own visits are confirmed."""
        for seen in sightings:
            self._targets.note(seen.page.key, seen.visit)
        readable = [seen for seen in sightings if _is_judged(seen)]
        self._in_hand = {seen.id for seen in sightings}
        self._count_titles(readable)
        linked = Counter(
            chain.from_iterable(self._site_links.links_of(s.page.key, s.visit) for s in readable)
        )
        loaded = Counter(
            chain.from_iterable(self._site_links.assets_of(s.page.key, s.visit) for s in readable)
        )
        self._stored, self._had = {}, {}
        if not (linked or loaded):
            return
        self._load([*{*linked, *loaded}], [seen.id for seen in readable])
        assets = [key for key, _ in loaded.most_common() if key not in self._targets.tried][:_MOST_AT_ONCE]
        chosen = self._choose(key for key, _ in linked.most_common() if key not in self._targets.tried)
        have_worked = {key for key in (*assets, *chosen) if self._stored[key].has_worked}
        self._assets.update(assets)
        self._visits |= self._targets.request(assets, chosen, budget, per_second, have_worked)

    def around(self, seen: Sighting) -> Around:
        """Nothing, until the page has been looked at."""
        if seen.id not in self._in_hand or not _is_judged(seen):
            return Around()
        key, visit, had = seen.page.key, seen.visit, self._had.get(seen.id)
        old_title = seen.page.healthy and seen.page.healthy.title
        titles = self._title_counts[visit.title or ""], self._old_title_counts[old_title or ""]
        if not (self._targets.has_faults or seen.history.problems):  # as on most sites
            return Around(*titles)
        links_before, assets_before = (had.targets, had.assets) if had and had.is_whole else (None, None)
        return Around(
            *titles,
            self._broken(seen, self._site_links.links_of(key, visit), links_before),
            self._broken(seen, self._site_links.assets_of(key, visit), assets_before),
        )

    def hand_over(self) -> tuple[dict[str, Visit], set[str]]:
        """The visits to targets that are still to be stored, and which of those are assets."""
        made, self._visits, self._assets = (self._visits, self._assets), {}, set()
        return made

    def _load(self, keys: list[str], pages: list[int]) -> None:
        with self._listing.db.read() as connection:
            stored, self._had = (
                links.targets(connection, self._listing.site, keys),
                links.of(connection, pages),
            )
        listed = self._listing.still_listed({k: t.id for k, t in stored.items() if t.is_listed}, keys)
        self._stored = {key: stored.get(key, Target())._replace(is_listed=key in listed) for key in keys}

    def _choose(self, most_linked_first: Iterable[str]) -> list[str]:
        """A link counts as broken only after a request now. Listed pages that work have their own visits."""
        dead, untried, others = list[str](), list[str](), list[str]()
        for key in most_linked_first:
            target = self._stored[key]
            if target.is_dead and (target.is_listed or may_be_unlisted(key)):
                dead.append(key)
            elif not target.is_listed and may_be_unlisted(key):
                (others if target.was_tried else untried).append(key)
        further = [*untried, *(others if self.repeats else ())][: max(self.room, 0)]
        self.room -= len(further)
        return [*further, *dead[:_MOST_AT_ONCE]]

    def _broken(self, seen: Sighting, keys: list[str], before: list[int] | None) -> tuple[Finding, ...]:
        """A problem stays as it is while its target has no conclusive visit."""
        faults, open_ones = self._targets.faults, {p.subject: p for p in seen.history.problems if p.subject}
        found = []
        for key in keys:
            if fault := faults.get(key):
                target = self._stored.get(key, Target())
                is_new = target.has_worked or (before is not None and target.id not in before)
                found.append(finding_of(key, fault, is_new))
            elif key in open_ones and key not in faults:
                found.append(Finding(open_ones[key].detail, key))
        found.sort(key=lambda finding: (finding.subject not in open_ones, not finding.is_new))
        return tuple(found[:_MOST_FINDINGS])

    def _count_titles(self, readable: Sequence[Sighting]) -> None:
        """Only of pages whose title has changed, since that is a look at every visited page."""
        changed = [seen for seen in readable if _may_have_changed_title(seen)]
        self._new_titles |= {seen.id: seen.visit.title for seen in changed}
        self._title_counts = Counter()
        if not changed:
            return
        old = {seen.page.healthy.title for seen in changed if seen.page.healthy}
        wanted = [*filter(None, {*old, *(seen.visit.title for seen in changed)})]
        with self._listing.db.read() as connection:
            stored = visits.with_titles(connection, self._listing.site, wanted)
        now = stored | self._new_titles | {seen.id: seen.visit.title for seen in readable}
        self._title_counts = Counter(filter(None, now.values()))
        self._old_title_counts |= Counter(stored.values())  # the most that each ever had


def _is_judged(seen: Sighting) -> bool:
    return seen.page.is_listed and seen.page.is_own and seen.visit.is_readable


def _may_have_changed_title(seen: Sighting) -> bool:
    had = seen.page.healthy
    return "duplicate-title" in seen.page.lost or (had is not None and had.title != seen.visit.title)
