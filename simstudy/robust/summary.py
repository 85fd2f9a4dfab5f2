"""Inference from an MM fit, as a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Seed
from simstudy._util.text import number_table, printable
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling.intervals import normal_interval
from simstudy.resampling.result import KINDS, BootstrapResult
from simstudy.robust import support
from simstudy.robust.fit import NO_SE, MMFit, named, standard_errors
from simstudy.robust.rows import LOW_WEIGHT, FittedRows

_METHODS = ("frb", "av", "bootstrap")
_MOST_ROWS = 20
_BATCH = 32  # combinations at a time: memory must not grow with their number times n or B
COLUMNS = ("estimate", "se", "lower", "upper", "p_value")


@dataclass(repr=False, eq=False)
class Summary:
    """`COLUMNS` have a value for each name. A p-value tests 0, and agrees with its interval."""

    rows: FittedRows
    names: Sequence[str]
    method: str  # in words
    level: float
    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    flags: list[str]
    distribution: BootstrapResult | None  # of the coefficients
    kind: str  # of its intervals
    row_word: str = "row"

    @property
    def downweighted(self) -> Any:
        """The positions of the rows with a low weight, furthest from the fit first."""
        return self.rows.downweighted

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in COLUMNS}, index=list(self.names))

    def plot(self) -> Any:
        """Residuals, weights and the bootstrap distributions, as a matplotlib Figure."""
        from simstudy.robust.plot import plot_fit

        histograms = (
            self.distribution.histograms(self.kind, self.level) if self.distribution else ()
        )
        return plot_fit(self.rows, histograms, self.row_word)

    def __repr__(self) -> str:
        rows, low = self.rows, self.downweighted
        floor = 2 / (len(self.distribution.replicates) + 1) if self.distribution else 1e-16
        columns: dict[str, Any] = {name: getattr(self, name) for name in COLUMNS[:-1]}
        columns["p"] = [f"<={floor:.2g}" if p <= floor else f"{p:.3g}" for p in self.p_value]
        lines = [
            f"MM regression on {len(rows.weights):,} rows, scale {rows.scale:.6g}",
            *[f"Left out {rows.left_out:,} rows with a missing value."] * (rows.left_out > 0),
            f"{100 * self.level:g}% intervals: {self.method}\n",
            number_table(self.names, columns),
            f"\nRows with a weight below {LOW_WEIGHT}: {len(low):,}",
        ]
        if len(shown := low[:_MOST_ROWS]):
            lines[-1] += f"; the furthest {_MOST_ROWS} are" * (len(low) > _MOST_ROWS)
            labels = [f"{self.row_word} {label}" for label in rows.labels[shown]]
            weights = [f"{weight:.3f}" for weight in rows.weights[shown]]
            lines.append(
                number_table(labels, {"residual": rows.residuals[shown], "weight": weights})
            )
        return "\n".join([*lines, *(f"Warning: {printable(flag)}" for flag in self.flags)])


def summarise(
    fit: MMFit,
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
    if method == "av" or fit._linear is None:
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
    if fit._linear is None:
        words = "none"
    else:
        columns[:, alone := support.rests_on_one_row(fit._design, fit.weights, matrix)] = np.nan
        flags += named(names, alone, support.LONE)
    se, lower, upper, p_value = columns
    rows = FittedRows(
        labels=fit.rows,
        fitted=fit.fitted,
        residuals=fit.residuals,
        weights=fit.weights,
        scale=fit.scale,
        left_out=fit.model.left_out,
    )
    return Summary(
        rows, names, words, level, estimate, se, lower, upper, p_value, flags, result, kind
    )


def _resample(fit: MMFit, method: str, resamples: int, rng: Seed) -> BootstrapResult:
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
