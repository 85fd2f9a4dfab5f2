"""The rows of a text file."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

from simstudy.datafile.cells import Row, is_value
from simstudy.datafile.dialect import NAME_THE_SEPARATOR, Dialect
from simstudy.datafile.grid import LOOKAHEAD
from simstudy.errors import InputError

_MAX_LINES = 20  # of one row; more are taken for a quote that is never closed


def text_rows(text: str, name: str, dialect: Dialect) -> Iterator[Row]:
    """The rows that are not empty."""
    if dialect.backslashes:  # not csv's `escapechar`, since R leaves other backslashes as they are
        text = text.replace('\\"', '""')
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    line, start = 1, 0
    try:
        for cells in reader:
            if reader.line_num > line + _MAX_LINES:
                raise InputError(f"{name}, line {line}: a quote is never closed")
            if "".join(cells).strip() and not (line == 1 and cells[0].startswith("sep=")):
                yield Row(line, cells, _quoted(text[start : stream.tell()], cells))
            line, start = reader.line_num + 1, stream.tell()
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quote is not closed at the end of its field, or the field is "
            f"too long; correct the line, or {NAME_THE_SEPARATOR}"
        ) from None


def _quoted(record: str, cells: list[str]) -> list[bool]:
    """Which cells are in quotes: csv does not tell, and R marks its labels that way."""
    if '"' not in record:
        return []
    quoted, at = [], 0
    for cell in cells:
        while record.startswith(" ", at):
            at += 1
        quoted.append(record.startswith('"', at))
        at += len(cell) + 1
        if quoted[-1]:
            at += 2 + cell.count('"')
    return quoted


def with_full_header(rows: Iterator[Row], separator: str) -> Iterator[Row]:
    """Add the empty name that R's `write.table` leaves out above the row names."""
    top = list(islice(rows, LOOKAHEAD))
    if len(top) > 1 and _is_short_header(top[0], top[1:], separator):
        line, cells, quoted = top[0]
        top[0] = Row(line, ["", *cells], [True, *quoted] if quoted else [])
    return chain(top, rows)


def _is_short_header(header: Row, body: list[Row], separator: str) -> bool:
    width = len(header.cells) + 1
    full = [row for row in body if len(row.cells) == width]
    if len(body[0].cells) != width or 2 * len(full) < len(body):
        return False
    if len({row.cells[0] for row in full}) < len(full) or not any(row.cells[-1] for row in full):
        return False
    has_values = [any(map(is_value, row.cells[1:])) for row in full[:2]]
    if has_values == [False, True]:  # a title, and below it the header
        return False
    # Among bare commas, a field too many is more likely to be a decimal comma.
    return separator in " \t" or all(row.quoted and row.quoted[0] for row in [header, *full])
