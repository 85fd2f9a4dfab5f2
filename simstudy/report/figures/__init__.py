"""The report's figures. matplotlib is imported only when one is drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.report.results import Results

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


def applicable(results: "Results", names: Sequence[str] | None) -> list[str]:
    """Those of `names` that the study has the measures for. None asks for the one default."""
    summary = results.summary()
    asked = ("coverage", "lollipop") if names is None else names
    found = [name for name in asked if summary[_NEEDS.get(name, results.measures[0])].notna().any()]
    if len(results.store.scenarios) == 1:
        found = [name for name in found if name != "nested_loop"]
    return found[:1] if names is None else found


def draw(results: "Results", name: str) -> Any:
    from simstudy._util.plotting import style
    from simstudy.report.figures import of_measures, of_replications

    with style():
        module = of_replications if name in ("zip", "distribution") else of_measures
        return getattr(module, f"{name}_plot")(results)
