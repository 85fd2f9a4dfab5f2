"""The whole `simstudy run table1` process, beside R computing its AV column on the same cores."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from unittest import mock

from benchmarks.common import SIMSTUDY, heading, process, r_has, row, run_r, seconds

AV_COLUMN = """
library(robustbase); RNGkind("L'Ecuyer-CMRG"); set.seed(1)
errors <- list(rnorm, rcauchy, function(n) rt(n, 3))
tasks <- expand.grid(replication = 1:1000, n = c(30, 50, 100), law = 1:3)
covered <- parallel::mclapply(seq_len(nrow(tasks)), mc.cores = %d, function(i) {
  n <- tasks$n[i]
  x <- matrix(rnorm(3 * n), n)
  y <- rowSums(x) + errors[[tasks$law[i]]](n)
  fit <- lmrob(y ~ x)
  se <- if (fit$converged) sqrt(diag(fit$cov))[-1] else NA
  mean(abs(coef(fit)[-1] - 1) <= qnorm(0.975) * se)
})
say(mean(unlist(covered), na.rm = TRUE))
"""


# The same process, but the engine skips its check.
UNCHECKED = """
from simstudy.cli import main
from simstudy.study.run.engine import Engine
Engine._check_new_rows = lambda self: None
main()
"""


def main() -> None:
    peer = r_has("robustbase")
    heading("Table 1, whole processes", "work", "seconds", "largest process, MB")
    with tempfile.TemporaryDirectory() as folder:
        run = [*SIMSTUDY, "run", "table1", "--out"]
        with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/cache"):
            row("first run, compiling", *process([*run, "first"], folder))
            # Watching memory takes processor time from the run, and R is not watched.
            plain = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
            bare = [sys.executable, "-c", UNCHECKED, *run[1:]]
            pairs = [
                [seconds(partial(plain, [*one, f"again{i}{len(one)}"]), 1) for one in (run, bare)]
                for i in range(5)
            ]
            took, unchecked = map(min, zip(*pairs, strict=True))
            ours = took, process([*run, "watched"], folder)[1]
            row("`simstudy run table1`", *ours)
            row("the same without the check of new rows", unchecked, "")
            row("with nothing left to do", *min(process([*run, "first"], folder) for _ in range(3)))
            row("`simstudy report`, every figure", *process([*SIMSTUDY, "report", "first"], folder))
        row("`simstudy --help`", *min(process([*SIMSTUDY, "--help"]) for _ in range(5)))
        row("`make help`", seconds(lambda: process(["make", "help"])), "")
    if peer:
        theirs = min(seconds(partial(run_r, AV_COLUMN % os.cpu_count()), 1) for _ in range(3))
        row("R, the AV column alone", theirs, "")
        row("ratio of R to `simstudy run table1`", theirs / ours[0], "")
