"""One read of a site, a build folder or a file, with no past to compare it with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sitemon.clock import Clock
from sitemon.config.settings import Site
from sitemon.fetch.client import Client
from sitemon.fetch.discovery import discover
from sitemon.fetch.local import LocalFiles
from sitemon.fetch.reader import Reader, Task
from sitemon.fetch.walk import Walk
from sitemon.model.address import as_key, origin_of
from sitemon.model.memory import FileRead, Place, Roots, Scope

# Relative addresses in a local file need some origin to start from. `//host/path` takes its scheme.
STAND_IN_ORIGIN = "https://site.invalid"

Target = Site | Path


@dataclass(frozen=True)
class Survey:
    walk: Walk  # can be gone through once
    scope: Scope
    robots: str | None  # the text of robots.txt; None if it is unreachable, or a local target has none
    robots_read: FileRead | None = None  # for a site
    client: Client | None = None  # for a site
    name_of: Callable[[str], str] = str  # a file's address as the user knows it


def origin_for(target: Target) -> str | None:
    return origin_of(as_key(target.url)) if isinstance(target, Site) else None


@contextmanager
def survey(target: Target, clock: Clock, origin: str | None = None) -> Iterator[Survey]:
    """`origin` is the site that a local target was built for, if that is known."""
    if isinstance(target, Path):
        files = LocalFiles(target, origin or STAND_IN_ORIGIN)
        roots = [Task(Place(url, as_key(url), str(target))) for url in files.roots()]
        walk = Walk(Reader(files, clock.now(), {}), [*roots], Scope())
        yield Survey(walk, Scope(), files.robots, name_of=files.name_of)
        return
    with Client(target, clock) as client:
        reader = Reader(client, clock.now(), {})
        found = discover(target, client, reader, Roots())
        robots = client.robots(origin_for(target) or "").text
        walk = Walk(reader, found.roots, found.scope, found.folder)
        yield Survey(walk, found.scope, robots, found.robots, client)
