"""From a file to a table."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from bs4 import UnicodeDammit
from python_calamine import CalamineError

from simstudy.datafile.delimited import text_rows, with_full_header
from simstudy.datafile.dialect import SEPARATORS, find_dialect
from simstudy.datafile.grid import MAX_BYTES, make_grid
from simstudy.datafile.table import Table
from simstudy.datafile.workbook import workbook_rows
from simstudy.datasets import PATHS
from simstudy.errors import InputError, OptionError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_USUAL_DECIMAL = {",": ".", ";": ",", " ": "."}


def read_table(
    path: str | Path,
    wanted: Collection[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
) -> Table:
    """Read a file, or a shipped data set by its name. `wanted` columns help to find the header."""
    if decimal not in (None, ".", ","):
        raise OptionError("decimal", f"must be '.' or ',', not {decimal!r}")
    if separator is not None and separator not in (*SEPARATORS, *SEPARATORS.values()):
        choices = ", ".join(map(repr, SEPARATORS))
        raise OptionError("separator", f"must be one of {choices}, not {separator!r}")
    name = str(path)
    file = Path(path) if Path(path).exists() or name not in PATHS else PATHS[name]
    notes: list[str] = []
    try:
        with file.open("rb") as handle:
            content = handle.read(MAX_BYTES + 1) if file.stat().st_size <= MAX_BYTES else None
        if content is None or len(content) > MAX_BYTES:
            raise InputError(f"{name} is over {MAX_BYTES:,} bytes, the limit for a data file")
        usual: str | None = "."
        padded: dict[str, str] | None = None
        if file.suffix.lower() in _WORKBOOKS:
            rows = workbook_rows(content, name, sheet, notes, padded := {})
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
            if "\0" in text:
                raise InputError(
                    f"{name} is not a text file; save it as CSV, or name it .xlsx if it is one"
                )
            dialect = find_dialect(text, name, SEPARATORS.get(separator or "", separator))
            rows = with_full_header(text_rows(text, name, dialect), dialect.separator)
            usual = _USUAL_DECIMAL.get(dialect.separator)
        header, lines, cells = make_grid(rows, name, wanted)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {name} as a workbook: {error}") from None
    header = [(padded or {}).get(head, head) for head in header]
    row_names = None
    if _names_rows(header, cells[:, 0].tolist()):
        row_names, header, cells = cells[:, 0].tolist(), header[1:], cells[:, 1:]
    return Table(name, header, lines, cells, decimal, usual, notes, padded, row_names)


def _names_rows(header: list[str], first: list[str]) -> bool:
    """Whether the first column is R's row names: it has no name, and tells all rows apart."""
    return not header[0] and all(first) and len(set(first)) == len(first)
