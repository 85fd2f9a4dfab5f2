"""What an MM fit says of each row of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy._util.text import printable

LOW_WEIGHT = 0.5  # about 2.5 scales from the fit


@dataclass(frozen=True, eq=False)
class FittedRows:
    """The rows that a fit used, for its table and its figure.

    Attributes
    ----------
    labels : ndarray or pandas.Index of shape (n,)
        Each row's label: a DataFrame's index, or its position.
    fitted, residuals, weights : ndarray of shape (n,)
        Each row's fitted value, residual and robustness weight.
    scale : float
        The robust scale of the residuals.
    left_out : int
        How many other rows had a missing value.
    response : str or None
        The left side of the formula, if there was one.
    notes : tuple of str
        Which rows were left out, and why.
    """

    labels: Any
    fitted: Floats
    residuals: Floats
    weights: Floats
    scale: float
    left_out: int
    response: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def heading(self) -> list[str]:
        """The lines above a fit's table: what was fitted, and to which rows."""
        subject = f"MM regression of {self.response}" if self.response else "MM regression"
        title = f"{subject} on {len(self.weights):,} rows, scale {self.scale:.6g}"
        return [printable(line) for line in (title, *self.notes)]

    @property
    def downweighted(self) -> Ints:
        """The positions of the rows with a low weight, furthest from the fit first."""
        low = np.flatnonzero(self.weights < LOW_WEIGHT)
        return low[np.argsort(-abs(self.residuals[low]), kind="stable")]
