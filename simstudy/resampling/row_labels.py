"""Decide whether the rows of a pandas resample keep their labels.

They do as a rule. But a resample repeats labels, and pandas code that aligns on the index then
pairs each copy of a row with every other. So labels that a statistic has no use for give way to
0, 1, ... where they are mere row numbers, or where their repeats would change its value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats

_SHUFFLES = 3
_HALVES = 5
_RESAMPLES = 10


def is_row_numbers(index: Any) -> bool:
    """Whether an index is what pandas numbers rows with, perhaps since sorted or filtered."""
    return index.name is None and index.dtype.kind in "iu" and bool(index.is_unique)


def is_default(index: Any) -> bool:
    """Whether an index is 0, 1, ... with no name."""
    return is_row_numbers(index) and np.array_equal(index, np.arange(len(index)))


def agree(first: Floats, second: Floats) -> bool:
    """Whether two values of a statistic are the same but for rounding."""
    return np.allclose(first, second, rtol=1e-9, atol=0, equal_nan=True)


def should_renumber(data: Any, value: Callable[[Any], Floats], estimate: Floats) -> bool:
    """Whether resamples are to be numbered afresh.

    Parameters
    ----------
    data : DataFrame or Series
        One sample.
    value : callable
        The statistic with its argument in place of that sample; NaN if it fails.
    estimate : ndarray
        The statistic of the data.

    Returns
    -------
    bool
    """
    if not data.index.is_unique:  # groups, and the statistic already copes with repeats
        return False
    rng, n = np.random.default_rng(0), len(data)
    if is_default(data.index):
        # These are both labels and positions. They serve as labels, as in `weights[d.index]`, if
        # shuffled rows give the estimate only when they keep them.
        for _ in range(_SHUFFLES):
            rows = rng.permutation(n)
            if not agree(value(data.take(rows).reset_index(drop=True)), estimate):
                if agree(value(data.take(rows)), estimate):
                    return False
                break
        return not _reads_numbers(data, value)
    if not agree(value(data.copy().reset_index(drop=True)), estimate):
        return False
    if data.index.dtype.kind in "iu" and _reads_numbers(data, value):
        return False
    if is_row_numbers(data.index):
        return True
    for rows in rng.integers(n, size=(_RESAMPLES, n)):
        renumbered = value(data.take(rows).reset_index(drop=True))
        if not agree(value(data.take(rows)), renumbered):
            return True
    return False


def _reads_numbers(data: Any, value: Callable[[Any], Floats]) -> bool:
    """Whether the same rows give another value under other numbers, with none repeated.

    A shuffle cannot show this for `other[d.index].mean()`, or where the order of rows matters.
    The two sets of numbers do not overlap, so a statistic that only takes them for positions, as
    `d.y - pd.Series(fitted)` does, has no value under the higher ones.
    """
    rng, half = np.random.default_rng(0), len(data) // 2
    higher = data.index.sort_values()[len(data) - half :]
    for _ in range(_HALVES):
        rows = rng.permutation(len(data))[:half]
        labelled = value(data.take(rows).set_axis(higher, axis=0))
        renumbered = value(data.take(rows).reset_index(drop=True))
        defined = np.isfinite(labelled) & np.isfinite(renumbered)
        if not agree(labelled[defined], renumbered[defined]):
            return True
    return False
