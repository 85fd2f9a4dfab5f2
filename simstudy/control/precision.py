"""Run each scenario until a measure is known precisely enough."""

import math

from simstudy.config.schema import Precision
from simstudy.control.fixed import requests
from simstudy.measures.summary import worst_errors
from simstudy.study.run.engine import Engine


def run_to_precision(engine: Engine, target: Precision) -> None:
    """Add replications to each scenario until it meets the target or reaches the maximum."""
    study = engine.study
    unfinished = list(range(len(study.scenarios)))
    while unfinished:
        scenarios = [study.scenarios[index] for index in unfinished]
        engine.execute(requests(scenarios))
        store = engine.stored(study.model_copy(update={"scenarios": scenarios}))
        errors = worst_errors(store, target.measure)
        if len(scenarios) == len(study.scenarios) and not any(map(math.isfinite, errors.values())):
            problem = f"no method gives what `{target.measure}` needs; choose another measure"
            raise engine.plan.origin.error(("replications",), problem)
        checked, unfinished = unfinished, []
        for position, (index, scenario) in enumerate(zip(checked, scenarios, strict=True)):
            error = errors.get(position, math.nan)
            if (more := next_count(scenario.replications, error, target)) > scenario.replications:
                scenario.replications = more
                unfinished.append(index)
            elif not error <= target.mcse:
                study.provenance.setdefault("short_of_target", []).append(index)


def next_count(done: int, mcse: float, target: Precision) -> int:
    """The number of replications at which to check the precision next, or `done` to stop.

    It depends on the first `done` replications alone, so a scenario is checked at the same
    counts, and stops at the same one, however it is run.
    """
    if mcse <= target.mcse:
        return done
    needed = done * min(mcse / target.mcse, 2) ** 2 if math.isfinite(mcse) else 4 * done
    return min(target.max, math.ceil(max(needed, 1.02 * done + 10)))
