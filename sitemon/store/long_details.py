"""The long details of stored changes, compressed in blocks.

Images and hreflang links are most of a change's bytes, and nearly the same before, after and for the next
page. In their place the change's row has `@BLOCK:PLACE`. Any other text in a row is the details themselves.
"""

import zlib
from functools import lru_cache

from sqlalchemy import Connection, select

from sitemon.core.spool import Spool
from sitemon.model.change import OLD, PAGE, RULE
from sitemon.store import bulk
from sitemon.store.schema import change_details

_LONGEST_IN_A_ROW = 60  # a changefreq with a priority
_BLOCK_CHARACTERS = 65_536
_BLOCKS_HELD = 64
# Stands for the last segment of the page's URL, which its translations repeat. JSON has no bare tab.
_SLUG = "\t"


class Writer:
    def __init__(self) -> None:
        self._blocks: Spool[tuple[int, bytes]] = Spool()
        self._places: dict[str, int] = {}
        self._block = self._size = 0

    def shortened(self, changes: bulk.Batch) -> bulk.Batch:
        """The old and the new details of some changes, as their rows have them."""
        old_urls, _, olds, new_urls, _, news = changes[OLD:RULE]
        if max(map(len, filter(None, olds + news)), default=0) <= _LONGEST_IN_A_ROW:
            return olds, news
        both = map(self._shortened, changes[PAGE], old_urls, olds, new_urls, news)
        return [*zip(*both, strict=True)]

    def _shortened(
        self, page: int, old_url: str | None, old: str | None, new_url: str | None, new: str | None
    ) -> tuple[str | None, str | None]:
        if max(len(old or ""), len(new or "")) > _LONGEST_IN_A_ROW:
            # A page has one change in a check, so its id is a number that no other block has.
            self._block = self._block or page
            old, new = self._refer_to(old, old_url), self._refer_to(new, new_url)
            if self._size > _BLOCK_CHARACTERS:
                self._end_block()
        return old, new

    def save(self, connection: Connection, site: int, check: int) -> None:
        self._end_block()
        bulk.insert(
            connection, change_details, ("block", "texts"), self._blocks, site_id=site, check_number=check
        )

    def _refer_to(self, details: str | None, url: str | None) -> str | None:
        if details is None:
            return None
        text = details.replace(_slug_of(url), _SLUG)
        self._size += len(text)
        return f"@{self._block}:{self._places.setdefault(text, len(self._places))}"

    def _end_block(self) -> None:
        if self._places:
            self._blocks.append((self._block, zlib.compress("\n".join(self._places).encode(), 1)))
        self._places, self._block, self._size = {}, 0, 0


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._texts = lru_cache(_BLOCKS_HELD)(self._load)

    def details(self, check: int, stored: str | None, url: str | None) -> str | None:
        if not stored or stored[0] != "@":
            return stored
        block, place = map(int, stored[1:].split(":"))
        return self._texts(block, check)[place].replace(_SLUG, _slug_of(url))

    def _load(self, block: int, check: int) -> list[str]:
        row = change_details.c
        query = select(row.texts).where(row.block == block, row.check_number == check)
        return zlib.decompress(self._connection.execute(query).scalar_one()).decode().split("\n")


def _slug_of(url: str | None) -> str:
    return (url or "").rstrip("/").rpartition("/")[2] or _SLUG
