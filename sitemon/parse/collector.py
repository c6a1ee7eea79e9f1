"""Gathers a file's entries, whatever its format, into a document."""

import re
from collections.abc import Sequence
from functools import lru_cache

from sitemon.model.address import MAX_ADDRESS_LENGTH, page_key, resolve
from sitemon.model.dates import moment_of
from sitemon.model.entry import Entry, Listing, merge, pack
from sitemon.model.file import Document, FileKind, Remark

MAX_FILES = 100_000  # a site

_MAX_REMARK_ADDRESS = 500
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
        key, address = page_key(written), written
        # A bare word such as "None" is a generator's placeholder, not a relative address.
        if key is None and written.startswith("/"):
            key, address = self._resolve(written)
        if key is None:
            self.add_unusable(written)
            return
        self.entries += 1
        self._keys.add(key)
        self._listings.append((key, address, lastmod, details))

    def add_pages(
        self,
        keys: Sequence[str],
        addresses: Sequence[str],
        lastmods: Sequence[str | None],
        details: Sequence[str | None],
    ) -> None:
        """The same as `add_page` for each, and much faster. "" stands for no key."""
        if all(keys):
            self.entries += len(keys)
            self._keys.update(keys)
            self._listings += zip(keys, addresses, lastmods, details, strict=True)
        else:
            for entry in zip(addresses, lastmods, details, strict=True):
                self.add_page(*entry)

    def add_child(self, written: str) -> None:
        key, address = page_key(written), written
        if key is None and _FILE_NAME(written):
            key, address = self._resolve(written)
        if key is None:
            self.add_unusable(written)
            return
        self.entries += 1
        if key in self._children:
            self.remark("duplicate-url", self._children[key])
        else:
            self._children[key] = address
        if len(self._children) > MAX_FILES:
            raise Damaged(f"the index lists more than the limit of {MAX_FILES:,} files")

    def add_unusable(self, written: str) -> None:
        self.entries += 1
        self.unusable += 1
        if not written:
            self.remark_on_file("invalid-url", "an entry has no address")
        elif len(written) > MAX_ADDRESS_LENGTH:
            self.remark("invalid-url", written, f"it is {len(written):,} characters long")
        else:
            self.remark("invalid-url", written)
        self._first_unusable = self._first_unusable or _printable(written, 80)
        if self.unusable > _HOPELESS:
            self._refuse_if_mostly_unusable()

    def remark(self, code: str, address: str, detail: str = "") -> None:
        self._remarks[Remark(code, _printable(address, _MAX_REMARK_ADDRESS), detail)] = None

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
        address = resolve(self.url, written) if written.isprintable() else None
        key = address and page_key(address)
        if not (address and key):
            return None, written
        self.remark("relative-url", written)
        return key, address

    def _refuse_if_mostly_unusable(self) -> None:
        if self.unusable * 2 > self.entries:
            example = f', such as "{self._first_unusable}"' if self._first_unusable else ""
            raise Damaged(
                f"{self.unusable:,} of {self.entries:,} entries have no usable address{example}; "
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
