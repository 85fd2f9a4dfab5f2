"""Check a regression's data and move it to coordinates where the normal equations are accurate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import types

from simstudy._util.arrays import Bools, Floats
from simstudy._util.jit import helper, kernel, precompile
from simstudy.errors import InputError

MAX_COEFFICIENTS = 500
_COLLINEAR = 1e-12  # a column is redundant when the earlier ones leave this share of its norm
_ROUNDING = 32 * float(np.finfo(float).eps)
_PROBES = 15  # rows that locate a column's bulk; only the conditioning depends on them


class Design(NamedTuple):
    z: Floats  # (p + 1, n): the orthonormalised predictors, then y
    back: Floats  # (p, p): `back @ gamma` turns coefficients of z into coefficients of x
    rounding: Floats  # (p,): `rounding @ abs(gamma)` is the rounding error of a fitted value


def prepare(x: Floats, y: Floats, intercept: bool, names: Sequence[str]) -> Design:
    n, p = len(y), len(names)
    if not 1 <= p <= MAX_COEFFICIENTS:
        raise InputError(f"a fit needs from 1 to {MAX_COEFFICIENTS} coefficients, not {p}")
    if n <= p:
        raise InputError(f"a fit needs more rows than coefficients: there are {n} rows for {p}")
    z, back, rounding, bad = _orthonormalise(x, y, intercept)
    if bad < 0:
        return Design(z, back, rounding)
    for name, column in zip([*names[intercept:], "y"], [*x.T, y], strict=True):
        if len(rows := np.flatnonzero(~np.isfinite(column))):
            raise InputError(f"{name} is {column[rows[0]]} in row {rows[0]} (counting from 0)")
    raise InputError(
        f"column {names[bad]} is constant, or a copy or linear combination of the columns "
        "before it, so its coefficient cannot be estimated: remove it"
    )


def independent_columns(x: Floats, intercept: bool) -> Bools:
    """Which columns of a finite `x` are not combinations of the intercept and earlier columns."""
    kept = np.asarray(x.any(axis=0))
    while (bad := _orthonormalise(x[:, kept], np.zeros(len(x)), intercept)[3]) >= 0:
        kept[np.flatnonzero(kept)[bad - intercept]] = False
    return kept


@helper
def _median(values: Floats) -> float:
    for i in range(1, len(values)):  # insertion sort: there are only _PROBES values
        value, j = values[i], i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
    return float(values[len(values) // 2])


@helper
def _leverage_weights(z: Floats) -> Floats:
    """Weights that pull far rows in, so that leverage points cannot flatten the bulk."""
    p, n = z.shape[0] - 1, z.shape[1]
    weight = np.ones(n)
    probe = np.empty(min(n, _PROBES))
    for j in range(p):
        for i in range(len(probe)):
            probe[i] = z[j, i * n // len(probe)]
        centre = _median(probe)
        for i in range(len(probe)):
            probe[i] = abs(probe[i] - centre)
        reach = 10 * _median(probe)
        if reach > 0:
            for i in range(n):
                weight[i] = min(weight[i], reach / max(abs(z[j, i] - centre), reach))
    return weight


@helper
def _inner(a: Floats, b: Floats, weight: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] * weight[i]) * (b[i] * weight[i])
    return total / len(a)


@kernel
def _orthonormalise(x: Floats, y: Floats, intercept: bool) -> tuple[Floats, Floats, Floats, int]:
    """Weighted modified Gram-Schmidt. The last result is an unusable column, or -1."""
    n, p = len(y), x.shape[1] + intercept
    z, back, rounding = np.empty((p + 1, n)), np.zeros((p, p)), np.zeros(p)
    finite = True
    for i in range(n):
        z[0, i] = 1.0
        for j in range(x.shape[1]):
            z[j + intercept, i] = x[i, j]
            finite &= np.isfinite(x[i, j])
        z[p, i] = y[i]
        finite &= np.isfinite(y[i])
    if not finite:
        return z, back, rounding, p
    weight, size = _leverage_weights(z), np.empty(p)
    for j in range(p):
        column = z[j]
        size[j] = np.sqrt(_inner(column, column, weight))
        back[j, j] = 1.0
        for k in range(j):
            earlier = z[k]
            along = _inner(column, earlier, weight)
            for i in range(n):
                column[i] -= along * earlier[i]
            for i in range(k + 1):
                back[i, j] -= along * back[i, k]
        norm = np.sqrt(_inner(column, column, weight))
        if not norm > _COLLINEAR * size[j]:
            return z, back, rounding, j
        for i in range(n):
            column[i] /= norm
        for i in range(j + 1):
            back[i, j] /= norm
            rounding[j] += _ROUNDING * size[i] * abs(back[i, j])
    return z, back, rounding, -1


_ANY = [types.Array(types.float64, ndim, "A", readonly=True) for ndim in (2, 1)]
precompile("the regression design", {_orthonormalise: (*_ANY, types.boolean)})
