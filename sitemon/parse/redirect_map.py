"""Tables of old URLs, each perhaps with its target. Raises TableError."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sitemon.parse.sheets import TableError
from sitemon.parse.table import (
    GONE,
    IS_FIGURE,
    LINK_HEADING,
    NEW_HEADING,
    NO_VALUE,
    OLD_HEADING,
    PAGE_HEADING,
    SOURCE_HEADING,
    Note,
    Table,
    bad_cell,
    key_of,
    page_column,
    pages_in,
    rows_with_a_url,
    table_of_urls,
    url_in,
)

# The new key by the old, and the keys with 404 or 410 in place of a target.
_Map = tuple[dict[str, str | None], list[str]]

_IS_SLUG = re.compile(r"[a-z0-9][^\sA-Z]*").fullmatch


def read_redirect_map(body: bytes, origin: str) -> dict[str, str]:
    """The new key by the old. Paths are at `origin`. A row with no target, or with 410, is left out."""
    table = table_of_urls(body)
    targets, _ = _targets(table, *_map_columns(table), origin)
    return {old: new for old, new in targets.items() if new}


def read_old_urls(body: bytes, origin: str, note: Note = lambda _: None) -> dict[str, str | None]:
    """A redirect map, or just its old side. A row that is meant to be gone is left out."""
    return read_old_and_gone_urls(body, origin, note)[0]


def read_old_and_gone_urls(body: bytes, origin: str, note: Note = lambda _: None) -> _Map:
    table = table_of_urls(body)
    if len(table.columns) < 2:
        table = replace(table, columns=sorted({*table.columns, *_headed_as_a_map(table)}))
    is_map = len(table.columns) > 1 and not _has_pages_and_their_sources(table)
    old, new = _map_columns(table) if is_map else (page_column(table), None)
    for row in table.rows:
        if "*" in row.cell(old):
            raise bad_cell(row, old, "is a pattern; list the URLs that it stands for")
    if new is not None:
        return _targets(table, old, new, origin)
    _refuse_slugs(table, old)
    return dict.fromkeys(key_of(url, origin) for _, url in pages_in(table, old, note)), []


def _has_pages_and_their_sources(table: Table) -> bool:
    """Such as a report of 404s with the pages that link to them. Two bare columns might be a map too."""
    return (
        len(table.columns) == 2 < len(table.header.cells)
        and bool(table.headed(PAGE_HEADING) and table.headed(SOURCE_HEADING))
        and any(cell in GONE for row in table.rows for cell in row.cells)
    )


def _map_columns(table: Table) -> tuple[int, int]:
    if len(table.columns) < 2:
        raise TableError("a redirect map needs two columns of URLs or paths: the old and the new")
    headings = {column: table.heading(column) for column in table.columns}
    new = [column for column, heading in headings.items() if NEW_HEADING(heading)]
    old = [column for column, heading in headings.items() if OLD_HEADING(heading) or PAGE_HEADING(heading)]
    old = old or [column for column in table.columns if column not in new]
    new = new or [column for column in table.columns if column not in old]
    if table.has_heading(LINK_HEADING):
        raise TableError(
            'the table lists links, not redirects; keep only the columns of "old" and "new" URLs'
        )
    if len(old) == len(new) == 1 and old != new:
        return old[0], new[0]
    if len(table.columns) == 2 and not (table.headed(SOURCE_HEADING) and table.headed(PAGE_HEADING)):
        return table.columns[0], table.columns[1]
    raise TableError(
        f'several columns have URLs ({table.names(table.columns)}); head two of them "old" and "new"'
    )


def _headed_as_a_map(table: Table) -> Iterator[int]:
    """Columns with a heading such as "old" or "target", whatever they hold, apart from counts."""
    for column in range(len(table.header.cells)):
        cells = (row.cell(column) for row in table.rows)
        is_named = OLD_HEADING(table.heading(column)) or NEW_HEADING(table.heading(column))
        if is_named and not any(IS_FIGURE(cell) and cell not in GONE for cell in cells):
            yield column


def _refuse_slugs(table: Table, column: int) -> None:
    """A path without its first slash would pass for a note."""
    for row in table.rows:
        if _IS_SLUG(row.cell(column)) and row.cells != table.header.cells:
            url_in(row, column)


def _targets(table: Table, old: int, new: int, origin: str) -> _Map:
    _refuse_slugs(table, old)
    targets: dict[str, str | None] = {}
    gone = []
    for row in rows_with_a_url(table, old):
        key = key_of(url_in(row, old), origin)
        if row.cell(new) in NO_VALUE:
            targets.setdefault(key, None)
        elif row.cell(new) in GONE:
            gone.append(key)
        else:
            target = key_of(url_in(row, new), origin)
            if targets.get(key) not in (None, target):
                raise bad_cell(row, old, "has another target in an earlier row; keep one of the two")
            targets[key] = target
    return targets, [key for key in gone if key not in targets]
