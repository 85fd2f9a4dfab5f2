"""Two normal groups, and three tests of whether their means differ."""

import numpy as np
from scipy import stats

from simstudy import Estimate, Sample

Groups = tuple[np.ndarray, np.ndarray]


def draw(rng: np.random.Generator, n1: int, n2: int, sd1: float, delta: float) -> Sample:
    """Two normal samples whose means differ by `delta`. The second has standard deviation 1."""
    return Sample((rng.normal(delta, sd1, n1), rng.normal(0, 1, n2)))


def t_test(data: Groups, pooled: bool) -> Estimate:
    """The two-sided t test, with a pooled variance or with Welch's degrees of freedom."""
    return Estimate(p_value=stats.ttest_ind(*data, equal_var=pooled).pvalue)


def rank_sum(data: Groups) -> Estimate:
    """Wilcoxon's rank-sum test, with the normal approximation."""
    return Estimate(p_value=stats.ranksums(*data).pvalue)
