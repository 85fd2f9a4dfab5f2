"""What a table is made of. Each format writes these parts in its own way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

MARK = "*"  # how notes and plain text show that a number is marked
_MISSING = "-"


class Number(NamedTuple):
    """A number, rounded for display.

    Attributes
    ----------
    value : float
        The number before rounding.
    sign : {"", "+", "-"}
        The sign to show.
    magnitude : str
        The rest of it in plain text, such as "0.95", "1.20e-09" or "inf".
    marked : bool
        Whether it stands out, for a reason that the table's notes give.
    """

    value: float
    sign: str
    magnitude: str
    marked: bool = False

    @property
    def text(self) -> str:
        """The number in plain text, without its mark."""
        return self.sign + self.magnitude


class TableCell(NamedTuple):
    """One cell, which plain text shows as in `0.91* (1.20, 0.03) [2/200 failed]`.

    Attributes
    ----------
    numbers : tuple of Number
        The main number, or several to set side by side. An empty cell has none.
    extras : tuple of Number
        Those that follow in brackets.
    failures, attempts : int
        How many replications failed, and of how many. Shown only if some did.
    """

    numbers: tuple[Number, ...] = ()
    extras: tuple[Number, ...] = ()
    failures: int = 0
    attempts: int = 0

    @property
    def marked(self) -> bool:
        """Whether any of its numbers is marked."""
        return any(number.marked for number in self.numbers + self.extras)


class TableRow(NamedTuple):
    """The labels that name a row, and its cells."""

    labels: tuple[str, ...]
    cells: tuple[TableCell, ...]


@dataclass(frozen=True)
class Table:
    """A table, ready for any format.

    Attributes
    ----------
    title : str
        What the cells show.
    label_heads, cell_heads : sequence of str
        The headings over the rows' labels, and over their cells.
    rows : sequence of TableRow
        The body.
    notes : sequence of str
        Sentences to go underneath.
    """

    title: str
    label_heads: Sequence[str]
    cell_heads: Sequence[str]
    rows: Sequence[TableRow]
    notes: Sequence[str] = ()

    @property
    def header(self) -> list[str]:
        """Every column's heading."""
        return [*self.label_heads, *self.cell_heads]


def rounded(value: float, digits: int, *, signed: bool = False, marked: bool = False) -> Number:
    """Round a number for display, in scientific notation if it is very large or small.

    Parameters
    ----------
    value : float
        The number. NaN is shown as a dash.
    digits : int
        Decimal places.
    signed : bool
        Show a plus sign too.
    marked : bool
        Mark the number.

    Returns
    -------
    Number
    """
    value = float(value)
    size, negative = abs(value), math.copysign(1, value) < 0
    if math.isnan(value):
        return Number(value, "", _MISSING, marked)
    if size >= 1e7 or digits > 15 or (digits > 7 and size < 1e-4):
        magnitude = f"{size:.2e}"
    else:
        magnitude = f"{size:.{digits}f}"
        negative = round(value, digits) < 0  # never "-0.00"
    if negative:
        return Number(value, "-", magnitude, marked)
    return Number(value, "+" if signed and math.isfinite(value) else "", magnitude, marked)
