"""Check what `solve` is asked, before anything is computed."""

import math
from collections.abc import Mapping
from numbers import Integral, Real

from simstudy.config.schema import MAX_REPLICATIONS
from simstudy.control.curve import Problem
from simstudy.control.probes import Probes
from simstudy.errors import OptionError
from simstudy.measures.registry import MEASURES

USUAL_BUDGET = 24_000
LEAST_BUDGET = 1_000


def checked_question(
    probes: Probes, between: object, target: object, replications: object, whole: bool | None
) -> tuple[str, Problem]:
    """The measure's name, and the problem that each search has to solve."""
    low, high = _range(between)
    measure, value = _target(target)
    budget = USUAL_BUDGET if replications is None else replications
    if not isinstance(budget, Integral) or not LEAST_BUDGET <= int(budget) <= MAX_REPLICATIONS:
        raise OptionError(
            "replications",
            f"must be a whole number from {LEAST_BUDGET:,} to {MAX_REPLICATIONS:,}, not {budget!r}",
        )
    is_share = measure in MEASURES and MEASURES[measure].is_share
    if is_share and not 0 < value < 1:
        raise OptionError(
            "target", f"{measure} is a share: give one between 0 and 1, not {value:g}"
        )
    if whole is None:
        whole = probes.is_whole(low, high)
    if whole and not (low.is_integer() and high.is_integer()):
        raise OptionError("between", f"`{probes.factor}` takes whole numbers, so give two of those")
    return measure, Problem(low, high, value, whole, is_share, int(budget))


def _number(value: object) -> float:
    """NaN for anything but a number."""
    return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan


def _range(between: object) -> tuple[float, float]:
    if isinstance(between, tuple | list) and len(between) == 2:
        low, high = map(_number, between)
        if -math.inf < low < high < math.inf:
            return low, high
    raise OptionError("between", f"must be two finite numbers, the smaller first, not {between!r}")


def _target(target: object) -> tuple[str, float]:
    if isinstance(target, Mapping) and len(target) == 1:
        ((measure, value),) = target.items()
        if isinstance(measure, str) and math.isfinite(_number(value)):
            return measure, _number(value)
    raise OptionError(
        "target", f"must be one measure and a number, such as {{'rejection': 0.8}}, not {target!r}"
    )
