"""The rows of a workbook's sheet."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from simstudy._util.text import level_text
from simstudy.datafile.cells import Row, folded
from simstudy.datafile.grid import LOOKAHEAD, MAX_BYTES
from simstudy.errors import InputError, suggest

CHOOSE_THE_SHEET = "with --sheet (in a config, `sheet`)"


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        raise InputError(
            f"cannot read {name} as a workbook; open it in a spreadsheet program and save it "
            "again, as .xlsx or CSV and without a password"
        ) from None


def open_workbook(content: bytes, name: str) -> CalamineWorkbook:
    """Open a workbook that is within the limit of size once unpacked."""
    with _readable(name):
        unpacked = 0
        if zipfile.is_zipfile(io.BytesIO(content)):
            parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
            unpacked = sum(part.file_size for part in parts)
        if unpacked <= MAX_BYTES:
            return CalamineWorkbook.from_filelike(io.BytesIO(content))
    raise InputError(f"{name} unpacks to over {MAX_BYTES:,} bytes, the limit for a data file")


def visible_sheets(book: CalamineWorkbook) -> list[str]:
    """The names of the sheets that are neither hidden nor charts."""
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def choose_sheet(book: CalamineWorkbook, name: str, sheet: str | None) -> str:
    """The sheet that the user named, or else the first visible one."""
    if sheet is None:
        if not visible_sheets(book):
            raise InputError(f"{name} has no visible worksheet; name one {CHOOSE_THE_SHEET}")
        return visible_sheets(book)[0]
    if sheet not in book.sheet_names:
        raise InputError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
    return sheet


def sheet_with(book: CalamineWorkbook, name: str, sheets: list[str], column: str) -> str | None:
    """The first of `sheets` that has the name `column` near its top."""
    for sheet in sheets:
        with _readable(name):
            top = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=LOOKAHEAD)
        if any(folded(level_text(cell)) == folded(column) for row in top for cell in row):
            return sheet
    return None


def workbook_rows(
    book: CalamineWorkbook, name: str, sheet: str, padded: dict[str, str]
) -> Iterator[Row]:
    """The rows that are not empty. `padded` collects the numbers that were given a 0 more."""
    with _readable(name):
        page = book.get_sheet_by_name(sheet, load_merged_cells=False)
        rows: Sequence[Sequence[object]] = page.to_python(
            skip_empty_area=False, preserve_errors=True
        )
    for line, row in enumerate(rows, 1):
        cells = [_text(cell, padded) for cell in row]
        if any(cells):
            yield Row(line, cells)


def _text(cell: object, padded: dict[str, str]) -> str:
    if isinstance(cell, CellError):
        return "" if cell.value == "#N/A" else cell.value  # a spreadsheet's missing value
    shown = level_text(cell).strip()
    # The number 1.234 gets a fourth decimal, so that it cannot be taken for thousands.
    if isinstance(cell, float) and shown[-4:-3] == ".":
        padded[shown + "0"] = shown
        return shown + "0"
    return shown


def cell_address(line: int, position: int) -> str:
    """A cell as a spreadsheet calls it, such as B3. The first column has the position 0."""
    letters = ""
    position += 1
    while position:
        position, letter = divmod(position - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{line}"
