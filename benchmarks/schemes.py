"""The other schemes beside arch and R's boot: 999 resamples, one core."""

from functools import partial

import numpy as np
from arch import bootstrap as arch

from benchmarks.common import heading, r_has, row, run_r, seconds
from simstudy.resampling import bootstrap

BLOCKS = {
    "moving_blocks": arch.MovingBlockBootstrap,
    "circular_blocks": arch.CircularBlockBootstrap,
    "stationary_blocks": arch.StationaryBootstrap,
}
_FIT = "function(d) .lm.fit(X, d)$coefficients, 999, sim = 'parametric', ran.gen = function(d, m)"
_MEAN = "mean, 999, sim = 'parametric', ran.gen = function(d, m)"
BOOT = {
    "parametric": f"boot(y, {_MEAN} rnorm(n, m[1], m[2]), mle = c(mean(y), sd(y)))",
    "stratified": "boot(y, function(d, i) mean(d[i]), 999, strata = group)",
    "cluster": "{s <- split(y, group); boot(seq_along(s), function(d, i) "
    "mean(unlist(s[i], use.names = FALSE)), 999)}",
    "pairs": "boot(y, function(d, i) .lm.fit(X[i, ], d[i])$coefficients, 999)",
    "residual": f"boot(y, {_FIT} fitted + sample(e, replace = TRUE))",
    "wild": f"boot(y, {_FIT} fitted + e * sample(c(-1, 1), n, TRUE))",
    "m_out_of_n": f"boot(y, {_MEAN} sample(d, round(sqrt(n)), TRUE))",
    "subsampling": f"boot(y, {_MEAN} sample(d, round(sqrt(n))))",
}
SETUP = """library(boot); y <- c(y); group <- c(group); n <- length(y); X <- cbind(1, x)
e <- .lm.fit(X, y)$residuals; fitted <- y - e
"""
SIZES = (53, 1001, 20_011)


def main() -> None:
    peer, rng = r_has("boot"), np.random.default_rng(0)
    ratios: dict[str, list[str]] = {name: [] for name in (*BLOCKS, *BOOT)}
    for n in SIZES:
        x, y, group = rng.normal(size=(n, 3)), rng.normal(size=n), rng.integers(12, size=n)
        theirs = {k: seconds(partial(kind(7, y).apply, np.mean, 999)) for k, kind in BLOCKS.items()}
        code = SETUP + "".join(f"say(seconds(function() {call}))\n" for call in BOOT.values())
        found = run_r(code, x=x, y=y, group=group) if peer else [np.nan] * len(BOOT)
        theirs |= dict(zip(BOOT, found, strict=True))
        options = {name: {"block_length": 7} for name in BLOCKS}
        options |= {"stratified": {"strata": group}, "cluster": {"clusters": group}}
        options |= {"m_out_of_n": {"rate": 0.5}, "subsampling": {"rate": 0.5}}
        for name, cells in ratios.items():
            regression = name in ("pairs", "residual", "wild")
            data = (np.column_stack([x, y]), "least_squares") if regression else (y, "mean")
            own = seconds(
                partial(bootstrap, *data, scheme=name, resamples=999, **options.get(name, {}))
            )
            cells.append(f"{theirs[name] / own:.1f} ({own * 1e3:.3g})")
    heading("Times faster than the peer (our ms)", "scheme", "peer", *(f"n = {n:,}" for n in SIZES))
    for name, cells in ratios.items():
        row(name, "arch" if name in BLOCKS else "boot", *cells)
