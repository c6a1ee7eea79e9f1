"""Pages on their way from and to the database. Plain tuples, where every page of a site may pass."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Protocol

from sitemon.model.address import as_key
from sitemon.model.change import Change, Kind
from sitemon.model.entry import Entry

SEVERAL_FILES = 0

# (id, key, url or empty if that is the key, lastmod, details, file, ordinary)
PageRow = tuple[int, str, str, str | None, str | None, int, bool]
# The first three columns of some PageRows
UrlBatch = tuple[Sequence[int], Sequence[str], Sequence[str]]
# (page id, file, url, lastmod, details)
SharedRow = tuple[int, int, str, str | None, str | None]
# (page id, file, url, old lastmod, new lastmod, details): nothing but the date changed
Redate = tuple[int, int, str, str | None, str | None, str | None]
# (key, url or empty if that is the key, lastmod, details, page id or 0 if other files list the page too)
StoredListing = tuple[str, str, str | None, str | None, int]
# The fields of StoredPage
StoredRow = tuple[str, int, str, str | None, str | None, int | None, bool, bool]


def as_change(kind: Kind, redate: Redate) -> Change:
    page, file, url, old, new, details = redate
    return Change(kind, as_key(url), page, file, url, old, details, url, new, details)


class PageHistory(NamedTuple):
    """What happened to one page between two checks."""

    steps: list[Change]  # oldest first, without plain restamps
    earlier: Redate | None = None  # the first restamp, if it came before the first step
    later: Redate | None = None  # the last restamp, if it came after the last step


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

    def listed_in(self, file: int) -> list[StoredListing]: ...

    def find(self, keys: list[str]) -> list[StoredRow]:
        """The pages that have ever been listed under these keys."""

    def shared_listings(self, pages: list[int]) -> list[SharedRow]: ...

    def count_only_in(self, files: Collection[int]) -> int:
        """How many pages no other file lists."""

    def listed_keys(self) -> Iterable[tuple[int, str]]: ...
