"""All that a generator or a method needs to know."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(slots=True)
class Sample:
    """What a generator returns: one data set, and the true values that methods try to estimate.

    `truth` is a number, whose estimand is called "theta", or a mapping from names to numbers.
    Methods get `data` alone, each its own copy.
    """

    data: Any
    truth: float | Mapping[str, float]


@dataclass(slots=True)
class Estimate:
    """What a method returns, alone or as the values of a dict of variants.

    With several estimands every field is an array, and `names` matches them to the truth. With
    `lower` or `upper` alone, the interval is one-sided. `note` is a caveat, or one for each
    name: reports count the rows that have one.
    """

    estimate: ArrayLike
    se: ArrayLike | None = None
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    p_value: ArrayLike | None = None
    _: KW_ONLY
    names: Sequence[str] | None = None
    note: str | Sequence[str] = ""
