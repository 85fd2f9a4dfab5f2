"""Rows on their way from a worker to the store. Workers import this, so it stays light."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Bools, Floats, Ints

VALUES = ("truth", "estimate", "se", "lower", "upper", "p_value")
COLUMNS = ("replication", "method", "estimand", *VALUES, "status", "message")
THETA = "theta"  # the estimand of a truth that has no name


class Label(NamedTuple):
    """What a row is about. A failure can come before the variants or estimands are known."""

    variant: str | None  # "" for a method without variants; None stands for all of them
    estimand: str | None
    estimated: bool  # false where the row only carries a failure


class Column(NamedTuple):
    """The rows of one label, in order of replication."""

    replication: Ints
    values: Floats  # (rows, 6), in the order of VALUES
    failed: Bools
    message: NDArray[np.object_] | None  # None where no row has one


class Rows(NamedTuple):
    """Replications `start` to `stop` (exclusive) of one series."""

    key: str
    start: int
    stop: int
    seconds: float
    columns: dict[Label, Column]

    @property
    def succeeded(self) -> bool:
        return not all(column.failed.all() for column in self.columns.values())
