"""`simstudy fit` and `simstudy boot` on files, and the fit beside statsmodels."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from statsmodels.robust.resistant_linear_model import RLMDetSMM

from benchmarks.common import SIMSTUDY, heading, process, row, seconds
from benchmarks.robust import simulate
from simstudy.robust import mm_regression


def main() -> None:
    rng = np.random.default_rng(0)
    heading(
        "Commands on a CSV file of 6 columns, whole process",
        "rows",
        "fit, s",
        "MB",
        "boot median, s",
        "MB",
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for n in (100, 10_000, 300_000):
            np.savetxt(
                path,
                np.column_stack(simulate(rng, n, 6, "t3")),
                "%.6g",
                ",",
                header="a,b,c,d,e,y",
                comments="",
            )
            boot = process([*SIMSTUDY, "boot", path, "--statistic", "median", "--columns", "y"])
            row(n, *process([*SIMSTUDY, "fit", path, "y ~ ."]), *boot)
    heading(
        "Beside statsmodels' RLMDetSMM, which has a few fixed starts",
        "n",
        "p",
        "ms",
        "its ms",
        "ratio",
    )
    for n, p in ((100, 4), (5000, 7)):
        x, y = simulate(rng, n, p, "t3")
        ours = seconds(partial(mm_regression, x, y))
        theirs = seconds(partial(RLMDetSMM(y, np.column_stack([np.ones(n), x])).fit, h=n // 2))
        row(n, p, ours * 1e3, theirs * 1e3, theirs / ours)
