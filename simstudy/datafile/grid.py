"""From rows of texts to a grid: the header, and each row's line."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Ints
from simstudy.datafile.cells import NUMBERLIKE, Row, folded
from simstudy.datafile.footnotes import without_footnotes
from simstudy.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 20_000
LOOKAHEAD = 200  # rows in which the separator and the header are found
Texts = NDArray[Any]  # of StringDType, which has no scalar type to name
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    """The header and the cells of a file, with each row's line and which cells are in quotes."""

    header: list[str]
    lines: Ints
    cells: Texts
    quoted: Flags
    row_names: list[str] | None
    saved_by_r: bool


def _header_at(top: list[Row], wanted: Collection[str]) -> int:
    """The first row with most of the wanted names, or else the first full one above numbers."""
    filled = [[cell.strip() for cell in row.cells if cell.strip()] for row in top]
    width = Counter(map(len, filled)).most_common(1)[0][0]
    least = max(min(2, width), width - 1)
    # A header of two may have only one name, since the row names need none.
    full = [
        i
        for i, cells in enumerate(filled)
        if len(cells) >= least or (width == len(top[i].cells) == 2 and not top[i].cells[0])
    ]
    names = set(map(folded, wanted))
    hits = [len(set(map(folded, filled[i])) & names) for i in full]
    if max(hits):
        return full[hits.index(max(hits))]
    for i, cells in enumerate(filled):  # a header is not full if some columns have no name
        if names and names <= set(map(folded, cells)):
            return i
    numeric = [any(map(NUMBERLIKE.fullmatch, cells)) for cells in filled] + [False]
    return next((i for i in full if not numeric[i] and numeric[i + 1]), full[0])


def _is_header_of_r(row: Row) -> bool:
    return bool(row.quoted) and all(row.quoted) and not row.cells[0] and all(row.cells[1:])


def make_grid(
    rows: Iterator[Row], name: str, wanted: Collection[str], notes: list[str], advice: str = ""
) -> Grid:
    """Find the header and line the rows up below it. `advice` follows a row's wrong length."""
    top = list(islice(rows, LOOKAHEAD))
    if not top:
        raise InputError(f"{name} is empty")
    like_r = _is_header_of_r(top[0])
    at = 0 if like_r else _header_at(top, wanted)
    header = _header(top[at], name, wanted)
    width = len(header)
    body = without_footnotes(chain(top[at + 1 :], rows), width, notes)
    lines: list[int] = []
    blocks, flags = [], []
    bare = [False] * width
    while chunk := list(islice(body, 1 + 50_000 // width)):
        for row in chunk:
            # A field too many or too few would shift the columns after it.
            if len(row.cells) < width or "".join(row.cells[len(top[at].cells) :]).strip():
                problem = f"the row has {len(row.cells)} fields, and the header has {width}"
                raise InputError(f"{name}, line {row.line}: {problem}{advice}")
        lines += [row.line for row in chunk]
        blocks.append(np.array([row.cells[:width] for row in chunk], np.dtypes.StringDType()))
        flags.append(np.array([row.quoted[:width] or bare for row in chunk], bool))
    if not blocks:
        raise InputError(f"{name} has a header and no rows")
    cells, quoted = np.concatenate(blocks), np.concatenate(flags)
    blocks.clear()
    saved_by_r = like_r and bool(quoted[:, 0].all() and not quoted.all())
    if not saved_by_r:  # to R, "a " and "a" are two labels
        cells = np.strings.strip(cells)
    if not header[0] and _are_row_names(cells[:, 0].tolist()):
        names = cells[:, 0].tolist()
        return Grid(header[1:], np.array(lines), cells[:, 1:], quoted[:, 1:], names, saved_by_r)
    return Grid(header, np.array(lines), cells, quoted, None, saved_by_r)


def _header(row: Row, name: str, wanted: Collection[str]) -> list[str]:
    header = [" ".join(cell.split()) for cell in row.cells]
    while not header[-1]:
        header.pop()
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns, the limit for a data file")
    if all(NUMBERLIKE.fullmatch(cell) for cell in header) and not set(wanted) & set(header):
        raise InputError(f"{name}, line {row.line}: the first row must name the columns")
    return header


def _are_row_names(cells: list[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)
