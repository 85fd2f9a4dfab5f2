"""From one bootstrap distribution to a study's estimates, one for each kind of interval."""

from collections.abc import Sequence
from typing import Annotated, Any

from annotated_types import MinLen

from simstudy.contract import Estimate

Intervals = str | Annotated[Sequence[str], MinLen(1)]


def variants(
    result: Any, intervals: Intervals, level: float, names: Sequence[str] | None, note: str = ""
) -> Estimate | dict[str, Estimate]:
    """A list of intervals gives variants, reported as LABEL-KIND; a single name gives LABEL."""

    def estimate(kind: str) -> Estimate:
        ends = result.interval(kind, level)
        notes = "; ".join(filter(None, (note, *result.flags)))
        return Estimate(result.estimate, result.se, *ends, names=names, note=notes)

    return (
        estimate(intervals) if isinstance(intervals, str) else {k: estimate(k) for k in intervals}
    )
