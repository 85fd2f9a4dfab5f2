"""How often our S search ends at a lower or a higher scale than default lmrob's."""

import numpy as np

from benchmarks.common import heading, r_has, row
from benchmarks.robust import lmrob, simulate
from simstudy.robust import mm_regression

SHAPES = [(30, 4, "20% leverage"), (50, 7, "30% outliers"), (100, 10, "30% leverage")]
SHAPES += [(200, 15, "20% leverage"), (60, 5, "40% leverage")]


def main() -> None:
    if not r_has("robustbase"):
        return
    heading(
        "S scale against lmrob's, 200 data sets a row", "n", "p", "data", "lower", "same", "higher"
    )
    rng = np.random.default_rng(2)
    for n, p, kind in SHAPES:
        sets = [
            simulate(rng, n, p, kind, shift) for shift in np.geomspace(2, 50, 200)
        ]  # near to far
        ratio = np.array([mm_regression(x, y, rng=rng).scale for x, y in sets]) / lmrob(sets, 1)[1]
        lower, higher = sum(ratio < 1 - 1e-6), sum(ratio > 1 + 1e-6)
        row(n, p, kind, lower, len(sets) - lower - higher, higher)
