"""Means and covariances of a batch of resamples, and the skewness of influence values."""

import numpy as np
from numba import types

from simstudy._util.arrays import Floats
from simstudy._util.jit import kernel, precompile


def moments(batch: Floats) -> tuple[Floats, Floats]:
    """(count, n, k) to means, (k, count), and covariances with the divisor n - 1, (k, k, count).

    (count, n) is taken as k = 1. Resamples come last so that what follows vectorises across them.
    """
    columns = batch[None] if batch.ndim == 2 else batch.transpose(2, 0, 1)
    ready = columns.flags.c_contiguous and columns.flags.writeable
    return _moments(columns if ready else columns.copy())


@kernel
def _moments(x: Floats) -> tuple[Floats, Floats]:
    """About each column's first value: that keeps the sums small, and a constant's exactly 0."""
    k, count, n = x.shape
    means, out = np.empty((k, count)), np.empty((k, k, count))
    shifted, sums = np.empty((k, n)), np.empty(k)
    for b in range(count):
        for i in range(k):
            column, one, origin, total, product = x[i, b], shifted[i], x[i, b, 0], 0.0, 0.0
            for r in range(n):
                one[r] = value = column[r] - origin
                total += value
                product += value * value
            sums[i], means[i, b] = total, origin + total / n
            out[i, i, b] = max(product - total * total / n, 0.0) / (n - 1)
            for j in range(i):
                other, product = shifted[j], 0.0
                for r in range(n):
                    product += one[r] * other[r]
                out[i, j, b] = out[j, i, b] = (product - total * sums[j] / n) / (n - 1)
    return means, out


@kernel
def acceleration(influence: Floats) -> Floats:
    """sum(L^3) / (6 sum(L^2)^1.5) for each column of influence values, and 0 if they are all 0."""
    out = np.empty(influence.shape[1])
    for j in range(len(out)):
        largest, squares, cubes = 1e-300, 0.0, 0.0
        for value in influence[:, j]:
            largest = max(largest, abs(value))
        for value in influence[:, j]:
            unit = value / largest  # cubes must not overflow
            squares += unit * unit
            cubes += unit * unit * unit
        out[j] = cubes / (6 * max(squares, 1.0) ** 1.5)
    return out


precompile(
    "the bootstrap's moments",
    {
        _moments: "f8[:, :, ::1],",
        acceleration: (types.Array(types.float64, 2, "A", readonly=True),),
    },
)
