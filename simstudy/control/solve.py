"""Search for every row's root together, with one request to the engine in each round."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from simstudy._util.text import scenario_text
from simstudy.control.curve import Problem, Reading
from simstudy.control.readings import Curve, Draws, Line, Meter
from simstudy.control.roots import Search
from simstudy.errors import OptionError, RunError

_ABSENT = Reading(math.nan, math.nan, 0)  # of a variant or an estimand that a level lacks
_CONDITIONAL = "the answer is conditional on the one value that the setup drew from `rng`"


def solve_all(meter: Meter, problem: Problem, say: Callable[[str], None]) -> pd.DataFrame:
    """The answer, with a row for each method, estimand and combination of the other factors."""
    # The first readings show which variants and estimands there are.
    first = {_level(problem, x): count for x, count in Search(problem).requests.items()}
    lines = meter.lines(list(first))
    found = meter.read({(line, level): count for line in lines for level, count in first.items()})
    _check_some_value(meter, found)
    searches = {curve: _search(problem, lines[curve.line]) for curve in found}
    while True:
        requests: dict[tuple[Line, float], int] = {}
        for curve, search in searches.items():
            if search.requests:
                readings = found.get(curve, {})
                search.tell({level: readings.get(level, _ABSENT) for level in search.requests})
            for level, count in search.requests.items():
                place = curve.line, _level(problem, level)
                requests[place] = max(count, requests.get(place, 0))
        if not requests:
            break
        say(_round_text(meter.probes.factor, requests))
        found = meter.read(requests)
    frame = _frame(meter.probes.factor, searches, lines)
    frame.attrs = {"whole": problem.whole, "computed": meter.computed}
    say(f"Computed {meter.computed:,} calls.")
    if frame["failures"].any():
        say(f"Some replications failed, the first with: {meter.first_failure}")
    return frame


def _search(problem: Problem, draws: Draws) -> Search:
    return Search(replace(problem, same_data=draws.same_data, setup_varies=draws.setups > 1))


def _level(problem: Problem, level: float) -> float:
    """As the study's functions get it."""
    return int(level) if problem.whole else float(level)


def _check_some_value(meter: Meter, found: Mapping[Curve, Mapping[float, Reading]]) -> None:
    readings = [reading for own in found.values() for reading in own.values()]
    if all(reading.failures == reading.replications for reading in readings):
        raise RunError(f"every replication failed, the first with: {meter.first_failure}")
    if not any(reading.is_usable for reading in readings):
        problem = f"no method gives what `{meter.measure}` needs; choose another measure"
        raise OptionError("target", problem)


def _round_text(factor: str, requests: Mapping[tuple[Line, float], int]) -> str:
    levels = sorted({level for _, level in requests})
    where = scenario_text({factor: levels[0]})
    if len(levels) > 1:
        where = f"{len(levels)} levels of {factor} from {levels[0]:g} to {levels[-1]:g}"
    return f"Trying {where}, with up to {max(requests.values()):,} replications."


def _frame(
    factor: str, searches: Mapping[Curve, Search], lines: Mapping[Line, Draws]
) -> pd.DataFrame:
    several = len({curve.estimand for curve in searches}) > 1
    rows = []
    for curve, search in searches.items():
        row: dict[str, Any] = {**dict(curve.line.others), "method": curve.method}
        if several:
            row["estimand"] = curve.estimand
        root = search.root
        row |= {factor: root.estimate, "lower": root.lower, "upper": root.upper}
        row["replications"] = search.spent
        row["failures"] = sum(reading.failures for reading in search.readings.values())
        notes = [root.note, _CONDITIONAL if lines[curve.line].setups == 1 else ""]
        rows.append(row | {"note": "; ".join(filter(None, notes))})
    return pd.DataFrame(rows)
