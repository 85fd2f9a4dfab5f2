"""Wilson's interval, which is both a built-in method and how coverage is reported."""

from statistics import NormalDist
from typing import Any

import numpy as np


def wilson_interval(p: Any, n: Any, level: float = 0.95) -> tuple[Any, Any]:
    """It is not a point even where the proportion `p` is 0 or 1."""
    shrink = NormalDist().inv_cdf((1 + level) / 2) ** 2 / n
    margin = np.sqrt(shrink * (p * (1 - p) + shrink / 4))
    # In this form the ends are exactly 0 and 1 where they should be.
    return p**2 / (p + shrink / 2 + margin), 1 - (1 - p) ** 2 / (1 - p + shrink / 2 + margin)
