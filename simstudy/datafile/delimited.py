"""The rows of a text file."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

from simstudy.datafile.dialect import NAME_THE_SEPARATOR, Dialect
from simstudy.datafile.grid import LOOKAHEAD, Row
from simstudy.errors import InputError

_MAX_LINES = 20  # of one row; more are taken for a quote that is never closed


def text_rows(text: str, name: str, dialect: Dialect) -> Iterator[Row]:
    """The rows that are not empty."""
    if dialect.backslashes:  # not csv's `escapechar`, since R leaves other backslashes as they are
        text = text.replace('\\"', '""')
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line + _MAX_LINES:
                raise InputError(f"{name}, line {line}: a quote is never closed")
            if "".join(cells).strip() and not (line == 1 and cells[0].startswith("sep=")):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a quote is not closed at the end of its field, or the field is "
            f"too long; correct the line, or {NAME_THE_SEPARATOR}"
        ) from None


def with_full_header(rows: Iterator[Row], separator: str) -> Iterator[Row]:
    """R's `write.table` leaves the row names out of the header."""
    top = list(islice(rows, LOOKAHEAD))
    if separator in " \t" and len(top) > 1:
        header = top[0][1]
        if all(len(cells) == len(header) + 1 for _, cells in top[1:]) and any(
            c[-1] for _, c in top[1:]
        ):
            header.insert(0, "")
    return chain(top, rows)
