"""How near the search's kernel comes to the arithmetic rate of a large matrix product."""

from functools import partial

import numpy as np

from benchmarks.common import heading, row, seconds
from benchmarks.robust import simulate
from simstudy.robust.design import prepare
from simstudy.robust.kernels import screen
from simstudy.robust.starts import elemental_starts


def main() -> None:
    rng, square = np.random.default_rng(0), np.ones((1500, 1500))
    peak = 2 * 1500**3 / seconds(lambda: square @ square, 10) / 1e9
    heading(
        f"Screening 500 starts; a matrix product reaches {peak:.0f} GFLOP/s",
        "n",
        "p",
        "GFLOP/s",
        "share",
    )
    for n, p in ((30, 4), (100, 4), (1000, 10), (2000, 50)):
        z = prepare(*simulate(rng, n, p, "t3"), True, "x" * p).z
        starts = elemental_starts(z, rng.random((500, p)))
        # For each start and row: two residuals, the system, three scale passes and a weight.
        operations = 500 * (n * (4 * (p + 1) + (p + 1) * (p + 2) + 3 * 8 + 5) + p**3 / 3)
        rate = operations / seconds(partial(screen, z, starts, (n - p) / 2, 5), 50) / 1e9
        row(n, p, rate, f"{rate / peak:.0%}")
