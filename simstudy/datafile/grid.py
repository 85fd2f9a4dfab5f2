"""From a file to a grid of texts: the separator, the header, and each row's line."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from simstudy._util.text import level_text
from simstudy.datafile.table import NUMBERLIKE, Table, folded
from simstudy.datasets import PATHS
from simstudy.errors import InputError, OptionError, suggest

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 20_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_LOOKAHEAD = 200  # rows in which the separator and the header are found
_USUAL_DECIMAL = {",": ".", ";": ",", " ": "."}
Row = tuple[int, list[str]]  # its line, and its cells


def read_table(
    path: str | Path,
    wanted: Collection[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a file, or a shipped data set by its name. `wanted` columns help to find the header."""
    if decimal not in (None, ".", ","):
        raise OptionError("decimal", f"must be '.' or ',', not {decimal!r}")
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
            rows = _workbook_rows(content, name, sheet, notes, padded := {})
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
            rows, separator = _text_rows(text, name)
            rows = _with_full_header(rows, separator)
            usual = _USUAL_DECIMAL.get(separator)
        header, lines, cells = _grid(rows, name, wanted)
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


def _workbook_rows(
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


def _text_rows(text: str, name: str) -> tuple[Iterator[Row], str]:
    if "\0" in text:
        raise InputError(
            f"{name} is not a text file; save it as CSV, or name it .xlsx if it is one"
        )
    top = [line for line in text[:1_000_000].splitlines()[:_LOOKAHEAD] if line.strip()]

    def agreement(separator: str) -> int:
        """How many lines have the commonest number of fields; none if there is no header then."""
        rows = [
            next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            for line in top
        ]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        first = next((i for i, row in enumerate(rows) if len(row) == width), 0)
        one_column = first > 0 and all(map(NUMBERLIKE.fullmatch, rows[first]))  # of decimal commas
        return count if width > 1 and not one_column else 0

    # A tie goes to the earlier: commas are also decimal marks, and spaces are in most titles.
    separator = max(";\t|, ", key=agreement)
    separator = separator if agreement(separator) else "\0"
    stream = io.StringIO(text, newline="")
    reader = csv.reader(
        stream, delimiter=separator.replace("\0", ";"), skipinitialspace=True, strict=True
    )

    def rows() -> Iterator[Row]:
        line = 1
        try:
            for cells in reader:
                if "".join(cells).strip() and not cells[0].startswith("sep="):
                    if reader.line_num > line + 20:
                        raise csv.Error("a quote is never closed")
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            unclear = "; no separator gives the header and the rows as many fields" * (
                separator == "\0"
            )
            raise InputError(f"{name}, line {line}: {error}{unclear}") from None

    return rows(), separator


def _with_full_header(rows: Iterator[Row], separator: str) -> Iterator[Row]:
    """R's `write.table` leaves the row names out of the header."""
    top = list(islice(rows, _LOOKAHEAD))
    if separator in " \t" and len(top) > 1:
        header = top[0][1]
        if all(len(cells) == len(header) + 1 for _, cells in top[1:]) and any(
            c[-1] for _, c in top[1:]
        ):
            header.insert(0, "")
    return chain(top, rows)


def _header_at(top: list[Row], wanted: Collection[str]) -> int:
    """The first row with most of the wanted names, or else the first full one above numbers."""
    filled = [[cell.strip() for cell in cells if cell.strip()] for _, cells in top]
    width = Counter(map(len, filled)).most_common(1)[0][0]
    full = [i for i, cells in enumerate(filled) if len(cells) >= max(min(2, width), width - 1)]
    names = set(map(folded, wanted))
    hits = [len(set(map(folded, filled[i])) & names) for i in full]
    if max(hits):
        return full[hits.index(max(hits))]
    for i, cells in enumerate(filled):  # a header is not full if some columns have no name
        if names and names <= set(map(folded, cells)):
            return i
    numeric = [any(map(NUMBERLIKE.fullmatch, cells)) for cells in filled] + [False]
    return next((i for i in full if not numeric[i] and numeric[i + 1]), full[0])


def _grid(
    rows: Iterator[Row], name: str, wanted: Collection[str]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    if not (top := list(islice(rows, _LOOKAHEAD))):
        raise InputError(f"{name} is empty")
    at = _header_at(top, wanted)
    header = [" ".join(cell.split()) for cell in top[at][1]]
    while not header[-1]:
        header.pop()
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns, the limit for a data file")
    if all(NUMBERLIKE.fullmatch(cell) for cell in header) and not set(wanted) & set(header):
        raise InputError(f"{name}, line {top[at][0]}: the first row must name the columns")
    lines, blocks = [], []
    body, width, most = chain(top[at + 1 :], rows), len(header), len(top[at][1])
    while chunk := list(islice(body, 1 + 50_000 // width)):
        for line, cells in chunk:
            if len(cells) != width:
                # A field too many or too few would shift the columns after it.
                if len(cells) < width or "".join(cells[most:]).strip():
                    problem = f"the row has {len(cells)} fields, and the header has {width}"
                    raise InputError(f"{name}, line {line}: {problem}")
                del cells[width:]
            lines.append(line)
        blocks.append(
            np.strings.strip(np.array([cells for _, cells in chunk], np.dtypes.StringDType()))
        )
    if not blocks:
        raise InputError(f"{name} has a header and no rows")
    return header, np.array(lines), np.concatenate(blocks)
