"""Run each scenario until a measure is known precisely enough."""

import math

from simstudy.config.schema import Precision
from simstudy.measures.summary import worst_errors
from simstudy.study.run.engine import Engine


def run_to_precision(engine: Engine, target: Precision) -> None:
    """Add replications to each scenario until it meets the target or reaches the maximum."""
    everything = range(len(engine.study.scenarios))
    counts = dict.fromkeys(everything, min(target.min, target.max))
    while counts:
        engine.execute(counts)
        errors = worst_errors(engine.stored(list(counts)), target.measure)
        if len(counts) == len(everything) and not any(map(math.isfinite, errors.values())):
            problem = f"no method gives what `{target.measure}` needs; choose another measure"
            raise engine.plan.origin.error(("replications",), problem)
        unfinished = {}
        for position, (index, done) in enumerate(counts.items()):
            error = errors.get(position, math.nan)
            if (more := next_count(done, error, target)) > done:
                unfinished[index] = more
            elif not error <= target.mcse:
                engine.study.provenance.setdefault("short_of_target", []).append(index)
        counts = unfinished


def next_count(done: int, mcse: float, target: Precision) -> int:
    """The number of replications at which to check the precision next, or `done` to stop.

    It depends on the first `done` replications alone, so a scenario is checked at the same
    counts, and stops at the same one, however it is run.
    """
    if mcse <= target.mcse:
        return done
    needed = done * min(mcse / target.mcse, 2) ** 2 if math.isfinite(mcse) else 4 * done
    return min(target.max, math.ceil(max(needed, 1.02 * done + 10)))
