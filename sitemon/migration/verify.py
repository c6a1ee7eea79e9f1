"""`verify`: requests every page of OLD from the site at NEW, and judges the answers as a check would."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress
from sitemon.core.spool import CompactSet, SortedSpool, Spool
from sitemon.diff.sides import Sides
from sitemon.fetch.client import Client
from sitemon.fetch.limits import MAX_RETRY_AFTER, Budget
from sitemon.fetch.requester import at_alias
from sitemon.migration.sides import (
    Given,
    Lookup,
    OldAndNew,
    PastSnapshot,
    aliases_of,
    is_same_host,
    read_sides,
    without_own_robots,
)
from sitemon.migration.verification import TOLERATED, Cause, SincePrevious, Verification, VerifiedPage
from sitemon.model.address import as_key, host_of, origin_of, path_of, without_www
from sitemon.model.change import Kind
from sitemon.model.errors import UsageError
from sitemon.model.memory import Scope
from sitemon.model.problem import Presence
from sitemon.model.visit import Visit
from sitemon.page_checks import CHECKS, Page, problem_of, target_of
from sitemon.parse.redirect_map import read_redirect_map
from sitemon.parse.sheets import reading
from sitemon.sitemaps.survey import STAND_IN_ORIGIN, Target
from sitemon.visiting.confirm import Confirmer
from sitemon.visiting.visitor import Visitor

_TRIES = 3  # in a row, at a host that gives no conclusive answer
_MAY_BE_LISTED = "it may be in a sitemap that could not be read"

T = TypeVar("T")


class _Page(NamedTuple):
    url: str
    presence: Presence
    expected: str | None = None


class _Stored(NamedTuple):
    """What the database adds, if a side is a stored site."""

    clicks: Mapping[str, int] = {}  # by the key of OLD's URL
    old_urls: Mapping[str, str | None] = {}  # each with its redirect's target
    chosen: Mapping[str, str | None] = {}  # the user's targets by path. None: it is to have no redirect


def verify(
    old: Given,
    new: Given,
    lookup: Lookup,
    redirect_map: Given | None,
    previous: Given | None,
    progress: Progress,
) -> Verification:
    (before, site), clock = lookup.both(old, new), lookup.clock
    if not isinstance(site, Site):
        raise UsageError(f"{site} is a file or folder. Give the URL of the site that is to be visited.")
    targets = _read_map(Path(redirect_map)) if redirect_map else None
    was_broken = _broken_in(Path(previous)) if previous else None
    stored = _stored(lookup, before, site)
    sides = read_sides(before, site, clock, progress, may_be_staging=True)
    sides.old.require_whole()
    run = _Run(sides, without_own_robots(site), clock, targets, stored, progress)
    judged, at_risk = Spool[VerifiedPage](), Counter[Cause | None]()
    causes, since_previous, not_redirected = Counter[Cause](), Counter[SincePrevious](), 0
    for page in run.verified():
        if was_broken is not None and (change := _since_previous(page, page.url in was_broken)):
            page = page._replace(since_previous=change)
            since_previous[change] += 1
        page = page._replace(clicks=stored.clicks.get(as_key(page.url)))
        if page.cause:
            causes[page.cause] += 1
            at_risk[page.cause] += page.clicks or 0
        not_redirected += bool(page.expected and not page.cause and not page.hops)
        judged.append(page)
    pages = _Results(judged, key=lambda page: _place(page, at_risk[page.cause]))
    return Verification(
        sides.old.name,
        site.url,
        clock.now(),
        pages,
        len(pages),
        causes,
        None if was_broken is None else since_previous,
        run.ignores_noindex,
        run.assumed_hosts,
        sides.new.failure,
        not_redirected,
        run.only_in_map,
        run.old_urls,
        tuple(sides.old.notes),
    )


def _stored(lookup: Lookup, old: Target | PastSnapshot, new: Site) -> _Stored:
    """Of NEW, only the choices count."""
    of_old = lookup.stored(old)
    if (site := of_old or lookup.stored(new)) is None:
        return _Stored()
    from sitemon.migration.losses import chosen_targets
    from sitemon.migration.old_urls import must_work
    from sitemon.store.clicks import by_key

    db = lookup.open_db()
    chosen = chosen_targets(db, site)
    return _Stored(by_key(db, site), must_work(db, site), chosen) if of_old else _Stored(chosen=chosen)


class _Results(SortedSpool[T]):
    capacity = 10_000  # the rows are wide


class _PatientVisitor:
    """A Visitor gives up on a host that fails or asks for a pause. Here there is time to wait for it."""

    def __init__(self, client: Client, homepage: str) -> None:
        self._client, self._homepage = client, homepage

    def visit(
        self, urls: Sequence[str], budget: Budget, *, fresh: bool, progress: Callable[[], None] = lambda: None
    ) -> dict[str, Visit]:
        """Cancels the budget once the host has stopped answering."""
        client, fruitless = self._client, 0
        if fresh:
            client.start_afresh()  # another host's robots.txt may have had the bad moment
        visits: dict[str, Visit] = {}
        while budget.has_time():
            seen = Visitor(client, self._homepage, is_strict=True).visit(
                urls, budget, fresh=fresh, progress=progress
            )
            visits |= seen
            if not (urls := [url for url in urls if url not in seen]):
                break
            fruitless = fruitless + 1 if all(visit.inconclusive for visit in seen.values()) else 0
            if fruitless == _TRIES:
                budget.cancel()
            else:
                pause = min(client.pause_left(self._homepage), MAX_RETRY_AFTER)
                client.clock.sleep(max(pause, client.site.confirm_after.total_seconds()))
        return visits


class _Run:
    def __init__(
        self,
        sides: OldAndNew,
        site: Site,
        clock: Clock,
        targets: Mapping[str, str] | None,
        stored: _Stored,
        progress: Progress,
    ) -> None:
        self._old_urls, self._chosen = stored.old_urls, stored.chosen
        self._sides, self._site, self._clock, self._progress = sides, site, clock, progress
        # On OLD's own host, URLs are taken as they are, so that a change of scheme or domain is tested.
        self._is_live = is_same_host(sides.old_origin, site.url)
        self._origin = origin_of(as_key(site.url))
        self._folder = sides.new.scope.folder if sides.new.scope else None
        self._listed = CompactSet(self._identity(row[0]) for row in sides.new.listings)
        # A path in the map is where NEW lists its pages, which may differ from the URL that was typed.
        home = sides.new.origin or self._origin
        self._targets = targets and {
            path_of(old): home + path_of(new) if origin_of(new) == STAND_IN_ORIGIN else new
            for old, new in targets.items()
        }
        self._aliases = self._find_aliases()
        self.ignores_noindex = False
        self.only_in_map = self.old_urls = 0

    def verified(self) -> Iterator[VerifiedPage]:
        pages = self._pages()
        if not self._is_live:
            self._visit_homepage()
        with self._confirmer() as confirmer:
            for page, visit in confirmer.confirm_each(pages, self._url_of, self._doubt, self._progress):
                yield self._judged(page, visit)

    @property
    def assumed_hosts(self) -> tuple[str, ...]:
        old = self._sides.old.hosts if self._sides.old_origin else ()
        return tuple(sorted(self._aliases.keys() - set(map(without_www, old))))

    def _identity(self, key: str) -> str:
        return key if self._is_live else path_of(key)

    def _is_listed(self, key: str) -> bool:
        return self._identity(key) in self._listed

    def _find_aliases(self) -> dict[str, str]:
        """The hosts that NEW stands in for: OLD's, and those at which it will go live."""
        if self._is_live:
            return {}
        mapped = (
            key for key in (self._targets or {}).values() if path_of(key) != "/" and self._is_listed(key)
        )
        return aliases_of(
            {*self._sides.old.hosts, *self._sides.new.hosts, *map(host_of, mapped)}, self._origin
        )

    def _at_new(self, url: str) -> str:
        key = as_key(url)
        is_own = not self._is_live and is_same_host(key, self._origin)
        return self._origin + path_of(key) if is_own else at_alias(url, self._aliases)

    def _pages(self) -> Spool[_Page]:
        """Shuffled, so that a section which fails does not look like a host that is down."""
        pages: Spool[_Page] = _Results(key=lambda page: zlib.crc32(page.url.encode(errors="replace")))
        unused = set(self._targets or ())
        for page in self._with_old_urls(self._paired()):
            path = path_of(as_key(page.url))
            if page.presence is not Presence.LISTED and path in self._chosen:
                if self._chosen[path] is None and path not in (self._targets or ()):
                    continue  # it is meant to be gone
                page = _Page(page.url, Presence.MOVED, self._chosen[path])
            if self._targets is not None:
                unused.discard(path)
                if page.presence is not Presence.LISTED and path in self._targets:
                    page = _Page(page.url, Presence.MOVED, self._targets[path])
            pages.append(page)
        if not pages:
            raise UsageError(f"{self._sides.old.name} lists no page, so there is nothing to verify.")
        if self._targets is not None and len(unused) == len(self._targets):
            raise UsageError(f"The map has no URL of {self._sides.old.name} in its column of old ones.")
        self.only_in_map = len(unused)
        return pages

    def _with_old_urls(self, pages: Iterator[_Page]) -> Iterator[_Page]:
        """Each request is made once. On staging, several spellings of a URL are one request."""
        waiting = {as_key(self._at_new(key)): key for key in self._old_urls}
        for page in pages:
            if waiting:
                waiting.pop(as_key(self._url_of(page)), None)
            yield page
        self.old_urls = len(waiting)
        for key in waiting.values():
            if self._lists(key):
                yield _Page(key, Presence.LISTED)
            else:
                # If NEW has moved the target too, any healthy page will do.
                target = self._old_urls[key]
                expected = target if target and self._lists(target) else None
                yield _Page(key, Presence.TWIN if self._is_twin(key) else Presence.IMPORTED, expected)

    def _lists(self, key: str) -> bool:
        """Whether NEW lists the URL, which may be at any host."""
        return (self._is_live or is_same_host(self._at_new(key), self._origin)) and self._is_listed(key)

    def _is_twin(self, key: str) -> bool:
        return is_same_host(key, self._origin) and path_of(key) == path_of(self._homepage())

    def _paired(self) -> Iterator[_Page]:
        old, new = self._sides.old, self._sides.new
        both, stayed = Sides(ignore_host=not self._is_live), _Results[tuple[str, str]]()
        for side in (old, new):
            folder = side.scope.folder if side.scope else None
            for listings, is_rolling in side.by_file(Scope(folder, self._sides.ignore).page_filter()):
                both.add(((key, url, None, None) for key, url, _, _ in listings), side is new, is_rolling)
                if side is old:
                    stayed.extend(
                        (self._identity(row[0]), row[1]) for row in listings if self._is_listed(row[0])
                    )
        for _, (first, *_) in groupby(stayed, itemgetter(0)):
            yield _Page(first[1], Presence.LISTED)
        self._progress("pairing moved pages")
        changes = both.changes(True, True)
        for change in changes.dropped():
            if self._is_listed(as_key(change.url)):  # outside NEW's folder
                continue
            if new.failure:
                yield _Page(change.url, Presence.HELD)
            elif change.kind is Kind.REMOVED:
                yield _Page(change.url, Presence.REMOVED)
            else:  # like a move's old URL, an article that has expired from a feed may stay live
                yield _Page(change.url, Presence.MOVED, change.to if self._targets is None else None)

    def _visit_homepage(self) -> None:
        """It shows whether NEW is at http or https and with `www.`, and whether all of it has noindex."""
        with self._confirmer() as confirmer:
            ((homepage, visit),) = confirmer.confirm_each(Spool([self._homepage()]), str, _homepage_doubt)
        if visit.status != 200 or visit.inconclusive:
            return
        self.ignores_noindex = bool(visit.noindex and self._sides.old_origin)
        if visit.target and is_same_host(visit.target, homepage):
            self._origin = origin_of(as_key(visit.target))
            self._aliases = self._find_aliases()

    def _homepage(self) -> str:
        return f"{self._origin}{self._folder or ''}/"

    @contextmanager
    def _confirmer(self) -> Iterator[Confirmer]:
        with Client(self._site, self._clock, aliases=self._aliases) as client:
            yield Confirmer(client, _PatientVisitor(client, self._homepage()))

    def _url_of(self, page: _Page) -> str:
        return self._at_new(page.url)

    def _doubt(self, page: _Page, visit: Visit) -> str | None:
        return visit.inconclusive or self._judged(page, visit).problem

    def _judged(self, page: _Page, visit: Visit) -> VerifiedPage:
        url = self._url_of(page)
        key, expected = as_key(url), page.expected and self._at_new(page.expected)
        visit = replace(
            visit,
            noindex=None if self.ignores_noindex else visit.noindex,
            canonical=visit.canonical and at_alias(visit.canonical, self._aliases),
        )
        target = as_key(visit.target or url)
        may_be_listed = self._lists(target) or self._sides.new.failure is not None
        problem, detail = problem_of(Page(key, page.presence, expected, self._folder, may_be_listed), visit)
        is_open = page.presence is Presence.HELD and not problem
        return VerifiedPage(
            page.url,
            url,
            page.presence is Presence.LISTED,
            expected,
            problem,
            detail,
            visit.inconclusive or (_MAY_BE_LISTED if is_open else None),
            visit.status,
            visit.hops,
            visit.via,
            target_of(key, visit),
        )


def _homepage_doubt(url: str, visit: Visit) -> str | None:
    return visit.inconclusive or (None if visit.status == 200 or visit.is_gone else "error")


def _place(page: VerifiedPage, at_risk: int) -> tuple[object, ...]:
    """`at_risk` is the clicks of all pages with its cause."""
    cause = page.cause or Cause(None, True, None)
    rank = [*CHECKS, None].index(cause.problem)
    is_old = page.since_previous is not SincePrevious.NEWLY_BROKEN
    is_minor = cause.problem is None or cause.problem in TOLERATED
    return is_minor, -at_risk, rank, cause.listed, cause.detail or "", -(page.clicks or 0), is_old, page.url


def _since_previous(page: VerifiedPage, was_broken: bool) -> SincePrevious | None:
    if page.problem:
        return SincePrevious.STILL_BROKEN if was_broken else SincePrevious.NEWLY_BROKEN
    return SincePrevious.FIXED if was_broken and not page.inconclusive else None


def _read_map(path: Path) -> dict[str, str]:
    with reading(path) as table:
        return read_redirect_map(table, STAND_IN_ORIGIN)


def _broken_in(path: Path) -> set[str]:
    broken: set[str] = set()

    def take(found: dict[str, Any]) -> bool:
        """Keeps only the URLs, and says whether this is the whole result."""
        if found.get("problem"):
            broken.add(str(found.get("url")))
        return isinstance(found.get("pages"), list) and "counts" in found

    try:
        is_result = json.loads(path.read_bytes(), object_hook=take) == [True]
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        is_result = False
    if not is_result:
        raise UsageError(f"{path} is not a result of `sitemon verify --format json`.")
    return broken
