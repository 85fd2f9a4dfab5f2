"""From one bootstrap distribution to a study's estimates, one for each kind of interval."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

import numpy as np
from annotated_types import MinLen

from simstudy.contract import Estimate

Intervals = str | Annotated[Sequence[str], MinLen(1)] | None


def variants(
    result: Any, intervals: Intervals, level: float, names: Sequence[str] | None, note: str = ""
) -> Estimate | dict[str, Estimate]:
    """A list of intervals gives variants, reported as LABEL-KIND; a single name gives LABEL."""

    def estimate(kind: str | None) -> Estimate:
        ends = result.interval(kind, level)
        notes = ["; ".join([note, *own] if note else own) for own in ends.notes]
        caveat = notes if np.ndim(result.estimate) else notes[0]
        return Estimate(result.estimate, result.se, *ends, names=names, note=caveat)

    if intervals is None or isinstance(intervals, str):
        return estimate(intervals)
    return {kind: estimate(kind) for kind in intervals}


@cache
def coefficient_names(count: int) -> tuple[str, ...]:
    return tuple(f"beta{j}" for j in range(count))
