"""The linear model, and methods for its coefficients."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import MinLen

from simstudy.arrays import Floats
from simstudy.catalog.classical import student
from simstudy.catalog.generators import Size
from simstudy.catalog.laws import law
from simstudy.catalog.variants import Intervals, variants
from simstudy.contract import Estimate, Sample

Divisor = Literal["n-p", "n"]
Regression = tuple[Floats, Floats]  # the predictors, without an intercept, and the response


def linear_model(
    rng: np.random.Generator,
    design_rng: np.random.Generator,
    n: Size,
    coefficients: Annotated[Sequence[float], MinLen(1)],
    errors: Any = "norm",
    predictors: Any = "norm",
    fixed_predictors: bool = False,
) -> Sample:
    """A linear model with an intercept, independent predictors and independent errors."""
    beta = np.array(coefficients, float)
    source = design_rng if fixed_predictors else rng
    x = law(predictors, "predictors").rvs(size=(n, len(beta) - 1), random_state=source)
    y = beta[0] + x @ beta[1:] + law(errors, "errors").rvs(size=n, random_state=rng)
    return Sample((x, y), dict(zip(coefficient_names(len(beta)), beta.tolist(), strict=True)))


def least_squares(
    data: Regression, level: float, covariance: Literal["classical", "HC3"] = "classical"
) -> Estimate:
    """Least squares with t intervals, from the classical or the HC3 covariance."""
    x, y = data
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
    reason = "; ".join(fit.flags)
    notes = [reason if se != se or not fit.converged else "" for se in fit.se.tolist()]
    return Estimate(
        fit.coef, fit.se, *fit.interval(level), names=coefficient_names(len(notes)), note=notes
    )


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
    result = fit.frb(resamples, scale_term=scale_term, rng=rng)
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

    x, y = data
    return mm_regression(
        x,
        y,
        breakdown=breakdown,
        efficiency=efficiency,
        scale_divisor=divisor,
        starts=starts,
        rng=rng,
    )


def coefficient_names(count: int) -> list[str]:
    return [f"beta{j}" for j in range(count)]
