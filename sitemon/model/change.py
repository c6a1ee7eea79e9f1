"""What happened to one page."""

from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import Any, Final, NamedTuple, Protocol

from sitemon.model.address import page_key
from sitemon.model.dates import same_date
from sitemon.model.entry import Details, Entry, priority_number, unpack


class Kind(StrEnum):
    ADDED = "added"
    RESTORED = "restored"
    REMOVED = "removed"
    MOVED = "moved"
    EXPIRED = "expired"
    MODIFIED = "modified"
    LASTMOD = "lastmod"
    RESTAMPED = "restamped"


VISITED_KINDS = (Kind.REMOVED, Kind.MOVED, Kind.ADDED, Kind.RESTORED)  # their changes keep a visit


class Silent(StrEnum):
    """Steps that no report shows. They are stored so that past snapshots come back exactly."""

    JOINED = "joined"  # through a config edit, or a file that reads at last
    LEFT = "left"  # through a config edit
    ARRIVED = "arrived"  # the new URL of a move
    RESPELLED = "respelled"  # the same values, written differently


class Verdict(StrEnum):
    """What a visit to a page found. Worst first."""

    GONE = "gone"
    ERROR = "error"
    NOINDEX = "noindex"
    BLOCKED = "blocked"
    CANONICALISED = "canonicalised"
    REDIRECTED = "redirected"
    LIVE = "live"


class VisitSummary(NamedTuple):
    """What a change keeps of the visit to its page."""

    verdict: Verdict
    target: str | None = None  # where a redirect ends, or the canonical URL
    title: str | None = None
    problem: str | None = None
    status: int | None = None
    hops: str | None = None  # each redirect's status: "301 308"


FieldValue = str | list[str] | None


class Change(NamedTuple):
    kind: Kind | Silent
    key: str
    page: int = 0  # the stored page's id, if there is a database
    file: int = 0  # the number of a file that lists the page, or last listed it
    old_url: str | None = None  # None: not listed before
    old_lastmod: str | None = None
    old_details: str | None = None
    new_url: str | None = None  # None: not listed afterwards. For a move, the new URL
    new_lastmod: str | None = None
    new_details: str | None = None
    rewrite: str | None = None  # a move's rule, such as "http → https"
    verdict: Verdict | None = None  # for a move, of the old URL
    target: str | None = None
    title: str | None = None
    problem: str | None = None
    status: int | None = None
    hops: str | None = None
    clicks: int | None = None  # of a page that left, if clicks are imported

    @property
    def url(self) -> str:
        """The URL as the site wrote it. For a move, the old one."""
        return (self.old_url if self.kind is Kind.MOVED else self.new_url or self.old_url) or self.key

    @property
    def to(self) -> str | None:
        return self.new_url if self.kind is Kind.MOVED else None

    @property
    def old(self) -> Entry | None:
        return Entry(self.old_url, self.old_lastmod, self.old_details) if self.old_url else None

    @property
    def new(self) -> Entry | None:
        return Entry(self.new_url, self.new_lastmod, self.new_details) if self.new_url else None

    @property
    def visit(self) -> VisitSummary | None:
        if self.verdict is None:
            return None
        return VisitSummary(self.verdict, self.target, self.title, self.problem, self.status, self.hops)

    @property
    def fields(self) -> dict[str, tuple[FieldValue, FieldValue]]:
        """The old and new value of each field that differs in meaning. Empty unless the page stayed."""
        if self.old_url is None or self.new_url is None or self.kind is Kind.MOVED:
            return {}
        fields = changed_details(self.old_details, self.new_details)
        if same_date(self.old_lastmod, self.new_lastmod):
            return fields
        return {"lastmod": (self.old_lastmod, self.new_lastmod), **fields}

    def as_seen(self, visit: VisitSummary | None) -> "Change":
        """With a later visit in place of its own. The title of an error page or a redirect is another's."""
        if visit is None or self.kind not in VISITED_KINDS:
            return self
        title = visit.title if visit.verdict is Verdict.LIVE else self.title
        return self._replace(**visit._replace(title=title)._asdict())


# A Change, or a plain tuple of its fields that has the kind as text and may end before the empty ones.
# That is made, spooled and read in a third of the time, and a migration has millions.
ChangeRow = tuple[Any, ...]

# Places in a row. The last four are where the old listing, the new one, the rule and the visit start.
KIND: Final = 0
KEY: Final = 1
PAGE: Final = 2
OLD: Final = 4
NEW: Final = 7
RULE: Final = 10
VISIT: Final = 11

KINDS: dict[str, Kind | Silent] = {**{str(k): k for k in Kind}, **{str(k): k for k in Silent}}
EMPTY: Final = (None,) * len(Change._fields)


def change_of(row: ChangeRow) -> Change:
    return tuple.__new__(Change, (KINDS[row[KIND]], *row[KEY:], *EMPTY[len(row) :]))


class Changes(Protocol):
    """A result's changes. There may be millions, so they are streamed; each call starts afresh."""

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        """The most clicks first, then the visited pages with the worst verdict first."""


def changed_details(old: str | None, new: str | None) -> dict[str, tuple[FieldValue, FieldValue]]:
    if old == new:
        return {}
    before, after = unpack(old), unpack(new)
    return {name: (_shown(before, name), _shown(after, name)) for name in _differing(before, after)}


@lru_cache(maxsize=256)
def details_differ(old: str | None, new: str | None) -> bool:
    """In meaning."""
    return old != new and any(_differing(unpack(old), unpack(new)))


def _differing(before: Details, after: Details) -> Iterator[str]:
    for name, old, new in zip(Details._fields, before, after, strict=True):
        if old != new and _meaning(name, old) != _meaning(name, new):
            yield name


def _meaning(name: str, value: Any) -> object:
    if name == "changefreq":
        return value and value.lower()
    if name == "priority":
        return value if (number := priority_number(value)) is None else number
    if name == "images":
        return set(map(_key_or_text, value))
    if name == "videos":
        return {tuple(map(_key_or_text, video)) for video in value}
    return {(language.lower(), _key_or_text(url)) for language, url in value}


@lru_cache(maxsize=1024)  # most links are the same before and after
def _key_or_text(text: str) -> str:
    return page_key(text) or " ".join(text.split())


def _shown(details: Details, name: str) -> FieldValue:
    if name == "videos":
        return [" | ".join(filter(None, video)) for video in details.videos]
    if name == "hreflang":
        return [f"{language} {url}" for language, url in details.hreflang]
    if name == "images":
        return list(details.images)
    return details.changefreq if name == "changefreq" else details.priority
