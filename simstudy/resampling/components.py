"""Principal components of many small covariance matrices, by Jacobi's rotations.

The matrices lie side by side in the innermost dimension. LAPACK takes them one at a time, and its
set-up for each costs more than the rest of a replicate.
"""

import numpy as np

from simstudy._util.arrays import Floats
from simstudy._util.jit import helper, kernel, precompile

_LANES = 32  # always filled, so that a matrix gets the same bits in any batch
_NEGLIGIBLE = 1e-17  # of the trace
_MAX_SWEEPS = 60


def principal_component(covariances: Floats, component: int) -> tuple[Floats, Floats]:
    """(k, k, count) to the component's share of the variance, and its loadings, (count, k)."""
    values, vectors = _diagonalise(covariances)
    which, each = values.argsort(axis=1)[:, -component], np.arange(len(values))
    return values[each, which], vectors[each, which]


@helper
def _rotate(one: Floats, other: Floats, cos: Floats, sin: Floats) -> None:
    for j in range(len(one)):
        for lane in range(len(cos)):
            x, y = one[j, lane], other[j, lane]
            one[j, lane], other[j, lane] = (
                cos[lane] * x - sin[lane] * y,
                sin[lane] * x + cos[lane] * y,
            )


@helper
def _sweep(a: Floats) -> bool:
    """Zero each off-diagonal entry in turn. Each row of `a` is followed by its eigenvector."""
    k, lanes, moved = len(a), a.shape[2], False
    cos, sin, low, high = np.empty((4, lanes))
    for p in range(k):
        for q in range(p + 1, k):
            pp, qq, pq, count = a[p, p], a[q, q], a[p, q], 0
            for lane in range(lanes):
                off, gap = pq[lane], (qq[lane] - pp[lane]) / 2
                tan = off / (gap + np.copysign(np.sqrt(gap * gap + off * off), gap))
                tan = tan if abs(off) > _NEGLIGIBLE else 0.0
                count += tan != 0
                cos[lane] = 1 / np.sqrt(1 + tan * tan)
                sin[lane] = tan * cos[lane]
                low[lane], high[lane] = pp[lane] - tan * off, qq[lane] + tan * off
            if count:
                moved = True
                _rotate(a[p], a[q], cos, sin)
                for lane in range(lanes):
                    pp[lane], qq[lane], pq[lane], a[q, p, lane] = low[lane], high[lane], 0.0, 0.0
                for j in range(k):
                    for lane in range(lanes):
                        a[j, p, lane] = a[p, j, lane]
                    for lane in range(lanes):
                        a[j, q, lane] = a[q, j, lane]
    return moved


@kernel
def _diagonalise(c: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues over their sum, (count, k), and eigenvectors as rows, (count, k, k)."""
    k, count = len(c), c.shape[2]
    values, vectors, a = np.empty((count, k)), np.empty((count, k, k)), np.empty((k, 2 * k, _LANES))
    for first in range(0, count, _LANES):
        for lane in range(_LANES):
            b, trace = min(first + lane, count - 1), 0.0
            for i in range(k):
                trace += c[i, i, b]
            for i in range(k):
                for j in range(k):
                    a[i, j, lane], a[i, k + j, lane] = c[i, j, b] / trace, i == j
        for _ in range(_MAX_SWEEPS):
            if not _sweep(a):
                break
        for lane in range(min(_LANES, count - first)):
            for i in range(k):
                values[first + lane, i] = value = a[i, i, lane]
                for j in range(k):  # with no variance at all, there is no direction either
                    vectors[first + lane, i, j] = a[i, k + j, lane] if value == value else np.nan
    return values, vectors


precompile("the principal components", {_diagonalise: "f8[:, :, ::1],"})
