"""The old and new dates of restamps, in a few bytes a page."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, compress, groupby

from sqlalchemy import ColumnElement, Connection, select

from sitemon.core.spool import Spool
from sitemon.model.page import Redate
from sitemon.store import bulk
from sitemon.store.schema import pages, restamps
from sitemon.store.sites import StoredSite

# Small enough that one page's history unpacks little, large enough to compress well.
BLOCK = 1024

Stamped = dict[int, tuple[int, str | None, str | None]]  # page id → (check, old lastmod, new lastmod)


def save(connection: Connection, check: int, redates: Iterable[Redate]) -> None:
    """`redates` come in the order of their ids. The pages themselves get their new dates too."""
    records: Spool[tuple[int, int, bytes, bytes]] = Spool()

    def new_dates() -> Iterator[Iterable[tuple[int, str | None]]]:
        for block, group in groupby(redates, lambda redate: redate[0] // BLOCK):
            ids, _, _, old, new, _ = zip(*group, strict=True)
            records.append((block, check, *_pack(ids, old + new)))
            yield zip(ids, new, strict=True)

    bulk.update(connection, pages, ["lastmod"], chain.from_iterable(new_dates()))
    bulk.insert(connection, restamps, ("block", "check_number", "members", "dates"), records)


def _pack(ids: Iterable[int], dates: Iterable[str | None]) -> tuple[bytes, bytes]:
    bits, is_member = bytearray(b"0" * BLOCK), ord("1")
    for page in ids:
        bits[page % BLOCK] = is_member
    text = "\0".join([date or "" for date in dates])
    return int(bits, 2).to_bytes(BLOCK // 8), zlib.compress(text.encode(), 4)


def of_site(site: StoredSite) -> ColumnElement[bool]:
    return restamps.c.block.between(site.page_ids[0] // BLOCK, site.page_ids[-1] // BLOCK)


def blocks_touched(connection: Connection, site: StoredSite, after: int, upto: int) -> list[int]:
    query = select(restamps.c.block).where(of_site(site), restamps.c.check_number.between(after + 1, upto))
    return list(connection.scalars(query.distinct().order_by(restamps.c.block)))


def edge(connection: Connection, block: int, after: int, upto: int, *, last: bool = False) -> Stamped:
    """Each page's first (or last) restamp in a span of checks. Records that add nothing stay packed."""
    in_block, number = restamps.c.block == block, restamps.c.check_number
    query = select(number, restamps.c.members).where(in_block, number.between(after + 1, upto))
    found: Stamped = {}
    covered = 0
    for check, members in bulk.tuples(connection, query.order_by(number.desc() if last else number)):
        if int.from_bytes(members) & ~covered:
            covered |= int.from_bytes(members)
            dates = connection.execute(select(restamps.c.dates).where(in_block, number == check)).scalar_one()
            found = _unpack(block, check, members, dates) | found
    return found


def of_page(connection: Connection, page: int) -> Iterator[tuple[int, str | None, str | None]]:
    """(check, old, new) of each restamp of one page."""
    block, later_pages = page // BLOCK, BLOCK - 1 - page % BLOCK
    query = select(restamps.c.check_number, restamps.c.members, restamps.c.dates).where(
        restamps.c.block == block
    )
    for check, members, packed in bulk.tuples(connection, query):
        up_to_page = int.from_bytes(members) >> later_pages
        if up_to_page & 1:
            dates, position = zlib.decompress(packed).split(b"\0"), up_to_page.bit_count() - 1
            old, new = dates[position], dates[len(dates) // 2 + position]
            yield check, old.decode() or None, new.decode() or None


def _unpack(block: int, check: int, members: bytes, packed: bytes) -> Stamped:
    bits = map("1".__eq__, f"{int.from_bytes(members):0{BLOCK}b}")
    ids = compress(range(block * BLOCK, (block + 1) * BLOCK), bits)
    dates = zlib.decompress(packed).decode().split("\0")
    half = len(dates) // 2
    return {
        page: (check, old or None, new or None)
        for page, old, new in zip(ids, dates[:half], dates[half:], strict=True)
    }
