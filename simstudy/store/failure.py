"""The one rule for a failed row, in a run and in a user's table of estimates alike."""

from collections.abc import Iterator, Mapping

import numpy as np

from simstudy._util.arrays import Bools, Floats

PROMISES = ("estimate", "lower", "truth")  # `lower` stands for the interval


def problems(
    values: Mapping[str, Floats], promised: Mapping[str, Bools]
) -> Iterator[tuple[str, Bools]]:
    """Each way in which a row can fail, the gravest first, with the rows that do.

    Parameters
    ----------
    values
        Columns of rows. NaN is a missing value.
    promised
        For some of `PROMISES`, the rows that ought to have it: the method returned that field,
        or other replications have it. Measures would skip such a row in silence.
    """

    def lacking(name: str) -> Bools:
        return np.isnan(values[name]) & promised.get(name, False)

    if "estimate" in values:
        yield "the estimate is not finite", np.isinf(values["estimate"]) | lacking("estimate")
    if "se" in values:
        yield "the standard error is negative", values["se"] < 0
    if "p_value" in values:
        yield "the p-value is outside [0, 1]", (values["p_value"] < 0) | (values["p_value"] > 1)
    if "lower" in values:
        yield "the interval is missing", lacking("lower")
    if "lower" in values and "upper" in values:
        yield "the interval is missing", np.isnan(values["lower"]) != np.isnan(values["upper"])
        yield "the interval is reversed", values["lower"] > values["upper"]
    if "truth" in values:
        yield "the truth is missing", lacking("truth")
