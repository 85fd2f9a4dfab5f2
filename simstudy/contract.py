"""All that a generator or a method needs to know."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(slots=True)
class Sample:
    """What a generator returns: one data set, and what is true of it.

    Parameters
    ----------
    data : object
        All that the methods get. Each has its own copy.
    truth : float, mapping or pandas.Series, optional
        A number, whose estimand is called "theta"; a mapping from the estimands' names to
        numbers; or a curve, as a Series indexed by a grid. A study of tests needs none. If the
        config has a `score`, it may be any object.
    metrics : mapping, optional
        Named numbers about the data set, such as a parameter that was drawn at random. They are
        stored with each method's rows.
    """

    data: Any
    truth: Any = None
    _: KW_ONLY
    metrics: Mapping[str, ArrayLike] | None = None


@dataclass(slots=True)
class Estimate:
    """What a method returns, alone or as the values of a dict of variants.

    Every field is optional, but there must be an estimate, an interval, a p-value or a metric.
    With several estimands, each field is an array with a value for each.

    Parameters
    ----------
    estimate, se : float or array, optional
        The point estimate and its standard error.
    lower, upper : float or array, optional
        The ends of the interval. With one alone, the interval is one-sided.
    p_value : float or array, optional
        Of the method's test.
    names : sequence of str, optional
        The estimands, as the truth names them. A pandas Series brings its own, and an array for
        a curve goes by the order of the grid.
    note : str or sequence of str
        A caveat, or one for each name. Reports count the rows that have one.
    metrics : mapping, optional
        Any named numbers, such as a count of iterations. Each becomes a measure. NaN means that
        it is undefined in this replication.
    """

    estimate: ArrayLike | None = None
    se: ArrayLike | None = None
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    p_value: ArrayLike | None = None
    _: KW_ONLY
    names: Sequence[str] | None = None
    note: str | Sequence[str] = ""
    metrics: Mapping[str, ArrayLike] | None = None
