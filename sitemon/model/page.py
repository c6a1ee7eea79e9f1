"""Pages on their way from and to the database. Plain tuples, where every page of a site may pass."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from sitemon.model.entry import Entry, Listing

SEVERAL_FILES = 0

# (id, key, url, lastmod, details, file, ordinary)
PageRow = tuple[int, str, str, str | None, str | None, int, bool]
# (page id, file, url, lastmod, details)
SharedRow = tuple[int, int, str, str | None, str | None]
# (page id, file, url, old lastmod, new lastmod): nothing else about the page changed
Redate = tuple[int, int, str, str | None, str | None]
# The fields of StoredPage
StoredRow = tuple[str, int, str, str | None, str | None, int | None, bool, bool]


class StoredPage(NamedTuple):
    key: str
    id: int
    url: str
    lastmod: str | None
    details: str | None
    file: int | None  # SEVERAL_FILES, or None once it has left
    ordinary: bool  # a file other than a feed or news sitemap has listed it
    dropped: bool  # the site took it out, so its return is `restored`

    @property
    def entry(self) -> Entry:
        return Entry(self.url, self.lastmod, self.details)


class Snapshot(Protocol):
    """A site's pages as of its last check."""

    def listed_in(self, file: int) -> list[Listing]: ...

    def find(self, keys: list[str]) -> list[StoredRow]:
        """The pages that have ever been listed under these keys."""

    def shared_listings(self, pages: list[int]) -> list[SharedRow]: ...

    def count_only_in(self, files: Collection[int]) -> int:
        """How many pages no other file lists."""

    def listed_keys(self) -> Iterable[tuple[int, str]]: ...
