"""Means and covariances of a batch of resamples, in one pass."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.jit import kernel, precompile


def covariances(batch: Floats) -> Floats:
    """(count, n) to (count, 1, 1), and (count, n, k) to (count, k, k); the divisor is n - 1."""
    columns = batch[None] if batch.ndim == 2 else batch.transpose(2, 0, 1)
    return _covariances(np.require(columns, float, ("C", "W")))


@kernel
def _covariances(x: Floats) -> Floats:
    """About each column's first value: that keeps the sums small, and a constant's exactly 0."""
    k, count, n = x.shape
    out, sums = np.empty((count, k, k)), np.empty(k)
    for b in range(count):
        for i in range(k):
            for j in range(i, -1, -1):
                one, other, total, product = x[i, b], x[j, b], 0.0, 0.0
                for r in range(n):
                    total += one[r] - one[0]
                    product += (one[r] - one[0]) * (other[r] - other[0])
                sums[i] = total
                out[b, i, j] = out[b, j, i] = (product - total * sums[j] / n) / (n - 1)
    return out


precompile("the bootstrap's statistics", {_covariances: "f8[:, :, ::1],"})
