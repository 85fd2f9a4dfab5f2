"""How many rows an estimate rests on. A factor's rare level may leave it one or two."""

import numpy as np

from simstudy._util.arrays import Bools, Floats
from simstudy.robust.design import Design

LONE = "the fit passes through a lone row here, whose error it cannot see, so there is no inference"
FEW = "this rests on very few rows, so its standard error may be far too small"
_ROWS = 4096  # at a time


def _inverse(design: Design, weights: Floats) -> Floats:
    z = design.z[:-1]
    return np.asarray(np.linalg.inv((z * weights) @ z.T), float)


def rests_on_one_row(design: Design, weights: Floats, matrix: Floats | None = None) -> Bools:
    """Which coefficients, or combinations of them, depend on a row of leverage 1."""
    directions = design.back if matrix is None else matrix @ design.back
    if not len(fitted := (weights > 1 - 1e-13).nonzero()[0]):  # such a row's residual is 0
        return np.zeros(len(directions), bool)
    inverse, suspects = _inverse(design, weights), design.z[:-1, fitted]
    pulls = inverse @ suspects
    pulls = pulls[:, (suspects * pulls).sum(axis=0) > 1 - 1e-6]
    total = ((directions @ inverse) * directions).sum(axis=1)
    return np.asarray(((directions @ pulls) ** 2).sum(axis=1) > 1e-6 * total)


def rests_on_few_rows(design: Design, weights: Floats) -> Bools:
    """Which coefficients get most of their variance from rows that nearly fix their own fit."""
    inverse = _inverse(design, weights)
    directions = design.back / abs(design.back).max(axis=1, keepdims=True)  # free of units
    total, squares, fragile = np.zeros((3, len(inverse)))
    for first in range(0, len(weights), _ROWS):
        z, w = design.z[:-1, first : first + _ROWS], weights[first : first + _ROWS]
        pulls = w * (inverse @ z)
        shares = (directions @ pulls) ** 2
        total += shares.sum(axis=1)
        squares += (shares**2).sum(axis=1)
        fragile += shares @ ((z * pulls).sum(axis=0) > 0.3)
    # With many predictors most rows have that leverage, but then each has a small share.
    return np.asarray((fragile > 0.7 * total) & (total**2 < 6.5 * squares))
