"""The report's figures. matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from typing import Any

from simstudy.report.overview import Overview, ReadColumns

CAPTIONS = {
    "coverage": "Coverage with 95% Wilson intervals. A method that holds its level falls in the "
    "grey band 19 times in 20.",
    "coverage_width": "Coverage against width. The best method is the furthest left among "
    "those that reach the dashed line.",
    "zip": "Intervals, ranked by how nearly they miss the truth. A method that holds its level "
    "misses only above the dashed line.",
    "lollipop": "Each measure, with 1.96 Monte Carlo standard errors to either side.",
    "nested_loop": "Every scenario in turn. The steps underneath show its factor levels.",
    "distribution": "The estimates, against the normal law with their mean and variance.",
}
_NEEDS = {
    "coverage": "coverage",
    "coverage_width": "coverage",
    "zip": "coverage",
    "distribution": "empirical_se",
}


def applicable(overview: Overview, names: Sequence[str] | None) -> list[str]:
    """Those of `names` that the study has the measures for. None asks for the one default."""
    summary = overview.summary
    asked = ("coverage", "lollipop") if names is None else names
    found = [
        name for name in asked if summary[_NEEDS.get(name, overview.measures[0])].notna().any()
    ]
    if overview.scenario_count == 1:
        found = [name for name in found if name != "nested_loop"]
    return found[:1] if names is None else found


def draw(overview: Overview, name: str, read: ReadColumns) -> Any:
    """Draw the figure of this name, as a matplotlib Figure."""
    from simstudy._util.plotting import style
    from simstudy.report.figures import of_measures, of_replications

    with style():
        if name in ("zip", "distribution"):
            return getattr(of_replications, f"{name}_plot")(overview, read)
        return getattr(of_measures, f"{name}_plot")(overview)
