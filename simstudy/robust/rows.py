"""What an MM fit says of each row of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Ints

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
    """

    labels: Any
    fitted: Floats
    residuals: Floats
    weights: Floats
    scale: float
    left_out: int

    @property
    def downweighted(self) -> Ints:
        """The positions of the rows with a low weight, furthest from the fit first."""
        low = np.flatnonzero(self.weights < LOW_WEIGHT)
        return low[np.argsort(-abs(self.residuals[low]), kind="stable")]
