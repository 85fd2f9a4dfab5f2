"""The jackknife, for BCa's acceleration and for standard errors within resamples.

Past a limit it deletes random groups of units, so its cost stays linear in n. The groups' values
estimate the same sums of squares and cubes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.resampling.draws import without
from simstudy.resampling.evaluation import Evaluator
from simstudy.resampling.samples import Samples, take

BATCH = 2**19  # numbers in a batch of resamples: it hides Python's overhead, and stays in cache
_GROUPS = 1000
_INNER_GROUPS = 50
Evaluate = Callable[[Samples], Floats]  # a batch of each sample to (count, components)


class Units(NamedTuple):
    unit: Ints  # each row's: itself, its cluster or its block
    stratum: Ints | None = None  # each unit's


def _groups(stratum: Ints, most: int) -> tuple[Ints, Ints]:
    """Each unit's group, and each group's stratum."""
    sizes = np.bincount(stratum)
    counts = np.minimum(sizes, np.maximum(2, sizes * most // len(stratum)))
    if counts.sum() > 20 * most:
        raise InputError(f"BCa takes at most {10 * most:,} strata; use another interval")
    if len(stratum) <= most:
        return np.arange(len(stratum)), stratum
    order = np.random.default_rng(0).permutation(len(stratum))  # the data may be sorted
    order = order[np.argsort(stratum[order], kind="stable")]
    group, own = np.empty_like(stratum), stratum[order]
    group[order] = (counts.cumsum() - counts)[own] + np.arange(len(order)) % counts[own]
    return group, np.repeat(np.arange(len(sizes)), counts)


def influence(samples: Samples, units: list[Units], evaluate: Evaluate, estimate: Floats) -> Floats:
    """Each group's influence over its stratum's size (Efron and Tibshirani, equation 15.36)."""
    found = [np.zeros((1, len(estimate)))]
    batch = max(1, BATCH // sum(x.size for x in samples))
    for index, (unit, stratum) in enumerate(units):
        stratum = np.zeros(unit.max() + 1, np.int64) if stratum is None else stratum
        if len(stratum) < 2:
            continue
        of_unit, strata = _groups(stratum, _GROUPS)
        group = of_unit[unit]
        left = len(group) - np.bincount(group)
        changes = np.empty((len(left), len(estimate)))
        for size in np.unique(left).tolist():
            same = np.flatnonzero(left == size)
            for omitted in np.split(same, range(batch, len(same), batch)):
                parts = [np.broadcast_to(x, (len(omitted), *x.shape)) for x in samples]
                parts = [x.copy() if j != index else x for j, x in enumerate(parts)]
                parts[index] = take(samples[index], without(group, omitted, size))
                changes[omitted] = estimate - evaluate(tuple(parts))
        changes[abs(changes) <= 4 * np.spacing(abs(estimate))] = 0  # rounding has no skewness
        undefined = ~np.isfinite(changes)
        changes[undefined] = 0  # or centring would spread them to the rest
        share = (np.bincount(of_unit) / np.bincount(stratum)[strata])[:, None]
        values = changes * (1 - share)
        totals = np.zeros((strata.max() + 1, len(estimate)))
        np.add.at(totals, strata, values)
        found.append(np.where(undefined, np.nan, values - share * totals[strata]))
    return np.concatenate(found)


def standard_errors(evaluate: Evaluator, batch: Samples) -> Floats:
    """The jackknife standard error in each resample of a batch."""
    variance = 0.0
    for index, x in enumerate(batch):
        group = _groups(np.zeros(x.shape[1], np.int64), _INNER_GROUPS)[0]
        if (count := group.max() + 1) > 1:
            values = []
            for omitted in range(count):
                rows = group != omitted
                part = tuple(x[:, rows] if j == index else y.copy() for j, y in enumerate(batch))
                values.append(evaluate.on_rows(index, rows)(part))
            variance += (count - 1) * np.var(values, axis=0)
    return np.sqrt(variance)  # type: ignore[no-any-return]
