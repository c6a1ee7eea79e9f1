"""Tables of URLs, clicks, redirects or sites.

Headings come in any language, so columns are found by their content. A heading only decides between columns
that are alike. Every function takes a file's bytes, and raises TableError.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import NamedTuple

from sitemon.model.address import page_key
from sitemon.model.file import Document, Failure, FileKind
from sitemon.model.text import counted, shorten
from sitemon.model.url_parts import without_tracking
from sitemon.parse.collector import Collector, Damaged
from sitemon.parse.sheets import (
    OLD_EXCEL_START,
    ZIP_START,
    Row,
    Sheet,
    TableError,
    find_delimiter,
    opening_lines,
    read_sheets,
)

_Test = Callable[[str], object]
_Note = Callable[[str], None]

_IS_URL = re.compile(r"https?://|/(?!/)", re.IGNORECASE).match
_IS_SITE = re.compile(
    r"https?://.+|(?:[\w\u0300-\u036f-]+\.)+[^\W\d][\w-]+\.?(?::\d+)?(?:/\S*)?", re.IGNORECASE
).fullmatch
_MEANT_AS_URL = re.compile(r"\S*(?://|[^\W\d]\.[^\W\d]{2}|[^\W\d]{2}/)").match
_ANCHOR = re.compile(r"#(?![!/]).*")  # `#/` and `#!` name the pages of a single-page application
_IS_FIGURE = re.compile(r"[-+]?\d[\d.,'’\s]*").fullmatch
_WHOLE_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}([.,'’\s])(?:\d{2,3}\2){0,3}\d{3})(?:[.,]00?)?").fullmatch
_NO_VALUE = ("", "-", "–", "—")
_GONE = ("404", "410")  # in place of a target
_IS_SLUG = re.compile(r"[a-z0-9][^\sA-Z]*").fullmatch
_LINK_STATUSES = {"200", "403", "404", "500", "503"}  # what a crawler found, and no map asks for
_STATUSES = {str(status.value) for status in HTTPStatus}

_PAGE_HEADING = re.compile(r"(?:page )?(?:url|address|adresse|page|loc)s?").fullmatch
# In a redirect map this is the old URL. In a crawler's report it is a page that links to the URL in question.
_SOURCE_HEADING = re.compile(
    r"\b(?:sources?|from|origin|origen|origine|von|quelle?|referr?\w+|parent|found (?:on|at))\b"
).search
_LINK_HEADING = re.compile(r"\b(?:anchor|anker\w*|ancre|link text)\b").search
_CLICKS_HEADING = re.compile(
    "cli[cq]|kli[kc]|клик|клік|κλικ|クリック|点击|點擊|클릭|t[ıi]klama|kattint|napsaut|نقر|קליק|คลิก|nhấp|क्लिक"
).search
_OTHER_HEADING = re.compile("impres|posi[tcz]i|priorit|status|ctr|words|size|depth").search
_OLD_HEADING = re.compile(
    r"\b(?:old|from|source|origin\w*|alte?|von|quelle?|ancien\w*|antig\w+|origen|vecchi\w|oude?)\b|旧"
).search
_NEW_HEADING = re.compile(
    r"\b(?:new|to|target|destin\w+|final|neue?|nach|ziel|nouve\w+|cible|nuev\w|nuov\w|nov\w|nieuwe?)\b|新"
).search


class Record(NamedTuple):
    row: int  # its number, for messages
    values: dict[str, str]  # without the empty ones
    mistake: str = ""  # with the row's number; then there are no values


@dataclass(frozen=True)
class _Table:
    header: Row  # it has no cells if there is none
    rows: list[Row]
    columns: list[int]  # those of URLs

    def heading(self, column: int) -> str:
        """In lower case, with a space between its words."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.header.cell(column))
        return " ".join(re.split(r"[\s_:*-]+", spaced.casefold())).strip()

    def has_heading(self, fits: _Test) -> bool:
        return any(fits(self.heading(column)) for column in range(len(self.header.cells)))

    def headed(self, fits: _Test) -> list[int]:
        """Of the columns of URLs."""
        return [column for column in self.columns if fits(self.heading(column))]

    def urls_in(self, column: int) -> list[str]:
        return [row.cell(column) for row in self.rows if _IS_URL(row.cell(column))]

    def names(self, columns: Sequence[int]) -> str:
        return ", ".join(_quoted(self.header.cell(c) or f"column {c + 1}") for c in columns)


def is_table(body: bytes) -> bool:
    """False for XML, and for a text sitemap: one URL a line, with no heading."""
    if body.startswith((ZIP_START, OLD_EXCEL_START)):
        return True
    lines = opening_lines(body)
    if not lines or lines[0].startswith(("<", "{")) or any(line.startswith(("<?", "<url")) for line in lines):
        return False
    try:
        return bool(find_delimiter(lines)) or not _IS_URL(lines[0].lstrip('"'))
    except TableError:
        return True  # so that reading it names the doubt


def read_urls(body: bytes, note: _Note = lambda _: None) -> list[str]:
    """Each page once, as written: a URL or a path."""
    table = _find_table(read_sheets(body), _IS_URL)
    return list(dict.fromkeys(url for _, url in _pages(table, _page_column(table), note)))


def parse_table(body: bytes, url: str) -> Document | Failure:
    """The table as a sitemap at `url`. This one function returns its error."""
    collector, notes = Collector(url), list[str]()
    try:
        for page in read_urls(body, notes.append):
            collector.add_page(page)
        return replace(collector.document(FileKind.TEXT), notes=tuple(notes))
    except (TableError, Damaged) as error:
        return Failure(str(error))


def read_clicks(body: bytes, origin: str, note: _Note = lambda _: None) -> dict[str, int]:
    """Clicks by page key. Paths are taken to be at `origin`. Of two periods, the first is read."""
    table = _find_table(read_sheets(body, has_figures=True), _IS_URL)
    pages = _pages(table, _page_column(table), note)
    column = _clicks_column(table, [row for row, _ in pages])
    clicks: Counter[str] = Counter()
    for row, url in pages:
        number = _whole_number(row.cell(column))
        if number is None:
            raise _bad_cell(row, column, "is not a whole number of clicks")
        clicks[_key(url, origin)] += number
    return dict(clicks)


def read_redirect_map(body: bytes, origin: str) -> dict[str, str]:
    """The new key by the old. Paths are at `origin`. A row with no target, or with 410, is left out."""
    table = _find_table(read_sheets(body), _IS_URL)
    return {old: new for old, new in _targets(table, *_map_columns(table), origin).items() if new}


def read_old_urls(body: bytes, origin: str, note: _Note = lambda _: None) -> dict[str, str | None]:
    """A redirect map, or just its old side. A row that is meant to be gone is left out."""
    table = _find_table(read_sheets(body), _IS_URL)
    if len(table.columns) < 2:
        table = replace(table, columns=sorted({*table.columns, *_headed_as_a_map(table)}))
    is_map = len(table.columns) > 1 and not _has_pages_and_their_sources(table)
    old, new = _map_columns(table) if is_map else (_page_column(table), None)
    for row in table.rows:
        if "*" in row.cell(old):
            raise _bad_cell(row, old, "is a pattern; list the URLs that it stands for")
    if new is not None:
        return _targets(table, old, new, origin)
    _refuse_slugs(table, old)
    return dict.fromkeys(_key(url, origin) for _, url in _pages(table, old, note))


def read_records(body: bytes, columns: Sequence[str] = (), note: _Note = lambda _: None) -> list[Record]:
    """Rows of sites. Each has `url`, a URL or a domain, and those of `columns` that headings name."""
    table = _find_table(read_sheets(body), _IS_SITE)
    headings = {table.heading(c).replace(" ", ""): c for c in reversed(range(len(table.header.cells)))}
    named = {name: headings[name] for name in ("url", *columns) if name in headings}
    if "url" not in named:
        unnamed = [column for column in table.columns if column not in named.values()]
        if len(unnamed) != 1:
            raise TableError('it is not clear which column has the sites; give it the heading "url"')
        named["url"] = unnamed[0]
    if unread := [text for text, column in headings.items() if text and column not in named.values()]:
        note(f"Not read, since the heading is unknown: {', '.join(map(_quoted, unread[::-1][:10]))}.")
    return [_record(row, named) for row in table.rows if row.cells != table.header.cells]


def _record(row: Row, columns: dict[str, int]) -> Record:
    """A bad row raises nothing, so that the mistakes of all rows can be named at once."""
    try:
        if not _IS_SITE(_text(row, columns["url"])):
            raise _bad_cell(row, columns["url"], "is neither a URL nor a domain")
        return Record(row.number, {name: _text(row, c) for name, c in columns.items() if row.cell(c)})
    except TableError as error:
        return Record(row.number, {}, str(error))


def _find_table(sheets: list[Sheet], is_wanted: _Test) -> _Table:
    found = [(sheet, table) for sheet in sheets if (table := _table_in(sheet, is_wanted))]
    if len(sheets) > 1 and is_wanted is _IS_URL:
        found = [(sheet, table) for sheet, table in found if not _is_list_of_settings(sheet)]
    if len(found) > 1:
        # Search Console's list of queries may mention a URL.
        found = [(sheet, table) for sheet, table in found if 2 * len(table.rows) >= len(sheet.rows)] or found
    if len(found) > 1:
        names = ", ".join(_quoted(sheet.name) for sheet, _ in found[:5])
        raise TableError(f"several sheets or files in it have URLs ({names}); save one of them alone")
    if not found:
        wanted = "URLs that start with https://, http:// or /" if is_wanted is _IS_URL else "domains"
        raise TableError(f"the table has no column of {wanted}")
    return found[0][1]


def _is_list_of_settings(sheet: Sheet) -> bool:
    """Search Console's filters and metadata: labels and values, of which one is a sitemap or a page."""
    has_labels = all(len(row.cells) <= 2 and not _IS_URL(row.cell(0)) for row in sheet.rows)
    return has_labels and sum(bool(_IS_URL(row.cell(1))) for row in sheet.rows) == 1


def _table_in(sheet: Sheet, is_wanted: _Test) -> _Table | None:
    rows = [row for row in sheet.rows if not row.cells[0].startswith("#") or row.cells[0] == "#"]
    counts = Counter(column for row in rows for column, cell in enumerate(row.cells) if is_wanted(cell))
    if not counts:
        return None
    main = max(counts, key=counts.__getitem__)
    header = _header_position(rows, [n for n, row in enumerate(rows) if is_wanted(row.cell(main))], main)
    data = rows[header + 1 :]
    columns = [
        column
        for column in sorted(counts)
        if 2 * sum(bool(is_wanted(row.cell(column))) for row in data)
        >= max(1, sum(row.cell(column) not in (*_NO_VALUE, *_GONE) for row in data))
    ]
    return _Table(rows[header] if header >= 0 else Row(0, []), data, columns) if columns else None


def _header_position(rows: list[Row], with_url: list[int], column: int) -> int:
    """-1 if there is no header. A title may stand above it, and a total or a mistyped URL below."""
    first, *later = with_url
    above = [position for position in range(first) if _has_only_words(rows[position], column)]
    if named := [position for position in above if _PAGE_HEADING(rows[position].cell(column).lower())]:
        return named[-1]
    if later and not any(map(_IS_FIGURE, rows[first].cells)):
        # The first URL may be the site's, in the title.
        for position in range(first + 1, later[0]):
            if _has_only_words(rows[position], column) and len(list(filter(None, rows[position].cells))) > 1:
                return position
    if above:
        return above[-1]
    return -1 if first and _MEANT_AS_URL(rows[first - 1].cell(column)) else first - 1


def _has_only_words(row: Row, column: int) -> bool:
    is_value = (_IS_URL(cell) or _IS_SITE(cell) or _IS_FIGURE(cell) for cell in row.cells)
    return bool(row.cell(column)) and not any(is_value)


def _page_column(table: _Table) -> int:
    """A crawler's export also has canonicals and the targets of redirects, which repeat or have gaps."""
    sources = table.headed(_SOURCE_HEADING)
    old = [column for column in table.headed(_OLD_HEADING) if column not in sources]
    named = sorted({*table.headed(_PAGE_HEADING), *old})
    if not named and sources and len(table.columns) > 1:
        if not _is_plain_map(table, sources[0]):
            raise TableError(
                f"it is not clear which of {table.names(table.columns)} has the pages; "
                'give that column the heading "URL"'
            )
        named = sources
    return max(named or table.columns, key=lambda column: len(set(table.urls_in(column))))


def _is_plain_map(table: _Table, source: int) -> bool:
    """Each source once with its target, and neither the anchors nor the statuses of a report of links."""
    sources = table.urls_in(source)
    others = (cell for row in table.rows for n, cell in enumerate(row.cells) if n not in table.columns)
    return (
        len(table.columns) == 2
        and bool(table.headed(_NEW_HEADING))
        and len(set(sources)) == len(sources)
        and not table.has_heading(_LINK_HEADING)
        and _LINK_STATUSES.isdisjoint(others)
    )


def _has_pages_and_their_sources(table: _Table) -> bool:
    """Such as a report of 404s with the pages that link to them. Two bare columns might be a map too."""
    return (
        len(table.columns) == 2 < len(table.header.cells)
        and bool(table.headed(_PAGE_HEADING) and table.headed(_SOURCE_HEADING))
        and any(cell in _GONE for row in table.rows for cell in row.cells)
    )


def _map_columns(table: _Table) -> tuple[int, int]:
    if len(table.columns) < 2:
        raise TableError("a redirect map needs two columns of URLs or paths: the old and the new")
    headings = {column: table.heading(column) for column in table.columns}
    new = [column for column, heading in headings.items() if _NEW_HEADING(heading)]
    old = [column for column, heading in headings.items() if _OLD_HEADING(heading) or _PAGE_HEADING(heading)]
    old = old or [column for column in table.columns if column not in new]
    new = new or [column for column in table.columns if column not in old]
    if table.has_heading(_LINK_HEADING):
        raise TableError(
            'the table lists links, not redirects; keep only the columns of "old" and "new" URLs'
        )
    if len(old) == len(new) == 1 and old != new:
        return old[0], new[0]
    if len(table.columns) == 2 and not (table.headed(_SOURCE_HEADING) and table.headed(_PAGE_HEADING)):
        return table.columns[0], table.columns[1]
    raise TableError(
        f'several columns have URLs ({table.names(table.columns)}); head two of them "old" and "new"'
    )


def _headed_as_a_map(table: _Table) -> Iterator[int]:
    """Columns with a heading such as "old" or "target", whatever they hold, apart from counts."""
    for column in range(len(table.header.cells)):
        cells = (row.cell(column) for row in table.rows)
        is_named = _OLD_HEADING(table.heading(column)) or _NEW_HEADING(table.heading(column))
        if is_named and not any(_IS_FIGURE(cell) and cell not in _GONE for cell in cells):
            yield column


def _refuse_slugs(table: _Table, column: int) -> None:
    """A path without its first slash would pass for a note."""
    for row in table.rows:
        if _IS_SLUG(row.cell(column)) and row.cells != table.header.cells:
            _url(row, column)


def _targets(table: _Table, old: int, new: int, origin: str) -> dict[str, str | None]:
    _refuse_slugs(table, old)
    targets: dict[str, str | None] = {}
    for row in _rows_with_a_url(table, old):
        key = _key(_url(row, old), origin)
        if row.cell(new) in _NO_VALUE:
            targets.setdefault(key, None)
        elif row.cell(new) not in _GONE:
            target = _key(_url(row, new), origin)
            if targets.get(key) not in (None, target):
                raise _bad_cell(row, old, "has another target in an earlier row; keep one of the two")
            targets[key] = target
    return targets


def _clicks_column(table: _Table, rows: list[Row]) -> int:
    width = max(len(row.cells) for row in rows)
    cells = {column: [row.cell(column) for row in rows] for column in range(width)}
    named = [column for column in cells if _CLICKS_HEADING(table.heading(column))]
    for column in named:
        if not any("%" in cell for cell in cells[column]):
            return column
    # In Search Console's order, clicks are the first figure after the URL, and never exceed impressions.
    figures = [c for c in range(_page_column(table) + 1, width) if any(map(_IS_FIGURE, cells[c]))]
    if not figures or _OTHER_HEADING(table.heading(figures[0])) or _STATUSES.issuperset(cells[figures[0]]):
        raise TableError(
            "the table has no column of clicks; export the pages of Search Console's Performance"
        )
    first, *others = ([_whole_number(cell) or 0 for cell in cells[column]] for column in figures)
    if not others or any(all(map(int.__le__, first, other)) for other in others):
        return figures[0]
    raise TableError(f'it is not clear which of {table.names(figures)} has the clicks; head it "Clicks"')


def _pages(table: _Table, column: int, note: _Note) -> list[tuple[Row, str]]:
    """An export has what strangers linked to: URLs with a campaign's parameters, and a few that are none."""
    # A sitemap's URLs are its pages, whatever parameters they have.
    is_sitemap = table.has_heading(lambda heading: heading == "lastmod")
    pages, unusable = [], []
    for row in _rows_with_a_url(table, column):
        if _IS_URL(row.cell(column)) and _fault_of(_ANCHOR.sub("", _text(row, column))):
            unusable.append(row)
        else:
            url = _url(row, column)
            pages.append((row, url if is_sitemap else without_tracking(url)))
    if unusable:
        first = unusable[0]
        cause = _bad_cell(first, column, _fault_of(_ANCHOR.sub("", first.cell(column))))
        if len(unusable) >= len(pages):
            raise cause
        note(f"Left out: {counted(len(unusable), 'row')} without a usable URL. See {cause}.")
    return pages


def _rows_with_a_url(table: _Table, column: int) -> Iterator[Row]:
    """Also those with a mistyped one. A row with none, such as a total, is passed over."""
    width = len(table.header.cells)
    for row in table.rows:
        cell = row.cell(column)
        if _IS_URL(cell) or _MEANT_AS_URL(cell):
            if width > 1 and any(row.cells[width:]):
                raise TableError(
                    f"row {row.number:,} has more cells than the headings; "
                    "put quotation marks around a URL or a number that has a comma"
                )
            yield row


def _url(row: Row, column: int) -> str:
    url = _ANCHOR.sub("", _text(row, column))
    if fault := _fault_of(url):
        raise _bad_cell(row, column, fault)
    return url


def _fault_of(url: str) -> str:
    if re.search(r"\s(?:https?:/)?/", url):
        return "has more than one URL; give each a cell of its own"
    if "\n" in url:
        return "has a line break"
    if not _IS_URL(url):
        return "is not a URL that starts with https://, http:// or /"
    return "" if page_key(_absolute(url, "https://site.invalid")) else "is not a valid URL"


def _text(row: Row, column: int) -> str:
    if "\ufffd" in row.cell(column):
        raise _bad_cell(row, column, "is not UTF-8 text; save the table as .xlsx or as CSV UTF-8")
    return row.cell(column)


def _absolute(url: str, origin: str) -> str:
    return origin + url if url.startswith("/") else url


def _key(url: str, origin: str) -> str:
    whole = _absolute(url, origin)
    return page_key(whole) or whole


def _whole_number(cell: str) -> int | None:
    """Clicks have no fractions, so a point or comma before three digits marks thousands."""
    if cell in _NO_VALUE:
        return 0
    found = _WHOLE_NUMBER(cell)
    return int(re.sub(r"\D", "", found[1])) if found else None


def _quoted(text: str) -> str:
    return '"' + "".join(c if c.isprintable() else " " for c in shorten(text, 80)) + '"'


def _bad_cell(row: Row, column: int, fault: str) -> TableError:
    return TableError(f"row {row.number:,}: {_quoted(row.cell(column))} {fault}")
