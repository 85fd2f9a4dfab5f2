"""The rows of a workbook's sheet."""

import io
import zipfile
from collections.abc import Iterator

from python_calamine import CalamineWorkbook

from simstudy._util.text import level_text
from simstudy.datafile.grid import MAX_BYTES, Row
from simstudy.errors import InputError, suggest


def workbook_rows(
    content: bytes, name: str, sheet: str | None, notes: list[str], padded: dict[str, str]
) -> Iterator[Row]:
    if zipfile.is_zipfile(io.BytesIO(content)):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > MAX_BYTES:
            raise InputError(
                f"{name} unpacks to over {MAX_BYTES:,} bytes, the limit for a data file"
            )
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if sheet is None:
        sheet = book.sheet_names[0]
        notes += [f"Read the first sheet, {sheet}, of {len(book.sheet_names)}."] * (
            len(book.sheet_names) > 1
        )
    elif sheet not in book.sheet_names:
        raise InputError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")

    def text(cell: object) -> str:
        """The number 1.234 gets a fourth decimal, so that it cannot be taken for thousands."""
        shown = level_text(cell).strip()
        if isinstance(cell, float) and shown[-4:-3] == ".":
            padded[shown + "0"] = shown
            return shown + "0"
        return shown

    page = book.get_sheet_by_name(sheet, load_merged_cells=False)
    for line, row in enumerate(page.to_python(skip_empty_area=False), 1):
        if any(cells := list(map(text, row))):
            yield line, cells
