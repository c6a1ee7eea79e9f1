"""The cells of a CSV file, a workbook or a zip of CSV files. `table` finds out what they mean."""

import csv
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import webencodings

from sitemon.model.errors import UsageError

MAX_TABLE_BYTES = 100_000_000  # after unpacking
MAX_ROWS = 1_048_576  # as in a spreadsheet
MAX_CELLS = 10_000_000

ZIP_START = b"PK\x03\x04"
OLD_EXCEL_START = b"\xd0\xcf\x11\xe0"

_DAMAGED = "the workbook is damaged; save it again as .xlsx or CSV"
_MAX_ZIP_MEMBERS = 1_000
_SAMPLE_CHARACTERS = 200_000
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\w\s]|\t)').match
_HAS_URL = re.compile(r"""(?:^|[\t;,|])[ "']*(?:https?://|/)""", re.IGNORECASE).search
# Nothing, a URL, a date, a percentage, or text with a space or a quote.
_NO_PART_OF_A_URL = re.compile(r'$|https?://|/|\d{4}-\d\d-\d\d($|T)|[\d.,]+%$|.*[\s"]').match
_FIGURE = re.compile(r"[\d.,]+").fullmatch
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>(?!</)""")
_HAS_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s>])(?![^<>]*\sr=)").search
_CELL_PLACE = re.compile(r"([A-Za-z]*)([0-9]{0,12})").fullmatch
_SHARED_CELL = re.compile(
    rb"""\bt\s*=\s*["']s["'](?:[^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})</(?:\w+:)?v>\s*</)?"""
)


class TableError(UsageError):
    """The text names the cause, but not the file."""


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    name: str
    rows: list[Row]  # without the empty ones


@contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """A table's bytes. Whatever is wrong with it is told with the file's name."""
    try:
        with path.open("rb") as file:
            body = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        yield body
    except TableError as error:
        raise UsageError(f"Cannot read {path}: {error}.") from None


def read_sheets(body: bytes, has_figures: bool = False) -> list[Sheet]:
    """With `has_figures`, `https://shop.example/a,12` is two cells. Without, it is refused."""
    if len(body) > MAX_TABLE_BYTES:
        raise _too_large()
    if body.startswith(OLD_EXCEL_START):
        raise TableError("the file is an old .xls workbook or has a password; save it as .xlsx or CSV")
    if not body.startswith(ZIP_START):
        return [Sheet("", _csv_rows(body, has_figures))]
    files = _unzip(body)
    if "xl/workbook.xml" in files:
        return list(_workbook_sheets(files))
    names = [name for name in files if name.lower().endswith((".csv", ".tsv")) and "/._" not in f"/{name}"]
    if not names:
        raise TableError("the file is a zip without a CSV file in it; save the table as .xlsx or CSV")
    return [Sheet(name, _csv_rows(files[name], has_figures)) for name in names]


def opening_lines(body: bytes) -> list[str]:
    """The first lines that are neither empty nor comments."""
    lines = _decode(body[:_SAMPLE_CHARACTERS]).splitlines()
    if len(body) > _SAMPLE_CHARACTERS:
        lines.pop()  # it is cut
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def find_delimiter(lines: list[str], has_figures: bool = False) -> str | None:
    """None for one column. Commas and semicolons occur in URLs too, so they need more than a count."""
    if declared := lines and _DECLARED_DELIMITER(lines[0]):
        return declared[1]
    first = next((number for number, line in enumerate(lines) if _HAS_URL(line)), None)
    header, data = (lines[first - 1], lines[first:]) if first else ("", lines)
    unquoted = [re.sub('"[^"]*"', '"', line) for line in data]
    counts = {mark: sum(mark in line for line in [header, *unquoted]) for mark in "\t;,|"}
    mark = max(counts, key=counts.__getitem__)
    split = [line.split(mark) for line in unquoted if mark in line]
    if first is None or mark == "\t":
        return mark if counts[mark] else None
    if 2 * len(split) <= len(data):
        # Rows may leave off their last cells. A title has a space after its comma.
        return mark if re.search(rf"\{mark}\S", header) else None
    if mark in header or not all(_HAS_URL(cells[0]) for cells in split[:3]):
        return mark
    if 2 * sum(any(map(_NO_PART_OF_A_URL, cells[1:])) for cells in split) > len(data):
        return mark
    if len(split) < len(data) or not all(_FIGURE(cell) for cells in split for cell in cells[1:]):
        return None
    if has_figures:
        return mark
    if header:
        return None
    raise TableError(
        f'in "{data[0][:80]}" the figures may be columns or the end of the URL; '
        "add a first row with a heading for each column"
    )


def _decode(body: bytes) -> str:
    """Headings in another encoding do no harm. A cell that is used is checked for U+FFFD."""
    return str(webencodings.decode(body, "utf-8")[0])


def _csv_rows(body: bytes, has_figures: bool) -> list[Row]:
    text = _decode(body).rstrip("\x1a")
    if "\0" in text:
        raise TableError("the file is not a table in UTF-8; save it as .xlsx or as CSV UTF-8")
    delimiter = find_delimiter(opening_lines(body), has_figures) or "\0"
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS or text.count(delimiter) > MAX_CELLS:
        raise _too_many_cells()
    # A comment's quotes must not open a cell. A heading may be "#", though.
    lines = ("\n" if line.startswith("# ") else line for line in io.StringIO(text, newline=""))
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, number = [], 1
    try:
        for cells in reader:
            if row := _row(number, cells):
                rows.append(row)
            number = reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"row {number:,} has a quotation mark out of place or a huge cell ({error})"
        ) from None
    return rows


def _row(number: int, cells: Iterable[str]) -> Row | None:
    stripped = [cell.strip().strip("\ufeff\u200b") for cell in cells]
    return Row(number, stripped) if any(stripped) else None


def _unzip(body: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            members = archive.infolist()
            if len(members) > _MAX_ZIP_MEMBERS:
                raise TableError(f"the zip holds more than the limit of {_MAX_ZIP_MEMBERS:,} files")
            if sum(member.file_size for member in members) > MAX_TABLE_BYTES:
                raise _too_large()
            return {member.filename: _unzip_member(archive, member) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise TableError("the zip or workbook is damaged or cut off; download or save it again") from None


def _unzip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile stops at the declared size only for these two methods, and only if it is asked for a size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        raise TableError("the zip has a password or an unusual compression; unpack it and name the table")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _workbook_sheets(files: dict[str, bytes]) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    if sum(map(_cells_spanned, files.values())) > MAX_CELLS:
        raise _too_many_cells()
    if _repeats_a_sheet(files):  # each file was counted once
        raise TableError(_DAMAGED)
    shared = [xml for name, xml in files.items() if name.lower().endswith("sharedstrings.xml")]
    if len(shared) > 1:
        raise TableError(_DAMAGED)
    if shared and _shared_text(files.values(), _string_lengths(shared[0])) > MAX_TABLE_BYTES:
        raise _too_large()
    # Packed anew, so that calamine gets only the bytes that were counted.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    packed.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(packed)
        cells_read = 0
        for tab in workbook.sheets_metadata:
            if tab.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(tab.name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                if (cells_read := cells_read + (last_row + 1) * (last_column + 1)) > MAX_CELLS:
                    raise _too_many_cells()
                values = sheet.to_python(skip_empty_area=False)
                rows = (_row(number, map(_as_text, cells)) for number, cells in enumerate(values, 1))
                yield Sheet(tab.name, list(filter(None, rows)))
    except CalamineError:
        raise TableError(_DAMAGED) from None


def _repeats_a_sheet(files: dict[str, bytes]) -> bool:
    """Whether two tabs lead to one file, which would be read once for each."""
    links = _elements(files.get("xl/_rels/workbook.xml.rels", b"<none/>"), "Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    paths = [targets.get(tab.get("id"), "") for tab in _elements(files["xl/workbook.xml"], "sheet")]
    sheets = [posixpath.normpath(path.lower()).lstrip("/").removeprefix("xl/") for path in paths if path]
    return len(set(sheets)) < len(sheets)


def _elements(xml: bytes, wanted: str) -> list[dict[str, str]]:
    """The attributes of each element of that name, without their prefixes."""
    found, parser = [], expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == wanted:
            found.append({name.rpartition(":")[2]: value for name, value in attributes.items()})

    parser.StartElementHandler = start
    _parse(parser, xml)
    return found


def _parse(parser: expat.XMLParserType, xml: bytes) -> None:
    try:
        parser.Parse(xml, True)
    except expat.ExpatError:
        raise TableError(_DAMAGED) from None


def _cells_spanned(xml: bytes) -> int:
    """calamine sets memory aside for every cell up to the last one, filled or not."""
    if b"sheetData" in xml and _HAS_UNPLACED_CELL(xml):
        return _cells_spanned_in_order(xml)
    width = height = 0
    for cell in _FILLED_CELL.finditer(xml):
        width, height = max(width, _column_number(cell[1])), max(height, int(cell[2]))
    return width * height


def _cells_spanned_in_order(xml: bytes) -> int:
    """The slow way, for a sheet with cells that name no place, and so follow the one before."""
    row = column = width = height = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, width, height
        name = tag.rpartition(":")[2]
        if name in ("row", "c"):
            if not (place := _CELL_PLACE(attributes.get("r", ""))):
                raise TableError(_DAMAGED)
            row = max(row + (name == "row"), int(place[2] or 0))
            column = 0 if name == "row" else _column_number(place[1].encode()) or column + 1
        elif name in ("v", "is"):
            width, height = max(width, column), max(height, row)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    _parse(parser, xml)
    return width * height


def _column_number(letters: bytes) -> int:
    column = 0
    for letter in islice(letters.upper(), 8):
        column = 26 * column + letter - ord("A") + 1
    return column


def _string_lengths(xml: bytes) -> list[int]:
    """Of a workbook's shared strings, in their order."""
    lengths, parser = [0], expat.ParserCreate()

    def start(tag: str, _: object) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def text(characters: str) -> None:
        lengths[-1] += len(characters)

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    _parse(parser, xml)
    return lengths[1:]


def _shared_text(files: Iterable[bytes], lengths: list[int]) -> int:
    """calamine copies a shared string into every cell that names it. An unclear one counts as the longest."""
    longest = max(lengths, default=0)
    named = (int(cell[1] or len(lengths)) for xml in files for cell in _SHARED_CELL.finditer(xml))
    return sum(lengths[number] if number < len(lengths) else longest for number in named)


def _as_text(value: object) -> str:
    if isinstance(value, float):
        # Six decimals, because 1.234 would read as a thousand and more.
        return str(int(value)) if value.is_integer() else f"{value:.6f}"
    return str(value)


def _too_large() -> TableError:
    return TableError(f"the table is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB, unpacked")


def _too_many_cells() -> TableError:
    return TableError(f"the table has more than the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
