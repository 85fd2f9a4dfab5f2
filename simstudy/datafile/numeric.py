"""From a column of texts to numbers."""

import re
from collections.abc import Callable

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy.datafile.cells import DOUBTFUL, INFINITE, MISSING, NUMBER, NUMBERLIKE, evident_marks
from simstudy.datafile.grid import Flags, Texts


class CellProblem(Exception):
    """What is wrong in a row of a column. The table adds the file, the line and the name."""

    def __init__(self, row: int, problem: str) -> None:
        self.row = int(row)
        self.problem = problem


class NotANumber(CellProblem):
    """Text among numbers."""


def is_gap(column: Texts) -> Flags:
    """Which cells stand for a missing number."""
    gaps: Flags = np.logical_or.reduce([column == text for text in MISSING])
    return gaps


def looks_numeric(column: Texts) -> bool:
    """Whether a column is meant as numbers: a fair share of its cells look like them."""
    present = column[~is_gap(column)]
    cells = present[:: 1 + len(present) // 2000].tolist()
    numbers = sum(cell in INFINITE or bool(NUMBERLIKE.fullmatch(cell)) for cell in cells)
    return 4 * numbers >= len(cells)


def parse_numbers(column: Texts, decimal_mark: Callable[[list[str], Ints], str]) -> Floats:
    """Floats, with NaN for a gap. `decimal_mark` gets the cells that are present and their rows."""
    values = np.full(len(column), np.nan)
    for text, value in INFINITE.items():
        values[column == text] = value
    rows = np.flatnonzero(~is_gap(column) & np.isnan(values))
    texts = "\n".join(column[rows].tolist()).replace("\u2212", "-")
    cells = texts.split("\n") if len(rows) else []
    if len(cells) != len(rows):
        raise CellProblem(int(np.strings.find(column, "\n").argmax()), "a number has a line break")
    mark = decimal_mark(cells, rows) if re.search("[.,]", texts) else "."
    if re.search(f"[^-+0-9eE\n{mark}]", texts):  # thousands, or something that is no number
        _check(cells, rows, mark)
        texts = re.sub(f"[^-+0-9eE\n{mark}]", "", texts)
    try:
        values[rows] = list(map(float, texts.replace(mark, ".").split()))
    except ValueError:
        _check(cells, rows, mark)
    if np.isinf(values[rows]).any():
        raise CellProblem(rows[np.isinf(values[rows]).argmax()], "the number is too large")
    return values


def _check(cells: list[str], rows: Ints, mark: str) -> None:
    for row, cell in zip(rows, cells, strict=True):
        if NUMBER[mark].fullmatch(cell) and re.match(r"[-+]?[.,]?\d", cell):
            continue
        if re.fullmatch(r"[-+]?\d*[.,][\d.,]*\d", cell):
            raise CellProblem(row, f"{cell!r} is not a number with the decimal mark {mark!r}")
        raise NotANumber(row, f"{cell!r} is not a number")


def find_decimal_mark(
    cells: list[str], rows: Ints, usual: str | None, others: set[str], workbook: bool
) -> str:
    """`1,234` alone does not tell: its column, or the mark `usual` in this kind of file, must.

    Other columns may hold times or codes, so their marks, `others`, can confirm the usual mark or
    cast doubt on it, and never overrule it.
    """
    own = next(evident_marks(cells), None)
    if own and not workbook:
        return own
    mark = own or usual or min(others, default=".")
    # In a workbook, such a cell is text that was typed, and the real numbers tell nothing.
    agreed = not workbook and others <= {mark} and bool(usual or others)
    for row, cell in zip(rows, cells, strict=True):
        if DOUBTFUL.fullmatch(cell) and not (agreed and (cell[-4] == mark or (usual and others))):
            problem = (
                f"{cell!r} may be a decimal or thousands; "
                "name the decimal mark with --decimal (in a config, `decimal`)"
            )
            raise CellProblem(row, problem)
    return mark
