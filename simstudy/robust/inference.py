"""Compute standard errors, intervals and p-values from an MM fit."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from simstudy._util.arrays import Bools, Floats, Seed
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling.intervals import normal_interval
from simstudy.resampling.result import KINDS, BootstrapResult
from simstudy.robust import support
from simstudy.robust.design import Design
from simstudy.robust.rows import FittedRows
from simstudy.robust.summary import Summary

NO_SE = "an asymptotic variance is not positive, so its standard error is missing"
_METHODS = ("frb", "av", "bootstrap")
_BATCH = 32  # combinations at a time: memory must not grow with their number times n or B


class Estimates(NamedTuple):
    """What inference needs from a fit.

    Attributes
    ----------
    coef : ndarray of shape (p,)
        The coefficients.
    covariance : ndarray of shape (p, p)
        Their asymptotic covariance.
    flags : tuple of str
        Reasons to distrust the fit.
    has_inference : bool
        False for an exact fit, or if the rows that keep a weight leave a coefficient open.
    rows : FittedRows
        The rows that the fit used.
    design : Design
        Their predictors, which tell whether an estimate rests on a lone row.
    frb, bootstrap : callable
        The fast and robust bootstrap and the classical one, called as ``(resamples, rng=rng)``.
    """

    coef: Floats
    covariance: Floats
    flags: tuple[str, ...]
    has_inference: bool
    rows: FittedRows
    design: Design
    frb: Callable[..., BootstrapResult]
    bootstrap: Callable[..., BootstrapResult]


def summarise(
    fit: Estimates,
    weights: Floats | None,
    names: Sequence[str],
    method: str,
    kind: str,
    level: float,
    resamples: int,
    rng: Seed,
) -> Summary:
    if (method := method.lower()) not in _METHODS:
        raise OptionError("method", f"there is no {method!r}. {suggest(method, _METHODS)}")
    matrix = np.eye(len(fit.coef)) if weights is None else weights
    estimate, result = matrix @ fit.coef, None
    flags = [flag for flag in fit.flags if not flag.endswith(support.LONE)]
    if method == "av" or not fit.has_inference:
        se = standard_errors(((matrix @ fit.covariance) * matrix).sum(axis=1))
        p_value = np.array([math.erfc(z / math.sqrt(2)) for z in abs(estimate) / se])
        columns, words = (
            np.array([se, *normal_interval(estimate, se, level), p_value]),
            "asymptotic variance",
        )
    else:
        result = _resample(fit, method, resamples, rng)
        parts = []
        flags = [flag for flag in flags if flag != NO_SE]
        for first in range(0, len(matrix), len(matrix) if weights is None else _BATCH):
            part = result if weights is None else result.combine(matrix[first : first + _BATCH])
            ends = part.interval(kind, level)
            parts.append([part.se, *ends, part.p_value(0, kind)])
            flags += [flag for flag in ends.flags if flag not in flags]
        name = "fast and robust" if method == "frb" else "classical"
        columns, words = (
            np.hstack(parts),
            f"{KINDS[kind.lower()]}, from {resamples:,} {name} bootstrap resamples",
        )
    if not fit.has_inference:
        words = "none"
    else:
        columns[:, alone := support.rests_on_one_row(fit.design, fit.rows.weights, matrix)] = np.nan
        flags += named(names, alone, support.LONE)
    se, lower, upper, p_value = columns
    return Summary(
        fit.rows, names, words, level, estimate, se, lower, upper, p_value, flags, result, kind
    )


def _resample(fit: Estimates, method: str, resamples: int, rng: Seed) -> BootstrapResult:
    remedy = "Merge rare levels, or use the method av"
    try:
        result = (fit.frb if method == "frb" else fit.bootstrap)(resamples, rng=rng)
    except OptionError:
        raise
    except InputError as error:
        raise InputError(f"{error}. {remedy}") from None
    if result.dropped > 0.75 * resamples:
        raise InputError(f"{result.dropped:,} of {resamples:,} resamples are singular. {remedy}")
    result.withheld = {}  # a combination may not need the lone row that its coefficients do
    return result


def standard_errors(variances: Floats) -> Floats:
    return np.array([math.sqrt(v) if v > 0 else math.nan for v in variances.tolist()])


def named(names: Sequence[str], which: Bools, problem: str) -> list[str]:
    """A flag for some of the names, if any."""
    chosen = np.array(names)[which].tolist()
    return [f"{', '.join(chosen[:10])}{', ...' * (len(chosen) > 10)}: {problem}"] * bool(chosen)
