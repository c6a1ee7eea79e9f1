"""One site's pages: its sections, finding a page, and all that is known of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sitemon.config.settings import Site
from sitemon.history.matches import Matches, matches
from sitemon.history.past import page_history
from sitemon.model.change import Change, Kind, VisitSummary
from sitemon.model.page import StoredPage
from sitemon.model.problem import Presence, ProblemPage, Unlisted
from sitemon.model.result import Check
from sitemon.model.visit import PageEdits
from sitemon.store import browse, checks, crawls, edits, fix_list, links, site_reach, sites, visits
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite


@dataclass(frozen=True)
class PageLife:
    page: StoredPage
    title: str | None
    file: str | None  # that lists it, if only one does
    first: Check | None  # the oldest that is known to list it
    is_pruned: bool  # that is the oldest that is kept, and an earlier one may have listed it too
    changes: list[tuple[Check, Change]]  # newest first
    edits: list[tuple[Check, PageEdits]]
    later_edits: PageEdits  # that rechecks have found since the last check
    sightings: list[browse.Sighting]  # oldest first
    clicks: int | None
    unlisted: Unlisted | None  # if it is watched although no sitemap lists it
    visited_at: datetime | None  # conclusively
    visit: VisitSummary | None
    inconclusive: str | None  # why the last visit proved nothing
    problems: list[ProblemPage]  # the worst first
    hidden: list[str]  # the kinds of those that the last visit could not judge
    depth: int | None  # in clicks from the homepage, as the last crawl found it

    @property
    def is_watched(self) -> bool:
        return self.page.file is not None or self.unlisted is not None

    @property
    def is_only_linked(self) -> bool:
        """Then its faults are problems of the pages that link to it."""
        return self.unlisted is not None and self.unlisted.presence is Presence.LINKED


class LinksTo(NamedTuple):
    pages: int
    first: Sequence[str]


class SitePages:
    def __init__(self, db: Database, site: StoredSite) -> None:
        self._db, self._site = db, site

    def sections(self, count: int) -> browse.Sections:
        return browse.sections(self._db, self._site, count)

    def section_sizes(self, names: Sequence[str]) -> dict[str, int]:
        """An empty section is left out."""
        return sites.section_sizes(self._db, self._site, names)

    def matching(self, settings: Site) -> Matches:
        return matches(self._db, self._site, settings)

    def search(self, text: str, count: int) -> list[StoredPage]:
        """The first pages whose URL holds all the words."""
        return browse.search_pages(self._db, self._site, text, count)

    def links_to(self, page: int, count: int) -> LinksTo:
        """This reads all of the site's links."""
        with self._db.read() as connection:
            return LinksTo(*links.sources(connection, self._site, [page], count).get(page, (0, ())))

    def reach(self) -> site_reach.Reach:
        return site_reach.of(self._db, self._site)

    def deepest(self, depth: int | None, start: int, count: int) -> list[tuple[str, int]]:
        """The listed pages that the last crawl reached, each with its depth."""
        return site_reach.deepest(self._db, self._site, depth, start, count)

    def life(self, key: str) -> PageLife | None:
        db, site = self._db, self._site
        if (page := browse.find_page(db, site, key)) is None:
            return None
        first, steps = page_history(db, site, key)
        since = first.number if first else 0
        was_added_then = bool(steps) and (steps[0][0].number, steps[0][1].kind) == (since, Kind.ADDED)
        steps.reverse()
        edited = edits.of_page(db, page.id)
        with db.read() as connection:
            history = visits.histories(connection, [page.id])[page.id]
            depth = crawls.depth_of(connection, page.id)
        titles = [history.had.title if history.had else None, *(change.title for _, change in steps)]
        return PageLife(
            page=page,
            title=next(filter(None, titles), None),
            file=browse.file_url(db, site, page.file) if page.file else None,
            first=first,
            is_pruned=1 < since == checks.first_check(db, site) and not was_added_then,
            changes=steps,
            edits=[(check, edited[check.number]) for check in browse.checks_numbered(db, site, edited)],
            later_edits=edited.get(site.last_check + 1, {}),
            sightings=browse.sightings(db, page.id),
            clicks=browse.clicks_of(db, page.id),
            unlisted=history.unlisted,
            visited_at=history.visited_at,
            visit=history.summary,
            inconclusive=browse.why_inconclusive(db, page.id),
            problems=fix_list.of_page(db, site, page.id),
            hidden=[*dict.fromkeys(problem.kind for problem in history.problems if problem.hidden)],
            depth=depth,
        )
