"""MM fits beside robustbase's lmrob.fit, on one core and the same data, both with 500 starts."""

import sys

import numpy as np

from benchmarks.common import heading, process, r_has, row, run_r, seconds
from simstudy.robust import mm_regression

SHAPES = [
    *((n, 4, "t3") for n in (30, 50, 100)),
    *((21, 1, "t3"), (17, 2, "t3"), (333, 2, "t3"), (77, 7, "t3"), (301, 30, "t3")),
    *((151, 9, "dummies"), (1999, 25, "dummies"), (99, 5, "45% outliers"), (2501, 3, "t3")),
    *(
        (1000, 10, "30% leverage"),
        (4000, 20, "30% leverage"),
        (10_000, 10, "30% leverage"),
        (2000, 50, "t3"),
    ),
    *((2000, 50, "30% leverage"), (100_000, 20, "30% leverage"), (1_000_000, 10, "30% leverage")),
]

LMROB = """
library(robustbase); set.seed(1); control <- lmrob.control()
designs <- lapply(seq_len(nrow(y)), function(i) cbind(1, matrix(x[i, , ], ncol(y))))
fits <- NULL
fit_all <- function() {
  fits <<- lapply(seq_len(nrow(y)), function(i) lmrob.fit(designs[[i]], y[i, ], control))
}
say(seconds(fit_all, %d))
for (i in seq_along(fits)) {
  # lmrob's own figure is not quite the scale of its S residuals, so solve for that.
  s_fit <- if (is.null(fits[[i]]$init.S)) fits[[i]] else fits[[i]]$init.S
  r <- y[i, ] - designs[[i]] %%*%% s_fit$coefficients
  equation <- function(s)
    sum(Mchi(r / s, 1.54764, "bisquare")) - (length(r) - ncol(designs[[i]])) / 2
  say(uniroot(equation, fits[[i]]$scale * c(0.5, 2), tol = 1e-10)$root)
  say(max(abs(fits[[i]]$coefficients - 1)))
}
"""


def simulate(
    rng: np.random.Generator, n: int, p: int, kind: str, shift: float = 50
) -> tuple[np.ndarray, np.ndarray]:
    """Every coefficient is 1."""
    x = rng.normal(size=(n, p - 1))
    if kind == "dummies":  # a factor whose levels get rarer, down to about 1% of the rows
        levels = np.minimum(rng.geometric(3 / p, n) - 1, p - 3)
        levels[: 3 * (p - 2)] = np.arange(3 * (p - 2)) // 3
        x[:, 2:] = levels[:, None] == np.arange(1, p - 2)
    y = 1 + x.sum(axis=1) + rng.standard_t(3, n)
    if "%" in kind:
        bad = rng.permutation(n)[: int(kind.partition("%")[0]) * n // 100]
        y[bad] += shift
        if "leverage" in kind:
            x[bad, 0] += shift / 5
    return x, y


def lmrob(
    sets: list[tuple[np.ndarray, np.ndarray]], rounds: int = 5
) -> tuple[float, np.ndarray, np.ndarray]:
    """The seconds for all the fits; and each one's scale and largest error."""
    x, y = (np.array(part) for part in zip(*sets, strict=True))
    found = run_r(LMROB % rounds, x=x, y=y)
    return found[0], found[1::2], found[2::2]


MEMORY = """
import numpy as np
from simstudy.robust import mm_regression
data = np.random.default_rng(0).normal(size=(%d, %d))
mm_regression(data[:, 1:], data[:, 0]).frb(999).interval()
"""


def main() -> None:
    heading(
        "A fit and 999 FRB resamples, whole process", "n", "p", "seconds", "MB", "5 x data + 400 MB"
    )
    for n, p in ((2000, 50), (100_000, 20), (1_000_000, 10)):
        row(n, p, *process([sys.executable, "-c", MEMORY % (n, p)]), 40e-6 * n * p + 400)
    peer = r_has("robustbase")
    columns = "ms", "lmrob.fit ms", "ratio", "scale / lmrob's", "resisted", "lmrob resisted"
    heading("MM fit", "n", "p", "data", *columns)
    rng = np.random.default_rng(1)
    for n, p, kind in SHAPES:
        sets = [
            simulate(rng, n, p, kind)
            for _ in range(max(1, min(200, 200_000 // (n * p)), 25 * (n == 4000)))
        ]
        fits: list = []

        def fit_all(sets: list = sets, fits: list = fits) -> None:
            fits[:] = [mm_regression(x, y, rng=rng) for x, y in sets]

        ours = seconds(fit_all, 5)
        theirs, scales, errors = lmrob(sets) if peer else (np.nan, np.nan, np.array([np.nan]))
        ratio = f"{np.mean(np.array([fit.scale for fit in fits]) / scales):.5f}"
        own = np.array([abs(fit.coef - 1).max() for fit in fits])
        resisted = [f"{sum(e < 2)}/{len(e)}" if "%" in kind else "" for e in (own, errors)]
        row(
            n,
            p,
            kind,
            ours / len(sets) * 1e3,
            theirs / len(sets) * 1e3,
            theirs / ours,
            ratio,
            *resisted,
        )
