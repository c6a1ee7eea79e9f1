"""A site's files: what one holds, why one failed, and what is remembered of it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sitemon.model.entry import Listing

MAX_FILE_BYTES = 200_000_000  # after unpacking


class FileKind(StrEnum):
    ROBOTS = "robots"
    INDEX = "index"
    URLSET = "urlset"
    TEXT = "text"
    FEED = "feed"
    HTML = "html"


@dataclass(frozen=True)
class Failure:
    """Why a file was not read whole."""

    cause: str  # for the user: "HTTP 503", "the XML is cut off at line 12"
    status: int | None = None  # set if the server answered with an error status
    not_a_sitemap: bool = False  # the body arrived, and is some other document: a web page, zero bytes
    barred: str | None = None  # the URL that robots.txt kept sitemon from, perhaps after a redirect
    timed_out: bool = False

    def after_redirect(self, target: str | None) -> "Failure":
        """The target's query is left off, since it may hold a signature."""
        if target is None:
            return self
        return replace(self, cause=f"it redirects to {target.partition('?')[0]}: {self.cause}")

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)

    @property
    def is_miss(self) -> bool:
        """The server answered clearly that no sitemap is here, as opposed to having trouble."""
        return self.not_a_sitemap or (
            self.status is not None and 400 <= self.status < 500 and self.status != 429
        )


class Remark(NamedTuple):
    """A fault that did not stop the read, kept for the audit."""

    code: str  # an audit code, such as "malformed-xml" or "duplicate-url"
    address: str  # the entry's URL as written, or the file's for a fault of the whole file
    detail: str = ""


@dataclass(frozen=True)
class Document:
    """A file that was read whole."""

    kind: FileKind
    listings: list[Listing] = field(default_factory=list)  # one per page: duplicates are merged
    children: list[str] = field(default_factory=list)  # an index's files: absolute and distinct
    entries: int = 0  # as written, with duplicates and unusable ones
    news_entries: int = 0
    remarks: list[Remark] = field(default_factory=list)
    notes: tuple[str, ...] = ()  # of a table's rows that are left out


@dataclass(frozen=True)
class Validators:
    etag: str | None = None
    last_modified: str | None = None


class FileState(StrEnum):
    READ = "read"
    UNCHANGED = "unchanged"
    FAILED = "failed"


@dataclass(frozen=True)
class FileOutcome:
    """How a file fared in one check."""

    url: str
    state: FileState
    pages: int  # for a failed file, the pages it is last known to list
    error: str | None = None
    kind: FileKind | None = None  # None if it has never been read
    failing_since: datetime | None = None
    holds_back: bool = False  # pages missing from other files stay unknown while this one fails
    under: str | None = None  # the failed index that kept this file from being tried
