"""Where a site's sitemaps start: robots.txt, the roots of the last check, or the usual paths."""

import re
from dataclasses import dataclass

from sitemon.config.settings import Site
from sitemon.fetch.client import Client
from sitemon.model.address import as_key, origin_of, path_of, site_identity
from sitemon.model.file import Failure, FileKind
from sitemon.model.memory import Content, FileRead, Place, Roots, Scope
from sitemon.parse.robots import Robots
from sitemon.sitemaps.reader import Attempt, Reader, Task, failed

# All of the first group are tried, since a stale sitemap.xml often lies beside a plugin's live index.
USUAL_PATHS = (
    ("/sitemap.xml", "/sitemap_index.xml", "/wp-sitemap.xml"),
    (
        "/sitemap-index.xml",
        "/sitemap.xml.gz",
        "/sitemap/sitemap.xml",
        "/sitemap/sitemap-index.xml",
        "/sitemap.txt",
    ),
)
NO_SITEMAP = Failure(
    "no sitemap was found: robots.txt names none, and none is at a usual path. "
    "If the site has one, give its URL as `url` or under `sitemaps`. "
    "If not, run `sitemon audit --crawl`, or give a page that links to all others under `html_sitemaps`"
)
_NAMES_A_FILE = re.compile(r"\.(xml|gz|txt|rss|atom)($|\?)", re.IGNORECASE).search

Root = Task | Attempt  # an Attempt if discovery had to read it


@dataclass(frozen=True)
class Discovery:
    roots: list[Root]
    scope: Scope
    learnt: Roots
    robots: FileRead
    folder: Task | None  # `url`, if it is taken for a folder


def sources_of(site: Site) -> set[str]:
    """The URLs in the config that files can descend from."""
    return {site_identity(site.url), *map(_typed_source, (*site.sitemaps, *site.html_sitemaps))}


def _typed_source(url: str) -> str:
    return f"typed {site_identity(url)}"


def expected_scope(site: Site, remembered: Roots) -> Scope | None:
    """The scope that discovery will arrive at, or None if it has yet to find out what `url` is."""
    if remembered.source != site_identity(site.url) or remembered.url_is is None:
        return None
    folder = folder_of(site) if remembered.url_is == "folder" else None
    return Scope(folder, site.ignore, site.ignore_sitemaps)


def folder_of(site: Site) -> str | None:
    return _folder(site.url)


def likely_folder(url: str) -> str | None:
    """The path that a site is limited to, unless its URL turns out to be a sitemap."""
    return None if _NAMES_A_FILE(path_of(as_key(url))) else _folder(url)


def _folder(url: str) -> str | None:
    return path_of(as_key(url)).partition("?")[0].rstrip("/") or None


def discover(site: Site, client: Client, reader: Reader, remembered: Roots) -> Discovery:
    return _Search(site, client, reader, remembered).run()


class _Search:
    def __init__(self, site: Site, client: Client, reader: Reader, remembered: Roots) -> None:
        self._site = site
        self._reader = reader
        self._source = site_identity(site.url)
        self._remembered = remembered if remembered.source == self._source else Roots()
        self._key = as_key(site.url)
        self._origin = origin_of(self._key)
        self._robots = client.robots(self._origin)
        self._named = Robots(self._robots.text or "", self._robots.url).sitemaps
        self._scope = Scope(None, site.ignore, site.ignore_sitemaps)
        self._misses: list[Failure] = []

    def run(self) -> Discovery:
        site = self._site
        roots, learnt, folder = self._roots_of_url()
        typed = [self._typed(url, is_html=False) for url in site.sitemaps]
        typed += [self._typed(url, is_html=True) for url in site.html_sitemaps]
        if not roots and not typed and not self._robots.failure:
            roots = [failed(self._task(self._origin + USUAL_PATHS[0][0]), self._nothing_found())]
        # What the user typed is exempt from robots.txt, even if discovery came upon it too.
        typed_keys = {task.place.key for task in typed}
        roots = [self._task(_place(r).url, exempt=True) if _place(r).key in typed_keys else r for r in roots]
        place = self._task(self._origin + "/robots.txt").place
        failure = self._robots.failure
        robots = FileRead(place, None if failure else Content(FileKind.ROBOTS), failure)
        scope = Scope(folder, site.ignore, site.ignore_sitemaps)
        return Discovery([*roots, *typed], scope, learnt, robots, self._task(site.url) if folder else None)

    def _roots_of_url(self) -> tuple[list[Root], Roots, str | None]:
        path = path_of(self._key)
        if path == "/":
            roots = self._site_roots()
            return roots, Roots(self._source, "site", self._to_remember(roots)), None
        if self._remembered.url_is != "folder":
            attempt = self._reader.read(self._task(self._site.url, exempt=True))
            failure = attempt.read.failure
            if failure is None or self._remembered.url_is == "sitemap":
                return [attempt], Roots(self._source, "sitemap"), None
            if not failure.is_miss or _NAMES_A_FILE(path):
                return [attempt], Roots(self._source), None
        folder = folder_of(self._site)
        own = self._reader.read(self._task(f"{self._origin}{folder or ''}/sitemap.xml"))
        roots = [own] if own.task.place.url in self._remembered.urls or self._is_hit(own) else []
        roots += self._site_roots(besides=own.task.place.url)
        return roots, Roots(self._source, "folder", self._to_remember(roots)), folder

    def _to_remember(self, roots: list[Root]) -> tuple[str, ...]:
        """With the ignored ones, since nothing else would lead to them once they are let in again."""
        earlier = () if self._named else self._remembered.urls
        ignored = (url for url in earlier if self._scope.skips_file(as_key(url)))
        return tuple(dict.fromkeys((*(_place(root).url for root in roots), *ignored)))

    def _site_roots(self, besides: str | None = None) -> list[Root]:
        if self._named:
            return [self._task(url, exempt=True) for url in self._named]
        tasks = [self._task(url) for url in self._remembered.urls if url != besides]
        tasks = [task for task in tasks if not self._scope.skips_file(task.place.key)]
        missed: list[Attempt] = []
        for position, task in enumerate(tasks):
            attempt = self._reader.read(task)
            if not (attempt.read.failure and attempt.read.failure.is_miss):
                return [*missed, attempt, *tasks[position + 1 :]]
            missed.append(attempt)
        found = self._guesses(tried={task.place.key for task in tasks})
        # Only 404 and 410 show that a root was replaced. Any other answer may be hiding it.
        return [*(root for root in missed if not (found and _is_gone(root))), *found]

    def _guesses(self, tried: set[str]) -> list[Root]:
        for paths in USUAL_PATHS:
            hits: dict[str, Root] = {}
            for task in (self._task(self._origin + path) for path in paths):
                if task.place.key in tried or self._scope.skips_file(task.place.key):
                    continue
                attempt = self._reader.read(task)
                if self._is_hit(attempt):
                    # Guesses that redirect to one file have one digest, and count once.
                    content = attempt.read.content
                    hits.setdefault((content and content.digest) or task.place.key, attempt)
            if hits or any(not miss.is_miss for miss in self._misses):
                return list(hits.values())
        return []

    def _is_hit(self, attempt: Attempt) -> bool:
        """A damaged sitemap is a hit too: its cause is what the user needs to hear."""
        failure = attempt.read.failure
        if failure is None or attempt.is_damaged:
            return True
        self._misses.append(failure)
        return False

    def _nothing_found(self) -> Failure:
        trouble = next((miss for miss in self._misses if not miss.is_miss), None)
        refusal = next((miss for miss in self._misses if miss.status in (401, 403)), None)
        if failure := trouble or refusal:
            # The failure is filed under the first guess, so it is blocked only if that one is.
            return Failure(f"no sitemap could be read: {failure.cause}", barred=self._misses[0].barred)
        return NO_SITEMAP

    def _task(self, url: str, exempt: bool = False) -> Task:
        return Task(Place(url, as_key(url), self._source), exempt)

    def _typed(self, url: str, is_html: bool) -> Task:
        return Task(Place(url, as_key(url), _typed_source(url)), exempt=True, is_html=is_html)


def _place(root: Root) -> Place:
    return root.place if isinstance(root, Task) else root.task.place


def _is_gone(attempt: Attempt) -> bool:
    return attempt.read.failure is not None and attempt.read.failure.is_gone
