"""Power at the critical value that gives a test its nominal size."""

import math
from typing import NamedTuple

import numpy as np

from simstudy._util.arrays import Floats


class _Test(NamedTuple):
    """Rejects below a critical p-value, and with some chance at it, so that ties do no harm."""

    critical: float
    chance: float

    def rejects(self, p_values: Floats) -> Floats:
        return np.where(p_values == self.critical, self.chance, p_values < self.critical)


def _test_of_size(size: float, ordered: Floats) -> _Test:
    """The test that rejects exactly this share of some sorted p-values."""
    count = size * len(ordered)
    critical = ordered[min(int(count), len(ordered) - 1)]
    below, up_to = ordered.searchsorted(critical, "left"), ordered.searchsorted(critical, "right")
    return _Test(float(critical), float((count - below) / (up_to - below)))


def adjusted_power(own: Floats, null: Floats, alpha: float) -> tuple[float, float, float]:
    """Estimate the power of a test whose critical value comes from simulated null p-values.

    An error in the size moves the power by the slope of power against size. So a replication's
    influence is its rejection, less that slope times its rejection under the null.

    Parameters
    ----------
    own, null : ndarray
        The p-values of a scenario and of its null scenario, by replication. NaN is left out.
    alpha : float
        The size to adjust to.

    Returns
    -------
    tuple of float
        The power, its Monte Carlo standard error, and the number of p-values in `own`. The first
        two are NaN if the null scenario has too few p-values to reject even one.
    """
    has_own, has_null = ~np.isnan(own), ~np.isnan(null)
    given, ordered = own[has_own], np.sort(null[has_null])
    if not len(given) or alpha * len(ordered) < 1:
        return math.nan, math.nan, len(given)

    def power(size: float) -> float:
        return float(_test_of_size(size, ordered).rejects(given).mean())

    step = 2 * math.sqrt(alpha * (1 - alpha) / len(ordered))
    low, high = max(alpha - step, 0), min(alpha + step, 1)
    slope = (power(high) - power(low)) / (high - low)
    test, value = _test_of_size(alpha, ordered), power(alpha)
    # Summing by replication allows for any data that the two scenarios share.
    influence = np.zeros(max(len(own), len(null)))
    influence[: len(own)] += has_own * (test.rejects(own) - value) / len(given)
    influence[: len(null)] -= slope * has_null * (test.rejects(null) - alpha) / len(ordered)
    return value, float(np.linalg.norm(influence).round(14)), len(given)
