"""Search Console's export of clicks by page. Raises TableError."""

import re
from collections import Counter
from http import HTTPStatus

from sitemon.parse.sheets import Row, TableError
from sitemon.parse.table import (
    IS_FIGURE,
    NO_VALUE,
    Note,
    Table,
    bad_cell,
    key_of,
    page_column,
    pages_in,
    table_of_urls,
)

_CLICKS_HEADING = re.compile(
    "cli[cq]|kli[kc]|клик|клік|κλικ|クリック|点击|點擊|클릭|t[ıi]klama|kattint|napsaut|نقر|קליק|คลิก|nhấp|क्लिक"
).search
_OTHER_HEADING = re.compile("impres|posi[tcz]i|priorit|status|ctr|words|size|depth").search
_WHOLE_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}([.,'’\s])(?:\d{2,3}\2){0,3}\d{3})(?:[.,]00?)?").fullmatch
_STATUSES = {str(status.value) for status in HTTPStatus}


def read_clicks(body: bytes, origin: str, note: Note = lambda _: None) -> dict[str, int]:
    """Clicks by page key. Paths are taken to be at `origin`. Of two periods, the first is read."""
    table = table_of_urls(body, has_figures=True)
    pages = pages_in(table, page_column(table), note)
    column = _clicks_column(table, [row for row, _ in pages])
    clicks: Counter[str] = Counter()
    for row, url in pages:
        number = _whole_number(row.cell(column))
        if number is None:
            raise bad_cell(row, column, "is not a whole number of clicks")
        clicks[key_of(url, origin)] += number
    return dict(clicks)


def _clicks_column(table: Table, rows: list[Row]) -> int:
    width = max(len(row.cells) for row in rows)
    cells = {column: [row.cell(column) for row in rows] for column in range(width)}
    named = [column for column in cells if _CLICKS_HEADING(table.heading(column))]
    for column in named:
        if not any("%" in cell for cell in cells[column]):
            return column
    # In Search Console's order, clicks are the first figure after the URL, and never exceed impressions.
    figures = [c for c in range(page_column(table) + 1, width) if any(map(IS_FIGURE, cells[c]))]
    if not figures or _OTHER_HEADING(table.heading(figures[0])) or _STATUSES.issuperset(cells[figures[0]]):
        raise TableError(
            "the table has no column of clicks; export the pages of Search Console's Performance"
        )
    first, *others = ([_whole_number(cell) or 0 for cell in cells[column]] for column in figures)
    if not others or any(all(map(int.__le__, first, other)) for other in others):
        return figures[0]
    raise TableError(f'it is not clear which of {table.names(figures)} has the clicks; head it "Clicks"')


def _whole_number(cell: str) -> int | None:
    """Clicks have no fractions, so a point or comma before three digits marks thousands."""
    if cell in NO_VALUE:
        return 0
    found = _WHOLE_NUMBER(cell)
    return int(re.sub(r"\D", "", found[1])) if found else None
