"""Find a row of totals, which would pass for an outlier."""

import re

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.datafile.grid import Flags, Grid

_TOTAL = re.compile(r"(grand |sub-?)?total(s|es)?\b|suma?\b", re.IGNORECASE)


def is_called_total(grid: Grid, row: int) -> bool:
    """Whether a row's name or one of its cells starts with a word such as Total."""
    cells = grid.cells[row].tolist()
    if grid.row_names is not None:
        cells.append(grid.row_names[row])
    return any(map(_TOTAL.match, cells))


@np.errstate(all="ignore")
def are_sums(values: Floats) -> Flags:
    """Which values are the sum of those above them, or of all the others."""
    values = np.where(np.isfinite(values), values, 0)
    above, others = values.cumsum() - values, values.sum() - values
    close = np.isclose(values, above, 0.005, 0) | np.isclose(values, others, 0.005, 0)
    sums: Flags = close & (values != 0)
    return sums
