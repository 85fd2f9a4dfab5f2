"""Built-in statistics. Each takes the samples and its options, and gives a `Statistic`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, OptionError
from simstudy.resampling.components import principal_component
from simstudy.resampling.moments import moments
from simstudy.resampling.samples import Samples

_SINGULAR = 1e-12


class Statistic(NamedTuple):
    value: Callable[..., Floats]  # a batch of each sample, to (count,) or (count, components)
    se: Callable[..., Floats] | None = None  # a formula, for independent rows
    names: Callable[[list[str]], list[str]] | None = None  # of the components, from the columns'
    of_law: Callable[..., Any] | None = None  # its value under each sample's frozen law


def _one(samples: Samples, name: str, columns: str = "") -> Floats:
    x = samples[0]
    count = 1 if x.ndim == 1 else x.shape[1]
    if len(samples) > 1:
        raise InputError(
            f"{name} takes one sample, and a tuple holds independent ones. "
            "Put columns that belong together in one table, as np.column_stack does."
        )
    if columns and (count < 2 or (columns == "two" and count > 2)):
        raise InputError(f"{name} needs {columns} columns, and the data has {count}")
    return x


def _columnwise(samples: Samples, name: str, value: Any, of_law: Any, se: Any = None) -> Statistic:
    _one(samples, name)
    return Statistic(value, se, list, of_law)


def _mean(x: Floats) -> Floats:
    return np.einsum("bn...->b...", x) / x.shape[1]  # type: ignore[no-any-return]


def _variance(x: Floats) -> Floats:
    found = moments(x)[1].diagonal()
    return found[:, 0] if x.ndim == 2 else found


def mean(samples: Samples) -> Statistic:
    return _columnwise(
        samples, "mean", _mean, lambda law: law.mean(), lambda x: np.sqrt(_variance(x) / x.shape[1])
    )


def variance(samples: Samples) -> Statistic:
    return _columnwise(samples, "variance", _variance, lambda law: law.var())


def sd(samples: Samples) -> Statistic:
    return _columnwise(samples, "sd", lambda x: np.sqrt(_variance(x)), lambda law: law.std())


def minimum(samples: Samples) -> Statistic:
    return _columnwise(samples, "min", lambda x: x.min(axis=1), lambda law: law.support()[0])


def maximum(samples: Samples) -> Statistic:
    return _columnwise(samples, "max", lambda x: x.max(axis=1), lambda law: law.support()[1])


def _quantile(x: Floats, q: float) -> Floats:
    """As NumPy's and R's default. It partitions in place at one rank, which NumPy vectorises."""
    below, weight = divmod(q * (x.shape[1] - 1), 1)
    x.partition(int(below), axis=1)
    low = x[:, int(below)].copy()
    return low + weight * (x[:, int(below) + 1 :].min(axis=1) - low) if weight else low


def median(samples: Samples) -> Statistic:
    return _columnwise(samples, "median", lambda x: _quantile(x, 0.5), lambda law: law.median())


def quantile(samples: Samples, q: float | Sequence[float]) -> Statistic:
    levels = np.atleast_1d(np.asarray(q, float)).tolist()
    if not levels or not all(0 <= level <= 1 for level in levels):
        raise OptionError("q", f"must be from 0 to 1, not {q}")
    if np.ndim(q) == 0:
        return _columnwise(
            samples, "quantile", lambda x: _quantile(x, levels[0]), lambda law: law.ppf(q)
        )
    _one(samples, "quantile")
    return Statistic(
        lambda x: np.column_stack([_quantile(x, level) for level in levels]),
        names=lambda columns: [f"{c} q{level:g}".strip() for level in levels for c in columns],
        of_law=lambda law: [law.ppf(level) for level in levels],
    )


def trimmed_mean(samples: Samples, trim: float = 0.1) -> Statistic:
    if not 0 <= trim < 0.5:
        raise OptionError(
            "trim", f"is the share cut from each end, from 0 to below 0.5; not {trim}"
        )

    def value(x: Floats) -> Floats:
        if cut := int(trim * x.shape[1]):
            x.partition(cut, axis=1)
            x[:, cut:].partition(-cut, axis=1)
        return _mean(x[:, cut : x.shape[1] - cut])

    def of_law(law: Any) -> Any:
        return law.ppf(np.linspace(trim, 1 - trim, 4001)[1::2, None]).mean(axis=0)

    return _columnwise(samples, "trimmed_mean", value, of_law)


def mean_difference(samples: Samples) -> Statistic:
    """The first sample's mean less the second's."""
    if len(samples) != 2 or samples[0].shape[1:] != samples[1].shape[1:]:
        raise InputError("mean_difference needs two samples of the same columns, as a tuple (x, y)")
    return Statistic(
        lambda x, y: _mean(x) - _mean(y),
        lambda x, y: np.sqrt(_variance(x) / x.shape[1] + _variance(y) / y.shape[1]),
        list,
        lambda first, second: first.mean() - second.mean(),
    )


def correlation(samples: Samples) -> Statistic:
    _one(samples, "correlation", "two")

    def value(x: Floats) -> Floats:
        c = moments(x)[1]
        return np.asarray(np.clip(c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]), -1, 1))

    return Statistic(value)


def _check_component(samples: Samples, name: str, component: int) -> None:
    count = _one(samples, name, "two or more").shape[1]
    if component not in range(1, count + 1):
        raise OptionError("component", f"must be from 1 to {count}, not {component}")


def eigenvalue_share(samples: Samples, component: int = 1) -> Statistic:
    """The share of the total variance that a principal component has."""
    _check_component(samples, "eigenvalue_share", component)
    return Statistic(lambda x: principal_component(moments(x)[1], component)[0])


def loadings(samples: Samples, component: int = 1) -> Statistic:
    """A principal component. The estimate's largest loading is positive; replicates follow it."""
    _check_component(samples, "loadings", component)

    def vectors(x: Floats) -> Floats:
        return principal_component(moments(x)[1], component)[1]

    estimate = vectors(samples[0][None])[0]
    estimate *= np.sign(estimate[abs(estimate).argmax()])

    def value(x: Floats) -> Floats:
        found = vectors(x)
        return np.where(found @ estimate[:, None] < 0, -found, found)

    return Statistic(value, names=list)


def least_squares(samples: Samples) -> Statistic:
    """The last column on an intercept and the others. A singular resample gives NaN."""
    k = _one(samples, "least_squares", "two or more").shape[1] - 1

    def value(x: Floats) -> Floats:
        means, covariances = moments(x)
        system, floor = covariances[:k], _SINGULAR * covariances.diagonal().T
        for j in range(k):  # Gauss-Jordan across the batch
            row = system[j] / np.where(system[j, j] > floor[j], system[j, j], np.nan)
            system -= system[:, j, None] * row
            system[j] = row
        slopes = system[:, k]
        return np.vstack([means[k] - (means[:k] * slopes).sum(axis=0), slopes]).T

    return Statistic(value, names=lambda columns: ["Intercept", *columns[:-1]])


STATISTICS: dict[str, Callable[..., Statistic]] = {
    statistic.__name__: statistic
    for statistic in (
        *(mean, median, quantile, trimmed_mean, variance, sd, correlation, mean_difference),
        *(eigenvalue_share, loadings, least_squares),
    )
} | {"min": minimum, "max": maximum}
