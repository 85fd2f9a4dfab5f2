"""A study's summary and design, as the figures and the prose take them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from simstudy._util.arrays import Floats
from simstudy.measures.registry import Failures
from simstudy.store.manifest import Level

# Gives some columns of the replications behind a row of the summary. A study's replications need
# not fit in memory, so a figure asks for those of one panel at a time.
ReadColumns = Callable[[int, Sequence[str]], list[Floats]]


@dataclass(frozen=True)
class Overview:
    """What a renderer knows of a study's results.

    Attributes
    ----------
    summary : DataFrame
        Every measure, with a row for each cell. It is shared: copy it before changing it.
    factors : mapping
        Each factor's levels, in the config's order.
    scenario_count : int
        The number of scenarios that the study asks for.
    methods : sequence of str
        The methods' reported names, in the config's order.
    measures : sequence of str
        The measures to show, with the main one first.
    failures : {"own", "complete", "miss"}
        How the summary treats failures.
    x : str or None
        The factor that the config puts along a figure's horizontal axis, or "estimand".
    together : sequence of str
        The factors whose levels move together, under the config's `scenarios`.
    null_scenario : mapping
        The levels at which the null hypothesis holds, if the config gives them.
    """

    summary: pd.DataFrame
    factors: Mapping[str, Sequence[Level]]
    scenario_count: int
    methods: Sequence[str]
    measures: Sequence[str]
    failures: Failures
    x: str | None
    together: Sequence[str] = ()
    null_scenario: Mapping[str, Level] = field(default_factory=dict)


def whole_curves(summary: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Keep a row for each scenario and method, for the measures of all estimands at once."""
    rows = summary.drop_duplicates([*factors, "method"]).assign(estimand="all")
    if "curve_used" not in rows:
        return rows
    return rows.assign(failures=rows["curve_failures"], used=rows["curve_used"])


def level_ranks(
    summary: pd.DataFrame, factors: Mapping[str, Sequence[Level]], methods: Sequence[str]
) -> dict[str, dict[Level, int]]:
    """Give the order in which to show the levels of each factor, `estimand` and `method`."""
    orders = {**factors, "estimand": list(summary["estimand"].unique()), "method": methods}
    return {key: {x: rank for rank, x in enumerate(levels)} for key, levels in orders.items()}
