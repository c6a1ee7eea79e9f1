"""The rules about whole files, and how they hang together."""

from collections.abc import Iterator

from sitemon.audit import rules
from sitemon.audit.home import Home
from sitemon.audit.ledger import Fault, Ledger, as_written
from sitemon.fetch.reader import Parsed
from sitemon.model.address import page_key, path_of, site_identity
from sitemon.model.file import Failure, FileKind, FileOutcome, FileState
from sitemon.model.memory import Place

MAX_ENTRIES = 50_000
MAX_BYTES = 52_428_800
MAX_NEWS = 1_000


class Files:
    def __init__(self, ledger: Ledger, home: Home) -> None:
        self._ledger = ledger
        self._home = home
        self.outcomes: list[FileOutcome] = []
        self._names: dict[str, str] = {}  # by key, like the next
        self._root_urls: dict[str, str] = {}
        self._roots: dict[str, str] = {}  # identity → name
        self._children: set[str] = set()  # identities
        self._final_urls: set[str] = set()

    def add_failed(self, place: Place, name: str, failure: Failure, *, is_finding: bool = True) -> None:
        self.outcomes.append(FileOutcome(as_written(name), FileState.FAILED, 0, failure.cause))
        if is_finding:
            self._ledger.add(rules.UNREADABLE, name, failure.cause, self._names.get(place.parent or "", ""))

    def is_repeat(self, parsed: Parsed) -> bool:
        """Several addresses may redirect to one file."""
        return parsed.url in self._final_urls

    def add(self, place: Place, name: str, parsed: Parsed, pages: int, faults: list[Fault]) -> None:
        """`faults` are those of the whole file that its entries brought to light."""
        document = parsed.document
        self.outcomes.append(FileOutcome(as_written(name), FileState.READ, pages, kind=document.kind))
        self._root_urls[place.key] = self.root_url(place, parsed)
        self._names[place.key] = name
        self._final_urls.add(parsed.url)
        self._children.update(map(site_identity, document.children))
        if place.parent is None:
            self._roots[site_identity(place.url)] = name
        self._ledger.add_all(
            [*faults, *_faults(place, parsed)], name, self._names.get(place.parent or "", "")
        )

    def root_url(self, place: Place, parsed: Parsed) -> str:
        return self._root_urls.get(place.parent or "", parsed.url)

    def judge_with_robots(self) -> None:
        for key, name in self._names.items():
            if self._home.bars(key):
                self._ledger.add(rules.SITEMAP_BLOCKED, name)
        named = self._home.named
        # An index that robots.txt names and this audit did not read may list any of the roots.
        if named is not None and named <= self._roots.keys():
            for identity, name in self._roots.items():
                if identity not in named and identity not in self._children:
                    self._ledger.add(rules.NOT_IN_ROBOTS, name)


def _faults(place: Place, parsed: Parsed) -> Iterator[Fault]:
    document = parsed.document
    if parsed.status >= 400:
        yield rules.BAD_STATUS, f"HTTP {parsed.status}"
    if document.entries > MAX_ENTRIES:
        yield rules.TOO_MANY_URLS, f"it has {document.entries:,} entries"
    if parsed.size > MAX_BYTES:
        yield rules.TOO_LARGE, f"it has {parsed.size:,} bytes, and {MAX_BYTES:,} are allowed"
    if document.news_entries > MAX_NEWS:
        yield rules.TOO_MANY_NEWS, f"it has {document.news_entries:,} articles"
    if document.kind is FileKind.INDEX and place.parent:
        yield rules.NESTED_INDEX, ""
    # A feed or news sitemap runs empty in a quiet week, and then only its name tells what it is.
    is_rolling = document.kind is FileKind.FEED or "news" in path_of(page_key(place.url) or place.key).lower()
    if not document.entries and not is_rolling:
        yield rules.EMPTY, ""
