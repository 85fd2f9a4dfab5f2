"""Confidence intervals from bootstrap replicates (Efron and Tibshirani 1993, chapters 13 and 14).

The bootstrap intervals take one component: its replicates, sorted, and its estimate.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

from simstudy.errors import OptionError

_NORMAL = NormalDist()
Ends = tuple[float, float]
Ordered = Sequence[float]


def tail_probabilities(level: float) -> Ends:
    if not 0 < level < 1:
        raise OptionError("level", f"must be between 0 and 1, such as 0.95, not {level}")
    return (1 - level) / 2, (1 + level) / 2


def normal_interval(centre: Any, se: Any, level: float) -> tuple[Any, Any]:
    margin = _NORMAL.inv_cdf(tail_probabilities(level)[1]) * se
    return centre - margin, centre + margin


def quantile(ordered: Ordered, probability: float) -> float:
    """The (B + 1) alpha-th smallest of B values, interpolated, and at most the extreme one."""
    count = len(ordered)
    position = (count + 1) * probability - 1
    if not 0 < position < count - 1:
        return ordered[0 if position <= 0 else count - 1]
    below = int(position)
    low, high, weight = ordered[below], ordered[below + 1], position - below
    if weight < 1e-9 or weight > 1 - 1e-9:  # 1000 * 0.025 must be 25, whatever rounding says
        return low if weight < 0.5 else high
    return low if low == -math.inf else low + weight * (high - low) if low < high else low


def percentile(ordered: Ordered, tails: Ends) -> Ends:
    return quantile(ordered, tails[0]), quantile(ordered, tails[1])


def basic(ordered: Ordered, estimate: float, offset: float, tails: Ends) -> Ends:
    """`offset` is the true value in the bootstrap's world, less the estimate."""
    lower, upper = percentile(ordered, tails)
    return 2 * estimate + offset - upper, 2 * estimate + offset - lower


def studentized(pivots: Ordered, estimate: float, se: float, tails: Ends) -> Ends:
    """`pivots` are the sorted (replicate - estimate) / its own standard error."""
    lower, upper = percentile(pivots, tails)
    return (estimate - upper * se, estimate - lower * se) if se else (estimate, estimate)


def sides(ordered: Ordered, estimate: float) -> tuple[int, int]:
    """How many replicates are below and above the estimate by more than rounding."""
    spread = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
    slack = 16 * math.ulp(estimate) + 1e-12 * spread
    below = bisect_left(ordered, estimate - slack)
    return below, len(ordered) - bisect_right(ordered, estimate + slack)


def bca_tails(share: float, acceleration: float, tails: Ends) -> Ends:
    """The percentiles that BCa reads (equation 14.10), given the share below the estimate."""
    bias = _NORMAL.inv_cdf(share)

    def adjust(tail: float) -> float:
        z = bias + _NORMAL.inv_cdf(tail)
        stretch = 1 - acceleration * z
        # Past the pole the formula would wrap round to the other tail.
        return float(z > 0) if stretch <= 0 else _NORMAL.cdf(bias + z / stretch)

    return adjust(tails[0]), adjust(tails[1])
