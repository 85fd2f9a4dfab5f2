"""The rows of a text file."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from simstudy.datafile.cells import NUMBERLIKE
from simstudy.datafile.grid import LOOKAHEAD, Row
from simstudy.errors import InputError


def text_rows(text: str, name: str) -> tuple[Iterator[Row], str]:
    if "\0" in text:
        raise InputError(
            f"{name} is not a text file; save it as CSV, or name it .xlsx if it is one"
        )
    top = [line for line in text[:1_000_000].splitlines()[:LOOKAHEAD] if line.strip()]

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
