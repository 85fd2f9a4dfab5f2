"""Performance measures with their Monte Carlo standard errors (Morris, White and Crowther 2019).

Their standard errors for anything built on a variance assume normal estimates. Here those come
from each replication's influence on the measure (the delta method), which needs no such thing.

To add a measure, write its function here under `@_measure`. The config imports this module for
the names, so it must need no library but NumPy.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from simstudy._util.arrays import Bools, Floats
from simstudy.measures.power import adjusted_power
from simstudy.measures.replications import Measurement, Replications

Z95 = 1.959963984540054
_POINT, _INTERVAL = ("estimate", "truth"), ("lower", "upper", "truth")

Failures = Literal["own", "complete", "miss"]
Scope = Literal["cell", "null", "curve"]
MeasureFunction = Callable[[Replications], Measurement]


@dataclass(frozen=True)
class MeasureDefinition:
    """A measure's function, and the facts that the rest of simstudy needs about it.

    Attributes
    ----------
    function : callable
        Computes the measure for each cell of some replications.
    title : str
        What a sentence calls it.
    is_share : bool
        Whether it is a share of the replications.
    is_coverage : bool
        Whether it aims at the nominal level, so that a failure can count as a miss.
    may_lack : str or None
        What it needs and a successful replication may lack: "se", "p_value" or a metric. The
        summary counts those replications in `missing_se` and so on.
    is_rejection : bool
        Whether it should be 1 - level where the null hypothesis holds.
    scope : {"cell", "null", "curve"}
        What the function is given: cells, cells with their null scenarios' as the reference, or
        totals over all of a method's estimands. Only some studies have the last two.
    """

    function: MeasureFunction
    title: str
    is_share: bool = False
    is_coverage: bool = False
    may_lack: str | None = None
    is_rejection: bool = False
    scope: Scope = "cell"

    @property
    def is_binomial(self) -> bool:
        """Whether it is a plain share, with no estimated critical value to add to its error."""
        return self.is_share and self.scope != "null"


MEASURES: dict[str, MeasureDefinition] = {}  # by name, in the order of the summary's columns


def _measure(
    title: str,
    *,
    is_share: bool = False,
    is_coverage: bool = False,
    may_lack: str | None = None,
    is_rejection: bool = False,
    scope: Scope = "cell",
) -> Callable[[MeasureFunction], MeasureFunction]:
    """Register a function as the measure of the same name."""

    def register(function: MeasureFunction) -> MeasureFunction:
        MEASURES[function.__name__] = MeasureDefinition(
            function, title, is_share, is_coverage, may_lack, is_rejection, scope
        )
        return function

    return register


def definition(name: str) -> MeasureDefinition:
    """Look up a measure. A name that is not built in is a metric's, or `median_` and a metric's."""
    if name in MEASURES:
        return MEASURES[name]
    metric = name.removeprefix("median_")
    column = f"metric_{metric}"

    def mean(replications: Replications) -> Measurement:
        return replications.having(column).mean(lambda r: r[column])

    def median(replications: Replications) -> Measurement:
        return _median(replications[column], replications.having(column).use)

    if name == metric:
        return MeasureDefinition(mean, f"mean {metric}", may_lack=metric)
    return MeasureDefinition(median, f"median {metric}", may_lack=metric)


def measure_names(metrics: Iterable[str]) -> list[str]:
    """List every measure of a study with these metrics."""
    return [*MEASURES, *(name for metric in metrics for name in (metric, f"median_{metric}"))]


@_measure("coverage", is_share=True, is_coverage=True)
def coverage(replications: Replications) -> Measurement:
    return replications.having(*_INTERVAL).share(Replications.covers)


@_measure("mean width")
def width(replications: Replications) -> Measurement:
    return replications.having("lower", "upper").mean(lambda r: r.width)


@_measure("bias")
def bias(replications: Replications) -> Measurement:
    return replications.having(*_POINT).mean(lambda r: r.error)


@_measure("relative bias")
def relative_bias(replications: Replications) -> Measurement:
    return replications.having(*_POINT).mean(
        lambda r: r.error / np.where(r["truth"], r["truth"], np.nan)
    )


@_measure("empirical SE")
def empirical_se(replications: Replications) -> Measurement:
    replications = replications.having("estimate")
    first = replications.mean(lambda r: r.deviation)
    second = replications.mean(lambda r: (r.deviation - first.value) ** 2)
    n, variance = first.n, first.variance
    # The exact variance of a sample variance, (mu4 - sigma^4 (n - 3) / (n - 1)) / n.
    return _root(
        Measurement(variance, np.sqrt(second.mcse**2 + 2 * variance**2 / (n * (n - 1))), n)
    )


@_measure("MSE")
def mse(replications: Replications) -> Measurement:
    return replications.having(*_POINT).mean(lambda r: r.error**2)


@_measure("RMSE")
def rmse(replications: Replications) -> Measurement:
    return _root(mse(replications))


@_measure("model SE", may_lack="se")
def model_se(replications: Replications) -> Measurement:
    return _root(replications.having("se").mean(lambda r: r["se"] ** 2))


@_measure("relative error of the model SE", may_lack="se")
def model_se_error(replications: Replications) -> Measurement:
    """model_se / empirical_se - 1. The two are correlated, and the standard error allows for it."""
    replications = replications.having("estimate", "se")
    model, first = (
        replications.mean(lambda r: r["se"] ** 2),
        replications.mean(lambda r: r.deviation),
    )
    ratio = np.sqrt(model.value / first.variance)
    influence = replications.mean(
        lambda r: r["se"] ** 2 / model.value - (r.deviation - first.value) ** 2 / first.variance
    )
    return Measurement(ratio - 1, ratio * influence.mcse / 2, first.n)


@_measure("bias-eliminated coverage", is_share=True, is_coverage=True)
def bias_eliminated_coverage(replications: Replications) -> Measurement:
    """Coverage of the estimates' own mean. Its error includes that of the mean."""
    replications = replications.having("estimate", *_INTERVAL)
    shift = replications.mean(lambda r: r.error)
    step = 2 * shift.mcse
    above = replications.share(lambda r: r.covers(shift.value + step))
    below = replications.share(lambda r: r.covers(shift.value - step))
    slope = np.nan_to_num((above.value - below.value) / (2 * step))
    return replications.mean(
        lambda r: r.covers(shift.value) + slope * (r.error - shift.value)
    )._replace(value=replications.share(lambda r: r.covers(shift.value)).value)


@_measure("misses to the left", is_share=True)
def miss_left(replications: Replications) -> Measurement:
    """The interval lies wholly to the left of the truth."""
    return replications.having(*_INTERVAL).share(lambda r: r["upper"] < r["truth"])


@_measure("misses to the right", is_share=True)
def miss_right(replications: Replications) -> Measurement:
    return replications.having(*_INTERVAL).share(lambda r: r["lower"] > r["truth"])


@_measure("median width")
def median_width(replications: Replications) -> Measurement:
    return _median(replications.width, replications.having("lower", "upper").use)


def _median(values: Floats, use: Bools) -> Measurement:
    """The standard error is McKean and Schrader's (1984), from two order statistics."""
    n = use.sum(axis=1, keepdims=True).astype(float)
    ordered = np.where(use, values, np.nan)
    ordered.sort(axis=1)

    def at(rank: Floats) -> Floats:
        return np.take_along_axis(ordered, np.maximum(rank, 0).astype(int), axis=1)

    low = np.maximum(np.round((n - 1) / 2 - Z95 * np.sqrt(n) / 2), 0)
    mcse = (at(n - 1 - low) - at(low)) / (n - 1 - 2 * low) * np.sqrt(n) / 2
    return Measurement((at((n - 1) // 2) + at(n // 2)) / 2, mcse, n)


@_measure("interval score")
def interval_score(replications: Replications) -> Measurement:
    """Width, plus 2 / alpha times the distance of a miss (Gneiting and Raftery 2007)."""

    def score(r: Replications) -> Floats:
        miss = np.maximum(np.maximum(r["lower"] - r["truth"], r["truth"] - r["upper"]), 0)
        return r.width + 2 / (1 - r.level) * miss

    return replications.having(*_INTERVAL).mean(score)


@_measure("rejection rate", is_share=True, may_lack="p_value", is_rejection=True)
def rejection(replications: Replications) -> Measurement:
    """From p-values, at 1 - level; for a method without them, the interval excludes `null`."""
    tested = replications.having("p_value").share(Replications.is_significant)
    excluded = replications.having("lower", "upper").share(Replications.excludes_null)
    return Measurement(*np.where(tested.n > 0, tested, excluded))


@_measure("size-adjusted power", is_share=True, may_lack="p_value", is_rejection=True, scope="null")
def size_adjusted_power(replications: Replications) -> Measurement:
    """Rejection at the critical value that gives the null scenario a size of 1 - level."""
    own, null = (
        np.where(r.use, r["p_value"], np.nan) for r in (replications, replications.reference)
    )
    alphas = np.round(1 - replications.level, 12).ravel()
    found = [adjusted_power(*cell) for cell in zip(own, null, alphas, strict=True)]
    return Measurement(*np.array(found).T[..., None])


@_measure("simultaneous coverage", is_share=True, is_coverage=True, scope="curve")
def simultaneous_coverage(curves: Replications) -> Measurement:
    return curves.having("misses").share(lambda r: r["misses"] == 0)


@_measure("integrated squared error", scope="curve")
def integrated_squared_error(curves: Replications) -> Measurement:
    return curves.having("integral").mean(lambda r: r["integral"])


def _root(mean: Measurement) -> Measurement:
    value = np.sqrt(mean.value)
    return Measurement(value, np.where(mean.mcse == 0, 0, mean.mcse / (2 * value)), mean.n)


def with_misses(share: Measurement, failures: Floats) -> Measurement:
    """A coverage in which each failure is one more miss."""
    n = share.n + failures
    kept, value = share.n / n, np.where(share.n > 0, share.value, 0)
    variance = np.where(share.n > 0, kept * share.mcse, 0) ** 2 + value**2 * kept * (1 - kept) / n
    return Measurement(kept * value, np.sqrt(variance), n)
