"""Textbook intervals for a proportion, a mean and a correlation.

Each names what it estimates. The option `names` is for a truth that goes by another name.
"""

import math
from typing import Any, Literal

import numpy as np

from simstudy._util.arrays import Floats
from simstudy._util.binomial import wilson_interval
from simstudy.catalog.naming import Names, one_name
from simstudy.contract import Estimate
from simstudy.resampling.intervals import normal_interval


def _proportion(data: Floats) -> tuple[float, int, float]:
    """The proportion, n and the plug-in standard error."""
    n, ones = len(data), np.count_nonzero(data)
    if np.count_nonzero(np.equal(data, 1)) != ones:
        raise ValueError("a proportion needs data of 0s and 1s")
    return ones / n, n, math.sqrt(ones * (n - ones) / n**3)


def wald(data: Floats, level: float, names: Names = None) -> Estimate:
    """Wald's interval for a proportion: the normal approximation."""
    p, _, se = _proportion(data)
    return Estimate(p, se, *normal_interval(p, se, level), names=one_name(names, "mean"))


def wilson(data: Floats, level: float, names: Names = None) -> Estimate:
    """Wilson's score interval for a proportion."""
    p, n, se = _proportion(data)
    return Estimate(p, se, *wilson_interval(p, n, level), names=one_name(names, "mean"))


def clopper_pearson(data: Floats, level: float, names: Names = None) -> Estimate:
    """Clopper and Pearson's exact interval for a proportion."""
    from scipy.special import betaincinv

    p, n, se = _proportion(data)
    k = round(p * n)
    lower = betaincinv(k, n - k + 1, (1 - level) / 2) if k else 0.0
    upper = betaincinv(k + 1, n - k, (1 + level) / 2) if k < n else 1.0
    return Estimate(p, se, lower, upper, names=one_name(names, "mean"))


def student(
    estimate: Any, se: Any, df: float, level: float, null: float = 0.0, **more: Any
) -> Estimate:
    """An interval and a two-sided test from Student's t; infinite `df` gives the normal."""
    from scipy.special import stdtr, stdtrit

    margin = stdtrit(df, (1 + level) / 2) * se
    p_value = 2 * stdtr(df, -abs(estimate - null) / (se + (estimate == null)))  # not 0 / 0
    return Estimate(estimate, se, estimate - margin, estimate + margin, p_value, **more)


def _check_vectors(samples: Any) -> None:
    if any(getattr(x, "ndim", 0) != 1 for x in samples):
        raise ValueError("a mean needs one column of numbers; mean_t also takes two, as a tuple")


def mean_z(
    data: Floats, level: float, sigma: float | None = None, null: float = 0.0, names: Names = None
) -> Estimate:
    """The normal interval for a mean, with a known `sigma` or else the sample's."""
    _check_vectors([data])
    spread = data.std(ddof=1) if sigma is None else np.float64(sigma)
    se = spread / math.sqrt(len(data))
    return student(data.mean(), se, math.inf, level, null, names=one_name(names, "mean"))


def mean_t(data: Any, level: float, null: float = 0.0, names: Names = None) -> Estimate:
    """Student's interval for a mean; for two samples, Welch's for the difference."""
    samples = data if isinstance(data, tuple) else (data,)
    _check_vectors(samples)
    parts = [x.var(ddof=1) / len(x) for x in samples]
    df: float = len(data) - 1
    if len(samples) == 2:
        df = sum(parts) ** 2 / sum(v**2 / (len(x) - 1) for v, x in zip(parts, samples, strict=True))
    estimate = samples[0].mean() - sum(x.mean() for x in samples[1:])
    names = one_name(names, "mean" if len(samples) == 1 else "difference")
    return student(estimate, np.sqrt(sum(parts)), df, level, null, names=names)


def normal_correlation(
    data: Floats, level: float, interval: Literal["fisher", "plain"] = "fisher", names: Names = None
) -> Estimate:
    """Normal theory for a correlation: se (1 - r^2) / sqrt(n - 3), and Fisher's z interval."""
    r, spread = np.corrcoef(data[:, :2].T).flat[1], 1 / math.sqrt(len(data) - 3)
    se = (1 - r**2) * spread
    names = one_name(names, "correlation")
    if interval == "plain":
        return Estimate(r, se, *normal_interval(r, se, level), names=names)
    return Estimate(r, se, *np.tanh(normal_interval(np.arctanh(r), spread, level)), names=names)
