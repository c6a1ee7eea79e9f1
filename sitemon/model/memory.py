"""What one check leaves for the next about a site's files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from sitemon.model.address import glob_matcher, path_of
from sitemon.model.file import Failure, FileKind, Validators


@dataclass(frozen=True)
class Scope:
    """The part of the config that decides which pages and files count."""

    folder: str | None = None  # a path without its trailing slash
    ignore: tuple[str, ...] = ()
    ignore_sitemaps: tuple[str, ...] = ()

    def page_filter(self) -> Callable[[str], bool] | None:
        """A test for the keys that count, or None if all do."""
        if self.folder is None and not self.ignore:
            return None
        is_ignored = glob_matcher(self.ignore)
        inside = (f"{self.folder}/", f"{self.folder}?") if self.folder else "/"
        return lambda key: (path_of(key) + "/").startswith(inside) and not is_ignored(key)

    def skips_file(self, key: str) -> bool:
        return glob_matcher(self.ignore_sitemaps)(key)


@dataclass(frozen=True)
class Content:
    """A file's last whole read, without its pages."""

    kind: FileKind
    digest: str | None = None  # None once the stored pages are no longer just what these bytes list
    validators: Validators | None = None
    fetched_at: datetime | None = None  # the last unconditional read, if there are validators
    children: tuple[str, ...] = ()
    pages: int = 0
    dated: int = 0  # pages with a lastmod
    is_news: bool = False  # half its entries have had news tags, now or ever
    recent_days: tuple[date, ...] | None = None  # see model.freshness. None if an older release read it

    @property
    def is_rolling(self) -> bool:
        """A feed or news sitemap, from which pages drop out with age."""
        return self.is_news or self.kind is FileKind.FEED


@dataclass(frozen=True)
class Place:
    """A file's URL, and what leads to it."""

    url: str
    key: str
    source: str  # the URL in the config that led here
    parent: str | None = None  # the key of the index that lists it


@dataclass(frozen=True)
class FileRecord:
    number: int
    place: Place
    content: Content | None = None  # None until it has been read
    scopes: tuple[Scope, ...] = ()  # every scope that its stored pages have been filtered by
    joining: bool = False  # its pages are not news when they come: it failed since the baseline or an edit
    failing_since: datetime | None = None
    failures: int = 0  # checks in a row
    replaced_by: str | None = None  # the key of a failing file that came as this one went
    succeeds_rolling: bool = False  # it has never been read, and is a feed or news sitemap under a new name
    failed_at: datetime | None = None  # the time of the last check, if it failed in that
    after_long_gap: bool = False  # that check came so long after the one before that the clock may be wrong
    timed_out_at: datetime | None = None  # the last check in which it did, if it has not been read since

    @property
    def is_rolling(self) -> bool:
        return self.content is not None and self.content.is_rolling


@dataclass(frozen=True)
class FileRead:
    """One attempt at one file: it has content or a failure."""

    place: Place
    content: Content | None = None
    failure: Failure | None = None
    under: str | None = None  # the URL of the failed index that kept it from being tried
    redirected_to: str | None = None  # set if the answer came from another file's URL


@dataclass(frozen=True)
class Roots:
    """What discovery found out, to fall back on when robots.txt says nothing."""

    source: str = ""  # the site's `url` that this was learnt for
    url_is: Literal["site", "folder", "sitemap"] | None = None
    urls: tuple[str, ...] = ()


@dataclass(frozen=True)
class SiteMemory:
    has_baseline: bool = False
    roots: Roots = Roots()
    robots: dict[str, str] = field(default_factory=dict)  # origin → the last robots.txt that was read
    pages_numbered: int = 0
    files_numbered: int = 0
    imported: int = 0  # how many checks at the start of its history came from old sitemaps
    sections_folder: str | None = None  # the Scope.folder that the stored sections were counted for
