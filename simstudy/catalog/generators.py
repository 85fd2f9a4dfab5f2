"""Generators of samples, series and draws from a file."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt, Lt

from simstudy._util.arrays import Floats
from simstudy.catalog.laws import law
from simstudy.catalog.naming import estimand_of
from simstudy.catalog.variants import coefficient_names
from simstudy.contract import Sample
from simstudy.errors import InputError, OptionError

Size = Annotated[int, Ge(1)]
Correlation = Annotated[float, Gt(-1), Lt(1)]
Target = Literal["mean", "median", "quantile", "variance", "sd", "min", "max"]


@lru_cache(maxsize=1024)
def _truth(frozen: Any, target: Target, q: float | None = None) -> float:
    if target == "quantile" and q is None:
        raise OptionError("q", "is missing, and the target `quantile` needs it")
    if target in ("min", "max"):
        value = frozen.support()[target == "max"]
    elif target in ("variance", "sd"):
        value = frozen.var() ** (0.5 if target == "sd" else 1)
    elif target == "mean":
        value = frozen.mean()
    else:  # SciPy puts the quantiles of some constant laws, such as geom(1), outside the support
        value = np.clip(frozen.ppf(0.5 if target == "median" else q), *frozen.support())
    if not np.isfinite(value):
        raise OptionError("target", f"this law has no finite {target}")
    return float(value)


def iid(
    rng: np.random.Generator,
    n: Size,
    dist: Any = "norm",
    target: Target = "mean",
    q: Annotated[float, Gt(0), Lt(1)] | None = None,
    **parameters: float,
) -> Sample:
    """Independent draws from one law. Other options and factors are the law's parameters."""
    if parameters:
        dist = {**({"dist": dist} if isinstance(dist, str) else dist), **parameters}
    frozen = law(dist, "dist")
    return Sample(
        frozen.rvs(size=n, random_state=rng).astype(float), {target: _truth(frozen, target, q)}
    )


def two_samples(
    rng: np.random.Generator,
    n: Size,
    n_second: Size | None = None,
    first: Any = "norm",
    second: Any = "norm",
    target: Literal["mean", "median"] = "mean",
) -> Sample:
    """Two independent samples; the truth is the first law's mean (or median) less the second's."""
    one, other = law(first, "first"), law(second, "second")
    data = one.rvs(size=n, random_state=rng), other.rvs(size=n_second or n, random_state=rng)
    name = "difference" if target == "mean" else "median_difference"
    return Sample(data, {name: _truth(one, target) - _truth(other, target)})


def multivariate_normal(
    rng: np.random.Generator,
    n: Size,
    covariance: Sequence[Sequence[float]] | None = None,
    rho: Correlation | None = None,
    mean: Sequence[float] | None = None,
    target: Literal["correlation", "mean", "eigenvalue_share"] = "correlation",
) -> Sample:
    """Normal rows with a given covariance, or two columns with the correlation `rho`."""
    if (covariance is None) == (rho is None):
        raise OptionError("covariance", "give either it or `rho`")
    try:
        sigma = np.array([[1, rho], [rho, 1]] if covariance is None else covariance, float)
        centre = np.zeros(len(sigma)) if mean is None else np.array(mean, float)
        if len(sigma) < 2 or not np.allclose(sigma, sigma.T):
            raise ValueError("it must be symmetric, with two rows or more")
        data = rng.multivariate_normal(centre, sigma, n, method="cholesky")
    except (ValueError, np.linalg.LinAlgError) as error:
        raise OptionError("covariance", str(error)) from None
    if target == "mean":
        return Sample(data, {f"x{j + 1}": value for j, value in enumerate(centre)})
    if target == "correlation":
        return Sample(data, {target: sigma[0, 1] / np.sqrt(sigma[0, 0] * sigma[1, 1])})
    return Sample(data, {target: np.linalg.eigvalsh(sigma)[-1] / sigma.trace()})


def ar1(
    rng: np.random.Generator,
    n: Size,
    phi: Correlation,
    mean: float = 0.0,
    innovations: Any = "norm",
) -> Sample:
    """A stationary autoregression of order 1; the truth is its mean."""
    from scipy.signal import lfilter

    frozen = law(innovations, "innovations")
    burn_in = int(np.log(1e-8) / np.log(max(abs(phi), 1e-8)))  # until the start is forgotten
    shocks = frozen.rvs(size=burn_in + n, random_state=rng) - _truth(frozen, "mean")
    return Sample(mean + lfilter([1], [1, -phi], shocks)[burn_in:], {"mean": mean})


def population(
    rng: np.random.Generator,
    n: Size,
    file: str,
    columns: str | Sequence[str],
    statistic: Any = "mean",
    replace: bool = True,
    q: float | None = None,
    trim: float | None = None,
    component: int | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    na: Literal["missing", "label"] | None = None,
    separator: Literal[",", ";", "|", "tab", "space", "none"] | None = None,
) -> Sample:
    """Rows drawn from a data file; the truth is a statistic of the whole file."""
    names = (columns,) if isinstance(columns, str) else tuple(columns)
    options = tuple(
        (k, v) for k, v in {"q": q, "trim": trim, "component": component}.items() if v is not None
    )
    rows, truth, notes = _population(file, names, statistic, options, sheet, decimal, na, separator)
    if not replace and n > len(rows):
        raise OptionError("n", f"{file} has only {len(rows)} rows to draw without replacement")
    if notes:
        warnings.warn(notes, stacklevel=1)
    return Sample(rows[rng.choice(len(rows), n, replace)], truth)


@lru_cache(maxsize=16)
def _population(
    file: str,
    names: tuple[str, ...],
    statistic: Any,
    options: Any,
    sheet: str | None,
    decimal: str | None,
    na: str | None,
    separator: str | None,
) -> tuple[Floats, Any, str]:
    from simstudy.datafile import read_table
    from simstudy.resampling.general import bootstrap

    try:
        table = read_table(file, names, sheet=sheet, decimal=decimal, na=na, separator=separator)
        rows = np.column_stack(list(table.select(names)[1].values()))
    except InputError as error:
        raise OptionError("file", str(error)) from None
    rows = rows[:, 0] if len(names) == 1 else rows
    try:  # through the bootstrap, so that the truth has the names that its estimates will have
        whole = bootstrap(rows, statistic, resamples=50, rng=0, **dict(options))
    except InputError as error:
        raise OptionError("statistic", str(error)) from None
    truth: Any
    if np.ndim(whole.estimate):
        regression = statistic == "least_squares"
        labels = coefficient_names(len(whole.names)) if regression else whole.names
        truth = dict(zip(labels, np.ravel(whole.estimate), strict=True))
    elif isinstance(statistic, str):
        truth = {estimand_of(statistic): whole.estimate}
    elif getattr(statistic, "__name__", "").isidentifier():
        truth = {statistic.__name__: whole.estimate}
    else:  # a lambda or a partial has no name to give
        truth = whole.estimate
    return rows, truth, " ".join(table.notes)
