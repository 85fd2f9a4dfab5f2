"""The report's figures. matplotlib is imported only when one is drawn."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from simstudy.measures.curves import grid_of
from simstudy.measures.registry import definition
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


def caption(name: str) -> str:
    """Say what the figure of this name shows."""
    if name in CAPTIONS:
        return CAPTIONS[name]
    measure = definition(name)
    bars = "1.96 Monte Carlo standard errors to either side"
    if measure.is_binomial:
        bars = "95% Wilson intervals"
    text = f"The {measure.title}, with {bars}."
    if measure.is_rejection:
        text += " The grey dashed line is at \u03b1."
    if measure.is_coverage:
        text += " The grey dashed line is at the nominal level."
    return text


def file_stem(name: str) -> str:
    """Name a figure's files. No two names share a stem, even where case does not count."""
    if re.fullmatch(r"[a-z0-9_]{1,64}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _defaults(overview: Overview) -> list[str]:
    """The figures to draw if none is asked for, the best first."""
    main = overview.measures[0]
    is_curve = grid_of(overview.summary["estimand"].unique()) is not None
    if definition(main).is_rejection or is_curve or overview.x == "estimand":
        return [main, "coverage", "lollipop"]
    return ["coverage", "lollipop"]


def applicable(overview: Overview, names: Sequence[str] | None) -> list[str]:
    """Those of `names` that the study has the measures for. None asks for the one default."""
    summary, found = overview.summary, []
    for name in dict.fromkeys(_defaults(overview) if names is None else names):
        needed = _NEEDS.get(name, overview.measures[0]) if name in CAPTIONS else name
        if needed in summary and summary[needed].notna().any():
            found.append(name)
    if overview.scenario_count == 1:
        found = [name for name in found if name != "nested_loop"]
    return found[:1] if names is None else found


def draw(overview: Overview, name: str, read: ReadColumns) -> Any:
    """Draw the figure of this name, as a matplotlib Figure."""
    from simstudy._util.plotting import style
    from simstudy.report.figures import of_measures, of_one_measure, of_replications

    with style():
        if name not in CAPTIONS:
            return of_one_measure.measure_plot(overview, name)
        if name in ("zip", "distribution"):
            return getattr(of_replications, f"{name}_plot")(overview, read)
        return getattr(of_measures, f"{name}_plot")(overview)
