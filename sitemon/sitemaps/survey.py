"""One read of a site, a build folder or a file, with no past to compare it with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.fetch.body import Body, receive
from sitemon.fetch.client import Client, Download
from sitemon.model.address import as_key, host_of, origin_of, path_of, site_identity
from sitemon.model.file import Failure, Validators
from sitemon.model.memory import FileRead, Place, Roots, Scope
from sitemon.parse.robots import MAX_ROBOTS_BYTES, Robots, robots_text
from sitemon.parse.sitemap import parse_sitemap
from sitemon.sitemaps.discovery import USUAL_PATHS, discover
from sitemon.sitemaps.reader import Reader, Task
from sitemon.sitemaps.walk import Walk

# Relative URLs in a local file need some origin to start from. `//host/path` takes its scheme.
STAND_IN_ORIGIN = "https://site.invalid"

Target = Site | Path


@dataclass(frozen=True)
class Survey:
    walk: Walk  # can be gone through once
    scope: Scope
    robots: str | None  # the text of robots.txt; None if it is unreachable, or a local target has none
    robots_read: FileRead | None = None  # for a site
    client: Client | None = None  # for a site
    name_of: Callable[[str], str] = str  # a file's URL as the user knows it


def origin_for(target: Target) -> str | None:
    return origin_of(as_key(target.url)) if isinstance(target, Site) else None


@contextmanager
def survey(
    target: Target, clock: Clock, origin: str | None = None, aliases: Mapping[str, str] = {}
) -> Iterator[Survey]:
    """`origin` is the site that a local target was built for, if that is known."""
    if isinstance(target, Path):
        files = LocalFiles(target, origin or STAND_IN_ORIGIN)
        roots = [Task(Place(url, as_key(url), str(target))) for url in files.roots()]
        walk = Walk(Reader(files, clock.now(), {}, is_local=True), [*roots], Scope())
        yield Survey(walk, Scope(), files.robots, name_of=files.name_of)
        return
    with Client(target, clock, aliases=aliases) as client:
        reader = Reader(client, clock.now(), {})
        found = discover(target, client, reader, Roots())
        robots = client.robots(origin_for(target) or "").text
        walk = Walk(reader, found.roots, found.scope, found.folder)
        yield Survey(walk, found.scope, robots, found.robots, client)


class LocalFiles:
    """A fetch.reader.Source. `origin` is where relative URLs in the files start."""

    def __init__(self, path: Path, origin: str) -> None:
        self._path = path
        self._folder = path if path.is_dir() else path.parent
        self._origin = origin
        self._served: dict[str, Path] = {}
        self._addresses: dict[Path, str] = {}  # the one that each file stands for
        self.robots = self._read_robots()  # None if there is none
        self._named = Robots(self.robots or "", f"{origin}/robots.txt").sitemaps

    @cached_property
    def _left_off(self) -> int:
        """The site is published under one path, so its roots all leave off as many folders."""
        return min((found[0] for url in self._named if (found := self._find(url))), default=0)

    def _read_robots(self) -> str | None:
        path = self._path / "robots.txt"
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return robots_text(file.read(MAX_ROBOTS_BYTES + 1))

    def roots(self) -> list[str]:
        if not self._path.is_dir():
            return [f"{self._origin}/{quote(self._path.name, errors='surrogateescape')}"]
        if self._named:
            return self._named
        for paths in USUAL_PATHS:
            if found := [self._origin + path for path in paths if (self._folder / path[1:]).is_file()]:
                return found
        return [self._origin + USUAL_PATHS[0][0]]

    def name_of(self, url: str) -> str:
        return str(self._served.get(url, url))

    def download(
        self, url: str, validators: Validators | None = None, *, exempt: bool = False
    ) -> Download | Failure:
        try:
            found = self._find(url)
            if found is None or (url in self._named and found[0] > self._left_off):
                return Failure(f"no such file in {self._folder}")
            path = found[1]
            # A missing fr/sitemap.xml or sitemap.xml?page=2 must not pass for the sitemap.xml that lists it.
            first = self._addresses.setdefault(path, url)
            if not self._is_same_file(url, first, path):
                return Failure(f"no such file in {self._folder}: {path.name} there has another URL")
            self._served[url] = path
            body = _read(path)
        except OSError as error:
            return Failure(f"it cannot be opened: {error.strerror}")
        return body if isinstance(body, Failure) else Download(first, 200, body, Validators())

    def _find(self, url: str) -> tuple[int, Path] | None:
        """How many leading folders had to be left off, and the file."""
        path = unquote(path_of(as_key(url)).partition("?")[0], errors="surrogateescape")
        segments = [segment for segment in path.replace("\\", "/").split("/") if segment]
        if ".." in segments or "\0" in path:
            return None
        # A site that is published under /docs/ has no such folder in its build.
        for left_off in range(len(segments)):
            candidate = self._folder.joinpath(*segments[left_off:])
            if candidate.exists() and not candidate.is_dir():
                return left_off, candidate
        return None

    def _is_same_file(self, url: str, first: str, path: Path) -> bool:
        if site_identity(url) == site_identity(first):
            return True
        made_up = [address for address in (url, first) if address.startswith(f"{self._origin}/")]
        if not made_up or path_of(as_key(url)) != path_of(as_key(first)):
            return False
        # The host of one URL is only assumed. What the file lists shows whether the other's is its own.
        return _lists_its_host(path, first if url in made_up else url)


def _read(path: Path) -> Body | Failure:
    with path.open("rb") as file:
        return receive(iter(lambda: file.read(1 << 20), b""))


def _lists_its_host(path: Path, url: str) -> bool:
    body = _read(path)
    if isinstance(body, Failure):
        return False
    with closing(body):
        document = parse_sitemap(body.read(), url)
    if isinstance(document, Failure):
        return False
    own = as_key(url)
    listed = [*map(as_key, document.children), *(listing[0] for listing in document.listings)]
    return not listed or any(key != own and host_of(key) == host_of(own) for key in listed)
