"""The linear model, and methods for its coefficients."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Lt, MinLen

from simstudy._util.arrays import Floats
from simstudy.catalog.classical import student
from simstudy.catalog.generators import Size
from simstudy.catalog.laws import law
from simstudy.catalog.variants import Intervals, coefficient_names, variants
from simstudy.contract import Estimate, Sample
from simstudy.errors import OptionError
from simstudy.resampling.intervals import normal_interval

Divisor = Literal["n-p", "n"]
# The predictors, without an intercept, and the response; or one table with the response last.
Regression = tuple[Floats, Floats] | Floats


def linear_model(
    rng: np.random.Generator,
    design_rng: np.random.Generator,
    n: Size,
    coefficients: Annotated[Sequence[float], MinLen(1)] | None = None,
    p: Size | None = None,
    errors: Any = "norm",
    predictors: Any = "norm",
    fixed_predictors: bool = False,
    heteroscedasticity: float = 0.0,
    contamination: Annotated[float, Ge(0), Lt(1)] = 0.0,
    outliers: Literal["vertical", "leverage"] = "vertical",
    outlier_size: float = 10.0,
    intercept_truth: Literal["generating", "mm_location"] = "generating",
) -> Sample:
    """A linear model with an intercept, independent predictors and independent errors.

    `p` stands for the coefficients 0, 1, ..., 1. Errors are multiplied by
    exp(heteroscedasticity * x1). A share `contamination` of the rows gets `outlier_size` added to
    y, or, for bad leverage points, to x1 alone.
    """
    if (coefficients is None) == (p is None):
        raise OptionError("coefficients", "give either them or their number, `p`")
    beta = np.array(coefficients if p is None else [0] + [1] * (p - 1), float)
    if len(beta) == 1 and (heteroscedasticity or outliers == "leverage"):
        raise OptionError("coefficients", "heteroscedasticity and leverage need a predictor")
    source = design_rng if fixed_predictors else rng
    x = law(predictors, "predictors").rvs(size=(n, len(beta) - 1), random_state=source)
    x = np.asarray(x, float)
    noise = law(errors, "errors").rvs(size=n, random_state=rng)
    y = (
        beta[0]
        + x @ beta[1:]
        + (noise * np.exp(heteroscedasticity * x[:, 0]) if heteroscedasticity else noise)
    )
    if contamination:
        (y if outliers == "vertical" else x[:, 0])[: round(contamination * n)] += outlier_size
    if intercept_truth == "mm_location":
        if heteroscedasticity or contamination:
            raise OptionError(
                "intercept_truth", "mm_location needs errors of one law; use a mixture"
            )
        beta[0] += _mm_location(law(errors, "errors"))
    return Sample((x, y), dict(zip(coefficient_names(len(beta)), beta.tolist(), strict=True)))


@lru_cache(maxsize=64)
def _mm_location(errors: Any) -> float:
    """What the default MM intercept estimates: the fit to a fine grid of the law's quantiles."""
    from simstudy.robust import mm_regression

    grid = errors.ppf((np.arange(20_000) + 0.5) / 20_000)
    return mm_regression(np.empty((len(grid), 0)), grid, scale_divisor="n", rng=0).coef.item()


def least_squares(
    data: Regression, level: float, covariance: Literal["classical", "HC3"] = "classical"
) -> Estimate:
    """Least squares with t intervals, from the classical or the HC3 covariance."""
    x, y = _split(data)
    q, r = np.linalg.qr(np.column_stack([np.ones(len(y)), x]))
    df = len(y) - r.shape[1]
    if df < 1 or (abs(r.diagonal()) <= 1e-12 * np.linalg.norm(r, axis=0)).any():
        raise ValueError("the predictors are collinear, or there are too few rows")
    solver, residuals = np.linalg.solve(r, q.T), y - q @ (q.T @ y)
    if covariance == "HC3":
        variances = (residuals / (1 - (q**2).sum(axis=1))) ** 2
    else:
        variances = np.full(len(y), residuals @ residuals / df)
    se = np.sqrt(solver**2 @ variances)
    return student(solver @ y, se, df, level, names=coefficient_names(len(se)))


def mm_asymptotic(
    data: Regression,
    rng: np.random.Generator,
    level: float,
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    scale_divisor: Divisor = "n-p",
    starts: int = 500,
) -> Estimate:
    """MM regression with normal intervals from its asymptotic covariance."""
    fit = _fit(data, rng, breakdown, efficiency, scale_divisor, starts)
    se = fit.se
    notes = ["" if own == own and fit.converged else "; ".join(fit.flags) for own in se.tolist()]
    ends = normal_interval(fit.coef, se, level)
    return Estimate(fit.coef, se, *ends, names=coefficient_names(len(se)), note=notes)


def mm_frb(
    data: Regression,
    rng: np.random.Generator,
    level: float,
    intervals: Intervals = "BCa",
    resamples: int = 999,
    scale_term: Literal["exact", "published"] = "exact",
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    scale_divisor: Divisor = "n-p",
    starts: int = 500,
) -> Estimate | dict[str, Estimate]:
    """MM regression with intervals from the fast and robust bootstrap."""
    fit = _fit(data, rng, breakdown, efficiency, scale_divisor, starts)
    return _estimates(fit, fit.frb(resamples, scale_term=scale_term, rng=rng), intervals, level)


def mm_bootstrap(
    data: Regression,
    rng: np.random.Generator,
    level: float,
    intervals: Intervals = "BCa",
    resamples: int = 999,
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    scale_divisor: Divisor = "n-p",
    starts: int = 500,
) -> Estimate | dict[str, Estimate]:
    """MM regression with intervals from the classical bootstrap, which refits every resample."""
    fit = _fit(data, rng, breakdown, efficiency, scale_divisor, starts)
    return _estimates(fit, fit.bootstrap(resamples, rng=rng), intervals, level)


def _estimates(
    fit: Any, result: Any, intervals: Intervals, level: float
) -> Estimate | dict[str, Estimate]:
    note = "" if fit.converged else "the fit did not converge"
    return variants(result, intervals, level, coefficient_names(len(fit.coef)), note)


def _fit(
    data: Regression,
    rng: np.random.Generator,
    breakdown: float,
    efficiency: float,
    divisor: Divisor,
    starts: int,
) -> Any:
    from simstudy.robust import mm_regression

    x, y = _split(data)
    return mm_regression(
        x,
        y,
        breakdown=breakdown,
        efficiency=efficiency,
        scale_divisor=divisor,
        starts=starts,
        rng=rng,
    )


def _split(data: Regression) -> tuple[Floats, Floats]:
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return data[:, :-1], data[:, -1]
    x, y = data
    return x, y
