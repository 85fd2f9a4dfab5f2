"""The general bootstrap as a method."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.catalog.variants import Intervals, coefficient_names, variants
from simstudy.contract import Estimate


def bootstrap(
    data: Any,
    rng: np.random.Generator,
    level: float,
    statistic: Any,
    intervals: Intervals = None,
    resamples: int = 999,
    scheme: Any = None,
    names: Sequence[str] | None = None,
    vectorized: bool = False,
    standard_error: Any = None,
    q: float | None = None,
    trim: float | None = None,
    component: int | None = None,
    block_length: float | None = None,
    m: int | None = None,
    rate: float | None = None,
    family: str | None = None,
    fixed: Mapping[str, float] | None = None,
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
    return variants(
        result, intervals, level, names or (result.names if np.ndim(result.estimate) else None)
    )
