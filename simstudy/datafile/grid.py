"""From rows of texts to a grid: the header, and each row's line."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np

from simstudy.datafile.cells import NUMBERLIKE, folded
from simstudy.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 20_000
LOOKAHEAD = 200  # rows in which the separator and the header are found
Row = tuple[int, list[str]]  # its line, and its cells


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


def make_grid(
    rows: Iterator[Row], name: str, wanted: Collection[str]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    if not (top := list(islice(rows, LOOKAHEAD))):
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
