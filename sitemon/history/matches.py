"""Which of a site's listed pages its `protect` and `ignore` globs match."""

from dataclasses import dataclass, field
from itertools import islice

from sitemon.config.settings import Site
from sitemon.model.address import as_key, glob_matcher
from sitemon.store.changes import snapshot
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite

MOST_PAGES = 100_000  # so that the answer comes within a request
_EXAMPLES = 5


@dataclass
class Match:
    glob: str
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class Matches:
    protect: list[Match]
    ignore: list[Match]
    pages: int = 0  # that were looked at


def matches(db: Database, stored: StoredSite, site: Site) -> Matches:
    found = Matches([*map(Match, site.protect or ())], [*map(Match, site.ignore)])
    tests = [(match, glob_matcher((match.glob,))) for match in (*found.ignore, *found.protect)]
    for entry in islice(snapshot(db, stored, stored.last_check), MOST_PAGES):
        found.pages += 1
        key = as_key(entry.url)
        for match, fits in tests:
            if fits(key):
                match.count += 1
                if match.count <= _EXAMPLES:
                    match.examples.append(entry.url)
    return found
