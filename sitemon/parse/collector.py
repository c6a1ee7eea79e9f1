"""Gathers a file's entries, whatever its format, into a document."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sitemon.model.address import MAX_URL_LENGTH, page_key, resolve
from sitemon.model.dates import moment_of
from sitemon.model.entry import Entry, Listing, merge, pack
from sitemon.model.file import Document, FileKind, Remark

MAX_FILES = 100_000  # a site

_MAX_REMARK_URL = 500
_HOPELESS = 100_000  # unusable entries, after which a file that is mostly those is not read to its end
_FILE_NAME = re.compile(r"[^\s:./?]*+[./?]\S*+").fullmatch
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


@lru_cache(maxsize=512)
def plain_details(changefreq: str | None, priority: str | None) -> str | None:
    """Most files have a handful of these pairs, so their pages share one text."""
    return pack(changefreq, priority)


class Collector:
    def __init__(self, url: str) -> None:
        self.url = url
        self.entries = 0
        self.unusable = 0
        self.news_entries = 0
        self._listings: list[Listing] = []
        self._keys: set[str] = set()
        self._children: dict[str, str] = {}
        self._remarks: dict[Remark, None] = {}
        self._first_unusable = ""

    def add_page(self, written: str, lastmod: str | None = None, details: str | None = None) -> None:
        key, url = page_key(written), written
        # A bare word such as "None" is a generator's placeholder, not a relative URL.
        if key is None and written.startswith("/"):
            key, url = self._resolve(written)
        if key is None:
            self.add_unusable(written)
            return
        self.entries += 1
        self._keys.add(key)
        self._listings.append((key, url, lastmod, details))

    def add_pages(
        self,
        keys: Sequence[str],
        urls: Sequence[str],
        lastmods: Sequence[str | None],
        details: Sequence[str | None],
    ) -> None:
        """The same as `add_page` for each, and much faster. "" stands for no key."""
        if all(keys):
            self.entries += len(keys)
            self._keys.update(keys)
            self._listings += zip(keys, urls, lastmods, details, strict=True)
        else:
            for entry in zip(urls, lastmods, details, strict=True):
                self.add_page(*entry)

    def add_child(self, written: str) -> None:
        key, url = page_key(written), written
        if key is None and _FILE_NAME(written):
            key, url = self._resolve(written)
        if key is None:
            self.add_unusable(written)
            return
        self.entries += 1
        if key in self._children:
            self.remark("duplicate-url", self._children[key])
        else:
            self._children[key] = url
        if len(self._children) > MAX_FILES:
            raise Damaged(f"the index lists more than the limit of {MAX_FILES:,} files")

    def add_unusable(self, written: str) -> None:
        self.entries += 1
        self.unusable += 1
        if not written:
            self.remark_on_file("invalid-url", "an entry has no URL")
        elif len(written) > MAX_URL_LENGTH:
            self.remark("invalid-url", written, f"it is {len(written):,} characters long")
        else:
            self.remark("invalid-url", written)
        self._first_unusable = self._first_unusable or _printable(written, 80)
        if self.unusable > _HOPELESS:
            self._refuse_if_mostly_unusable()

    def remark(self, code: str, url: str, detail: str = "") -> None:
        self._remarks[Remark(code, _printable(url, _MAX_REMARK_URL), detail)] = None

    def remark_on_file(self, code: str, detail: str) -> None:
        self.remark(code, self.url, _printable(detail, 200))

    def document(self, kind: FileKind) -> Document:
        self._refuse_if_mostly_unusable()
        if self._children and self._listings:
            raise Damaged("the file lists both pages and sitemaps, so it is neither a urlset nor an index")
        if self._children:
            kind = FileKind.INDEX
        elif self._listings and kind is FileKind.INDEX:
            kind = FileKind.URLSET
        listings = self._listings if len(self._listings) == len(self._keys) else self._merged()
        children = list(self._children.values())
        return Document(kind, listings, children, self.entries, self.news_entries, list(self._remarks))

    def _merged(self) -> list[Listing]:
        """One listing for each page, in the place of its first."""
        firsts: dict[str, Listing] = {}
        repeated: dict[str, set[Entry]] = {}
        for listing in self._listings:
            if (first := firsts.setdefault(listing[0], listing)) is not listing:
                repeated.setdefault(first[0], {Entry(*first[1:])}).add(Entry(*listing[1:]))
        for key, entries in repeated.items():
            merged = merge(entries)
            firsts[key] = (key, *merged)
            self.remark("duplicate-url", merged.url)
        return list(firsts.values())

    def _resolve(self, written: str) -> tuple[str | None, str]:
        url = resolve(self.url, written) if written.isprintable() else None
        key = url and page_key(url)
        if not (url and key):
            return None, written
        self.remark("relative-url", written)
        return key, url

    def _refuse_if_mostly_unusable(self) -> None:
        if self.unusable * 2 > self.entries:
            example = f', such as "{self._first_unusable}"' if self._first_unusable else ""
            raise Damaged(
                f"{self.unusable:,} of {self.entries:,} entries have no usable URL{example}; "
                "each needs a whole one that starts with https:// or http://"
            )


def _printable(text: str, limit: int) -> str:
    return _UNPRINTABLE.sub(" ", text[:limit]) + ("…" if len(text) > limit else "")


class Damaged(Exception):
    """The file is a sitemap, but there is doubt about what it lists."""


class NotASitemap(Exception):
    """The file is some other document."""


def line_at(body: bytes, position: int) -> int:
    return body.count(b"\n", 0, position) + 1


_W3C_DATE = re.compile(
    r"\d{4}(?:-\d\d(?:-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?P<zone>Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?)?)?)?",
    re.ASCII,
).fullmatch
_ZERO_DATES = ("0001-01-01", "1969-12-31", "1970-01-01")  # what programs write for no date at all


def date_problem(text: str) -> str | None:
    """Why a search engine cannot use this lastmod, or None if it can."""
    form = _W3C_DATE(text)
    if not form or not moment_of(text):
        return f"it says “{text[:60]}”"
    if "T" in text and not form["zone"]:
        return f"“{text[:60]}” has no time zone"
    return f"“{text[:60]}” is a placeholder" if text.startswith(_ZERO_DATES) else None
