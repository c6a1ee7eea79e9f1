"""Tables of URLs or sites.

Headings come in any language, so columns are found by their content. A heading only decides between columns
that are alike. A table that cannot be used raises TableError.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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
Note = Callable[[str], None]

_IS_URL = re.compile(r"https?://|/(?!/)", re.IGNORECASE).match
_IS_SITE = re.compile(
    r"https?://.+|(?:[\w\u0300-\u036f-]+\.)+[^\W\d][\w-]+\.?(?::\d+)?(?:/\S*)?", re.IGNORECASE
).fullmatch
_MEANT_AS_URL = re.compile(r"\S*(?://|[^\W\d]\.[^\W\d]{2}|[^\W\d]{2}/)").match
_ANCHOR = re.compile(r"#(?![!/]).*")  # `#/` and `#!` name the pages of a single-page application
IS_FIGURE = re.compile(r"[-+]?\d[\d.,'’\s]*").fullmatch
NO_VALUE = ("", "-", "–", "—")
GONE = ("404", "410")  # in place of a target
_LINK_STATUSES = {"200", "403", "404", "500", "503"}  # what a crawler found, and no map asks for

PAGE_HEADING = re.compile(r"(?:page )?(?:url|address|adresse|page|loc)s?").fullmatch
# In a redirect map this is the old URL. In a crawler's report it is a page that links to the URL in question.
SOURCE_HEADING = re.compile(
    r"\b(?:sources?|from|origin|origen|origine|von|quelle?|referr?\w+|parent|found (?:on|at))\b"
).search
LINK_HEADING = re.compile(r"\b(?:anchor|anker\w*|ancre|link text)\b").search
OLD_HEADING = re.compile(
    r"\b(?:old|from|source|origin\w*|alte?|von|quelle?|ancien\w*|antig\w+|origen|vecchi\w|oude?)\b|旧"
).search
NEW_HEADING = re.compile(
    r"\b(?:new|to|target|destin\w+|final|neue?|nach|ziel|nouve\w+|cible|nuev\w|nuov\w|nov\w|nieuwe?)\b|新"
).search


class Record(NamedTuple):
    row: int  # its number, for messages
    values: dict[str, str]  # without the empty ones
    mistake: str = ""  # with the row's number; then there are no values


@dataclass(frozen=True)
class Table:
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


def read_urls(body: bytes, note: Note = lambda _: None) -> list[str]:
    """Each page once, as written: a URL or a path."""
    table = table_of_urls(body)
    return list(dict.fromkeys(url for _, url in pages_in(table, page_column(table), note)))


def parse_table(body: bytes, url: str) -> Document | Failure:
    """The table as a sitemap at `url`. This one function returns its error."""
    collector, notes = Collector(url), list[str]()
    try:
        for page in read_urls(body, notes.append):
            collector.add_page(page)
        return replace(collector.document(FileKind.TEXT), notes=tuple(notes))
    except (TableError, Damaged) as error:
        return Failure(str(error))


def read_records(body: bytes, columns: Sequence[str] = (), note: Note = lambda _: None) -> list[Record]:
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
            raise bad_cell(row, columns["url"], "is neither a URL nor a domain")
        return Record(row.number, {name: _text(row, c) for name, c in columns.items() if row.cell(c)})
    except TableError as error:
        return Record(row.number, {}, str(error))


def table_of_urls(body: bytes, has_figures: bool = False) -> Table:
    return _find_table(read_sheets(body, has_figures=has_figures), _IS_URL)


def _find_table(sheets: list[Sheet], is_wanted: _Test) -> Table:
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


def _table_in(sheet: Sheet, is_wanted: _Test) -> Table | None:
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
        >= max(1, sum(row.cell(column) not in (*NO_VALUE, *GONE) for row in data))
    ]
    return Table(rows[header] if header >= 0 else Row(0, []), data, columns) if columns else None


def _header_position(rows: list[Row], with_url: list[int], column: int) -> int:
    """-1 if there is no header. A title may stand above it, and a total or a mistyped URL below."""
    first, *later = with_url
    above = [position for position in range(first) if _has_only_words(rows[position], column)]
    if named := [position for position in above if PAGE_HEADING(rows[position].cell(column).lower())]:
        return named[-1]
    if later and not any(map(IS_FIGURE, rows[first].cells)):
        # The first URL may be the site's, in the title.
        for position in range(first + 1, later[0]):
            if _has_only_words(rows[position], column) and len(list(filter(None, rows[position].cells))) > 1:
                return position
    if above:
        return above[-1]
    return -1 if first and _MEANT_AS_URL(rows[first - 1].cell(column)) else first - 1


def _has_only_words(row: Row, column: int) -> bool:
    is_value = (_IS_URL(cell) or _IS_SITE(cell) or IS_FIGURE(cell) for cell in row.cells)
    return bool(row.cell(column)) and not any(is_value)


def page_column(table: Table) -> int:
    """A crawler's export also has canonicals and the targets of redirects, which repeat or have gaps."""
    sources = table.headed(SOURCE_HEADING)
    old = [column for column in table.headed(OLD_HEADING) if column not in sources]
    named = sorted({*table.headed(PAGE_HEADING), *old})
    if not named and sources and len(table.columns) > 1:
        if not _is_plain_map(table, sources[0]):
            raise TableError(
                f"it is not clear which of {table.names(table.columns)} has the pages; "
                'give that column the heading "URL"'
            )
        named = sources
    return max(named or table.columns, key=lambda column: len(set(table.urls_in(column))))


def _is_plain_map(table: Table, source: int) -> bool:
    """Each source once with its target, and neither the anchors nor the statuses of a report of links."""
    sources = table.urls_in(source)
    others = (cell for row in table.rows for n, cell in enumerate(row.cells) if n not in table.columns)
    return (
        len(table.columns) == 2
        and bool(table.headed(NEW_HEADING))
        and len(set(sources)) == len(sources)
        and not table.has_heading(LINK_HEADING)
        and _LINK_STATUSES.isdisjoint(others)
    )


def pages_in(table: Table, column: int, note: Note) -> list[tuple[Row, str]]:
    """An export has what strangers linked to: URLs with a campaign's parameters, and a few that are none."""
    # A sitemap's URLs are its pages, whatever parameters they have.
    is_sitemap = table.has_heading(lambda heading: heading == "lastmod")
    pages, unusable = [], []
    for row in rows_with_a_url(table, column):
        if _IS_URL(row.cell(column)) and _fault_of(_ANCHOR.sub("", _text(row, column))):
            unusable.append(row)
        else:
            url = url_in(row, column)
            pages.append((row, url if is_sitemap else without_tracking(url)))
    if unusable:
        first = unusable[0]
        cause = bad_cell(first, column, _fault_of(_ANCHOR.sub("", first.cell(column))))
        if len(unusable) >= len(pages):
            raise cause
        note(f"Left out: {counted(len(unusable), 'row')} without a usable URL. See {cause}.")
    return pages


def rows_with_a_url(table: Table, column: int) -> Iterator[Row]:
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


def url_in(row: Row, column: int) -> str:
    url = _ANCHOR.sub("", _text(row, column))
    if fault := _fault_of(url):
        raise bad_cell(row, column, fault)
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
        raise bad_cell(row, column, "is not UTF-8 text; save the table as .xlsx or as CSV UTF-8")
    return row.cell(column)


def _absolute(url: str, origin: str) -> str:
    return origin + url if url.startswith("/") else url


def key_of(url: str, origin: str) -> str:
    whole = _absolute(url, origin)
    return page_key(whole) or whole


def _quoted(text: str) -> str:
    return '"' + "".join(c if c.isprintable() else " " for c in shorten(text, 80)) + '"'


def bad_cell(row: Row, column: int, fault: str) -> TableError:
    return TableError(f"row {row.number:,}: {_quoted(row.cell(column))} {fault}")
