"""From a file to a table."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from bs4 import UnicodeDammit

from simstudy.datafile import workbook
from simstudy.datafile.delimited import text_rows, with_full_header
from simstudy.datafile.dialect import NAME_THE_SEPARATOR, SEPARATORS, find_dialect
from simstudy.datafile.grid import MAX_BYTES, make_grid
from simstudy.datafile.table import Table
from simstudy.datasets import PATHS
from simstudy.errors import InputError, OptionError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_table(
    path: str | Path,
    wanted: Collection[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    na: str | None = None,
    separator: str | None = None,
) -> Table:
    """Read a text file or a workbook.

    Parameters
    ----------
    path : str or Path
        The file, or the name of a shipped data set.
    wanted : collection of str
        Names of columns, which help to find the header below a title.
    sheet : str, optional
        A workbook's sheet. The default is the first visible worksheet.
    decimal : {".", ","}, optional
        The decimal mark.
    na : {"missing", "label"}, optional
        What `NA` means among labels. By default, the file's quotes must show it.
    separator : {",", ";", "|", "tab", "space", "none"}, optional
        What stands between a text file's fields. By default, it is found from the first rows.

    Returns
    -------
    Table
        The cells as texts. A column gets its type when it is asked for.

    Raises
    ------
    InputError
        If the file cannot be read as a table.
    """
    if decimal not in (None, ".", ","):
        raise OptionError("decimal", f"must be '.' or ',', not {decimal!r}")
    if na not in (None, "missing", "label"):
        raise OptionError("na", f"must be 'missing' or 'label', not {na!r}")
    if separator is not None and separator not in (*SEPARATORS, *SEPARATORS.values()):
        choices = ", ".join(map(repr, SEPARATORS))
        raise OptionError("separator", f"must be one of {choices}, not {separator!r}")
    name = str(path)
    content = _content(name)
    if Path(name).suffix.lower() in _WORKBOOKS:
        table = _read_workbook(content, name, wanted, sheet)
    else:
        table = _read_text(content, name, wanted, SEPARATORS.get(separator or "", separator))
    table.decimal, table.na = decimal, na
    return table


def _content(name: str) -> bytes:
    try:
        file = PATHS[name] if name in PATHS and not Path(name).exists() else Path(name)
        if file.stat().st_size <= MAX_BYTES:
            with file.open("rb") as handle:
                content = handle.read(MAX_BYTES + 1)  # a pipe has no size to ask for
            if len(content) <= MAX_BYTES:
                return content
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    raise InputError(f"{name} is over {MAX_BYTES:,} bytes, the limit for a data file")


def _read_text(content: bytes, name: str, wanted: Collection[str], separator: str | None) -> Table:
    if not content:  # the decoder would log a warning
        raise InputError(f"{name} is empty")
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(
            f"{name} is not a text file; save it as CSV, or name it .xlsx if it is one"
        )
    dialect = find_dialect(text, name, separator)
    rows = with_full_header(text_rows(text, name, dialect), dialect.separator)
    notes: list[str] = []
    advice = "" if separator else f"; correct the row, or {NAME_THE_SEPARATOR}"
    grid = make_grid(rows, name, wanted, notes, advice)
    return Table(name, grid, notes, separator=dialect.separator)


def _read_workbook(content: bytes, name: str, wanted: Collection[str], sheet: str | None) -> Table:
    book = workbook.open_workbook(content, name)
    chosen = workbook.choose_sheet(book, name, sheet)
    others = [other for other in workbook.visible_sheets(book) if other != chosen]
    notes = []
    if sheet is None and others:
        notes.append(f"Read the first sheet, {chosen}, of {len(others) + 1}.")
    padded: dict[str, str] = {}
    try:
        grid = make_grid(workbook.workbook_rows(book, name, chosen, padded), name, wanted, notes)
    except InputError as error:
        if not others:
            raise
        raise InputError(
            f"{error}. This is the sheet {chosen!r}; choose another, such as {others[0]!r}, "
            f"{workbook.CHOOSE_THE_SHEET}"
        ) from None
    grid.header[:] = [padded.get(head, head) for head in grid.header]
    sheet_with = partial(workbook.sheet_with, book, name, others)
    return Table(name, grid, notes, padded=padded, sheet_with=sheet_with)
