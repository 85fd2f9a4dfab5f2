"""How many replications each scenario needs."""

import math
from collections.abc import Callable

from simstudy.config.schema import Precision
from simstudy.store.reader import Store

# The largest Monte Carlo standard error of a measure in each scenario of a store; NaN if none.
WorstErrors = Callable[[Store, str], dict[int, float]]


def first_look(replications: int | Precision) -> int:
    if isinstance(replications, int):
        return replications
    return min(replications.min, replications.max)


def next_look(done: int, mcse: float, target: Precision) -> int:
    """The number of replications to look at next, or `done` to stop.

    It depends on the first `done` replications alone, so a scenario passes the same looks and
    stops at the same one however it is run.
    """
    if mcse <= target.mcse:
        return done
    needed = done * min(mcse / target.mcse, 2) ** 2 if math.isfinite(mcse) else 4 * done
    return min(target.max, math.ceil(max(needed, 1.02 * done + 10)))
