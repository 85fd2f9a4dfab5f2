"""The general bootstrap as a method."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from simstudy.catalog.naming import Names, estimand_of, one_name
from simstudy.catalog.variants import Intervals, coefficient_names, variants
from simstudy.contract import Estimate
from simstudy.errors import OptionError


def bootstrap(
    data: Any,
    rng: np.random.Generator,
    level: float,
    statistic: Any,
    intervals: Intervals = None,
    resamples: int = 999,
    scheme: Any = None,
    names: Names = None,
    vectorized: bool = False,
    standard_error: Any = None,
    q: float | None = None,
    trim: float | None = None,
    component: int | None = None,
    block_length: float | None = None,
    m: int | None = None,
    rate: float | None = None,
    family: str | None = None,
    fixed: Mapping[str, float | Literal["free"] | None] | None = None,
    strata: Any = None,
    clusters: Any = None,
    new_ids: bool | None = None,
) -> Estimate | dict[str, Estimate]:
    """The bootstrap of any statistic under any scheme."""
    from simstudy.resampling import general

    # Named one by one, not **options, so that each can be a factor.
    options: dict[str, Any] = {"q": q, "trim": trim, "component": component}
    options |= {"block_length": block_length, "m": m, "rate": rate, "family": family}
    options |= {"fixed": fixed, "strata": strata, "clusters": clusters, "new_ids": new_ids}
    if isinstance(data, tuple) and [np.ndim(part) for part in data] == [2, 1]:  # a regression
        data = np.column_stack(data)
    if statistic == "least_squares" and isinstance(data, np.ndarray):
        names = names or coefficient_names(data.shape[-1])
    result = general.bootstrap(
        data,
        statistic,
        resamples=resamples,
        scheme=scheme,
        vectorized=vectorized,
        standard_error=standard_error,
        rng=rng,
        **{name: value for name, value in options.items() if value is not None},
    )
    return variants(result, intervals, level, _names(names, statistic, result))


def _names(given: Names, statistic: Any, result: Any) -> Sequence[str] | None:
    if np.ndim(result.estimate):
        names = [given] if isinstance(given, str) else given or result.names
        if len(names) != len(result.names):
            problem = f"give one for each of the statistic's values: {', '.join(result.names)}"
            raise OptionError("names", problem)
        return names
    if isinstance(statistic, str):
        return one_name(given, estimand_of(statistic))
    # The name of a user's function need not say what it estimates.
    return None if given is None else one_name(given, "")
