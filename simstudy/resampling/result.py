"""A bootstrap distribution and what is read from it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from simstudy.arrays import Floats
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling import intervals

MAX_RESAMPLES = 10_000_000
KINDS = ("bca", "basic", "percentile")


def check_resamples(resamples: int) -> None:
    if not isinstance(resamples, int | np.integer) or not 2 <= resamples <= MAX_RESAMPLES:
        raise OptionError(
            "resamples", f"must be a whole number from 2 to {MAX_RESAMPLES:,}, not {resamples!r}"
        )


class BootstrapResult:
    """An estimate, (k,), with its replicates, (B, k). `dropped` resamples gave no replicate."""

    def __init__(
        self,
        estimate: Floats,
        replicates: Floats,
        *,
        acceleration: Callable[[], Floats],
        dropped: int = 0,
    ) -> None:
        if len(replicates) < 2:
            raise InputError(f"{dropped} resamples were singular, which leaves too few to use")
        self.estimate = estimate
        self.replicates = replicates
        self.dropped = dropped
        self._acceleration = acceleration

    @cached_property
    def se(self) -> Any:
        return self.replicates.std(axis=0, ddof=1)

    @cached_property
    def bias(self) -> Any:
        return self.replicates.mean(axis=0) - self.estimate

    @cached_property
    def acceleration(self) -> Floats:
        return self._acceleration()

    @property
    def flags(self) -> tuple[str, ...]:
        """Reasons to distrust the result."""
        return ("singular resamples were dropped",) if self.dropped else ()

    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(self.replicates.T, axis=1)

    def interval(self, kind: str = "bca", level: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper ends of a "bca", "basic" or "percentile" interval."""
        if kind.lower() not in KINDS:
            raise OptionError("intervals", f"there is no {kind!r} interval. {suggest(kind, KINDS)}")
        tails = intervals.tail_probabilities(level)
        ends = np.array([self._ends(kind.lower(), j, tails) for j in range(len(self.estimate))])
        return ends[:, 0], ends[:, 1]

    def _ends(self, kind: str, j: int, tails: intervals.Ends) -> intervals.Ends:
        ordered, estimate = self._ordered[j], self.estimate.item(j)
        if kind == "basic":
            return intervals.basic(ordered, estimate, tails)
        if kind == "bca":
            tails = intervals.bca_tails(ordered, estimate, self.acceleration.item(j), tails)
        return tails if math.isnan(tails[0]) else intervals.percentile(ordered, tails)
