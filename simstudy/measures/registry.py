"""Performance measures with their Monte Carlo standard errors (Morris, White and Crowther 2019).

Their standard errors for anything built on a variance assume normal estimates. Here those come
from each replication's influence on the measure (the delta method), which needs no such thing.
"""

from collections.abc import Callable

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.measures.draws import Draws, Mean

Z95 = 1.959963984540054
_POINT, _INTERVAL = ("estimate", "truth"), ("lower", "upper", "truth")


def coverage(draws: Draws) -> Mean:
    return draws.having(*_INTERVAL).share(Draws.covers)


def width(draws: Draws) -> Mean:
    return draws.having("lower", "upper").mean(lambda d: d.width)


def bias(draws: Draws) -> Mean:
    return draws.having(*_POINT).mean(lambda d: d.error)


def relative_bias(draws: Draws) -> Mean:
    return draws.having(*_POINT).mean(lambda d: d.error / np.where(d["truth"], d["truth"], np.nan))


def empirical_se(draws: Draws) -> Mean:
    draws = draws.having("estimate")
    first = draws.mean(lambda d: d.deviation)
    second = draws.mean(lambda d: (d.deviation - first.value) ** 2)
    n, variance = first.n, first.variance
    # The exact variance of a sample variance, (mu4 - sigma^4 (n - 3) / (n - 1)) / n.
    return _root(Mean(variance, np.sqrt(second.mcse**2 + 2 * variance**2 / (n * (n - 1))), n))


def mse(draws: Draws) -> Mean:
    return draws.having(*_POINT).mean(lambda d: d.error**2)


def rmse(draws: Draws) -> Mean:
    return _root(mse(draws))


def model_se(draws: Draws) -> Mean:
    return _root(draws.having("se").mean(lambda d: d["se"] ** 2))


def model_se_error(draws: Draws) -> Mean:
    """model_se / empirical_se - 1. The two are correlated, and the standard error allows for it."""
    draws = draws.having("estimate", "se")
    model, first = draws.mean(lambda d: d["se"] ** 2), draws.mean(lambda d: d.deviation)
    ratio = np.sqrt(model.value / first.variance)
    influence = draws.mean(
        lambda d: d["se"] ** 2 / model.value - (d.deviation - first.value) ** 2 / first.variance
    )
    return Mean(ratio - 1, ratio * influence.mcse / 2, first.n)


def bias_eliminated_coverage(draws: Draws) -> Mean:
    """Coverage of the estimates' own mean. Its error includes that of the mean."""
    draws = draws.having("estimate", *_INTERVAL)
    shift = draws.mean(lambda d: d.error)
    step = 2 * shift.mcse
    above, below = (draws.share(lambda d, s=s: d.covers(shift.value + s)) for s in (step, -step))  # type: ignore[misc]
    slope = np.nan_to_num((above.value - below.value) / (2 * step))
    return draws.mean(lambda d: d.covers(shift.value) + slope * (d.error - shift.value))._replace(
        value=draws.share(lambda d: d.covers(shift.value)).value
    )


def miss_left(draws: Draws) -> Mean:
    """The interval lies wholly to the left of the truth."""
    return draws.having(*_INTERVAL).share(lambda d: d["upper"] < d["truth"])


def miss_right(draws: Draws) -> Mean:
    return draws.having(*_INTERVAL).share(lambda d: d["lower"] > d["truth"])


def median_width(draws: Draws) -> Mean:
    """The standard error is McKean and Schrader's (1984), from two order statistics."""
    use = draws.having("lower", "upper").use
    n = use.sum(axis=1, keepdims=True).astype(float)
    ordered = draws.width
    ordered[~use] = np.nan
    ordered.sort(axis=1)

    def at(rank: Floats) -> Floats:
        return np.take_along_axis(ordered, np.maximum(rank, 0).astype(int), axis=1)

    low = np.maximum(np.round((n - 1) / 2 - Z95 * np.sqrt(n) / 2), 0)
    mcse = (at(n - 1 - low) - at(low)) / (n - 1 - 2 * low) * np.sqrt(n) / 2
    return Mean((at((n - 1) // 2) + at(n // 2)) / 2, mcse, n)


def interval_score(draws: Draws) -> Mean:
    """Width, plus 2 / alpha times the distance of a miss (Gneiting and Raftery 2007)."""

    def score(d: Draws) -> Floats:
        miss = np.maximum(np.maximum(d["lower"] - d["truth"], d["truth"] - d["upper"]), 0)
        return d.width + 2 / (1 - d.level) * miss

    return draws.having(*_INTERVAL).mean(score)


def rejection(draws: Draws) -> Mean:
    """From p-values, at 1 - level; for a method without them, the interval excludes `null`."""
    tested = draws.having("p_value").share(lambda d: d["p_value"] <= np.round(1 - d.level, 12))
    excluded = draws.having("lower", "upper").share(
        lambda d: (d["lower"] > d.null) | (d["upper"] < d.null)
    )
    return Mean(*np.where(tested.n > 0, tested, excluded))


def _root(mean: Mean) -> Mean:
    value = np.sqrt(mean.value)
    return Mean(value, np.where(mean.mcse == 0, 0, mean.mcse / (2 * value)), mean.n)


def with_misses(share: Mean, failures: Floats) -> Mean:
    """A coverage in which each failure is one more miss."""
    n = share.n + failures
    kept, value = share.n / n, np.where(share.n > 0, share.value, 0)
    variance = np.where(share.n > 0, kept * share.mcse, 0) ** 2 + value**2 * kept * (1 - kept) / n
    return Mean(kept * value, np.sqrt(variance), n)


FUNCTIONS: dict[str, Callable[[Draws], Mean]] = {
    function.__name__: function
    for function in (
        *(coverage, width, bias, relative_bias, empirical_se, mse, rmse, model_se, model_se_error),
        *(bias_eliminated_coverage, miss_left, miss_right, median_width, interval_score, rejection),
    )
}
# The summary's count of the successes that lack what a measure needs.
LACKING = {"model_se": "missing_se", "model_se_error": "missing_se", "rejection": "missing_p_value"}
COVERAGES = ("coverage", "bias_eliminated_coverage")
SHARES = (*COVERAGES, "miss_left", "miss_right", "rejection")
TITLES = {name: name.replace("_", " ") for name in FUNCTIONS} | {
    "width": "mean width",
    "empirical_se": "empirical SE",
    "mse": "MSE",
    "rmse": "RMSE",
    "model_se": "model SE",
    "model_se_error": "relative error of the model SE",
    "bias_eliminated_coverage": "bias-eliminated coverage",
    "miss_left": "misses to the left",
    "miss_right": "misses to the right",
    "rejection": "rejection rate",
}
